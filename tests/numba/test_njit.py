"""Formats, values and arrays inside users' own @njit functions."""

import math
import sys
from collections import namedtuple
from typing import NamedTuple

import numpy as np
import pytest
from numba import TypingError, njit, prange

import fxjit as fx
from tests.support import plain, random_array

Q = fx.Q16_16
WIDE = fx.Q32_32
FLAG = fx.Format(16, 16, overflow="flag")
G = Q("-9.81")
TABLE = Q.array([[1, 2], [3, "4.5"]])


class State(NamedTuple):
    position: fx.FixedArray
    speed: fx.Fixed
    format: fx.Format


def fall(a, x):
    y, v, dt = a[0], a[1], Q("1/64")
    for _ in range(200):
        for i in range(len(y)):
            v[i] += G * dt
            y[i] += v[i] * dt
            if y[i] < 0:
                y[i], v[i] = -y[i], -v[i] * Q("0.8")


def assignments(a, x):
    a[0, 0] = 7
    a[1, :2] = x
    a[2] = a[0]
    a[0, 1:] = a[0, :-1]
    a[1, 2:] = x, -x
    a[:, 3] = a[::-1, 3]
    a[2, ::2] = 1


def iteration(a, x):
    total = Q(0)
    for i, row in enumerate(a):
        for y, z in zip(row, row[::-1]):  # noqa: B905
            total += y * z * i
    first, _, _, last = a[0]
    return total, first, last


def views(a, x):
    either = a[0] if x > 0 else a[:, 0]
    a.raw[0, 0] = 1
    return either, a[1:, ::-2], a.T.copy(), a[0][a.raw[0] > 0], a[np.array([2, 0])], a


def facts(a, x):
    return a.shape, a.ndim, a.size, len(a), a.format, x.format, x.raw, x.to_float(), a.raw


def format_attributes(a, x):
    return Q.min, Q.max, Q.ulp, Q.pi, Q.int_bits, Q.frac_bits, Q.rounding, Q.overflow


def making(a, x):
    zeros = WIDE.zeros((2, 3))
    zeros[1, 1] = WIDE(x)
    return zeros, x.format.zeros(2), Q.from_raw(5), Q.from_raw(np.ones(2, Q.dtype)), Q(len(a))


def globals_and_tuples(a, x):
    return State(a, TABLE[1, 1] * G, WIDE), TABLE.copy(), sorted([x, G, Q(0)]), (x, x) == (x, G)


def reductions(a, x):
    return a.sum(), a[:, 1].sum(), a[::2, ::2].sum(), WIDE.dot(a[0], a[:, ::-1][1])


def keywords(a, x):
    return fx.clamp(x, high=1, low=0), fx.lerp(0, 10, t=x), pow(x, 2), math.trunc(-x)


@pytest.mark.parametrize(
    "program",
    [
        fall,
        assignments,
        iteration,
        views,
        facts,
        format_attributes,
        making,
        globals_and_tuples,
        reductions,
        keywords,
    ],
)
def test_compiled_matches_python(program):
    outcomes = []
    for function in program, njit(program):
        a = random_array(Q, (3, 4), bits=20)
        outcomes.append(plain([function(a, Q("1.25")), a]))
    assert outcomes[0] == outcomes[1]


def test_a_named_tuple_goes_in_and_out():
    @njit
    def move(state):
        state.position[0] += state.speed * state.format("0.5")
        return state

    state = State(Q.zeros(1), Q(3), Q)
    assert move(state).position.raw is state.position.raw
    assert state.position[0] == Q("1.5")


def test_no_reference_leaks():
    a = random_array(Q, (3, 4), bits=20)
    functions = [njit(program) for program in (iteration, views, reductions)]
    for function in functions:
        function(a, G)
    before = sys.getrefcount(a.raw), sys.getrefcount(a)
    for function in functions * 10:
        function(a, G)
    after = sys.getrefcount(a.raw), sys.getrefcount(a)
    assert after == before


def assign(a, value):
    a[0] = value


_assign = njit(assign)


@pytest.mark.parametrize(
    ("program", "advice"),
    [
        (lambda a, x: x * 0.5, "from_float"),
        (lambda a, x: 0.5 < x, "from_float"),  # noqa: SIM300
        (lambda a, x: x == 1.0, "from_float"),
        (lambda a, x: _assign(a, 0.5), "from_float"),
        (lambda a, x: Q(0.5), "from_float"),
        (lambda a, x: float(x), "to_float"),
        (lambda a, x: math.sin(x), "to_float"),
        (lambda a, x: np.asarray(a), "to_float"),
        (lambda a, x: x + WIDE(1), "cannot mix"),
        (lambda a, x: _assign(a, FLAG(1)), "cannot mix"),
        (lambda a, x: x**5, "fx.pow"),
        (lambda a, x: x**0.5, "fx.pow"),
        (lambda a, x: max(x, 0), r"Q\(0\)"),
        (lambda a, x: x if x > 0 else 0, "unify"),
        (lambda a, x: a**5, "fx.pow"),
        (lambda a, x: a * 0.5, "from_float"),
        (lambda a, x: a * np.zeros(2), "from_float"),
        (lambda a, x: a + WIDE(a), "cannot mix"),
        (lambda a, x: 1 if a else 0, "no single number"),
        (lambda a, x: a[x], r"int\(x\)"),
        (lambda a, x: Q("1,5"), "'1,5'"),
        (lambda a, x: Q("99999"), "does not fit"),
        (lambda a, x: Q(str(len(a))), "literal"),
        (lambda a, x: Q.from_raw(np.zeros(2)), "int32, not float64"),
        (lambda a, x: a.view(np.float32), "view"),
        (lambda a, x: str(x), "print"),
        (lambda a, x: np.median(a), "np.median is not supported"),
        (lambda a, x: np.float64(x), None),
        (lambda a, x: np.int32(x), None),
        (lambda a, x: _assign(np.zeros(1), x), "No implementation"),
        (lambda a, x: _assign(TABLE[0], x), None),
    ],
)
def test_typing_errors_say_what_to_write(program, advice):
    with pytest.raises(TypingError, match=advice):
        njit(program)(Q.zeros(2), Q(1))


@pytest.mark.parametrize(
    ("program", "error"),
    [
        (lambda a, n: _assign(a, n), OverflowError),
        (lambda a, n: Q(n), OverflowError),
        (lambda a, n: Q.from_raw(n * n), OverflowError),
        (lambda a, n: fx.clamp(a[0], n, n), OverflowError),
        (lambda a, n: a[0] * np.uint64(-n), OverflowError),
        (lambda a, n: a[0] ** n, TypeError),
        (lambda a, n: Q.dot(a, a[1:]), ValueError),
    ],
)
def test_run_time_errors(program, error):
    with pytest.raises(error):
        njit(program)(Q.zeros(2), 100_000)


def test_parallel_loops():
    def step(p, v, dt):
        for i in prange(len(p)):
            row = p[i]
            for j in range(len(row)):
                row[j] += v[i, j] * dt + FLAG(TABLE[0, 0])

    outcomes = []
    for function in step, njit(parallel=True)(step):
        p, v = random_array(FLAG, (100, 2)), random_array(FLAG, (100, 2), seed=1)
        with fx.watch_overflow() as watch:
            function(p, v, FLAG("0.5"))
        outcomes.append((plain(p), watch.overflowed))
    assert outcomes[0] == outcomes[1]
    assert outcomes[0][1]


def neighbours(state):
    a, n = state.position, len(state.position)
    pull = Q.zeros(n)
    for i in prange(n):
        pull[i] = a[i - 1]
    for i in prange(n):
        a[i] = state.speed
    return pull


def through_a_field(state):
    for i in prange(len(state.position)):
        state.position[i] += state.speed


def through_raw(state):
    raw, fixed = np.zeros(4, np.int32), Q.zeros(4)
    of_raw, of_fixed = Q.from_raw(raw), fixed.raw
    for i in prange(4):
        of_raw[i], of_fixed[i] = state.position[i], i
    return raw, fixed


def through_unpacking(state):
    plain_state = Pair(state.position.raw, state.position.raw[::-1])
    first, _ = plain_state
    for i in prange(len(first)):
        first[i] = i


Pair = namedtuple("Pair", "a b")


@pytest.mark.parametrize("program", [neighbours, through_a_field, through_raw, through_unpacking])
def test_the_parallel_optimiser_loses_nothing(program):
    outcomes = []
    for function in program, njit(parallel=True)(program):
        state = State(random_array(Q, 50), G, Q)
        outcomes.append(plain([function(state), state]))
    assert outcomes[0] == outcomes[1]


def test_a_prange_reduction_is_refused():
    @njit(parallel=True)
    def total(a):
        result = Q(0)
        for i in prange(len(a)):
            result += a[i]
        return result

    with pytest.raises(TypingError, match=r"sum\(\)"):
        total(Q.zeros(4))


def test_fastmath_cannot_change_a_quotient():
    @njit(fastmath=True)
    def divide_all(a, b):
        for i in range(len(a)):
            a[i] /= b

    a = Q.from_raw(np.arange(-50_000, 50_000, dtype=np.int32) * 49)
    divide_all(a, Q(49))
    assert np.array_equal(a.raw, np.arange(-50_000, 50_000))
