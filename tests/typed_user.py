"""A user's file, which CI checks with `mypy --strict` against the installed wheel, and runs."""

from typing import NamedTuple, assert_type

import numpy as np
from numpy.typing import NDArray

import fxjit as fx
import fxref
from fxjit import q16, sim

Q = fx.Q16_16


class State(NamedTuple):
    x: fx.FixedArray
    rng: fx.Rng


def step(state: State, inputs: NDArray[np.int64]) -> None:
    state.x[0] += state.rng.uniform(Q(0), 1) * int(inputs[0, 0])


def accel(p: fx.Fixed, v: fx.Fixed) -> fx.Fixed:
    return fx.clamp(-fx.sin(p) - abs(v) / 2, -1, 1)


x, a = Q("1.5"), Q.array([1, 2])
assert_type(2 * x + x**2 - (x >> 1) % 3, fx.Fixed)
assert_type(x * a, fx.FixedArray)
assert_type(x * np.arange(2), fx.FixedArray)
assert_type(fx.atan2(a, x), fx.FixedArray)
assert_type(fx.Q32_32.mul(x, x), fx.Fixed)
assert_type(a.sum() < x, bool)
assert_type(round(x) + int(x) + q16.mul(q16.ONE, x.raw), int)
assert_type(Q.from_float([0.5]), fx.FixedArray)
assert_type(max(x, Q.pi), fx.Fixed)
assert_type((x * fx.Vec2(x, 1)).normalized().dot(fx.Vec2(x, x)), fx.Fixed)
assert_type(fx.integrate(accel, a, a, Q("1/64"), 1), tuple[fx.FixedArray, fx.FixedArray])
assert_type(sim.Rollback(State(a, fx.Rng(1)), step, 1, (1,)).state, State)
assert_type(fxref.evaluate("sin", fxref.Format(16, 16), 1).raw, int)
with fx.watch_overflow() as watch:
    a += 1
assert_type(watch.overflowed, bool)


@fx.struct
class Shot:
    position: fx.Vec2 = fx.Vec2(Q(0), 0)
    life: int = 9


shots = fx.List(Shot, 4)
shots.append(Shot(life=3))
assert_type(shots[0].position, fx.Vec2)
assert_type([x.life for x in shots], list[int])
assert_type(fx.List(Q(0), 2), fx.List[fx.Fixed])
assert_type(sim.copy(shots.pop()), Shot)
