"""Two processes play a match over UDP on 127.0.0.1, and each records it."""

import argparse
import multiprocessing
import socket
import sys
from pathlib import Path

import numpy as np

from examples.skirmish import game
from examples.skirmish.network import Match, play
from fxjit import sim


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m examples.skirmish", description=__doc__)
    parser.add_argument("--ticks", type=int, default=600)
    parser.add_argument("--delay", type=float, default=0.02, metavar="SECONDS")
    parser.add_argument("--loss", type=float, default=0.2, metavar="FRACTION")
    parser.add_argument(
        "--desync", type=int, metavar="TICK", help="player 1 goes one bit wrong there"
    )
    parser.add_argument("--out", type=Path, default=Path("match"), metavar="FOLDER")
    parser.add_argument("--draw", type=Path, metavar="FILE.png", help="needs matplotlib")
    options = parser.parse_args()
    if options.ticks < 0 or options.delay < 0 or not 0 <= options.loss < 1:
        parser.error("--ticks and --delay are 0 or more, and --loss is from 0 to below 1")
    match = Match(options.ticks, options.delay, options.loss, options.desync, options.out)
    match.folder.mkdir(parents=True, exist_ok=True)
    game.step(
        game.new_world(), np.zeros((game.PLAYERS, *game.INPUT_SHAPE), np.int64)
    )  # compiles once

    context = multiprocessing.get_context("spawn")
    done = [context.Event(), context.Event()]
    with socket.socket(type=socket.SOCK_DGRAM) as a, socket.socket(type=socket.SOCK_DGRAM) as b:
        for end in a, b:
            end.bind(("127.0.0.1", 0))
        a.connect(b.getsockname())
        b.connect(a.getsockname())
        players = [
            context.Process(target=play, args=(match, n, end, done)) for n, end in enumerate((a, b))
        ]
        for player in players:
            player.start()
        for player in players:
            player.join()
    if any(player.exitcode for player in players):
        return 2

    checksums = [sim.checksum(sim.load(match.replay(n))) for n in range(game.PLAYERS)]
    for n, checksum in enumerate(checksums):
        print(f"player {n}: checksum {checksum:016x} at tick {match.ticks}, in {match.replay(n)}")
    if options.draw:
        from examples.skirmish.draw import draw

        draw(match.replay(0), match.ticks, options.draw)
    if checksums[0] != checksums[1]:
        print(f"DESYNC. Find it with: fxjit diff {match.replay(0)} {match.replay(1)}")
        return 1
    print("in sync")
    return 0


if __name__ == "__main__":
    sys.exit(main())
