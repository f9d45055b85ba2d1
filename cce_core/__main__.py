"""`python -m cce_core` is the `cce-core` command."""

import sys

from cce_core.cli import main

if __name__ == "__main__":
    sys.exit(main())
