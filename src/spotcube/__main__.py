import sys

from spotcube.cli import main

sys.exit(main())
