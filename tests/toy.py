"""A tiny simulation, for the tests of `fxjit.sim`."""

from typing import NamedTuple

import numpy as np
from numba import njit

import fxjit as fx
from fxjit import sim

Q = fx.Q16_16


class Toy(NamedTuple):
    position: fx.FixedArray
    score: np.ndarray
    alive: np.ndarray
    rng: fx.Rng


def new_toy():
    return Toy(
        Q.array([[1, "-2.5"], [3, 4]]), np.zeros(1, np.int16), np.ones(2, bool), fx.Rng(42, 54)
    )


@njit
def step(state: Toy, inputs):
    for player in range(2):
        push = state.rng.uniform(Q(0), 1) * inputs[player, 0]
        state.position[player, 0] += push - state.position[1 - player, 0] / 8
        state.alive[player] = state.position[player, 0] > 0
    state.score[0] += 1


endless_step = fx.jit(checks=False)(step.py_func)  # since its positions grow without end


def faulty_step(state: Toy, inputs):
    step(state, inputs)
    if state.score[0] == 7:
        state.position[1, 1] += Q.ulp


def inputs_of(tick):
    return np.array([[tick % 3], [tick % 5 - 2]], np.int64)


def record(path, ticks=12, step=step, inputs_of=inputs_of, checkpoint_every=5):
    """Returns the state at each tick."""
    state = new_toy()
    states = [sim.copy(state)]
    with sim.Recorder(path, state, checkpoint_every=checkpoint_every) as recorder:
        for tick in range(ticks):
            step(state, inputs_of(tick))
            recorder.record(inputs_of(tick))
            states.append(sim.copy(state))
    return states
