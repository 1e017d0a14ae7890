"""`fx.jit` gives the bits of Python and of `@njit`, on lanes."""

import copy
import inspect
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numba import njit, typed
from numba.experimental import jitclass

import fxjit as fx
from fuzz.targets import programs
from tests.passes.loops import CASES, Maker
from tests.support import OVERFLOWS, ROUNDINGS, plain

Q = fx.Format(16, 16, overflow="modular")  # since most products of random bits overflow
LENGTHS = 2, 7, 8, 15, 16, 17, 33, 64, 65, 131


def outcome(function, arguments):
    arguments = copy.deepcopy(arguments)
    with fx.watch_overflow() as watch:
        return plain([function(*arguments), arguments]), watch.overflowed


def lines_with_lanes(function, *arguments):
    return [loop.line for loop in function.explain(*arguments).loops if loop.lanes > 1]


@pytest.mark.parametrize("name", CASES)
def test_bits_and_lanes(name):
    function, make = CASES[name]
    compiled, twin = fx.jit(checks=False)(function), njit(function)
    for n in LENGTHS:
        arguments = make(Maker(n))
        assert outcome(compiled, arguments) == outcome(twin, arguments), n
    if name != "int_arithmetic":  # where NumPy's scalars differ from Numba's
        assert outcome(compiled, arguments) == outcome(function, arguments)
    source, first = inspect.getsourcelines(function)
    marked = [n for n, line in enumerate(source, first) if "# lanes" in line]
    assert lines_with_lanes(compiled, *arguments) == marked, compiled.explain(*arguments)


def bounce(p, v, k):
    for i in range(len(p)):
        v[i] -= p[i] * k / (abs(v[i]) + p.format.max // 64 + p.format.ulp)
        if v[i] < 0:
            p[i] = fx.sqrt(-(v[i] >> 1)) * 3 - p[i]


@pytest.mark.parametrize("bits", [8, 16, 32, 64])
@pytest.mark.parametrize("rounding", ROUNDINGS)
def test_every_width_and_policy_has_lanes(bits, rounding):
    overflow = OVERFLOWS[(ROUNDINGS.index(rounding) + bits.bit_length()) % 5]
    F = fx.Format(bits - bits // 4, bits // 4, rounding=rounding, overflow=overflow)
    make, compiled = Maker(100, F), fx.jit(bounce)
    size = 1 if overflow in ("checked", "raise") else float(F.max.raw >> F.frac_bits)
    arguments = make.values(low=-size, high=size), make.values(low=-size, high=size), F("1.25")
    assert outcome(compiled, arguments) == outcome(bounce, arguments)
    assert lines_with_lanes(compiled, *arguments)


@settings(max_examples=8)
@given(st.integers(0, 2**32))
@pytest.mark.slow
def test_random_programs(seed):
    programs.check(*programs.draw(str(seed).encode(), None))


@fx.jit
def smear(out, a):
    for i in range(len(out)):
        out[i] = a[i] * 3 + out[i]


@pytest.mark.parametrize(
    "views",
    [
        lambda x: (x[1:101], x[:100]),
        lambda x: (x[:100], x[1:101]),
        lambda x: (x[:100], x[:100]),
        lambda x: (x[:100], x[99::-1]),
        lambda x: (x[:200:2], x[1:200:2]),
        lambda x: (x[:200:2], x[:100]),
        lambda x: (x[2:202:2], x[:200:2]),
        lambda x: (Q.from_raw(np.lib.stride_tricks.as_strided(x.raw, (100,), (0,))), x[100:200]),
        lambda x: (Q.from_raw(np.lib.stride_tricks.as_strided(x.raw, (100,), (2,))), x[100:200]),
    ],
)
def test_arrays_may_overlap(views):
    wanted, found = Maker(202).values(), Maker(202).values()
    smear.py_func(*views(wanted))
    smear(*views(found))
    assert plain(found) == plain(wanted)


def test_a_negative_index_may_name_an_element_twice():
    @fx.jit
    def twice_round(a):
        for i in range(-len(a), len(a)):
            a[i] = a[i] * 2 + i

    for n in 5, 12, 40:
        assert outcome(twice_round, [Maker(n).values()]) == outcome(
            twice_round.py_func, [Maker(n).values()]
        )


def recurrence(a):
    for i in range(1, len(a)):
        a[i] += a[i - 1]


def running_average(a):
    total = a[0]
    for i in range(len(a)):
        total = total / 2 + a[i]
    return total


def with_floats(a):
    for i in range(len(a)):
        a[i] = int(a[i].to_float() * 1.5)


def with_random_numbers(a):
    rng = fx.Rng(1)
    for i in range(len(a)):
        a[i] = rng.below(9)


def with_a_list(a):
    kept = [0]
    for i in range(len(a)):
        kept.append(int(a[i]))
    return kept


def with_a_try(a):
    for i in range(len(a)):
        try:
            a[i] = 1 / fx.floor(a[i])
        except Exception:
            a[i] = 9


def with_an_allocation(a):
    for i in range(len(a)):
        a[i] += Q.zeros(i + 1)[0]


def with_a_while(a):
    i = 0
    while i < len(a):
        a[i] *= 2
        i += 1


@njit
def printing(x):
    if x > 100:
        print(x)


def with_a_printing_helper(a):
    for i in range(len(a)):
        printing(a[i])


@pytest.mark.parametrize(
    ("function", "culprit", "words"),
    [
        (recurrence, "a[i - 1]", "reads an element of `a` that another iteration may write"),
        (running_average, "total /", "carries `total`"),
        (with_floats, "to_float", "floats"),
        (with_random_numbers, "below", "random numbers"),
        (with_a_list, "for i", "a list"),
        (with_a_try, "", "`try`"),
        (with_an_allocation, "zeros", "makes a new array"),
        (with_a_while, "while i", "`while`"),
        (with_a_printing_helper, "print(x)", "prints"),
    ],
)
def test_what_holds_a_loop_back_is_named(function, culprit, words):
    compiled, arguments = fx.jit(function), [Maker(70).values()]
    assert outcome(compiled, arguments) == outcome(function, arguments)
    explanation = compiled.explain(*arguments)
    (loop,) = explanation.loops
    source = inspect.getsource(inspect.getmodule(function)).splitlines()
    assert (loop.lanes, loop.threaded) == (1, False)
    assert source[loop.line - 1].lstrip().startswith(("for ", "while "))
    assert words in loop.reason
    assert culprit in source[int(loop.reason.split()[1]) - 1]
    assert loop.reason in str(explanation)


def test_explain_runs_nothing_and_binds_as_a_call_does():
    @fx.jit
    def fill(a, first=0, *rest):
        for i in range(first, len(a)):
            a[i] = 1 + len(rest)

    a = Q.zeros(40)
    for explanation in fill.explain(a), fill.explain(a, first=3), fill.explain(a, 0, 1, 2):
        assert explanation.loops[0].reason is None
        assert f"{explanation.loops[0].lanes} lanes" in repr(explanation)
    assert not a.raw.any()
    fill(a, 0, 1, 2)
    assert len(fill.signatures) == 3
    with pytest.raises(TypeError, match="'a'"):
        fill.explain()


@jitclass
class Counter:
    count: int

    def __init__(self):
        self.count = 0


def whatever_numba_compiles(a):
    counter, table, squares = Counter(), typed.Dict(), [x * x for x in a]
    for i in range(len(a)):
        counter.count += i
        table[i % 3] = a[i].raw

    def local(x):
        return x + squares[0]

    return counter.count, sorted(table.values()), local(a[1]), np.linspace(0, 1, 3) * 2, f"{len(a)}"


def generator(a):
    for i in range(len(a)):
        a[i] += 1
    for x in a:  # noqa: UP028
        yield x


@fx.jit
def factorial(n):
    return 1 if n < 2 else n * factorial(n - 1)


def test_the_decorator_is_always_safe():
    arguments = [Maker(40).values()]
    wanted = outcome(njit(whatever_numba_compiles), arguments)
    assert outcome(fx.jit(whatever_numba_compiles), arguments) == wanted
    assert list(fx.jit(generator)(Q.zeros(40))) == [1] * 40
    assert (
        factorial(10) == njit(lambda: factorial(10))() == fx.jit(lambda: factorial(10))() == 3628800
    )


def test_it_pickles_and_njit_calls_it():
    out, a = Q.zeros(100), Q.array(range(100))
    njit(lambda out, a: smear(out, a))(out, a)
    pickle.loads(pickle.dumps(smear))(out, a)
    assert out.tolist() == list(range(0, 600, 6))


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"parallel": True}, TypeError, "parallel=True: it finds the loops"),
        ({"fastmath": True}, TypeError, "fastmath=True: that lets results differ"),
        ({"thread": 2}, TypeError, "no option 'thread'"),
        ({"threads": 0}, ValueError, "1 or more"),
    ],
)
def test_bad_options(options, error, words):
    with pytest.raises(error, match=words):
        fx.jit(**options)


def test_only_a_function_is_taken():
    with pytest.raises(TypeError, match="py_func"):
        fx.jit(smear)
    with pytest.raises(TypeError, match="types from each call"):
        fx.jit("int64(int64)")
