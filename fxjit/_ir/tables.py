"""Constant tables that a kernel can index at run time."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from xxhash import xxh3_128_hexdigest

from fxjit._ir.node import Int, Node, Op, step
from fxjit._ir.primitives import assume, wrap

SHORT_BITS = 5  # of the index of a table that vector registers can hold


class _Field(NamedTuple):
    """Some bits of a column, and their place in a packed row."""

    column: int
    position: int
    bits: int
    word: int
    offset: int


class Table:
    """Rows of ints of any size. Compiled, a row is packed into as few 64-bit words as will do; or
    if the table is short and its numbers are too, into a 32-bit word for each."""

    def __init__(self, rows: Sequence[Sequence[int]]) -> None:
        self.rows = rows
        self.ranges = [(min(column), max(column)) for column in zip(*rows, strict=True)]
        are_narrow = all(-(2**31) <= low <= high < 2**31 for low, high in self.ranges)
        self.is_short = are_narrow and len(rows) <= 1 << SHORT_BITS

    def __repr__(self) -> str:
        return f"table of {len(self.rows)}"

    def __getitem__(self, index: Int) -> Sequence[Int]:
        if not isinstance(index, Node):
            assert index >= 0
            return self.rows[index]
        assert 0 <= index.low < index.high < len(self.rows)
        if self.is_short:
            return [
                step(Op.TABLE, *ends, index, detail=(self, n)) for n, ends in enumerate(self.ranges)
            ]
        row: list[Int] = [0] * len(self.ranges)
        for column, position, bits, word, offset in self._fields:
            packed = step(Op.TABLE, -(2**63), 2**63 - 1, index, detail=(self, word))
            row[column] += wrap(packed >> offset, bits) << position
        return [assume(x, *ends) for x, ends in zip(row, self.ranges, strict=True)]

    @cached_property
    def digest(self) -> str:
        return xxh3_128_hexdigest(repr(self.rows).encode())

    @cached_property
    def width(self) -> int:
        """The words in a packed row."""
        return len(self.ranges) if self.is_short else 1 + max(x.word for x in self._fields)

    @cached_property
    def packed(self) -> list[int]:
        """The words of each row in turn, as signed numbers."""
        if self.is_short:
            return [x for row in self.rows for x in row]
        words = []
        for row in self.rows:
            packed, rest = [0] * self.width, list(row)
            for column, _, bits, word, offset in self._fields:
                piece = rest[column] % (1 << bits)
                packed[word] |= piece << offset
                rest[column] = (rest[column] >> bits) + (piece >> (bits - 1))
            words += [x - (x >> 63 << 64) for x in packed]
        return words

    @cached_property
    def _fields(self) -> list[_Field]:
        """A column is a sum of signed pieces; each goes into the first word that has room."""
        pieces = []
        for column, (low, high) in enumerate(self.ranges):
            bits, position = max(~low, high).bit_length() + 1, 0
            while bits > 64:
                pieces.append((64, column, position))
                bits, position = bits - 63, position + 64  # a signed piece can borrow from the next
            pieces.append((bits, column, position))
        fields, free = [], [64] * len(pieces)
        for bits, column, position in sorted(pieces, reverse=True):
            word = next(n for n, room in enumerate(free) if room >= bits)
            free[word] -= bits
            fields.append(_Field(column, position, bits, word, free[word]))
        return sorted(fields)
