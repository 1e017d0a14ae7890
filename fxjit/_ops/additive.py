"""Sums and signs: nothing here rounds."""

import operator

import numpy as np

from fxjit._ir import Int
from fxjit._ops.faults import NONE, Result
from fxjit._ops.operation import ALIGNED, LOADED, operation
from fxjit._ops.overflow import fit
from fxjit._ops.spec import Spec


@operation("add", [ALIGNED] * 2, operator.add, operator.iadd, np.add)
def add(spec: Spec, a: Int, b: Int) -> Result:
    return fit(spec, a + b)


@operation("sub", [ALIGNED] * 2, operator.sub, operator.isub, np.subtract)
def subtract(spec: Spec, a: Int, b: Int) -> Result:
    return fit(spec, a - b)


@operation("neg", [LOADED], operator.neg, np.negative)
def negate(spec: Spec, x: Int) -> Result:
    return fit(spec, -x)


@operation("abs", [LOADED], abs, np.absolute)
def absolute(spec: Spec, x: Int) -> Result:
    return fit(spec, abs(x))


@operation("pos", [LOADED], operator.pos, np.positive)
def identity(spec: Spec, x: Int) -> Result:
    return x, NONE
