"""`fxjit fuzz` under atheris. It takes over the process: `atheris.Fuzz` never returns."""

import random
import struct
import sys
from collections.abc import Callable, Collection, Sequence
from functools import cache, lru_cache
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
    layout, gaps = struct.Struct(f"<{len(slots)}q"), _watch_comparisons()

    def built(raws: Sequence[int]) -> list[Any]:
        rest = iter(raws)
        return [
            Q._value(next(rest))
            if length is None
            else Q._array(np.fromiter(islice(rest, length), Q.dtype))
            for Q, _, _, length in arguments
        ]

    def raws_of(data: bytes) -> list[int]:
        words = layout.unpack(data.ljust(layout.size, b"\0")[: layout.size])
        return [min(max(word, x.lowest), x.highest) for word, x in zip(words, slots, strict=True)]

    def test_one(data: bytes) -> None:
        gaps.clear()
        if checker.problem(built(raws := raws_of(data))):
            raws = shrink(raws, raws_of(b""), lambda raws: bool(checker.problem(built(raws))))
            found(checker.report(built(raws)))

    @lru_cache(1024)
    def gaps_of(data: bytes) -> list[int]:
        test_one(data)
        return list(set(gaps))

    def mutate(data: bytes, most_bytes: int, seed: int) -> bytes:
        raws, chance = raws_of(data), random.Random(seed)
        for _ in range(chance.choice([1, 1, 1, 2, 4]) if slots else 0):
            _mutate(raws, slots, gaps_of(data), chance)
        return layout.pack(*raws)

    test_one(b"")  # compiles, off the clock
    flags = [f"-max_len={layout.size}", "-len_control=0", "-use_value_profile=1", *options]
    atheris.Setup([sys.argv[0], *flags], test_one, custom_mutator=mutate)
    atheris.Fuzz()


def _mutate(raws: list[int], slots: list[Argument], gaps: list[int], chance: random.Random) -> None:
    n = chance.randrange(len(raws))
    slot, sign = slots[n], chance.choice([-1, 1])
    match chance.randrange(8):
        case 0:
            raw = chance.randint(slot.lowest, slot.highest)
        case 1:
            raw = chance.choice([slot.lowest, slot.highest])
        case 2:
            raw = chance.choice(edges(slot.format, slot.lowest, slot.highest))
        case 3:  # one value all through an array is what overflows an accumulator
            raws[:] = [raws[n] if x is slot else old for x, old in zip(slots, raws, strict=True)]
            return
        case kind if kind > 4 and gaps:
            # Close the gap of a comparison, whose operand may follow this number at any scale.
            scale = chance.choice([0, chance.randint(-12, 12)])
            raw = (
                raws[n] + sign * (chance.choice(gaps) << 12 >> (12 - scale)) + chance.randint(-1, 1)
            )
        case _:
            raw = raws[n] + sign * chance.getrandbits(
                chance.randint(1, 8 * slot.format.dtype.itemsize)
            )
    raws[n] = min(max(raw, slot.lowest), slot.highest)


def _watch_comparisons() -> list[int]:
    """Shows atheris each comparison of values as one of ints, which it can learn from.

    Returns a list that gathers how far apart the two sides were.
    """
    gaps: list[int] = []

    def compare_raws(a: int, b: int) -> bool:
        gaps.append(b - a)
        return a == b

    def showing(method: Callable[[Fixed, Any], bool]) -> Callable[[Fixed, Any], bool]:
        show = per_call_site(compare_raws, skipped=__name__)

        def compare(a: Fixed, b: Any) -> bool:
            if isinstance(b, Fixed | int):
                show(a.raw, b.raw if isinstance(b, Fixed) else b << a.format.frac_bits)
            return method(a, b)

        return compare

    for name in "__eq__", "__ne__", "__lt__", "__le__", "__gt__", "__ge__":
        setattr(Fixed, name, showing(getattr(Fixed, name)))
    return gaps
