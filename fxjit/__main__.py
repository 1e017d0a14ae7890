import sys

from fxjit._cli import main

sys.exit(main())
