"""Show the range and the precision that each line of a function uses."""

import argparse
import json
import sys
import traceback
from contextlib import nullcontext, redirect_stdout
from importlib.util import find_spec
from inspect import signature
from pathlib import Path

from fxjit._cli.arguments import UsageError
from fxjit._cli.reports import add_json_option
from fxjit._cli.targets import find_function


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("target", metavar="MODULE:FUNCTION", help="a function without parameters")
    add_json_option(parser)
    parser.add_argument(
        "--plot", type=Path, metavar="FILE", help="draw the bits that each line uses"
    )


def run(options: argparse.Namespace) -> int:
    from fxjit._analysis.profile import profile
    from fxjit._analysis.profile.report import advice, is_finding, source

    if options.plot and find_spec("matplotlib") is None:
        raise UsageError("--plot needs matplotlib: pip install matplotlib")
    with redirect_stdout(sys.stderr) if options.json else nullcontext():
        function, failure = find_function(options.target)[1], None
        try:
            signature(function).bind()
        except TypeError as error:
            raise UsageError(f"{options.target} must take no arguments: {error}") from None
        try:
            report = profile(function)
        except Exception as error:
            report = error.profile  # type: ignore[attr-defined]
            failure = " ".join("".join(traceback.format_exception_only(error)).split())[:400]
    if options.json:
        lines = [
            vars(x)
            | {"source": source(x)}
            | {name: str(getattr(x, name)) for name in ("format", "low", "high")}
            for x in report.lines
        ]
        words = list(advice(report)) if lines else [str(report)]
        print(json.dumps({"lines": lines, "advice": words, "error": failure}))
    else:
        print(report, *[f"It ended early, with {failure}"] * bool(failure), sep="\n")
    if options.plot:
        from fxjit._analysis.profile.plot import draw

        try:
            draw(report, options.plot)
        except (OSError, ValueError) as error:
            raise UsageError(f"cannot write {options.plot}: {error}") from None
    return int(bool(failure) or any(map(is_finding, report.lines)))
