"""Mat3, Quat and the rest of what vectors do: in Python, under `@njit` and on lanes."""

import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numba import TypingError, njit, typed

import fxjit as fx
from fxjit import Mat3, Quat, Vec2, Vec3
from tests.support import formats, number, plain, random_array, values
from tests.values.test_linear_algebra import outcome, verdict

Q = fx.Q16_16

# The oracle's name, the operands, and the call.
CASES = [
    ("matmul", "mm", lambda a, b: a @ b),
    ("matmul", "mc", lambda a, b: a @ b),
    ("determinant", "m", lambda a: a.determinant()),
    ("inverse", "m", lambda a: a.inverse()),
    ("hamilton", "qq", lambda a, b: a * b),
    ("dot", "qq", lambda a, b: a.dot(b)),
    ("conjugate", "q", lambda a: a.conjugate()),
    ("normalized", "q", lambda a: a.normalized()),
    ("rotate", "q3", lambda a, b: a.rotate(b)),
    ("to_matrix", "q", lambda a: a.to_matrix()),
    ("from_axis_angle", "3x", lambda a, b: Quat.from_axis_angle(a, b)),
    ("angle_to", "22", lambda a, b: a.angle_to(b)),
    ("angle_to", "33", lambda a, b: a.angle_to(b)),
    ("perp", "2", lambda a: a.perp()),
]
KINDS = {"m": (Mat3, 9), "c": (Vec3, 3), "q": (Quat, 4), "3": (Vec3, 3), "2": (Vec2, 2)}
each_case = pytest.mark.parametrize(
    ("name", "kinds", "call"), CASES, ids=[x[0] + x[1] for x in CASES]
)


def drawn(data, F, kinds):
    """The operands, and the oracle's."""
    pairs = []
    for kind in kinds:
        record, count = KINDS.get(kind, (None, 1))
        parts = [data.draw(values(F)) for _ in range(count)]
        numbers, width = list(map(number, parts)), {"m": 3, "c": 1}.get(kind)
        rows = [numbers[n : n + width] for n in range(0, count, width)] if width else numbers
        pairs.append((record._of(parts), rows) if record else (*parts, *numbers))
    return zip(*pairs, strict=True)


@each_case
@given(formats(), st.data())
def test_python_against_the_oracle(name, kinds, call, F, data):
    operands, numbers = drawn(data, F, kinds)
    assert outcome(call, *operands) == verdict(name, F, *numbers)


@each_case
def test_compiled_against_the_oracle(name, kinds, call):
    F, compiled = fx.Format(12, 12, rounding="half_even", overflow="flag"), njit(call)

    @settings(max_examples=30)
    @given(st.data())
    def check(data):
        operands, numbers = drawn(data, F, kinds)
        assert outcome(compiled, *operands) == verdict(name, F, *numbers)

    check()


def spin(turns, frames, points, picks):
    for i in range(len(points)):
        points[i] = Quat.at(turns, i).rotate(Vec3.at(points, i))
    for i in range(len(points)):
        frames[i] = Mat3.at(frames, i).T + Quat.at(turns, i).to_matrix()
    for i in range(len(points)):
        turn = Quat.at(turns, i)
        turns[picks[i]] += turn * turn[picks[i] % 4]
    for i in range(len(points)):
        points[picks[i]] -= fx.lerp(Mat3.at(frames, i).rows[0], Vec3(Q(1), 2, 3), turns[i, 0])


def test_on_lanes():
    outcomes = []
    for function in spin, njit(spin), fx.jit(checks=False)(spin):
        arrays = [random_array(Q, (70, *x), bits=18) for x in [(4,), (3, 3), (3,)]]
        function(*arrays, picks := random_array(Q, 70, bits=6).raw)
        outcomes.append(plain(arrays))
    assert outcomes[0] == outcomes[1] == outcomes[2]
    assert all(x.lanes > 1 for x in function.explain(*arrays, picks).loops[:2])


def test_facts():
    W = fx.Q32_32
    inverse = Mat3((W(4096), 0, 0), (0, 2048, 0), (0, 0, 1024)).inverse()
    assert inverse == Mat3((W("1/4096"), 0, 0), (0, W("1/2048"), 0), (0, 0, W("1/1024")))
    assert Quat(Q(0), 1, 0, 0) * Quat(Q(0), 0, 1, 0) == Quat(Q(0), 0, 0, 1)
    turned = Quat.from_axis_angle(Vec3(Q(0), 0, 5), Q.pi / 2).rotate(Vec3(Q(1), 0, 0))
    assert turned.to_float() == pytest.approx((0, 1, 0), abs=1e-4)
    for n in range(40):
        unit = Vec2(Q(1), 0).rotated(Q(n) / 7)
        assert abs(unit.angle_to(-unit)) == Q.pi
    assert pickle.loads(pickle.dumps([inverse, turned])) == [inverse, turned]


def conveniences(v, n):
    seen, found = {v: 1, -v: 2}, {v.x: 3}
    kept = typed.List([v, v.perp()])
    wide = fx.Q32_32.dot(v, v), fx.Q32_32(v)
    return v[0], v[n], v.raw, v.to_float(), wide, seen[v * -1], found[Q(600)], kept[1]


def test_conveniences():
    v, W = Vec2(Q(600), 800), fx.Q32_32
    wanted = (
        Q(600),
        Q(800),
        (600 << 16, 800 << 16),
        (600.0, 800.0),
        (W(10**6), Vec2(W(600), 800)),
        2,
        3,
        Vec2(Q(-800), 600),
    )
    assert conveniences(v, -1) == njit(conveniences)(v, -1) == wanted
    with pytest.raises(IndexError):
        njit(lambda v, n: v[n])(v, 2)


def test_bad_input():
    flat = Mat3((Q(1), 2, 3), (2, 4, 6), (0, 0, 1))
    for run in flat.inverse, lambda: njit(lambda m: m.inverse())(flat):
        with pytest.raises(ZeroDivisionError, match="singular"):
            run()
    with pytest.raises(TypeError, match="not a Vec2"):
        flat @ Vec2(Q(1), 2)
    with pytest.raises(TypingError, match="not a Vec2"):
        njit(lambda m: m @ Vec2(Q(1), 2))(flat)
    with pytest.raises(ValueError, match="differ in length"):
        njit(bump)(Q.zeros((1, 2)))


def bump(a):
    a[0] += Vec3(Q(1), 2, 3)
