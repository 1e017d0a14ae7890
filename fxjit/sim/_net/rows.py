"""One player's latest rows, and how they are cut to fit packets."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import repeat
from typing import NamedTuple

import msgpack

from fxjit.sim._net.wire import ROOM
from fxjit.sim._rows import Row, numbers_of, row_of

MOST_LEAD = 256  # of `window + delay`
KEPT = 4 * MOST_LEAD  # ticks: more than can lie between any two players
MOST_NUMBERS = 1024  # in a row
_MOST_PARTS = -(-(9 * MOST_NUMBERS + 4) // ROOM)
_REPEATS = 16  # packets a frame, beside those of the newest row
_LIST_BYTES = 3  # at most, before a list's items


class Batch(NamedTuple):
    """Rows from `first` on, or one part of a row that is too long for a packet."""

    first: int
    part: int
    parts: int
    data: bytes


class Rows:
    """It holds those from `start` to `end` without a gap."""

    def __init__(self, width: int, start: int) -> None:
        self.width, self.start, self.end = width, start, start
        self.held: list[Row] = []
        self.early: dict[int, Row] = {}  # that follow a gap
        self.parts: dict[int, dict[int, bytes]] = {}

    def append(self, row: Row) -> None:
        self.held.append(row)
        self.end += 1
        if self.end - self.start > 2 * KEPT:
            del self.held[:KEPT]
            self.start += KEPT

    def take(self, first: int, part: int, parts: int, data: bytes, limit: int) -> list[Row]:
        """Returns the rows that this adds at the end. Nothing is kept of ticks from `limit` on."""
        if parts > 1:
            if not self.end <= first < limit or not part < parts <= _MOST_PARTS:
                return []
            (have := self.parts.setdefault(first, {}))[part] = data
            if any(n not in have for n in range(parts)):
                return []
            data = b"".join(have[n] for n in range(parts))
        skipped = self.end - first if self.end > first else 0
        rows = rows_in(data, self.width, slice(skipped, limit - first)) if limit > first else None
        if not rows:
            return []
        if first > self.end or self.early or self.parts:
            self.early.update(enumerate(rows, first + skipped))
            rows = list(self._no_longer_early())
        for row in rows:
            self.append(row)
        return rows

    def forget_early(self) -> None:
        self.early, self.parts = {}, {}

    def batches(self, first: int, frame: int) -> list[Batch]:
        """What to send in this frame of the rows from `first` on: all of it, or if that is too
        much, the newest row and a share of the others that moves on with `frame`."""
        first = min(max(first, self.start), self.end)
        rows = list(map(_packed, self.held[first - self.start :]))
        if len(data := _listed(rows)) <= ROOM:
            return [Batch(first, 0, 1, data)]
        batches = list(_cut(first, rows))
        older, newest = batches[: -batches[-1].parts], batches[-batches[-1].parts :]
        if len(older) > _REPEATS:
            older = [older[(frame * _REPEATS + n) % len(older)] for n in range(_REPEATS)]
        return older + newest

    def _no_longer_early(self) -> Iterator[Row]:
        tick = self.end
        while tick in self.early:
            self.parts.pop(tick, None)
            yield self.early.pop(tick)
            tick += 1


def packed_rows(rows: Sequence[Row]) -> bytes:
    return _listed(list(map(_packed, rows)))


def rows_in(data: bytes | bytearray, width: int, which: slice = slice(None)) -> list[Row] | None:
    """None if it is malformed."""
    try:
        rows = msgpack.unpackb(data)
        return list(map(row_of, rows[which], repeat(width))) if type(rows) is list else None
    except ValueError:
        return None


@lru_cache(MOST_LEAD)
def _packed(row: Row) -> bytes:
    return msgpack.packb(numbers_of(row))  # type: ignore[no-any-return]


@lru_cache(64)
def _list_of(count: int) -> bytes:
    return msgpack.Packer().pack_array_header(count)  # type: ignore[no-any-return]


def _listed(packed: list[bytes]) -> bytes:
    return _list_of(len(packed)) + b"".join(packed)


def _cut(first: int, packed: list[bytes]) -> Iterator[Batch]:
    start, size = 0, _LIST_BYTES
    for stop, row in enumerate(packed, 1):
        size += len(row)
        if stop == len(packed) or size + len(packed[stop]) > ROOM:
            places = range(0, len(data := _listed(packed[start:stop])), ROOM)
            for part, at in enumerate(places):
                yield Batch(first + start, part, len(places), data[at : at + ROOM])
            start, size = stop, _LIST_BYTES
