"""One player's process: a `Peer`, and a socket that is made to lose and delay packets."""

import heapq
import random
import socket
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from examples.skirmish import game
from examples.skirmish.gallery import Gallery
from fxjit import sim

_FRAME = 1 / 120  # seconds


class Match(NamedTuple):
    ticks: int
    delay: float  # seconds, give or take half
    loss: float
    desync: int | None
    folder: Path
    addresses: list[tuple[str, int]]

    def replay(self, player: int) -> Path:
        return self.folder / f"player{player}.fxr"


class BadSocket:
    def __init__(self, connection: socket.socket, match: Match) -> None:
        self.connection, self.match = connection, match
        self.held: list[tuple[float, int, bytes]] = []
        connection.setblocking(False)

    def exchange(self, peer: sim.Peer) -> None:
        now, match = time.monotonic(), self.match
        with suppress(BlockingIOError, ConnectionError):
            while True:
                peer.receive(self.connection.recv(2048), now)
        for to, packet in peer.packets(now):
            if random.random() >= match.loss:
                heapq.heappush(
                    self.held, (now + match.delay * random.uniform(0.5, 1.5), to, packet)
                )
        while self.held and self.held[0][0] <= now:
            _, to, packet = heapq.heappop(self.held)
            with suppress(BlockingIOError):
                self.connection.sendto(packet, match.addresses[to])


def play(
    match: Match,
    me: int,
    key: bytes,
    connection: socket.socket,
    confirmed: Any,
    gallery: Gallery,
    joining: bool,
) -> None:
    """`confirmed` shows every player's progress, so that all know when to stop."""

    def step(world: game.World, inputs: game.Ints) -> None:
        game.step(world, inputs)
        if me == 1 and world.tick == match.desync:  # as one stray float might
            world.units.columns.position[17, 0] += game.Q.ulp

    world, orders, link = (
        game.new_world(),
        game.orders(me, match.ticks),
        BadSocket(connection, match),
    )
    with sim.Recorder(
        match.replay(me), world, checkpoint_every=30, overwrite=True, metadata={"player": me}
    ) as recorder:
        rollback = sim.Rollback(
            world, step, game.PLAYERS, game.INPUT_SHAPE, predict=np.zeros_like, recorder=recorder
        )
        peer = sim.Peer(rollback, me, key=key, start_timeout=60, joining=joining)
        while min(confirmed) < match.ticks:
            link.exchange(peer)
            if rollback.tick < match.ticks and random.random() > peer.ahead / 10:
                peer.advance(orders[rollback.tick])
            for kind, player, tick, fields in peer.events():
                where = f", in {', '.join(fields)}" * bool(fields)
                print(
                    f"player {me} sees: {kind}, player {player} at tick {tick}{where}", flush=True
                )
            gallery.serve(rollback)
            confirmed[me] = rollback.confirmed_tick
            time.sleep(_FRAME)
