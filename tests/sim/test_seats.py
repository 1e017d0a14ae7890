"""Two processes in one seat never have their rows mixed."""

import pytest

from fuzz.intruder import HEAD, KIND
from fuzz.network import FRAME, Network, Weather

STORM = Weather(loss=0.3, latency=0.02, jitter=0.08, repeats=0.1)


def require_one_match(network):
    network.finish(last := max(x.game.tick for x in network.players.values()) + 30, 5)
    (found,) = {x.game.confirmed_checksum for x in network.players.values()}
    witness = next(x for x in network.players.values() if not x.joining)
    assert found in network.offline_runs(witness, last)
    assert not [x for player in network.all for x in player.events if x.kind == "desync"]


@pytest.mark.parametrize("players", [2, 4])
@pytest.mark.parametrize("seat", [0, 1])
@pytest.mark.parametrize("seconds", [0.1, 1])
def test_a_restart_without_joining_is_told_at_once_and_can_then_join(players, seat, seconds):
    network = Network(players, Weather(latency=FRAME), timeout=5)
    network.run(seconds)
    for _ in range(2):  # the second time, the seat is a joiner's
        again = network.launch(seat, joining=False)
        network.run(0.3)
        assert (again.events, again.game.confirmed_tick) == ([("dropped", seat, 0, [])], 0)
        network.launch(seat)
        network.run(1)
    kinds = [x[:2] for x in network.players[1 - seat].events]
    assert kinds == [("dropped", seat), ("joined", seat)] * 2
    require_one_match(network)


@pytest.mark.parametrize("seed", range(20))
def test_of_two_who_start_in_one_seat_all_play_with_the_same(seed):
    network = Network(2 + seed % 4, STORM, seed, timeout=5)
    twins = [network.players[seat := seed % 2], network.launch_twin(seat, joining=False)]
    network.run(1.5)
    twins.remove(network.players[seat])
    assert [x.events for x in twins] == [[("dropped", seat, 0, [])]]
    assert [x.events for x in network.players.values()] == [[]] * network.count
    require_one_match(network)
    twins[0].rows.clear()  # so that only the other's can give the checksum
    require_one_match(network)


def test_a_second_process_that_was_cut_off_does_not_take_the_match():
    network = Network(2, Weather())
    network.run(1)
    first, second = network.players[0], network.launch_twin(0, joining=False)
    for _ in range(90):
        second.peer.advance([1]), second.peer.packets(network.now)
        second.frozen_until, second.inbox = network.now + 2 * FRAME, []
        network.frame()
    network.run(1)
    assert [x[:2] for x in second.events] == [("dropped", 1), ("dropped", 0)]
    assert (first.events, network.players[1].events) == ([], [])


@pytest.mark.parametrize("seed", range(8))
def test_of_two_joiners_in_one_seat_one_stays(seed):
    network = Network(3 + seed % 2, STORM if seed > 1 else Weather(), seed, timeout=3)
    network.run(1)
    twins = [network.launch(1), network.launch_twin(1, joining=True)]
    network.run(7)
    assert sorted(x.plays_with(1) for x in twins) == [False, True]
    assert not network.twins
    require_one_match(network)


def test_a_joiner_does_not_take_anothers_admission_for_its_own():
    def stall(sender, to, data):
        if sender == 1 and data[KIND] == 5 and data[HEAD] == 3:  # a wish to be admitted
            network.cut_until[1, to] = first.frozen_until = network.now + 3

    network = Network(2, Weather())
    network.run(0.5)
    first, network.on_packet = network.launch(1), stall
    network.run(1.5)
    network.on_packet, second = lambda *_: None, network.launch_twin(1, joining=True)
    network.cut_until.clear()
    network.run(4)
    assert [x.kind for x in second.events] == ["joined", "dropped"]
    assert [x.kind for x in first.events] == ["joined"]
    require_one_match(network)


@pytest.mark.parametrize("old_session", [1, 2**31 - 1])
def test_a_player_can_leave_before_all_have_come_whatever_they_hear_first(old_session):
    network = Network(3, Weather(), start_timeout=60)
    old = Network(3, Weather(), keys=network.keys).players[1].peer
    old._wire.session = old_session
    network.players[2].inbox += [data for _, data in old.packets(0)]
    network.players[2].frozen_until, network.cut_until[1, 2] = 2, 9
    network.run(3 * FRAME)
    network.players[1].peer.leave()
    network.run(1)
    assert network.all[1].events == [("left", 1, 3, [])]
    require_one_match(network)
    assert [x.events for x in network.all] == [[("left", 1, 3, [])]] * 3


def test_the_opening_holds_nobody_up_where_the_window_covers_a_round_trip():
    network = Network(8, Weather(latency=4 * FRAME), window=8)
    network.run(1)
    assert {x.game.tick for x in network.all} == {60}
