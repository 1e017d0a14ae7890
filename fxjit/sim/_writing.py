"""The records of a snapshot or replay, as they are written."""

import json
import math
import operator
from collections.abc import Sequence
from typing import Any

import msgpack

from fxjit._values.loops.chunks import Array
from fxjit.sim._frames import FrameWriter, Sink
from fxjit.sim._records import (
    MAX_METADATA_BYTES,
    MAX_TICK,
    check_fields,
    check_inputs,
    may_be_short,
    needs_version_4,
    row_count,
)
from fxjit.sim._rows import numbers_of, trimmed
from fxjit.sim._state import Field, Flat, as_stored

NO_METADATA = "{}"
SHORT_ROWS = 3  # the first version that has them
pack = msgpack.Packer().pack  # it keeps its buffer, and holds the GIL
_NARROW = 8  # numbers in a row. Their zeros are not worth a file that older releases cannot read


def first_tick(tick: int) -> int:
    if not 0 <= operator.index(tick) <= MAX_TICK:
        raise ValueError(f"tick must be from 0 to 2^62, not {tick}")
    return operator.index(tick)


def as_json(metadata: dict[str, Any] | None) -> str:
    if metadata is not None and not isinstance(metadata, dict):
        raise TypeError(f"metadata is a dict, not a {type(metadata).__name__}")
    pieces, size = [], 0
    try:
        for piece in json.JSONEncoder(allow_nan=False).iterencode(metadata or {}):
            pieces.append(piece)
            if (size := size + len(piece)) > MAX_METADATA_BYTES:
                raise ValueError(f"it has more than {MAX_METADATA_BYTES:,} bytes as JSON")
    except (TypeError, ValueError, RecursionError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"the metadata cannot be stored: {error}") from None
    return "".join(pieces)


def recordable(state: object) -> Flat:
    flat = Flat.of(state)
    check_fields(flat.fields)
    return flat


def wants_short_rows(shape: Sequence[int]) -> bool:
    """Of a tick's inputs."""
    return math.prod(shape) > _NARROW * row_count(shape) and may_be_short(shape)


def begin(
    file: Sink, state: Flat, tick: int = 0, metadata: str = NO_METADATA, short_rows: bool = False
) -> FrameWriter:
    """In the oldest version that will do, so that the most releases read it."""
    has_start = tick != 0 or metadata != NO_METADATA
    version = max(oldest_version(state.fields), 2 if has_start else 1)
    frames = FrameWriter(file, max(version, SHORT_ROWS * short_rows))
    frames.add("fields", state.fields)
    if has_start:
        frames.add("start", tick, metadata)
    add_checkpoint(frames, tick, state)
    return frames


def add_checkpoint(frames: FrameWriter, tick: int, state: Flat) -> None:
    buffers = (as_stored(array).reshape(-1).view("u1") for array in state.arrays)
    frames.add_state(tick, [array.nbytes for array in state.arrays], buffers)


def packed_tick(inputs: Array, checksums: bytes, version: int) -> bytes:
    shape = inputs.shape
    stored: object
    if not 0 < inputs.size < 1 << 20:
        check_inputs(shape)
    if version >= SHORT_ROWS and wants_short_rows(shape):
        stored = [numbers_of(trimmed(row)) for row in inputs.reshape(row_count(shape), -1)]
    else:
        stored = inputs.astype("<i8", copy=False).tobytes()
    return pack(("tick", shape, stored, checksums))  # type: ignore[no-any-return]


def oldest_version(fields: Sequence[Field]) -> int:
    if any(map(needs_version_4, fields)):
        return 4
    if any(x.format and not x.format._spec.has_point_inside for x in fields):
        return 3
    return 1 if all(map(_is_in_version_1, fields)) else 2


def _is_in_version_1(field: Field) -> bool:
    format = field.format
    is_new = format and (
        format._has_spare_bits or not format.signed or format.overflow == "modular"
    )
    return not is_new and "." not in field.name
