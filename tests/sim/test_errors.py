"""A match outlives an error in a predicted tick, and a recorder that cannot write."""

import random
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pytest

from fuzz.network import Network, Weather, mix
from fxjit import sim


class Sum(NamedTuple):
    clock: Any
    total: Any


def new_sum():
    return Sum(np.zeros(1, np.int64), np.zeros(1, np.int64))


def share(state, inputs):
    """It has changed the state by the time that it divides."""
    state.clock[0] += 1
    state.total[0] += 60 // int(inputs[0, 0] - inputs[1, 0])


def numbers(state):
    return int(state.clock[0]), int(state.total[0])


def game_after(own_rows, **options):
    game = sim.Rollback(new_sum(), share, 2, 1, **options)
    for tick, row in enumerate(own_rows):
        game.add_input(0, tick, [row])
    return game


def test_an_error_in_a_predicted_tick_waits_for_the_rows():
    game = game_after([1, 0, 2])
    assert [game.advance() for _ in range(3)] == [True, False, False]
    assert (game.tick, numbers(game.state), numbers(game.confirmed_state)) == (1, (1, 60), (0, 0))
    game.add_input(1, 1, [0])  # the tick before is still a prediction
    assert not game.advance()
    game = game_after([1, 0, 2])
    game.advance(), game.advance()
    game.add_input(1, 1, [-2])
    assert (game.advance(), numbers(game.state)) == (True, (2, 60 + 30))


def test_an_error_while_running_again_leaves_the_last_prediction_on_show():
    game = game_after([1, 2, 3, 4])
    broadcast, spectator = game.broadcast(), sim.Spectator(share, state_type=Sum)
    assert all(game.advance() for _ in range(3))
    game.add_input(1, 0, [2])  # and so 2 - 2 in the next tick
    spectator.receive(broadcast.read())
    assert (game.advance(), game.tick, numbers(game.state)) == (False, 3, (3, 60 + 30 + 20))
    assert (numbers(game.confirmed_state), spectator.behind) == ((1, -60), 1)
    game.disconnect(1, 1)
    assert (game.advance(), numbers(game.state)) == (True, (4, -60 + 30 + 20 + 15))


@pytest.mark.parametrize("was_run", [False, True])
def test_an_error_in_a_confirmed_tick_is_raised_and_spoils_nothing(tmp_path, was_run):
    with sim.Recorder(tmp_path / "x", new_sum()) as recorder:
        game = game_after([1, 2, 3], recorder=recorder)
        assert all(game.advance() for _ in range(1 + 2 * was_run))
        game.add_input(1, 0, [0])
        game.add_input(1, 1, [2])
        if was_run:  # a game that has reached its last tick only looks
            with pytest.raises(ZeroDivisionError):
                _ = game.confirmed_tick
        for _ in range(2):
            with pytest.raises(ZeroDivisionError):
                game.advance()
            assert (game.confirmed_tick, numbers(game.confirmed_state)) == (1, (1, 60))
            assert numbers(game.state)[0] == game.tick == 1 + 2 * was_run
    assert sim.verify(tmp_path / "x", share, state_type=Sum) == sim.Report(1)


@pytest.mark.parametrize("seed", range(20))
def test_wrong_predictions_and_interrupts_never_show_in_a_confirmed_tick(seed):
    chance, interrupts = random.Random(seed), []

    def interrupted(state, inputs):
        share(state, inputs)
        if chance.random() < 0.1:
            interrupts.append(None)
            raise KeyboardInterrupt

    rows = [chance.sample(range(3), 2) for _ in range(30)]
    totals = np.cumsum([0] + [60 // (a - b) for a, b in rows])
    game, ticks = sim.Rollback(new_sum(), interrupted, 2, 1, window=1 + seed % 5), [0]
    while ticks[-1] < 20:
        tick, player = ticks[-1] + chance.randrange(4), chance.randrange(2)
        game.add_input(player, tick, [rows[tick][player]])
        with suppress(KeyboardInterrupt):
            before, interrupts[:] = game.tick, []
            assert before + game.advance() == game.tick == numbers(game.state)[0]
            ticks.append(game.confirmed_tick)
            assert numbers(game.confirmed_state) == (ticks[-1], totals[ticks[-1]])
            assert not interrupts


@pytest.mark.parametrize("delay", [0, 2])
def test_peers_play_through_errors_in_predicted_ticks_and_lose_no_row(delay):
    errors = []

    def fussy(state, inputs):
        """Every real row says which tick it is for, in threes."""
        tick = int(state.clock[0])
        mix(state, inputs)
        if tick >= delay and any(inputs[:, 0] != tick // 3 + 1):
            errors.append(tick)
            raise OverflowError

    def note_turn(player):
        network.draw_row = lambda: [(player.game.tick + delay) // 3 + 1, chance.randrange(99)]
        return chance.random() < 0.3

    chance, weather = random.Random(0), Weather(loss=0.2, jitter=0.05)
    network = Network(3, weather, step=lambda n: fussy, width=2, delays=(delay,) * 3)
    network.skips = note_turn
    network.finish(60, 20)
    assert (len(set(errors)) > 10, [x.events for x in network.all]) == (True, [[]] * 3)
    assert {x.game.confirmed_checksum for x in network.all} == {network.offline(network.all[0], 60)}


def test_each_peer_raises_an_error_in_a_confirmed_tick_from_advance_alone():
    def fails(state, inputs):
        if state.clock[0] == 20 and inputs.all():
            raise OverflowError
        mix(state, inputs)

    def advance(player):
        try:
            player.peer.advance([player.game.tick == 20])
        except OverflowError:
            raised.add((player.n, player.game.confirmed_tick))
        return True

    network, raised = Network(3, Weather(), step=lambda n: fails), set()
    network.skips = advance
    network.run(2)
    assert (raised, [x.events for x in network.all]) == ({(0, 20), (1, 20), (2, 20)}, [[]] * 3)


FULL_DISK = """
import errno, resource
from fuzz.network import Mixer, Network, Weather, mix, new_mixer
from fxjit import sim

def limit(size):
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, resource.getrlimit(resource.RLIMIT_FSIZE)[1]))

def recorder_with_room(size, ballast=1):
    limit(size)
    return sim.Recorder("x", new_mixer(ballast), checkpoint_every=7, overwrite=True)

def verified():
    report = sim.verify("x", mix, state_type=Mixer)
    assert report.ok and not report.finished
    return sim.Replay("x").last_tick
"""


@pytest.fixture
def with_a_full_disk(python, request):
    pytest.importorskip("resource")
    return lambda source: python(FULL_DISK + source, PYTHONPATH=str(request.config.rootpath))


def test_a_failed_write_is_raised_once_and_the_game_goes_on(with_a_full_disk):
    printed = with_a_full_disk("""
ends = set()
for size, ballast in [(x, 1) for x in range(400, 1200, 7)] + [(x, 20000) for x in (30000, 50000)]:
    for late in 0, 2:
        offline, errors = new_mixer(ballast), []
        with recorder_with_room(size, ballast) as recorder:
            game = sim.Rollback(new_mixer(ballast), mix, 1, 1, recorder=recorder)
            for tick in range(40):
                game.add_input(0, max(tick - late, 0), [max(tick - late, 0)])
                assert game.state.clock[0] == tick >= game.confirmed_state.clock[0]
                try:
                    game.advance()
                except OSError as error:
                    errors.append(error.errno)
        for tick in range(40 - late):
            mix(offline, game.state.clock * 0 + tick)
        assert (errors, game.confirmed_checksum) == ([errno.EFBIG], sim.checksum(offline))
        ends.add(verified())
print(ends >= set(range(3, 12)))

recorder = recorder_with_room(400)
game = sim.Rollback(new_mixer(), mix, 1, 1, recorder=recorder)
for tick in range(8):
    game.advance()
for tick in range(8):
    game.add_input(0, tick, [1])
try:
    print(game.confirmed_tick)
    recorder.close()
except OSError as error:  # no `advance` was left to raise it
    print(error.errno == errno.EFBIG)
""")
    assert printed.split() == ["True", "8", "True"]


def test_a_peer_plays_on_unrecorded_and_loses_no_row(with_a_full_disk):
    printed = with_a_full_disk("""
for joining in False, True:
    network, errors = Network(2, Weather()), 0
    network.run(joining)
    player = network.launch(1, joining, recorder=recorder_with_room(2000))
    if joining:
        limit(100)  # too little to start again
    for _ in range(2):
        try:
            network.finish(200, 5)
        except OSError:
            errors += 1
    offline = network.offline(network.players[0], 200)
    print(errors, player.game.confirmed_checksum == offline, joining or verified() > 10)
""")
    assert printed.splitlines() == ["1 True True"] * 2
