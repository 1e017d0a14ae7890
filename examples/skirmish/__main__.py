"""Three processes play a match over UDP on 127.0.0.1, and each records it. A fourth
comes late to watch, and leaves."""

import argparse
import multiprocessing
import socket
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from examples.skirmish import game
from examples.skirmish.gallery import Gallery, watch
from examples.skirmish.network import Match, play
from fxjit import sim


def run_players(match: Match, sockets: list[socket.socket], kill: int | None) -> bool:
    """Returns whether all came to the end."""
    context = multiprocessing.get_context("spawn")
    confirmed = context.Array("q", game.PLAYERS, lock=False)
    keys = sim.deal_keys(game.PLAYERS)  # as a lobby would, it gives each player only its own
    stage, seat = context.Pipe()

    def started(target: Any, *args: Any) -> Any:
        process = context.Process(target=target, args=args, daemon=True)
        process.start()
        return process

    def player(n: int, joining: bool = False) -> Any:
        gallery = Gallery(stage if n == 0 else None)
        return started(play, match, n, keys[n], sockets[n], confirmed, gallery, joining)

    with stage, seat:
        processes = [
            *map(player, range(game.PLAYERS)),
            started(watch, seat, confirmed, match.ticks),
        ]
    while any(x.is_alive() for x in processes) and not any(x.exitcode for x in processes):
        if kill is not None and confirmed[2] >= kill:
            processes[2].kill()
            processes[2].join()
            confirmed[2], kill = 0, None
            processes[2] = player(2, joining=True)
        time.sleep(0.005)
    return not any(x.exitcode for x in processes)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m examples.skirmish", description=__doc__)
    parser.add_argument("--ticks", type=int, default=600)
    parser.add_argument("--delay", type=float, default=0.02, metavar="SECONDS")
    parser.add_argument("--loss", type=float, default=0.2, metavar="FRACTION")
    parser.add_argument(
        "--desync", type=int, metavar="TICK", help="player 1 goes one bit wrong there"
    )
    parser.add_argument(
        "--kill", type=int, metavar="TICK", help="kill player 2 there, and start it again"
    )
    parser.add_argument("--out", type=Path, default=Path("match"), metavar="FOLDER")
    parser.add_argument("--draw", type=Path, metavar="FILE.png", help="needs matplotlib")
    options = parser.parse_args()
    if options.ticks < 0 or options.delay < 0 or not 0 <= options.loss < 1:
        parser.error("--ticks and --delay are 0 or more, and --loss is from 0 to below 1")
    if options.kill is not None and not 0 <= options.kill < options.ticks - 30:
        parser.error("--kill must leave more than 30 ticks to play")
    options.out.mkdir(parents=True, exist_ok=True)
    game.step(game.new_world(), np.zeros((game.PLAYERS, *game.INPUT_SHAPE), np.int64))  # compiles
    with ExitStack() as stack:
        sockets = [
            stack.enter_context(socket.socket(type=socket.SOCK_DGRAM)) for _ in range(game.PLAYERS)
        ]
        for end in sockets:
            end.bind(("127.0.0.1", 0))
        addresses = [x.getsockname() for x in sockets]
        match = Match(
            options.ticks, options.delay, options.loss, options.desync, options.out, addresses
        )
        if not run_players(match, sockets, options.kill):
            return 2
    checksums = [sim.checksum(sim.load(match.replay(n))) for n in range(game.PLAYERS)]
    for n, checksum in enumerate(checksums):
        print(f"player {n}: checksum {checksum:016x} at tick {match.ticks}, in {match.replay(n)}")
    if options.draw:
        from examples.skirmish.draw import draw

        draw(match.replay(0), match.ticks, options.draw)
    if len(set(checksums)) > 1:
        print(f"DESYNC. Find it with: fxjit diff {match.replay(0)} {match.replay(1)}")
        return 1
    print("in sync")
    return 0


if __name__ == "__main__":
    sys.exit(main())
