"""Prove that your kernel cannot overflow or raise, for any input in the given ranges."""

import argparse
import json
import sys
from contextlib import nullcontext, redirect_stdout
from typing import Any

from fxjit._cli.arguments import UsageError
from fxjit._cli.kernels import add_kernel_arguments, argument_from, format_from
from fxjit._cli.reports import add_json_option
from fxjit._cli.targets import find_function


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_kernel_arguments(parser)
    add_json_option(parser)


def run(options: argparse.Namespace) -> int:
    from fxjit.testing import prove

    with redirect_stdout(sys.stderr) if options.json else nullcontext():
        module, kernel = find_function(options.target)
    arguments = [argument_from(text, module, longest=10**7) for text in options.arg]
    allowed = [format_from(text, module) for text in options.allow_overflow]
    try:
        proof = prove(kernel, *arguments, allow_overflow=allowed)
    except TypeError as error:
        raise UsageError(f"{options.target}: {str(error).splitlines()[0]}") from None
    print(json.dumps(_plain(proof)) if options.json else proof)
    return int(proof.verdict != "safe")


def _plain(proof: Any) -> dict[str, Any]:
    """Numbers are text, since JavaScript would round them."""
    from fxjit._analysis.profile.report import source

    def text(x: Any) -> Any:
        items = x.tolist() if hasattr(x, "tolist") else x
        return (
            list(map(text, items))
            if isinstance(items, list | tuple)
            else None
            if x is None
            else str(x)
        )

    lines = [
        vars(x)
        | {"source": source(x)}
        | {y: text(getattr(x, y)) for y in ("format", "low", "high")}
        for x in proof.lines
    ]
    found = {"verdict": proof.verdict, "lines": lines, "advice": list(proof._advice)}
    return found | {"counterexample": text(proof.counterexample)}
