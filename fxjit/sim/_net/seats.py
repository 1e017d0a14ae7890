"""Who plays from when, and how the players come to agree on that.

A seat's phase only ever counts up: playing, leaving, gone, returning, playing again. In leaving and
returning, each player freezes a *mark*: the end of the rows that it holds, or a tick that it will
not confirm. Marks then rise to the highest. A player decides once every other has shown it the very
same table. By then none of them can come by a higher mark, since each ignores those who leave.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from fxjit.sim._net.rows import packed_rows, rows_in
from fxjit.sim._rows import numbers_of, row_of

PLAYING, LEAVING, GONE, RETURNING = range(4)
SILENT, DROPPED, LEFT = range(3)  # why a player goes. The highest that anybody knows of counts
GUESSED, HEARD, AGREED = range(3)  # how sure the holder of a seat is: see `opening`


class Seat(NamedTuple):
    holder: int = 0  # the session that plays there, or last did
    standing: int = GUESSED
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
        return self._replace(phase=self.phase + 1, since=tick, mark=tick)

    def shuts_out(self, session: int) -> bool:
        """Whether the first turn in this seat is another session's, or was and gave rows."""
        has_played = self.phase == PLAYING or (self.phase < RETURNING and self.mark > 0)
        return self.standing == AGREED and has_played and self.holder != session


Table = Sequence[Seat]
Rank = tuple[int, int]


def view_of(table: Table) -> int:
    """Two players who have the same view, and an even one, have the same table."""
    is_changing = any(x.phase % 2 or x.standing != AGREED for x in table)
    return (2 * sum(x.phase for x in table) + is_changing) % 2**16


def are_alike(a: Table, b: Table) -> bool:
    return all(x._replace(since=y.since) == y for x, y in zip(a, b, strict=True))


def playing(table: Table) -> dict[int, tuple[int, int]]:
    """Who does, each with its life and its session."""
    return {n: (x.life, x.holder) for n, x in enumerate(table) if x.stage == PLAYING}


def rank(players: Collection[int]) -> Rank:
    """Of the parts of a split match, that with the highest goes on."""
    return len(players), -min(players, default=0)


def packed_table(table: Table) -> bytes:
    return packed_rows([row_of(list(x), len(x)) for x in table])


def table_in(tail: bytes, players: int) -> list[Seat] | None:
    rows = rows_in(tail, len(Seat._fields))
    if rows is None or len(rows) != players:
        return None
    table = [Seat(*numbers_of(x)) for x in rows]
    return table if all(0 <= x < 2**31 for seat in table for x in seat) else None
