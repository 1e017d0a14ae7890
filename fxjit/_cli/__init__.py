"""The `fxjit` command. Commands import Numba only when they run, so `--help` is quick."""

import sys
from collections.abc import Sequence

from fxjit import __version__
from fxjit._cli import spring
from fxjit._cli.arguments import Parser, UsageError

COMMANDS = (spring,)


def main(argv: Sequence[str] | None = None) -> int:
    parser = Parser(prog="fxjit", description="Fixed point with the same bits on every machine.")
    parser.add_argument("--version", action="version", version=f"fxjit {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for command in COMMANDS:
        name = command.__name__.rpartition(".")[2]
        subparser = commands.add_parser(name, help=command.__doc__, description=command.__doc__)
        command.add_arguments(subparser)
        subparser.set_defaults(run=command.run)
    try:
        options = parser.parse_args(argv)
        return int(options.run(options))
    except UsageError as error:
        print(f"fxjit: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("fxjit: interrupted", file=sys.stderr)
        return 130
