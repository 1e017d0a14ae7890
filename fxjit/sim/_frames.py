"""The file's outer layer: a signature, then records, each framed and hashed onto the one before.

All of it is MessagePack, but a frame has one fixed encoding, so that its size can be checked
before anything is read. docs/file-format.md specifies it.
"""

import struct
from collections.abc import Iterator
from typing import Any, BinaryIO

import msgpack
from xxhash import xxh3_64_intdigest

VERSION = 1
MAX_RECORD_BYTES = 1 << 30

_MAGIC = b"\x92\xacfxjit replay"  # an array of this text and the version
_HEAD = struct.Struct(">BBIBI")  # an array of three: the size as a uint32, a bin32 of that size...
_TAIL = struct.Struct(">BQ")  # ... and the hash as a uint64
_READ_AT_ONCE = 1 << 24


class ReplayError(Exception):
    """A snapshot or replay cannot be read. The message is one line that names the cause."""

    __module__ = "fxjit.sim"


class FrameWriter:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._pending = [_MAGIC + bytes([VERSION])]
        self._chain = xxh3_64_intdigest(self._pending[0])
        self._pack = msgpack.Packer().pack

    def add(self, *record: Any) -> None:
        payload = self._pack(record)
        self._chain = xxh3_64_intdigest(payload, self._chain)
        self._pending += _head(len(payload)), payload, _TAIL.pack(0xCF, self._chain)

    def flush(self) -> None:
        """Hands the records to the operating system, where they outlive this process."""
        self._file.write(b"".join(self._pending))
        self._file.flush()
        self._pending.clear()


def read_records(file: BinaryIO) -> Iterator[Any]:
    """Every whole record; then None, if part of another follows."""
    signature = file.read(len(_MAGIC) + 1)
    if not signature:
        raise ReplayError("the file is empty")
    if not signature.startswith(_MAGIC[: len(signature)]):
        raise ReplayError("not a fxjit snapshot or replay")
    if len(signature) <= len(_MAGIC):
        return
    if signature[-1] != VERSION:
        raise ReplayError(
            f"format version {signature[-1]}, and this fxjit reads {VERSION}: "
            "upgrade fxjit, unless the file is damaged"
        )
    chain, offset = xxh3_64_intdigest(signature), len(signature)
    while head := file.read(_HEAD.size):
        size = int.from_bytes(head[2:6].ljust(4, b"\0"))
        if not _head(size).startswith(head):
            raise ReplayError(f"damaged at byte {offset}: no record starts there")
        if size > MAX_RECORD_BYTES:
            raise ReplayError(
                f"the record at byte {offset} claims {size:,} bytes; the limit is 1 GiB"
            )
        payload, tail = _read(file, size), file.read(_TAIL.size)
        if len(tail) < _TAIL.size:
            yield None
            return
        chain = xxh3_64_intdigest(payload, chain)
        if tail != _TAIL.pack(0xCF, chain):
            raise ReplayError(f"damaged: the record at byte {offset} does not match its hash")
        try:
            record = msgpack.unpackb(payload, max_array_len=1 << 12, max_map_len=0, max_ext_len=0)
        except (ValueError, msgpack.UnpackException):
            raise ReplayError(f"damaged: the record at byte {offset} is not MessagePack") from None
        yield record or []
        offset += len(head) + size + len(tail)


def _head(size: int) -> bytes:
    return _HEAD.pack(0x93, 0xCE, size, 0xC6, size)


def _read(file: BinaryIO, size: int) -> bytes:
    """In pieces, since `read` would allocate whatever a short file claims."""
    if size <= _READ_AT_ONCE:
        return file.read(size)
    return b"".join(
        file.read(min(_READ_AT_ONCE, size - done)) for done in range(0, size, _READ_AT_ONCE)
    )
