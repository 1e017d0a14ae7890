"""`Peer`."""

import math
import operator
from typing import Any, Literal, NamedTuple

from fxjit.sim._net.audit import Ledger
from fxjit.sim._net.game import Game
from fxjit.sim._net.joiner import Joiner
from fxjit.sim._net.keys import PLAYERS, secrets_in
from fxjit.sim._net.leaver import Leaver
from fxjit.sim._net.member import Member
from fxjit.sim._net.roster import Roster, Timeouts
from fxjit.sim._net.rows import MOST_LEAD, MOST_NUMBERS
from fxjit.sim._net.seats import Seat, Table
from fxjit.sim._net.wire import MOST_BYTES, Wire
from fxjit.sim._rollback import Rollback


class Event(NamedTuple):
    """`fields` are those of a desync."""

    kind: Literal["desync", "dropped", "left", "joined", "incompatible"]
    player: int
    tick: int
    fields: list[str]


Event.__module__ = "fxjit.sim"


class Peer:
    """One player's end of a protocol that keeps `Rollback`s in step, for 2 to 8 players.

    It does no I/O and reads no clock: `now` is yours, in seconds, from a clock that never jumps.
    Each frame, `receive` what has come, `advance`, and send `packets`.

    `key` is this player's, of those that `deal_keys` made for the match. Packets are authenticated
    with it, but not encrypted.

    A row counts `delay` ticks after it is given. A player who is silent for `timeout` is dropped;
    one who has never been heard has `start_timeout`, by default the same.
    With `joining`, this player comes back: `game` is on the starting state, and is reset in place
    once the others have sent theirs.
    """

    __module__ = "fxjit.sim"

    def __init__(
        self,
        game: Rollback[Any],
        player: int,
        *,
        key: bytes,
        delay: int = 0,
        timeout: float = 5.0,
        start_timeout: float | None = None,
        joining: bool = False,
    ) -> None:
        if not isinstance(game, Rollback):
            raise TypeError(f"game must be a Rollback, not a {type(game).__name__}")
        self._game, self._player = Game(game, game.tick), operator.index(player)
        self._timeouts = Timeouts(timeout, timeout if start_timeout is None else start_timeout)
        _require_fit(self._game, self._player, self._timeouts)
        secrets = secrets_in(key, self._player, self._game.players)
        self.delay, checksums = delay, self._game.checksums()
        terms = ",".join(map(str, (self._game.players, game.tick, *self._game.shape)))
        self._wire = Wire(self._player, secrets, checksums + terms.encode())
        self._events: list[Event] = []
        self._incompatible: set[int] = set()
        self._now, self._setback = -math.inf, 0.0
        self._role: Member | Joiner | Leaver | None = Joiner(self._game, self._wire, timeout)
        if not joining:
            table = [Seat()] * self._game.players
            table[self._player] = Seat(self._wire.session)
            self._become_member(Ledger(0, 0, checksums), table)

    def advance(self, row: Any) -> bool:
        """Takes this player's input for `game.tick + delay`, and runs a tick.

        False means that the row was not taken: give it again in the next frame. So does an error.
        """
        row = self._game.as_row(row)
        self._game.raise_write_error()
        return isinstance(self._role, Member) and self._role.advance(row, self._delay)

    def packets(self, now: float) -> list[tuple[int, bytes]]:
        """Whom to send what. Call it every frame, also while waiting."""
        role, now = self._role, self._steady(now)
        packets = role.packets(now) if role else []
        if isinstance(role, Leaver) and role.is_done(now):
            self._be_gone(role.end)
        return packets

    def receive(self, data: bytes, now: float) -> None:
        """Takes a packet, however late or often. A damaged, forged or repeated one is dropped."""
        if len(data) > MOST_BYTES:
            return
        opened = self._wire.opened(data if type(data) is bytes else bytes(memoryview(data)))
        if opened is None:
            return
        (sender, packet), role = opened, self._role
        if packet is not None and role is not None:
            role.receive(sender, packet, self._steady(now))
        elif packet is None and sender.player not in self._incompatible:
            self._incompatible.add(sender.player)
            self._tell("incompatible", sender.player, self._game.tick, [])
        if isinstance(role, Joiner) and role.table and (got := role.download):
            assert got.ledger
            assert got.copy
            self._game.reset(got.ledger.tick, got.copy)
            self._become_member(got.ledger, role.table)
            self._tell("joined", self._player, got.ledger.tick, [])

    def events(self) -> list[Event]:
        """What has happened since the last call."""
        events, self._events = self._events, []
        return events

    def leave(self) -> None:
        """Goes at once, and every row that was taken counts. Go on exchanging packets until this
        player's own "left" event."""
        if isinstance(self._role, Member):
            self._role = Leaver(self._role)
        elif isinstance(self._role, Joiner):
            self._be_gone(self._game.tick)

    def drop(self, player: int) -> None:
        """Has everybody drop that player at once. It does nothing if that one does not play."""
        player = operator.index(player)
        if player == self._player:
            raise ValueError(f"player {player} is this one: call leave()")
        if not 0 <= player < self._game.players:
            raise ValueError(f"there is no player {player} of {self._game.players}")
        if isinstance(self._role, Member):
            self._role.drop(player)

    @property
    def delay(self) -> int:
        """It may be set during play. A longer one leaves rows of zeros. While a shorter one
        catches up, `advance` runs a tick without taking the row."""
        return self._delay

    @delay.setter
    def delay(self, delay: int) -> None:
        delay, window = operator.index(delay), self._game.window
        if delay < 0 or not 1 <= window + delay <= MOST_LEAD:
            raise ValueError(
                f"delay is 0 or more, and window + delay from 1 to {MOST_LEAD}; "
                f"they are {window} + {delay}"
            )
        self._delay = delay

    @property
    def ahead(self) -> int:
        """By how many ticks this player steadily leads the slowest. For pacing."""
        links = self._role.roster.links.values() if isinstance(self._role, Member) else ()
        return int(max([0, *(x.steady_lead(self._game.tick) for x in links)]))

    def _steady(self, now: float) -> float:
        """A clock that has been set back goes on from where it was."""
        if (now := now + self._setback) >= self._now:
            self._now = now
        elif self._now - now > self._timeouts.usual / 4:
            self._setback += self._now - now
        return self._now

    def _become_member(self, ledger: Ledger, table: Table) -> None:
        roster = Roster(self._game, self._player, ledger, table, self._timeouts, self._tell)
        self._role = Member(roster, self._wire)
        self._role.add_zeros_until(ledger.tick + self._delay)

    def _be_gone(self, tick: int) -> None:
        self._role = None
        self._tell("left", self._player, tick, [])

    def _tell(self, kind: Any, player: int, tick: int, fields: list[str]) -> None:
        self._events.append(Event(kind, player, self._game.origin + tick, fields))


def _require_fit(game: Game, player: int, timeouts: Timeouts) -> None:
    if game.players not in PLAYERS or not 0 <= player < game.players:
        raise ValueError(
            f"a match has 2 to 8 players, from 0; not player {player} of {game.players}"
        )
    for name, seconds in zip(("timeout", "start_timeout"), timeouts, strict=True):
        if not seconds > 0:
            raise ValueError(f"{name} must be above 0, not {seconds}")
    if not 1 <= game.width <= MOST_NUMBERS:
        raise ValueError(f"a row must have 1 to {MOST_NUMBERS:,} numbers, not shape {game.shape}")
    if game.has_begun:
        raise ValueError("the game has begun: give each Peer a new Rollback")
