"""Who plays from when, and how the players come to agree on that.

A seat's phase only ever counts up: playing, leaving, gone, returning, playing again. In leaving and
returning, each player freezes a *mark*: the end of the rows that it holds, or a tick that it will
not confirm. Marks then rise to the highest. A player decides once every other has shown it the very
same table. By then none of them can come by a higher mark, since each ignores those who leave.
"""

from collections.abc import Collection, Sequence
from struct import Struct
from typing import NamedTuple

PLAYING, LEAVING, GONE, RETURNING = range(4)
SILENT, DROPPED, LEFT = range(3)  # why a player goes. The highest that anybody knows of counts
_SEAT = Struct("<IIIB")


class Seat(NamedTuple):
    phase: int = 0
    since: int = 0  # the tick of the last decision
    mark: int = 0
    cause: int = SILENT

    @property
    def stage(self) -> int:
        return self.phase % 4

    @property
    def life(self) -> int:
        """Tells this turn in the seat from others, also from those in another part of a split."""
        return (self.since << 8 | self.phase >> 2 & 255) & 0xFFFFFFFF

    def decided(self, tick: int) -> "Seat":
        return Seat(self.phase + 1, tick, tick, self.cause)


Table = Sequence[Seat]
Rank = tuple[int, int]


def view_of(table: Table) -> int:
    """Two players who have the same view, and an even one, have the same table."""
    return (2 * sum(x.phase for x in table) + any(x.phase % 2 for x in table)) % 2**16


def are_alike(a: Table, b: Table) -> bool:
    pairs = zip(a, b, strict=True)
    return all((x.phase, x.mark, x.cause) == (y.phase, y.mark, y.cause) for x, y in pairs)


def playing(table: Table) -> dict[int, int]:
    """Who does, each with its life."""
    return {n: x.life for n, x in enumerate(table) if x.stage == PLAYING}


def rank(players: Collection[int]) -> Rank:
    """Of the parts of a split match, that with the highest goes on."""
    return len(players), -min(players, default=0)


def packed_table(table: Table) -> bytes:
    return b"".join(_SEAT.pack(*x) for x in table)


def table_in(tail: bytes, players: int) -> list[Seat] | None:
    if len(tail) != players * _SEAT.size:
        return None
    table = list(map(Seat._make, _SEAT.iter_unpack(tail)))
    return table if max(map(max, table)) < 2**31 else None
