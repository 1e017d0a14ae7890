"""Plays a match and records it. Then it verifies the replay in Python, and as exported C."""

import argparse
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import fxjit as fx
from examples.arena import game
from examples.arena.picture import picture
from fxjit import sim


def keys_at_random(ticks: int, seed: int = 7) -> NDArray[np.int64]:
    """Each player holds its keys for a third of a second or so."""
    rng, rows = fx.Rng(seed), np.zeros((ticks, 2, 1), np.int64)
    for tick, player in np.ndindex(ticks, 2):
        rows[tick, player] = rows[tick - 1, player] if rng.below(20) else rng.below(32)
    return rows


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m examples.arena", description=__doc__)
    parser.add_argument("--ticks", type=int, default=600)
    parser.add_argument("--out", type=Path, default=Path("arena"), metavar="FOLDER")
    options = parser.parse_args()
    if options.ticks < 0:
        parser.error("--ticks is 0 or more")
    options.out.mkdir(parents=True, exist_ok=True)
    world, replay = game.new_world(), options.out / "match.fxr"
    with sim.Recorder(replay, world, overwrite=True) as recorder:
        for inputs in keys_at_random(options.ticks):
            game.step(world, inputs)
            recorder.record(inputs)
    (options.out / "match.svg").write_text(picture(world))
    arena = fx.Export("arena")
    arena.add(game.step, world, np.zeros((2, 1), np.int64))
    arena.write(options.out)
    steps = {"Python": game.step, "C": arena.load().step}
    reports = {name: sim.verify(replay, step) for name, step in steps.items()}
    for name, report in reports.items():
        print(f"{name}: {f'checksum {sim.checksum(world)}' if report else report}")
    return 0 if all(reports.values()) else 1


if __name__ == "__main__":
    raise SystemExit(main())
