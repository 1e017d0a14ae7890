"""Matches with splits, one-way links, freezes, drops and rejoins. Once the network heals, all who
are left must soon play one match, and end on the bits of an offline run."""

import random
from collections.abc import Callable
from functools import partial

from fuzz.network import Network, Player, Weather, new_mixer
from fuzz.targets.common import Case, Layout

SECONDS_A_FORMAT = 10.0**6  # it uses none
TIMEOUT = 1.5
# After healing, as docs/protocol.md states: to find who is gone, and then to let each back in.
TIMEOUTS_TO_RECOVER, SECONDS_A_JOINER = 4, 3


def draw(data: bytes, layout: Layout) -> Case:
    """A seed, and then a number for each mishap."""
    return (random.Random(data[:4]).getrandbits(32),), list(data[4:12])


def check(what: tuple[int], mishaps: list[int]) -> None:
    network = _new_match(what[0])
    for mishap in mishaps:
        network.run(network.chance.choice([0, 0.03, 0.1, 0.3, 1, 2]))
        _MISHAPS[mishap % len(_MISHAPS)](network, mishap // len(_MISHAPS) % network.count)
    freezes = (x.frozen_until for x in network.players.values())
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
    return network


def _require_recovery(network: Network) -> None:
    """Whatever the past can still cause has happened by the end of the first wait."""
    network.run(TIMEOUTS_TO_RECOVER * TIMEOUT)
    deadline = network.now + SECONDS_A_JOINER * network.count
    while not all(
        x.plays_with(n) == (n in network.players)
        for x in network.players.values()
        for n in range(network.count)
    ):
        network.run(0.1)
        assert network.now < deadline, "the match does not come together again"


def _require_agreement(network: Network, last: int) -> None:
    survivors = list(network.players.values())
    wanted = {network.offline(x, last) for x in survivors if not x.joining}
    assert len(wanted | {x.game.confirmed_checksum for x in survivors}) == 1, "the bits differ"
    events = [event for x in network.all for event in x.events]
    assert not [x for x in events if x.kind in ("desync", "incompatible")]


def _is_spare(network: Network, player: Player | None) -> bool:
    """Whether the state outlives this process."""
    others = (x for x in network.players.values() if x is not player and x.plays_with(x.n))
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
    if _is_spare(network, network.players.get(n)):
        network.players.pop(n, None)


def _restart(network: Network, n: int) -> None:
    if _is_spare(network, network.players.get(n)):
        network.launch(n)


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
]
