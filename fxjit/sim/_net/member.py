"""A player who is one of the match."""

import math
from collections.abc import Sequence

from fxjit.sim._net.joiner import ADMIT, EVICT, FETCH
from fxjit.sim._net.link import Link
from fxjit.sim._net.rivals import Rivals
from fxjit.sim._net.roster import Roster
from fxjit.sim._net.rows import Batch
from fxjit.sim._net.seats import DROPPED, GONE, LEAVING, LEFT, packed_table, table_in
from fxjit.sim._net.transfer import Upload
from fxjit.sim._net.wire import (
    Ask,
    Bye,
    Checksums,
    Drop,
    Hello,
    MoreRows,
    Packet,
    Packets,
    Play,
    Seats,
    Wire,
)
from fxjit.sim._rows import Row

_NOTICES_A_TIMEOUT = 10  # to a player who has been dropped, and may not know


class Member:
    def __init__(self, roster: Roster, wire: Wire) -> None:
        self.roster, self.wire, self.rivals = roster, wire, Rivals(roster)
        self.game, self.me, self.ledger = roster.game, wire.player, roster.ledger
        self.life, self.own_rows = roster.seats[self.me].life, roster.rows[self.me]
        self.serial, self.next_notice = 0, -math.inf
        self.is_out = False  # it has yielded to a rival, and is alone from then on
        self.is_row_taken = False  # by a call of `advance` that raised, and so did not say it
        self.owed_tables: dict[int, int] = {}  # with the serial of the `Hello` that asked, or 0
        self.owed_answers: dict[int, Checksums] = {}
        self.unwanted: dict[int, int] = {}  # whom to drop, with its life
        self.uploads: dict[int, Upload] = {}
        self.game.on_confirmed(self._confirmed)

    def advance(self, row: Row, delay: int) -> bool:
        if not self.game.may_advance():
            return False
        takes_row = self.own_rows.end <= (due := self.game.tick + delay) and not self.is_row_taken
        if takes_row:
            self.add_zeros_until(due)
        if takes_row and not delay:
            # It stays taken if the tick must wait, or two players could wait for each other's row.
            self._add_own(row)
            self.is_row_taken = True
        if self.game.run_tick() and takes_row and delay:
            self._add_own(row)
            return True
        was_taken, self.is_row_taken = self.is_row_taken, False
        return was_taken

    def add_zeros_until(self, tick: int) -> None:
        while self.own_rows.end < tick:
            self._add_own(b"")

    def drop(self, player: int) -> None:
        if link := self.roster.links.get(player):
            self.unwanted[player] = link.life

    def _add_own(self, row: Row) -> None:
        self.game.add(self.me, self.own_rows.end, row)
        self.own_rows.append(row)

    def _confirmed(self, rows: Sequence[Row], checksums: bytes) -> None:
        self.ledger.add(checksums)
        for upload in self.uploads.values():
            upload.add(rows)
        for link in self.roster.links.values():
            if link.audit.noticed is not None and link.audit.wants_state(self.ledger.tick):
                self.game.record_state()

    def receive(self, sender: int, life: int, packet: Packet, now: float) -> None:
        link = self.roster.links.get(sender)
        if link and link.life != life:
            link = None
        if self.is_out:
            return
        if link and isinstance(packet, Play):
            self.roster.take_rows(sender, packet.tick + packet.first, 0, 1, packet.rows)
            if packet.serial > link.serial:
                link.hear(packet, self.game.tick, now)
                self.uploads.pop(sender, None)
        elif isinstance(packet, Hello):
            self._take_hello(sender, packet, now)
        elif isinstance(packet, Seats):
            self._take_seats(sender, life, link, packet, now)
        elif link:
            self._take_from(link, packet)
        elif isinstance(packet, Play):
            self.rivals.lives[sender] = life
            self.owed_tables.setdefault(sender, 0)

    def _take_from(self, link: Link, packet: Packet) -> None:
        roster = self.roster
        match packet:
            case MoreRows(owner, phase, first, part, parts, rows) if owner < len(roster.seats):
                is_its_to_send = owner == link.player or phase % 4 == LEAVING
                if is_its_to_send and phase == roster.seats[owner].phase:
                    roster.take_rows(owner, first, part, parts, rows)
            case Ask(tick, field, noticed):
                ours, answer = link.audit.notice(noticed), self.ledger.answer(tick, field)
                self.owed_answers[link.player] = Checksums(tick, field, ours, answer)
            case Checksums(tick, field, noticed, halves) if link.audit.wrong is not None:
                link.audit.notice(noticed)
                if link.audit.take(tick, field, halves, len(self.game.field_names)):
                    roster.tell_desync(link)
            case Bye(end) if end == roster.rows[link.player].end:
                roster.suspect(link.player, LEFT)
                self.owed_tables.setdefault(link.player, 0)
            case Drop(player, life):
                self._drop_now(player, life)

    def _take_seats(
        self, sender: int, life: int, link: Link | None, packet: Seats, now: float
    ) -> None:
        if (table := table_in(packet.table, self.game.players)) is None:
            return
        if not link:
            self.rivals.lives[sender] = life
        if self.rivals.is_claim(packet, table):
            if self.rivals.must_yield(sender, life, packet.serial, table, now):
                self.is_out, self.uploads = True, {}
                self.roster.tell("dropped", self.me, table[self.me].since, [])
        elif link and table[self.me].phase <= self.roster.seats[self.me].phase:
            self.roster.hear_table(link, packet.serial, table)

    def _take_hello(self, sender: int, hello: Hello, now: float) -> None:
        roster, link = self.roster, self.roster.links.get(sender)
        self.owed_tables[sender] = max(hello.serial, self.owed_tables.get(sender, 0))
        if hello.wish == EVICT:
            self._drop_now(sender, hello.quote)
        if hello.wish not in (FETCH, ADMIT) or (link and link.serial):
            return
        upload = self.uploads.get(sender)
        if upload and upload.hear(hello, self.serial, now):
            is_current = hello.quote == roster.view and hello.tick == upload.tick
            if hello.wish == ADMIT and is_current and roster.seats[sender].stage == GONE:
                roster.welcome(sender)
        elif hello.quote == roster.view:
            state = self.game.confirmed_bytes()
            self.uploads[sender] = Upload(self.ledger, state, now)

    def _drop_now(self, player: int, life: int) -> None:
        if (link := self.roster.links.get(player)) and link.life == life:
            self.roster.suspect(player, DROPPED)

    def packets(self, now: float) -> Packets:
        roster = self.roster
        self.game.settle()
        packets = self._requests_to_drop(now) if self.unwanted else []
        roster.review(now)
        if self.is_out:
            return []
        packets += self.play()
        for to, link in roster.links.items():
            if roster.view % 2 or roster.view != link.view:
                self.owed_tables.setdefault(to, 0)
                packets += self._relays(link)
            link.audit.compare()
            if link.audit.wrong is not None and (question := link.audit.question()):
                packets.append(self.sealed(to, Ask(*question, link.audit.notice())))
        if roster.view or self.owed_tables or self.owed_answers or self.uploads:
            packets += self._tables(now) + self._answers() + self._pieces(now)
        return packets

    def sealed(self, to: int, packet: Packet) -> tuple[int, bytes]:
        return self.wire.sealed(to, self.life, packet)

    def play(self) -> Packets:
        """To each link, how things stand, and the rows that it lacks."""
        roster, view, tick, packets = self.roster, self.roster.view, self.game.tick, []
        self.serial = serial = min(self.serial + 1, 2**32 - 1)
        confirmed, chain = self.ledger.tick - tick, self.ledger.chain & 0xFFFFFFFF
        lacking: dict[int, list[Batch]] = {}
        for to, link in roster.links.items():
            if (batches := lacking.get(link.acked)) is None:
                batches = lacking[link.acked] = self.own_rows.batches(link.acked, serial)
            first, _, parts, rows = batches[0]
            lead, ack = link.lead_to_send(tick), roster.rows[to].end - tick
            rows = rows if parts == 1 else b""
            play = Play(serial, view, tick, lead, ack, confirmed, chain, first - tick, rows)
            packets.append(self.wire.sealed(to, self.life, play))
            for batch in batches[parts == 1 :]:
                more = MoreRows(self.me, roster.seats[self.me].phase, *batch)
                packets.append(self.sealed(to, more))
        return packets

    def _relays(self, link: Link) -> Packets:
        """The rows of those who are leaving, as far as it lacks them."""
        roster = self.roster
        return [
            self.sealed(link.player, MoreRows(owner, theirs.phase, *batch))
            for owner, (theirs, ours) in enumerate(zip(link.table, roster.seats, strict=False))
            if theirs.stage == LEAVING and 0 <= ours.phase - theirs.phase <= 2
            if theirs.mark < roster.rows[owner].end
            for batch in roster.rows[owner].batches(theirs.mark, self.serial)
        ]

    def _requests_to_drop(self, now: float) -> Packets:
        """Two who drop each other ask the same third player, who heeds only the first."""
        links = self.roster.links
        self.unwanted = {
            n: life for n, life in self.unwanted.items() if n in links and links[n].life == life
        }
        thirds = [
            n
            for n, link in links.items()
            if n not in self.unwanted
            and link.serial
            and link.silence(now) < self.roster.timeout / 4
        ]
        if thirds:
            return [self.sealed(min(thirds), Drop(*x)) for x in self.unwanted.items()]
        for player, life in self.unwanted.items():
            self._drop_now(player, life)
        return []

    def _tables(self, now: float) -> Packets:
        seats, owed, self.owed_tables = self.roster.seats, self.owed_tables, {}
        if now >= self.next_notice:
            owed = {n: 0 for n, x in enumerate(seats) if x.stage == GONE and x.cause != LEFT} | owed
            self.next_notice = now + self.roster.timeout / _NOTICES_A_TIMEOUT
        packets = []
        for to, hello in owed.items():
            if seats[to].stage == GONE:
                self.rivals.note_claim(now)
            packet = Seats(self.serial, hello, self.rivals.life_of(to), packed_table(seats))
            packets.append(self.sealed(to, packet))
        return packets

    def _answers(self) -> Packets:
        owed, self.owed_answers = self.owed_answers, {}
        return [self.sealed(*x) for x in owed.items()]

    def _pieces(self, now: float) -> Packets:
        roster = self.roster
        self.uploads = {n: x for n, x in self.uploads.items() if x.is_alive(now, roster.timeout)}
        return [
            self.sealed(to, piece)
            for to, upload in self.uploads.items()
            for piece in upload.pieces(now, roster.view, roster.common())
        ]
