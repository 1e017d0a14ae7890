"""Plays the example game in C#, and compares its checksum with Python's. It needs cc and Mono."""

import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from examples.skirmish import game
from examples.skirmish.exported import skirmish
from fxjit import sim

TICKS = 200


def main() -> int:
    world = game.new_world()
    with TemporaryDirectory() as folder:

        def run(*command: object) -> str:
            return subprocess.check_output(list(map(str, command)), cwd=folder, text=True)

        skirmish.write(folder)
        sim.save(Path(folder, "start.fxr"), world)
        (scratch,) = re.findall(r"SKIRMISH_SCRATCH (\d+)", Path(folder, "skirmish.h").read_text())
        run("cc", "-O2", "-shared", "-fPIC", "skirmish.c", "-o", "libskirmish.so")
        run("mcs", "-unsafe", Path(__file__).with_name("Game.cs"), "-out:Game.exe")
        theirs = int(run("mono", "Game.exe", "start.fxr", scratch, TICKS))
    for _ in range(TICKS):
        game.step(world, np.array([[100, 60], [0, 0], [0, 0]]))
    print(f"C#:     {theirs:016x}\nPython: {sim.checksum(world):016x}")
    return theirs != sim.checksum(world)


if __name__ == "__main__":
    sys.exit(main())
