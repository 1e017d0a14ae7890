"""Every elementwise operation, once.

These rows drive the operators on values and arrays, NumPy's ufuncs, Numba's overloads and the
fuzzers.
"""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial
from typing import Any, Literal

import numpy as np

from fxjit._kernels import additive, divide, load, multiply, vectors, whole
from fxjit._kernels.faults import NONE, Result
from fxjit._kernels.functions import (
    arcsine,
    arctangent,
    exponential,
    logarithm,
    power,
    root,
    sine,
    tangent,
)
from fxjit._kernels.spec import Spec
from fxjit._words import Int


class Operand(Enum):
    """What an operation takes in one position, and how its kernel gets it."""

    ALIGNED = auto()  # a value, or an int moved up to the format's binary point
    SCALED = auto()  # a value or an int as it is; the kernel also gets its fraction bits
    LOADED = auto()  # a value, or an int that must fit the format
    PLAIN = auto()  # no value: a count, or a number being loaded


ALIGNED, SCALED, LOADED, PLAIN = Operand


@dataclass(frozen=True, eq=False)
class Operation:
    name: str
    kernel: Callable[..., Result]
    operands: tuple[Operand, ...]
    spellings: tuple[Callable[..., Any], ...] = ()  # the Python functions and ufuncs that mean it
    result: Literal["value", "bool", "int"] = "value"


OPERATIONS: list[Operation] = []


def _row(
    name: str,
    kernel: Callable[..., Result],
    operands: list[Operand],
    *spellings: Callable[..., Any],
    result: Literal["value", "bool", "int"] = "value",
) -> Operation:
    OPERATIONS.append(Operation(name, kernel, tuple(operands), spellings, result))
    return OPERATIONS[-1]


def _compare(test: Callable[[Any, Any], Int], spec: Spec, a: Int, b: Int) -> Result:
    return test(a, b), NONE


def _comparison(test: Callable[[Any, Any], Int], ufunc: np.ufunc) -> Operation:
    return _row(test.__name__, partial(_compare, test), [ALIGNED] * 2, test, ufunc, result="bool")


def _to_int(rounding: Any, *functions: Callable[..., int]) -> Operation:
    return _row(
        f"{rounding}_int", partial(whole.to_int, rounding), [LOADED], *functions, result="int"
    )


def _is_zero(wanted: bool, spec: Spec, x: Int) -> Result:
    return (x == 0 if wanted else x != 0), NONE


_op = operator
ADD = _row("add", additive.add, [ALIGNED] * 2, _op.add, _op.iadd, np.add)
SUB = _row("sub", additive.subtract, [ALIGNED] * 2, _op.sub, _op.isub, np.subtract)
MUL = _row("mul", multiply.multiply, [SCALED] * 2, _op.mul, _op.imul, np.multiply)
DIV = _row("div", divide.divide, [SCALED] * 2, _op.truediv, _op.itruediv, np.divide)
FLOORDIV = _row(
    "floordiv", divide.floor_divide, [ALIGNED] * 2, _op.floordiv, _op.ifloordiv, np.floor_divide
)
MOD = _row("mod", divide.modulo, [ALIGNED] * 2, _op.mod, _op.imod, np.remainder)
LSHIFT = _row(
    "lshift", multiply.shift_left, [LOADED, PLAIN], _op.lshift, _op.ilshift, np.left_shift
)
RSHIFT = _row(
    "rshift", multiply.shift_right, [LOADED, PLAIN], _op.rshift, _op.irshift, np.right_shift
)
SQUARE = _row("square", multiply.square, [LOADED, PLAIN], _op.pow, _op.ipow, pow)
NEG = _row("neg", additive.negate, [LOADED], _op.neg, np.negative)
POS = _row("pos", additive.identity, [LOADED], _op.pos, np.positive)
ABS = _row("abs", additive.absolute, [LOADED], abs, np.absolute)

EQ = _comparison(_op.eq, np.equal)
NE = _comparison(_op.ne, np.not_equal)
LT = _comparison(_op.lt, np.less)
LE = _comparison(_op.le, np.less_equal)
GT = _comparison(_op.gt, np.greater)
GE = _comparison(_op.ge, np.greater_equal)
BOOL = _row("bool", partial(_is_zero, False), [LOADED], bool, _op.truth, result="bool")
_row("not", partial(_is_zero, True), [LOADED], _op.not_, result="bool")

FLOOR = _row("floor", partial(whole.to_whole_value, "floor"), [LOADED], np.floor)
CEIL = _row("ceil", partial(whole.to_whole_value, "ceil"), [LOADED], np.ceil)
ROUND = _row("round", partial(whole.to_whole_value, "half_even"), [LOADED], np.rint)
INT = _to_int("trunc", int, math.trunc)
FLOOR_INT = _to_int("floor", math.floor)
CEIL_INT = _to_int("ceil", math.ceil)
ROUND_INT = _to_int("half_even", round)

MIN = _row("min", additive.lesser, [LOADED] * 2, np.minimum)
MAX = _row("max", additive.greater, [LOADED] * 2, np.maximum)
CLAMP = _row("clamp", additive.clamp, [LOADED] * 3)
LERP = _row("lerp", multiply.lerp, [LOADED] * 3)
CONVERT = _row("convert", multiply.convert, [SCALED])

SQRT = _row("sqrt", root.sqrt, [LOADED], np.sqrt)
SIN = _row("sin", sine.sin, [LOADED], np.sin)
COS = _row("cos", sine.cos, [LOADED], np.cos)
TAN = _row("tan", tangent.tan, [LOADED], np.tan)
ASIN = _row("asin", arcsine.asin, [LOADED], np.arcsin)
ACOS = _row("acos", arcsine.acos, [LOADED], np.arccos)
ATAN = _row("atan", arctangent.atan, [LOADED], np.arctan)
EXP = _row("exp", exponential.exp, [LOADED], np.exp)
EXP2 = _row("exp2", exponential.exp2, [LOADED], np.exp2)
LOG = _row("log", logarithm.log, [LOADED], np.log)
LOG2 = _row("log2", logarithm.log2, [LOADED], np.log2)
ATAN2 = _row("atan2", arctangent.atan2, [LOADED] * 2, np.arctan2)
HYPOT = _row("hypot", root.hypot, [LOADED] * 2, np.hypot)
POW = _row("pow", power.power, [LOADED] * 2, np.power)

DOT2 = _row("dot2", vectors.dot, [LOADED] * 4)
DOT3 = _row("dot3", vectors.dot, [LOADED] * 6)
DETERMINANT = _row("determinant", vectors.determinant, [LOADED] * 4)
LENGTH3 = _row("length3", root.hypot, [LOADED] * 3)
DIRECTION2 = _row("direction2", vectors.direction, [LOADED] * 2)
DIRECTION3 = _row("direction3", vectors.direction, [LOADED] * 3)
BESIDE = _row("beside", vectors.beside, [LOADED] * 2)

LOAD_RAW = _row("load_raw", load.load_raw, [PLAIN])
LOAD_INT = _row("load_int", load.load_int, [PLAIN])
LOAD_FLOAT = _row("load_float", load.load_float, [PLAIN])
LOAD_FLOAT_CLAMPING = _row("load_float_clamping", load.load_float_clamping, [PLAIN])

BY_NAME = {operation.name: operation for operation in OPERATIONS}
