"""The simulation: units steer toward their player's flag, push each other apart, and fight."""

from typing import NamedTuple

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


class World(NamedTuple):
    position: fx.FixedArray
    velocity: fx.FixedArray
    heading: fx.FixedArray
    health: NDArray[np.int32]
    team: NDArray[np.int8]
    flags: fx.FixedArray
    clock: Ints
    rng: fx.Rng


def new_world(seed: int = 1, players: int = PLAYERS) -> World:
    rng, team = fx.Rng(seed), (np.arange(UNITS) % players).astype(np.int8)
    position = Q.zeros((UNITS, 2))
    for i, side in enumerate(team.tolist()):
        camp = Vec2(rng.uniform(Q(-85), -40), rng.uniform(Q(-45), 45))
        position[i] = camp.rotated(2 * Q.pi * side / players) + Vec2(Q(SIZE), SIZE) / 2
    return World(
        position,
        velocity=Q.zeros((UNITS, 2)),
        heading=2 * Q.pi * team / players,
        health=np.full(UNITS, 200, np.int32),
        team=team,
        flags=Q.full((players, 2), SIZE // 2),
        clock=np.zeros(1, np.int64),
        rng=rng,
    )


@fx.jit(cache=True, strict=True)
def step(world: World, inputs: Ints) -> None:
    for player in range(len(inputs)):
        x, y = inputs[player]
        if 0 < x < SIZE and 0 < y < SIZE:
            world.flags[player] = Vec2(Q(x), y)
    is_alive = world.health > 0
    for i in range(UNITS):
        if is_alive[i]:
            steer(world, i)
    # Sorted along x, a unit's neighbours come right after it. Ties keep their order.
    living = np.flatnonzero(is_alive)
    order = living[world.position[living, 0].argsort()]
    for n, i in enumerate(order):
        for j in order[n + 1 :]:
            apart = Vec2.at(world.position, j) - Vec2.at(world.position, i)
            if apart.x >= REACH:
                break
            if abs(apart.y) < REACH:
                meet(world, i, j, apart)
    for i in range(UNITS):
        if is_alive[i]:
            moved = Vec2.at(world.position, i) + Vec2.at(world.velocity, i) * DT
            world.position[i] = Vec2(fx.clamp(moved.x, 0, SIZE), fx.clamp(moved.y, 0, SIZE))
    world.clock[0] += 1


@fx.jit
def steer(world: World, i: int) -> None:
    way = Vec2.at(world.flags, world.team[i]) - Vec2.at(world.position, i)
    off_course = (fx.atan2(way.y, way.x) - world.heading[i] + Q.pi) % (2 * Q.pi) - Q.pi
    heading = (world.heading[i] + fx.clamp(off_course, -TURN, TURN)) % (2 * Q.pi)
    thrust = Vec2(fx.cos(heading), fx.sin(heading)) * (THRUST * DT)
    world.heading[i], world.velocity[i] = heading, Vec2.at(world.velocity, i) * DRAG + thrust


@fx.jit(inline="always")
def meet(world: World, i: int, j: int, apart: Vec2) -> None:
    distance = apart.length()
    if distance < TOUCH:
        push = apart.normalized() * (TOUCH - distance) * 4
        world.velocity[i] -= push
        world.velocity[j] += push
    if distance < REACH and world.team[i] != world.team[j]:
        world.health[i] -= world.rng.below(3)
        world.health[j] -= world.rng.below(3)


def orders(player: int, ticks: int) -> Ints:
    """What a player does, a row for each tick: now and then, a move of the flag."""
    rng, rows = fx.Rng(2024, stream=player), np.zeros((ticks, *INPUT_SHAPE), np.int64)
    for row in rows:
        if rng.below(25) == 0:
            row[:] = 60 + rng.below(80), 60 + rng.below(80)
    return rows
