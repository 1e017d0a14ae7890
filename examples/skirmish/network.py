"""One player's process: a Rollback, fed through a bad link of our own making."""

import heapq
import random
import socket
import struct
import time
from contextlib import suppress
from multiprocessing.synchronize import Event
from pathlib import Path
from typing import NamedTuple

import numpy as np

from examples.skirmish import game
from fxjit import sim

# How many of the receiver's rows the sender has, and the tick of the first row that follows.
_HEADER = struct.Struct("<II")
_MOST_ROWS = 64
_PATIENCE = 120  # seconds


class Match(NamedTuple):
    ticks: int
    delay: float  # seconds, give or take half
    loss: float
    desync: int | None
    folder: Path

    def replay(self, player: int) -> Path:
        return self.folder / f"player{player}.fxr"


class BadLink:
    """Delays, reorders and drops what it sends."""

    def __init__(self, connection: socket.socket, delay: float, loss: float) -> None:
        self.connection, self.delay, self.loss = connection, delay, loss
        self.in_flight: list[tuple[float, bytes]] = []
        connection.setblocking(False)

    def send(self, packet: bytes) -> None:
        if random.random() >= self.loss:
            due = time.monotonic() + self.delay * random.uniform(0.5, 1.5)
            heapq.heappush(self.in_flight, (due, packet))

    def receive(self) -> list[bytes]:
        packets = []
        with suppress(BlockingIOError, ConnectionError):
            while self.in_flight and self.in_flight[0][0] <= time.monotonic():
                self.connection.send(heapq.heappop(self.in_flight)[1])
            while True:
                packets.append(self.connection.recv(2048))
        return packets


def play(match: Match, me: int, connection: socket.socket, done: list[Event]) -> None:
    def step(world: game.World, inputs: game.Ints) -> None:
        game.step(world, inputs)
        if me == 1 and world.clock[0] == match.desync:  # as one stray float might
            world.position[17, 0] += game.Q.ulp

    world, mine = game.new_world(), game.orders(me, match.ticks)
    link, heard_at = BadLink(connection, match.delay, match.loss), time.monotonic()
    received = acknowledged = 0
    with sim.Recorder(match.replay(me), world, checkpoint_every=30, overwrite=True) as recorder:
        rollback = sim.Rollback(
            world, step, game.PLAYERS, game.INPUT_SHAPE, predict=np.zeros_like, recorder=recorder
        )
        while not all(event.is_set() for event in done):
            for packet in link.receive():
                heard_at, (has, first) = time.monotonic(), _HEADER.unpack_from(packet)
                rows = np.frombuffer(packet, "<i8", offset=_HEADER.size).reshape(
                    -1, *game.INPUT_SHAPE
                )
                for tick, row in enumerate(rows, first):
                    rollback.add_input(1 - me, tick, row)
                received, acknowledged = max(received, first + len(rows)), max(acknowledged, has)
            if rollback.tick < match.ticks:
                rollback.add_input(me, rollback.tick, mine[rollback.tick])
                rollback.advance()
            if rollback.confirmed_tick == match.ticks:
                done[me].set()
            # Each packet repeats whatever has not been acknowledged, so a loss costs only time.
            unconfirmed = mine[acknowledged : min(rollback.tick, acknowledged + _MOST_ROWS)]
            link.send(_HEADER.pack(received, acknowledged) + unconfirmed.astype("<i8").tobytes())
            if time.monotonic() - heard_at > _PATIENCE:
                raise TimeoutError("the other player has gone quiet")
            time.sleep(0.002)
