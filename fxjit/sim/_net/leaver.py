"""A player who leaves, until the others hold all its rows."""

import math

from fxjit.sim._net.member import Member
from fxjit.sim._net.seats import LEFT, table_in
from fxjit.sim._net.wire import (
    Bye,
    Greeting,
    Header,
    MoreRows,
    Packet,
    Packets,
    Play,
    Seats,
    Unproven,
)

_LINGER_SECONDS = 0.25  # for those who have not answered, once their answer is not needed


class Leaver:
    def __init__(self, member: Member) -> None:
        self.member, self.roster = member, member.roster
        self.end = member.own_rows.end
        self.waiting = set() if member.is_out else set(self.roster.links)
        self.leaving_too: set[int] = set()
        self.is_safe = False  # one who stays has every row, and will relay them
        self.deadline = math.inf

    def is_done(self, now: float) -> bool:
        return not self.waiting or now >= self.deadline

    def receive(self, sender: Header, packet: Packet, now: float) -> None:
        roster, player = self.roster, sender.player
        if isinstance(packet, Play | MoreRows | Greeting | Unproven):
            self.member.receive(sender, packet, now)
        elif player not in self.waiting or not roster.links[player].is_with(sender):
            return
        elif isinstance(packet, Bye):
            self.leaving_too.add(player)
        elif isinstance(packet, Seats) and (table := table_in(packet.table, len(roster.seats))):
            has_gone = table[roster.me].phase > roster.seats[roster.me].phase
            if has_gone or self.member.rivals.is_seat_taken(table):
                self.waiting.remove(player)
                self.is_safe |= has_gone and table[roster.me].cause == LEFT

    def packets(self, now: float) -> Packets:
        links = [self.roster.links[n] for n in self.waiting - self.leaving_too]
        for link in links:
            link.heard = now if link.heard is None else link.heard
        if self.is_safe or all(x.silence(now) >= self.roster.timeout for x in links):
            self.deadline = min(self.deadline, now + _LINGER_SECONDS)
        self.member.game.settle()
        rows = [x for x in self.member.play() if x[0] in self.waiting]
        byes = [self.member.to_link(to, Bye(self.end)) for to in sorted(self.waiting)]
        return rows + byes + self.member.wire.greetings(self.member.life)
