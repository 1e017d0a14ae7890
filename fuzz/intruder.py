"""Packets that must change nothing. They are made as docs/protocol.md says, not by fxjit's code."""

import random
from hashlib import blake2b
from typing import NamedTuple

from fxjit import sim

SENDER, RECEIVER, KIND, SERIAL = 1, 2, 3, slice(12, 16)  # places
HEAD, TAG = 24, 12  # bytes


def secret(key: bytes, other: int) -> bytes:
    """That the key's player shares with the other."""
    return key[1 + 32 * (other - (other > key[0])) :][:32]


def tagged(data: bytes | bytearray, secret: bytes) -> bytes:
    """With a new tag in place of its own."""
    body = bytes(data[:-TAG])
    return body + blake2b(body, key=secret, digest_size=TAG).digest()


class Intruder(NamedTuple):
    """Each method takes a packet that has arrived, and gives a seat and what to send there."""

    keys: list[bytes]
    chance: random.Random

    def play_back(self, data: bytes) -> tuple[int, bytes]:
        return data[RECEIVER], data

    def renumber(self, data: bytes) -> tuple[int, bytes]:
        return data[RECEIVER], bytes(self._as_next(data))

    def reflect(self, data: bytes) -> tuple[int, bytes]:
        """Its tag was made with a secret that the sender accepts too."""
        swapped = bytes([data[0], data[RECEIVER], data[SENDER]]) + data[KIND:]
        return data[SENDER], self.chance.choice([data, swapped])

    def redirect(self, data: bytes) -> tuple[int, bytes]:
        to = self.chance.choice([n for n in range(len(self.keys)) if n != data[RECEIVER]])
        return to, self.chance.choice([data, data[:RECEIVER] + bytes([to]) + data[KIND:]])

    def as_stranger(self, data: bytes) -> tuple[int, bytes]:
        guess = self.chance.choice([b"", bytes(32), self.chance.randbytes(32)])
        return data[RECEIVER], tagged(self._as_next(data), guess)

    def from_another_match(self, data: bytes) -> tuple[int, bytes]:
        key = sim.deal_keys(len(self.keys))[data[SENDER]]
        return data[RECEIVER], tagged(self._as_next(data), secret(key, data[RECEIVER]))

    def forge_a_seat(self, data: bytes) -> tuple[int, bytes]:
        """As a third player, with any of its secrets."""
        thirds = [x for x in self.keys if x[0] not in (data[SENDER], data[RECEIVER])]
        if not thirds:
            return self.as_stranger(data)
        key, other = self.chance.choice(thirds), data[self.chance.choice([SENDER, RECEIVER])]
        return data[RECEIVER], tagged(self._as_next(data), secret(key, other))

    def _as_next(self, data: bytes) -> bytearray:
        """So that only its tag gives it away."""
        serial, new = int.from_bytes(data[SERIAL], "little"), bytearray(data)
        new[SERIAL] = (serial + self.chance.choice([1, 99, 10**6])).to_bytes(4, "little")
        return new


TRICKS = [
    *(Intruder.play_back, Intruder.renumber, Intruder.reflect, Intruder.redirect),
    *(Intruder.as_stranger, Intruder.from_another_match, Intruder.forge_a_seat),
]
