"""Sums and signs: nothing here rounds."""

import operator

import numpy as np

from fxjit._ir import Int
from fxjit._kernels.faults import NONE, Result
from fxjit._kernels.operation import ALIGNED, LOADED, operation
from fxjit._kernels.overflow import fit
from fxjit._kernels.spec import Spec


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
