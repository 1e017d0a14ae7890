import sys

from fuzz import exhaustive, planted, replay, run, users
from fxjit._cli.arguments import Parser, dispatch

if __name__ == "__main__":
    parser = Parser(prog="python -m fuzz", description="Checks that take longer than tests.")
    sys.exit(dispatch(parser, [run, replay, exhaustive, planted, users], sys.argv[1:]))
