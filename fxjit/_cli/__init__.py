"""The `fxjit` command. Commands import Numba only when they run, so `--help` is quick."""

from collections.abc import Sequence

from fxjit import __version__
from fxjit._cli import accuracy, diff, export, fuzz, info, profile, prove, selftest, spring, verify
from fxjit._cli.arguments import Parser, dispatch


def main(argv: Sequence[str] | None = None) -> int:
    parser = Parser(prog="fxjit", description="Fixed point with the same bits on every machine.")
    parser.add_argument("--version", action="version", version=f"fxjit {__version__}")
    return dispatch(
        parser, [spring, selftest, profile, accuracy, prove, fuzz, export, verify, diff, info], argv
    )
