"""Entry point for `python -m signbox`, equivalent to the `signbox` command."""

import sys

from signbox.cli.main import main

sys.exit(main())
