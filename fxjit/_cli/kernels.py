"""A kernel and the ranges of its arguments, as `fuzz` and `prove` take them."""

from __future__ import annotations

import argparse
import re
from types import ModuleType
from typing import TYPE_CHECKING

from fxjit._cli.arguments import UsageError, whole_number

if TYPE_CHECKING:
    from fxjit._analysis.check.space import Argument
    from fxjit._values.format import Format


def add_kernel_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("target", metavar="MODULE:FUNCTION")
    add(
        "--arg",
        action="append",
        default=[],
        metavar="LOW:HIGH[:FORMAT[:LENGTH]]",
        help="one for each parameter. FORMAT is like Q16.16 (the default), UQ8.8 or Q15, or int, "
        "or the name of a format in MODULE; LENGTH makes it an array",
    )
    add("--allow-overflow", action="append", default=[], metavar="FORMAT", help="may be repeated")


def argument_from(text: str, module: ModuleType, longest: int = 10_000) -> Argument:
    from fxjit._analysis.check.edges import raw_range
    from fxjit._analysis.check.space import INTS, Argument

    parts = text.split(":")
    if not 2 <= len(parts) <= 4:
        raise UsageError(f"--arg {text}: write LOW:HIGH[:FORMAT[:LENGTH]], such as -1:1")
    low, high, name, length = parts + [""] * (4 - len(parts))
    format = INTS if name == "int" else format_from(name or "Q16.16", module)
    try:
        shape = (whole_number(1, longest)(length),) if length else None
        return Argument(format, *raw_range(format, low or None, high or None), shape, name == "int")
    except (ValueError, OverflowError, argparse.ArgumentTypeError) as error:
        raise UsageError(f"--arg {text}: {error}") from None


def format_from(name: str, module: ModuleType) -> Format:
    from fxjit import Format

    if isinstance(found := getattr(module, name, None), Format):
        return found
    if fraction := re.fullmatch(r"[Qq](7|15|31|63)(_t)?", name):  # as firmware has them
        return Format(1, int(fraction[1]))
    if bits := re.fullmatch(r"([Uu]?)[Qq](-?\d{1,3})[._](-?\d{1,3})", name):
        try:
            return Format(int(bits[2]), int(bits[3]), signed=not bits[1])
        except ValueError as error:
            raise UsageError(str(error)) from None
    raise UsageError(
        f"{name!r} is neither like Q16.16 nor the name of a format in {module.__name__}"
    )
