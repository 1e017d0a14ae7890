"""What a player does for those who come back."""

from collections.abc import Iterator

from fxjit.sim._net.joiner import ADMIT, EVICT, FETCH
from fxjit.sim._net.roster import Roster
from fxjit.sim._net.seats import GONE
from fxjit.sim._net.transfer import Upload
from fxjit.sim._net.wire import Header, Hello, Piece


class Donor:
    def __init__(self, roster: Roster) -> None:
        self.roster = roster
        self.uploads: dict[int, Upload] = {}  # to one session of a seat at a time

    def hear(self, sender: Header, hello: Hello, now: float) -> None:
        link = self.roster.links.get(sender.player)
        if hello.wish == EVICT and link:
            # One who was just let in gets time to begin, or two could evict each other for ever.
            is_arriving = link.phase and not link.serial and link.session != sender.session
            if not is_arriving or link.silence(now) >= self.roster.timeout / 4:
                self.roster.drop(sender.player, hello.quote)
        elif hello.wish in (FETCH, ADMIT) and not (link and link.serial):
            self._serve(sender, hello, now)

    def pieces(self, now: float) -> Iterator[tuple[int, int, Piece]]:
        """Each with its receiver and that one's session."""
        roster = self.roster
        self.uploads = {n: x for n, x in self.uploads.items() if x.is_alive(now, roster.timeout)}
        for to, upload in self.uploads.items():
            for piece in upload.pieces(now, roster.view, roster.common()):
                yield to, upload.session, piece

    def _serve(self, sender: Header, hello: Hello, now: float) -> None:
        roster, player, upload = self.roster, sender.player, self.uploads.get(sender.player)
        if upload and upload.session != sender.session and upload.is_wanted(now):
            return
        if upload and upload.session == sender.session and upload.hear(hello, sender.serial, now):
            is_current = hello.quote == roster.view and hello.tick == upload.tick
            if hello.wish == ADMIT and is_current and roster.seats[player].stage == GONE:
                roster.welcome(player, sender.session)
        elif hello.quote == roster.view:
            self.uploads[player] = Upload(sender, roster.ledger, roster.game.confirmed_bytes(), now)
