"""All that the protocol asks of a `Rollback`. Ticks count from the match's first."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from fxjit.sim._rollback import Rollback
from fxjit.sim._rows import Row, padded
from fxjit.sim._state import Flat, as_stored, shaped_like


class Game:
    def __init__(self, rollback: Rollback[Any], origin: int) -> None:
        self._rollback, self.origin = rollback, origin
        self.players, self.window = rollback._players, rollback._window
        self.shape, self.width = rollback._shape, rollback._width
        self.field_names = [x.name for x in rollback._live.fields]
        self.state_bytes = sum(x.nbytes for x in rollback._live.arrays)
        self.as_row, self.may_advance = rollback._as_row, rollback._may_advance
        self.run_tick, self.settle = rollback._run_tick, rollback._settle
        self.raise_write_error = rollback._raise_write_error

    @property
    def tick(self) -> int:
        return self._rollback._tick - self.origin

    @property
    def has_begun(self) -> bool:
        game = self._rollback
        return bool(game._tick != game._first or game._rows or game._absences or game._on_confirmed)

    def checksums(self) -> bytes:
        return self._rollback._live.checksums()

    def add(self, player: int, tick: int, row: Row) -> None:
        self._rollback._add(player, self.origin + tick, row)

    def connect(self, player: int, tick: int) -> None:
        self._rollback.connect(player, self.origin + tick)

    def disconnect(self, player: int, tick: int) -> None:
        self._rollback.disconnect(player, self.origin + tick)

    def excuse(self, player: int, start: int, stop: int) -> None:
        self._rollback._excuse(player, range(self.origin + start, self.origin + stop))

    def on_confirmed(self, listener: Callable[[Sequence[Row], bytes], None]) -> None:
        """It gets the rows and the checksums of each tick."""
        self._rollback._on_confirmed = listener

    def record_state(self) -> None:
        """Of the tick that the listener is being told of."""
        if (recorder := self._rollback._recorder) is not None:
            recorder._attempt(recorder._keep_state)

    def confirmed_bytes(self) -> bytes:
        _, state = self._rollback._last_confirmed()
        return b"".join(as_stored(x).tobytes() for x in state.arrays)

    def copy_from(self, data: bytes | bytearray) -> "Copy":
        """Of what another's `confirmed_bytes` gave."""
        arrays, at, live = [], 0, self._rollback._live
        for model in live.arrays:
            stored = np.frombuffer(data, model.dtype.newbyteorder("<"), model.size, at)
            arrays.append(stored.astype(model.dtype).reshape(model.shape))
            at += model.nbytes
        return Copy(self._rollback, Flat(live.fields, arrays))

    def reset(self, tick: int, copy: "Copy") -> None:
        self._rollback._reset(self.origin + tick, copy.flat)


class Copy:
    """A state that runs beside the game's, on confirmed rows alone."""

    def __init__(self, rollback: Rollback[Any], flat: Flat) -> None:
        self._rollback, (self._state, self.flat) = rollback, shaped_like(rollback._state, flat)

    def step(self, rows: Sequence[Row]) -> None:
        game = self._rollback
        game._step(self._state, padded(rows, game._width, (game._players, *game._shape)))
