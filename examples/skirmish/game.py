"""The simulation: units steer toward their player's flag, push each other apart, and fight."""

import numpy as np
from numpy.typing import NDArray

import fxjit as fx
from fxjit import Vec2

Q = fx.Q16_16
Ints = NDArray[np.int64]

PLAYERS = 3  # unless `new_world` is told otherwise
UNITS = 1000
SIZE = 200  # of the square field
INPUT_SHAPE = (2,)  # where a player moves their flag to, in whole units; (0, 0) leaves it

DT = Q("1/30")
TURN = Q("0.15")  # radians a tick
THRUST, DRAG = Q(24), Q("0.9")
TOUCH, REACH = Q(2), Q(3)


@fx.struct
class Unit:
    team: int = np.int8(0)  # type: ignore[assignment]
    position: Vec2 = Vec2(Q(0), 0)
    velocity: Vec2 = Vec2(Q(0), 0)
    heading: fx.Fixed = Q(0)
    health: int = np.int32(200)  # type: ignore[assignment]

    def steer(self, flag: Vec2) -> None:
        way = flag - self.position
        off_course = (fx.atan2(way.y, way.x) - self.heading + Q.pi) % (2 * Q.pi) - Q.pi
        self.heading = (self.heading + fx.clamp(off_course, -TURN, TURN)) % (2 * Q.pi)
        thrust = Vec2(fx.cos(self.heading), fx.sin(self.heading)) * (THRUST * DT)
        self.velocity = self.velocity * DRAG + thrust


@fx.struct
class World:
    units: fx.List[Unit] = fx.List(Unit, UNITS)
    flags: fx.FixedArray = Q.zeros((PLAYERS, 2))
    tick: int = 0
    rng: fx.Rng = fx.Rng(1)


def new_world(seed: int = 1, players: int = PLAYERS) -> World:
    world = World(flags=Q.full((players, 2), SIZE // 2), rng=fx.Rng(seed))
    for n in range(UNITS):
        camp = Vec2(world.rng.uniform(Q(-85), -40), world.rng.uniform(Q(-45), 45))
        heading = 2 * Q.pi * (n % players) / players
        position = camp.rotated(heading) + Vec2(Q(SIZE), SIZE) / 2
        world.units.append(Unit(n % players, position, heading=heading))
    return world


@fx.jit(cache=True, strict=True)
def step(world: World, inputs: Ints) -> None:
    units = world.units
    for player, (x, y) in enumerate(inputs):
        if 0 < x < SIZE and 0 < y < SIZE:
            world.flags[player] = Vec2(Q(x), y)
    for unit in units:
        unit.steer(Vec2.at(world.flags, unit.team))
    units.sort(key=lambda unit: unit.position.x)  # so a unit's neighbours come right after it
    for n, unit in enumerate(units):
        for other in units[n + 1 :]:
            apart = other.position - unit.position
            if apart.x >= REACH:
                break
            if abs(apart.y) < REACH:
                meet(unit, other, apart, world.rng)
    for unit in units:
        moved = unit.position + unit.velocity * DT
        unit.position = Vec2(fx.clamp(moved.x, 0, SIZE), fx.clamp(moved.y, 0, SIZE))
    units.keep(lambda unit: unit.health > 0)
    world.tick += 1


def meet(unit: Unit, other: Unit, apart: Vec2, rng: fx.Rng) -> None:
    distance = apart.length()
    if distance < TOUCH:
        push = apart.normalized() * (TOUCH - distance) * 4
        unit.velocity -= push
        other.velocity += push
    if distance < REACH and unit.team != other.team:
        unit.health -= rng.below(3)
        other.health -= rng.below(3)


def orders(player: int, ticks: int) -> Ints:
    """What a player does, a row for each tick: now and then, a move of the flag."""
    rng, rows = fx.Rng(2024, stream=player), np.zeros((ticks, *INPUT_SHAPE), np.int64)
    for row in rows:
        if rng.below(25) == 0:
            row[:] = 60 + rng.below(80), 60 + rng.below(80)
    return rows
