"""One player's picture of the match: its seats, their rows, and its links to those who play."""

import math
from collections.abc import Callable
from typing import NamedTuple

from fxjit.sim._net.audit import Audit, Ledger
from fxjit.sim._net.game import Game
from fxjit.sim._net.link import Link
from fxjit.sim._net.rows import KEPT, Rows
from fxjit.sim._net.seats import (
    AGREED,
    DROPPED,
    GONE,
    LEAVING,
    LEFT,
    PLAYING,
    RETURNING,
    SILENT,
    Seat,
    Table,
    are_alike,
    view_of,
)

Tell = Callable[[str, int, int, list[str]], None]  # an event's kind, player, tick and fields


class Timeouts(NamedTuple):
    usual: float
    start: float  # for a player who has never been heard


class Roster:
    """The game is at the ledger's tick, and no seat of the table is leaving or returning."""

    def __init__(
        self, game: Game, me: int, ledger: Ledger, table: Table, timeouts: Timeouts, tell: Tell
    ) -> None:
        self.game, self.me, self.ledger, self.tell = game, me, ledger, tell
        (self.timeout, self.start_timeout), self.seats, start = timeouts, list(table), ledger.tick
        self.rows = [Rows(game.width, start) for _ in table]
        self.links: dict[int, Link] = {}
        self.doubts: dict[tuple[int, int], float] = {}  # since when a seat's phase is in question
        self.reviewed, self.is_agreed = math.inf, table[me].standing == AGREED
        for player, seat in enumerate(table):
            if seat.stage == PLAYING:
                self._seat(player, max(seat.since, start), start)
            elif seat.since > start:  # it has yet to get the last rows of this one
                self.seats[player] = seat._replace(phase=seat.phase - 1, since=start, mark=start)
            else:
                game.disconnect(player, start)
                self._tell_gone(player)
        self.view = view_of(self.seats)

    def common(self) -> int:
        """The first tick that not all have confirmed; or 0 unless all have one table."""
        started = [x for x in self.links.values() if x.serial]
        if self.view % 2 or any(x.view != self.view for x in started):
            return 0
        return max(min([self.ledger.tick, *(x.confirmed for x in started)]) + 1, 0)

    def take_rows(self, owner: int, first: int, part: int, parts: int, data: bytes) -> None:
        rows = self.rows[owner]
        new = rows.take(first, part, parts, data, self.ledger.tick + KEPT)
        if self.is_agreed:
            for tick, row in enumerate(new, rows.end - len(new)):
                self.game.add(owner, tick, row)
        if self.view % 2 and self.seats[owner].stage == LEAVING:
            self._set(owner, self.seats[owner]._replace(mark=rows.end))

    def set_holder(self, player: int, standing: int, session: int) -> None:
        """Before all have agreed. What another session has sent for that seat is forgotten."""
        seat, link = self.seats[player], self.links.get(player)
        self._set(player, seat._replace(standing=standing, holder=session))
        if session != seat.holder:
            self._set(player, self.seats[player]._replace(mark=0))
            self.rows[player] = Rows(self.game.width, 0)
            if link:
                self._seat(player, 0, 0)
                self.links[player].heard = link.heard

    def agree(self) -> None:
        """On the holders, whose rows have waited for this."""
        self.is_agreed = True
        for player, seat in enumerate(self.seats):
            self._set(player, seat._replace(standing=AGREED))
            for tick, row in enumerate(self.rows[player].held):
                self.game.add(player, tick, row)

    def hear_table(self, link: Link, serial: int, table: Table) -> None:
        link.table, link.table_serial = table, serial
        for player, theirs in enumerate(table):
            self._follow(player, theirs)

    def review(self, now: float) -> None:
        """Drops who has been silent, and decides what all agree on."""
        if now - self.reviewed >= self.timeout / 2:
            self._forgive_pause(now)
        self.reviewed = now
        for link in list(self.links.values()):
            if link.heard is None:
                link.heard = now
            has_started = link.serial or link.phase or self.seats[self.me].phase
            patience = self.timeout if has_started else self.start_timeout
            if now - link.heard >= patience or (self.doubts and self._is_lost(link, now)):
                self.suspect(link.player)
        for link in self.links.values():
            if self.view % 2 or link.view != self.view:  # equal odd views may hide a difference
                for player, seat in enumerate(link.table):
                    if player in self.links and seat.phase == self.seats[player].phase + 1:
                        self.doubts.setdefault((player, seat.phase), now)
        if self.view % 2 and self.is_agreed and self._are_all_alike():
            for player, seat in enumerate(self.seats):
                if seat.phase % 2:
                    self._decide(player, seat.decided(seat.mark))

    def suspect(self, player: int, cause: int = SILENT) -> None:
        link, seat = self.links.pop(player), self.seats[player]
        self.doubts.pop((player, seat.phase + 1), None)
        self.rows[player].forget_early()
        end = self.rows[player].end
        self._set(player, seat._replace(phase=seat.phase + 1, mark=end, cause=cause))
        if link.audit.question():
            self.tell_desync(link)

    def drop(self, player: int, life: int) -> None:
        if (link := self.links.get(player)) and link.life == life:
            self.suspect(player, DROPPED)

    def welcome(self, player: int, session: int) -> None:
        seat, mark = self.seats[player], max(self.game.tick, *(x.since for x in self.seats))
        self.game.connect(player, mark)
        self._set(player, Seat(session, AGREED, seat.phase + 1, seat.since, mark))

    def tell_desync(self, link: Link) -> None:
        assert link.audit.wrong is not None
        names = [self.game.field_names[n] for n in link.audit.fields]
        self.tell("desync", link.player, link.audit.wrong, names)

    def _are_all_alike(self) -> bool:
        return all(x.table and are_alike(x.table, self.seats) for x in self.links.values())

    def _forgive_pause(self, now: float) -> None:
        """This process stood still, or its clock jumped. That is no silence of the others."""
        for link in self.links.values():
            if link.serial and link.silence(self.reviewed) < self.timeout / 4:
                link.heard = now - min(link.silence(now), self.timeout * 3 / 4)

    def _is_lost(self, link: Link, now: float) -> bool:
        """Another's word is taken only in time, since that one may be the deaf one, and will then
        soon fall silent itself. Of two who accuse each other, the lower is believed."""
        key = link.player, link.phase + 1
        accusers = [
            x
            for x in self.links.values()
            if _accuses(x, link) and not (link.player < x.player and _accuses(link, x))
        ]
        if not any(x.silence(now) < self.timeout / 4 for x in accusers):
            self.doubts.pop(key, None)
            return False
        return max(link.silence(now), now - self.doubts.get(key, now)) >= self.timeout / 2

    def _follow(self, player: int, theirs: Seat) -> None:
        """Takes over a decision, a welcome, or a leaving that has a cause."""
        seat, end = self.seats[player], self.rows[player].end
        if theirs.phase > seat.phase and seat.phase % 2 and self.is_agreed:
            if theirs.since == (end if seat.stage == LEAVING else seat.mark):
                cause = theirs.cause if theirs.phase == seat.phase + 1 else seat.cause
                self._decide(player, seat._replace(cause=cause).decided(theirs.since))
        seat = self.seats[player]
        if theirs.phase == seat.phase + 1 and seat.stage == GONE:
            self.welcome(player, theirs.holder)
        elif theirs.phase == seat.phase + 1 and theirs.cause and player in self.links:
            self.suspect(player, theirs.cause)
        seat = self.seats[player]
        if theirs.phase == seat.phase and seat.stage == LEAVING:
            self._set(player, seat._replace(cause=max(seat.cause, theirs.cause)))
        elif theirs.phase == seat.phase and seat.stage == RETURNING:
            if theirs.mark > seat.mark:
                self.game.excuse(player, seat.mark, theirs.mark)
            holder, mark = max(seat.holder, theirs.holder), max(seat.mark, theirs.mark)
            self._set(player, seat._replace(holder=holder, mark=mark))

    def _decide(self, player: int, seat: Seat) -> None:
        self._set(player, seat)
        if seat.stage == GONE:
            self.game.disconnect(player, seat.since)
            self._tell_gone(player)
        else:
            self._seat(player, seat.since, seat.since)
            self.tell("joined", player, seat.since, [])

    def _tell_gone(self, player: int) -> None:
        seat = self.seats[player]
        self.tell("left" if seat.cause == LEFT else "dropped", player, seat.since, [])

    def _seat(self, player: int, since: int, absent_from: int) -> None:
        if absent_from < since:
            self.game.excuse(player, absent_from, since)
        self.rows[player] = Rows(self.game.width, since)
        if player != self.me:
            audit, seat = Audit(self.ledger, since), self.seats[player]
            self.links[player] = Link(
                player, seat.phase, seat.life, seat.holder, audit, since, since, since
            )

    def _set(self, player: int, seat: Seat) -> None:
        self.seats[player] = seat
        self.view = view_of(self.seats)


def _accuses(accuser: Link, accused: Link) -> bool:
    return bool(accuser.table) and accuser.table[accused.player].phase == accused.phase + 1
