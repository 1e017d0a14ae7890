"""Which part of a split match goes on.

A table in which its receiver is gone or replaced is a *claim*, whose rank is that of those who play
there. A player yields to a claim that outranks its own part. Whoever has just made a claim stands
by its rank for a while, even if its part shrinks, so however claims cross, the best one's maker
stays.
"""

from fxjit.sim._net.roster import Roster
from fxjit.sim._net.seats import (
    AGREED,
    DROPPED,
    GONE,
    LEAVING,
    PLAYING,
    RETURNING,
    Rank,
    Table,
    playing,
    rank,
)
from fxjit.sim._net.wire import NOTHING, Header, Seats

_REMEMBERED_SESSIONS = 64


class Rivals:
    def __init__(self, roster: Roster) -> None:
        self.roster, self.seat = roster, roster.seats[roster.me]
        self.lives: dict[int, int] = {}  # as last heard, of those who do not play here
        self.serials: dict[tuple[int, int], int] = {}  # of the newest claim, by player and session
        self.claims: dict[Rank, float] = {}  # our own, and until when we stand by each

    def life_of(self, player: int) -> int:
        return self.lives.get(player, NOTHING)

    def is_seat_taken(self, table: Table) -> bool:
        """Whether this player began the match in a seat that the sender gave to another."""
        own = table[self.roster.me]
        is_too_late = own.phase >= RETURNING and not self.roster.is_agreed
        return self.seat.phase == 0 and (is_too_late or own.shuts_out(self.seat.holder))

    def is_claim(self, packet: Seats, table: Table) -> bool:
        """An older phase is that of an old packet, unless the sender has heard of this life."""
        own = table[self.roster.me]
        if own.phase > self.seat.phase:
            return own.stage != LEAVING
        is_anothers = (
            own.stage == PLAYING and own.standing == AGREED and own.holder != self.seat.holder
        )
        return (own.stage == GONE or is_anothers) and packet.your_life == self.seat.life

    def note_claim(self, now: float) -> None:
        self.claims[rank(playing(self.roster.seats))] = now + self.roster.timeout / 2

    def must_yield(self, sender: Header, table: Table, now: float) -> bool:
        """If not, it stops waiting for the rivals, who have given it up."""
        roster, link = self.roster, self.roster.links.get(sender.player)
        if (link and not link.is_with(sender)) or not self._is_newest(sender):
            return False
        there = playing(table)
        rivals = [x for x in roster.links.values() if there.get(x.player) == (x.life, x.session)]
        heard = [x.player for x in roster.links.values() if x.serial or x.phase]
        here = {roster.me, *heard} - {x.player for x in rivals}
        is_newcomer = len(here) == 1 and not (heard and roster.ledger.tick)
        if link and (is_newcomer or table[roster.me].cause == DROPPED):
            return True
        if rank(there) > max([rank(here), *(x for x, until in self.claims.items() if now < until)]):
            return True
        for rival in rivals:
            roster.suspect(rival.player)
        return False

    def _is_newest(self, sender: Header) -> bool:
        newest = self.serials.pop(key := (sender.player, sender.session), 0)
        self.serials[key] = max(sender.serial, newest)
        if len(self.serials) > _REMEMBERED_SESSIONS:
            del self.serials[next(iter(self.serials))]
        return sender.serial > newest
