"""`python -m circle_ref` is the circle-ref command."""

import sys

from circle_ref.cli import main

sys.exit(main())
