"""Packets, and their bytes."""

import struct
from hashlib import blake2b
from hmac import compare_digest
from struct import Struct
from typing import Any, NamedTuple, TypeAlias

from xxhash import xxh3_64_intdigest

from fxjit.sim._net.sessions import SESSIONS_END, Contact, new_session

VERSION = 3
MOST_BYTES = 1200
ROOM = 1134  # for a packet's tail
TAG_BYTES = 12
NOTHING = 2**32 - 1  # in place of a tick or a life
_MOST_GREETINGS = 256  # a frame


class Header(NamedTuple):
    player: int
    life: int
    session: int
    serial: int


class Play(NamedTuple):
    """`ack`, `confirmed` and `first` count from `tick`."""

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
    wish: int
    quote: int  # what ties the wish to the moment: see `joiner`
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


class Greeting(NamedTuple):
    """Its header is all that it says."""


class Unproven(NamedTuple):
    """Stands for a packet that does not quote the receiver's session, and so may be an old one."""


Packet: TypeAlias = (
    Play | MoreRows | Seats | Ask | Checksums | Hello | Piece | Bye | Drop | Greeting | Unproven
)
Packets: TypeAlias = list[tuple[int, bytes]]  # each with its receiver

# The version, the sender, the receiver and the kind; the sender's life, session and serial; the
# receiver's session; and the starting state.
_HEAD = Struct("<BBBBIIIII")
_HEAD_BYTES = _HEAD.size
_FIELDS: dict[Any, str] = {
    Play: "HIhhhIh",
    MoreRows: "BIIBB",
    Seats: "II",
    Ask: "IHI",
    Checksums: "IHI",
    Hello: "BIIQI",
    Piece: "IQIIIHI",
    Bye: "I",
    Drop: "BI",
    Greeting: "",
}
KINDS = list(_FIELDS)
_LAYOUTS = {x: (n, Struct("<" + _FIELDS[x]), len(_FIELDS[x])) for n, x in enumerate(KINDS)}
_READERS = [
    (x, layout, _HEAD_BYTES + layout.size if count < len(x._fields) else 0)
    for x, (_, layout, count) in _LAYOUTS.items()
]


class Wire:
    def __init__(self, player: int, secrets: dict[int, bytes], start: bytes) -> None:
        self.player, self.session = player, new_session()
        self.contacts = {other: Contact(secret) for other, secret in secrets.items()}
        self.start = xxh3_64_intdigest(start) & 0xFFFFFFFF
        self.owed_greetings: set[tuple[int, int]] = set()  # to a player and its session

    def sealed(self, to: int, session: int, life: int, packet: Packet) -> tuple[int, bytes]:
        (kind, layout, count), contact = _LAYOUTS[type(packet)], self.contacts[to]
        serial = contact.serial = contact.serial + (contact.serial < NOTHING)
        data = _HEAD.pack(
            VERSION, self.player, to, kind, life, self.session, serial, session, self.start
        )
        data += layout.pack(*packet[:count])
        if count < len(packet):
            data += packet[-1]  # type: ignore[operator,misc]
        return to, data + blake2b(data, key=contact.secret, digest_size=TAG_BYTES).digest()

    def greetings(self, life: int) -> Packets:
        """They tell this session's number to those who have quoted another."""
        owed, self.owed_greetings = self.owed_greetings, set()
        return [self.sealed(to, session, life, Greeting()) for to, session in sorted(owed)]

    def opened(self, data: bytes) -> tuple[Header, Packet | None] | None:
        """None if it is not authentic, or has come before. The packet is None if the sender is
        incompatible."""
        body = data[:-TAG_BYTES]
        if len(body) < 4 or body[2] != self.player or not (contact := self.contacts.get(body[1])):
            return None
        tag = blake2b(body, key=contact.secret, digest_size=TAG_BYTES).digest()
        if not compare_digest(tag, data[-TAG_BYTES:]):
            return None
        if body[0] != VERSION:
            return Header(body[1], 0, 0, 0), None
        try:
            _, sender, _, number, life, session, serial, quoted, start = _HEAD.unpack_from(body)
            kind, layout, tail_at = _READERS[number]
            fields = layout.unpack_from(body, _HEAD_BYTES)
        except (IndexError, struct.error):
            return None
        if not 0 < session < SESSIONS_END or not contact.is_new(session, serial):
            return None
        header = tuple.__new__(Header, (sender, life, session, serial))
        if start != self.start:
            return header, None
        if quoted != self.session:
            if len(self.owed_greetings) < _MOST_GREETINGS:
                self.owed_greetings.add((sender, session))
            return header, Unproven()
        contact.session = session
        return header, tuple.__new__(kind, (*fields, body[tail_at:]) if tail_at else fields)
