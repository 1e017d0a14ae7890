"""The oracle against facts from outside it."""

import decimal
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

import fxref

DECIMAL_MODES = {
    "floor": decimal.ROUND_FLOOR,
    "ceil": decimal.ROUND_CEILING,
    "trunc": decimal.ROUND_DOWN,
    "half_away": decimal.ROUND_HALF_UP,
    "half_even": decimal.ROUND_HALF_EVEN,
}


@given(st.integers(-1000, 1000), st.sampled_from(list(DECIMAL_MODES)))
def test_rounding_matches_the_decimal_module(quarters, rounding):
    whole = (decimal.Decimal(quarters) / 4).to_integral_value(DECIMAL_MODES[rounding])
    assert fxref.Format(16, 0, rounding).quantize(Fraction(quarters, 4)) == (whole, False)


def test_half_up_sends_ties_toward_plus_infinity():
    Q = fxref.Format(8, 0, "half_up")
    assert [Q.quantize(Fraction(n, 2)).raw for n in (-3, -1, 1, 3)] == [-1, 0, 1, 2]


def test_overflow_policies():
    assert fxref.Format(8, 0, overflow="wrap").quantize(130) == (-126, True)
    assert fxref.Format(8, 0, overflow="saturate").quantize(-130) == (-128, True)
    with pytest.raises(OverflowError):
        fxref.Format(8, 0, overflow="raise").quantize(128)


def test_the_spring_ends_where_the_contract_says():
    Q = fxref.Format(16, 16)

    def accel(p, v):
        return -fxref.evaluate("mul", Q, 10, Q.value(p)).raw

    assert fxref.integrate(accel, Q, 0, 65536, 1024, 10_000) == (-16573, -40505)
