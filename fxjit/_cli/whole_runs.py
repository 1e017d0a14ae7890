"""What `profile` and `accuracy` share: a function without parameters, and a plot."""

import argparse
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from inspect import signature
from pathlib import Path
from typing import Any

from fxjit._cli.arguments import UsageError
from fxjit._cli.reports import add_json_option
from fxjit._cli.targets import find_function


def add_run_arguments(parser: argparse.ArgumentParser, plotted: str) -> None:
    parser.add_argument("target", metavar="MODULE:FUNCTION", help="a function without parameters")
    add_json_option(parser)
    parser.add_argument("--plot", type=Path, metavar="FILE", help=f"draw {plotted}")


def function_to_run(options: argparse.Namespace) -> Callable[[], Any]:
    if options.plot and find_spec("matplotlib") is None:
        raise UsageError("--plot needs matplotlib: pip install matplotlib")
    function: Callable[[], Any] = find_function(options.target)[1]
    try:
        signature(function).bind()
    except TypeError as error:
        raise UsageError(f"{options.target} must take no arguments: {error}") from None
    return function


def plot(options: argparse.Namespace, module: str, report: object) -> None:
    if options.plot:
        try:
            import_module(module).draw(report, options.plot)
        except (OSError, ValueError) as error:
            raise UsageError(f"cannot write {options.plot}: {error}") from None
