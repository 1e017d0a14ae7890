"""Show the range and the precision that each line of a function uses."""

import argparse
import json
import sys
import traceback
from contextlib import nullcontext, redirect_stdout

from fxjit._cli.whole_runs import add_run_arguments, function_to_run, plot


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_run_arguments(parser, "the bits that each line uses")


def run(options: argparse.Namespace) -> int:
    from fxjit._analysis.profile import profile
    from fxjit._analysis.profile.report import advice, is_finding, source

    with redirect_stdout(sys.stderr) if options.json else nullcontext():
        function, failure = function_to_run(options), None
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
    plot(options, "fxjit._analysis.profile.plot", report)
    return int(bool(failure) or any(map(is_finding, report.lines)))
