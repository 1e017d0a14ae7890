"""A player who comes back, until it is one of the match again.

It greets everybody, and follows one player, its *donor*. A wish to evict quotes the life in the
seat, and the others quote the donor's view, so an old packet that turns up later asks for nothing.
"""

from typing import NamedTuple

from fxjit.sim._net.game import Game
from fxjit.sim._net.seats import GONE, PLAYING, Table, playing, rank, table_in, view_of
from fxjit.sim._net.transfer import Download
from fxjit.sim._net.wire import NOTHING, Hello, Packet, Packets, Piece, Seats, Wire

LOOK, EVICT, FETCH, ADMIT = range(4)


class Answer(NamedTuple):
    life: int
    serial: int
    hello: int
    table: Table
    time: float  # when `hello` last rose: then each had just heard the other


class Joiner:
    def __init__(self, game: Game, wire: Wire, timeout: float) -> None:
        self.game, self.wire, self.me, self.timeout = game, wire, wire.player, timeout
        self.first_serial = self.serial = 0
        self.answers: dict[int, Answer] = {}
        self.table: Table = ()  # with which it is admitted
        self._follow(None)

    def _follow(self, donor: tuple[int, int] | None) -> None:
        self.donor = donor  # with its life
        self.download: Download | None = None
        self.asked: int | None = None  # the phase in which it last asked to be admitted

    def receive(self, sender: int, life: int, packet: Packet, now: float) -> None:
        if isinstance(packet, Seats) and self.first_serial < packet.hello <= self.serial:
            self._take_seats(sender, life, packet, now)
        elif isinstance(packet, Piece) and (sender, life) == self.donor:
            self._take_piece(self.answers[sender], packet)

    def packets(self, now: float) -> Packets:
        if not self.serial:  # so that answers to an earlier process are not taken for ours
            self.first_serial = self.serial = hash(now) % 2**31
        self.serial = min(self.serial + 1, 2**32 - 1)
        reached = [n for n in sorted(self.answers) if self._reaches_all_with(n, now)]
        self._choose_donor(reached)
        others = (x for x in range(self.game.players) if x != self.me)
        return [self.wire.sealed(to, 0, self._hello(to, to in reached)) for to in others]

    def _take_seats(self, sender: int, life: int, packet: Seats, now: float) -> None:
        table, old = table_in(packet.table, self.game.players), self.answers.get(sender)
        if not table or (old and (packet.hello, packet.serial) <= (old.hello, old.serial)):
            return
        time = old.time if old and old.hello == packet.hello else now
        self.answers[sender] = Answer(life, packet.serial, packet.hello, table, time)
        if self.donor and self.donor[0] == sender and self.donor[1] != life:
            self._follow(None)

    def _take_piece(self, answer: Answer, piece: Piece) -> None:
        if self.download is None or piece.tick > self.download.tick:
            self.download = Download(self.game, piece.tick, piece.chain)
        if piece.tick != (got := self.download).tick:
            return
        self.download = None  # if the step raises, the copy is spoilt
        self.download = got if got.take(piece) else None
        seat = answer.table[self.me]
        is_seated = seat.stage == PLAYING and self._is_ours(seat.phase)
        is_settled = piece.view == view_of(answer.table) and piece.view % 2 == 0
        if is_seated and is_settled and got.ledger and seat.since == got.ledger.tick < piece.common:
            self.table = answer.table

    def _is_ours(self, phase: int) -> bool:
        return self.asked is not None and phase == self.asked + 2

    def _others(self, table: Table) -> dict[int, int]:
        return {n: life for n, life in playing(table).items() if n != self.me}

    def _reaches_all_with(self, player: int, now: float) -> bool:
        """Whether this joiner and each who plays with that one hear each other."""
        others = self._others(self.answers[player].table)
        return player in others and all(
            (x := self.answers.get(n)) and x.life == life and now - x.time <= self.timeout / 4
            for n, life in others.items()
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
            if seat.stage == PLAYING and not self._is_ours(seat.phase):
                wish, quote = EVICT, seat.life
            elif self.donor and self.donor[0] == to:
                wish, quote, got = FETCH, view, self.download
                if reaches_all and seat.stage == GONE and view % 2 == 0 and got and got.is_near:
                    wish, self.asked = ADMIT, seat.phase
        progress = (got.tick, got.held, got.stamp, got.arrivals()) if got else (NOTHING, 0, 0, b"")
        return Hello(self.serial, wish, quote, answer.serial if answer else 0, *progress)
