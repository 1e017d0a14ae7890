"""What an operation would have given with no limits, on ints or on nodes."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from fxjit._ir import Int
from fxjit._ir.node import same
from fxjit._ops import faults
from fxjit._ops.operation import NO_VALUE, Call
from fxjit._ops.spec import Rounding

_ONLY_CHOOSE = "min", "max", "clamp", "where", "pos", "in_format_of"

# Where the rounding is fixed: from 1 and the raw operands, whether the exact result is 0.
_IS_ZERO: dict[str, Callable[..., Int]] = {
    **dict.fromkeys(
        ["sin", "tan", "asin", "atan", "pow", "rshift", "nearest", "root"],
        lambda one, x, *_: x == 0,
    ),
    **dict.fromkeys(["direction2", "direction3", "direction4"], lambda one, x, *_: x == 0),
    **dict.fromkeys(["acos", "log", "log2", "log10"], lambda one, x, *_: x == one),
    **dict.fromkeys(["cos", "exp", "exp2"], lambda one, x, *_: 0),
    "atan2": lambda one, y, x: (y == 0) & (x >= 0),
    "sin_of_turns": lambda one, x: 2 * x & one - 1 == 0,
    "cos_of_turns": lambda one, x: 4 * x & 2 * one - 1 == one,
}

# Of these, `unbounded` tells that a result does not fit, but not by how much.
CAPPED = {*_IS_ZERO, "hypot", "length3", "root", "lshift"} - {
    "sin_of_turns",
    "cos_of_turns",
    "nearest",
}


def computes(call: Call) -> bool:
    name = call.operation.name
    return call.operation.gives == "value" and name not in _ONLY_CHOOSE and "load" not in name


def values_taken(call: Call, raws: Sequence[Any]) -> list[tuple[Any, int]]:
    """Each with its fraction bits. What a call with a label takes is an exact sum, and no value."""
    operands = zip(raws, call.fracs, call.operation.operands, strict=True)
    values = [(x, frac) for x, frac, kind in operands if frac is not None and kind is not NO_VALUE]
    return [] if call.label else values


def unbounded(call: Call, raws: Sequence[Int]) -> tuple[Int, Int]:
    """The rounded result before any overflow, and whether there is one."""
    raw, fault = _without_limits(call, call.spec.rounding).unobserved(*raws)
    return raw, fault == faults.NONE


def vanishes(call: Call, raws: Sequence[Int], result: Int) -> Int:
    """Whether a result that was not 0 has been rounded to it."""
    if isinstance(result, int) and result:
        return 0
    if is_zero := _IS_ZERO.get(call.operation.name):
        one = 1 << max(call.spec.frac_bits if call.fracs[0] is None else call.fracs[0], 0)
        scaled = (x * one if n is None else x for x, n in zip(raws, call.fracs, strict=True))
        return (result == 0) & (is_zero(one, *scaled) ^ 1)
    below, above = (_without_limits(call, x).unobserved(*raws)[0] for x in ("floor", "ceil"))
    if same(below, above):
        return 0
    if call.operation.name in ("mul", "div"):  # whose operands are narrower than their product
        return (result == 0) & (raws[0] != 0) & (raws[1] != 0)
    return (result == 0) & ((below != 0) | (above != 0))


@lru_cache(1024)
def _without_limits(call: Call, rounding: Rounding) -> Call:
    return replace(call, spec=replace(call.spec, rounding=rounding, is_unbounded=True))
