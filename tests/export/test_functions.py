"""Exported C, called from Python, against the same source run by Python."""

import copy
import re
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import pytest
from numba import njit
from numba.core.errors import TypingError

import fxjit as fx
from fuzz.toolchains import loaded_with
from fxjit import sim
from fxjit.testing import arrays, check_kernel
from tests import toy
from tests.export.conftest import toolchain
from tests.support import plain

Q, NARROW = fx.Q16_16, fx.Format(4, 8, overflow="flag")
TABLE = Q.array([[1, 2, 3], [4, 5, "6.5"]]).T[::-1]


def exported(function, *examples, **options):
    export = fx.Export("x", **options)
    export.add(function, *examples, name="f")
    return export


class Mode(IntEnum):
    SLOW, FAST = 1, -7


class Body(NamedTuple):
    at: fx.Vec2
    turn: fx.Mat3
    mode: Mode
    trail: fx.FixedArray
    more: tuple


def every_kind(body, flag, small, format, nothing, rng, scale=3):
    body.trail[1:] = body.trail[:-1] * scale
    draw = rng.below(100) + body.more[1][0] + small
    moved = Body(
        body.at.perp(), body.turn.T, Mode.FAST, body.trail.T[::-1], (not flag, body.more[1])
    )
    return moved, format(body.at.x), TABLE[draw % 3], draw, 5, None, rng, body.mode == Mode.SLOW


def test_every_kind_of_argument_and_result():
    turn = fx.Mat3(*Q.array(np.arange(9).reshape(3, 3)))
    trail = Q.array(np.arange(6).reshape(2, 3)).T
    body = Body(fx.Vec2(Q("1.5"), -2), turn, Mode.SLOW, trail, (True, np.arange(2, 4, dtype="u1")))
    args = body, True, np.int8(-3), fx.Q32_32, None, fx.Rng(5)
    ours, theirs = copy.deepcopy(args), copy.deepcopy(args)
    found = exported(every_kind, *args).load().f(*ours)
    assert plain(found) == plain(every_kind(*theirs))
    assert (plain(ours), type(found[0]), type(found[0].mode)) == (plain(theirs), Body, Mode)


def test_verify_and_check_kernel_take_the_c(tmp_path):
    toy.record(tmp_path / "game")
    export = exported(toy.step, toy.new_toy(), toy.inputs_of(0))

    def energy(v):
        return fx.sqrt((v * v).sum())

    export.add(energy, Q.zeros(4))
    c = export.load()
    assert sim.verify(tmp_path / "game", c.f) == sim.Report(12)
    check_kernel(energy, arrays(Q, 4, -9, 9), same_as=c.energy)


@njit
def picked(a, i):
    if i == 1:
        raise KeyError("not that one")
    return a[i]


def test_errors_and_the_flag():
    def f(a, i, x):
        a[0] += 1
        return picked(a, i) // (i - 2), x + x

    export, line = exported(f, np.zeros(4, int), 0, NARROW(0)), picked.__code__.co_firstlineno
    run, a = export.load().f, np.arange(4)
    for i, kind, words in (
        (4, IndexError, rf"test_functions.py, line {line + 4}\)"),
        (-(2**63), IndexError, "out of bounds"),
        (1, KeyError, "not that one"),
        (2, ZeroDivisionError, "by zero"),
    ):
        with pytest.raises(kind, match=words):
            run(a, i, NARROW(0))
    for x, overflows in (1, False), (5, True):
        with fx.watch_overflow() as watch:
            assert run(a, -1, NARROW(x)) == (-1, NARROW(2) if x == 1 else NARROW.max)
        assert watch.overflowed == overflows
    source = export._program().source
    assert (
        a[0],
        f"KeyError: not that one (test_functions.py, line {line + 3})" in source,
    ) == (6, True)
    for args, kind in ((a[1:], 0, NARROW(0)), ValueError), ((a, 0, Q(0)), TypeError):
        with pytest.raises(kind, match=r"a was exported with shape|x must be Q4\.8"):
            run(*args)


def test_whole_arrays_fail_as_their_operators_would_in_turn():
    def f(a, b):
        a += a / b + fx.sqrt(b)

    a, b = Q.array([1, 1]), Q.array([-1, 0])
    with pytest.raises(ZeroDivisionError):
        exported(f, a, b).load().f(a, b)
    assert a.tolist() == [1, 1]


@njit
def doubled(a):
    return np.concatenate((a, a))


def juggle(a, rounds):
    """Arrays that outlive their loop, their helper, and each other."""
    old, new = a.copy(), doubled(a)[1:5]
    for n in range(rounds):
        old, new = new, (old + new if n % 3 else doubled(old + 1)[2:6])
        kept = np.flatnonzero(new % 2)
        new[kept] += len(kept)
    return old, new


def test_the_scratch_is_enough_for_arrays_with_bounds():
    export = exported(juggle, a := np.arange(4), 0)
    assert export._program().scratch < 2000
    with loaded_with(export, toolchain("gcc, sanitized")) as c:
        for rounds in 0, 1, 2, 50:
            assert plain(c.f(a, rounds)) == plain(juggle(a, rounds))


def test_an_array_without_a_bound_gets_the_rest():
    def f(n, rounds):
        total, last = 0, np.ones(3, np.int8)
        for k in range(rounds):
            last, before = np.ones(n - k % 2, np.int8), last
            total += before.sum()
        return total

    assert 2**20 <= exported(f, 0, 0)._program().scratch < 2**20 + 500
    with loaded_with(exported(f, 0, 0, scratch=4096), toolchain("gcc, sanitized")) as c:
        for n in 4000, 2**62:
            assert c.f(1200, 101) == 3 + 100 * 1200 - 50
            with pytest.raises(MemoryError, match="scratch"):
                c.f(n, 2)
    with pytest.raises(MemoryError):
        exported(juggle, a := np.arange(4), 0, scratch=40).load().f(a, 1)


def test_a_helper_is_one_function_and_sizes_pass_through_helpers():
    zeros, half = njit(lambda n: Q.zeros(n)), njit(lambda n: n // 2)

    def f(a, i):
        return zeros(half(len(a))), picked(a, i) + picked(a, 0) + picked(a, 2)

    export = exported(f, a := np.arange(6), 0)
    assert plain(export.load().f(a, 3)) == plain((Q.zeros(3), 5))
    source = export._program().source
    assert len(re.findall(r"static int user_picked", source)) == 1
    assert re.search(r"/\* test_functions.py:\d+: return a\[i\] \*/", source)
    assert ("fx_root" in source, "table[" in source, "_hash" in source) == (False,) * 3


@njit
def with_floats(x):
    return x.to_float()


@pytest.mark.parametrize(
    ("function", "examples", "kind", "words"),
    [
        (lambda x: with_floats(x) > 0, [Q(1)], TypingError, r"floats \(.*py, line \d+\)"),
        (lambda x: [x], [1], TypeError, "a list"),
        (lambda x: x, [np.zeros(2)], TypeError, "floats"),
        (lambda x: x, [object()], TypeError, "object"),
        (lambda x: x, [], TypeError, "cannot take 0"),
        (lambda n: Q.zeros(n), [1], ValueError, "shape"),
        (lambda a: a[a > 0], [np.arange(3)], ValueError, "shape"),
        (lambda a, b: 0, [(x := np.arange(3)), x[2:]], ValueError, "a and b share memory"),
        (3, [], TypeError, "function"),
    ],
)
def test_refusals(function, examples, kind, words):
    with pytest.raises(kind, match=words):
        exported(function, *examples)


@pytest.mark.parametrize("name", ["f", "error", "Toy", "Toy_load"])
def test_a_name_that_clashes_is_refused_and_the_export_stays_whole(name):
    export = exported(toy.step, toy.new_toy(), toy.inputs_of(0))
    with pytest.raises(ValueError, match="clashes"):
        export.add(lambda x: x, 0, name=name)
    assert list(vars(export.load())) == ["f"]


def test_a_missing_compiler_is_one_line(monkeypatch):
    monkeypatch.setenv("CC", "no-such-cc")
    with pytest.raises(RuntimeError, match=r"^[^\n]*no-such-cc.*install gcc[^\n]*$"):
        exported(lambda x: x, 0).load()
