"""`python -m circle_conformance` is the circle-conformance command."""

import sys

from circle_conformance.cli import main

sys.exit(main())
