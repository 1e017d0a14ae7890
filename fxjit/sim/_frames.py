"""The file's outer layer: a signature, then records, each framed and hashed onto the one before.

All of it is MessagePack, but a frame has one fixed encoding, so that its size can be checked
before anything is read. docs/file-format.md specifies it.
"""

import struct
from collections.abc import Iterable, Sequence
from typing import Any, BinaryIO, NamedTuple, Protocol

import msgpack
from xxhash import xxh3_64, xxh3_64_intdigest

VERSION = 4  # the latest
MAX_RECORD_BYTES = 1 << 30

_MAGIC = b"\x92\xacfxjit replay"  # an array of this text and the version
SIGNATURE_BYTES = len(_MAGIC) + 1
_HEAD = struct.Struct(">BBIBI")  # an array of three: the size as a uint32, a bin32 of that size...
_TAIL = struct.Struct(">BQ")  # ... and the hash as a uint64
_READ_AT_ONCE = 1 << 20
_OPENING = 4  # seals: of the signature, the fields, the start and the first state
_BINARY_LENGTHS = {0xC4: 1, 0xC5: 2, 0xC6: 4}  # the bytes of a length, by the code before it


class ReplayError(Exception):
    """A snapshot or replay cannot be read. The message is one line that names the cause."""

    __module__ = "fxjit.sim"


class Sink(Protocol):
    def write(self, data: Any, /) -> object: ...


class Source(Protocol):
    def read(self, size: int, /) -> bytes: ...

    def seek(self, offset: int, /) -> object: ...


class Nowhere:
    def write(self, data: Any, /) -> None:
        pass


class FrameWriter:
    def __init__(self, file: Sink, version: int) -> None:
        self._file, self.version, signature = file, version, _MAGIC + bytes([version])
        self.chain, self._packer = xxh3_64_intdigest(signature), msgpack.Packer()
        # The first few stretches that depend on the version, by where they end.
        self._seals = [(SIGNATURE_BYTES, signature)]
        file.write(signature)

    def framed(self, payload: bytes) -> bytes:
        """The next frame, for the caller to write."""
        self.chain = xxh3_64_intdigest(payload, self.chain)
        return frame_before_hash(payload) + self.chain.to_bytes(8)

    def add(self, *record: Any) -> None:
        self._file.write(self.framed(payload := self._packer.pack(record)))
        self._note_seal(len(payload))

    def become(self, twin: "FrameWriter", file: BinaryIO) -> None:
        """Changes the version, in place. `twin` has written the same opening, and no more."""
        for end, seal in twin._seals:
            file.seek(end - len(seal))
            file.write(seal)
        self.version, self.chain = twin.version, twin.chain

    def add_state(self, tick: int, sizes: Sequence[int], buffers: Iterable[Any]) -> None:
        """A piece at a time, so that no copy of the whole is made."""
        start = self._packer.pack(["state", tick, None])[:-1]
        start += self._packer.pack_array_header(len(sizes))
        heads, hasher = list(map(binary_head, sizes)), xxh3_64(start, self.chain)
        size = len(start) + sum(map(len, heads)) + sum(sizes)
        self._file.write(_head(size) + start)
        for head, buffer in zip(heads, buffers, strict=True):
            for piece in head, buffer:
                hasher.update(piece)
                self._file.write(piece)
        self.chain = hasher.intdigest()
        self._file.write(_TAIL.pack(0xCF, self.chain))
        self._note_seal(size)

    def _note_seal(self, size: int) -> None:
        if len(self._seals) < _OPENING:
            end = self._seals[-1][0] + _HEAD.size + size + _TAIL.size
            self._seals.append((end, _TAIL.pack(0xCF, self.chain)))


class Bookmark(NamedTuple):
    """All that it takes to go on reading from a frame."""

    offset: int
    chain: int


class FrameReader:
    def __init__(self, file: Source, may_end_in_zeros: bool = True) -> None:
        self._file, signature = file, file.read(SIGNATURE_BYTES)
        self._may_end_in_zeros = may_end_in_zeros
        self.whole_at = 0  # the offset at which the frame last begun ends
        if not signature:
            raise ReplayError("the file is empty")
        if not signature.startswith(_MAGIC[: len(signature)]):
            raise ReplayError("not a fxjit snapshot or replay")
        self.version = signature[-1] if len(signature) > len(_MAGIC) else VERSION
        if not 1 <= self.version <= VERSION:
            raise ReplayError(
                f"format version {self.version}, and this fxjit reads up to {VERSION}: "
                "upgrade fxjit, unless the file is damaged"
            )
        self.place = Bookmark(len(signature), xxh3_64_intdigest(signature))

    def go_to(self, place: Bookmark) -> None:
        self.place = place
        self._file.seek(place.offset)

    def is_at_end(self) -> bool:
        """Zeros do not count, since a power cut leaves them in place of what was written last."""
        while rest := self._file.read(_READ_AT_ONCE):
            if not self._may_end_in_zeros or rest.count(0) < len(rest):
                return False
        return True

    def read(self) -> Any:
        """The next record, or None if no whole one is left."""
        (offset, chain), head = self.place, self._file.read(_HEAD.size)
        size = int.from_bytes(head[2:6].ljust(4, b"\0"))
        if not _head(size).startswith(head):
            if self._is_cut(head, _head(size)):
                return None
            raise ReplayError(f"damaged at byte {offset}: no record starts there")
        if size > MAX_RECORD_BYTES:
            raise ReplayError(
                f"the record at byte {offset} claims {size:,} bytes; the limit is 1 GiB"
            )
        if len(head) == _HEAD.size:
            self.whole_at = offset + _HEAD.size + size + _TAIL.size
        payload = bytearray()  # in pieces, since `read` would allocate what a short file claims
        while piece := self._file.read(min(size - len(payload), _READ_AT_ONCE)):
            payload += piece
        if len(tail := self._file.read(_TAIL.size)) < _TAIL.size:
            return None
        chain = xxh3_64_intdigest(payload, chain)
        if tail != _TAIL.pack(0xCF, chain):
            if self._is_cut(tail, _TAIL.pack(0xCF, chain)):
                return None
            raise ReplayError(f"damaged: the record at byte {offset} does not match its hash")
        self.place = Bookmark(self.whole_at, chain)
        try:
            return _unpacked(payload) or []
        except (ValueError, LookupError, msgpack.UnpackException):
            raise ReplayError(f"damaged: the record at byte {offset} is not MessagePack") from None

    def _is_cut(self, found: bytes, right: bytes) -> bool:
        is_begun = right.startswith(found.rstrip(b"\0"))
        return self._may_end_in_zeros and is_begun and self.is_at_end()


def frame_before_hash(payload: bytes) -> bytes:
    return _head(len(payload)) + payload + b"\xcf"


def _head(size: int) -> bytes:
    return _HEAD.pack(0x93, 0xCE, size, 0xC6, size)


def binary_head(size: int) -> bytes:
    code, length = next(x for x in _BINARY_LENGTHS.items() if size < 256 ** x[1])
    return bytes([code]) + size.to_bytes(length)


def _unpacked(payload: bytearray) -> Any:
    """A large state's values are views of the payload, and not copies."""
    limits = {"max_array_len": 1 << 12, "max_map_len": 0, "max_ext_len": 0}
    if len(payload) < _READ_AT_ONCE or not payload.startswith(b"\x93\xa5state"):
        return msgpack.unpackb(payload, **limits)
    reader = msgpack.Unpacker(**limits)
    reader.feed(payload[1:32])
    name, tick, count = reader.unpack(), reader.unpack(), reader.read_array_header()
    rest, values = memoryview(payload)[1 + reader.tell() :], []
    for _ in range(min(count, limits["max_array_len"])):
        start = 1 + _BINARY_LENGTHS[rest[0]]
        stop = start + int.from_bytes(rest[1:start])
        values.append(rest[start:stop])
        rest = rest[stop:]
    if rest:
        raise ValueError("extra data")
    return [name, tick, values]
