"""A state in pieces, and then the inputs since, from one player to another who comes back."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from fxjit._arrays.chunks import Array
from fxjit.sim._net.audit import Ledger
from fxjit.sim._net.wire import ROOM, numbers_in, packed_numbers, size_of
from fxjit.sim._rollback import Rollback
from fxjit.sim._state import Flat, as_stored, shaped_like

_PIECES_A_SECOND = 1000
_BURST = 48  # pieces, so that a socket's buffer takes them
_IN_FLIGHT = 2048
_RESEND_SECONDS = 0.25
_MOST_PACKETS = 48  # of the history, in flight


class Upload:
    def __init__(self, phase: int, ledger: Ledger, state: Flat, now: float) -> None:
        self.phase, self.tick, self.chain = phase, ledger.tick, ledger.chain
        self.data = b"".join(as_stored(x).tobytes() for x in state.arrays)
        self.count = _piece_count(len(self.data))
        self.history: list[int] = []  # each confirmed tick's inputs, from the state on
        self.missing = self.numbers = self.arrived = 0  # as the other last said
        self.sent_at: dict[int, float] = {}
        self.best, self.progressed, self.filled = (0, 0), now, now - _BURST / _PIECES_A_SECOND

    def hear(self, numbers: int, missing: int, arrived: bytes, now: float) -> None:
        """`arrived` has a bit for each piece from the first `missing` one."""
        self.numbers, self.missing = min(numbers, len(self.history)), min(missing, self.count)
        self.arrived = int.from_bytes(arrived, "little")
        progress = self.missing + self.arrived.bit_count(), self.numbers
        if progress > self.best or progress == (self.count, len(self.history)):
            self.best, self.progressed = progress, now

    def pieces(self, now: float) -> Iterator[tuple[int, bytes]]:
        self.filled = max(self.filled, now - _BURST / _PIECES_A_SECOND)
        self.sent_at = {n: at for n, at in self.sent_at.items() if at > now - _RESEND_SECONDS}
        for n in range(self.missing, self.count)[:_IN_FLIGHT]:
            if self.filled >= now:
                return
            if n not in self.sent_at and not self.arrived >> n - self.missing & 1:
                self.sent_at[n], self.filled = now, self.filled + 1 / _PIECES_A_SECOND
                yield n, self.data[n * ROOM : (n + 1) * ROOM]

    def inputs(self) -> Iterator[tuple[int, bytes]]:
        """One packet at least, once the state is there."""
        first = self.numbers
        for _ in range(_MOST_PACKETS if self.missing == self.count else 0):
            numbers = self.history[first : first + ROOM]
            del numbers[ROOM // size_of(numbers) :]
            yield first, packed_numbers(numbers)
            if (first := first + len(numbers)) == len(self.history):
                return


class Download:
    """It runs a copy of the game on the inputs as they come."""

    def __init__(self, game: Rollback[Any], tick: int, chain: int) -> None:
        self.game, self.tick, self.chain = game, tick, chain
        self.data = bytearray(sum(x.nbytes for x in game._live.arrays))
        self.count = _piece_count(len(self.data))
        self.missing = self.arrived = self.numbers = 0
        self.early: dict[int, bytes] = {}  # packets of the history that follow a gap
        self.waiting: list[int] = []  # of a tick that is not yet whole
        self.ledger: Ledger | None = None  # once the state is there

    def take_piece(self, n: int, piece: bytes) -> None:
        size = len(self.data[n * ROOM : (n + 1) * ROOM])
        if not self.missing <= n < min(self.missing + _IN_FLIGHT, self.count) or len(piece) != size:
            return
        self.data[n * ROOM : n * ROOM + size] = piece
        self.arrived |= 1 << n - self.missing
        while self.arrived & 1:
            self.missing, self.arrived = self.missing + 1, self.arrived >> 1
        if self.missing == self.count:
            self.flat = Flat(self.game._live.fields, list(self._arrays()))
            self.state = shaped_like(self.game._state, self.flat)
            self.ledger, self.data = (
                Ledger(self.tick, self.chain, self.flat.checksums()),
                bytearray(),
            )

    def take_inputs(self, first: int, packed: bytes) -> None:
        assert self.ledger
        self.early[first] = packed
        for at in sorted(self.early)[::-1][:-_MOST_PACKETS]:
            del self.early[at]
        for at in sorted(self.early):
            if at <= self.numbers:
                self.waiting += (numbers := numbers_in(self.early.pop(at), self.numbers - at))
                self.numbers += len(numbers)
        shape = self.game._players, *self.game._shape
        while len(self.waiting) >= (size := math.prod(shape)):
            self.game._step(self.state, np.array(self.waiting[:size], np.int64).reshape(shape))
            self.ledger.add(self.flat.checksums())
            del self.waiting[:size]

    def arrivals(self) -> bytes:
        return self.arrived.to_bytes(-(-self.arrived.bit_length() // 8), "little")

    def _arrays(self) -> Iterator[Array]:
        at = 0
        for model in self.game._live.arrays:
            stored = np.frombuffer(self.data, model.dtype.newbyteorder("<"), model.size, at)
            yield stored.astype(model.dtype).reshape(model.shape)
            at += model.nbytes


def _piece_count(size: int) -> int:
    return max(-(-size // ROOM), 1)
