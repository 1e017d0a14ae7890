"""A few moments of a match, from its replay."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from examples.skirmish import game
from fxjit import sim

_COLOURS = np.array(["#0072b2", "#d55e00", "#009e73"])


def draw(replay: Path, ticks: int, picture: Path) -> None:
    figure = Figure(figsize=(14, 3.9), layout="constrained")
    for n, axes in enumerate(figure.subplots(1, 4)):
        tick = ticks * n // 3
        world = sim.load(replay, tick, step=game.step)
        units = world.units.columns
        axes.scatter(*units.position.to_float().T, s=4, c=_COLOURS[units.team])
        axes.scatter(*world.flags.to_float().T, s=120, c=_COLOURS, marker="*", edgecolors="black")
        counts = " v ".join(map(str, np.bincount(units.team, minlength=game.PLAYERS)))
        field = 0, game.SIZE
        axes.set(
            title=f"tick {tick}: {counts}", xlim=field, ylim=field, xticks=[], yticks=[], aspect=1
        )
    figure.savefig(picture, dpi=100)
