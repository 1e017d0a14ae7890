"""Packets as bytes."""

import struct
from collections.abc import Sequence
from struct import Struct

from xxhash import xxh3_64_digest, xxh3_64_intdigest

VERSION = 1
MOST_BYTES = 1200
ROOM = 1120  # for what follows a packet's fixed fields

PLAY, ROWS, SEATS, ASK, CHECKSUMS, HELLO, PIECE, HISTORY = range(8)

# The version, the sender, the receiver, the kind, the starting state, and the sender's phase.
_HEAD = "<BBBBII"
_FIELDS = {
    PLAY: "IHIhhhIh",  # serial, view, tick; lead; from the tick: ack, confirmed; chain; first row
    ROWS: "BII",  # whose, that seat's phase, the first one's tick
    SEATS: "I",  # serial
    ASK: "IH",  # tick, first field
    CHECKSUMS: "IH",
    HELLO: "BIII",  # wish, the state's tick, numbers of the history, first missing piece
    PIECE: "IQI",  # the state's tick, its chain, which piece
    HISTORY: "IIIHI",  # the state's tick, first number, all numbers, view, `common`
}
_LAYOUTS = {kind: Struct(_HEAD + fields) for kind, fields in _FIELDS.items()}
_HASH_BYTES = 8
_CODES = "BbHhIiq"
_RANGES = [(0, 2**8), (-(2**7), 2**7), (0, 2**16), (-(2**15), 2**15), (0, 2**32), (-(2**31), 2**31)]


class Wire:
    def __init__(self, player: int, match: bytes, start: bytes) -> None:
        self.player, self.seed = player, xxh3_64_intdigest(match)
        self.start = xxh3_64_intdigest(start) & 0xFFFFFFFF

    def packet(
        self, to: int, kind: int, phase: int, tail: bytes, *fields: int
    ) -> tuple[int, bytes]:
        data = (
            _LAYOUTS[kind].pack(VERSION, self.player, to, kind, self.start, phase, *fields) + tail
        )
        return to, data + xxh3_64_digest(data, self.seed)

    def opened(self, data: bytes) -> tuple[int, int | None, Sequence[int], bytes] | None:
        """The sender, the kind, the phase and fields, and the tail. The kind is None if the sender
        is incompatible. None if it is damaged, or meant for another."""
        body = data[:-_HASH_BYTES]
        if not len(body) >= 4 or xxh3_64_digest(body, self.seed) != data[-_HASH_BYTES:]:
            return None
        if body[2] != self.player:
            return None
        if body[0] != VERSION:
            return body[1], None, (), b""
        layout = _LAYOUTS.get(body[3])
        if layout is None or len(body) < layout.size:
            return None
        fields = layout.unpack_from(body)
        return (
            body[1],
            body[3] if fields[4] == self.start else None,
            fields[5:],
            body[layout.size :],
        )


def packed_numbers(numbers: Sequence[int]) -> bytes:
    """A byte that names the narrowest type that holds them all, and then each."""
    code = _code(numbers)
    return struct.pack(f"<B{len(numbers)}{_CODES[code]}", code, *numbers) if numbers else b""


def size_of(numbers: Sequence[int]) -> int:
    """The bytes that each would take."""
    return 1 << _code(numbers) // 2


def _code(numbers: Sequence[int]) -> int:
    low, high = (min(numbers), max(numbers)) if numbers else (0, 0)
    for code, (lowest, above) in enumerate(_RANGES):
        if lowest <= low and high < above:
            return code
    return len(_RANGES)


def numbers_in(tail: bytes, skipped: int) -> tuple[int, ...]:
    """All but the first so many. There are none in what is malformed."""
    if not tail or tail[0] >= len(_CODES):
        return ()
    size = 1 << tail[0] // 2
    count = (len(tail) - 1) // size - skipped
    return (
        struct.unpack_from(f"<{count}{_CODES[tail[0]]}", tail, 1 + size * skipped)
        if count > 0
        else ()
    )
