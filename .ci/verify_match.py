"""On another platform: the example game, which is an fx.jit program, follows the recorded match."""

import platform

import numpy as np

from examples.skirmish import game
from fxjit import sim

report = sim.verify("../match/player0.fxr", game.step)
print(f"on {platform.system()} {platform.machine()}:", report)
assert (report.ok, report.finished, report.ticks) == (True, True, 300)
inputs = np.zeros((game.PLAYERS, *game.INPUT_SHAPE), np.int64)
assert any(loop.lanes > 1 for loop in game.step.explain(game.new_world(), inputs).loops)
