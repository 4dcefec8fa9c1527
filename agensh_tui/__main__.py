"""Lets `python -m agensh_tui` stand in for `agensh`."""

import sys

from agensh_tui.cli import main

sys.exit(main())
