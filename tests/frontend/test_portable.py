"""Arrays, memory and helpers in portable code."""

import pickle
from typing import NamedTuple

import numpy as np
import pytest
from numba import njit
from numba.core.errors import TypingError
from numba.core.runtime import _nrt_python, rtsys

import fxjit as fx
from fuzz.programs.interpreting import interpreted
from tests import support
from tests.frontend.same import comparable
from tests.support import plain

Q = fx.Q16_16
zeros = Q.zeros


def defined(source, parameters="a"):
    return support.defined(source, parameters, globals())


def test_a_pickled_function_stays_strict():
    function = fx.jit(strict=True)(lambda x: x / 2)
    with pytest.raises(TypingError, match="floats"):
        pickle.loads(pickle.dumps(function))(1)


# `a` is a row of some int type, `m` a table of it, and `t` bools.
OF_INTS = [
    "a + a, a * 3, a - t, a // (a | 1), a % 7, -a, ~a, a >> 1, a << 2, a & 5",
    "a < 3, a == a[::-1], t & (a > 0), t ^ t[::-1], ~t, m + a[:4], m.T * 2",
    "a.sum(), m.sum(), m.sum(axis=0), t.sum(), a.cumsum(), np.cumsum(t), np.sum(m, 1)",
    "a.min(), m.max(), a.argmin(), m.argmax(), t.any(), t.all(), np.any(a), np.flatnonzero(t)",
    "np.where(t, a, 0), np.where(t, a, t), np.where(t)[0], np.concatenate((a, np.arange(3)))",
    "np.concatenate((m, m), axis=1), m.reshape(2, -1), m.T.copy(), m.astype(np.int16), m.size",
    "np.sort(a), np.argsort(a, kind='mergesort'), np.searchsorted(np.sort(a), a, side='right')",
    "np.arange(a[3] & 7), np.arange(9, 1, -3), np.full(3, a[0]), np.ones((2, 2), a.dtype)",
    "a[t], a[np.arange(3)], m[1], m[:, 2], m[np.arange(2)], m[::-1, 1:], a[-3:], a[0] in a",
]


@pytest.mark.parametrize("dtype", [np.int16, pytest.param(np.uint8, marks=pytest.mark.slow)])
@pytest.mark.parametrize("results", OF_INTS)
def test_arrays_of_ints_have_numpys_types_and_results(results, dtype):
    function = defined(f"return {results}", "a, m, t")
    a = np.random.default_rng(1).integers(-30000, 30000, 40).astype(dtype)
    arguments = a, a[:12].reshape(3, 4), a % 3 == 0
    ours, wanted = fx.jit(strict=True)(function), comparable(function(*arguments))
    assert comparable(ours(*arguments)) == wanted
    assert comparable(interpreted(ours.compile_for(arguments).translation, *arguments)) == wanted


@pytest.mark.parametrize("first", ["pass", "1.5 * len(a)"])
@pytest.mark.parametrize(
    ("source", "right"),
    [
        ("a[2:] += a[:-2]\nreturn a[-1]", 304),
        ("b = a[:3] % 3\nb[b] = a[:3]\nreturn b[0]", 3),
        ("return (a * a)[-1]", 300 * 300 - 2**16),
        ("return a[-1] * a[-1]", 300 * 300),  # where NumPy wraps to int16
        ("b = a.astype(np.uint8)\nreturn int(b[0]) - int(b[2])", -2),
    ],
)
def test_ints_are_alike_in_code_that_is_not_portable(source, right, first):
    assert fx.jit(defined(f"{first}\n{source}"))(np.array([1, 2, 3, 4, 5, 300], np.int16)) == right


@pytest.mark.parametrize("jit", [lambda f: f, njit, fx.jit(strict=True)])
def test_what_a_game_needs(jit):
    @jit
    def needs(a):
        made, empty = zeros(3), Q.empty((2, 2))
        made[1:].fill(a[0])
        both, where = np.concatenate((a, made)), np.where(a > 0, a, -a)
        places = a.searchsorted(a[1]), np.searchsorted(a, made, side="right")
        return empty, both, where, a.astype(np.int8), places

    empty, both, where, ints, (place, places) = needs(Q.array(["-2.5", "0.5", "3.75"]))
    assert plain(empty) == plain(Q.zeros((2, 2)))
    assert plain(both) == plain(Q.array(["-2.5", "0.5", "3.75", 0, "-2.5", "-2.5"]))
    assert plain(where) == plain(Q.array(["2.5", "0.5", "3.75"]))
    assert (ints.dtype, ints.tolist(), place, places.tolist()) == (
        np.int8,
        [-2, 0, 3],
        1,
        [1, 1, 1],
    )


def test_empty_gives_zeros():
    @fx.jit(strict=True)
    def dirtied(n):
        total = 0
        for _ in range(9):
            a = np.empty(n, np.int64)
            total += a.sum()
            a[:] = 7
        return total

    assert [dirtied(n) for n in (3, 5000)] == [0, 0]


@njit
def longer(a, b):
    return a if len(a) > len(b) else np.concatenate((b, a[:1]))


def test_no_memory_is_lost_by_a_return_or_an_error():
    @fx.jit(strict=True)
    def churn(a, fails_at):
        kept = a.copy()
        for i in range(9):
            fresh = Q.zeros(200 + 40 * i)
            kept = longer(kept, fresh) if i % 3 else fresh[1:]
            a[0] = a[1] / (i - fails_at)
        return kept, kept[1:]

    def held():
        stats = rtsys.get_allocation_stats()
        return stats.alloc - stats.free

    churn(a := Q.zeros(300), -1)
    _nrt_python.memsys_enable_stats()
    before, results = held(), churn(a, -1)
    assert held() > before
    del results
    with pytest.raises(ZeroDivisionError):
        churn(a, 5)
    assert held() == before


@njit
def applied(function, x):
    return function(x)


def test_a_helper_can_be_an_argument():
    half = njit(lambda x: x >> 1)
    function = fx.jit(strict=True)(lambda f, x: applied(f, x) + applied(half, x))
    assert function(half, Q(3)) == 3


@pytest.mark.parametrize(("written", "read"), [(16, 16), (32, 0), (6, 3), (70, 0)])
def test_a_loop_with_many_arrays_of_which_any_two_may_overlap(written, read):
    names = [f"a{n}" for n in range(written + read)]
    lines = [
        f"    a{n}[i] += a{written + n % read if read else n}[i] + {n}" for n in range(written)
    ]
    function = defined("\n".join(["for i in range(len(a0)):", *lines]), ", ".join(names))
    compiled = fx.jit(function)
    last = len(names) - 1
    for moved, onto, by in (0, 0, 0), (1, 0, 1), (last, 2, -1), (written - 1, 1, 3), (last, 0, 0):
        starts = [100 * n + 5 for n in range(len(names))]
        starts[moved] = starts[onto] + by
        memories = [np.arange(100 * len(names)) % 97 for _ in range(2)]
        for way, memory in zip((function, compiled), memories, strict=True):
            way(*(arrays := [memory[start : start + 80] for start in starts]))
        assert memories[0].tolist() == memories[1].tolist()
    (loop,) = compiled.explain(*arrays).loops
    assert loop.lanes > 1 if len(names) <= 64 else "more than 64 arrays" in loop.reason


@pytest.mark.slow
def test_a_very_long_loop_gets_one_lane():
    arms = "".join(f"    elif a[i] == {n}:\n        a[i] = {n * n}\n" for n in range(1, 300))
    compiled = fx.jit(defined(f"for i in range(len(a)):\n    if a[i] == 0:\n        pass\n{arms}"))
    compiled(a := np.arange(300))
    assert a.tolist() == [n * n for n in range(300)]
    assert "too long" in compiled.explain(a).loops[0].reason


class Shot(NamedTuple):
    speed: int
    damage: int = 3


def test_a_field_can_be_left_to_its_default():
    assert fx.jit(strict=True)(lambda speed: Shot(speed))(4) == (4, 3)


@pytest.mark.parametrize(
    "source",
    [
        "for r in (2, 0, 5):\n    a[r] += r + 1",
        "for r, s in ((-1, 0), (1, 2)):\n    a[r] += s + 1",
        "for n, r in enumerate((2, 0, 5)):\n    a[r] += n + r",
        "for r, s in zip((2, 0), (True, False)):\n    a[r] += s + r",
        "a[0] = (7, 8, 9)[a[1]] + 1",
    ],
)
def test_a_tuple_that_is_written_out_is_portable(source):
    ours, pythons = np.arange(6), np.arange(6)
    fx.jit(strict=True)(defined(source))(ours)
    defined(source)(pythons)
    assert ours.tolist() == pythons.tolist()
