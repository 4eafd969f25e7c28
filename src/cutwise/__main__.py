import sys

from cutwise.cli import main

sys.exit(main())
