"""One player's picture of the match: its seats, their rows, and its links to those who play."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from fxjit.sim._net.audit import Audit, Ledger
from fxjit.sim._net.rows import KEPT, Rows
from fxjit.sim._net.seats import GONE, LEAVING, PLAYING, RETURNING, Seat, Table, are_alike, view_of
from fxjit.sim._net.wire import numbers_in
from fxjit.sim._rollback import Rollback

Tell = Callable[[str, int, int, list[str]], None]  # an event's kind, player, tick and fields


@dataclass(slots=True)
class Link:
    """What another player last said."""

    player: int
    phase: int
    audit: Audit
    tick: int
    acked: int  # the end of what it holds of our rows
    confirmed: int
    heard: float | None = None
    serial: int = 0
    view: int = 0
    latency: float = math.inf  # in ticks
    table: Table = ()
    table_serial: int = 0


class Roster:
    """The game is at the ledger's tick, and the table is settled."""

    def __init__(
        self,
        game: Rollback[Any],
        me: int,
        origin: int,
        ledger: Ledger,
        table: Table,
        timeout: float,
        tell: Tell,
    ) -> None:
        self.game, self.me, self.origin, self.ledger = game, me, origin, ledger
        self.timeout, self.tell, self.seats = timeout, tell, list(table)
        self.width, start = math.prod(game._shape), ledger.tick
        self.rows = [Rows(self.width, start) for _ in table]
        self.links: dict[int, Link] = {}
        self.doubts: dict[tuple[int, int], float] = {}  # since when a seat's phase is in question
        self.is_dropped = False
        for player, seat in enumerate(table):
            if seat.stage == PLAYING:
                self._seat(player, max(seat.since, start), start)
            elif seat.since > start:  # it has yet to get the last rows of this one
                self.seats[player] = Seat(seat.phase - 1, start, start)
            else:
                game.disconnect(player, origin + start)
                tell("dropped", player, seat.since, [])
        self.view = view_of(self.seats)

    @property
    def tick(self) -> int:
        return self.game._tick - self.origin

    def common(self) -> int:
        """The first tick that not all have confirmed; or 0 unless all have one table."""
        started = [x for x in self.links.values() if x.serial]
        if self.view % 2 or any(x.view != self.view for x in started):
            return 0
        return max(min([self.ledger.tick, *(x.confirmed for x in started)]) + 1, 0)

    def take_rows(self, owner: int, first: int, packed: bytes) -> None:
        """Only those that come next, so nothing is held for ticks far ahead."""
        rows, width, game = self.rows[owner], self.width, self.game
        if first > rows.end:
            return
        numbers = numbers_in(packed, (rows.end - first) * width)
        for at in range(0, len(numbers) - width + 1, width)[: self.ledger.tick + KEPT - rows.end]:
            row = numbers[at : at + width]
            game._add(owner, self.origin + rows.end, np.array(row, np.int64).reshape(game._shape))
            rows.append(row)
        if self.view % 2 and self.seats[owner].stage == LEAVING:
            self._set(owner, self.seats[owner]._replace(mark=rows.end))

    def hear_table(self, link: Link | None, serial: int, table: Table) -> None:
        own = table[self.me]
        if own.phase > self.seats[self.me].phase:
            # Of a split match, the larger part is not the one that was dropped.
            there, here = (
                {n for n, x in enumerate(y) if x.stage == PLAYING} for y in (table, self.seats)
            )
            if own.stage != LEAVING and not self.is_dropped and len(there) >= len(here - there):
                self.is_dropped = True
                self.tell("dropped", self.me, own.since, [])
        elif link and serial > link.table_serial and max(x.mark for x in table) <= self.tick + KEPT:
            link.table, link.table_serial = table, serial
            for player, theirs in enumerate(table):
                self._follow(player, theirs)

    def review(self, now: float) -> None:
        """Drops who has been silent, and decides what all agree on."""
        for link in list(self.links.values()):
            if link.heard is None:
                link.heard = now
            elif now - link.heard >= self.timeout or (self.doubts and self._is_lost(link, now)):
                self.suspect(link.player)
        for link in self.links.values():
            if link.view != self.view:
                for player, seat in enumerate(link.table):
                    if player in self.links and seat.phase == self.seats[player].phase + 1:
                        self.doubts.setdefault((player, seat.phase), now)
        if self.view % 2 and all(
            x.table and are_alike(x.table, self.seats) for x in self.links.values()
        ):
            for player, seat in enumerate(self.seats):
                if seat.phase % 2:
                    self._decide(player, seat.mark)

    def suspect(self, player: int) -> None:
        link, seat = self.links.pop(player), self.seats[player]
        self.doubts.pop((player, seat.phase + 1), None)
        self._set(player, Seat(seat.phase + 1, seat.since, self.rows[player].end))
        if link.audit.question():
            self.tell_desync(link)

    def welcome(self, player: int) -> None:
        seat, mark = self.seats[player], max(self.tick, *(x.since for x in self.seats))
        self.game.connect(player, self.origin + mark)
        self._set(player, Seat(seat.phase + 1, seat.since, mark))

    def tell_desync(self, link: Link) -> None:
        assert link.audit.wrong is not None
        names = [self.game._live.fields[n].name for n in link.audit.fields]
        self.tell("desync", link.player, link.audit.wrong, names)

    def _is_lost(self, link: Link, now: float) -> bool:
        """Another's word is taken only in time, since that one may be the deaf one, and will then
        soon fall silent itself."""
        player, phase, half = link.player, link.phase + 1, self.timeout / 2
        accusers = [x for x in self.links.values() if x.table and x.table[player].phase == phase]
        if not any(now - (x.heard or 0) < half / 2 for x in accusers):
            self.doubts.pop((player, phase), None)
            return False
        return now - min(link.heard or 0, self.doubts.get((player, phase), now)) >= half

    def _follow(self, player: int, theirs: Seat) -> None:
        """Takes over a decision, or a welcome."""
        seat, end = self.seats[player], self.rows[player].end
        if theirs.phase > seat.phase and seat.phase % 2:
            if theirs.since == (end if seat.stage == LEAVING else seat.mark):
                self._decide(player, theirs.since)
        if self.seats[player].stage == GONE and theirs.phase == self.seats[player].phase + 1:
            self.welcome(player)
        seat = self.seats[player]
        if seat.stage == RETURNING and theirs.phase == seat.phase and theirs.mark > seat.mark:
            self.game._excuse(player, range(self.origin + seat.mark, self.origin + theirs.mark))
            self._set(player, seat._replace(mark=theirs.mark))

    def _decide(self, player: int, tick: int) -> None:
        self._set(player, self.seats[player].decided(tick))
        if self.seats[player].stage == GONE:
            self.game.disconnect(player, self.origin + tick)
            self.tell("dropped", player, tick, [])
        else:
            self._seat(player, tick, tick)
            self.tell("joined", player, tick, [])

    def _seat(self, player: int, since: int, absent_from: int) -> None:
        if absent_from < since:
            self.game._excuse(player, range(self.origin + absent_from, self.origin + since))
        self.rows[player] = Rows(self.width, since)
        if player != self.me:
            audit, phase = Audit(self.ledger, since), self.seats[player].phase
            self.links[player] = Link(player, phase, audit, since, since, since)

    def _set(self, player: int, seat: Seat) -> None:
        self.seats[player] = seat
        self.view = view_of(self.seats)
