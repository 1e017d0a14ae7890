"""A player who is one of the match."""

import math
from collections.abc import Sequence

import numpy as np

from fxjit._arrays.chunks import Array
from fxjit.sim._net import wire
from fxjit.sim._net.joiner import ADMIT, EVICT, FETCH
from fxjit.sim._net.roster import Link, Roster
from fxjit.sim._net.seats import GONE, LEAVING, PLAYING, packed_table, table_in
from fxjit.sim._net.transfer import Upload
from fxjit.sim._net.wire import ASK, CHECKSUMS, HELLO, HISTORY, PIECE, PLAY, ROWS, SEATS, Wire

Packets = list[tuple[int, bytes]]

_NOTICES_A_TIMEOUT = 5  # to a player who has been dropped, and may not know
_MOST_LEAD = 2**15 - 1
_UNKNOWN_LEAD = -(2**15)


class Member:
    def __init__(self, roster: Roster, wire: Wire, delay: int) -> None:
        self.roster, self.wire, self.delay = roster, wire, delay
        self.game, self.me, self.ledger = roster.game, wire.player, roster.ledger
        self.phase, self.own_rows = roster.seats[self.me].phase, roster.rows[self.me]
        self.serial, self.next_notice = 0, -math.inf
        self.owed_tables: set[int] = set()
        self.owed_answers: dict[int, tuple[int, int]] = {}
        self.uploads: dict[int, Upload] = {}
        self.game._on_confirmed = self._confirmed
        for _ in range(delay):
            self._add_own(np.zeros(self.game._shape, np.int64))

    def advance(self, row: Array) -> bool:
        if not self.game._may_advance():
            return False
        if self.own_rows.end == self.roster.tick + self.delay:  # else the step raised last time
            self._add_own(row)
        return self.game.advance()

    def _add_own(self, row: Array) -> None:
        self.game._add(self.me, self.roster.origin + self.own_rows.end, row)
        self.own_rows.append(row.ravel().tolist())

    def _confirmed(self, inputs: Array, checksums: bytes) -> None:
        self.ledger.add(checksums)
        for upload in self.uploads.values():
            upload.history += inputs.ravel().tolist()

    def receive(
        self, sender: int, kind: int, fields: Sequence[int], tail: bytes, now: float
    ) -> None:
        roster, link = self.roster, self.roster.links.get(sender)
        if link and link.phase != fields[0]:
            link = None
        if kind == PLAY and link:
            self._take_play(link, fields, tail, now)
        elif kind == PLAY:
            self.owed_tables.add(sender)
        elif kind == SEATS and (table := table_in(tail, len(roster.seats))):
            roster.hear_table(link, fields[1], table)
        elif kind == HELLO:
            self._take_hello(sender, fields, tail, now)
        elif kind == ROWS and link:
            _, owner, phase, first = fields
            if owner < len(roster.seats) and phase == roster.seats[owner].phase:
                if owner == sender or phase % 4 == LEAVING:
                    roster.take_rows(owner, first, tail)
        elif kind == ASK and link:
            self.owed_answers[sender] = fields[1], fields[2]
        elif kind == CHECKSUMS and link:
            theirs, count = wire.numbers_in(tail, 0), len(self.game._live.fields)
            if link.audit.take(fields[1], fields[2], theirs, count):
                roster.tell_desync(link)

    def _take_play(self, link: Link, fields: Sequence[int], tail: bytes, now: float) -> None:
        _, serial, view, tick, lead, ack, confirmed, chain, first = fields
        self.roster.take_rows(link.player, tick + first, tail)
        if serial <= link.serial:
            return
        link.serial, link.heard, link.view, link.tick = serial, now, view, tick
        link.acked, link.confirmed = tick + ack, tick + confirmed
        link.audit.hear(link.confirmed, chain)
        if lead != _UNKNOWN_LEAD:  # the two leads would cancel, were packets instant
            link.latency = min(max(self.roster.tick - tick + lead, 0) / 2, link.latency + 1 / 32)
        if self.uploads:
            self.uploads.pop(link.player, None)

    def _take_hello(self, sender: int, fields: Sequence[int], tail: bytes, now: float) -> None:
        (phase, wish, tick, numbers, missing), seat = fields, self.roster.seats[sender]
        self.owed_tables.add(sender)
        if wish == EVICT and phase == seat.phase and seat.stage == PLAYING:
            self.roster.suspect(sender)
        if wish not in (FETCH, ADMIT):
            return
        upload, is_gone = self.uploads.get(sender), phase == seat.phase and seat.stage == GONE
        if is_gone and (upload is None or upload.phase != phase):
            state = self.game._snapshot(self.game.confirmed_tick)
            self.uploads[sender] = Upload(phase, self.ledger, state, now)
        elif upload and (phase, tick) == (upload.phase, upload.tick):
            upload.hear(numbers, missing, tail, now)
            if is_gone and wish == ADMIT:
                self.roster.welcome(sender)

    def packets(self, now: float) -> Packets:
        roster, packet, rows = self.roster, self.wire.packet, self.own_rows
        self.game._settle()
        roster.review(now)
        self.serial = serial = min(self.serial + 1, 2**32 - 1)
        tick, view, packets, tails = roster.tick, roster.view, [], {}
        confirmed, chain = self.ledger.tick - tick, self.ledger.chain & 0xFFFFFFFF
        for to, link in roster.links.items():
            first = min(max(link.acked, rows.start), rows.end)
            if first not in tails:
                tails[first] = rows.packed(first)
            lead = (
                min(max(tick - link.tick, -_MOST_LEAD), _MOST_LEAD)
                if link.serial
                else _UNKNOWN_LEAD
            )
            ack = roster.rows[to].end - tick
            fields = serial, view, tick, lead, ack, confirmed, chain, first - tick
            packets.append(packet(to, PLAY, self.phase, tails[first], *fields))
            if rows.end - first > rows.per_packet:
                packets += self._rows(to, self.me, self.phase, first + rows.per_packet)
            if view % 2 or view != link.view:
                self.owed_tables.add(to)
                packets += self._relays(link)
            link.audit.compare()
            if link.audit.wrong is not None and (question := link.audit.question()):
                packets.append(packet(to, ASK, self.phase, b"", *question))
        if view or self.owed_tables or self.owed_answers:
            packets += self._rare_packets(now)
        return packets

    def _rows(self, to: int, owner: int, phase: int, first: int) -> Packets:
        rows, packet = self.roster.rows[owner], self.wire.packet
        return [
            packet(to, ROWS, self.phase, rows.packed(x), owner, phase, x)
            for x in rows.firsts(first)
        ]

    def _relays(self, link: Link) -> Packets:
        """The rows of those who are leaving, as far as it lacks them."""
        pairs = enumerate(zip(link.table, self.roster.seats, strict=False))
        return [
            packet
            for owner, (theirs, ours) in pairs
            if theirs.stage == LEAVING and 0 <= ours.phase - theirs.phase <= 2
            for packet in self._rows(link.player, owner, theirs.phase, theirs.mark)
        ]

    def _rare_packets(self, now: float) -> Packets:
        roster, packet = self.roster, self.wire.packet
        if now >= self.next_notice and (
            gone := {n for n, x in enumerate(roster.seats) if x.stage == GONE}
        ):
            self.owed_tables |= gone
            self.next_notice = now + roster.timeout / _NOTICES_A_TIMEOUT
        packets = [
            packet(to, SEATS, self.phase, packed_table(roster.seats), self.serial)
            for to in sorted(self.owed_tables)
        ]
        for to, question in self.owed_answers.items():
            answer = wire.packed_numbers(self.ledger.answer(*question))
            packets.append(packet(to, CHECKSUMS, self.phase, answer, *question))
        self.owed_tables, self.owed_answers = set(), {}
        for to, upload in list(self.uploads.items()):
            if (
                now - upload.progressed > roster.timeout
                or roster.seats[to].phase > upload.phase + 2
            ):
                del self.uploads[to]
                continue
            for n, piece in upload.pieces(now):
                packets.append(packet(to, PIECE, upload.phase, piece, upload.tick, upload.chain, n))
            for first, numbers in upload.inputs():
                fields = upload.tick, first, len(upload.history), roster.view, roster.common()
                packets.append(packet(to, HISTORY, upload.phase, numbers, *fields))
        return packets
