"""How the players agree, at the start of a match, on the session that holds each seat.

Two processes may claim one seat, and be heard in a different order by each player. So no row
reaches the game until all have shown the same holders. A seat's standing and holder only rise
together, so no two who play with each other can agree on different ones.
"""

from fxjit.sim._net.roster import Roster
from fxjit.sim._net.seats import AGREED, GUESSED, HEARD, Table


class Opening:
    def __init__(self, roster: Roster) -> None:
        self.roster = roster
        self.heard: set[int] = set()  # whose guessed holder has turned out to be alive

    def notice(self, player: int, session: int, is_alive: bool) -> None:
        """To guess from a packet that may be an old one saves half a round trip."""
        seats = self.roster.seats
        if player not in self.roster.links:
            return
        if not seats[player].holder:
            self.roster.set_holder(player, GUESSED, session)
        if is_alive and seats[player].holder == session:
            self.heard.add(player)
        elif is_alive and seats[player].standing == GUESSED and player not in self.heard:
            self.roster.set_holder(player, HEARD, session)

    def follow(self, sender: int, table: Table) -> None:
        roster, is_agreed = self.roster, table[sender].standing == AGREED
        for player, (ours, theirs) in enumerate(zip(roster.seats, table, strict=True)):
            standing = min(theirs.standing, HEARD)
            is_higher = is_agreed or (standing, theirs.holder) > (ours.standing, ours.holder)
            if not is_higher or (player == roster.me and theirs.holder != ours.holder):
                continue
            if not is_agreed and standing == GUESSED and player in self.heard:
                roster.set_holder(player, HEARD, ours.holder)
            else:
                roster.set_holder(player, standing, theirs.holder)
        if is_agreed:
            roster.agree()

    def review(self) -> None:
        roster = self.roster
        ours = _votes(roster.seats)
        if all(_votes(x.table) == ours for x in roster.links.values()):
            roster.agree()


def _votes(table: Table) -> list[tuple[int, int, int]]:
    """With the phases, so that all wait for the same players."""
    return [(x.standing, x.holder, x.phase) for x in table]
