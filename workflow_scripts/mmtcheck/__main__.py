import sys

from mmtcheck.cli import main

sys.exit(main())
