"""A player who is one of the match."""

import math
from collections.abc import Sequence

from fxjit.sim._net.donor import Donor
from fxjit.sim._net.link import Link
from fxjit.sim._net.opening import Opening
from fxjit.sim._net.rivals import Rivals
from fxjit.sim._net.roster import Roster
from fxjit.sim._net.rows import KEPT, Batch
from fxjit.sim._net.seats import GONE, LEAVING, LEFT, Table, packed_table, table_in
from fxjit.sim._net.wire import (
    Ask,
    Bye,
    Checksums,
    Drop,
    Header,
    Hello,
    MoreRows,
    Packet,
    Packets,
    Play,
    Seats,
    Unproven,
    Wire,
)
from fxjit.sim._rows import Row

_NOTICES_A_TIMEOUT = 10  # to a player who has been dropped, and may not know


class Member:
    def __init__(self, roster: Roster, wire: Wire) -> None:
        self.roster, self.wire, self.rivals = roster, wire, Rivals(roster)
        self.game, self.me, self.ledger = roster.game, wire.player, roster.ledger
        self.life, self.own_rows = roster.seats[self.me].life, roster.rows[self.me]
        self.opening, self.donor = Opening(roster), Donor(roster)
        self.frame, self.next_notice = 0, -math.inf
        self.is_out = False  # it has yielded to a rival, and is alone from then on
        self.is_row_taken = False  # by a call of `advance` that raised, and so did not say it
        # By player and session, with the serial of the `Hello` that asked, or 0.
        self.owed_tables: dict[tuple[int, int], int] = {}
        self.owed_answers: dict[int, Checksums] = {}
        self.unwanted: dict[int, int] = {}  # whom to drop, with its life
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
        for upload in self.donor.uploads.values():
            upload.add(rows)
        for link in self.roster.links.values():
            if link.audit.noticed is not None and link.audit.wants_state(self.ledger.tick):
                self.game.record_state()

    def receive(self, sender: Header, packet: Packet, now: float) -> None:
        if self.is_out:
            return
        player, life, session, serial = sender
        roster = self.roster
        if not roster.is_agreed and life == 0:
            self.opening.notice(player, session, is_alive=not isinstance(packet, Unproven))
        link = roster.links.get(player)
        if link and (link.life != life or link.session != session):
            link = None
        if link and isinstance(packet, Play):
            roster.take_rows(player, packet.tick + packet.first, 0, 1, packet.rows)
            if serial > link.serial:
                link.hear(serial, packet, self.game.tick, now)
                self.donor.uploads.pop(player, None)
        elif isinstance(packet, Hello):
            newest = max(serial, self.owed_tables.get((player, session), 0))
            self.owed_tables[player, session] = newest
            self.donor.hear(sender, packet, now)
        elif isinstance(packet, Seats):
            self._take_seats(sender, link, packet, now)
        elif link:
            self._take_from(link, packet)
        elif isinstance(packet, Play):
            self._answer_stray(sender)

    def _answer_stray(self, sender: Header) -> None:
        self.rivals.lives[sender.player] = sender.life
        self.owed_tables.setdefault((sender.player, sender.session), 0)

    def _take_from(self, link: Link, packet: Packet) -> None:
        roster = self.roster
        match packet:
            case MoreRows(owner, phase, first, part, parts, rows) if owner < len(roster.seats):
                is_relayed = roster.is_agreed and phase % 4 == LEAVING
                if (owner == link.player or is_relayed) and phase == roster.seats[owner].phase:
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
                self.owed_tables.setdefault((link.player, link.session), 0)
            case Drop(player, life):
                roster.drop(player, life)

    def _take_seats(self, sender: Header, link: Link | None, packet: Seats, now: float) -> None:
        roster, rivals, player = self.roster, self.rivals, sender.player
        if (table := table_in(packet.table, self.game.players)) is None:
            return
        if not link:
            self._answer_stray(sender)
        # If each holds the other to be a second process in its seat, rank decides, as in a split.
        is_shut_out = sender.life == 0 and roster.seats[player].shuts_out(sender.session)
        is_taken = rivals.is_seat_taken(table)
        if is_taken and not is_shut_out:
            self._go_out(0)
        elif is_taken or (not is_shut_out and rivals.is_claim(packet, table)):
            if rivals.must_yield(sender, table, now):
                self._go_out(table[self.me].since)
        elif link and sender.serial > link.table_serial and self._fits(table):
            if not roster.is_agreed:
                self.opening.follow(player, table)
            roster.hear_table(link, sender.serial, table)
            if not roster.is_agreed:
                self.opening.review()

    def _fits(self, table: Table) -> bool:
        is_near = max(x.mark for x in table) <= self.game.tick + KEPT
        return is_near and table[self.me].phase <= self.roster.seats[self.me].phase

    def _go_out(self, tick: int) -> None:
        self.is_out, self.donor.uploads = True, {}
        self.roster.tell("dropped", self.me, tick, [])

    def packets(self, now: float) -> Packets:
        roster = self.roster
        self.game.settle()
        packets = self._requests_to_drop(now) if self.unwanted else []
        roster.review(now)
        if not roster.is_agreed:
            self.opening.review()
        if self.is_out:
            return []
        packets += self.play()
        if self.wire.owed_greetings:
            packets += self.wire.greetings(self.life)
        for to, link in roster.links.items():
            if roster.view % 2 or roster.view != link.view:
                self.owed_tables.setdefault((to, link.session), 0)
                packets += self._relays(link) if roster.is_agreed else []
            link.audit.compare()
            if link.audit.wrong is not None and (question := link.audit.question()):
                packets.append(self.to_link(to, Ask(*question, link.audit.notice())))
        if roster.view or self.owed_tables or self.owed_answers or self.donor.uploads:
            packets += self._tables(now) + self._answers()
            for to, session, piece in self.donor.pieces(now):
                packets.append(self.wire.sealed(to, session, self.life, piece))
        return packets

    def to_link(self, to: int, packet: Packet) -> tuple[int, bytes]:
        return self.wire.sealed(to, self.roster.seats[to].holder, self.life, packet)

    def play(self) -> Packets:
        """To each link, how things stand, and the rows that it lacks."""
        roster, view, tick, packets = self.roster, self.roster.view, self.game.tick, []
        self.frame += 1
        confirmed, chain = self.ledger.tick - tick, self.ledger.chain & 0xFFFFFFFF
        lacking: dict[int, list[Batch]] = {}
        for to, link in roster.links.items():
            if (batches := lacking.get(link.acked)) is None:
                batches = lacking[link.acked] = self.own_rows.batches(link.acked, self.frame)
            first, _, parts, rows = batches[0]
            lead, ack = link.lead_to_send(tick), roster.rows[to].end - tick
            rows = rows if parts == 1 else b""
            play = tuple.__new__(
                Play, (view, tick, lead, ack, confirmed, chain, first - tick, rows)
            )
            packets.append(self.wire.sealed(to, link.session, self.life, play))
            for batch in batches[parts == 1 :]:
                more = MoreRows(self.me, roster.seats[self.me].phase, *batch)
                packets.append(self.to_link(to, more))
        return packets

    def _relays(self, link: Link) -> Packets:
        """The rows of those who are leaving, as far as it lacks them."""
        roster = self.roster
        return [
            self.to_link(link.player, MoreRows(owner, theirs.phase, *batch))
            for owner, (theirs, ours) in enumerate(zip(link.table, roster.seats, strict=False))
            if theirs.stage == LEAVING and 0 <= ours.phase - theirs.phase <= 2
            if theirs.mark < roster.rows[owner].end
            for batch in roster.rows[owner].batches(theirs.mark, self.frame)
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
            return [self.to_link(min(thirds), Drop(*x)) for x in self.unwanted.items()]
        for player, life in self.unwanted.items():
            self.roster.drop(player, life)
        return []

    def _tables(self, now: float) -> Packets:
        seats, owed, self.owed_tables = self.roster.seats, self.owed_tables, {}
        if now >= self.next_notice:
            dropped = (n for n, x in enumerate(seats) if x.stage == GONE and x.cause != LEFT)
            owed = {(n, self.wire.contacts[n].session): 0 for n in dropped} | owed
            self.next_notice = now + self.roster.timeout / _NOTICES_A_TIMEOUT
        packets, table = [], packed_table(seats) if owed else b""
        for (to, session), hello in owed.items():
            if seats[to].stage == GONE:
                self.rivals.note_claim(now)
            packet = Seats(hello, self.rivals.life_of(to), table)
            packets.append(self.wire.sealed(to, session, self.life, packet))
        return packets

    def _answers(self) -> Packets:
        owed, self.owed_answers = self.owed_answers, {}
        return [self.to_link(*x) for x in owed.items()]
