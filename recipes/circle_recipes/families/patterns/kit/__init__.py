"""What patterns are written with, and how one becomes a case."""
