"""A row of inputs, kept without the zeros at its end."""

import struct
from collections.abc import Sequence
from functools import cache
from typing import Any, TypeAlias

import numpy as np

from fxjit._values.loops.chunks import Array

Row: TypeAlias = bytes  # little-endian int64s, less every zero byte at the end

_WORTH_A_SEARCH = 32  # numbers
_INT64 = np.dtype("<i8")


def trimmed(numbers: Array) -> Row:
    if numbers.size > _WORTH_A_SEARCH:
        (places,) = (numbers := numbers.reshape(-1)).nonzero()
        numbers = numbers[: places[-1] + 1 if len(places) else 0]
    return numbers.astype(_INT64, copy=False).tobytes().rstrip(b"\0")


def joined(rows: Sequence[Row], width: int) -> bytearray:
    return bytearray().join([row.ljust(8 * width, b"\0") for row in rows])


def padded(rows: Sequence[Row], width: int, shape: Sequence[int]) -> Array:
    return np.ndarray(shape, _INT64, joined(rows, width)).astype(np.int64, copy=False)


def numbers_of(row: Row) -> tuple[int, ...]:
    count = (len(row) + 7) // 8
    return _layout(count).unpack(row.ljust(8 * count, b"\0"))


def row_of(numbers: Any, width: int) -> Row:
    """Of what MessagePack gave. Raises ValueError unless it is up to `width` int64s."""
    try:
        if type(numbers) is list and len(numbers) <= width:
            return _layout(len(numbers)).pack(*numbers).rstrip(b"\0")
    except struct.error:
        pass
    raise ValueError(f"a row is not a list of at most {width} int64s")


@cache
def _layout(count: int) -> struct.Struct:
    return struct.Struct(f"<{count}q")
