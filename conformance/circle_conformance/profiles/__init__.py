"""What a runtime claims, and where it breaks its claims. docs/profiles.md describes the two files."""

from circle_conformance.profiles.profile import Fault, Limit, Profile
from circle_conformance.profiles.reading import load_profile

__all__ = ["Fault", "Limit", "Profile", "load_profile"]
