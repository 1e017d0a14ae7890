"""Formats, operands that lean on the edges, and the three-way comparison."""

import random
import struct
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cache
from itertools import product
from typing import Any, get_args

import fxjit as fx
import fxref
from fuzz.machine import Compiled
from fxjit._analysis.check.edges import edges
from fxjit._backends.llvm import flag
from fxjit._ops import faults
from fxjit._ops.spec import Overflow, Rounding

Layout = tuple[Any, ...]  # the arguments of `fxref.Format`
Case = tuple[Any, list[int]]
Verdict = type[Exception] | tuple[int, bool]  # or the raw result, and whether it was flagged

_OPERAND = struct.Struct("<Bq")


@cache
def all_layouts() -> list[Layout]:
    """In an order that mixes them, after the ones that people use most: every signed format of 8,
    16, 32 and 64 bits, and as many drawn from the other widths and the unsigned ones."""
    chance = random.Random(0)
    policies = list(product(get_args(Rounding), get_args(Overflow)))
    rest: list[Layout] = [
        (bits - n, n, *x) for bits in (8, 16, 32, 64) for n in range(bits) for x in policies
    ]
    for _ in range(len(rest)):
        bits, signed = (
            chance.choice([chance.randint(2, 64), 8 << chance.randrange(4)]),
            chance.random() < 0.5,
        )
        frac_bits = min(chance.choice([0, bits, chance.randint(0, bits)]), bits - signed)
        rest.append((bits - frac_bits, frac_bits, *chance.choice(policies), *[False][signed:]))
    chance.shuffle(rest)
    first = [
        (16, 16, "floor", "checked"),
        (16, 16, "floor", "modular"),
        (32, 32, "half_even", "flag"),
        (1, 15, "half_away", "saturate"),
    ]
    return list(dict.fromkeys([*first, *rest]))


@cache
def moved(layout: Layout) -> Layout:
    """With the point outside the word."""
    chance = random.Random(str(layout))
    by = chance.choice([1, 32, chance.randint(1, 32)])
    return *(layout[0] + layout[1] + by, -by)[:: chance.choice([1, -1])], *layout[2:]


@cache
def both(layout: Layout) -> tuple[fx.Format, fxref.Format]:
    twin = fxref.Format(*layout)
    return fx.Format(*layout[:2], rounding=layout[2], overflow=layout[3], signed=twin.signed), twin


@cache
def _facts(layout: Layout) -> tuple[int, int, int, int, list[int]]:
    Q = both(layout)[0]
    return Q.min.raw, Q.max.raw, Q._spec.bits, max(Q.frac_bits, 0), edges(Q, Q.min.raw, Q.max.raw)


def draw_raws(data: bytes, layouts: Sequence[Layout]) -> list[int]:
    """One for each layout, nine bytes each. Some are chosen to suit the one before."""
    data, raws = data.ljust(_OPERAND.size * len(layouts), b"\0"), [0]
    for n, layout in enumerate(layouts):
        how, word = _OPERAND.unpack_from(data, n * _OPERAND.size)
        low, high, bits, frac_bits, special = _facts(layout)
        end, nudge, other = (low or 1) if word & 1 else high, (word >> 1) % 3 - 1, raws[-1] or 1
        match how & 7:
            case 0:
                raw = word
            case 1 | 2:
                raw = special[word % len(special)]
            case 3:
                raw = word >> (63 - (how >> 3) * bits // 32)
            case 4:  # few bits after the point, so that ties are common
                raw = (word >> (63 - bits // 2)) << (how >> 3) * bits // 64
            case 5:  # the product is about to overflow
                raw = (end << frac_bits) // other + nudge
            case 6:  # the quotient is
                raw = (other << frac_bits) // end + nudge
            case _:  # the product is a tie, or next to one
                raw = pow(other | 1, -1, 1 << bits) * (
                    (word << frac_bits) + (1 << frac_bits >> 1) + nudge
                )
        raws.append((raw - low) % (1 << bits) + low)
    return raws[1:]


def oracles_verdict(name: str, format: fxref.Format, numbers: Sequence[Fraction | int]) -> Verdict:
    try:
        raw, overflowed = fxref.evaluate(name, format, *numbers)
    except (ArithmeticError, ValueError) as error:
        return type(error)
    return raw, overflowed and format.overflow == "flag"


def pythons_verdict(function: Callable[..., Any], operands: Sequence[Any]) -> Verdict:
    flag.byte.value = 0  # quicker than a watch, and there is only this thread
    try:
        return function(*operands).raw, bool(flag.byte.value)
    except (ArithmeticError, ValueError) as error:
        return type(error)


def oracles_whole_verdict(name: str, format: fxref.Format, *operands: Any) -> Any:
    """For a result with many components."""
    try:
        outcomes = fxref.evaluate_vector(name, format, *operands)
    except ArithmeticError as error:
        return type(error)
    is_flagged = format.overflow == "flag" and any(x.overflowed for x in outcomes)
    return [x.raw for x in outcomes], is_flagged


def whole_verdict(run: Callable[..., Any], *operands: Any) -> Any:
    try:
        with fx.watch_overflow() as watch:
            result = run(*operands)
    except ArithmeticError as error:
        return type(error)
    return result._format.array(result).raw.ravel().tolist(), watch.overflowed


def compare(oracle: Verdict, python: Verdict, compiled: Compiled, raws: Sequence[int]) -> None:
    ways = [_verdict(*outcome) for outcome in compiled(*raws)]
    assert {python, *ways} == {oracle}, f"{oracle=} {python=} compiled={ways}"


def _verdict(raw: int, fault: int) -> Verdict:
    return faults.ERRORS[fault][0] if fault > faults.FLAGGED else (raw, fault == faults.FLAGGED)
