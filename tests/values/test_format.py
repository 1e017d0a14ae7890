import copy
import math
import pickle
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fxjit as fx
from tests.support import formats

Q = fx.Q16_16


def test_attributes():
    assert (Q.int_bits, Q.frac_bits, Q.rounding, Q.overflow) == (16, 16, "floor", "checked")
    assert (fx.Q1_15.dtype, Q.dtype, fx.Q32_32.dtype) == (np.int16, np.int32, np.int64)
    assert [x.raw for x in (Q.min, Q.max, Q.ulp, Q.pi)] == [-(2**31), 2**31 - 1, 1, 205887]


def test_pi():
    digits = "3.14159265358979323846264338327950288"
    assert fx.Format(3, 61).pi == fx.Format(3, 61)(digits)
    with pytest.raises(OverflowError, match="π does not fit"):
        _ = fx.Format(2, 14).pi


@given(formats())
def test_a_format_is_a_value(F):
    same = fx.Format(
        F.int_bits, F.frac_bits, rounding=F.rounding, overflow=F.overflow, signed=F.signed
    )
    assert F == same == pickle.loads(pickle.dumps(F)) == copy.deepcopy(F)
    assert eval(repr(F), {name: getattr(fx, name) for name in fx.__all__}) == F
    assert hash(F) == hash(same)
    with pytest.raises(AttributeError, match="immutable"):
        F.rounding = "ceil"


def test_policies_make_formats_differ():
    assert len({Q, fx.Format(16, 16, rounding="ceil"), fx.Format(16, 16, overflow="flag")}) == 3


@pytest.mark.parametrize("bits", [(0, 1), (1, 0), (33, 32), (2, -1)])
def test_impossible_bits(bits):
    with pytest.raises(ValueError, match="from 2 to 64"):
        fx.Format(*bits)


def test_unknown_policies_list_the_known():
    with pytest.raises(ValueError, match="half_even; not 'nearest'"):
        fx.Format(16, 16, rounding="nearest")
    with pytest.raises(ValueError, match="saturate"):
        fx.Format(16, 16, overflow="clamp")


@pytest.mark.parametrize(
    ("span", "precision", "bits"),
    [
        (1024, 1, 10),
        (1025, 1, 11),
        (1, 5, 1),
        (2**60 + 1, 1, 61),
        (360, 0.01, 16),
        (math.nextafter(1, 2), 2**-20, 21),
        ("100", "1/1000", 17),
        (Decimal("6.4"), Fraction(1, 10), 6),
        (Q(4), Q.ulp, 18),
    ],
)
def test_bits_needed(span, precision, bits):
    assert fx.bits_needed(span, precision) == bits


@pytest.mark.parametrize(
    ("low", "high", "precision", "bits"),
    [
        (-1000, 1000, 0.001, (22, 10)),
        (-1, "127/128", 2**-7, (1, 7)),
        (-1, 1, 2**-7, (9, 7)),
        (-128, 127, 10, (8, 0)),
        (0, 0, 2**-8, (8, 8)),
        (-32768, 32767, Q.ulp, (16, 16)),
    ],
)
def test_fit_format(low, high, precision, bits):
    assert fx.fit_format(low, high, precision) == fx.Format(*bits)


@given(
    st.sampled_from(
        [(0, 1e18, 1e-6), (2, 1, 1), (0, 1, 0), (0, math.inf, 1), (0, "1e999999999", 1)]
    )
)
def test_fit_format_refuses(arguments):
    with pytest.raises(ValueError, match=r"no format|above|positive|finite|exponent"):
        fx.fit_format(*arguments)
