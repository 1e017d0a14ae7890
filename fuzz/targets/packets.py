"""The packet reader. A damaged packet changes nothing, and a forged one cannot make it raise."""

import copy
from collections import Counter
from functools import cache
from typing import Any

from xxhash import xxh3_64_digest, xxh3_64_intdigest

from fuzz.network import Network, Weather, mix, new_mixer
from fuzz.targets.common import Case, Layout
from fxjit import sim
from fxjit.sim._net import wire

SECONDS_A_FORMAT = 10.0**6  # it uses none


def draw(data: bytes, layout: Layout) -> Case:
    """The numbers come in twos: where, and what to XOR there."""
    how, moment, *edits = data.ljust(2, b"\0")[:14]
    return (("damage", "cut", "forge", "forge")[how % 4], moment + how // 4 * 256), edits


def check(what: tuple[str, int], numbers: list[int]) -> None:
    peer, good, now = _moments()[what[1] % len(_moments())]
    data = bytearray(good)
    for where, bits in zip(numbers[::2], numbers[1::2], strict=False):
        data[where % len(data)] ^= bits
    if what[0] == "cut" and numbers:
        del data[numbers[-1] % len(data) :]
    ours, twin = copy.deepcopy(peer), copy.deepcopy(peer)
    if what[0] == "forge":
        data[-8:] = xxh3_64_digest(data[:-8], xxh3_64_intdigest(b"m"))
    ours.receive(bytes(data), now)
    for later in 0.01, 5:
        stories = [
            (x.advance([1]), x.packets(now + later), x.events(), x.ahead) for x in (ours, twin)
        ]
        assert what[0] == "forge" or data == good or stories[0] == stories[1]


@cache
def _moments() -> list[tuple[sim.Peer, bytes, float]]:
    """A few packets of each kind, each with its receiver as that then was."""

    def drifting(state: Any, inputs: Any) -> None:
        mix(state, inputs)
        state.ballast[0] += state.clock[0] == 20

    def keep(sender: int, to: int, data: bytes) -> None:
        seen[key := (data[3], to)] += 1
        if to in network.players and seen[key] in (1, 2, 4, 8, 16, 32):
            moments.append((copy.deepcopy(network.players[to].peer), data, network.now))

    moments: list[tuple[sim.Peer, bytes, float]] = []
    seen: Counter[tuple[int, int]] = Counter()
    network = Network(
        3,
        Weather(),
        start=lambda: new_mixer(3000),
        step=lambda n: drifting if n == 1 else mix,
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
    return moments
