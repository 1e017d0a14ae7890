"""Turns a `Peer` that was pickled under protocol version 1 into one that speaks today's."""

import math
from collections import deque
from typing import Any

import numpy as np

from fxjit.sim._net.game import Game
from fxjit.sim._net.joiner import Joiner
from fxjit.sim._net.link import STEADY_FRAMES
from fxjit.sim._net.member import Member
from fxjit.sim._net.roster import Timeouts
from fxjit.sim._net.rows import Rows
from fxjit.sim._rows import trimmed


def upgraded(old: dict[str, Any]) -> dict[str, Any]:
    """Of its attributes. A download that was under way starts again."""
    game, timeout, role = Game(old["_game"], old["_origin"]), old["_timeout"], old["_role"]
    new = {name: old[name] for name in ("_player", "_delay", "_wire", "_events", "_incompatible")}
    return new | {
        "_game": game,
        "_timeouts": Timeouts(timeout, timeout),
        "_now": -math.inf,
        "_setback": 0.0,
        "_role": Joiner(game, role.wire, timeout) if type(role) is Joiner else _member(role, game),
    }


def _member(old: Any, game: Game) -> Member:
    roster = old.roster
    roster.game, roster.start_timeout, roster.reviewed = game, roster.timeout, math.inf
    roster.rows = list(map(_rows, roster.rows))
    for player, link in roster.links.items():
        link.life, link.leads = roster.seats[player].life, deque(maxlen=STEADY_FRAMES)
    member = Member(roster, old.wire)
    member.serial, member.is_out = old.serial, roster.is_dropped
    return member


def _rows(old: Any) -> Rows:
    rows = Rows(old.width, old.start)
    for numbers in np.array(old.numbers, np.int64).reshape(-1, old.width):
        rows.append(trimmed(numbers))
    return rows
