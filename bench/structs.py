"""Structs against parallel arrays, many worlds against floats, and a game against pymunk."""

import math
from collections import namedtuple
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
from numba import njit

import fxjit as fx
from bench.harness import Contender, Race, Row, Target
from examples.arena import game, physics
from examples.arena.__main__ import keys_at_random
from examples.cartpole import world as cartpole
from fxjit import sim

Q = fx.Q16_16
_ITEMS, _WORLDS, _TICKS, _FIELDS = 16_384, 4096, 600, 30
_DT, _DRAG = Q("1/64"), Q("0.99")


@fx.struct
class Spark:
    x: fx.Fixed = Q(0)
    y: fx.Fixed = Q(9)
    u: fx.Fixed = Q(3)
    v: fx.Fixed = Q(0)


def rows() -> Iterator[Row]:
    yield _loop()
    yield from _wide_state()
    yield from _cartpoles()
    yield from _arena()


def _loop() -> Row:
    @fx.jit(threads=1)
    def on_structs(sparks: Any) -> None:
        for spark in sparks:
            spark.u, spark.v = spark.u * _DRAG, spark.v * _DRAG - _DT
            spark.x, spark.y = spark.x + spark.u * _DT, max(spark.y + spark.v * _DT, 0)

    @fx.jit(threads=1)
    def on_arrays(x: Any, y: Any, u: Any, v: Any) -> None:
        for i in range(len(x)):
            u[i], v[i] = u[i] * _DRAG, v[i] * _DRAG - _DT
            x[i], y[i] = x[i] + u[i] * _DT, max(y[i] + v[i] * _DT, 0)

    sparks = fx.List(Spark, _ITEMS)
    for _ in range(_ITEMS):
        sparks.append(Spark())
    arrays = [getattr(sparks.columns, x).copy() for x in "xyuv"]
    contenders = {"structs": partial(on_structs, sparks), "arrays": partial(on_arrays, *arrays)}
    return Race(contenders, _ITEMS).row("a loop on structs", "structs", "arrays", ("at most", 1.1))


def _wide_state() -> Iterator[Row]:
    fields = {f"a{n}": Q.zeros(100) for n in range(_FIELDS)}
    annotations = {"__annotations__": dict.fromkeys(fields, fx.FixedArray)}
    struct: Any = fx.struct(type("Wide", (), fields | annotations))()
    plain = namedtuple("plain", fields)(**fields)
    contenders = {
        "fxjit": partial(fx.jit(lambda state: state.a0.fill(state.a29[0])), struct),
        "three arrays": partial(fx.jit(lambda a, b, c: a.fill(c[0])), *plain[:3]),
    }
    title = f"a struct of {_FIELDS} fields"
    yield Race(contenders, 1).row(f"{title}, a call", "fxjit", "three arrays", ("at most", 1))
    for function in sim.copy, sim.checksum:
        contenders = {"fxjit": partial(function, struct), "a NamedTuple": partial(function, plain)}
        race = Race(contenders, 1, same_bits=False)
        yield race.row(f"{title}, {function.__name__}", "fxjit", "a NamedTuple", ("at most", 1))


def _float_cartpoles(is_fast: bool) -> Callable[..., None]:
    names = "PUSH", "SWAY", "INERTIA", "GRAVITY", "DT", "FARTHEST", "STEEPEST", "NUDGE"
    push, sway, inertia, gravity, dt, farthest, steepest, nudge = (
        getattr(cartpole, x).to_float() for x in names
    )

    @njit(error_model="numpy", fastmath=is_fast)
    def step_all(state: Any, steps: Any, has_fallen: Any, actions: Any) -> None:
        x, speed, angle, spin = state
        for i in range(len(actions)):
            if has_fallen[i] or steps[i] == cartpole.MOST_STEPS:
                for part in range(4):
                    state[part, i] = np.random.uniform(-nudge, nudge)
                steps[i], has_fallen[i] = 0, False
                continue
            sin, cos = math.sin(angle[i]), math.cos(angle[i])
            shove = (push if actions[i] else -push) + sway * spin[i] ** 2 * sin
            turning = (gravity * sin - cos * shove) / (inertia - sway * cos**2)
            x[i] += speed[i] * dt
            speed[i] += (shove - sway * turning * cos) * dt
            angle[i] += spin[i] * dt
            spin[i] += turning * dt
            steps[i] += 1
            has_fallen[i] = abs(x[i]) > farthest or abs(angle[i]) > steepest

    state = np.zeros((4, _WORLDS)), np.zeros(_WORLDS, np.int32), np.ones(_WORLDS, bool)
    return partial(step_all, *state)


def _on_one_thread(function: Any, checks: bool) -> Any:
    return fx.jit(threads=1, checks=checks)(function.py_func)


def _each(step: Callable[[Any], None], inputs: Any) -> None:
    for row in inputs:
        step(row)


def _cartpoles() -> Iterator[Row]:
    actions = np.random.default_rng(8).integers(0, 2, (50, _WORLDS))
    steps = {"float64": _float_cartpoles(False), "float64, fastmath": _float_cartpoles(True)}
    targets: dict[str, Target] = {"checked": ("at least", 1.2), "unchecked": ("at least", 1.5)}
    for name in targets:
        step = _on_one_thread(cartpole.step_all, name == "checked")
        steps[name] = partial(step, cartpole.new_worlds(_WORLDS, 1))
    race = Race({x: partial(_each, y, actions) for x, y in steps.items()}, actions.size)
    best = min(("float64", "float64, fastmath"), key=race.nanoseconds)
    for name, target in targets.items():
        yield race.row(f"{_WORLDS:,} CartPoles, {name}", name, best, target)


def _in_pymunk() -> None:
    """The same bodies, friction and rounds. It has no players, rays or bot."""
    pymunk = import_module("pymunk")
    space = pymunk.Space()
    space.gravity, space.iterations = (0, physics.GRAVITY.y.to_float()), physics.ROUNDS
    space.collision_slop = physics.SLOP.to_float()
    for own in game.new_world().bodies:
        mass, moment = (
            1 / x.to_float() if x else math.inf for x in (own.inverse_mass, own.inverse_inertia)
        )
        kind = pymunk.Body.DYNAMIC if own.inverse_mass else pymunk.Body.STATIC
        body, half = pymunk.Body(mass, moment, kind), (own.half.x.to_float(), own.half.y.to_float())
        body.position = own.position.x.to_float(), own.position.y.to_float()
        shape = (
            pymunk.Circle(body, half[0])
            if own.shape is physics.Shape.CIRCLE
            else pymunk.Poly.create_box(body, (2 * half[0], 2 * half[1]))
        )
        shape.friction = math.sqrt(physics.FRICTION.to_float())  # it multiplies the two bodies'
        space.add(body, shape)
    for _ in range(_TICKS):
        space.step(physics.DT.to_float())


def _arena() -> Iterator[Row]:
    def match(step: Any) -> None:
        _each(partial(step, sim.copy(start)), inputs)

    start, inputs = game.new_world(), keys_at_random(_TICKS)
    targets: dict[str, Target] = {"checked": ("at most", 1.5), "unchecked": ("at most", 1.15)}
    contenders: dict[str, Contender | None] = {
        x: partial(match, _on_one_thread(game.step, x == "checked")) for x in targets
    }
    race = Race(contenders | {"pymunk": _in_pymunk if find_spec("pymunk") else None}, _TICKS)
    for name, target in targets.items():
        yield race.row(f"examples/arena, a tick, {name}", name, "pymunk", target)
