"""Fuzz your own kernel for overflows, errors and differences between Python and compiled code."""

import argparse
import multiprocessing
import os
import re
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NoReturn

from tqdm import tqdm

from fxjit._children import killed_on_error
from fxjit._cli.arguments import UsageError, whole_number
from fxjit._cli.kernels import add_kernel_arguments, argument_from, format_from
from fxjit._cli.targets import find_function
from fxjit._settings import digest


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_kernel_arguments(parser)
    add = parser.add_argument
    add("--seconds", type=whole_number(1, 10**7), default=30, help="default: 30")
    add(
        "--same-as",
        metavar="MODULE:FUNCTION",
        help="a port or a rewrite, which must give the same bits",
    )
    add(
        "--timeout",
        type=_seconds,
        default=60,
        metavar="N",
        help="seconds for one call (default: 60)",
    )


def _seconds(text: str) -> float:
    if re.fullmatch(r"\d*\.\d+", text) and 0 < float(text) <= 10**7:
        return float(text)
    return whole_number(1, 10**7)(text)


def run(options: argparse.Namespace) -> int:
    if find_spec("atheris") is None:
        raise UsageError("fuzz needs atheris (Linux x86-64 only): pip install atheris")
    with tempfile.TemporaryDirectory() as name, killed_on_error():
        folder = Path(name)
        worker = multiprocessing.get_context("spawn").Process(
            target=_work, args=(options, folder), daemon=True
        )
        worker.start()
        for _ in tqdm(range(options.seconds), "fuzzing", unit="s", disable=None, leave=False):
            worker.join(1)
        worker.join()
        if (folder / "usage").exists():
            raise UsageError((folder / "usage").read_text("utf-8"))
        if (folder / "finding").exists():
            print((folder / "finding").read_text("utf-8"))
            return 1
        log = (folder / "log").read_text("utf-8", "replace")
    if worker.exitcode == 0 and (runs := re.search(r"Done (\d+) runs", log)):
        print(f"no finding in {int(runs[1]):,} runs")
        return 0
    print(f"{options.target} ended the fuzzer:", *log.splitlines()[-20:], sep="\n")
    return 1


def _work(options: argparse.Namespace, folder: Path) -> None:
    def leave(outcome: str, text: str) -> NoReturn:
        (folder / outcome).write_text(text, "utf-8")
        os._exit(1)

    log = os.open(folder / "log", os.O_WRONLY | os.O_CREAT)
    for stream in sys.stdout, sys.stderr:
        os.dup2(log, stream.fileno())
    import numpy as np

    from fxjit._analysis.check.campaign import fuzz
    from fxjit._analysis.check.checker import Checker, Problem
    from fxjit._analysis.check.space import Space
    from fxjit._analysis.prove import worst_inputs
    from fxjit._numba.tools import CANNOT_COMPILE

    def found(args: list[Any], problem: Problem | None) -> NoReturn:
        report = checker.report(args, problem)
        checker.close()
        if problem and (problem.crashed or problem.hung):
            with np.printoptions(threshold=sys.maxsize):
                report += _kept(checker.call_text(args))
        leave("finding", report)

    try:
        module, kernel = find_function(options.target)
        arguments = [argument_from(text, module) for text in options.arg]
        allowed = [format_from(text, module) for text in options.allow_overflow]
        same_as = find_function(options.same_as)[1] if options.same_as else None
        try:
            checker = Checker(kernel, allowed, same_as, options.timeout)
            checker.require_arguments(len(arguments))
        except TypeError as error:
            raise UsageError(f"{error}; give one --arg for each parameter") from None
        (corpus := folder / "corpus").mkdir()
        worst = worst_inputs(kernel, arguments, frozenset(checker.allowed))
        fuzz(checker, Space(arguments, kernel), worst, options.seconds, corpus, found)
    except UsageError as error:
        leave("usage", str(error))
    except CANNOT_COMPILE as error:
        cause = next(line for line in str(error).splitlines()[1:] if line.strip())
        leave("usage", f"Numba cannot compile {options.target} for those arguments: {cause}")


def _kept(call: str) -> str:
    path = Path(f"fxjit-finding-{digest(call.encode())[:8]}.txt")
    try:
        path.write_text(f"{call}\n", "utf-8")
    except OSError as error:
        return f"\nThe input, which could not be kept ({error.strerror}): {call}"
    return f"\nThe input is kept in {path}"
