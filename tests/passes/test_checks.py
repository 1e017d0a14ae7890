"""Checks are dropped only where they cannot fail, and loops keep their lanes under them."""

import copy

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import fxjit as fx
from fuzz.programs.running import eager_plans
from fxjit._ir.node import leaf
from fxjit._ir.operations import Substitution
from fxjit._ir.primitives import outside
from fxjit._ir.program import Raise
from fxjit._passes.checks import any_of, as_comparison
from fxjit._routines.types import type_of
from tests.passes.loops import Maker
from tests.support import plain

Q = fx.Q16_16
int32s = st.integers(-(2**31), 2**31 - 1)


@given(int32s, int32s, st.booleans())
@example(2**31 - 1, 0, True)
@example(2**31 - 1, 1, True)
@example(-(2**31), 2**16, False)
@example(-(2**31), -(2**16), False)
def test_the_cheap_forms_of_a_test(a, b, is_taken):
    x, y, taken = leaf("x", -(2**31), 2**31 - 1), leaf("y", -(2**31), 2**31 - 1), leaf("t", 0, 1)
    given = Substitution({x: a, y: b, taken: int(is_taken)})
    tests = [outside(n, 2**31) for n in (x + y, x - y, x * y >> 16)]
    wanted = [not -(2**31) <= n < 2**31 for n in (a + b, a - b, a * b >> 16)]
    assert [given(as_comparison(test)) for test in tests] == wanted
    assert given(any_of([tests[0], taken & tests[1], taken & tests[2]])) == (
        wanted[0] or (is_taken and any(wanted[1:]))
    )


def own_length(a, b):
    for i in range(len(a)):
        a[i] = max(a[i], b[0]) >> 1


def twice(a, b):
    for i in range(len(a)):
        a[i] = min(b[i], a[i])
        a[i] = max(b[i], a[i])


def one_too_far(a, b):
    for i in range(len(a)):
        a[i + 1] = a[i]


@pytest.mark.parametrize("function", [own_length, twice, one_too_far])
def test_only_the_index_that_can_fail_is_tested(function):
    ir = fx.jit(function).translation([type_of(Q.zeros(9))] * 2).function
    errors = [x.error.kind for block in ir.blocks for x in block.body if isinstance(x, Raise)]
    assert errors == [IndexError]


def stencil(a, out, ids):
    for i in range(1, len(a) - 1):
        out[i] = a[i - 1] + a[i + 1] - 2 * a[i] + a[i] * out[0]


def total(a, out, ids):
    whole = out[0]
    for x in a:
        whole += x
    return whole


def appended(a, out, ids):
    count = 0
    for i in range(len(a)):
        if a[i] > 0:
            out[count], ids[count] = a[i] + a[i], i
            count += 1


def scattered(a, out, ids):
    for i in range(len(a)):
        out[ids[i]] += a[i] / (abs(a[i] >> 9) + 1) + a[i]


def seldom_costly(a, out, ids):
    for i in range(len(a)):
        if a[i] > 3:
            out[i] = fx.sin(a[i]) / fx.sqrt(a[i]) + a[i] + a[i]


def result(function, arguments):
    arguments = copy.deepcopy(arguments)
    try:
        return plain([function(*arguments), arguments])
    except (OverflowError, IndexError) as error:
        return type(error)


@pytest.mark.parametrize("function", [stencil, total, appended, scattered, seldom_costly])
def test_values_at_the_limit_in_any_lane(function):
    make, seen = Maker(300, Q), set()
    arguments = make.values(), Q.zeros(300), make.ints(0, 300, dtype=np.int16)
    with eager_plans():
        compiled = fx.jit(function)
        assert compiled.explain(*arguments).loops[0].lanes > 1
    for place in 1, 17, 63, 64, 257, 298:
        for size in 2**29, 2**30 - 2**20, 2**30, 2**31 - 1:
            a = arguments[0].copy()
            a.raw[place] = a.raw[place // 2] = size
            wanted = result(function, (a, *arguments[1:]))
            assert result(compiled, (a, *arguments[1:])) == wanted
            seen.add(wanted is OverflowError)
    assert seen == {False, True}


def test_one_function_takes_rows_of_any_width():
    """Each width of 2 to 4 has code of its own."""

    def moved(position, velocity):
        for i in range(len(position)):
            for axis in range(position.shape[1]):
                position[i, axis] += velocity[i, axis] / 2

    compiled, make = fx.jit(moved), Maker(70, Q)
    for width, other in (2, 2), (3, 3), (5, 5), (2, 4), (1, 1), (4, 4), (3, 2), (6, 5), (2, 2):
        arguments = make.values(70, width), make.values(70, other)
        assert result(compiled, arguments) == result(moved, arguments)
