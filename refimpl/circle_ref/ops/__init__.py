"""What each operator means, a file for each family."""
