"""The file's outer layer: a signature, then records, each framed and hashed onto the one before.

All of it is MessagePack, but a frame has one fixed encoding, so that its size can be checked
before anything is read. docs/file-format.md specifies it.
"""

import struct
from collections.abc import Iterable, Sequence
from typing import Any, BinaryIO, NamedTuple

import msgpack
from xxhash import xxh3_64, xxh3_64_intdigest

VERSION = 2  # the latest
MAX_RECORD_BYTES = 1 << 30

_MAGIC = b"\x92\xacfxjit replay"  # an array of this text and the version
_HEAD = struct.Struct(">BBIBI")  # an array of three: the size as a uint32, a bin32 of that size...
_TAIL = struct.Struct(">BQ")  # ... and the hash as a uint64
_READ_AT_ONCE = 1 << 20
_BINARY_LENGTHS = {0xC4: 1, 0xC5: 2, 0xC6: 4}  # the bytes of a length, by the code before it


class ReplayError(Exception):
    """A snapshot or replay cannot be read. The message is one line that names the cause."""

    __module__ = "fxjit.sim"


class FrameWriter:
    def __init__(self, file: BinaryIO, version: int) -> None:
        self._file, signature = file, _MAGIC + bytes([version])
        self._chain, self._packer = xxh3_64_intdigest(signature), msgpack.Packer()
        file.write(signature)

    def add(self, *record: Any) -> None:
        payload = self._packer.pack(record)
        self._chain = xxh3_64_intdigest(payload, self._chain)
        self._file.write(_head(len(payload)) + payload + _TAIL.pack(0xCF, self._chain))

    def add_state(self, tick: int, sizes: Sequence[int], buffers: Iterable[Any]) -> None:
        """A piece at a time, so that no copy of the whole is made."""
        start = self._packer.pack(["state", tick, None])[:-1]
        start += self._packer.pack_array_header(len(sizes))
        heads, hasher = list(map(_binary_head, sizes)), xxh3_64(start, self._chain)
        self._file.write(_head(len(start) + sum(map(len, heads)) + sum(sizes)) + start)
        for head, buffer in zip(heads, buffers, strict=True):
            for piece in head, buffer:
                hasher.update(piece)
                self._file.write(piece)
        self._chain = hasher.intdigest()
        self._file.write(_TAIL.pack(0xCF, self._chain))


class Bookmark(NamedTuple):
    """All that it takes to go on reading from a frame."""

    offset: int
    chain: int


class FrameReader:
    def __init__(self, file: BinaryIO) -> None:
        self._file, signature = file, file.read(len(_MAGIC) + 1)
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
        return not self._file.read(1)

    def read(self) -> Any:
        """The next record, or None if no whole one is left."""
        (offset, chain), head = self.place, self._file.read(_HEAD.size)
        size = int.from_bytes(head[2:6].ljust(4, b"\0"))
        if not _head(size).startswith(head):
            raise ReplayError(f"damaged at byte {offset}: no record starts there")
        if size > MAX_RECORD_BYTES:
            raise ReplayError(
                f"the record at byte {offset} claims {size:,} bytes; the limit is 1 GiB"
            )
        payload = bytearray()  # in pieces, since `read` would allocate what a short file claims
        while piece := self._file.read(min(size - len(payload), _READ_AT_ONCE)):
            payload += piece
        if len(tail := self._file.read(_TAIL.size)) < _TAIL.size:
            return None
        chain = xxh3_64_intdigest(payload, chain)
        if tail != _TAIL.pack(0xCF, chain):
            raise ReplayError(f"damaged: the record at byte {offset} does not match its hash")
        self.place = Bookmark(offset + _HEAD.size + size + _TAIL.size, chain)
        try:
            return _unpacked(payload) or []
        except (ValueError, LookupError, msgpack.UnpackException):
            raise ReplayError(f"damaged: the record at byte {offset} is not MessagePack") from None


def _head(size: int) -> bytes:
    return _HEAD.pack(0x93, 0xCE, size, 0xC6, size)


def _binary_head(size: int) -> bytes:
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
