"""A pole on a cart, which an agent keeps upright by pushing left or right.

The model and its constants are those of Barto, Sutton and Anderson (1983), as Gymnasium has them.
"""

from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

import fxjit as fx

Q = fx.Q16_16

_CART, _POLE, _HALF_LENGTH = Fraction(1), Fraction("0.1"), Fraction("0.5")
PUSH = Q(10 / (_CART + _POLE))  # as an acceleration of the whole
SWAY = Q(_POLE * _HALF_LENGTH / (_CART + _POLE))
INERTIA, GRAVITY, DT = Q(_HALF_LENGTH * 4 / 3), Q("9.8"), Q("0.02")
FARTHEST, STEEPEST, NUDGE, MOST_STEPS = Q("2.4"), Q.pi / 15, Q("0.05"), 500


@fx.struct
class CartPole:
    x: fx.Fixed = Q(0)
    speed: fx.Fixed = Q(0)
    angle: fx.Fixed = Q(0)
    spin: fx.Fixed = Q(0)
    steps: int = np.int32(0)  # type: ignore[assignment]
    has_fallen: bool = True  # so that its first step begins an episode
    rng: fx.Rng = fx.Rng(0)
    first_rng: fx.Rng = fx.Rng(0)  # as the episode began

    def reset(self) -> None:
        self.first_rng = self.rng.copy()
        self.x, self.speed = self.rng.uniform(-NUDGE, NUDGE), self.rng.uniform(-NUDGE, NUDGE)
        self.angle, self.spin = self.rng.uniform(-NUDGE, NUDGE), self.rng.uniform(-NUDGE, NUDGE)
        self.steps, self.has_fallen = 0, False


def step(world: CartPole, action: int) -> None:
    """1 pushes to the right. After an episode's end, a step begins the next."""
    if world.has_fallen or world.steps == MOST_STEPS:
        world.reset()
        return
    sin, cos = fx.sin(world.angle), fx.cos(world.angle)
    shove = (PUSH if action else -PUSH) + SWAY * world.spin**2 * sin
    turning = (GRAVITY * sin - cos * shove) / (INERTIA - SWAY * cos**2)
    world.x += world.speed * DT
    world.speed += (shove - SWAY * turning * cos) * DT
    world.angle += world.spin * DT
    world.spin += turning * DT
    world.steps += 1
    world.has_fallen = abs(world.x) > FARTHEST or abs(world.angle) > STEEPEST


@fx.jit(strict=True, cache=True)
def step_all(worlds: fx.List[CartPole], actions: NDArray[np.int64]) -> None:
    for world, action in zip(worlds, actions, strict=False):
        step(world, action)


@fx.jit(strict=True, cache=True)
def step_one(world: CartPole, inputs: NDArray[np.int64]) -> None:
    """For a replay."""
    step(world, inputs[0])


def new_worlds(count: int, seed: int) -> fx.List[CartPole]:
    worlds = fx.List(CartPole, count)
    _seed(worlds, seed)
    return worlds


@fx.jit(strict=True, cache=True)
def _seed(worlds: fx.List[CartPole], seed: int) -> None:
    for n in range(worlds.capacity):
        worlds.append(CartPole(rng=fx.Rng(seed, stream=n)))
        worlds[n].reset()
