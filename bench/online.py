"""`Peer`, over simulated links with a round trip of 100 ms, at 60 ticks a second."""

import os
import tracemalloc
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from bench.harness import Race, Row
from examples.skirmish import game
from fuzz.network import FRAME, Network, Weather, new_mixer
from fxjit import sim

PLAYERS, TICKS, LATENCY = 4, 300, 3


def rows() -> Iterator[Row]:
    yield _overhead()
    network, sizes = Network(PLAYERS, Weather(), width=4), []
    network.on_packet = lambda sender, to, data: sizes.append(len(data))
    network.run(10)
    yield Row(
        "a packet, with 4-byte inputs", "1 byte", ("at most", 100), mean(sizes), measure="size"
    )
    yield _pacing()
    yield from _wide_rows()
    yield from _spectators()
    yield _joining()
    yield _memory()


def _overhead() -> Row:
    """Against the same Rollbacks, which are handed the same rows just as late."""
    start, orders = game.new_world(players=PLAYERS), [game.orders(n, TICKS) for n in range(PLAYERS)]

    def new_games() -> list[sim.Rollback[Any]]:
        return [
            sim.Rollback(start, game.step, PLAYERS, game.INPUT_SHAPE, predict=np.zeros_like)
            for _ in orders
        ]

    def with_peers() -> int:
        games, keys = new_games(), sim.deal_keys(PLAYERS)
        peers = [sim.Peer(x, n, key=keys[n]) for n, x in enumerate(games)]
        in_flight: deque[list[tuple[int, bytes]]] = deque([[]] * LATENCY)
        for tick in range(TICKS):
            for to, data in in_flight.popleft():
                peers[to].receive(data, tick * FRAME)
            in_flight.append([])
            for peer, own in zip(peers, orders, strict=True):
                peer.advance(own[tick])
                in_flight[-1] += peer.packets(tick * FRAME)
        return sim.checksum(games[0].state)

    def by_hand() -> int:
        games = new_games()
        for tick in range(TICKS):
            for me, rollback in enumerate(games):
                for player, own in enumerate(orders):
                    if (late := tick - LATENCY * (player != me)) >= 0:
                        rollback.add_input(player, late, own[late])
                rollback.advance()
        return sim.checksum(games[0].state)

    race = Race({"Peer": with_peers, "Rollback alone": by_hand}, PLAYERS * TICKS)
    return race.row("the example game, four players", "Peer", "Rollback alone", ("at most", 1.3))


def _pacing() -> Row:
    network, frames = Network(8, Weather(0.05, 2.5 * FRAME, 3 * FRAME)), 3600
    network.skips = lambda player: network.chance.random() < player.peer.ahead / 10
    network.run(frames * FRAME)
    lost = 100 - 100 * min(x.game.tick for x in network.all) / frames
    return Row(
        "8 paced players, 3 frames of jitter", "1% of ticks", ("at most", 1), lost, measure="loss"
    )


def _wide_rows() -> Iterator[Row]:
    sent, stored = [], []
    for width in 2, 1024:
        network, sizes = Network(PLAYERS, Weather(), width=width), list[int]()
        network.draw_row = lambda: [200, -3]
        network.on_packet = lambda sender, to, data: sizes.append(len(data))  # noqa: B023
        with TemporaryDirectory() as folder:
            with sim.Recorder(path := Path(folder, "replay"), new_mixer()) as recorder:
                network.launch(0, joining=False, recorder=recorder)
                network.run(10)
            sent.append(sum(sizes))
            stored.append(path.stat().st_size)
    for where, (narrow, wide) in {"packets": sent, "a file": stored}.items():
        title = f"two numbers in rows of 1,024: {where}"
        yield Row(title, "rows of two", ("at most", 1.25), wide / narrow, measure="size")


def _spectators() -> Iterator[Row]:
    """What they cost a game that reads each one's bytes in every tick. The example records its
    match, and so has each tick's checksums anyway."""
    start, orders = game.new_world(), [game.orders(n, TICKS) for n in range(game.PLAYERS)]

    def play(spectators: int, is_recorded: bool) -> int:
        with sim.Recorder(os.devnull, start, overwrite=True) as file:
            recorder = file if is_recorded else None
            rollback = sim.Rollback(start, game.step, game.PLAYERS, 2, recorder=recorder)
            broadcasts = [rollback.broadcast() for _ in range(spectators)]
            for tick in range(TICKS):
                for player, own in enumerate(orders):
                    rollback.add_input(player, tick, own[tick])
                rollback.advance()
                for broadcast in broadcasts:
                    broadcast.read()
        return rollback.confirmed_checksum

    for title, is_recorded in ("the example game", True), ("the same, not recorded", False):
        race = Race({str(n): partial(play, n, is_recorded) for n in (8, 0)}, TICKS)
        row = race.row(f"{title}, 8 spectators", "8", "0", ("at most", 1.05))
        yield replace(row, peer="none")


def _joining() -> Row:
    network = Network(PLAYERS, Weather(loss=0.1), start=partial(new_mixer, 2**20), timeout=5)
    network.run(1)
    began, tick, back = network.now, network.players[0].game.tick, network.launch(3)
    while not back.rows:
        network.frame()
    seconds = network.now - began
    ticks = network.players[0].game.tick - tick
    note = f"the others ran {ticks} ticks in those {seconds / FRAME:.0f} frames"
    return Row("1 MB to a joiner, through 10% loss", "1 s", ("at most", 5), seconds, note=note)


def _memory() -> Row:
    network, peaks = Network(2, Weather(loss=0.1)), []
    tracemalloc.start()
    for end in 10_000, 100_000:
        while network.players[0].game.tick < end:
            network.frame()
            for player in network.players.values():
                player.rows.clear()
        peaks.append(tracemalloc.get_traced_memory()[1])
    tracemalloc.stop()
    note = f"{peaks[1] / 1024:.0f} vs {peaks[0] / 1024:.0f} KiB"
    return Row(
        "two Peers, 100,000 ticks",
        "10,000 ticks",
        ("at most", 1.1),
        peaks[1] / peaks[0],
        note=note,
        measure="memory",
    )
