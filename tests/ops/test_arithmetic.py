"""Compiled = interpreted = oracle: results, exceptions and the overflow flag."""

import csv
import math
import operator
from functools import cache
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import njit

import fxjit as fx
from tests.support import (
    BINARY,
    COMPARISONS,
    INTS,
    SAMPLE_FORMATS,
    UNARY,
    expected,
    filled,
    formats,
    number,
    observed,
    pairs,
    values,
)

MODULAR = fx.Format(16, 16, overflow="modular")

each_format = pytest.mark.parametrize("Q", SAMPLE_FORMATS, ids=str)


@cache
def compiled(function, arity=2):
    return njit(
        [lambda a: function(a), lambda a, b: function(a, b), lambda a, b, c: function(a, b, c)][
            arity - 1
        ]
    )


def assert_all_agree(name, Q, function, *operands):
    verdict = expected(name, Q, *operands)
    assert observed(function, *operands) == verdict, f"{name} in Python"
    assert observed(compiled(function, len(operands)), *operands) == verdict, f"{name} compiled"
    assert observed(function, *map(filled, operands)) == verdict, f"{name} on arrays"


@each_format
@given(st.data())
def test_two_values(Q, data):
    a, b = data.draw(pairs(Q))
    for name, function in BINARY.items():
        assert_all_agree(name, Q, function, a, b)


@each_format
@given(st.data())
def test_one_value(Q, data):
    x = data.draw(values(Q))
    for name, function in UNARY.items():
        assert_all_agree(name, Q, function, x)


@pytest.mark.parametrize("Q", SAMPLE_FORMATS[::3] + SAMPLE_FORMATS[5:6], ids=str)
@given(st.data(), INTS)
@pytest.mark.slow
def test_an_int_on_either_side(Q, data, n):
    x = data.draw(values(Q))
    for name, function in BINARY.items():
        assert_all_agree(name, Q, function, x, n)
        assert_all_agree(name, Q, function, n, x)


@each_format
@given(st.data(), st.integers(-1, 70) | INTS)
def test_shifts(Q, data, count):
    x = data.draw(values(Q))
    assert_all_agree("lshift", Q, operator.lshift, x, count)
    assert_all_agree("rshift", Q, operator.rshift, x, count)


@each_format
@given(st.data())
def test_lerp_and_clamp(Q, data):
    operands = *data.draw(pairs(Q)), data.draw(values(Q))
    assert_all_agree("lerp", Q, fx.lerp, *operands)
    assert_all_agree("clamp", Q, fx.clamp, *operands)


def _order_and_ints(a, b):
    order = a == b, a != b, a < b, a <= b, a > b, a >= b
    return order, (bool(a), not a), (int(a), math.floor(a), math.ceil(a), round(a))


@pytest.mark.parametrize("Q", SAMPLE_FORMATS[:3], ids=str)
@given(st.data())
def test_comparisons_and_ints(Q, data):
    a, b = data.draw(values(Q)), data.draw(values(Q) | INTS)
    verdict = _order_and_ints(number(a), number(b))
    assert _order_and_ints(a, b) == verdict
    assert _compiled_order_and_ints(a, b) == verdict
    assert [set(test(filled(a), filled(b))) for test in COMPARISONS] == [{x} for x in verdict[0]]


_compiled_order_and_ints = njit(_order_and_ints)


@njit
def _extras(a, b):
    return min(a, b), max(a, b, a), +a


@given(pairs(MODULAR))
def test_min_max_square_and_divmod(pair):
    a, b = pair
    assert list(map(number, _extras(a, b))) == [
        min(map(number, pair)),
        max(map(number, pair)),
        number(a),
    ]
    for square in _square, _square.py_func:
        assert observed(square, a) == expected("mul", MODULAR, a, a)
    if b:
        verdicts = [expected(name, MODULAR, a, b)[0] for name in ("floordiv", "mod")]
        assert [x.raw for x in divmod(a, b)] == [x.raw for x in compiled(divmod)(a, b)] == verdicts


_square = njit(lambda x: x**2)


@given(formats(), st.data(), INTS)
def test_any_format_in_python(Q, data, n):
    a, b = data.draw(pairs(Q))
    for name, function in BINARY.items():
        for operands in (a, b), (a, n), (n, b):
            assert observed(function, *operands) == expected(name, Q, *operands), name


@given(formats(), formats(), formats(), st.data())
def test_any_mix_of_formats_in_python(Q, A, B, data):
    a, b = data.draw(values(A)), data.draw(values(B))
    assert observed(Q.mul, a, b) == expected("mul", Q, a, b)
    assert observed(Q.div, a, b) == expected("div", Q, a, b)
    assert observed(Q, a) == expected("convert", Q, a)


_mixed = {
    "mul": njit(lambda Q, a, b: Q.mul(a, b)),
    "div": njit(lambda Q, a, b: Q.div(a, b)),
    "convert": njit(lambda Q, a: Q(a)),
}


@pytest.mark.parametrize(
    "indices", [(0, 2, 1), (1, 2, 2), (4, 7, 6), (6, 7, 6), (7, 6, 7), (5, 0, 3)]
)
@given(st.data())
def test_mixed_formats_compiled(indices, data):
    Q, A, B = (SAMPLE_FORMATS[n] for n in indices)
    a, b = data.draw(values(A)), data.draw(values(B))
    for name, method, operands in (
        ("mul", Q.mul, (a, b)),
        ("div", Q.div, (a, b)),
        ("convert", Q, (a,)),
    ):
        verdict = expected(name, Q, *operands)
        assert observed(_mixed[name], Q, *operands) == verdict, name
        assert observed(method, *map(filled, operands)) == verdict, name


@njit
def _by_literals(x):
    return x * 3, 2 - x, x / 2, x / -3, x // 4, x % 7, x << 3, x >> 40, x * 0, x + 2**40


@pytest.mark.parametrize("Q", [MODULAR, SAMPLE_FORMATS[3], SAMPLE_FORMATS[6]], ids=str)
@given(st.data())
def test_literal_ints_take_their_own_shortcuts(Q, data):
    x = data.draw(values(Q))
    steps = [("mul", x, 3), ("sub", 2, x), ("div", x, 2), ("div", x, -3), ("floordiv", x, 4)]
    steps += [("mod", x, 7), ("lshift", x, 3), ("rshift", x, 40), ("mul", x, 0), ("add", x, 2**40)]
    assert [y.raw for y in _by_literals(x)] == [expected(s[0], Q, *s[1:])[0] for s in steps]


with (Path(__file__).parents[1] / "data/arithmetic_edges.csv").open() as file:
    EDGES = list(csv.DictReader(file))


@pytest.mark.parametrize("edge", sorted({row["edge"] for row in EDGES}))
@pytest.mark.slow
def test_edges_that_other_libraries_got_wrong(edge):
    for row in (row for row in EDGES if row["edge"] == edge):
        bits = int(row["int_bits"]), int(row["frac_bits"])
        Q = fx.Format(*bits, rounding=row["rounding"], overflow=row["overflow"])
        operands = [Q.from_raw(int(raw)) for raw in row["args"].split()]
        function = (BINARY | UNARY)[row["op"]]
        for verdict in (
            observed(function, *operands),
            observed(function, *map(filled, operands)),
            expected(row["op"], Q, *operands),
        ):
            found = verdict.__name__ if isinstance(verdict, type) else str(verdict[0])
            assert found == row["expected"], row


def test_floor_is_biased_and_trunc_is_not():
    def settled(rounding):
        Q = fx.Format(16, 16, rounding=rounding)
        x = Q(-1)
        for _ in range(2000):
            x *= Q("0.99")
        return x.raw

    assert (settled("floor"), settled("trunc")) == (-100, 0)
