"""Show how far a function's results are from real arithmetic, and which lines are to blame."""

import argparse
import json
import math
import sys
from contextlib import nullcontext, redirect_stdout
from typing import Any

from fxjit._cli.arguments import UsageError
from fxjit._cli.whole_runs import add_run_arguments, function_to_run, plot


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_run_arguments(parser, "the errors")


def run(options: argparse.Namespace) -> int:
    from fxjit.testing import accuracy

    with redirect_stdout(sys.stderr) if options.json else nullcontext():
        function = function_to_run(options)
        try:
            report = accuracy(function)
        except TypeError as error:
            raise UsageError(f"{options.target}: {str(error).splitlines()[0]}") from None
        except Exception as error:
            print(f"{options.target} raises {type(error).__name__}: {error}")
            return 1
    print(json.dumps(_plain(report)) if options.json else report)
    plot(options, "fxjit._analysis.accuracy.plot", report)
    return 0


def _plain(report: Any) -> dict[str, Any]:
    """JSON has no infinity, so such a ratio is null."""
    outputs = {
        name: {"format": str(x.format), "worst": x.worst, "mean": x.mean}
        | {"snr": x.snr if math.isfinite(x.snr) else None}
        for name, x in report.outputs.items()
    }
    diverged = report.diverged and vars(report.diverged)
    return {"outputs": outputs, "lines": list(map(vars, report.lines)), "diverged": diverged}
