"""`broadcast` and `Spectator`."""

import random
import tracemalloc
from contextlib import suppress
from functools import partial

import pytest

from fuzz.network import Network, Weather, mix, new_mixer
from fxjit import sim
from fxjit.sim import _broadcast
from tests.toy import Toy, endless_step, faulty_step, inputs_of, new_toy, record, step


def play(game, ticks):
    for tick in range(game.tick, game.tick + ticks):
        for player, row in enumerate(inputs_of(tick)):
            game.add_input(player, tick, row)
        game.advance()


def stream_of(first, last):
    game = sim.Rollback(new_toy(), step, 2, 1)
    play(game, first)
    broadcast = game.broadcast()
    play(game, last - first)
    broadcast.close()
    return broadcast.read()


def watch(spectator, data):
    with suppress(sim.ReplayError):
        spectator.receive(data)
    while spectator.advance():
        pass


def test_a_late_spectator_sees_each_confirmed_state_from_bytes_in_any_pieces(tmp_path):
    states, chance = record(tmp_path / "offline", 30), random.Random(1)
    game, spectator, everything = sim.Rollback(new_toy(), step, 2, 1), sim.Spectator(step), b""
    play(game, 10)
    broadcast = game.broadcast()
    assert (spectator.state, spectator.tick, spectator.advance()) == (None, None, False)
    for ticks in 0, 1, 7, 12:
        play(game, ticks)
        everything += (data := broadcast.read())
        while data:
            spectator.receive(data[: (size := chance.choice([0, 1, 5, 200]))])
            data = data[size:]
        assert spectator.behind == ticks
        while spectator.advance():
            assert sim.diff(spectator.state, states[spectator.tick]) == []
    game.advance()  # on predictions
    assert (broadcast.read(), spectator.tick, spectator.finished) == (b"", 30, False)
    broadcast.close()
    spectator.receive(last := broadcast.read())
    assert (spectator.finished, type(spectator.state), broadcast.read()) == (True, Toy, b"")
    (tmp_path / "seen").write_bytes(everything + last)
    assert sim.verify(tmp_path / "seen", step) == sim.Report(20)


def test_a_desync_names_its_tick_and_fields_and_stays():
    spectator = sim.Spectator(faulty_step)
    for data in stream_of(3, 12), b"":
        with pytest.raises(sim.DesyncError, match="tick 7, in position") as caught:
            watch(spectator, data)
        assert (caught.value.tick, caught.value.fields) == (7, ["position"])


def test_damage_anywhere_is_never_a_desync_or_a_finish():
    good = stream_of(0, 3)
    for at in range(len(good)):
        spectator = sim.Spectator(step)
        watch(spectator, good[:at] + bytes([good[at] ^ 4]) + good[at + 1 :])
        with pytest.raises(sim.ReplayError):
            spectator.receive(b"")
        assert not spectator.finished
    for junk in b"GET /", good + b"\0", good[:40] + bytes(2000):
        with pytest.raises(sim.ReplayError):
            sim.Spectator(step).receive(junk)


def test_a_spectator_holds_about_what_it_was_given():
    game, spectator = sim.Rollback(new_mixer(), lambda *_: 0, 8, 1024), sim.Spectator(mix)
    broadcast = game.broadcast()
    for player in range(8):
        game.disconnect(player, 0)
    for _ in range(2000):
        game.advance()
    data, claim = broadcast.read(), (2**30).to_bytes(4)
    tracemalloc.start()
    spectator.receive(data + b"\x93\xce" + claim + b"\xc6" + claim)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (spectator.behind, len(data) < 200_000, peak < 1_000_000) == (2000, True, True)


def test_a_broadcast_that_nobody_reads_stops_growing(monkeypatch):
    monkeypatch.setattr(_broadcast, "MOST_UNREAD", 1000)
    game, spectator = sim.Rollback(new_toy(), endless_step, 2, 1), sim.Spectator(endless_step)
    unread, read = game.broadcast(), game.broadcast()
    for _ in range(100):
        play(game, 1)
        watch(spectator, read.read())
    unread.close()
    watch(late := sim.Spectator(endless_step), unread.read())
    assert (spectator.tick, 5 < late.tick < 20, late.finished) == (100, True, False)


def test_a_joiners_broadcast_starts_where_it_joins():
    network = Network(3, Weather(loss=0.1), start=partial(new_mixer, 3000), width=20)
    network.run(0.5)
    back = network.launch(2)
    broadcast, spectator = back.game.broadcast(), sim.Spectator(mix)
    network.finish(150, 4)
    watch(spectator, broadcast.read())
    assert sim.checksum(spectator.state) == network.offline(network.players[0], 150)
