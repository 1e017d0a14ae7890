"""A match goes on, whoever comes, goes or falls silent."""

import random
from functools import partial

import pytest

from fuzz.network import FRAME, Network, Weather, new_mixer


def kinds(network, n):
    return [x[:2] for x in network.players[n].events]


def require_one_match(network, witness=0, seconds=5):
    last = max(x.game.tick for x in network.players.values()) + 30
    network.finish(last, seconds)
    assert all(a.plays_with(b) for a in network.players.values() for b in network.players)
    assert {x.game.confirmed_checksum for x in network.players.values()} == {
        network.offline(network.players[witness], last)
    }


def test_of_equal_parts_that_with_the_lowest_player_goes_on():
    network = Network(5, Weather(loss=0.1), timeout=5, rejoin=True)
    network.run(1)
    network.split([[1, 4], [2, 3], [0]], 8)
    network.run(14)
    assert [n for n, x in network.players.items() if not x.joining] == [1, 4]
    require_one_match(network, witness=1)


@pytest.mark.parametrize("frozen", [0, 1])
def test_one_of_two_freezes(frozen):
    network = Network(2, Weather(), timeout=5, rejoin=True)
    network.run(1)
    network.players[frozen].frozen_until = 9
    network.run(16)
    (witness,) = (n for n, x in network.players.items() if not x.joining)
    require_one_match(network, witness)


def test_of_two_with_a_one_way_link_one_stays_out():
    network = Network(4, Weather(), timeout=5, rejoin=True)
    network.run(1)
    network.cut_until[1, 0] = 99
    network.run(12)
    before = network.players[2].game.confirmed_tick
    network.run(20)
    assert kinds(network, 2) in ([("dropped", 0)], [("dropped", 1)])
    assert network.players[2].game.confirmed_tick - before == 1200


def test_a_download_outlasts_outages():
    network = Network(3, Weather(), start=partial(new_mixer, 10**7), window=2, timeout=5)
    network.skips = lambda player: round(network.now / FRAME) % 10  # a tick hashes 10 MB
    network.run(0.3)
    back = network.launch(2)
    while not back.rows:
        network.run(6.5)
        network.split([[2], [0, 1]], 1.5 * (not back.rows))
        network.run(1.5)
        assert network.now < 20
    assert kinds(network, 0) == [("dropped", 2), ("joined", 2)]


def test_a_joiner_catches_up_with_large_rows_over_a_slow_link():
    network, chance = Network(8, Weather(latency=0.1), width=128, window=20), random.Random(1)
    row = [chance.getrandbits(62) for _ in range(128)]
    network.draw_row = lambda: row
    network.run(0.3)
    back = network.launch(7)
    network.run(3)
    assert back.rows


def test_a_late_starter_has_the_start_timeout():
    for start_timeout, expected in (None, [("dropped", 1)]), (30, []):
        network = Network(2, Weather(), timeout=5, start_timeout=start_timeout)
        network.players[1].frozen_until = 6
        network.run(7)
        assert kinds(network, 0) == expected
    del network.players[1]
    network.run(5.2)
    assert kinds(network, 0) == [("dropped", 1)]


@pytest.mark.parametrize("seconds", [10, -10])
def test_a_step_in_one_clock_drops_nobody(seconds):
    network = Network(3, Weather(loss=0.3), timeout=5)
    for _ in range(5):
        network.run(0.5)
        network.players[1].clock_error += seconds
    require_one_match(network)
    assert [x.events for x in network.all] == [[]] * 3


@pytest.mark.parametrize(
    ("players", "latency", "jitter"), [(2, 0.03, 0.02), (6, 0.03, 3 * FRAME), (8, 0.04, 3 * FRAME)]
)
def test_pacing_as_the_manual_says_costs_a_healthy_match_under_a_hundredth(
    players, latency, jitter
):
    network = Network(players, Weather(0.05, latency, jitter))
    network.skips = lambda player: network.chance.random() < player.peer.ahead / 10
    network.run(20)
    assert min(x.game.tick for x in network.players.values()) > 0.99 * 1200


def test_pacing_takes_away_a_lead():
    network = Network(3, Weather(loss=0.05, latency=0.03), window=20)
    network.skips = lambda player: network.chance.random() < player.peer.ahead / 10
    network.players[2].frozen_until = 0.2
    network.run(3)
    ticks = [x.game.tick for x in network.players.values()]
    assert max(ticks) - min(ticks) <= 2


@pytest.mark.parametrize("players", [2, 4])
def test_a_leaver_goes_at_once_and_all_its_rows_count(players):
    network = Network(players, Weather(loss=0.2), delays=(0, 3, 0, 0), timeout=5)
    network.run(1)
    leaver = network.players[1]
    leaver.peer.leave()
    network.run(0.8)
    assert [x.events for x in network.all] == [[("left", 1, max(leaver.rows) + 1, [])]] * players
    assert not leaver.peer.advance([1])
    require_one_match(network)


def test_a_player_who_never_advances_can_be_dropped():
    network = Network(3, Weather(loss=0.1), timeout=5)
    network.skips = lambda player: player.n == 2
    network.run(1)
    network.players[1].peer.drop(2)
    network.run(1)
    assert [x.events for x in network.all] == [[("dropped", 2, 0, [])]] * 3
    del network.players[2]
    require_one_match(network)
    for player, words in (1, "leave"), (3, "no player 3"):
        with pytest.raises(ValueError, match=words):
            network.players[1].peer.drop(player)


@pytest.mark.parametrize("players", [2, 3, 5])
def test_of_two_who_drop_each_other_one_stays(players):
    network = Network(players, Weather(loss=0.1, jitter=0.03), seed=players, timeout=5)
    network.run(1)
    network.players[0].peer.drop(1)
    network.players[1].peer.drop(0)
    network.run(2)
    (out,) = (n for n, x in network.players.items() if x.was("dropped"))
    del network.players[out]
    require_one_match(network, witness=1 - out)


def test_a_new_delay_loses_no_row_and_repeats_none():
    seen = {}

    def step(state, inputs):
        seen[int(state.clock[0])] = int(inputs[1, 0])
        state.clock[0] += 1

    network = Network(2, Weather(), step=lambda n: step)
    player = network.players[1]
    network.draw_row = lambda: [len(player.rows) + 1]
    for delay in 0, 5, 2:
        player.peer.delay = delay
        network.run(10 * FRAME)
    network.finish(30, 1)
    assert list(seen.values()) == [*range(1, 11), *[0] * 5, *range(11, 26)]
    with pytest.raises(ValueError, match="delay"):
        player.peer.delay = 249
    assert player.peer.delay == 2


def test_a_player_who_left_and_came_back_in_a_smaller_part_is_told():
    network = Network(4, Weather(), rejoin=True)
    network.run(0.5)
    network.players[3].peer.leave()
    network.run(1)
    network.split([[0, 1], [2, 3]], 6)
    network.run(2)
    back = network.launch(3)
    network.run(1)
    del network.players[2]
    network.run(7)
    assert [x[0] for x in back.events if x.player == 3] == ["joined", "dropped"]
    require_one_match(network)


def test_two_pairs_who_lose_each_other_at_once_do_not_hold_the_match_for_ever():
    network = Network(4, Weather(), rejoin=True)
    network.run(0.5)
    network.split([[0], [3]], 1.5)
    network.split([[1], [2]], 1.5)
    network.run(8)
    require_one_match(network)
