"""Formats whose point lies outside the word, such as Q-4.20 and Q20.-4."""

import math
import pickle
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import njit
from numba.core.errors import TypingError

import fxjit as fx
from fxjit import sim, testing
from fxjit._cli import main
from tests.support import (
    BINARY,
    COMPARISONS,
    INTS,
    UNARY,
    expected,
    filled,
    formats,
    number,
    observed,
    plain,
    twin,
)

GAIN, TOTAL = fx.Format(-4, 20), fx.Format(20, -4, rounding="half_even", overflow="flag")
FARTHEST = fx.Format(96, -32, overflow="saturate"), fx.Format(-32, 96, rounding="ceil")


@st.composite
def outside(draw):
    F, by = draw(formats()), draw(st.sampled_from([0, 1, 32]) | st.integers(0, 32))
    parts = (F.int_bits + F.frac_bits + by, -by)[:: draw(st.sampled_from([1, -1]))]
    return fx.Format(*parts, rounding=F.rounding, overflow=F.overflow, signed=F.signed)


def values(F):
    return testing.values(F) | st.integers(max(F.min.raw, -2), 1).map(F.from_raw)


def check_operators(F, data, spread):
    a, b, c = (data.draw(values(F)) for _ in range(3))
    n = data.draw(INTS | st.integers(-40, 40))
    cases = [(name, run, x) for name, run in BINARY.items() for x in ((a, b), (a, n), (n, a))]
    cases += [(name, run, (a,)) for name, run in (*UNARY.items(), ("sign", np.sign))]
    cases += [("lerp", fx.lerp, (a, b, c)), ("clamp", fx.clamp, (a, b, c))]
    for name, run, operands in cases:
        assert observed(run, *map(spread, operands)) == expected(name, F, *operands), name
    for test in COMPARISONS:
        assert np.all(test(spread(a), n) == test(number(a), n))


@given(outside(), st.data())
def test_operators(F, data):
    check_operators(F, data, lambda x: x)


@pytest.mark.parametrize("F", [TOTAL, *FARTHEST])
@pytest.mark.slow
@given(st.data())
def test_operators_on_arrays(F, data):
    check_operators(F, data, filled)


@given(outside(), st.data())
def test_numbers_in_and_out(F, data):
    x = data.draw(values(F))
    assert str(x) == twin(F).text(x.raw)
    assert F(str(x)) == F(number(x)) == pickle.loads(pickle.dumps(x)) == x
    assert (hash(x), x.to_float()) == (hash(number(x)), float(number(x)))
    assert (int(x), math.floor(x), round(x)) == (int(number(x)), number(x) // 1, round(number(x)))
    assert F.array([x]).astype(np.int64)[0] == (int(number(x)) + 2**63) % 2**64 - 2**63
    assert f"{x:.100f}" == format(Decimal(f"{number(x) * 10**100}e-100"), ".100f")
    if abs(x.raw) < 2**53:
        assert F.from_float(x.to_float()) == x


def test_an_int_loads_to_the_nearest_value():
    ints = [-9, -8, 7, 8, 24]
    assert (
        TOTAL.array(np.array(ints)).raw.tolist() == [TOTAL(n).raw for n in ints] == [-1, 0, 0, 1, 2]
    )
    assert TOTAL.from_float(np.array(ints, float)).raw.tolist() == [-1, 0, 0, 1, 2]
    assert TOTAL.array(["24", "-8.1"] * 3000).raw[:2].tolist() == [2, -1]
    assert fx.clamp(TOTAL(160), -(10**9), 40) == 48
    assert TOTAL(16) + 8 == 32 == TOTAL(48) - 8  # arithmetic, with ties to even
    for load in TOTAL, njit(lambda n: TOTAL(n)):
        assert load(2**19 - 9) == TOTAL.max
        with pytest.raises(OverflowError):
            load(2**19 - 8)


def accumulate(totals, gains, x):
    for i in range(len(totals)):
        if totals[i] > 100:
            totals[i] -= 100
        totals[i] += TOTAL.div(x, gains[i]) // 3
    return totals.sum(), GAIN.dot(gains, gains), int(totals[0]), totals[0] % 48


def test_compiled_exported_profiled_and_proved():
    gains, x = GAIN.linspace("0.01", "0.03", 50), fx.Q16_16(70)
    export = fx.Export("totals")
    export.add(accumulate, TOTAL.zeros(50), gains, x)
    first, *others = (
        plain(run(TOTAL.full(50, 999), gains, x))
        for run in (accumulate, njit(accumulate), fx.jit(accumulate), export.load().accumulate)
    )
    assert others == [first] * 3
    seen = max(x.high for x in testing.profile(accumulate, TOTAL.zeros(50), gains, x).lines)
    proof = testing.prove(accumulate, testing.arrays(TOTAL, 50, 0, 160), gains, x)
    assert proof.verdict == "safe"
    assert 60_000 < seen < max(x.high for x in proof.lines) < seen + 50 * 200


def test_an_int_that_compiled_code_cannot_hold():
    whole, F = njit(lambda x: int(x)), FARTHEST[0]
    assert whole(F(-(2**63))) == -(2**63)
    with pytest.raises(OverflowError, match="int64"):
        whole(F(2**63))


@pytest.mark.parametrize("F", [GAIN, TOTAL, fx.Format(0, 16)], ids=str)
def test_functions_ask_for_a_conversion(F):
    x = F.ulp
    vector, z = fx.Vec2(x, x), fx.Complex(x, x)
    calls = fx.sqrt, fx.log10, F.cis, lambda x: np.sin(F.array([x])), lambda x: fx.pow(x, x)
    for call in *calls, lambda _: vector.length(), lambda _: vector.normalized(), lambda _: abs(z):
        with pytest.raises(TypeError, match="convert"):
            call(x)
    with pytest.raises(TypingError, match="convert"):
        njit(lambda x: fx.exp(x))(x)


@pytest.mark.parametrize("bits", [(-33, 49), (49, -33)])
def test_a_point_too_far_out(bits):
    with pytest.raises(ValueError, match=r"up to 32 bits outside.*another unit"):
        fx.Format(*bits)


class Meter(NamedTuple):
    gain: fx.FixedArray
    total: fx.FixedArray


def test_snapshots():
    state = Meter(GAIN.array(["0.001"]), TOTAL.array([4096]))
    assert plain(sim.loads(sim.dumps(state))) == plain(state)
    assert sim.dumps(state)[14] == 3  # a version that earlier releases know to be newer
    export = fx.Export("meter")
    export.add(lambda meter: meter.total[0], state, name="total")
    assert export.load().total(state) == 4096
    assert number(state.gain[0]) == Fraction(1049, 2**20)


def doubled(x):
    return x + x


@pytest.mark.parametrize(("arg", "status"), [("0:0.01:Q-4.20", 0), ("0:300000:Q20.-4", 1)])
def test_the_command_line(arg, status):
    assert main(["prove", f"{__name__}:doubled", "--arg", arg]) == status
