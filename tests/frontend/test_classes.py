"""NamedTuples, enums and frozen constants mean what they do in CPython."""

import dataclasses
import enum
from fractions import Fraction
from typing import NamedTuple

import numpy as np

import fxjit as fx
from tests.frontend.same import same_as_python

Q = fx.Q16_16


class Point(NamedTuple):
    x: fx.Fixed
    y: fx.Fixed = Q(2)

    @property
    def sum(self):
        return self.x + self.y

    def moved(self, dx=1):
        return self._replace(x=self.x + dx)

    @classmethod
    def diagonal(cls, k):
        return cls(k, k)

    @staticmethod
    def size():
        return 2

    def __add__(self, other):
        return Point(self.x + other.x, self.y + other.y)

    def __mul__(self, k):
        return NotImplemented if isinstance(k, tuple) else Point(self.x * k, self.y * k)

    __rmul__ = __mul__

    def __neg__(self):
        return self * -1

    def __lt__(self, other):
        return self.y < other.y

    def __bool__(self):
        return self.x != 0

    def __call__(self, t):
        return self.__half(t)

    def __half(self, t):
        return self.x * t / 2


class Span(NamedTuple("Span", [("low", int), ("high", int)])):
    def __new__(cls, a, b=0):
        return super().__new__(cls, min(a, b), max(a, b))

    def __contains__(self, n):
        return self.low <= n <= self.high


class Key(enum.IntFlag):
    LEFT = 1
    RIGHT = 2
    FIRE = 8


class Layer(enum.Flag):
    GROUND = enum.auto()
    AIR = enum.auto()


class Side(enum.IntEnum):
    RED = 0
    BLUE = 1

    @property
    def other(self):
        return Side(1 - self)


class Kind(enum.Enum):
    SMALL = 2
    LARGE = 10
    HUGE = -4

    def doubled(self):
        return self.value * 2


@dataclasses.dataclass(frozen=True)
class Settings:
    gravity: fx.Vec2 = fx.Vec2(Q(0), -10)  # noqa: RUF009
    steps: int = 3
    masses: tuple = (Q(1), Q(5))

    def weight(self, i):
        return self.gravity * self.masses[i]


class Limits:
    SPEED = Q(7)
    TABLE = np.array([4, 5, 6])


SETTINGS = Settings(steps=4)
COSTS = {Kind.SMALL: Q(1), Kind.LARGE: Q("2.5")}
SQUARES = {n: n * n for n in range(-3, 20, 2)}
GRID = [[1, 2, 3], [4, 5, 6]]
PRIMES = [2, 3, 5, 7, 11, 13, 17, 19, 23, 29]


@same_as_python(Q(3), Q(0))
def test_methods_and_properties(x):
    p = Point(x)
    return p, p.sum, p.moved().moved(dx=x), Point.diagonal(x), p.size(), Point(y=x, x=x + 1), p(3)


@same_as_python((Point(Q(1), Q(5)), Point(Q(3), Q(4))), (Point(Q(0)), Point(Q(0))))
def test_operators(p, q):
    total = p
    total += q
    return total, p * 2, 3 * p, -p, p < q, p > q, p <= q, min(p, q), max(p, q), bool(p), p == q


@same_as_python((5, 2), (1, 9))
def test_a_class_with_its_own_new(a, b):
    return Span(a, b), Span(-a), 3 in Span(a, b), Span._make((a, b))


@same_as_python((1, 2), (2, 2), (3, 1))
def test_tuples(a, b):
    t = a, b, 2
    return (
        t < (2, 2),
        t >= (a, 2, 2),
        t + (a,),
        t * 2,
        t[a - 1],
        t[::-1],
        2 in t[:2],
        t.index(b),
        t.count(2),
        t != (a, b),
    )


@same_as_python(3, -3, -4)
def test_a_bad_index_of_a_tuple(i):
    return (1, 2, 3)[i]


@same_as_python(*range(-20, 21))
def test_int_flags(n):
    keys = Key(n)
    keys ^= Key.RIGHT
    return (
        keys,
        ~keys,
        keys | 4,
        9 & keys,
        Key.FIRE in keys,
        not keys & Key.LEFT,
        keys + 1,
        keys.value,
    )


@same_as_python(*range(-6, 6))
def test_flags(n):
    layers = Layer(n)
    return layers, ~layers, layers & Layer.AIR, bool(layers), Layer.GROUND in layers, layers == n


@same_as_python(-1, 0, 1, 2)
def test_int_enums(n):
    side = Side(n)
    return side.other, side is Side.RED, side == n, side + 1, (5, 6)[side], Q(3) * side, len(Side)


@same_as_python(2, 3, 10, -4)
def test_enums(n):
    kind = Kind(n)
    return (
        kind.doubled(),
        kind == n,
        kind in (Kind.SMALL, Kind.HUGE),
        COSTS.get(kind),
        sum(x.value for x in Kind),
    )


@same_as_python(*Kind)
def test_a_dict_of_enums(kind):
    return COSTS[kind], kind in COSTS


@same_as_python(-5, -3, 0, 7, 19, 21)
def test_a_dict_of_ints(n):
    return (
        SQUARES.get(n, -1),
        sum(k * v for k, v in SQUARES.items()),
        {1: n, 7: 5}.get(n, 0),
        SQUARES[n],
    )


@same_as_python(0, 1, 2, -1, 10)
def test_constant_lists(i):
    return PRIMES[i], i in PRIMES, len(GRID), GRID[i][i + 1], PRIMES[i:4], max(PRIMES)


@same_as_python(0, 1)
def test_attributes_of_constants(i):
    return (
        SETTINGS.weight(i) * SETTINGS.steps,
        Limits.SPEED,
        Limits.TABLE[i],
        Q(Fraction(1, 3)),
        np.iinfo(np.int16).max,
    )


@same_as_python(np.array([5, 7], np.uint8))
def test_ints_of_narrow_items(a):
    return int(a[0]) - int(a[1]), int(a[0]).bit_length(), np.int8(int(a[1]) * 3), a.dtype.type(9)


@same_as_python(0, 5)
def test_bools_are_ints(n):
    return 7 & ~int(n > 1), (n > 1) + (n > 2), (n > 1) & (n < 9), -(n > 1), 2**64 - 1 & n
