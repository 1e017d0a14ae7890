"""A game's confirmed ticks, as the bytes of a replay."""

from collections.abc import Callable
from typing import Any

from fxjit.sim._state import Flat
from fxjit.sim._writing import add_checkpoint, begin

MOST_UNREAD = 64 << 20  # bytes of ticks


class _Unread(list[bytes]):
    def write(self, data: Any, /) -> None:
        self.append(bytes(data))


class Broadcast:
    """What `Rollback.broadcast` returns. Its bytes are a replay file, and `Spectator` runs them."""

    __module__ = "fxjit.sim"

    def __init__(
        self,
        audience: list["Broadcast"],
        confirmed: Callable[[], tuple[int, Flat]],
        short_rows: bool,
    ) -> None:
        """It is in the audience for as long as it grows."""
        self._audience, self._confirmed, self._short_rows = audience, confirmed, short_rows
        self._begin()
        audience.append(self)

    def read(self) -> bytes:
        """The bytes that have been added since the last call. With more than 64 MiB of ticks
        unread, no more are added, and the replay ends unfinished."""
        self._confirmed()
        data, self._size, self._was_read = b"".join(self._unread), 0, True
        self._unread.clear()
        return data

    def close(self) -> None:
        """Finishes the replay, at the confirmed tick. `read` then gives the last of it."""
        tick, state = self._confirmed()
        if self in self._audience:
            self._audience.remove(self)
            if tick > self._first:
                add_checkpoint(self._frames, tick, state)
            self._frames.add("end", tick)

    def _begin(self) -> None:
        self._first, state = self._confirmed()
        self._unread, self._size, self._was_read = _Unread(), 0, False
        self._frames = begin(self._unread, state, self._first, short_rows=self._short_rows)

    def _add(self, packed_tick: bytes) -> None:
        if self._size > MOST_UNREAD:
            self._audience.remove(self)
        else:
            self._unread.append(frame := self._frames.framed(packed_tick))
            self._size += len(frame)

    def _start_again(self) -> None:
        """The game has jumped to another tick, which one replay cannot do."""
        if self._was_read:
            self._audience.remove(self)
        else:
            self._begin()
