"""A player who comes back, until it is one of the match again.

It follows one other player, its *donor*. Each wish quotes the seat's phase as the donor showed it,
so an old packet that turns up later asks for nothing.
"""

import math
from collections.abc import Sequence
from typing import Any

from fxjit.sim._net.seats import GONE, PLAYING, Table, table_in, view_of
from fxjit.sim._net.transfer import Download
from fxjit.sim._net.wire import HELLO, HISTORY, PIECE, SEATS, Wire
from fxjit.sim._rollback import Rollback

LOOK, EVICT, FETCH, ADMIT = range(4)
_NEARLY = 30  # ticks behind the donor


class Joiner:
    def __init__(self, game: Rollback[Any], wire: Wire, timeout: float) -> None:
        self.game, self.wire, self.timeout = game, wire, timeout
        self.donor: int | None = None
        self.heard, self.newest = -math.inf, (0, 0)  # its phase and serial
        self.table: Table = ()
        self.is_admitted = False
        self._start_over(None)

    def _start_over(self, phase: int | None) -> None:
        self.phase = phase  # in which the seat was gone
        self.download: Download | None = None
        self.is_ready = False

    def receive(
        self, sender: int, kind: int, fields: Sequence[int], tail: bytes, now: float
    ) -> None:
        if kind == SEATS and (table := table_in(tail, self.game._players)):
            self._take_table(sender, (fields[0], fields[1]), table, now)
        elif sender != self.donor or self.phase is None or fields[0] != self.phase:
            return
        elif kind == PIECE:
            _, tick, chain, n = fields
            if self.download is None or tick > self.download.tick:
                self.download, self.is_ready = Download(self.game, tick, chain), False
            if tick == self.download.tick:
                self.download.take_piece(n, tail)
        elif kind == HISTORY and self.download and fields[1] == self.download.tick:
            self._take_history(self.download, fields, tail)

    def packets(self) -> list[tuple[int, bytes]]:
        me, packets = self.wire.player, []
        seat = self.table[me] if self.table else None
        for to in (x for x in range(self.game._players) if x != me):
            if self.phase is not None and to == self.donor:
                got, wish = self.download, ADMIT if self.is_ready else FETCH
                progress = (got.tick, got.numbers, got.missing) if got else (0, 0, 0)
                arrivals = got.arrivals() if got else b""
                packets.append(self.wire.packet(to, HELLO, self.phase, arrivals, wish, *progress))
            else:
                is_taken = seat and seat.stage == PLAYING and self.phase is None
                wish, phase = EVICT if is_taken else LOOK, seat.phase if seat else 0
                packets.append(self.wire.packet(to, HELLO, phase, b"", wish, 0, 0, 0))
        return packets

    def _take_table(self, sender: int, age: tuple[int, int], table: Table, now: float) -> None:
        if sender != self.donor:
            # Of two halves of a split match, it goes to the larger.
            is_better = self._others(table) > self._others(self.table) and not self.is_ready
            if not is_better and now - self.heard <= self.timeout / 4:
                return
            self.donor = sender
            self._start_over(None)
        elif age <= self.newest:
            return
        self.heard, self.newest, self.table = now, age, table
        seat = table[self.wire.player]
        if self.phase is None or not 0 <= seat.phase - self.phase <= 2 * self.is_ready:
            self._start_over(seat.phase if seat.stage == GONE else None)

    def _others(self, table: Table) -> int:
        return sum(x.stage == PLAYING for n, x in enumerate(table) if n != self.wire.player)

    def _take_history(self, got: Download, fields: Sequence[int], tail: bytes) -> None:
        first, end, view, common = fields[2:]
        if got.ledger is None:
            return
        got.take_inputs(first, tail)
        self.is_ready |= end - got.numbers <= _NEARLY * self.game._players * math.prod(
            self.game._shape
        )
        seat = self.table[self.wire.player]
        is_seated = seat.stage == PLAYING and view == view_of(self.table) and view % 2 == 0
        self.is_admitted = is_seated and seat.since == got.ledger.tick < common
