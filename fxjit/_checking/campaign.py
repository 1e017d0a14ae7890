"""`fxjit fuzz` under atheris. It takes over the process: `atheris.Fuzz` never returns."""

import struct
import sys
from collections.abc import Callable, Collection, Sequence
from functools import cache
from itertools import islice
from typing import Any, NamedTuple, NoReturn

import atheris
import numpy as np

from fxjit._checking.checker import Checker
from fxjit._checking.edges import edges
from fxjit._checking.feedback import instrumented_copy, per_call_site
from fxjit._checking.shrinking import shrink
from fxjit._values.fixed import Fixed
from fxjit._values.format import Format


class Argument(NamedTuple):
    format: Format
    lowest: int
    highest: int
    length: int | None  # None for one value


def fuzz(
    kernel: Callable[..., Any],
    arguments: Sequence[Argument],
    allow_overflow: Collection[Format],
    options: Sequence[str],
    found: Callable[[str], NoReturn],
) -> None:
    checker = Checker(kernel, allow_overflow, cache(instrumented_copy))
    slots = [argument for argument in arguments for _ in range(argument.length or 1)]
    _show_comparisons()

    def built(raws: Sequence[int]) -> list[Any]:
        rest = iter(raws)
        return [
            Q._value(next(rest))
            if length is None
            else Q._array(np.fromiter(islice(rest, length), Q.dtype))
            for Q, _, _, length in arguments
        ]

    def test_one(data: bytes) -> None:
        # A short input repeats, which fills an array with one value.
        size = 8 * len(slots)
        data = data.ljust(8, b"\0")
        words = struct.unpack(f"<{len(slots)}q", (data * -(-size // len(data)))[:size])
        raws = [_raw(word, slot) for word, slot in zip(words, slots, strict=True)]
        if checker.problem(built(raws)):
            goals = [min(max(0, slot.lowest), slot.highest) for slot in slots]
            raws = shrink(raws, goals, lambda raws: bool(checker.problem(built(raws))))
            found(checker.report(built(raws)))

    test_one(b"")  # compiles, off the clock
    flags = [f"-max_len={8 * len(slots)}", "-len_control=0", "-use_value_profile=1", *options]
    atheris.Setup([sys.argv[0], *flags], test_one)
    atheris.Fuzz()


def _raw(word: int, slot: Argument) -> int:
    """A word in range stands for itself, so that libFuzzer can paste in what it saw compared."""
    if not slot.lowest <= word <= slot.highest and word % 4 == 0:
        special = edges(slot.format, slot.lowest, slot.highest)
        return slot.highest if word % 16 == 0 else special[(word >> 4) % len(special)]
    return slot.lowest + (word - slot.lowest) % (slot.highest - slot.lowest + 1)


def _show_comparisons() -> None:
    """atheris learns only from comparisons of ints, so each one of values also compares raws."""

    def compare_raws(a: int, b: int) -> bool:
        return a == b or a - 1 == b or a + 1 == b

    def showing(method: Callable[[Fixed, Any], bool]) -> Callable[[Fixed, Any], bool]:
        show = per_call_site(compare_raws, skipped=__name__)

        def compare(a: Fixed, b: Any) -> bool:
            if isinstance(b, Fixed | int):
                show(a.raw, b.raw if isinstance(b, Fixed) else b << a.format.frac_bits)
            return method(a, b)

        return compare

    for name in "__eq__", "__ne__", "__lt__", "__le__", "__gt__", "__ge__":
        setattr(Fixed, name, showing(getattr(Fixed, name)))
