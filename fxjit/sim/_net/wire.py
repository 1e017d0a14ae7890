"""Packets, and their bytes."""

import struct
from struct import Struct
from typing import Any, NamedTuple, TypeAlias

from xxhash import xxh3_64_digest, xxh3_64_intdigest

VERSION = 2
MOST_BYTES = 1200
ROOM = 1148  # for a packet's tail
NOTHING = 2**32 - 1  # in place of a tick or a life


class Play(NamedTuple):
    """`ack`, `confirmed` and `first` count from `tick`."""

    serial: int
    view: int
    tick: int
    lead: int
    ack: int
    confirmed: int
    chain: int
    first: int
    rows: bytes


class MoreRows(NamedTuple):
    owner: int
    phase: int
    first: int
    part: int
    parts: int
    rows: bytes


class Seats(NamedTuple):
    serial: int
    hello: int  # the serial of the one that this answers, or 0
    your_life: int  # as last heard
    table: bytes


class Ask(NamedTuple):
    tick: int
    field: int
    noticed: int


class Checksums(NamedTuple):
    tick: int
    field: int
    noticed: int
    halves: bytes


class Hello(NamedTuple):
    serial: int
    wish: int
    quote: int  # what ties the wish to the moment: see `joiner`
    seats: int  # the serial of the receiver's newest `Seats`
    tick: int  # of the state that is being fetched
    held: int  # bytes of the stream
    stamp: int  # of the newest `Piece`
    arrived: bytes


class Piece(NamedTuple):
    tick: int
    chain: int
    number: int
    stamp: int
    last_tick: int
    view: int
    common: int
    data: bytes


class Bye(NamedTuple):
    end: int


class Drop(NamedTuple):
    player: int
    life: int


Packet: TypeAlias = Play | MoreRows | Seats | Ask | Checksums | Hello | Piece | Bye | Drop
Packets: TypeAlias = list[tuple[int, bytes]]  # each with its receiver

# The version, the sender, the receiver, the kind, the starting state, and the sender's life.
_HEAD = "<BBBBII"
_FIELDS: dict[Any, str] = {
    Play: "IHIhhhIh",
    MoreRows: "BIIBB",
    Seats: "III",
    Ask: "IHI",
    Checksums: "IHI",
    Hello: "IBIIIQI",
    Piece: "IQIIIHI",
    Bye: "I",
    Drop: "BI",
}
KINDS = list(_FIELDS)
_LAYOUTS = {x: (n, Struct(_HEAD + _FIELDS[x]), len(_FIELDS[x])) for n, x in enumerate(KINDS)}
_READERS = [(x, layout, count < len(x._fields)) for x, (_, layout, count) in _LAYOUTS.items()]
_HASH_BYTES = 8


class Wire:
    def __init__(self, player: int, match: bytes, start: bytes) -> None:
        self.player, self.seed = player, xxh3_64_intdigest(match)
        self.start = xxh3_64_intdigest(start) & 0xFFFFFFFF

    def sealed(self, to: int, life: int, packet: Packet) -> tuple[int, bytes]:
        kind, layout, count = _LAYOUTS[type(packet)]
        data = layout.pack(VERSION, self.player, to, kind, self.start, life, *packet[:count])
        if isinstance(tail := packet[-1], bytes):
            data += tail
        return to, data + xxh3_64_digest(data, self.seed)

    def opened(self, data: bytes) -> tuple[int, int, Packet | None] | None:
        """The sender, its life, and the packet, which is None if the sender is incompatible.
        None if it is damaged, or meant for another."""
        body = data[:-_HASH_BYTES]
        if len(body) < 4 or xxh3_64_digest(body, self.seed) != data[-_HASH_BYTES:]:
            return None
        if body[2] != self.player:
            return None
        if body[0] != VERSION:
            return body[1], 0, None
        try:
            kind, layout, has_tail = _READERS[body[3]]
            fields = layout.unpack_from(body)
        except (IndexError, struct.error):
            return None
        own = fields[6:] + (body[layout.size :],) * has_tail
        return fields[1], fields[5], tuple.__new__(kind, own) if fields[4] == self.start else None
