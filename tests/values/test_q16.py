import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import TypingError, njit

import fxjit as fx
import fxref
from fxjit import q16
from tests.support import expected, pairs

COMPILED = {
    "add": njit(lambda a, b: q16.add(a, b)),
    "sub": njit(lambda a, b: q16.sub(a, b)),
    "mul": njit(lambda a, b: q16.mul(a, b)),
    "div": njit(lambda a, b: q16.div(a, b)),
}
both_from_floats = pytest.mark.parametrize(
    "from_float", [q16.from_float, njit(lambda x: q16.from_float(x))], ids=["python", "compiled"]
)


def test_constants():
    assert (q16.FRAC_BITS, q16.ONE, q16.MAX, q16.MIN) == (16, 65536, 2147483647, -2147483648)


@both_from_floats
def test_from_float_is_javascripts(from_float):
    floats = [1, 0.5, -2.5, 0.49999999999999994 / 65536, 0.5 / 65536, -0.5 / 65536, 32768.0, 1e304]
    assert list(map(from_float, floats)) == [65536, 32768, -163840, 0, 1, 0, q16.MIN, 0]
    for bad in math.nan, math.inf, -math.inf:
        with pytest.raises(ValueError, match="NaN and infinity"):
            from_float(bad)


@both_from_floats
@given(st.floats(allow_nan=False, allow_infinity=False) | st.floats(-1e11, 1e11))
def test_from_float_on_any_float(from_float, x):
    assert from_float(x) == fxref.Format(16, 16, "half_up", "modular").quantize(Fraction(x)).raw


def test_to_float():
    assert q16.to_float(q16.from_float(3.25)) == 3.25
    assert njit(lambda a: q16.to_float(a))(-163840) == -2.5


@given(pairs(fx.Q16_16).filter(lambda pair: pair[1]))
def test_arithmetic(pair):
    a, b = (x.raw for x in pair)
    for name, compiled in COMPILED.items():
        raw, _ = expected(name, fx.Format(16, 16, overflow="modular"), *pair)
        for operands in (a, b), (np.int32(a), np.int32(b)), (a % 2**32, b + 2**40):
            assert getattr(q16, name)(*operands) == compiled(*operands) == raw


@pytest.mark.parametrize("div", [q16.div, COMPILED["div"]])
def test_divide_by_zero(div):
    with pytest.raises(ZeroDivisionError, match=r"^fixed-point divide by zero$"):
        div(q16.ONE, 0)


def test_a_float_operand_is_refused():
    with pytest.raises(TypeError, match="from_float"):
        q16.mul(q16.ONE, 0.5)
    with pytest.raises(TypingError, match="from_float"):
        COMPILED["mul"](q16.ONE, 0.5)
