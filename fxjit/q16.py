"""Q16.16 (floor, wrap) on plain ints, for code ported from C or JavaScript.

Every function works in Python and in `@njit` code. An int argument is first cut to 32 bits, as a C
`int32_t` parameter or JavaScript's `| 0` would cut it.
"""

import operator
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, SupportsIndex

import numpy as np

from fxjit._ir import Int, Node, wrap
from fxjit._numba import registration  # noqa: F401
from fxjit._numba.rules import on_float_bits, on_nodes
from fxjit._numba.tools import jitable
from fxjit._ops import faults, load
from fxjit._ops.operation import Call
from fxjit._ops.spec import Spec
from fxjit._ops.table import OPERATIONS
from fxjit._values.faults import act_on

__all__ = ["FRAC_BITS", "MAX", "MIN", "ONE", "add", "div", "from_float", "mul", "sub", "to_float"]

FRAC_BITS = 16
ONE = 1 << FRAC_BITS
MAX = 2**31 - 1
MIN = -(2**31)

_SPEC = Spec(32, FRAC_BITS, "floor", "modular")
_NOT_RAW = "q16 works on raw ints: convert a float with q16.from_float(x), or pass a value's .raw"


def from_float(x: float) -> int:
    """JavaScript's `Math.round(x * 65536) | 0`: to nearest, ties up, and wrapping."""
    if not isinstance(x, int | float | np.integer | np.floating):
        raise TypeError(f"from_float takes a float, not {type(x).__name__}")
    return _from_bits(load.ieee_bits(float(x)))


@jitable
def to_float(a: SupportsIndex) -> float:
    """a / 65536, which is exact."""
    return add(a, 0) / ONE


def add(a: SupportsIndex, b: SupportsIndex) -> int:
    """a + b, wrapping."""
    return _run(add, a, b)


def sub(a: SupportsIndex, b: SupportsIndex) -> int:
    """a − b, wrapping."""
    return _run(sub, a, b)


def mul(a: SupportsIndex, b: SupportsIndex) -> int:
    """a × b, rounded toward −∞, wrapping."""
    return _run(mul, a, b)


def div(a: SupportsIndex, b: SupportsIndex) -> int:
    """a / b, rounded toward −∞, wrapping. Raises ZeroDivisionError if b is 0."""
    return _run(div, a, b)


_CALLS = {
    function: Call(OPERATIONS[function.__name__], _SPEC, (FRAC_BITS, FRAC_BITS))
    for function in (add, sub, mul, div)
}


def _run(function: Callable[..., int], a: SupportsIndex, b: SupportsIndex) -> int:
    with suppress(TypeError):
        a, b = operator.index(a), operator.index(b)
    return _on_ints(function, a, b)


def _on_ints(function: Callable[..., int], a: Any, b: Any) -> int:
    if not (isinstance(a, int | Node) and isinstance(b, int | Node)):
        raise TypeError(_NOT_RAW)
    return _checked(*_CALLS[function](wrap(a, 32), wrap(b, 32)))


def _from_bits(ieee: Int) -> int:
    return _checked(*load.load_float_wrapping(_SPEC, ieee))


def _checked(raw: Any, fault: Int) -> int:
    if type(fault) is Node or fault:
        act_on(fault, faults.Origin(_SPEC))
    return raw  # type: ignore[no-any-return]


for _function in _CALLS:
    on_nodes(_function, partial(_on_ints, _function))
on_float_bits(from_float, _from_bits)
