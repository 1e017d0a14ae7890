"""An error is the first that the loops as written would meet, and names the user's line."""

import inspect
import platform

import numpy as np
import pytest
from numba import njit

import fxjit as fx

Q = fx.Q16_16
RAISING = fx.Format(16, 16, overflow="raise")
FLAGGING = fx.Format(16, 16, overflow="flag")


def at(function, text):
    source, first = inspect.getsourcelines(getattr(function, "py_func", function))
    (line,) = (n for n, line in enumerate(source, first) if text in line)
    return rf"\({function.__code__.co_filename}, line {line}\)$"


def has_lanes(function, *arguments):
    return function.explain(*arguments).loops[0].lanes > 1


@njit
def root(x):
    return fx.sqrt(x)


@fx.jit
def two_ways_to_fail(a, b):
    for i in range(len(a)):
        a[i] = root(a[i])
        b[i] = 1 / b[i]


@fx.jit(boundscheck=False)
def in_place_down_the_columns(a, b):
    for i in range(a.shape[1]):
        for t in range(a.shape[0]):
            a[t, i] = root(a[t - 1, i] + a[t, i])
            a[t, i] += 1 / b[t, i]


@pytest.mark.parametrize("n", [3, 70])
def test_the_lowest_iteration_wins_whatever_its_line(n):
    for negative, zero, error, where in (
        (n - 2, n - 1, ValueError, at(root, "sqrt")),
        (n - 1, n - 2, ZeroDivisionError, at(two_ways_to_fail, "1 /")),
        (1, 1, ValueError, at(root, "sqrt")),
    ):
        a, b = Q.zeros(n) + 1, Q.zeros(n) + 1
        a[negative], b[zero] = -1, 0
        assert has_lanes(two_ways_to_fail, a, b)
        with pytest.raises(error, match=where):
            two_ways_to_fail(a, b)


def test_an_earlier_iteration_may_fail_in_a_later_round():
    for negative, zero, error, where in (
        ((5, 33), (0, 34), ValueError, at(root, "sqrt")),
        ((0, 34), (5, 33), ZeroDivisionError, at(in_place_down_the_columns, "1 /")),
    ):
        a, b = Q.zeros((6, 70)), Q.zeros((6, 70)) + 1
        a[negative], b[zero] = -100, 0
        assert has_lanes(in_place_down_the_columns, a, b)
        with pytest.raises(error, match=where):
            in_place_down_the_columns(a, b)


def test_a_later_iteration_that_never_ends_does_not_hide_the_error():
    @fx.jit
    def halvings(counts, a):
        for i in range(len(a)):
            n = counts[i]
            while n != 1:
                n //= 2
            a[i] = n / a[i]

    counts, a = np.full(64, 9), Q.zeros(64) + 1
    a[2], counts[3] = 0, 0
    assert has_lanes(halvings, counts, a)
    with pytest.raises(ZeroDivisionError):
        halvings(counts, a)


class Lost(Exception):
    pass


def many_errors(a, n, rng):
    for i in range(len(a)):
        if n == 0:
            a[i] = a[i] * 30000 * 9
        if n == 1:
            a[i] = i // (i - 40)
        if n == 2:
            a[i] = (fx.Vec2(a[i], 0) / (i - 40)).x
        if n == 3 and i == 40:
            raise ValueError("too far")
        if n == 4 and i == 40:
            raise Lost("unit", i)
    if n == 5:
        rng.below(0)
    if n == 6:
        np.zeros(-n, int)
    if n == 7:
        a[:] = 30000
        a.sum()


def test_each_kind_of_error_has_its_line():
    compiled = fx.jit(many_errors)
    for n, error, words, text in (
        (0, OverflowError, "overflow", "30000 * 9"),
        (1, ZeroDivisionError, "integer division by zero", "//"),
        (2, ZeroDivisionError, "fixed-point divide by zero", "Vec2"),
        (3, ValueError, "too far", "too far"),
        (5, ValueError, "below", "below"),
        (6, ValueError, "negative dimensions", "zeros"),
        (7, OverflowError, "overflow", "sum"),
    ):
        with pytest.raises(error, match=f"{words}.*{at(many_errors, text)}"):
            compiled(RAISING.zeros(70) + 1, n, fx.Rng(1))
    with pytest.raises(Lost) as caught:
        compiled(RAISING.zeros(70), 4, fx.Rng(1))
    assert caught.value.args == ("unit", 40)
    assert has_lanes(compiled, RAISING.zeros(70), 4, fx.Rng(1))
    with pytest.raises(ValueError, match=r"^negative dimensions not allowed$"):
        njit(lambda n: np.zeros(n))(-1)  # plain Numba shares that code


@fx.jit
def guarded(a, divisors, picks, table):
    for i in range(len(a)):
        if divisors[i] != 0:
            a[i] = a[i] * 30000 / divisors[i] + table[picks[i]] + table[i]


@pytest.mark.parametrize("F", [RAISING, FLAGGING], ids=str)
def test_a_branch_that_is_not_taken_does_nothing(F):
    a, divisors, picks = F.zeros(70) + 1000, F.zeros(70), np.full(70, 2**60)
    a[:3], divisors[:3], picks[:3] = 1, 3, 0
    with fx.watch_overflow() as watch:
        guarded(a, divisors, picks, F.zeros(3))
    assert (a.tolist(), watch.overflowed) == ([10_000] * 3 + [1000] * 67, False)
    assert has_lanes(guarded, a, divisors, picks, F.zeros(3))


@pytest.mark.skipif(platform.system() != "Linux", reason="protects pages through libc")
def test_no_lane_touches_memory_that_the_loop_as_written_does_not(python):
    program = """
        import ctypes, mmap
        import numpy as np
        import fxjit as fx

        @fx.jit
        def some(a, b, stop):
            for i in range(100_000):
                if i < stop:
                    b[i] += a[i]
                if a[i] == 0:
                    return i

        def protected(F, protection):
            pages = np.frombuffer(mmap.mmap(-1, 2 * mmap.PAGESIZE), F.dtype)
            half = len(pages) // 2
            pages[: half - 1] = 1
            address = ctypes.c_void_p(pages.ctypes.data + mmap.PAGESIZE)
            assert not ctypes.CDLL(None).mprotect(address, mmap.PAGESIZE, protection)
            return F.from_raw(pages[half - 77 :])

        for F in fx.Q1_15, fx.Q16_16, fx.Q32_32:
            for protection in 0, mmap.PROT_READ:
                a, b = protected(F, 0)[:77], protected(F, protection)
                print(some(a, b, 77), b[75].raw, some.explain(a, b, 77).loops[0].lanes > 1)
    """
    assert python(program).splitlines() == ["76 2 True"] * 6


def test_fxjit_check_tests_indices(python):
    program = """
        import numpy as np
        from numba import njit
        import fxjit as fx
        Q = fx.Q16_16

        @njit
        def look_up(table, n):
            return table[n]

        @fx.jit
        def gather(out, table, picks, ahead):
            for i in range(len(out)):
                out[i] = look_up(table, picks[i])
                table[i + ahead]

        for n in 3, 70:
            for pick, ahead in (0, 0), (n, 0), (-n - 1, 0), (0, 1):
                picks = np.zeros(n, int)
                picks[-1] = pick
                try:
                    print(gather(Q.zeros(n), Q.zeros(n), picks, ahead))
                except IndexError as error:
                    print(str(error).split()[-1])
        print(gather.explain(Q.zeros(n), Q.zeros(n), picks, 0).loops[0].lanes > 1)
    """
    assert python(program, FXJIT_CHECK="1").split() == ["None", "9)", "9)", "15)"] * 2 + ["True"]


def test_an_error_names_the_operation_its_operands_and_the_format():
    with pytest.raises(OverflowError, match=r"fit Q16\.16, in mul\(200\.0, -300\) \(.*, line"):
        njit(lambda x, n: x * n)(RAISING(200), -300)
    with pytest.raises(ValueError, match=r"in log\(0\.0\) of Q16\.16"):
        fx.integrate(lambda p, v: fx.log(p), Q.array([1, 0]), Q.zeros(2), Q(1), 1)
    U = fx.Format(64, 0, overflow="raise", signed=False)
    with pytest.raises(OverflowError, match=rf"add\({2**64 - 1}\.0, 1\)"):
        njit(lambda x: x + 1)(U.max)
    a, b = Q.zeros((6, 70)), Q.zeros((6, 70)) + 1
    a[0, 34], a[2, 33] = -100, -50  # where lanes raise the error themselves
    with pytest.raises(ValueError, match=r"in sqrt\(-48\.0\) of Q16\.16"):
        in_place_down_the_columns(a, b)
