"""`Peer`."""

import math
import operator
from typing import Any, Literal, NamedTuple

from fxjit.sim._net.audit import Ledger
from fxjit.sim._net.joiner import Joiner
from fxjit.sim._net.member import Member
from fxjit.sim._net.roster import Roster
from fxjit.sim._net.rows import MOST_LEAD, MOST_NUMBERS
from fxjit.sim._net.seats import Seat, Table
from fxjit.sim._net.wire import MOST_BYTES, Wire
from fxjit.sim._rollback import Rollback


class Event(NamedTuple):
    """`fields` are those of a desync."""

    kind: Literal["desync", "dropped", "joined", "incompatible"]
    player: int
    tick: int
    fields: list[str]


Event.__module__ = "fxjit.sim"


class Peer:
    """One player's end of a protocol that keeps `Rollback`s in step, for 2 to 8 players.

    It does no I/O and reads no clock: `now` is yours, in seconds. Each frame, `receive` what has
    come, `advance`, and send `packets`. Packets are neither authenticated nor encrypted.

    A row counts `delay` ticks after it is given. A player who is silent for `timeout` is dropped.
    `match` tells one match's packets from another's. With `joining`, this player comes back:
    `game` is on the starting state, and is reset in place once the others have sent theirs.
    """

    __module__ = "fxjit.sim"

    def __init__(
        self,
        game: Rollback[Any],
        player: int,
        *,
        delay: int = 0,
        timeout: float = 5.0,
        match: bytes = b"",
        joining: bool = False,
    ) -> None:
        self._player, self._delay, self._timeout = (
            operator.index(player),
            operator.index(delay),
            timeout,
        )
        _require_fit(game, self._player, self._delay, timeout, match)
        self._game, self._origin, checksums = game, game.tick, game._live.checksums()
        terms = ",".join(map(str, (game._players, self._origin, *game._shape)))
        self._wire = Wire(self._player, bytes(match), checksums + terms.encode())
        self._events: list[Event] = []
        self._incompatible: set[int] = set()
        self._role: Member | Joiner = Joiner(game, self._wire, timeout)
        if not joining:
            self._become_member(Ledger(0, 0, checksums), [Seat()] * game._players)

    def advance(self, row: Any) -> bool:
        """Takes this player's input for `game.tick + delay`, and runs a tick.

        False means wait: the row was not taken.
        """
        row = self._game._as_row(row)
        return isinstance(self._role, Member) and self._role.advance(row)

    def packets(self, now: float) -> list[tuple[int, bytes]]:
        """Whom to send what. Call it every frame, also while waiting."""
        role = self._role
        return role.packets(now) if isinstance(role, Member) else role.packets()

    def receive(self, data: bytes, now: float) -> None:
        """Takes a packet, however late or often. A damaged or foreign one is dropped."""
        opened = self._wire.opened(bytes(memoryview(data))) if len(data) <= MOST_BYTES else None
        if opened is None or opened[0] == self._player or opened[0] >= self._game._players:
            return
        (sender, kind, fields, tail), role = opened, self._role
        if kind is not None:
            role.receive(sender, kind, fields, tail, now)
        elif sender not in self._incompatible:
            self._incompatible.add(sender)
            self._events.append(Event("incompatible", sender, self._game.tick, []))
        if isinstance(role, Joiner) and role.is_admitted:
            assert role.download
            ledger = role.download.ledger
            assert ledger
            self._game._reset(self._origin + ledger.tick, role.download.flat)
            self._become_member(ledger, role.table)
            self._tell("joined", self._player, ledger.tick, [])

    def events(self) -> list[Event]:
        """What has happened since the last call."""
        events, self._events = self._events, []
        return events

    @property
    def ahead(self) -> int:
        """By how many ticks this player leads the slowest. For pacing."""
        if not isinstance(self._role, Member):
            return 0
        roster = self._role.roster
        others = [
            x.tick + (x.latency if x.latency < math.inf else 0) for x in roster.links.values()
        ]
        return int(roster.tick - min([roster.tick, *others]))

    def _become_member(self, ledger: Ledger, table: Table) -> None:
        roster = Roster(
            self._game, self._player, self._origin, ledger, table, self._timeout, self._tell
        )
        self._role = Member(roster, self._wire, self._delay)

    def _tell(self, kind: Any, player: int, tick: int, fields: list[str]) -> None:
        self._events.append(Event(kind, player, self._origin + tick, fields))


def _require_fit(
    game: Rollback[Any], player: int, delay: int, timeout: float, match: bytes
) -> None:
    if not isinstance(game, Rollback):
        raise TypeError(f"game must be a Rollback, not a {type(game).__name__}")
    if not isinstance(match, bytes | bytearray):
        raise TypeError(f"match must be bytes, not a {type(match).__name__}")
    if not 2 <= game._players <= 8 or not 0 <= player < game._players:
        raise ValueError(
            f"a match has 2 to 8 players, from 0; not player {player} of {game._players}"
        )
    if delay < 0 or not 1 <= game._window + delay <= MOST_LEAD:
        raise ValueError(
            f"delay is 0 or more, and window + delay from 1 to {MOST_LEAD}; "
            f"they are {game._window} + {delay}"
        )
    if not timeout > 0:
        raise ValueError(f"timeout must be above 0, not {timeout}")
    if not 1 <= math.prod(game._shape) <= MOST_NUMBERS:
        raise ValueError(f"a row must have 1 to {MOST_NUMBERS} numbers, not shape {game._shape}")
    if game._tick != game._first or game._rows or game._absences or game._on_confirmed:
        raise ValueError("the game has begun: give each Peer a new Rollback")
