"""What may meet a value, and what may not."""

import copy
import math
import operator
import pickle
import pickletools
import threading
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from numba import njit

import fxjit as fx
from tests.support import BINARY, COMPARISONS

Q = fx.Q16_16
FLAG = fx.Format(16, 16, overflow="flag")
value_or_array = pytest.mark.parametrize("x", [Q(2), Q.array([2, 3])], ids=["value", "array"])


@value_or_array
@pytest.mark.parametrize("other", [0.5, np.float32(1), np.float64(1), np.ones(2), 1j], ids=repr)
def test_floats_never_leak_in(x, other):
    for function in *BINARY.values(), *COMPARISONS:
        for operands in (x, other), (other, x):
            with pytest.raises(TypeError, match="from_float"):
                function(*operands)


@value_or_array
@pytest.mark.parametrize("leak", [float, math.sin, np.asarray, lambda x: np.array([x, x])])
def test_floats_never_leak_out(x, leak):
    with pytest.raises(TypeError, match="to_float"):
        leak(x)


@value_or_array
@pytest.mark.parametrize("other", [fx.Q32_32(1), FLAG(1), FLAG.array([1, 1])], ids=repr)
def test_formats_never_mix(x, other):
    for function in *BINARY.values(), *COMPARISONS:
        with pytest.raises(TypeError, match=r"cannot mix Q16\.16 with .*Q\(x\)"):
            function(x, other)


@value_or_array
def test_other_numbers_must_be_loaded(x):
    for other in Fraction(1, 2), Decimal(2):
        with pytest.raises(TypeError, match=r"Q\(x\)"):
            _ = x == other
    with pytest.raises(TypeError):
        _ = x + "1"
    assert (x == "2") is False
    assert (x != None) is True  # noqa: E711


@value_or_array
def test_an_int_operand_must_fit_in_int64(x):
    for huge in 2**63, -(2**63) - 1, np.uint64(2**63), np.array([1, 2**63], np.uint64):
        with pytest.raises(OverflowError, match="int64"):
            _ = x * huge


@value_or_array
def test_an_exponent_is_an_int_from_0_to_4(x):
    assert np.array_equal(x**2, x * x)
    for base, exponent in (x, 5), (x, -1), (x, 0.5), (x, Q(2)), (2, x):
        with pytest.raises(TypeError, match=r"fx\.pow"):
            _ = base**exponent


@value_or_array
def test_a_shift_count_is_an_int(x):
    with pytest.raises(TypeError, match="count is an int"):
        _ = x << Q(1)


def test_numpy_ints_are_whole_numbers():
    for two in np.int8(2), np.uint64(2), np.array(2):
        assert two * Q("1.5") == Q("1.5") * two == 3
        assert two > Q(1)
    assert isinstance(np.int32(2) * Q(1), fx.Fixed)


def test_a_function_loads_its_ints():
    assert fx.lerp(0, 10, Q("0.25")) == Q("2.5")
    for x in Q(1), Q.array([1]):
        with pytest.raises(OverflowError, match="does not fit"):
            fx.lerp(x, 0, 100_000)
    with pytest.raises(TypeError, match="at least one"):
        fx.clamp(1, 2, 3)


def test_a_float_does_not_load():
    with pytest.raises(TypeError, match="from_float"):
        Q(0.1)


def test_from_raw_checks():
    with pytest.raises(OverflowError, match="2147483647"):
        Q.from_raw(2**31)
    with pytest.raises(TypeError, match=r"int32, not int64.*astype"):
        Q.from_raw(np.zeros(3, np.int64))
    with pytest.raises(TypeError, match="raw numbers are whole"):
        Q.from_raw(1.0)


def test_hash_is_the_numbers():
    assert hash(Q(1)) == hash(1)
    assert {Q("-2.5"): "found"}[Q("-5/2")] == "found"


def test_a_value_is_immutable():
    x = y = Q(1)
    y += 1
    assert (x, y) == (1, 2)
    with pytest.raises(AttributeError):
        x.raw = 5


@pytest.mark.parametrize("x", [Q("1.5"), FLAG.array([[1], [2]])[::-1]], ids=["value", "array"])
def test_pickles_name_public_paths_only(x):
    stored = pickle.dumps(x)
    names = [arg for _, arg, _ in pickletools.genops(stored) if "fxjit" in str(arg)]
    assert names == ["fxjit"]
    for twin in pickle.loads(stored), copy.copy(x), copy.deepcopy(x):
        assert twin.format is x.format
        assert np.array_equal(twin, x)
        assert not np.shares_memory(twin.raw, x.raw)


def test_watches_nest():
    FLAG.max + 1
    with fx.watch_overflow() as outer:
        assert not outer.overflowed
        with fx.watch_overflow() as first:
            assert FLAG.max + 1 == FLAG.max
        with fx.watch_overflow() as second:
            fx.Format(16, 16, overflow="saturate").max + 1
    FLAG.max + 1
    assert (outer.overflowed, first.overflowed, second.overflowed) == (True, True, False)


def test_a_watch_sees_worker_threads():
    worker = threading.Thread(target=njit(nogil=True)(lambda x: x + x), args=[FLAG.max])
    with fx.watch_overflow() as watch:
        worker.start()
        worker.join()
    assert watch.overflowed


def test_one_threads_watch_does_not_clear_anothers():
    def watch_nothing():
        with fx.watch_overflow():
            pass

    with fx.watch_overflow() as watch:
        operator.add(FLAG.max, 1)
        other = threading.Thread(target=watch_nothing)
        other.start()
        other.join()
    assert watch.overflowed
