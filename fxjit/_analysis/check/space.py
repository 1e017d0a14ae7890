"""A kernel's inputs as one list of raw numbers, and random changes to that."""

import inspect
import math
import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import islice, product
from types import CodeType, FunctionType
from typing import Any, NamedTuple

import numpy as np

from fxjit._analysis.check.edges import edges
from fxjit._numba.frozen import is_library
from fxjit._values import text
from fxjit._values.base import Components, FixedPoint
from fxjit._values.format import Format
from fxjit._values.vectors import VECTORS

INTS = Format(64, 0)
_MOST_OF_A_TABLE = 64
_MOST_GUESSES = 1000


class Argument(NamedTuple):
    format: Format
    lowest: int
    highest: int
    shape: tuple[int, ...] | None  # None for one value
    is_int: bool = False
    is_bool: bool = False
    choices: Sequence[Any] = ()  # if there are any, its raw number picks one
    is_vector: bool = False

    @property
    def size(self) -> int:
        return math.prod(self.shape or ())

    def inside(self, raw: int) -> int:
        return min(max(raw, self.lowest), self.highest)

    def made(self, raws: Any) -> Any:
        """From a flat ndarray of its format's raw type."""
        if self.choices:
            return self.choices[int(raws[0])]
        if self.is_vector:
            return VECTORS[self.size](*self.format._array(raws))
        if self.shape is not None:
            shaped = raws.reshape(self.shape)
            return (
                shaped.view(bool)
                if self.is_bool
                else shaped
                if self.is_int
                else self.format._array(shaped)
            )
        raw = int(raws[0])
        return bool(raw) if self.is_bool else raw if self.is_int else self.format._value(raw)


def mapped(x: Any, change: Callable[[Any], Any]) -> Any:
    if isinstance(x, Argument) or not isinstance(x, tuple):
        return change(x)
    parts = [mapped(y, change) for y in x]
    return x._make(parts) if hasattr(x, "_make") else tuple(parts)


def leaves(x: Any) -> list[Any]:
    found: list[Any] = []
    mapped(x, found.append)
    return found


class Space:
    def __init__(self, arguments: Sequence[Argument], kernel: Any) -> None:
        self.arguments = arguments
        self.slots = [x for x in arguments for _ in range(x.size)]
        self.origin = [x.inside(0) for x in self.slots]
        self.constants = sorted(set(_constants(kernel, set())), key=repr)

    def built(self, raws: Sequence[int]) -> list[Any]:
        rest = iter(raws)
        return [x.made(np.fromiter(islice(rest, x.size), x.format.dtype)) for x in self.arguments]

    def raws_of(self, args: Sequence[Any]) -> list[int]:
        """Where an argument has choices, it is the first."""
        raws = (
            np.ravel(
                0
                if x.choices
                else [z.raw for z in y._parts]
                if x.is_vector
                else getattr(y, "raw", y)
            )
            for x, y in zip(self.arguments, args, strict=True)
        )
        return [int(y) for x in raws for y in x.tolist()]

    def guesses(self, raws: Sequence[int], chance: random.Random) -> Iterator[list[int]]:
        """The kernel's constants in its scalar arguments, in every combination or in many."""
        options = [self._candidates(x, raw) for x, raw in zip(self.slots, raws, strict=True)]
        if math.prod(map(len, options)) <= _MOST_GUESSES:
            return map(list, product(*options))
        return (list(map(chance.choice, options)) for _ in range(_MOST_GUESSES))

    def _candidates(self, slot: Argument, raw: int) -> list[int]:
        if slot.shape is not None:
            return [raw]
        if slot.choices or slot.highest - slot.lowest < 16:
            return list(range(slot.lowest, slot.highest + 1))
        found = {text.nearest_raw(*x, slot.format.frac_bits) for x in self.constants}
        found |= {x for x, denominator in self.constants if denominator == 1}
        return sorted({raw, *(x for x in found if slot.inside(x) == x)})

    def mutated(self, raws: Sequence[int], gaps: Sequence[int], chance: random.Random) -> list[int]:
        """`gaps` are how far apart the sides of the kernel's comparisons were."""
        changed = list(raws)
        for _ in range(chance.choice([1, 1, 1, 2, 4]) if changed else 0):
            slot = self.slots[n := chance.randrange(len(changed))]
            if chance.random() < 0.1:  # one value all through an array
                changed = [
                    changed[n] if x is slot else old
                    for x, old in zip(self.slots, changed, strict=True)
                ]
            else:
                changed[n] = slot.inside(self._other(changed[n], slot, gaps, chance))
        return changed

    def _other(self, raw: int, slot: Argument, gaps: Sequence[int], chance: random.Random) -> int:
        sign, nudge = chance.choice([-1, 1]), chance.choice([0, 0, -1, 1])
        match chance.randrange(9):
            case 0:
                return chance.randint(slot.lowest, slot.highest)
            case 1:
                return chance.choice([slot.lowest, slot.highest])
            case 2:
                return chance.choice(edges(slot.format, slot.lowest, slot.highest))
            case 3 | 4 if self.constants:
                numerator, denominator = chance.choice(self.constants)
                as_value = text.nearest_raw(numerator, denominator, slot.format.frac_bits)
                is_raw = denominator == 1 and chance.random() < 0.5
                return chance.choice([1, 1, 1, -1]) * (numerator if is_raw else as_value) + nudge
            case 5 | 6 | 7 if gaps:
                # Close the gap of a comparison, whose operand may follow this number at any scale.
                scale = chance.choice([0, chance.randint(-12, 12)])
                return raw + sign * (chance.choice(gaps) << 12 >> (12 - scale)) + nudge
        return raw + sign * chance.getrandbits(chance.randint(1, slot.format._spec.bits))


def _constants(x: Any, seen: set[int]) -> Iterator[tuple[int, int]]:
    """As ratios: the numbers in a function, and in the globals and helpers that it names."""
    x = getattr(x, "py_func", getattr(x, "__func__", x))
    if isinstance(x, int | np.integer):
        yield int(x), 1
    elif isinstance(x, str):
        with suppress(ValueError):
            yield text.parse(x)
    elif (
        isinstance(x, FixedPoint | np.ndarray)
        and np.asarray(getattr(x, "_raw", x)).dtype.kind in "iu"
    ):
        frac_bits = x._format.frac_bits if isinstance(x, FixedPoint) else 0
        for raw in np.ravel(getattr(x, "_raw", x))[:_MOST_OF_A_TABLE].tolist():
            yield text.number_of(raw, frac_bits).as_integer_ratio()
    elif id(x) not in seen:
        seen.add(id(x))
        for part in _parts(x):
            yield from _constants(part, seen)


def _parts(x: Any) -> Sequence[Any]:
    if isinstance(x, FunctionType) and not is_library(x):
        closed = inspect.getclosurevars(x)
        found = [*closed.nonlocals.values(), *closed.globals.values()]
        modules = [vars(y) for y in found if inspect.ismodule(y) and not is_library(y)]
        attributes = [y[name] for y in modules for name in x.__code__.co_names if name in y]
        return [x.__code__, *found, *attributes, getattr(x, "__wrapped__", None)]
    if isinstance(x, CodeType):
        return x.co_consts
    return (
        x._parts
        if isinstance(x, Components)
        else list(x)
        if isinstance(x, tuple | frozenset)
        else ()
    )
