"""Branches, loops, `match`, None and errors mean what they do in CPython."""

import enum
from typing import NamedTuple

import numpy as np
import pytest

import fxjit as fx
from tests.frontend.same import same_as_python

Q = fx.Q16_16
SOME, NONE = Q.array([3, -1, "2.5", -7, 4]), Q.zeros(0)


class Mode(enum.Enum):
    IDLE = 1
    RUN = 2
    DEAD = 7


class Hit(NamedTuple):
    body: int
    distance: fx.Fixed = Q(9)


class Crash(Exception):
    pass


@same_as_python(SOME, NONE)
def test_a_total_starts_as_an_int(a):
    total, least = 0, 0
    for x in a:
        total += x
        least = min(least, x)
    return total, least, max(0, total), total * 2


def nearest(a, limit):
    best = None
    for i, x in enumerate(a):
        if x < limit and (best is None or x > best.distance):
            best = Hit(i, x)
    return best


@same_as_python((SOME, 3), (SOME, -9), (NONE, 0))
def test_none_or_a_record(a, limit):
    hit = nearest(a, limit)
    return hit, hit.body if hit else -1, hit is None, hit == Hit(2, Q("2.5")), (hit or Hit(-1)).body


@same_as_python((SOME, 3), (SOME, -9))
def test_an_attribute_of_none(a, limit):
    return nearest(a, limit).body


@same_as_python(0, 1)
def test_none_as_an_operand(n):
    x = Q(2) if n else None
    return x + 1


@same_as_python(SOME, NONE, SOME[:1])
def test_the_previous_item(a):
    previous, steps = None, Q(0)
    for i, x in enumerate(a):
        if i > 0:
            steps += abs(x - previous)
        previous = x
    return steps, previous


@same_as_python(0, 1)
def test_falling_off_the_end(n):
    if n:
        return Q.full(2, n)


@same_as_python((SOME, -7), (SOME, 5), (NONE, 0))
def test_else_after_loops(a, wanted):
    for i in range(len(a)):
        if a[i] == wanted:
            a[i] = 0
            break
    else:
        i = -1
    k = 0
    while k < len(a):
        k += 1
        if a[k - 1] < 0:
            continue
        if a[k - 1] == 0:
            break
    else:
        k = 99
    return i, k


@same_as_python(1, 6, 27)
def test_while_true(n):
    steps = 0
    while True:
        if n == 1:
            return steps
        n, steps = (3 * n + 1 if n & 1 else n // 2), steps + 1


@same_as_python(0, 3, 9)
def test_ways_out_of_nested_loops(n):
    total = 0
    for i in range(n):
        j = 0
        while (j := j + 1) < 5:
            if i * j == 21:
                return -total
            if j > i:
                break
            for k in range(3):
                if k == j:
                    continue
                total += k * j
        else:
            total += 1000
    return total


@same_as_python((0, 0), (0, 2), (3, 0), (3, 2))
def test_and_and_or_give_an_operand(a, b):
    return a and b, a or b, a or Q(b), not a, (a and b) or 7, 1 < a < 4, a > b >= 0 != a


@same_as_python(0, 2)
def test_what_is_not_reached_does_not_raise(n):
    return n != 0 and 10 // n > 1, 10 // n if n else 0, n < 1 < 10 // (n - 2)


@same_as_python(SOME)
def test_walrus(a):
    kept = 0
    for i in range(len(a)):
        if a[i] > 0 and (root := fx.sqrt(a[i])) > 1:
            a[kept] = root
            kept += 1
    return kept


@same_as_python(*Mode)
def test_match_on_an_enum(mode):
    match mode:
        case Mode.IDLE | Mode.DEAD:
            return 0
        case Mode.RUN:
            return 5


@same_as_python(*((a, b) for a in range(3) for b in range(3)))
def test_match_on_tuples(a, b):
    other = -1
    match a, b:
        case 0, 0:
            found = 1
        case (0, other) | (other, 0) if other > 1:
            found = 10 + other
        case (1, _) as whole:
            found = sum(whole) + 100
        case first, *rest:
            found = first + rest[0] * 1000
    return found, other


@same_as_python((SOME, 3), (SOME, 0), (SOME, -9), (SOME, 9))
def test_match_on_classes(a, limit):
    match nearest(a, limit):
        case None:
            return -1
        case Hit(1):
            return -2
        case Hit(body, distance=d) if d > 3:
            return body
        case Hit(distance=fx.Fixed() as d):
            return d.raw


@same_as_python(2)
def test_a_loop_over_a_tuple_of_several_types(n):
    total = Q(0)
    for x in (n, Q(n), fx.Vec2(Q(3), 4), (1, 2), None):
        if x is None:
            break
        if isinstance(x, tuple):
            continue
        total += x.length() if isinstance(x, fx.Vec2) else x
    for f in (fx.sqrt, abs, lambda y: y + 1):
        total = f(total)
    return total


@same_as_python(np.arange(4), np.arange(3))
def test_unpacking(a):
    (w, x), [y, z] = a[:2], a[2:]
    first, *middle, last = w, x, y, z
    a[0], a[1] = a[1], a[0]
    p, q = fx.Vec2(Q(w), z)
    m = n = first + last
    return middle, (*middle, m, n), p, q


@pytest.mark.parametrize("n", [1, 2, 3, 4, 5])
def test_errors_have_pythons_arguments(n):
    def fail(n, x):
        message = f"{x:.2f} is over {n:>3} in {Mode(n) if n < 3 else Mode.DEAD!r}"
        if n == 1:
            raise ValueError(message)
        if n == 2:
            raise Crash(n, x, Hit(n))
        if n == 3:
            raise KeyError(n) from None
        if n == 4:
            raise Crash
        assert x < 0, f"{x = }"

    errors = []
    for function in fail, fx.jit(strict=True)(fail):
        with pytest.raises(Exception) as caught:  # noqa: PT011
            function(n, Q("1.5"))
        errors.append(caught.value)
    python, compiled = errors
    assert type(compiled) is type(python)
    if n in (1, 5):
        assert str(compiled).startswith(f"{str(python).splitlines()[0]} ({__file__}, line ")
    else:
        assert compiled.args == python.args


def test_print(capsys):
    def show(a, mode):
        for i, x in enumerate(a):
            print(i, x, f"{x:+.1f}|{i:02}", x > 0, sep=", ", end=";")
        print(a, fx.Vec2(a[0], 1), mode, mode.name, Hit(len(a)), None, [len(a), 2], nearest(a, 0))

    show(SOME, Mode.RUN)
    python = capsys.readouterr().out
    fx.jit(strict=True)(show)(SOME, Mode.RUN)
    assert capsys.readouterr().out == python


@same_as_python((SOME[:2], SOME[:2]), (SOME[:2], SOME[:3]))
def test_strict_zip(a, b):
    return sum(x * y for x, y in zip(a, b, strict=True))
