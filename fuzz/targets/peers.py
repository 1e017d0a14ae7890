"""Matches with drops, rejoins and one-way links. Each must end on the bits of an offline run."""

import random
from functools import partial

from fuzz.network import Network, Weather, new_mixer
from fuzz.targets.common import Case, Layout

SECONDS_A_FORMAT = 10.0**6  # it uses none
_TIMEOUT = 1.5


def draw(data: bytes, layout: Layout) -> Case:
    """A seed, and then a number for each mishap."""
    return (random.Random(data[:4]).getrandbits(32),), list(data[4:12])


def check(what: tuple[int], mishaps: list[int]) -> None:
    chance = random.Random(what[0])
    pick, players = chance.choice, chance.choice([2, 3, 3, 4, 4, 5, 8])
    weather = Weather(
        pick([0, 0.1, 0.3]), pick([0, 0.02, 0.08]), pick([0, 0.01, 0.1]), pick([0, 0.1])
    )
    window = pick([0, 2, 8, 20])
    network = Network(
        players,
        weather,
        what[0],
        start=partial(new_mixer, pick([1, 5000, 40_000])),
        width=pick([1, 1, 3, 60]),
        window=window,
        delays=tuple(chance.randint(window == 0, 4) for _ in range(players)),
        timeout=_TIMEOUT,
    )
    witness = pick(range(players))  # who never leaves
    others = [n for n in range(players) if n != witness]
    for mishap in mishaps:
        network.run(pick([0, 0.03, 0.1, 0.3, 1, 2]))
        victim = others[mishap // 8 % len(others)]
        if mishap % 8 < 2:  # for less than it takes to be dropped, even right after another
            link = pick([(a, b) for a in range(players) for b in range(players) if a != b])
            if network.cut_until[link] < network.now - _TIMEOUT / 2:
                network.cut_until[link] = network.now + chance.uniform(0, _TIMEOUT / 3)
        elif mishap % 8 < 5:  # its last rows reach only some
            for to in chance.sample(range(players), players // 2):
                network.cut_until[victim, to] = max(
                    network.cut_until[victim, to], network.now + 0.2
                )
            network.run(pick([0, 0.2]))
            network.players.pop(victim, None)
        else:
            network.launch(victim)
    while not all(x.game.tick for x in network.players.values()):
        network.frame()
        assert network.now < 90, "a player never gets in"
    last = max(x.game.tick for x in network.players.values()) + 40
    network.finish(last, 60)
    wanted = network.offline(network.players[witness], last)
    for n, player in network.players.items():
        assert player.game.confirmed_checksum == wanted, f"player {n} ends on other bits"
        assert not [x for x in player.events if x.kind in ("desync", "incompatible")]
