"""A small game on structs."""

import enum

import numpy as np

import fxjit as fx

Q = fx.Q16_16
DT = Q("0.25")


class Kind(enum.Enum):
    ARROW, BOLT = 1, 2


@fx.struct
class Shot:
    """One that flies."""

    position: fx.Vec2 = fx.Vec2(Q(0), 0)
    is_hot: bool = False
    life: int = 5
    speed: fx.Fixed = Q(2)
    kind: Kind = Kind.ARROW
    size: int = np.uint8(1)

    def fly(self):
        self.position += fx.Vec2(self.speed, 0) * DT
        self.life -= 1


@fx.struct
class World:
    is_paused: bool = False
    shots: fx.List[Shot] = fx.List(Shot, 8)
    best: Shot = Shot(life=0)
    walls: np.ndarray = np.zeros((3, 5), bool)
    scores: fx.List[int] = fx.List(np.int16(0), 3)
    tick: int = 0
    rng: fx.Rng = fx.Rng(1)


@fx.jit(strict=True)
def step(world: World, inputs):
    if inputs[0, 0]:
        world.shots.append(Shot(speed=world.rng.below(9), kind=Kind.BOLT))
    for shot in world.shots:
        shot.fly()
        if shot.position.x > world.best.position.x:
            world.best = shot.copy()
    world.shots.keep(lambda shot: shot.life > 0)
    world.walls[world.tick % 3, 1] ^= True
    world.tick += 1


@fx.jit(strict=True)
def step_all(worlds: fx.List[World], inputs):
    for n, world in enumerate(worlds):
        step(world, inputs[n : n + 1])


def played(ticks=7):
    world = World()
    for _ in range(ticks):
        step.py_func(world, np.ones((1, 1), int))
    return world


def batch(count=3, capacity=5):
    worlds = fx.List(World, capacity)
    for n in range(count):
        worlds.append(World(rng=fx.Rng(n)))
    return worlds
