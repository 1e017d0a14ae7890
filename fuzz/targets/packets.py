"""The packet reader. A damaged packet or an intruder's changes nothing, and none that a cheating
player sends in its own name can make it raise."""

import copy
import pickle
import random
from collections import Counter
from functools import cache
from typing import Any

from fuzz.intruder import KIND, RECEIVER, SENDER, TRICKS, Intruder, secret, tagged
from fuzz.network import Network, Weather, mix, new_mixer
from fuzz.targets.common import Case, Layout
from fxjit import sim
from fxjit.sim._net import wire

SECONDS_A_FORMAT = 10.0**6  # it uses none

Moment = tuple[dict[int, sim.Peer], bytes, float]


def draw(data: bytes, layout: Layout) -> Case:
    """The numbers come in twos: where, and what to XOR there."""
    how, moment, *edits = data.ljust(2, b"\0")[:14]
    return (("damage", "cut", "trick", "cheat", "cheat")[how % 5], moment + how // 5 * 256), edits


def check(what: tuple[str, int], numbers: list[int]) -> None:
    keys, moments = _moments()
    peers, good, now = moments[what[1] % len(moments)]
    data, to = bytearray(good), good[RECEIVER]
    for where, bits in zip(numbers[::2], numbers[1::2], strict=False):
        data[where % len(data)] ^= bits
    if what[0] == "cut" and numbers:
        del data[numbers[-1] % len(data) :]
    if what[0] == "trick":
        chance = random.Random(bytes(numbers))
        to, data[:] = chance.choice(TRICKS)(Intruder(keys, chance), good)
    if to not in peers:
        return
    peer = copy.deepcopy(peers[to])
    if what[0] == "cheat":
        peer.receive(tagged(data, secret(keys[good[SENDER]], to)), now)
        for later in 0.01, 5:
            peer.advance([1]), peer.packets(now + later), peer.events(), peer.ahead
        return
    if data == good and to == good[RECEIVER]:
        peer.receive(good, now)  # once, it counts
    before = pickle.dumps(peer)
    peer.receive(bytes(data), now + 1)
    assert pickle.dumps(peer) == before


def _drifting(state: Any, inputs: Any) -> None:
    mix(state, inputs)
    state.ballast[0] += state.clock[0] == 20


@cache
def _moments() -> tuple[list[bytes], list[Moment]]:
    """The keys, and a few packets of each kind, each with the players as they then were."""

    def keep(sender: int, to: int, data: bytes) -> None:
        seen[key := (data[KIND], to)] += 1
        if to in network.players and seen[key] in (1, 2, 4, 8, 16, 32):
            peers = {n: copy.deepcopy(x.peer) for n, x in network.players.items()}
            moments.append((peers, data, network.now))

    moments: list[Moment] = []
    seen: Counter[tuple[int, int]] = Counter()
    network = Network(
        3,
        Weather(),
        start=lambda: new_mixer(3000),
        step=lambda n: _drifting if n == 1 else mix,
        width=200,
    )
    network.draw_row = lambda: [2**62] * 200 if network.chance.random() < 0.1 else [1]
    network.on_packet = keep
    network.run(1)
    network.cut_until[2, 0] = 9
    network.run(0.1)
    network.launch(2)
    network.cut_until.clear()
    network.run(2)
    network.players[0].peer.drop(2)
    network.run(0.3)
    network.players[1].peer.leave()
    network.run(0.3)
    assert len({kind for kind, _ in seen}) == len(wire.KINDS)
    return network.keys, moments
