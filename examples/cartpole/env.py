"""Many worlds behind Gymnasium's interfaces. To import this registers "FixedCartPole-v0"."""

import os
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from examples.cartpole.world import MOST_STEPS, CartPole, Q, new_worlds, step_all, step_one
from fxjit import sim

NAME = "FixedCartPole-v0"


class CartPoles(VectorEnv[Any, Any, Any]):
    metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012

    def __init__(self, num_envs: int = 4096) -> None:
        self.num_envs, self.single_action_space = num_envs, gym.spaces.Discrete(2)
        self.single_observation_space = gym.spaces.Box(Q.min.to_float(), Q.max.to_float(), (4,))
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self._actions, self._tick = np.zeros((MOST_STEPS, num_envs), np.int8), 0  # in a ring

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.worlds = new_worlds(self.num_envs, int(self.np_random.integers(2**63)))
        return self._observations(), {}

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        if not self.action_space.contains(actions := np.asarray(actions)):
            raise ValueError(f"the actions are {self.num_envs} ints, each 0 or 1")
        self._actions[self._tick % MOST_STEPS] = actions
        step_all(self.worlds, self._actions[self._tick % MOST_STEPS])
        self._tick, columns = self._tick + 1, self.worlds.columns
        rewards, is_cut = (columns.steps > 0).astype(np.float32), columns.steps == MOST_STEPS
        return self._observations(), rewards, columns.has_fallen.copy(), is_cut, {}

    def _observations(self) -> Any:
        own = self.worlds.columns
        parts = [x.to_float() for x in (own.x, own.speed, own.angle, own.spin)]
        return np.stack(parts, axis=1, dtype=np.float32)

    def save_episode(self, n: int, path: str | os.PathLike[str]) -> None:
        """World n's episode so far, as a replay that `step_one` verifies."""
        world = CartPole(rng=self.worlds[n].first_rng)
        world.reset()
        with sim.Recorder(path, world, overwrite=True) as recorder:
            for tick in range(self._tick - self.worlds[n].steps, self._tick):
                inputs = self._actions[tick % MOST_STEPS, n : n + 1].astype(np.int64)
                step_one(world, inputs)
                recorder.record(inputs)


class OneCartPole(gym.Env[Any, Any]):
    """A batch of one, which is what Gymnasium's checker takes."""

    def __init__(self) -> None:
        self._batch = CartPoles(1)
        self.action_space = self._batch.single_action_space
        self.observation_space = self._batch.single_observation_space

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        return self._batch.reset(seed=int(self.np_random.integers(2**63)))[0][0], {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        observations, rewards, has_fallen, is_cut, _ = self._batch.step([action])
        return observations[0], float(rewards[0]), bool(has_fallen[0]), bool(is_cut[0]), {}


gym.register(NAME, entry_point=OneCartPole, vector_entry_point=CartPoles)  # type: ignore[arg-type]
