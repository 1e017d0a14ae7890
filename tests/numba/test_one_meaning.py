"""A loop means the same on lanes, in its last iterations, and among code that is not portable."""

import enum
import operator
from typing import NamedTuple

import numpy as np
import pytest
from numba import int8, njit, types
from numba.extending import overload, overload_attribute

import fxjit as fx
from tests.support import defined

LENGTHS = 1, 3, 64, 67, 300
BIG = 6364136223846793005


def wrapped(x):
    return (x + 2**63) % 2**64 - 2**63


def compiled(body, is_portable):
    """`body` ends with a loop. A set before it leaves the function to Numba."""
    first = "pass" if is_portable else "out[:0] = len({1})"
    return fx.jit(defined(f"{first}\n{body}", "out, a", globals()))


class Pair(NamedTuple):
    low: int
    high: int


@overload(operator.add)
def _add_pairs(a, b):
    if getattr(a, "instance_class", None) is Pair:
        return lambda a, b: Pair(a.low + b.low, a.high + b.high)


class Side(enum.Enum):
    LEFT, RIGHT = 1, 2


@overload_attribute(types.EnumMember, "doubled")
def _doubled(side):
    return lambda side: side.value * 2


@njit(locals={"small": int8})
def narrowed(x):
    small = x
    return small + 1


SIGNED = [0, 1, -1, 63, 64, 65, -64, 1000003, 2**62 + 1, -(2**63), 2**63 - 1]
UNSIGNED = [2**62, 2**62 + 1, 2**62 + 2, 7, 2**63, 2**64 - 1, 0]
EXPRESSIONS = {
    "i * BIG < 0": (SIGNED, lambda i, x: wrapped(i * BIG) < 0),
    "a[i] + 1 > a[i]": (SIGNED, lambda i, x: x != 2**63 - 1),
    "5 << a[i]": (SIGNED, lambda i, x: wrapped(5 << x) if 0 <= x < 64 else 0),
    "-5 >> a[i]": (SIGNED, lambda i, x: -5 >> x if 0 <= x < 64 else -1),
    "a[i] % (i % 4 * 2 - 3)": (SIGNED, lambda i, x: x % (i % 4 * 2 - 3)),
    "a[i] // (i % 4 * 2 - 3)": (SIGNED, lambda i, x: wrapped(x // (i % 4 * 2 - 3))),
    "(2**32 - 2 + i) % (a[i] | 1)": (SIGNED, lambda i, x: (2**32 - 2 + i) % (x | 1)),
    "(a[i] >> 30) // (i + 2)": (SIGNED, lambda i, x: (x >> 30) // (i + 2)),
    "a[i] // -1": (SIGNED, lambda i, x: wrapped(-x)),
    "a[i] ** 3": (SIGNED, lambda i, x: wrapped(x**3)),
    "3 ** (a[i] & 127)": (SIGNED, lambda i, x: wrapped(3 ** (x & 127))),
    "a[i] in (2**62 + 1, 7)": (UNSIGNED, lambda i, x: x in (2**62 + 1, 7)),
    "a[i] > 2**62 + i % 2": (UNSIGNED, lambda i, x: x > 2**62 + i % 2),
    "len(range(-(2**62), 2**62 + i, 2**55))": (SIGNED, lambda i, x: 256 + (i > 0)),
    "(Pair(i, 1) + Pair(2, 3))[1]": (SIGNED, lambda i, x: 4),
    "(Side.LEFT if i % 2 else Side.RIGHT).doubled": (SIGNED, lambda i, x: 4 - i % 2 * 2),
    "narrowed(i)": (SIGNED, lambda i, x: (i + 128) % 256 - 127),
}


@pytest.mark.parametrize("is_portable", [True, False])
@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_an_expression(expression, is_portable):
    values, right = EXPRESSIONS[expression]
    function = compiled(f"for i in range(len(a)):\n    out[i] = {expression}", is_portable)
    for n in LENGTHS:
        a = np.resize(np.array(values, np.uint64 if values is UNSIGNED else np.int64), n)
        function(out := np.zeros(n, np.int64), a)
        assert out.tolist() == [right(*each) for each in enumerate(a.tolist())]


@pytest.mark.parametrize("is_portable", [True, False])
@pytest.mark.parametrize(
    ("body", "right"),
    [
        ("it = iter(range(100))\nfor x, y in zip(it, it):\n    out[0] += x * y", 164150),
        ("for x in range(-(2**62), 2**62, 2**55):\n    out[0] += 1", 256),
        ("for x in range(2**63 - 1, -(2**63) + 1, -(2**61)):\n    out[0] += 1", 8),
        (
            "for i in range(len(a)):\n"
            "    for j in range(a[i], np.uint64(0), np.int32(-1)):\n"
            "        out[0] += 1",
            5 * 70,
        ),
        ("out[0] = (out[0] + 1000003) ** 3", 1000003**3),
        ("out[0] = 5 << out[0] + 65", 0),
    ],
)
def test_a_statement(body, right, is_portable):
    compiled(body, is_portable)(out := np.zeros(1, np.int64), np.full(70, 5, np.uint64))
    assert out[0] == right


def tripled(out, a):
    for i in range(len(a)):
        out[i] = a[i] * 3


def test_a_portable_helper_keeps_its_lanes():
    function = compiled("for _ in range(2):\n    tripled(out, a)", False)
    explanation = function.explain(*np.zeros((2, 9), np.int64))
    assert "line 2 uses a set" in explanation.loops[0].reason
    assert "move the loop into a portable helper" in explanation.loops[0].reason
    assert "lanes" in str(explanation).split("in its helpers")[1].splitlines()[2]
