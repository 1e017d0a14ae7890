"""Sums, signs and order: nothing here rounds."""

from fxjit._kernels.faults import NONE, Result
from fxjit._kernels.overflow import fit
from fxjit._kernels.spec import Spec
from fxjit._words import Int, maximum, minimum


def add(spec: Spec, a: Int, b: Int) -> Result:
    return fit(spec, a + b)


def subtract(spec: Spec, a: Int, b: Int) -> Result:
    return fit(spec, a - b)


def negate(spec: Spec, x: Int) -> Result:
    return fit(spec, -x)


def absolute(spec: Spec, x: Int) -> Result:
    return fit(spec, abs(x))


def identity(spec: Spec, x: Int) -> Result:
    return x, NONE


def lesser(spec: Spec, a: Int, b: Int) -> Result:
    return minimum(a, b), NONE


def greater(spec: Spec, a: Int, b: Int) -> Result:
    return maximum(a, b), NONE


def clamp(spec: Spec, x: Int, low: Int, high: Int) -> Result:
    return minimum(maximum(x, low), high), NONE
