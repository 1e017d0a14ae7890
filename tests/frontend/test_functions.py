"""Parameters, names and closures mean what they do in CPython."""

import functools

import numpy as np
import pytest
from numba import njit

import fxjit as fx
from tests.frontend.same import same_as_python

Q = fx.Q16_16
WEIGHTS = Q.array([1, 2, 3])


def damage(base, scale=1, *, bonus=0):
    return base * scale + bonus


def every_kind(a, /, b, c=3, *rest, d, e=5, **more):
    return a, b, c, rest, d, e, len(more), more.get("z", -1), "y" in more


def scaled_by(k):
    return lambda x: x * k


def twice(f, x):
    return f(f(x))


def logged(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return function(*args, **kwargs) + 1

    return wrapper


def test_defaults_and_keywords_from_python():
    compiled = fx.jit(damage)
    for _ in range(2):
        assert compiled(Q(10), 3) == 30
        assert compiled(Q(10), bonus=2) == 12
        assert compiled(bonus=2, scale=4, base=Q(10)) == 42
        assert compiled(Q(10)) == 10
    with pytest.raises(TypeError, match="missing a required argument: 'base'"):
        compiled(bonus=1)


def test_defaults_and_keywords_from_numba():
    compiled = fx.jit(damage)
    caller = njit(lambda x: (compiled(x, 3), compiled(x, bonus=2), compiled(bonus=1, base=x)))
    assert caller(Q(10)) == (30, 12, 11)


@same_as_python(Q(10))
def test_helpers_need_no_decorator(x):
    return (
        damage(x, 3),
        damage(x, bonus=x),
        damage(scale=2, base=x),
        damage(*(x, 2), **{"bonus": 1}),
    )


@same_as_python(1)
def test_every_kind_of_parameter(n):
    return every_kind(n, 2, d=4), every_kind(n, 2, 3, n, Q(1), d=n, z=n + 7, y=0)


@same_as_python(5)
def test_inner_functions_take_keywords(n):
    def g(x, y=4, *, z=n + 1):
        return x * 100 + y + z

    n += 50
    return g(n, y=1), g(5), g(y=2, x=3, z=0)


@same_as_python(5)
def test_operands_are_read_before_a_later_call_changes_them(x):
    def bump():
        nonlocal x
        x += 10
        return 1

    return x + bump(), x, (x, bump(), x)


@same_as_python(0, 1, 7)
def test_nonlocal_in_a_loop(n):
    total, calls = 0, 0

    def add(x):
        nonlocal total, calls
        calls += 1
        if x % 2:
            total += Q(x) / 2

    for i in range(n):
        add(i)
    return total, calls


@same_as_python(3)
def test_closures_see_later_values(n):
    k = 1
    f = lambda x: x * k  # noqa: E731
    found = 0
    for k in range(n):  # noqa: B007
        found += f(10)
    return found, f(1)


@same_as_python(Q(3))
def test_functions_are_passed_and_returned(x):
    triple = scaled_by(3)
    return (
        twice(triple, x),
        twice(scaled_by(x), 1),
        twice(fx.sqrt, x),
        twice(lambda y: twice(abs, -y), x),
    )


wrapped, with_bonus, by_five = logged(damage), functools.partial(damage, bonus=7), scaled_by(5)


@same_as_python(Q(2))
def test_decorators_partials_and_pythons_own_closures(x):
    return wrapped(x, bonus=1), with_bonus(x, 2), by_five(x)


@same_as_python(0, 10)
def test_a_name_with_no_value(n):
    if n > 9:
        x = Q(7)
    return x


@same_as_python(0, 10)
def test_a_generator_with_no_value(n):
    if n > 9:
        rng = fx.Rng(1)
    return rng.next_u32()


@same_as_python(0, 1, 4)
def test_the_variable_of_a_loop_outlives_it(n):
    for i in range(n):
        last = WEIGHTS[i % 3] * i
    return i, last


@same_as_python(0, 1, 3)
def test_a_name_from_an_earlier_round(n):
    total = 0
    for i in range(n):
        if i:
            total += previous.raw  # noqa: F821
        previous = Q(i)  # noqa: F841
    return total


@same_as_python(0, 1)
def test_del(n):
    x = n
    if n:
        del x
    return x


@same_as_python(0, 3)
def test_one_name_for_several_types_in_turn(n):
    x = n
    if n:
        x = fx.Vec2(Q(n), 1)
        n = int(x.length())
    x = (n, n)
    x = np.array(x)
    return x


def first_of(pair, which):
    return pair[which]


@same_as_python(4)
def test_a_helper_that_needs_a_constant(n):
    pair = n, fx.Vec2(Q(n), 0)
    return first_of(pair, 0), first_of(pair, 1)


def always_fails(n):
    raise ValueError(f"no {n}")


@same_as_python(0, 1)
def test_a_helper_that_never_returns(n):
    return always_fails(n) + 1 if n else 5


def rows_of(a):
    if len(a) > 2:
        return a[1:], np.zeros(2, np.int32)
    return a, np.ones(3, np.int32)


@same_as_python(Q.array([1, 2, 3]), Q.array([4]))
def test_helpers_give_views_and_new_arrays(a):
    view, new = rows_of(a)
    view[0] += 5
    return view, new


def test_a_long_chain_of_helpers(tmp_path, python):
    helpers = "".join(f"def f{n}(x):\n    return f{n + 1}(x) + 1\n" for n in range(300))
    last = "def f300(x):\n    return x\nprint(fx.jit(strict=True)(f0)(7))"
    assert python(f"import fxjit as fx\n{helpers}{last}") == "307"


def test_an_argument_comes_back_as_itself():
    a = np.arange(6)
    compiled = fx.jit(lambda a: (a, a[2:]))
    whole, part = compiled(a)
    del a
    assert (whole.base, np.shares_memory(whole, part), part.tolist()) == (None, True, [2, 3, 4, 5])
