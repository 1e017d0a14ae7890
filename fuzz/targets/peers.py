"""Matches with splits, one-way links, freezes, drops, rejoins, two processes in a seat, and an
intruder. Once the network heals, all who are left must soon play one match, and end on the bits of
an offline run."""

import pickle
import random
from collections.abc import Callable
from functools import partial

from fuzz.intruder import RECEIVER, TRICKS, Intruder
from fuzz.network import Network, Player, Weather, new_mixer
from fuzz.targets.common import Case, Layout

SECONDS_A_FORMAT = 10.0**6  # it uses none
TIMEOUT = 1.5
# After healing, as docs/protocol.md states: to find who is gone, and then to let each back in.
TIMEOUTS_TO_RECOVER, SECONDS_A_JOINER = 4, 3

Arrivals = list[tuple[Player, bytes]]


def draw(data: bytes, layout: Layout) -> Case:
    """A seed, and then a number for each mishap."""
    return (random.Random(data[:4]).getrandbits(32),), list(data[4:12])


def check(what: tuple[int], mishaps: list[int]) -> None:
    network = _new_match(what[0])
    arrivals = _play_back_old_packets(network)
    for mishap in mishaps:
        network.run(network.chance.choice([0, 0.03, 0.1, 0.3, 1, 2]))
        _MISHAPS[mishap % len(_MISHAPS)](network, mishap // len(_MISHAPS) % network.count)
        _require_tricks_to_fail(network, arrivals)
    freezes = (x.frozen_until for x in [*network.players.values(), *network.twins])
    network.run(max(network.now, *network.cut_until.values(), *freezes) - network.now)
    _require_recovery(network)
    last = max(x.game.tick for x in network.players.values()) + 40
    network.finish(last, 30)
    _require_agreement(network, last)


def _new_match(seed: int) -> Network:
    chance = random.Random(seed)
    pick, players = chance.choice, chance.choice([2, 3, 3, 4, 4, 5, 8])
    weather = Weather(
        pick([0, 0.1, 0.3]), pick([0, 0.02, 0.08]), pick([0, 0.01, 0.1]), pick([0, 0.1])
    )
    window, width = pick([0, 2, 8, 20]), pick([1, 1, 3, 60, 1024])
    network = Network(
        players,
        weather,
        seed,
        start=partial(new_mixer, pick([1, 5000, 40_000])),
        width=width,
        window=window,
        delays=tuple(chance.randint(window == 0, 4) for _ in range(players)),
        timeout=TIMEOUT,
        rejoin=True,
    )

    def draw_row() -> list[int]:
        size = width if chance.random() < 0.05 else chance.randint(0, min(width, 3))
        return [chance.getrandbits(bits := pick([7, 64])) - 2 ** (bits - 1) for _ in range(size)]

    network.draw_row = draw_row
    for _ in range(pick([0, 0, 1, 3])):
        network.launch_twin(chance.randrange(players), joining=False)
    return network


def _play_back_old_packets(network: Network) -> Arrivals:
    """From now on, also those of the dead, and to processes that have taken another's place."""
    arrivals: Arrivals = []

    def note(player: Player, data: bytes) -> None:
        arrivals.append((player, data))
        if network.chance.random() < 0.2:
            _, old = network.chance.choice(arrivals)
            for other in network.seated(old[RECEIVER]):
                if other.frozen_until <= network.now:
                    other.peer.receive(old, network.now + other.clock_error)

    network.on_arrival = note
    return arrivals


def _require_tricks_to_fail(network: Network, arrivals: Arrivals) -> None:
    """Not one bit of any process may change, its clock included."""
    intruder, players = Intruder(network.keys, network.chance), network.players
    known = [data for player, data in arrivals if players.get(player.n) is player]
    before = [pickle.dumps(x.peer) for x in players.values()]
    for trick in TRICKS * 10 if known else ():
        to, data = trick(intruder, network.chance.choice(known[-network.chance.choice([0, 20]) :]))
        if to in players:
            players[to].peer.receive(data, network.now + 99)
    assert before == [pickle.dumps(x.peer) for x in players.values()], "a trick has worked"


def _require_recovery(network: Network) -> None:
    """Whatever the past can still cause has happened by the end of the first wait."""
    network.run(TIMEOUTS_TO_RECOVER * TIMEOUT)
    _end_twins_that_cannot_meet(network)
    deadline = network.now + SECONDS_A_JOINER * network.count
    while network.twins or not all(
        x.plays_with(n) == (n in network.players)
        for x in network.players.values()
        for n in range(network.count)
    ):
        network.run(0.1)
        assert network.now < deadline, "the match does not come together again"


def _end_twins_that_cannot_meet(network: Network) -> None:
    """Two in one seat do not hear each other. They need one who has a seat to itself to tell them
    apart, and who has not left them."""
    single = [n for n in network.players if len(network.seated(n)) == 1]
    for player in [*network.twins, *network.players.values()]:
        left = {x.player for x in player.events if x.kind == "left"}
        if len(network.seated(player.n)) > 1 and left >= set(single) and _is_spare(network, player):
            network.end(player)
            network.run(TIMEOUTS_TO_RECOVER * TIMEOUT)


def _require_agreement(network: Network, last: int) -> None:
    survivors = list(network.players.values())
    found = {x.game.confirmed_checksum for x in survivors}
    wanted = (network.offline_runs(x, last) for x in survivors if not x.joining)
    assert len(found) == 1, "the bits differ"
    assert all(found <= x for x in wanted), "the bits are not those of the rows"
    events = [event for x in network.all for event in x.events]
    assert not [x for x in events if x.kind in ("desync", "incompatible")]


def _is_spare(network: Network, player: Player | None) -> bool:
    """Whether the state outlives this process."""
    everybody = [*network.players.values(), *network.twins]
    others = (x for x in everybody if x is not player and x.plays_with(x.n))
    return any(
        not player or not player.plays_with(player.n) or _play_together(player, x) for x in others
    )


def _play_together(a: Player, b: Player) -> bool:
    return a.plays_with(b.n) and b.plays_with(a.n) and not b.is_leaving


def _span(network: Network) -> float:
    return TIMEOUT * network.chance.choice([0.2, 0.9, 1.05, 1.5, 3])


def _cut_one_way(network: Network, n: int) -> None:
    network.cut_until[n, network.chance.randrange(network.count)] = network.now + _span(network)


def _deafen_or_mute(network: Network, n: int) -> None:
    is_deaf = network.chance.random() < 0.5
    for other in range(network.count):
        network.cut_until[(other, n) if is_deaf else (n, other)] = network.now + _span(network)


def _split(network: Network, n: int) -> None:
    players, count = list(range(network.count)), 2 + n % 2
    network.chance.shuffle(players)
    network.split([players[at::count] for at in range(count)], _span(network))


def _kill(network: Network, n: int) -> None:
    """Its last rows reach only some."""
    for to in network.chance.sample(range(network.count), network.count // 2):
        network.cut_until[n, to] = max(network.cut_until[n, to], network.now + 0.2)
    network.run(network.chance.choice([0, 0.2]))
    if n in network.players and _is_spare(network, network.players[n]):
        network.end(network.players[n])


def _restart(network: Network, n: int) -> None:
    if _is_spare(network, network.players.get(n)):
        network.launch(n)


def _restart_without_joining(network: Network, n: int) -> None:
    if _is_spare(network, network.players.get(n)):
        network.launch(n, joining=False)


def _start_a_twin(network: Network, n: int) -> None:
    if _is_spare(network, network.players.get(n)):
        network.launch_twin(n, joining=network.chance.random() < 0.5)


def _to_a_process(mishap: Callable[[Network, Player], None]) -> Callable[[Network, int], None]:
    return lambda network, n: mishap(network, network.players[n]) if n in network.players else None


@_to_a_process
def _freeze(network: Network, player: Player) -> None:
    player.frozen_until = network.now + _span(network)


@_to_a_process
def _step_the_clock(network: Network, player: Player) -> None:
    player.clock_error += network.chance.choice([-10, 1, 10])


@_to_a_process
def _leave(network: Network, player: Player) -> None:
    if _is_spare(network, player):
        player.is_leaving = True
        player.peer.leave()


@_to_a_process
def _drop(network: Network, player: Player) -> None:
    """Half the time, the other does the same."""
    other = network.chance.choice([n for n in range(network.count) if n != player.n])
    player.peer.drop(other)
    if other in network.players and network.chance.random() < 0.5:
        network.players[other].peer.drop(player.n)


@_to_a_process
def _set_delay(network: Network, player: Player) -> None:
    player.peer.delay = network.chance.randint(network.window == 0, 9)


_MISHAPS = [
    *(_cut_one_way, _deafen_or_mute, _split, _split, _freeze, _step_the_clock),
    *(_kill, _restart, _restart, _leave, _drop, _set_delay),
    *(_restart_without_joining, _start_a_twin),
]
