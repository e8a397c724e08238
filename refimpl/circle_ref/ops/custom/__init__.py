"""The custom operators that need no registration."""
