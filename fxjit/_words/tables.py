"""Constant tables that a kernel can index at run time."""

import hashlib
import struct
from collections.abc import Sequence
from functools import cached_property, partial
from typing import NamedTuple

from llvmlite import ir
from numba.core import cgutils

from fxjit._words.emit import Emitter
from fxjit._words.primitives import assume, wrap
from fxjit._words.word import Int, Word, custom

_WORD = ir.IntType(64)


class _Field(NamedTuple):
    """Some bits of a column, and their place in a packed row."""

    column: int
    position: int
    bits: int
    word: int
    offset: int


class Table:
    """Rows of ints of any size. Compiled, a row is packed into as few 64-bit words as will do,
    since each costs a gather."""

    def __init__(self, rows: Sequence[Sequence[int]]) -> None:
        self.rows = rows
        self.ranges = [(min(column), max(column)) for column in zip(*rows, strict=True)]

    def __getitem__(self, index: Int) -> Sequence[Int]:
        if not isinstance(index, Word):
            assert index >= 0
            return self.rows[index]
        assert 0 <= index.low < index.high < len(self.rows)
        width = 1 + max(field.word for field in self._fields)
        first = index * width
        words = [custom(partial(self._load, n), -(2**63), 2**63 - 1, first) for n in range(width)]
        row: list[Int] = [0] * len(self.ranges)
        for column, position, bits, word, offset in self._fields:
            row[column] += wrap(words[word] >> offset, bits) << position
        return [assume(x, *ends) for x, ends in zip(row, self.ranges, strict=True)]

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

    @cached_property
    def packed(self) -> bytes:
        words = []
        for row in self.rows:
            packed, rest = [0] * (1 + max(field.word for field in self._fields)), list(row)
            for column, _, bits, word, offset in self._fields:
                piece = rest[column] % (1 << bits)
                packed[word] |= piece << offset
                rest[column] = (rest[column] >> bits) + (piece >> (bits - 1))
            words += packed
        return struct.pack(f"={len(words)}Q", *words)

    def _load(self, word_in_row: int, emitter: Emitter, word: Word) -> ir.Value:
        build, lanes = emitter.builder, emitter.lanes
        words = build.bitcast(self._global(build.module), _WORD.as_pointer())
        column = build.gep(words, [_WORD(word_in_row)])
        address = build.gep(column, [emitter.fetch(word.operands[0], 64)], source_etype=_WORD)
        if lanes is None:
            return build.load(address)
        address.type = ir.VectorType(column.type, lanes)  # llvmlite knows no vectors of pointers
        result, every_lane = emitter.type(_WORD), emitter.type(ir.IntType(1))(1)
        alignment = ir.IntType(32)(8)
        return emitter.intrinsic(
            "masked.gather", result, address, alignment, every_lane, result(None)
        )

    def _global(self, module: ir.Module) -> ir.GlobalVariable:
        # Named by content, so that the linker keeps one copy.
        name = f"fxjit_table_{hashlib.sha256(self.packed).hexdigest()[:16]}"
        if name not in module.globals:
            data = cgutils.make_bytearray(self.packed)
            cgutils.global_constant(module, name, data, linkage="linkonce_odr").align = 64
        return module.globals[name]
