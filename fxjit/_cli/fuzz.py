"""Fuzz your own kernel for overflows, errors and differences between Python and compiled code."""

from __future__ import annotations

import argparse
import multiprocessing
import os
import re
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, NoReturn

from tqdm import tqdm

from fxjit._children import killed_on_error
from fxjit._cli.arguments import UsageError, whole_number
from fxjit._cli.targets import find_function

if TYPE_CHECKING:
    from fxjit._checking.campaign import Argument
    from fxjit._values.format import Format


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("target", metavar="MODULE:FUNCTION")
    add(
        "--arg",
        action="append",
        default=[],
        metavar="LOW:HIGH[:FORMAT[:LENGTH]]",
        help="one for each parameter. FORMAT is like Q16.16 (the default), or the name of a "
        "format in MODULE; LENGTH makes it an array",
    )
    add("--allow-overflow", action="append", default=[], metavar="FORMAT", help="may be repeated")
    add("--seconds", type=whole_number(1, 10**7), default=30, help="default: 30")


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
    print(f"{options.target} crashed or hung:", *log.splitlines()[-20:], sep="\n")
    return 1


def _work(options: argparse.Namespace, folder: Path) -> None:
    def leave(outcome: str, text: str) -> NoReturn:
        (folder / outcome).write_text(text, "utf-8")
        os._exit(1)

    log = os.open(folder / "log", os.O_WRONLY | os.O_CREAT)
    for stream in sys.stdout, sys.stderr:
        os.dup2(log, stream.fileno())
    from numba.core.errors import NumbaError

    from fxjit._checking.campaign import fuzz
    from fxjit._checking.checker import Checker

    try:
        module, kernel = find_function(options.target)
        arguments = [_argument(text, module) for text in options.arg]
        allowed = [_format(text, module) for text in options.allow_overflow]
        try:
            Checker(kernel, ()).require_arguments(len(arguments))
        except TypeError as error:
            raise UsageError(f"{error}; give one --arg for each parameter") from None
        flags = [f"-max_total_time={options.seconds}", f"-artifact_prefix={folder}/", "-timeout=60"]
        fuzz(kernel, arguments, allowed, flags, lambda report: leave("finding", report))
    except UsageError as error:
        leave("usage", str(error))
    except NumbaError as error:
        cause = next(line for line in str(error).splitlines()[1:] if line.strip())
        leave("usage", f"Numba cannot compile {options.target} for those arguments: {cause}")


def _argument(text: str, module: ModuleType) -> Argument:
    from fxjit._checking.campaign import Argument
    from fxjit._checking.edges import raw_range

    parts = text.split(":")
    if not 2 <= len(parts) <= 4:
        raise UsageError(f"--arg {text}: write LOW:HIGH[:FORMAT[:LENGTH]], such as -1:1")
    low, high, name, length = parts + [""] * (4 - len(parts))
    format = _format(name or "Q16.16", module)
    try:
        count = whole_number(1, 10_000)(length) if length else None
        return Argument(format, *raw_range(format, low or None, high or None), count)
    except (ValueError, OverflowError, argparse.ArgumentTypeError) as error:
        raise UsageError(f"--arg {text}: {error}") from None


def _format(name: str, module: ModuleType) -> Format:
    from fxjit import Format

    if isinstance(found := getattr(module, name, None), Format):
        return found
    if bits := re.fullmatch(r"[Qq](\d{1,2})[._](\d{1,2})", name):
        try:
            return Format(int(bits[1]), int(bits[2]))
        except ValueError as error:
            raise UsageError(str(error)) from None
    raise UsageError(
        f"{name!r} is neither like Q16.16 nor the name of a format in {module.__name__}"
    )
