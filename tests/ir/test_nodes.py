"""A recorded word means what the same Python means on ints, and stays within its range."""

import math
import operator

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fxjit import _ir as ir
from fxjit._ir.flow import Varying
from fxjit._ir.interpreter import interpret
from fxjit._ir.lanes import LANE, lane_of
from fxjit._ir.node import backward_slice, leaf
from fxjit._ir.program import Program
from fxjit._passes.demands import of_program
from fxjit._passes.limbs import in_limbs

STEPS = [
    *(operator.add, operator.sub, operator.mul, operator.and_, operator.or_, operator.xor),
    *(operator.lt, operator.ge, operator.eq, ir.minimum, ir.maximum),
    lambda a, b: abs(a),
    lambda a, b: a >> 37,
    lambda a, b: a << 33,
    lambda a, b: a >> (b & 127),
    lambda a, b: a << (b & 63),
    lambda a, b: ir.wrap(a, 70),
    lambda a, b: ir.wrap(a, 9),
    lambda a, b: ir.select(a < b, a + 1, b - a),
    lambda a, b: ir.bit_length(abs(a)),
    lambda a, b: ir.floor_divide(a, b | 1)[0],
    lambda a, b: ir.floor_divide(a, b | 1)[1],
    lambda a, b: ir.scaled_root(ir.minimum(abs(a), 2**150), 7),
]
recipes = st.lists(
    st.tuples(st.sampled_from(STEPS), st.integers(0, 9), st.integers(0, 9)), min_size=1, max_size=5
)


@st.composite
def operands(draw):
    """Each is a value, and the range that the recording is told of."""
    bits, is_signed = draw(st.sampled_from([1, 8, 31, 32, 33, 63, 64])), draw(st.booleans())
    low, high = (-(1 << bits - 1), (1 << bits - 1) - 1) if is_signed else (0, (1 << bits) - 1)
    return draw(st.sampled_from([low, high]) | st.integers(low, high)), low, high


def follow(recipe, values):
    values = list(values)
    for step, a, b in recipe:
        values.append(ir.wrap(step(values[-1 - a % len(values)], values[b % len(values)]), 200))
    return values[-1]


@given(recipes, st.lists(operands(), min_size=2, max_size=3))
def test_the_interpreter_agrees_with_python(recipe, given):
    words, values = tuple(leaf("x", *x[1:]) for x in given), [x[0] for x in given]
    program = Program(words, (), (follow(recipe, words),))
    assert interpret(program, values).outputs == [follow(recipe, values)]


@settings(max_examples=300)
@given(recipes, st.lists(operands(), min_size=2, max_size=3))
def test_limbs_fit_lanes_and_change_no_value(recipe, given):
    words, values = tuple(leaf("x", *x[1:]) for x in given), [x[0] for x in given]
    result = follow(recipe, [ir.select(LANE == 1, x, x.low) for x in words])
    program = in_limbs(Program(words, (), (lane_of(result, 1),), lanes=2))
    assert interpret(program, values).outputs == [follow(recipe, values)]
    demands, is_varying = of_program(program, [256]), Varying(())
    assert all(demands.span(x) <= 64 for x in demands.bits if is_varying(x) and x.operands)


def test_one_step_is_one_word():
    x = leaf("x", 0, 9)
    assert (x + 1) * x is (x + 1) * x
    assert (x >> 4, x < 10, x - x) == (0, 1, 0)
    with pytest.raises(TypeError, match="select"):
        bool(x < 5)


def steps_of(x):
    return [word.op for word in backward_slice([x]) if word.operands]


def test_a_q16_quotient_and_root_need_no_correction():
    a, b = leaf("a", -(2**31), 2**31 - 1), leaf("b", 1, 2**31 - 1)
    assert steps_of(ir.floor_divide(a << 16, b)[0]) == ["quotient"]
    assert steps_of(ir.scaled_root(b, 18)) == ["root"]


def neighbours(x):
    """What any FPU mode could round to, given the nearest."""
    return math.nextafter(x, -math.inf), x, math.nextafter(x, math.inf)


@given(st.integers(2, 2**50), st.integers(-(2**51), 2**51 - 1), st.sampled_from([-1, 1]))
def test_no_rounding_moves_a_short_quotient_past_a_whole_number(b, near, side):
    a = int(math.copysign(abs(near) // b * b, near)) + side  # as near to a multiple as can be
    assert {math.floor(x) for x in neighbours(a / b)} == {a // b}


@given(st.integers(2, math.isqrt(2**50)) | st.just(math.isqrt(2**50)))
def test_no_rounding_moves_a_short_root_onto_a_whole_number(k):
    assert {math.floor(x) for x in neighbours(math.sqrt(k * k - 1))} == {k - 1}
