"""How ordinary a case is. The level follows from the case's features, and never from whether a runtime passes it."""

from circle_conformance.levels.grading import ALL, CORE, EXTENDED, LEVELS, Grade, grade_of, is_within

__all__ = ["ALL", "CORE", "EXTENDED", "LEVELS", "Grade", "grade_of", "is_within"]
