"""A whole match in simulated time, over links that lose, delay, reorder and repeat packets."""

import heapq
import random
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from itertools import count, permutations, product
from typing import Any, NamedTuple
from unittest.mock import patch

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

    def __init__(self, n: int, game: sim.Rollback[Any], peer: sim.Peer, joining: bool) -> None:
        self.n, self.game, self.peer, self.joining = n, game, peer, joining
        self.events: list[sim.Event] = []
        self.rows: dict[int, Any] = {}  # that were taken, by tick
        self.inbox: list[bytes] = []
        self.frozen_until = self.clock_error = 0.0
        self.is_leaving = False

    def plays_with(self, n: int) -> bool:
        """As far as its events say."""
        kinds = [x.kind for x in self.events if x.player == n and x.kind != "desync"]
        return kinds[-1] == "joined" if kinds else n != self.n or not self.joining

    def was(self, kind: str) -> bool:
        return any(x.kind == kind and x.player == self.n for x in self.events)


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
        start_timeout: float | None = None,
        rejoin: bool = False,
        keys: list[bytes] | None = None,
    ) -> None:
        """With `rejoin`, a player who is told that it was dropped comes back at once."""
        self.count, self.weather, self.chance = players, weather, random.Random(seed)
        self.start, self.step, self.width = start, step, width
        self.window, self.delays, self.rejoin = window, delays, rejoin
        self.timeout, self.start_timeout = timeout, start_timeout
        self.now, self.order = 0.0, count()
        self.keys, self.sessions = keys or sim.deal_keys(players), random.Random(seed)
        self.in_flight: list[tuple[float, int, int, bytes]] = []
        self.cut_until: defaultdict[tuple[int, int], float] = defaultdict(float)  # from, to
        self.on_packet: Callable[[int, int, bytes], object] = lambda sender, to, data: None
        self.on_arrival: Callable[[Player, bytes], object] = lambda player, data: None
        self.skips: Callable[[Player], bool] = lambda player: False
        self.draw_row: Callable[[], Any] = lambda: [
            self.chance.randrange(256) for _ in range(width)
        ]
        self.players: dict[int, Player] = {}
        self.twins: list[Player] = []  # more processes, in seats that have one
        self.all: list[Player] = []
        for player in range(players):
            self.launch(player, joining=False)

    def launch(self, n: int, joining: bool = True, **options: Any) -> Player:
        game = sim.Rollback(
            self.start(), self.step(n), self.count, self.width, window=self.window, **options
        )
        with patch("secrets.choice", self.sessions.choice):  # so that a seed gives one story
            peer = sim.Peer(
                game,
                n,
                key=self.keys[n],
                delay=self.delays[n],
                timeout=self.timeout,
                start_timeout=self.start_timeout,
                joining=joining,
            )
        self.players[n] = Player(n, game, peer, joining)
        self.all.append(self.players[n])
        return self.players[n]

    def launch_twin(self, n: int, joining: bool) -> Player:
        """Beside the seat's process. Both get its packets, and one that is dropped ends."""
        self.twins += [self.players[n]] if n in self.players else []
        return self.launch(n, joining)

    def seated(self, n: int) -> list[Player]:
        first = [self.players[n]] if n in self.players else []
        return first + [x for x in self.twins if x.n == n] if self.twins else first

    def split(self, parts: Sequence[Collection[int]], seconds: float) -> None:
        for a, b in permutations(parts, 2):
            for link in product(a, b):
                self.cut_until[link] = max(self.cut_until[link], self.now + seconds)

    def frame(self, last_tick: float = float("inf")) -> None:
        self.now += FRAME
        while self.in_flight and self.in_flight[0][0] <= self.now + 1e-9:
            _, _, to, data = heapq.heappop(self.in_flight)
            for player in self.seated(to):
                player.inbox.append(data)
        for player in [*self.players.values(), *self.twins]:
            if player.frozen_until <= self.now:
                self._play(player, last_tick)

    def _play(self, player: Player, last_tick: float) -> None:
        peer, now = player.peer, self.now + player.clock_error
        for data in player.inbox:
            peer.receive(data, now)
            self.on_arrival(player, data)
        player.inbox.clear()
        tick = player.game.tick
        if tick < last_tick and not self.skips(player) and peer.advance(row := self.draw_row()):
            player.rows[tick + peer.delay] = row
        for to, data in peer.packets(now):
            assert len(data) <= 1200
            self.on_packet(player.n, to, data)
            self._send(player.n, to, data)
        if events := peer.events():
            player.events += events
            has_twin = len(self.seated(player.n)) > 1
            if player.was("left") or (has_twin and player.was("dropped")):
                self.end(player)
            elif self.rejoin and player.was("dropped"):
                self.launch(player.n)

    def end(self, player: Player) -> None:
        others = [x for x in self.seated(player.n) if x is not player]
        self.twins = [x for x in self.twins if x.n != player.n] + others[1:]
        if others:
            self.players[player.n] = others[0]
        else:
            self.players.pop(player.n, None)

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
        (checksum,) = self.offline_runs(witness, last_tick)
        return checksum

    def offline_runs(self, witness: Player, last_tick: int) -> set[int]:
        """One for each choice of a single process, where several began the match in one seat."""
        starters = [
            [x.rows for x in self.all if x.n == n and x.rows and not x.joining] or [{}]
            for n in range(self.count)
        ]
        return {self._run_offline(witness, last_tick, x) for x in product(*starters)}

    def _run_offline(self, witness: Player, last_tick: int, first: Sequence[dict[int, Any]]) -> int:
        state = self.start()
        for tick in range(last_tick):
            inputs = np.zeros((self.count, self.width), np.int64)
            for n in range(self.count):
                changes = [x for x in witness.events if x.player == n and x.tick <= tick]
                if not changes or changes[-1].kind == "joined":
                    own = [x for x in self.all if x.n == n and changes and changes[-1] in x.events]
                    rows = own[-1].rows if own else {} if changes else first[n]
                    row = rows.get(tick, [])
                    inputs[n, : len(row)] = row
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
