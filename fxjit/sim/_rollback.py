"""Client-side prediction, with no transport of its own."""

import operator
from collections.abc import Callable, Sequence
from typing import Any, Generic

import numpy as np

from fxjit._arrays.chunks import Array
from fxjit.sim._sharing import require_separate
from fxjit.sim._state import Flat, State, Step, as_inputs, combined, shaped_like
from fxjit.sim._writing import Recorder

_REMEMBERED_TICKS = 4096  # confirmed ones, against which a repeated row can still be checked


class Rollback(Generic[State]):
    """Runs a copy of `state` up to `window` ticks ahead of the inputs, and corrects itself.

    `step` gets an array of shape `(players, *input_shape)`. A row that has not come yet is
    `predict(the player's row of the tick before)`: by default the same row, and at first zeros.
    Only confirmed ticks go to `recorder`, which must have been opened on the same state.
    """

    __module__ = "fxjit.sim"

    def __init__(
        self,
        state: State,
        step: Step[State],
        players: int,
        input_shape: int | Sequence[int],
        *,
        window: int = 8,
        predict: Callable[[Array], Any] | None = None,
        recorder: Recorder | None = None,
    ) -> None:
        if operator.index(players) < 1 or operator.index(window) < 0:
            raise ValueError(
                f"players is 1 or more and window 0 or more, not {players} and {window}"
            )
        self._live = require_separate(Flat.of(state)).copy()
        self._state = shaped_like(state, self._live)
        if recorder is not None and recorder._checksums != self._live.checksums():
            raise ValueError("the recorder's last state is not this one")
        self._step, self._predict, self._recorder = step, predict, recorder
        self._players, self._window = players, window
        self._shape = np.zeros(input_shape, np.int64).shape
        self._snapshots = [self._live.copy() for _ in range(window + 2)]  # by tick, in a ring
        self._rows: dict[int, dict[int, Array]] = {}  # that have come, by tick and player
        self._used: dict[int, Array] = {-1: np.zeros((players, *self._shape), np.int64)}
        self._tick = self._confirmed = 0
        self._right_until = 0  # the last tick not built on a prediction that is known to be wrong

    def add_input(self, player: int, tick: int, row: Any) -> None:
        """A player's input for a tick: early, late, out of order or repeated."""
        player, tick, row = operator.index(player), operator.index(tick), self._as_row(row)
        if not 0 <= player < self._players or tick < 0:
            raise ValueError(f"there is no player {player} of {self._players} at tick {tick}")
        if tick < self._confirmed - _REMEMBERED_TICKS:
            return
        known = self._rows.setdefault(tick, {}).setdefault(player, row)
        if known is not row:
            if known.tobytes() != row.tobytes():
                raise ValueError(f"player {player} sent both {known} and {row} for tick {tick}")
        elif tick < self._right_until and self._used[tick][player].tobytes() != row.tobytes():
            self._right_until = tick

    def advance(self) -> bool:
        """Runs one more tick. False if that would be more than `window` ahead: wait for input."""
        self._settle()
        would_be_confirmed = self._tick == self._confirmed and self._is_complete(self._tick)
        if self._tick - self._confirmed >= self._window and not would_be_confirmed:
            return False
        self._run_until(self._tick + 1)
        self._settle()
        return True

    @property
    def state(self) -> State:
        """At `tick`, given every input so far. It is for reading: the next step changes it."""
        self._settle()
        return self._state

    @property
    def tick(self) -> int:
        return self._tick

    @property
    def confirmed_tick(self) -> int:
        """The last tick that rests on no prediction."""
        self._settle()
        return self._confirmed

    @property
    def confirmed_checksum(self) -> int:
        return combined(self._snapshot(self.confirmed_tick).checksums())

    def _settle(self) -> None:
        if self._right_until < self._tick:
            self._live.overwrite(self._snapshot(self._right_until))
            self._run_until(self._tick)
        while self._confirmed < self._tick and self._is_complete(self._confirmed):
            if self._recorder is not None:
                self._recorder._record(
                    self._used[self._confirmed], self._snapshot(self._confirmed + 1)
                )
            del self._used[self._confirmed - 1]
            self._rows.pop(self._confirmed - _REMEMBERED_TICKS, None)
            self._confirmed += 1

    def _run_until(self, end: int) -> None:
        try:
            while (tick := self._right_until) < end:
                inputs = self._used[tick] = self._inputs(tick)
                self._step(self._state, inputs.copy())
                self._snapshot(tick + 1).overwrite(self._live)
                self._right_until, self._tick = tick + 1, max(self._tick, tick + 1)
        except BaseException:
            self._live.overwrite(self._snapshot(self._right_until))
            raise

    def _inputs(self, tick: int) -> Array:
        inputs, known = self._used[tick - 1].copy(), self._rows.get(tick, {})
        for player in range(self._players):
            if player in known:
                inputs[player] = known[player]
            elif self._predict is not None:
                inputs[player] = self._as_row(self._predict(inputs[player, ...].copy()))
        return inputs

    def _as_row(self, row: Any) -> Array:
        array = as_inputs(row).copy()
        if array.shape != self._shape:
            raise ValueError(f"a row has shape {self._shape}, not {array.shape}")
        return array

    def _is_complete(self, tick: int) -> bool:
        return len(self._rows.get(tick, ())) == self._players

    def _snapshot(self, tick: int) -> Flat:
        return self._snapshots[tick % len(self._snapshots)]
