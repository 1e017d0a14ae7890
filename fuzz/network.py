"""A whole match in simulated time, over links that lose, delay, reorder and repeat packets."""

import heapq
import random
from collections import defaultdict
from collections.abc import Callable
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from fxjit import sim

FRAME = 1 / 60


class Mixer(NamedTuple):
    """Every input ever given shows in it."""

    total: Any
    clock: Any
    ballast: Any


def mix(state: Mixer, inputs: Any) -> None:
    state.total[0] = hash((int(state.total[0]), *inputs.ravel().tolist())) % 2**61
    state.clock[0] += 1
    state.ballast[state.total[0] % len(state.ballast)] ^= 1


def new_mixer(ballast: int = 1) -> Mixer:
    noise = np.random.default_rng(0).integers(0, 256, ballast, np.uint8)
    return Mixer(np.zeros(1, np.int64), np.zeros(1, np.int64), noise)


class Weather(NamedTuple):
    loss: float = 0
    latency: float = 0.05
    jitter: float = 0
    repeats: float = 0  # of packets, some of them seconds later


class Player:
    """One process. A player who comes back is a new one."""

    def __init__(self, game: sim.Rollback[Any], peer: sim.Peer, delay: int) -> None:
        self.game, self.peer, self.delay = game, peer, delay
        self.events: list[sim.Event] = []
        self.rows: dict[int, Any] = {}  # that were taken, by tick


class Network:
    def __init__(
        self,
        players: int,
        weather: Weather,
        seed: int = 0,
        *,
        start: Callable[[], Any] = new_mixer,
        step: Callable[[int], Callable[[Any, Any], object]] = lambda player: mix,
        width: int = 1,
        window: int = 8,
        delays: tuple[int, ...] = (0,) * 8,
        timeout: float = 1.0,
    ) -> None:
        self.count, self.weather, self.chance = players, weather, random.Random(seed)
        self.start, self.step, self.width = start, step, width
        self.window, self.delays, self.timeout = window, delays, timeout
        self.now, self.order = 0.0, count()
        self.in_flight: list[tuple[float, int, int, bytes]] = []
        self.cut_until: defaultdict[tuple[int, int], float] = defaultdict(float)  # from, to
        self.on_packet: Callable[[int, int, bytes], object] = lambda sender, to, data: None
        self.draw_row: Callable[[], Any] = lambda: [
            self.chance.randrange(256) for _ in range(width)
        ]
        self.players: dict[int, Player] = {}
        self.all: list[tuple[int, Player]] = []
        for player in range(players):
            self.launch(player, joining=False)

    def launch(self, n: int, joining: bool = True, **options: Any) -> Player:
        game = sim.Rollback(
            self.start(), self.step(n), self.count, self.width, window=self.window, **options
        )
        peer = sim.Peer(
            game, n, delay=self.delays[n], timeout=self.timeout, match=b"m", joining=joining
        )
        self.players[n] = Player(game, peer, self.delays[n])
        self.all.append((n, self.players[n]))
        return self.players[n]

    def frame(self, last_tick: float = float("inf")) -> None:
        self.now += FRAME
        while self.in_flight and self.in_flight[0][0] <= self.now + 1e-9:
            _, _, to, data = heapq.heappop(self.in_flight)
            if to in self.players:
                self.players[to].peer.receive(data, self.now)
        for n, player in self.players.items():
            tick, row = player.game.tick, self.draw_row()
            if tick < last_tick and player.peer.advance(row):
                player.rows[tick + player.delay] = row
            for to, data in player.peer.packets(self.now):
                assert len(data) <= 1200
                self.on_packet(n, to, data)
                self._send(n, to, data)
            player.events += player.peer.events()

    def run(self, seconds: float) -> None:
        for _ in range(round(seconds / FRAME)):
            self.frame()

    def finish(self, last_tick: int, seconds: float) -> None:
        """Until every player has confirmed it."""
        for _ in range(round(seconds / FRAME)):
            self.frame(last_tick)
            if all(x.game.confirmed_tick == last_tick for x in self.players.values()):
                return
        ticks = {n: (x.game.tick, x.game.confirmed_tick) for n, x in self.players.items()}
        raise AssertionError(f"the match stalls short of tick {last_tick}: {ticks}")

    def offline(self, witness: Player, last_tick: int) -> int:
        """The checksum that the rows give, for one who was there from the start, by its events."""
        state, lives = self.start(), defaultdict(list)
        for n, player in self.all:
            lives[n].append(player)
        for tick in range(last_tick):
            inputs = np.zeros((self.count, self.width), np.int64)
            for n in range(self.count):
                changes = [x for x in witness.events if x.player == n and x.tick <= tick]
                if not changes or changes[-1].kind == "joined":
                    own = [x for x in lives[n] if changes and changes[-1] in x.events]
                    rows = own[-1].rows if own else {} if changes else lives[n][0].rows
                    inputs[n] = rows.get(tick, 0)
            mix(state, inputs)
        return sim.checksum(state)

    def _send(self, sender: int, to: int, data: bytes) -> None:
        chance, weather = self.chance, self.weather
        if self.cut_until[sender, to] > self.now or chance.random() < weather.loss:
            return
        delays = [weather.latency + chance.random() * weather.jitter]
        delays += [chance.random() ** 4 * 4] * (chance.random() < weather.repeats)
        for delay in delays:
            heapq.heappush(self.in_flight, (self.now + delay, next(self.order), to, data))
