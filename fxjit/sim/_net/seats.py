"""Who plays from when, and how the players come to agree on that.

A seat's phase only ever counts up: playing, leaving, gone, returning, playing again. In leaving and
returning, each player freezes a *mark*: the end of the rows that it holds, or a tick that it will
not confirm. Marks then rise to the highest. A player decides once every other has shown it the very
same table. By then none of them can come by a higher mark, since each ignores those who leave.
"""

from collections.abc import Sequence
from struct import Struct
from typing import NamedTuple

PLAYING, LEAVING, GONE, RETURNING = range(4)
_SEAT = Struct("<III")


class Seat(NamedTuple):
    phase: int = 0
    since: int = 0  # the tick of the last decision
    mark: int = 0

    @property
    def stage(self) -> int:
        return self.phase % 4

    def decided(self, tick: int) -> "Seat":
        return Seat(self.phase + 1, tick, tick)


Table = Sequence[Seat]


def view_of(table: Table) -> int:
    """Two players who have the same view, and an even one, have the same table."""
    return (2 * sum(x.phase for x in table) + any(x.phase % 2 for x in table)) % 2**16


def are_alike(a: Table, b: Table) -> bool:
    return all((x.phase, x.mark) == (y.phase, y.mark) for x, y in zip(a, b, strict=True))


def packed_table(table: Table) -> bytes:
    return b"".join(_SEAT.pack(*x) for x in table)


def table_in(tail: bytes, players: int) -> list[Seat] | None:
    if len(tail) != players * _SEAT.size:
        return None
    table = list(map(Seat._make, _SEAT.iter_unpack(tail)))
    return table if max(map(max, table)) < 2**31 else None
