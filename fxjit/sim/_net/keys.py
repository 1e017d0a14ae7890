"""A match's secrets. Each pair of players shares one, so none can speak for another.

A player's key is its seat, as one byte, and then its secret with each other player in turn.
"""

import operator
import secrets
from itertools import combinations

PLAYERS = range(2, 9)
_SECRET_BYTES = 32


def deal_keys(players: int) -> list[bytes]:
    """A new match's secret keys. Hand each player its own, and no other, over a private channel."""
    if operator.index(players) not in PLAYERS:
        raise ValueError(f"a match has 2 to 8 players, not {players}")
    keys = [bytes([player]) for player in range(players)]
    for pair in combinations(range(players), 2):
        secret = secrets.token_bytes(_SECRET_BYTES)
        for player in pair:
            keys[player] += secret
    return keys


deal_keys.__module__ = "fxjit.sim"


def secrets_in(key: bytes, player: int, players: int) -> dict[int, bytes]:
    """By the other player."""
    if not isinstance(key, bytes | bytearray):
        raise TypeError(f"key must be bytes from sim.deal_keys, not a {type(key).__name__}")
    if len(key) != (size := 1 + (players - 1) * _SECRET_BYTES):
        raise ValueError(
            f"a key for {players} players has {size} bytes, not {len(key)}: "
            f"pass sim.deal_keys({players})[{player}]"
        )
    if key[0] != player:
        raise ValueError(f"this key is for seat {key[0]}, not for seat {player}")
    others = (x for x in range(players) if x != player)
    places = range(1, size, _SECRET_BYTES)
    return {x: bytes(key[at : at + _SECRET_BYTES]) for x, at in zip(others, places, strict=True)}
