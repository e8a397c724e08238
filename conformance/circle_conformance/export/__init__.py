"""Cases as folders of plain files, for targets that have no Python."""
