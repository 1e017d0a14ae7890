"""Parsing that the commands share."""

import argparse
import os
import re
import sys
from collections.abc import Callable, Sequence
from decimal import Decimal
from types import ModuleType
from typing import Any, NoReturn

from fxjit._shards import NoCluster


class UsageError(Exception):
    """A wrong call or an unreadable file: one line, and exit status 2."""


class Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options, allow_abbrev=False)
        # So that `--k -1/2` is a value and not an unknown option.
        self._negative_number_matcher = re.compile(r"-\.?\d")

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message} (see {self.prog} --help)")


def dispatch(parser: Parser, commands: Sequence[ModuleType], argv: Sequence[str] | None) -> int:
    """Runs the command that `argv` names: a module with `add_arguments` and `run`."""
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for command in commands:
        name, summary = command.__name__.rpartition(".")[2], str(command.__doc__).split("\n")[0]
        subparser = subparsers.add_parser(name, help=summary, description=command.__doc__)
        command.add_arguments(subparser)
        subparser.set_defaults(run=command.run)
    try:
        options = parser.parse_args(argv)
        status = int(options.run(options))
        print(end="", flush=True)
        return status
    except BrokenPipeError:
        # The reader has left, as `head` does. Python would try to flush again on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (UsageError, NoCluster) as error:
        print(f"{parser.prog}: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print(f"{parser.prog}: interrupted", file=sys.stderr)
        return 130


def whole_number(least: int, most: int) -> Callable[[str], int]:
    """An argument type that takes 10000, 10,000, 10_000 and 1e4."""

    def parse(text: str) -> int:
        if re.fullmatch(r"\s*(\d{1,3}([,_]\d{3})+|\d+|\d+(\.\d+)?[eE]\+?\d{1,2})\s*", text):
            number = Decimal(text.replace(",", ""))
            if least <= number <= most and number == int(number):
                return int(number)
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from {least} to {most:,}")

    return parse


def add_worker_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--jobs", type=whole_number(1, 1024), help="processes (default: one a core)"
    )
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster instead")
