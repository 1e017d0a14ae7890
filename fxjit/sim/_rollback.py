"""Client-side prediction, with no transport of its own."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, Generic

import numpy as np

from fxjit._values.loops.chunks import Array
from fxjit.sim._broadcast import Audience, Broadcast
from fxjit.sim._recorder import Recorder
from fxjit.sim._rows import Row, padded, trimmed
from fxjit.sim._sharing import require_separate
from fxjit.sim._state import Flat, State, Step, as_inputs, combined, shaped_like
from fxjit.sim._writing import first_tick

_REMEMBERED_TICKS = 4096  # confirmed ones, against which a repeated row can still be checked
_NEVER = 1 << 63


class Rollback(Generic[State]):
    """Runs a copy of `state` up to `window` ticks ahead of the inputs, and corrects itself.

    `step` gets an array of shape `(players, *input_shape)`. A row that has not come yet is
    `predict(the player's row of the tick before)`: by default the same row, and at first zeros.
    A row of one axis may be given short, and is padded with zeros.
    Only confirmed ticks go to `recorder`, which must have been opened on the same state and tick.

    An error that `step` raises in a predicted tick only holds the game until the rows are known.
    """

    __module__ = "fxjit.sim"

    _error: Exception | None = None  # of the step from `_right_until`
    _raised_at: int | None = None  # the tick of the last error that the caller has seen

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
        tick: int = 0,
    ) -> None:
        if operator.index(players) < 1 or operator.index(window) < 0:
            raise ValueError(
                f"players is 1 or more and window 0 or more, not {players} and {window}"
            )
        self._state, self._live = shaped_like(state, require_separate(Flat.of(state)))
        tick = first_tick(tick)
        if recorder is not None and recorder._checksums != self._live.checksums():
            raise ValueError("the recorder's last state is not this one")
        if recorder is not None and tick and recorder._tick != tick:
            raise ValueError(f"the recorder is at tick {recorder._tick}, not {tick}")
        self._step, self._predict, self._recorder = step, predict, recorder
        self._players, self._window = players, window
        self._shape = np.zeros(input_shape, np.int64).shape
        self._width = math.prod(self._shape)
        self._snapshots = [self._live.copy() for _ in range(window + 2)]  # by tick, in a ring
        self._on_confirmed: Callable[[Sequence[Row], bytes], None] | None = None  # and checksums
        self._audience = Audience((players, *self._shape))
        self._begin(tick)

    def add_input(self, player: int, tick: int, row: Any) -> None:
        """A player's input for a tick: early, late, out of order or repeated."""
        self._add(*self._checked(player, tick), self._as_row(row))

    def disconnect(self, player: int, tick: int) -> None:
        """From `tick` on the player's rows are zeros, whatever came, and nobody waits for them."""
        player, tick = self._checked(player, tick)
        self._excuse(player, range(tick, _NEVER))
        for rows in (rows for later, rows in self._rows.items() if later >= tick):
            rows.pop(player, None)

    def connect(self, player: int, tick: int) -> None:
        """From `tick` on the player's rows count again."""
        player, tick = self._checked(player, tick)
        self._replan(player, tick, self._absences_before(player, tick))

    def advance(self) -> bool:
        """Runs one more tick. False means wait for input: the game is `window` ticks ahead, or
        `step` has raised in a predicted tick. An error in a confirmed tick is raised.

        If the recorder fails, its error is raised once, after the tick. The game goes on without.
        """
        has_run = self._may_advance() and self._run_tick()
        self._raise_write_error()
        return has_run

    def broadcast(self) -> Broadcast:
        """Follows this game from its confirmed tick on, as the bytes of a replay file."""
        return Broadcast(self)

    @property
    def state(self) -> State:
        """At `tick`, given every input so far. It is for reading: the next step changes it.

        While `step` raises on the latest inputs, it stays as it was last predicted."""
        self._look()
        return self._state

    @property
    def tick(self) -> int:
        return self._tick

    @property
    def confirmed_tick(self) -> int:
        """The last tick that rests on no prediction."""
        self._look()
        return self._confirmed

    @property
    def confirmed_checksum(self) -> int:
        return combined(self._snapshot(self.confirmed_tick).checksums())

    @property
    def confirmed_state(self) -> State:
        """A copy of the state at `confirmed_tick`."""
        return shaped_like(self._state, self._snapshot(self.confirmed_tick))[0]

    def __setstate__(self, stored: dict[str, Any]) -> None:
        vars(self).update(stored)
        self._state, self._live = shaped_like(self._state, self._live)

    def _begin(self, tick: int) -> None:
        self._rows: dict[int, dict[int, Row]] = {}  # that have come, by tick and player
        self._absences: dict[int, list[range]] = {}  # by player
        self._used = {tick - 1: [b""] * self._players}
        self._first = self._tick = self._confirmed = tick
        self._is_settled, self._error = True, None
        self._right_until = tick  # the last tick not built on a prediction known to be wrong

    def _reset(self, tick: int, state: Flat) -> None:
        for flat in self._live, self._snapshot(tick):
            flat.overwrite(state)
        self._begin(tick)
        if self._recorder is not None:
            self._recorder._attempt(self._recorder._start_again, tick, self._snapshot(tick))
        for broadcast in self._audience[:]:
            broadcast._start_again()

    def _checked(self, player: int, tick: int) -> tuple[int, int]:
        player, tick = operator.index(player), operator.index(tick)
        if not 0 <= player < self._players or tick < 0:
            raise ValueError(f"there is no player {player} of {self._players} at tick {tick}")
        return player, tick

    def _add(self, player: int, tick: int, row: Row) -> None:
        is_old = tick < self._first or tick < self._confirmed - _REMEMBERED_TICKS
        if is_old or (player in self._absences and self._is_absent(player, tick)):
            return
        known, self._is_settled = self._rows.setdefault(tick, {}).setdefault(player, row), False
        if known != row:
            both = " and ".join(str(self._as_array(x)) for x in (known, row))
            raise ValueError(f"player {player} sent both {both} for tick {tick}")
        if self._confirmed <= tick < self._right_until and self._used[tick][player] != row:
            self._right_until = tick

    def _excuse(self, player: int, ticks: range) -> None:
        """`disconnect` and `connect` at once, so that nothing is confirmed between the two."""
        self._replan(player, ticks.start, [*self._absences_before(player, ticks.start), ticks])

    def _is_absent(self, player: int, tick: int) -> bool:
        return any(tick in span for span in self._absences.get(player, ()))

    def _absences_before(self, player: int, tick: int) -> list[range]:
        spans = (range(x.start, min(x.stop, tick)) for x in self._absences.get(player, ()))
        return [x for x in spans if x and x.stop > self._confirmed - _REMEMBERED_TICKS]

    def _replan(self, player: int, tick: int, absences: list[range]) -> None:
        """They differ from the player's old ones from `tick` on, if at all."""
        self._settle()
        confirmed, is_absent = self._confirmed, any(tick in x for x in absences)
        past = range(max(tick, self._first), confirmed)
        if any(self._is_absent(player, x) != is_absent for x in past):
            raise ValueError(f"that would change tick {tick + 1}, and {confirmed} is confirmed")
        self._absences[player], self._is_settled = absences, False
        self._right_until = min(self._right_until, max(tick, confirmed))

    def _may_advance(self) -> bool:
        self._settle()
        if self._error is not None:
            self._raise_if_confirmed(self._error)
            return False
        return self._tick - self._confirmed < self._window or (
            self._tick == self._confirmed and self._is_complete(self._tick)
        )

    def _run_tick(self) -> bool:
        self._is_settled = False
        self._settle(more_ticks=1)
        if self._error is not None:
            self._raise_if_confirmed(self._error)
        return self._error is None

    def _look(self) -> None:
        """A game at its last tick calls `advance` no more, and must still learn of an error. It
        learns once, and may then inspect the state."""
        self._settle()
        if self._error is not None and self._raised_at != self._confirmed:
            self._raise_if_confirmed(self._error)

    def _raise_if_confirmed(self, error: Exception) -> None:
        if self._confirmed == self._right_until and self._is_complete(self._confirmed):
            self._raised_at, self._is_settled = self._confirmed, False  # so the step is tried again
            raise error

    def _raise_write_error(self) -> None:
        if self._recorder is not None:
            self._recorder._raise_kept_error()

    def _settle(self, more_ticks: int = 0) -> None:
        """Runs what the inputs have changed, and confirms what it can. Errors of the step and the
        recorder are kept for `advance`, since this is called in the midst of other work."""
        if self._is_settled:
            return
        self._error = self._run_until(self._tick + more_ticks)
        while self._confirmed < self._right_until and self._is_complete(self._confirmed):
            if self._recorder is not None or self._on_confirmed or self._audience:
                self._announce(self._used[self._confirmed], self._snapshot(self._confirmed + 1))
            del self._used[self._confirmed - 1]
            self._rows.pop(self._confirmed - _REMEMBERED_TICKS, None)
            self._confirmed += 1
        self._is_settled = True

    def _announce(self, rows: list[Row], state: Flat) -> None:
        checksums = state.checksums()
        if self._recorder is not None:
            inputs = padded(rows, self._width, (self._players, *self._shape))
            self._recorder._attempt(self._recorder._record, inputs, state, checksums)
        if self._audience:
            self._audience.add(rows, checksums)
        if self._on_confirmed:
            self._on_confirmed(rows, checksums)

    def _last_confirmed(self) -> tuple[int, Flat]:
        self._settle()
        return self._confirmed, self._snapshot(self._confirmed)

    def _run_until(self, end: int) -> Exception | None:
        """Stops at an error of the step, and returns it."""
        try:
            if self._right_until < self._tick:
                self._live.overwrite(self._snapshot(self._right_until))
            while (tick := self._right_until) < end:
                rows = self._used[tick] = self._rows_at(tick)
                inputs = padded(rows, self._width, (self._players, *self._shape))
                try:
                    self._step(self._state, inputs)
                except Exception as error:
                    return error
                self._snapshot(tick + 1).overwrite(self._live)
                self._right_until, self._tick = tick + 1, max(self._tick, tick + 1)
        finally:
            if self._right_until < end:  # the state is half written, or at an earlier tick
                self._live.overwrite(self._snapshot(self._tick))
        return None

    def _rows_at(self, tick: int) -> list[Row]:
        rows, known = self._used[tick - 1].copy(), self._rows.get(tick, {})
        for player in range(self._players):
            if player in known:
                rows[player] = known[player]
            elif player in self._absences and self._is_absent(player, tick):
                rows[player] = b""
            elif self._predict is not None:
                rows[player] = self._as_row(self._predict(self._as_array(rows[player])))
        return rows

    def _as_row(self, row: Any) -> Row:
        array = as_inputs(row)
        is_short = array.ndim == len(self._shape) == 1 and len(array) < self._width
        if array.shape != self._shape and not is_short:
            raise ValueError(f"a row has shape {self._shape}, not {array.shape}")
        return trimmed(array)

    def _as_array(self, row: Row) -> Array:
        return padded([row], self._width, self._shape)

    def _is_complete(self, tick: int) -> bool:
        absent = sum(self._is_absent(x, tick) for x in self._absences) if self._absences else 0
        return len(self._rows.get(tick, ())) + absent == self._players

    def _snapshot(self, tick: int) -> Flat:
        return self._snapshots[tick % len(self._snapshots)]
