"""Runs 4,096 worlds, each with a linear policy of its own. It saves the longest episode that is
still going on, and verifies that alone. It needs Gymnasium."""

import argparse

import numpy as np

from examples.cartpole.env import CartPoles
from examples.cartpole.world import step_one
from fxjit import sim


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m examples.cartpole", description=__doc__)
    parser.add_argument("--out", default="episode.fxr", metavar="FILE")
    path, env = parser.parse_args().out, CartPoles(4096)
    observations, _ = env.reset(seed=1)
    weights = np.random.default_rng(1).normal(size=observations.shape)
    for _ in range(400):
        observations, *_ = env.step(((observations * weights).sum(axis=1) > 0).astype(np.int64))
    env.save_episode(best := env.worlds.columns.steps.argmax(), path)
    is_same = sim.verify(path, step_one).ok and sim.checksum(sim.load(path)) == sim.checksum(
        env.worlds[best]
    )
    print(f"world {best} has balanced for {env.worlds[best].steps} steps")
    print(f"{path} {'replays it exactly' if is_same else 'DIFFERS from it'}")
    return 0 if is_same else 1


if __name__ == "__main__":
    raise SystemExit(main())
