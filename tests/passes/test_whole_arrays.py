"""Whole-array operations in compiled code give what Python gives, errors included."""

import copy
import re

import numba
import numpy as np
import pytest
from numba import TypingError, njit

import fxjit as fx
from tests.support import plain, random_array

Q = fx.Format(16, 16, overflow="modular")  # since most products of random bits overflow
WIDE = fx.Q32_32
RAISING = fx.Format(16, 16, overflow="raise")


def outcome(function, *arguments):
    arguments = copy.deepcopy(arguments)
    try:
        result = function(*arguments)
    except (ArithmeticError, ValueError) as error:
        result = type(error), re.sub(r" \(\S+, line \d+\)$", "", str(error))
    return plain([result, arguments])


def stencil(u, x):
    u[1:-1, 1:-1] += x * (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2])
    u[:, ::2] = u[:, : (u.shape[1] + 1) // 2]


def broadcasting(u, x):
    counts = np.arange(u.shape[1])
    u -= u[0]
    return u[:, :1] * u[0] - x * counts, WIDE.mul(u.T, WIDE(u[:, 0])), (u < x) & np.less(-u, 0)


def functions(u, x):
    return np.where(u > 0, fx.sqrt(abs(u)), np.clip(np.sin(u), 0, x)), np.sign(u) ** 3


def masks_and_ints(u, x):
    row = u[0]
    row[row < 0] *= -1
    row[np.arange(len(row))[::-1]] = row
    u[1] = np.arange(len(row))


def reductions(u, x):
    row = u[0] >> 18
    totals = u.mean(), np.sum(u, axis=0), u.T.mean(-1), np.cumsum(row), u.min(), np.max(u)
    return totals, row.argmin(), np.argmax(u), np.argsort(row), np.sort(row), np.diff(u)


def products(u, x):
    row = u[1]
    same = np.convolve(row, u[:, 0], mode="same")
    return u.T @ u, u @ u.T, WIDE.matmul(u, row), u[:, 0] @ u, same, Q.convolve(u.raw[0], row)


def makers(u, x):
    floats = u.to_float() / 3
    loaded = Q.from_float(floats), Q.from_float(floats[0, 0] * 1e9, clamp=True)
    return loaded, Q.full((2, 3), "0.1"), np.full_like(u, x), u.reshape(-1, 3), np.zeros_like(u)


@pytest.mark.parametrize("jit", [njit, fx.jit], ids=["njit", "fx.jit"])
@pytest.mark.parametrize("program", [stencil, broadcasting, functions, masks_and_ints])
def test_operators(program, jit):
    compiled = jit(program)
    for shape in (3, 1), (3, 2), (70, 3), (4, 150):
        arguments = random_array(Q, shape, bits=20), Q("0.3")
        assert outcome(compiled, *arguments) == outcome(program, *arguments)


@pytest.mark.parametrize("program", [reductions, products, makers])
@pytest.mark.slow
def test_methods(program):
    compiled = njit(program)
    for shape in (3, 1), (3, 40):
        arguments = random_array(Q, shape, bits=22), Q("0.3")
        assert outcome(compiled, *arguments) == outcome(program, *arguments)


def failing(target, a, b):
    target[:] = a / b + fx.sqrt(a) * 200


@pytest.mark.parametrize("jit", [njit, fx.jit], ids=["njit", "fx.jit"])
def test_an_error_is_that_of_the_operators_in_turn_and_nothing_is_written(jit):
    compiled, ones = jit(failing), RAISING.zeros((3, 50)) + 1
    a, b = ones.copy(), ones.copy()
    a[0, 5], b[2, 40] = -1, 0
    for arguments, words in (
        ((ones * 7, a, b), "divide by zero at index (2, 40)"),
        ((ones * 7, a, ones), "sqrt(-1.0) of Q16.16 at index (0, 5)"),
        ((ones * 7, ones * 30000, ones), "overflow"),
        ((ones * 7, ones, ones[:2]), "(2, 50)"),
        ((ones[:2] * 7, ones, ones), "(2,50)"),
        ((ones[:0], a[:1], ones[:0]), "sqrt(-1.0) of Q16.16 at index (0, 5)"),
    ):
        wanted = outcome(failing, *arguments)
        assert words in wanted[0][1] or words.replace(",", ", ") in wanted[0][1]
        assert wanted[1] == plain(arguments)
        found = outcome(compiled, *arguments)
        assert (found[0][0], found[1]) == (wanted[0][0], wanted[1])
        assert found == wanted or (jit is njit and "(2, 50)" in found[0][1])


def test_an_error_names_the_line_and_can_be_caught():
    @njit
    def caught(a):
        try:
            return (1 / a)[0]
        except Exception:
            return Q(7)

    assert (caught(Q.zeros(3)), caught(Q.zeros(3) + 2)) == (7, Q("0.5"))
    with pytest.raises(ZeroDivisionError, match=rf"index 0 \({__file__}, line \d+\)$"):
        fx.jit(lambda a: 1 / a)(Q.zeros(3))


def test_one_expression_is_one_loop_and_leaks_nothing(python):
    program = """
        import fxjit as fx
        from numba.core.runtime import rtsys

        @fx.jit(checks=False)
        def step(u, v, c, times):
            for _ in range(times):
                u[1:-1] += c * 2 * (v[2:] - 2 * v[1:-1] + v[:-2])
                u[:] = u * c - fx.sin(u)

        def allocations(*arguments):
            before = rtsys.get_allocation_stats()
            step(*arguments)
            after = rtsys.get_allocation_stats()
            assert after.alloc - after.free == before.alloc - before.free
            return after.alloc - before.alloc

        u, v = fx.Q16_16.zeros(99), fx.Q16_16.zeros(99)
        step(u, v, u[0], 0)
        print(*(allocations(u, x, u[0], 10) - allocations(u, x, u[0], 0) for x in (v, u)))
    """
    assert python(program, NUMBA_NRT_STATS="1") == "0 10"


@pytest.mark.slow
def test_every_numpy_name_has_pythons_type_or_a_typing_error():
    context = njit(lambda: 0).typingctx
    context.refresh()
    a = Q.array([3, "0.5", 2])
    kinds, works = numba.typeof(a), []
    for name in np.__all__:
        function = getattr(np, name)
        if not callable(function) or (callee := context._lookup_global(function)) is None:
            continue
        for count in 1, 2, 3:
            try:
                if found := context.resolve_function_type(callee, (kinds,) * count, {}):
                    works.append((function, count, found.return_type))
            except TypingError:
                pass
    assert len(works) > 60
    for function, count, result in works:
        wanted = numba.typeof(function(*[a / 4] * count))
        assert context.can_convert(result, wanted), function
