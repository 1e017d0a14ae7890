"""An array's methods in Numba's code, and NumPy's functions. Plain arrays are left to Numba."""

import operator
from collections.abc import Callable
from functools import cache
from typing import Any

from numba import types
from numba.extending import overload_method

from fxjit._numba.define import Typed, define, method
from fxjit._numba.kinds import FixedArrayType
from fxjit._numba.rules import Rule
from fxjit._routines import library
from fxjit._values.rng import Rng

for _function, _routine in library.FUNCTIONS.items():
    if _function is not Rng:
        define(_function, _routine)(Rule(_routine).typer)
define(operator.contains)(
    Rule(library.contains, lambda a, item: isinstance(a, FixedArrayType)).typer
)


def method_of(kind: types.Type, name: str) -> Typed:
    return _method(name)(kind) if name in library.METHODS and name not in ("any", "all") else None


@cache
def _method(name: str) -> Callable[[types.Type], Typed]:
    return method(library.METHODS[name], Rule(library.METHODS[name]).typer)


@overload_method(FixedArrayType, "to_float", strict=False)
def _to_float(a: FixedArrayType) -> Callable[..., Any]:
    return lambda a: a.raw * 0.5**a.format.frac_bits
