import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule

from fxjit import sim
from tests.toy import inputs_of, new_toy, step

TICKS = 15


def checksums_without_delay():
    state = new_toy()
    yield sim.checksum(state)
    for tick in range(TICKS):
        step(state, inputs_of(tick))
        yield sim.checksum(state)


class AnyDelivery(RuleBasedStateMachine):
    @initialize(
        window=st.integers(0, 5),
        predict=st.sampled_from([None, np.zeros_like, lambda row: row + 1]),
    )
    def start(self, window, predict):
        self.folder = tempfile.TemporaryDirectory()
        self.path, self.window, self.delivered = Path(self.folder.name, "x"), window, set()
        self.recorder = sim.Recorder(self.path, new_toy(), checkpoint_every=4)
        self.rollback = sim.Rollback(
            new_toy(), step, 2, (1,), window=window, predict=predict, recorder=self.recorder
        )
        self.truth = list(checksums_without_delay())

    def complete_ticks(self):
        return next(t for t in range(TICKS + 1) if not {(0, t), (1, t)} <= self.delivered)

    @rule(player=st.integers(0, 1), ahead=st.integers(-2, 4))
    def deliver(self, player, ahead):
        tick = min(max(self.complete_ticks() + ahead, 0), TICKS - 1)
        self.rollback.add_input(player, tick, inputs_of(tick)[player])
        self.delivered.add((player, tick))

    @rule()
    def advance(self):
        tick = self.rollback.tick
        if tick < TICKS:
            may = tick + 1 - self.complete_ticks() <= self.window
            assert (self.rollback.advance(), self.rollback.tick) == (may, tick + may)

    @rule()
    def look(self):
        confirmed = min(self.complete_ticks(), self.rollback.tick)
        assert self.rollback.confirmed_tick == confirmed
        assert self.rollback.confirmed_checksum == self.truth[confirmed]

    def teardown(self):
        with self.folder, self.recorder:
            for tick in reversed(range(TICKS)):
                for player in 0, 1:
                    self.rollback.add_input(player, tick, inputs_of(tick)[player])
            while self.rollback.tick < TICKS:
                assert self.rollback.advance()
            assert sim.checksum(self.rollback.state) == self.truth[TICKS]
            self.recorder.close()
            assert sim.verify(self.path, step) == sim.Report(TICKS)
            assert sim.checksum(sim.load(self.path)) == self.truth[TICKS]


TestAnyDelivery = AnyDelivery.TestCase


def test_predictions():
    seen = []
    rollback = sim.Rollback(new_toy(), lambda state, inputs: seen.append(inputs.tolist()), 2, ())
    rollback.add_input(0, 1, 7)
    for _ in range(3):
        rollback.advance()
    assert seen == [[0, 0], [7, 0], [7, 0]]
    rollback.add_input(1, 0, 0)  # as predicted, so nothing is run again
    rollback.add_input(1, 1, 5)
    assert rollback.confirmed_tick == 0
    assert seen[3:] == [[7, 5], [7, 5]]


def test_bad_rows():
    rollback = sim.Rollback(new_toy(), step, 2, (1,))
    for player in 0, 1:
        rollback.add_input(player, 0, [3])
    rollback.advance()
    for arguments, cause in [
        ((0, 0, [4]), "sent both"),
        ((2, 1, [1]), "no player 2"),
        ((0, 1, [1, 2]), "shape"),
    ]:
        with pytest.raises(ValueError, match=cause):
            rollback.add_input(*arguments)


def test_disconnect_and_connect():
    seen = {}

    def noting(state, inputs):
        seen[100 + int(state.score[0])] = inputs.tolist()
        state.score[0] += 1

    rollback = sim.Rollback(new_toy(), noting, 2, (), tick=100)
    for tick in range(100, 106):
        rollback.add_input(0, tick, 1)
        rollback.add_input(1, tick + (tick > 100), 5)
        rollback.advance()
    assert rollback.confirmed_tick == 101
    rollback.connect(1, 101)  # which changes nothing
    rollback.add_input(1, 101, 6)
    with pytest.raises(ValueError, match="106 is confirmed"):
        rollback.disconnect(1, 103)
    rollback.disconnect(1, 106)
    rollback.connect(1, 108)
    for tick in range(106, 110):
        rollback.add_input(0, tick, 1)
        rollback.add_input(1, min(tick, 108), 7)
        rollback.advance()
    assert [seen[tick][1] for tick in range(100, 110)] == [5, 6, 5, 5, 5, 5, 0, 0, 7, 7]
    assert (rollback.tick, rollback.confirmed_tick) == (110, 109)
    assert [x.score[0] for x in (rollback.state, rollback.confirmed_state)] == [10, 9]
    with pytest.raises(ValueError, match="109 is confirmed"):
        rollback.connect(1, 107)
