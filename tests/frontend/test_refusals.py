"""A refusal shows the line, the calls that led there, the cause, and what to write."""

import dataclasses
import math
import random
from typing import NamedTuple

import numpy as np
import pytest
from numba import njit, vectorize
from numba.core.errors import TypingError
from numba.extending import overload

import fxjit as fx
from tests.support import defined

Q = fx.Q16_16
RNG, NAMES = fx.Rng(1), [1, 2]


@dataclasses.dataclass
class Settings:
    gain: int = 3


class Body(NamedTuple):
    position: fx.Vec2
    masses: fx.FixedArray


SETTINGS = Settings()


def push(body, force):
    return body.position + force


@njit
def countdown(n):
    return 0 if n <= 0 else countdown(n - 1) + 1


@vectorize(["int64(int64)"])
def twice(x):
    return 2 * x


def own(x):
    return x


overload(own)(lambda x: lambda x: x)


def function_of(source):
    scope = {**globals(), "math": math, "random": random}
    return defined(source, "a, b", scope)


def arguments():
    return np.arange(1, 4), Body(fx.Vec2(Q(1), 2), Q.zeros(2))


def message_of(source, **options):
    with pytest.raises(TypingError) as raised:
        fx.jit(**options)(function_of(source))(*arguments())
    return str(raised.value)


# Numba compiles each. With the words of its cause, and of its advice.
NOT_PORTABLE = {
    "a[0] = int(math.sin(a[1]))": ("floats", "fx.sqrt"),
    "a[0] = int(a[1] / 2)": ("floats", "//"),
    "x = 0.5": ("floats", 'Q("0.5")'),
    "a[0] = len(np.zeros(3))": ("floats", "dtype"),
    "a[0] = np.random.randint(5)": ("np.random.randint", "fx.Rng"),
    "a[0] = random.randrange(5)": ("random.randrange", "fx.Rng"),
    "d = {1: 2}; d[a[0]] = 3": ("changes a dict", "array"),
    "a[0] = len({1, 2})": ("a set", "array of bools"),
    "a[0] = len(str(a[0]))": ("text", "f-strings"),
    "a[:] = np.argsort(a)": ("argsort", 'kind="stable"'),
    "a[0] = own(a[1])": ("`own` as an `@overload`", "plain function"),
    "a[0] = twice(a[1])": ("twice", ""),
    "try: a[0] //= a[1]\nexcept Exception:\n    a[0] = 0": ("try", "`if`"),
    "yield a[0]": ("yields", "list"),
}


@pytest.mark.parametrize("source", NOT_PORTABLE)
def test_strict_and_explain_say_why_code_is_not_portable(source):
    first, line, caret, *rest = message_of(source, strict=True).splitlines()
    cause, advice = NOT_PORTABLE[source]
    assert (cause in first, first.endswith("(game.py, line 2)")) == (True, True), first
    assert (line.strip(), set(caret)) == (source.splitlines()[0], {" ", "^"})
    assert (advice in rest[0], len(rest) <= 2) == (True, True), rest
    assert first in str(fx.jit(function_of(source)).explain(*arguments()))


# Nothing compiles these. With what the caret is under, and words of the message.
WRONG = {
    "a[0] = SETTINGS.gain": ("SETTINGS.gain", "Settings, which can change", "frozen dataclass"),
    "b.position.x = Q(1)": ("b.position.x", "Vec2 is immutable", "Vec2(x, v.y)"),
    "b.masses += 1": ("b.masses += 1", "Body is immutable", "v.masses[:]"),
    "return b.postion": ("b.postion", "`postion`, which a Body does not have", "`position`?"),
    "return b._replace(mass=1)": ("b._replace(mass=1)", "no field `mass`", "`masses`?"),
    "return push(b)": ("push(b)", "missing a required argument: 'force'", "takes body, force"),
    "return Body(1, 2, 3)": ("Body(1, 2, 3)", "too many positional", "position, masses"),
    "return pusj(b, 1)": ("pusj", "name 'pusj' is not defined", "`push`?"),
    "return b.masses * 0.5": ("b.masses * 0.5", "does not mix with floats", 'Q("0.5")'),
    "return Q(1) + fx.Q32_32(1)": ("Q(1) + fx.Q32_32(1)", "cannot mix", "Q(x)"),
    "return a[Q(1)]": ("a[Q(1)]", "no index", "int(x)"),
    "return RNG.below(3)": ("RNG.below", "global", "as an argument"),
    "NAMES.append(3)": ("NAMES.append(3)", "global", "array"),
    "x = a if a[0] else 1; return x": (
        "a if a[0] else 1",
        "array of int64 on one path",
        "one type",
    ),
    "x = 0 if a[0] else Q(1); x >>= 1": ("x >>= 1", "an int or a value", "Q(0)"),
    "return 2**70": ("return 2**70", "64 bits", ""),
}


@pytest.mark.parametrize("is_strict", [True, False])
@pytest.mark.parametrize("source", WRONG)
def test_an_error_teaches(source, is_strict):
    first, line, caret, *_ = lines = message_of(source, strict=is_strict).splitlines()
    marked, cause, advice = WRONG[source]
    assert (cause in first, first.endswith("(game.py, line 2)")) == (True, True), first
    assert line[caret.index("^") : len(caret)] == marked
    assert (advice in "".join(lines), len(lines) <= 6) == (True, True), lines


def test_the_calls_that_led_there():
    first, line, _, caller, *_ = message_of("x = 1\nreturn push(b, x)").splitlines()
    assert first.endswith(f"test_refusals.py, line {push.__code__.co_firstlineno + 1})")
    assert line.strip() == "return body.position + force"
    assert caller == "called from `function` (game.py, line 3)"


def test_recursion_is_left_to_numba():
    assert fx.jit(function_of("return countdown(a[2])"))(*arguments()) == 3
    assert "calls itself" in message_of("return countdown(a[2])", strict=True)


def test_numbas_error_says_why_numba_had_the_function():
    message = message_of("x = 0.5\nreturn b[x]")
    assert message.splitlines()[0].endswith("(game.py, line 3)")
    assert "since line 2 computes with floats" in message


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("def g(x, y=4):\n    return x * 100 + y\nreturn g(5, y=1)", "keywords for an inner"),
        ("x = 1\ndef g():\n    nonlocal x\n    x += 1\n    return 1\nreturn x + g()", "`nonlocal`"),
        ("return 7 & ~(a[0] > 1)", "`not x`"),
        ("m = a.reshape(3, 1)\nm[:1, :1].ravel()[0] = 5", "`ravel`"),
        ("return Ordered(1, 5) < Ordered(2, 3)", "`__lt__`"),
        ("return Sorted(2, 1)", "`__new__`"),
        ("return damage(10, 3)", "keyword-only"),
    ],
)
def test_what_numba_gets_wrong_is_refused(source, words):
    assert words in message_of(f"a[0] = int(math.sin(1))\n{source}")


class Ordered(NamedTuple):
    x: int
    y: int

    def __lt__(self, other):
        return self.y < other.y


class Sorted(Ordered):
    def __new__(cls, x, y):
        return super().__new__(cls, min(x, y), max(x, y))


def damage(base, scale=1, *, bonus=0):
    return base * scale + bonus * 0.5


@pytest.mark.parametrize("value", ["Q(7)", "fx.Rng(1)", "np.zeros(2)"])
def test_numbas_code_has_no_name_without_a_value(value):
    compiled = fx.jit(defined(f"y = 0.5\nif n > 9:\n    x = {value}\nreturn x", "n", {"Q": Q}))
    assert compiled(10) is not None
    with pytest.raises(UnboundLocalError, match="line 5"):
        compiled(1)


@pytest.mark.parametrize("argument", [SETTINGS, {1: 2}, "text", 0.5, np.zeros(2), [1]])
def test_an_argument_that_is_not_portable(argument):
    with pytest.raises(TypingError, match=r"^this line (takes|computes).*game.py, line 1"):
        fx.jit(strict=True)(defined("return 1"))(argument)
