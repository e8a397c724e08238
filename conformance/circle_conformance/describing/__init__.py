"""What is said of a case in `list`, `explain`, the reports and `case.json`."""
