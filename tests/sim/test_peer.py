"""`Peer`, over simulated links."""

import json
import random
from functools import partial
from typing import NamedTuple

import numpy as np
import pytest

from fuzz.network import FRAME, Network, Weather, mix, new_mixer
from fuzz.targets import packets, peers
from fxjit import sim
from fxjit._cli import main

STORM = Weather(loss=0.3, latency=0.03, jitter=0.08, repeats=0.2)


def events(network, n):
    return [x[:3] for x in network.players[n].events]


@pytest.mark.parametrize("seed", range(24))
def test_any_match_ends_on_the_bits_of_an_offline_run(seed):
    peers.check(*peers.draw(random.Random(seed).randbytes(4 + seed % 7), None))


def test_no_packet_raises_and_no_damaged_one_counts():
    for seed in range(600):
        packets.check(*packets.draw(random.Random(seed).randbytes(2 + seed % 9), None))


def test_the_first_rows_are_zeros_and_a_row_is_not_taken_while_waiting():
    seen = []
    network = Network(
        2,
        Weather(latency=0),
        window=0,
        delays=(2, 1),
        step=lambda n: lambda state, rows: n or seen.append(rows.ravel().tolist()),
    )
    network.draw_row = iter([[n] for n in range(1, 99)]).__next__
    network.finish(4, 1)
    rows = [network.players[n].rows for n in (0, 1)]
    assert seen == [
        [0, 0],
        [0, *rows[1][1]],
        [*rows[0][2], *rows[1][2]],
        [*rows[0][3], *rows[1][3]],
    ]
    assert rows[0][2] == [5]  # the first two frames were spent waiting


def test_the_last_rows_of_a_player_who_drops_are_relayed():
    network = Network(4, Weather(loss=0.1))
    network.run(0.5)
    network.cut_until[3, 0] = network.cut_until[3, 1] = 99
    network.run(0.1)
    network.weather = Weather()
    network.frame()
    end = network.players.pop(3).game.tick
    network.finish(150, 3)
    assert [events(network, n) for n in range(3)] == [[("dropped", 3, end)]] * 3
    assert {x.game.confirmed_checksum for x in network.players.values()} == {
        network.offline(network.players[0], 150)
    }


def test_a_deaf_player_does_not_split_the_others_and_a_mute_one_is_told():
    for links, told in ([(0, 2), (1, 2)], False), ([(2, 0), (2, 1)], True):
        network = Network(3, Weather(latency=0.02))
        network.run(0.3)
        for link in links:
            network.cut_until[link] = 99
            network.run(0.1)
        network.run(4)
        ((kind, player, tick),) = events(network, 0)
        assert events(network, 1) == [(kind, player, tick)] == [("dropped", 2, tick)]
        assert (("dropped", 2, tick) in events(network, 2)) == told


def test_a_joiner_gets_a_megabyte_through_loss_while_the_others_play_on(tmp_path):
    start = partial(new_mixer, 2**20)
    network = Network(3, Weather(loss=0.1), start=start, delays=(0, 0, 3), timeout=5)
    network.run(0.5)
    with sim.Recorder(tmp_path / "back", start(), metadata={"who": 2}) as recorder:
        back = network.launch(2, recorder=recorder)
        drawn = back.game.state
        network.run(3)
        ((kind, _, joined),) = events(network, 2)
        assert (kind, min(back.rows), events(network, 0)[1]) == (
            "joined",
            joined + 3,
            ("joined", 2, joined),
        )
        assert network.players[0].game.tick > 0.75 * network.now / FRAME
        network.finish(250, 3)
    replay = sim.Replay(tmp_path / "back")
    assert (replay.first_tick, replay.last_tick, replay.metadata) == (joined, 250, {"who": 2})
    assert sim.verify(tmp_path / "back", mix, state_type=type(drawn)).ok
    assert sim.checksum(drawn) == network.offline(network.players[0], 250)


def test_a_desync_is_reported_once_with_its_first_tick_and_fields():
    Wide = NamedTuple("Wide", [(f"f{n}", object) for n in range(600)])

    def step(n):
        def run(state, inputs):
            state.f0[0] += 1
            state.f1[0] = state.f599[0] = n == 1 and state.f0[0] == 37  # it heals

        return run

    network = Network(3, STORM, start=lambda: Wide(*np.zeros((600, 1), int)), step=step, timeout=9)
    network.run(4)
    found = [sorted(network.players[n].events) for n in range(3)]
    assert found == [
        [("desync", other, 37, ["f1", "f599"]) for other in others] for others in ([1], [0, 2], [1])
    ]


@pytest.mark.parametrize("weather", [Weather(), STORM])
def test_after_a_desync_both_record_one_state_soon(tmp_path, capsys, weather):
    class Cloud(NamedTuple):
        x: object
        clock: object

    def step(n):
        def run(state, inputs):
            state.clock[0] += 1
            state.x[1:] += state.x[:-1] % 3 * (state.clock[0] > 150)  # an error spreads
            state.x[17] += n == 1 and state.clock[0] == 150

        return run

    def start():
        return Cloud(np.zeros(700, int), np.zeros(1, int))

    network, paths = Network(2, weather, start=start, step=step), [tmp_path / "a", tmp_path / "b"]
    with sim.Recorder(paths[0], start()) as a, sim.Recorder(paths[1], start()) as b:
        for n, recorder in enumerate([a, b]):
            network.launch(n, joining=False, recorder=recorder)
        network.finish(400, 30)
    assert main(["diff", *map(str, paths), "--json"]) == 1
    found = json.loads(capsys.readouterr().out)
    assert (found["tick"], found["differences"][0]["index"]) == (150, [17])
    assert 150 <= found["checkpoint"] <= 150 + 30


def test_short_rows_are_padded_and_long_ones_are_cut_into_packets():
    sizes = {}
    for width in 2, 1024:
        network, sizes[width] = Network(2, Weather(), width=width), []
        network.draw_row = lambda: [3, -4]
        network.on_packet = lambda sender, to, data, seen=sizes[width]: seen.append(len(data))
        network.finish(60, 2)
    assert sizes[2] == sizes[1024]
    network.weather = STORM
    network.draw_row = lambda: [network.chance.getrandbits(63) - 2**62 for _ in range(1024)]
    network.finish(100, 10)
    assert {x.game.confirmed_checksum for x in network.players.values()} == {
        network.offline(network.players[0], 100)
    }
    with pytest.raises(ValueError, match="shape"):
        network.players[0].peer.advance([0] * 1025)


def test_ahead_leaves_out_the_time_that_packets_take():
    network = Network(2, Weather(latency=0.05), window=20)
    network.run(1)
    assert [x.peer.ahead for x in network.players.values()] == [0, 0]
    for _ in range(6):
        network.players[0].peer.advance([0])
    network.run(0.5)
    assert [x.peer.ahead for x in network.players.values()] == [6, 0]


@pytest.mark.parametrize(
    ("players", "window", "options", "words"),
    [
        (9, 8, {}, "2 to 8 players"),
        (2, 0, {}, r"window \+ delay"),
        (2, 8, {"timeout": 0}, "timeout"),
        (2, 8, {"start_timeout": -1}, "start_timeout"),
        (2, 8, {"key": "one"}, "bytes"),
    ],
)
def test_bad_arguments(players, window, options, words):
    options = {"key": sim.deal_keys(2)[0]} | options
    with pytest.raises((ValueError, TypeError), match=words):
        sim.Peer(sim.Rollback(new_mixer(), mix, players, 1, window=window), 0, **options)
