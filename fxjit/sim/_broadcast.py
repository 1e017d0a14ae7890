"""A game's confirmed ticks, as the bytes of a replay."""

import math
from collections.abc import Sequence
from typing import Any, Protocol

from xxhash import xxh3_64_intdigest

from fxjit.sim._frames import frame_before_hash
from fxjit.sim._records import check_fields, check_inputs
from fxjit.sim._rows import Row, joined, numbers_of
from fxjit.sim._state import Flat
from fxjit.sim._writing import add_checkpoint, begin, pack, wants_short_rows

MOST_UNREAD = 64 << 20  # bytes of ticks


class _Unread(bytearray):
    def write(self, data: Any, /) -> None:
        self.extend(memoryview(data))


class Audience(list["Broadcast"]):
    """Those of a game that still grow. A tick is packed once for all, and only its hash differs."""

    def __init__(self, shape: Sequence[int]) -> None:
        self.shape, self.width = shape, math.prod(shape[1:])
        self.has_short_rows = len(shape) > 1 and wants_short_rows(shape)

    def add(self, rows: Sequence[Row], checksums: bytes) -> None:
        stored = list(map(numbers_of, rows)) if self.has_short_rows else joined(rows, self.width)
        record = pack(("tick", self.shape, stored, checksums))
        frame = frame_before_hash(record)
        for broadcast in self[:]:
            frames, unread = broadcast._frames, broadcast._unread
            if len(unread) > broadcast._limit:
                self.remove(broadcast)
            else:
                chain = frames.chain = xxh3_64_intdigest(record, frames.chain)
                unread += frame + chain.to_bytes(8)


class _Game(Protocol):
    _audience: Audience
    _live: Flat
    _is_settled: bool

    def _settle(self) -> None: ...

    def _last_confirmed(self) -> tuple[int, Flat]: ...


class Broadcast:
    """What `Rollback.broadcast` returns. Its bytes are a replay file, and `Spectator` runs them."""

    __module__ = "fxjit.sim"

    def __init__(self, game: _Game) -> None:
        if not game._audience:
            check_fields(game._live.fields)
            check_inputs(game._audience.shape)
        self._game = game
        self._unread: _Unread
        self._begin()
        game._audience.append(self)

    def read(self) -> bytes:
        """The bytes that have been added since the last call. With more than 64 MiB of ticks
        unread, no more are added, and the replay ends unfinished."""
        if not self._game._is_settled:
            self._game._settle()
        data, self._limit, self._was_read = bytes(self._unread), MOST_UNREAD, True
        self._unread.clear()
        return data

    def close(self) -> None:
        """Finishes the replay, at the confirmed tick. `read` then gives the last of it."""
        tick, state = self._game._last_confirmed()
        if self in self._game._audience:
            self._game._audience.remove(self)
            if tick > self._first:
                add_checkpoint(self._frames, tick, state)
            self._frames.add("end", tick)

    def _begin(self) -> None:
        self._first, state = self._game._last_confirmed()
        self._unread, self._was_read = _Unread(), False
        short_rows = self._game._audience.has_short_rows
        self._frames = begin(self._unread, state, self._first, short_rows=short_rows)
        self._limit = len(self._unread) + MOST_UNREAD

    def _start_again(self) -> None:
        """The game has jumped to another tick, which one replay cannot do."""
        if self._was_read:
            self._game._audience.remove(self)
        else:
            self._begin()
