"""The game for other languages: `fxjit export examples.skirmish.exported:skirmish -o client`."""

import numpy as np

import fxjit as fx
from examples.skirmish import game

skirmish = fx.Export("skirmish")
skirmish.add(game.step, game.new_world(), np.zeros((game.PLAYERS, *game.INPUT_SHAPE), np.int64))
