import operator
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import TypingError, njit

import fxjit as fx
import fxref
from fxjit import Vec2, Vec3
from tests.support import number, random_array, twin, values

Q = fx.Q16_16
OPERATIONS = {
    "add": lambda a, b, s: a + b,
    "sub": lambda a, b, s: a - b,
    "mul": lambda a, b, s: s * a,
    "div": lambda a, b, s: a / s,
    "neg": lambda a, b, s: -a,
    "dot": lambda a, b, s: a.dot(b),
    "cross": lambda a, b, s: a.cross(b),
    "length": lambda a, b, s: a.length(),
    "normalized": lambda a, b, s: a.normalized(),
    "rotated": lambda a, b, s: a.rotated(s),
}
COMPILED = {name: njit(function) for name, function in OPERATIONS.items()}


@pytest.mark.parametrize(
    ("Vec", "F"),
    [
        (Vec2, Q),
        (Vec2, fx.Q1_15),
        (Vec3, fx.Format(1, 15, rounding="half_even", overflow="flag")),
        (Vec3, fx.Format(32, 32, overflow="modular")),
    ],
    ids=str,
)
@given(st.data())
def test_against_the_oracle(Vec, F, data):
    a, b = (Vec(*(data.draw(values(F)) for _ in range(2 + (Vec is Vec3)))) for _ in "ab")
    s = data.draw(values(F).filter(bool))
    for name in list(OPERATIONS)[: None if Vec is Vec2 else -1]:
        other = number(s) if name in ("mul", "div", "rotated") else list(map(number, b))
        try:
            outcomes = fxref.evaluate_vector(name, twin(F), list(map(number, a)), other)
        except OverflowError:
            for function in OPERATIONS[name], COMPILED[name]:
                with pytest.raises(OverflowError):
                    function(a, b, s)
            continue
        raws, overflows = zip(*outcomes, strict=True)
        for function in OPERATIONS[name], COMPILED[name]:
            with fx.watch_overflow() as watch:
                result = function(a, b, s)
            assert (
                tuple(x.raw for x in (result if isinstance(result, Vec) else [result])) == raws
            ), name
            assert watch.overflowed == (any(overflows) and F.overflow == "flag"), name


def test_known_figures():
    assert f"{Vec2(Q(200), 200).length():.4f}" == "282.8427"
    assert Vec3(Q(2), 3, 6).length() == 7
    assert Vec2(Q(-3), 4).normalized() == Vec2(Q("-0.6"), Q("0.8"))
    assert Vec2(Q(0), 0).normalized() == Vec2(Q(0), 0)
    assert Vec3(Q(1), 0, 0).cross(Vec3(Q(0), 1, 0)) == Vec3(Q(0), 0, 1)
    assert Vec2(Q(1), 0).rotated(Q.pi / 2).y == 1


UP = Vec2(Q(0), 1)


def rows(a, i):
    x, y = Vec2.at(a, -1)
    moved = fx.Vec2.at(a, i)
    moved += UP * 2 - Vec2(y, x) / 3
    a[0] = np.int64(2) * moved
    return moved, moved == UP, moved != UP, UP.rotated(1)


def test_rows_globals_and_unpacking():
    a, b = random_array(Q, (3, 2), bits=20), random_array(Q, (3, 2), bits=20)
    result = rows(a, 1)
    assert result == njit(rows)(b, 1)
    assert a[0].tolist() == b[0].tolist() == list(2 * result[0])
    assert pickle.loads(pickle.dumps(result[0])) in {result[0]}


@pytest.mark.parametrize(
    "program",
    [
        lambda a: Vec2(1, 2),
        lambda a: Vec2(Q(1), 0.5),
        lambda a: Vec2(Q(1), fx.Q32_32(1)),
        lambda a: UP * 0.5,
        lambda a: UP * UP,
        lambda a: UP + Vec3(Q(1), 1, 1),
        lambda a: UP.dot(Q(1)),
    ],
)
def test_what_makes_no_sense_is_refused(program):
    with pytest.raises(TypeError):
        program(None)
    with pytest.raises(TypingError):
        njit(program)(None)


@pytest.mark.parametrize("program", [lambda a: Vec2.at(a, 0), lambda a: operator.setitem(a, 0, UP)])
def test_a_row_of_the_wrong_length(program):
    for function in program, njit(program):
        with pytest.raises(ValueError, match=r"shape|length"):
            function(Q.zeros((2, 3)))


def orbit(p, v, mass, wind):
    r = p.length() + 1
    return -p * mass / r**2 + wind - v * v.dot(v) / 64


def bouncing(p, v, mass, wind):
    return wind if p.y > 0 else -p.normalized() * mass


@pytest.mark.parametrize(
    ("accel", "Vec", "size"), [(orbit, Vec2, 2), (orbit, Vec3, 3), (bouncing, Vec2, 2)]
)
def test_vector_bodies(accel, Vec, size):
    p, v, winds = (random_array(Q, (37, size), seed, bits=19) for seed in range(3))
    masses, dt = random_array(Q, 37, bits=20), Q("1/64")
    ends = fx.integrate(accel, p, v, dt, 10, (masses, winds))
    for i in range(37):
        x, u = Vec.at(p, i), Vec.at(v, i)
        for _ in range(10):
            u += accel(x, u, masses[i], Vec.at(winds, i)) * dt
            x += u * dt
        assert (Vec.at(ends[0], i), Vec.at(ends[1], i)) == (x, u)
    assert fx.integrate(
        accel, Vec.at(p, i), Vec.at(v, i), dt, 10, (masses[i], Vec.at(winds, i))
    ) == (x, u)


def test_vector_bodies_need_a_vector_accel():
    with pytest.raises(TypeError, match=r"must return a Vec2 of Q16\.16"):
        fx.integrate(lambda p, v: p.x, Q.zeros((4, 2)), Q.zeros((4, 2)), Q(1), 1)
