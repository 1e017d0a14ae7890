"""Order: nothing here rounds or overflows."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from fxjit._ir import Int, maximum, minimum, select
from fxjit._ops.faults import NONE, Result
from fxjit._ops.load import load_raw
from fxjit._ops.operation import ALIGNED, LOADED, NO_VALUE, operation
from fxjit._ops.overflow import fit
from fxjit._ops.rounding import shift_rounded
from fxjit._ops.spec import Spec


def compare(test: Callable[[Any, Any], Int], spec: Spec, a: Int, b: Int) -> Result:
    return test(a, b), NONE


for _test, _ufunc in {
    operator.eq: np.equal,
    operator.ne: np.not_equal,
    operator.lt: np.less,
    operator.le: np.less_equal,
    operator.gt: np.greater,
    operator.ge: np.greater_equal,
}.items():
    operation(_test.__name__, [ALIGNED] * 2, _test, _ufunc, gives="bool")(partial(compare, _test))


@operation("bool", [LOADED], bool, operator.truth, gives="bool")
def is_not_zero(spec: Spec, x: Int) -> Result:
    return x != 0, NONE


@operation("not", [LOADED], operator.not_, gives="bool")
def is_zero(spec: Spec, x: Int) -> Result:
    return x == 0, NONE


@operation("min", [LOADED] * 2, np.minimum)
def lesser(spec: Spec, a: Int, b: Int) -> Result:
    return minimum(a, b), NONE


@operation("max", [LOADED] * 2, np.maximum)
def greater(spec: Spec, a: Int, b: Int) -> Result:
    return maximum(a, b), NONE


@operation("clamp", [LOADED, ALIGNED, ALIGNED], is_public=True)
def clamp(spec: Spec, x: Int, low: Int, high: Int) -> Result:
    """`min(max(x, low), high)`. An int bound that is not reached need not fit the format."""
    return load_raw(spec, minimum(maximum(x, low), high))


@operation("where", [NO_VALUE, LOADED, LOADED])
def where(spec: Spec, condition: Int, a: Int, b: Int) -> Result:
    return select(condition, a, b), NONE


@operation("sign", [LOADED], np.sign)
def sign(spec: Spec, x: Int) -> Result:
    unit = shift_rounded((x > 0) - (x < 0), -spec.frac_bits, spec.rounding)
    return fit(spec, unit, may_wrap=False)
