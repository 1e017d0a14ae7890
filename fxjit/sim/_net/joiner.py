"""A player who comes back, until it is one of the match again.

It greets everybody, and follows one player, its *donor*. A wish to evict quotes the life in the
seat, and the others quote the donor's view, so an old packet that turns up later asks for nothing.
"""

from typing import NamedTuple

from fxjit.sim._net.game import Game
from fxjit.sim._net.seats import (
    AGREED,
    GONE,
    PLAYING,
    Seat,
    Table,
    playing,
    rank,
    table_in,
    view_of,
)
from fxjit.sim._net.transfer import Download
from fxjit.sim._net.wire import NOTHING, Header, Hello, Packet, Packets, Piece, Seats, Wire

LOOK, EVICT, FETCH, ADMIT = range(4)


class Answer(NamedTuple):
    turn: tuple[int, int]  # the sender's life and session
    serial: int
    hello: int
    table: Table
    time: float  # when `hello` last rose: then each had just heard the other


class Joiner:
    def __init__(self, game: Game, wire: Wire, timeout: float) -> None:
        self.game, self.wire, self.me, self.timeout = game, wire, wire.player, timeout
        self.answers: dict[int, Answer] = {}
        self.table: Table = ()  # with which it is admitted
        self._follow(None)

    def _follow(self, donor: tuple[int, tuple[int, int]] | None) -> None:
        self.donor = donor  # with its life and session
        self.download: Download | None = None
        self.asked: int | None = None  # the phase in which it last asked to be admitted

    def receive(self, sender: Header, packet: Packet, now: float) -> None:
        turn = sender.life, sender.session
        if isinstance(packet, Seats) and packet.hello:
            if sender.session == self._session(sender.player, now):
                self._take_seats(sender, packet, now)
        elif isinstance(packet, Piece) and (sender.player, turn) == self.donor:
            self._take_piece(self.answers[sender.player], packet)

    def packets(self, now: float) -> Packets:
        reached = [n for n in sorted(self.answers) if self._reaches_all_with(n, now)]
        self._choose_donor(reached)
        return self.wire.greetings(NOTHING) + [
            self.wire.sealed(to, self._session(to, now), NOTHING, self._hello(to, to in reached))
            for to in self.wire.contacts
        ]

    def _fresh_answer(self, player: int, now: float) -> Answer | None:
        answer = self.answers.get(player)
        return answer if answer and now - answer.time <= self.timeout / 4 else None

    def _session(self, player: int, now: float) -> int:
        """Of several in that seat, the one that a lower player plays with. Else it keeps to one for
        as long as that answers."""
        for lower in filter(None, (self._fresh_answer(n, now) for n in range(player))):
            if (seat := lower.table[player]).stage == PLAYING and seat.standing == AGREED:
                return seat.holder
        answer = self._fresh_answer(player, now)
        return answer.turn[1] if answer else self.wire.contacts[player].session

    def _take_seats(self, sender: Header, packet: Seats, now: float) -> None:
        player, life, session, serial = sender
        table, old = table_in(packet.table, self.game.players), self.answers.get(player)
        if not table or (old and (packet.hello, serial) <= (old.hello, old.serial)):
            return
        time = old.time if old and old.hello == packet.hello else now
        self.answers[player] = Answer((life, session), serial, packet.hello, table, time)
        if self.donor and self.donor[0] == player and self.donor[1] != (life, session):
            self._follow(None)

    def _take_piece(self, answer: Answer, piece: Piece) -> None:
        if self.download is None or piece.tick > self.download.tick:
            self.download = Download(self.game, piece.tick, piece.chain)
        if piece.tick != (got := self.download).tick:
            return
        self.download = None  # if the step raises, the copy is spoilt
        self.download = got if got.take(piece) else None
        seat = answer.table[self.me]
        is_seated = seat.stage == PLAYING and self._is_ours(seat)
        is_settled = piece.view == view_of(answer.table) and piece.view % 2 == 0
        if is_seated and is_settled and got.ledger and seat.since == got.ledger.tick < piece.common:
            self.table = answer.table

    def _is_ours(self, seat: Seat) -> bool:
        return seat.holder == self.wire.session and seat.phase - 2 == self.asked

    def _others(self, table: Table) -> dict[int, tuple[int, int]]:
        return {n: turn for n, turn in playing(table).items() if n != self.me}

    def _reaches_all_with(self, player: int, now: float) -> bool:
        """Whether this joiner and each who plays with that one hear each other."""
        others = self._others(self.answers[player].table)
        return player in others and all(
            (x := self._fresh_answer(n, now)) and x.turn == turn for n, turn in others.items()
        )

    def _choose_donor(self, reached: list[int]) -> None:
        """The lowest of the best part. An outage reaches no part, and so changes nothing."""
        if reached:
            parts = (self._others(self.answers[n].table) for n in reached)
            if self.donor not in (best := sorted(max(parts, key=rank).items())):
                self._follow(best[0])

    def _hello(self, to: int, reaches_all: bool) -> Hello:
        wish, quote, got = LOOK, 0, None
        if answer := self.answers.get(to):
            seat, view = answer.table[self.me], view_of(answer.table)
            if seat.stage == PLAYING and not self._is_ours(seat):
                wish, quote = EVICT, seat.life
            elif self.donor and self.donor[0] == to:
                wish, quote, got = FETCH, view, self.download
                if reaches_all and seat.stage == GONE and view % 2 == 0 and got and got.is_near:
                    wish, self.asked = ADMIT, seat.phase
        progress = (got.tick, got.held, got.stamp, got.arrivals()) if got else (NOTHING, 0, 0, b"")
        return Hello(wish, quote, *progress)
