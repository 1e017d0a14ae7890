"""Rounding to a whole number."""

import math
from functools import partial

import numpy as np

from fxjit._ir import Int, Node, select, wrap
from fxjit._ir.node import held_bits
from fxjit._ops.faults import INT_TOO_LARGE, NONE, Result
from fxjit._ops.operation import LOADED, operation, public
from fxjit._ops.overflow import fit
from fxjit._ops.rounding import shift_rounded
from fxjit._ops.spec import Rounding, Spec


def to_int(rounding: Rounding, spec: Spec, x: Int) -> Result:
    whole = shift_rounded(x, spec.frac_bits, rounding)
    if isinstance(whole, Node) and held_bits(whole) > 64:
        return wrap(whole, 64), select(wrap(whole, 64) == whole, NONE, INT_TOO_LARGE)
    return whole, NONE


operation("trunc_int", [LOADED], int, math.trunc, gives="int")(partial(to_int, "trunc"))
operation("floor_int", [LOADED], math.floor, gives="int")(partial(to_int, "floor"))
operation("ceil_int", [LOADED], math.ceil, gives="int")(partial(to_int, "ceil"))
operation("round_int", [LOADED], round, gives="int")(partial(to_int, "half_even"))


@public("floor", np.floor)
def floor(spec: Spec, x: Int) -> Result:
    """The whole number at or below `x`, in its format."""
    return _to_whole_value("floor", spec, x)


@public("ceil", np.ceil)
def ceil(spec: Spec, x: Int) -> Result:
    """The whole number at or above `x`, in its format."""
    return _to_whole_value("ceil", spec, x)


@public("round", np.rint)
def nearest_whole(spec: Spec, x: Int) -> Result:
    """The whole number nearest to `x`, ties to even, in its format."""
    return _to_whole_value("half_even", spec, x)


def _to_whole_value(rounding: Rounding, spec: Spec, x: Int) -> Result:
    places = max(spec.frac_bits, 0)
    return fit(spec, shift_rounded(x, places, rounding) << places)
