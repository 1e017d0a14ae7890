"""Constant tables that a kernel can index at run time."""

import hashlib
import struct
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from llvmlite import ir
from numba.core import cgutils

from fxjit._words.emit import Emitter
from fxjit._words.primitives import assume, wrap
from fxjit._words.word import Int, Word, several

_WORD = ir.IntType(64)
_PAIR = ir.VectorType(_WORD, 2)


class _Field(NamedTuple):
    """Some bits of a column, and their place in a packed row."""

    column: int
    position: int
    bits: int
    word: int
    offset: int


class Table:
    """Rows of ints of any size. Compiled, a row is packed into as few 64-bit words as will do."""

    def __init__(self, rows: Sequence[Sequence[int]]) -> None:
        self.rows = rows
        self.ranges = [(min(column), max(column)) for column in zip(*rows, strict=True)]

    def __getitem__(self, index: Int) -> Sequence[Int]:
        if not isinstance(index, Word):
            assert index >= 0
            return self.rows[index]
        assert 0 <= index.low < index.high < len(self.rows)
        words = several(self._load, self._width, -(2**63), 2**63 - 1, index * self._width)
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
    def _width(self) -> int:
        return 1 + max(field.word for field in self._fields)

    @cached_property
    def packed(self) -> bytes:
        words = []
        for row in self.rows:
            packed, rest = [0] * self._width, list(row)
            for column, _, bits, word, offset in self._fields:
                piece = rest[column] % (1 << bits)
                packed[word] |= piece << offset
                rest[column] = (rest[column] >> bits) + (piece >> (bits - 1))
            words += packed
        return struct.pack(f"={len(words)}Q", *words)

    def _load(self, emitter: Emitter, first: Int) -> list[ir.Value]:
        build, lanes, width = emitter.builder, emitter.lanes, self._width
        words = build.bitcast(self._global(build.module), _WORD.as_pointer())
        start = emitter.fetch(first, 64)
        if lanes is None:
            row = build.gep(words, [start])
            return [build.load(build.gep(row, [_WORD(n)])) for n in range(width)]
        # A load for each lane and a transposition. Gathers are no faster on any CPU, and several
        # times slower on those patched against Downfall.
        starts, columns = _spilled(emitter, start), []
        for done in range(0, width, 2):
            pairs = [build.gep(build.gep(words, [x]), [_WORD(done)]) for x in starts]
            pieces = [build.load(build.bitcast(x, _PAIR.as_pointer()), align=8) for x in pairs]
            while len(pieces) > 2:
                pieces = [
                    _shuffled(build, pieces[n : n + 2], 0, 1) for n in range(0, len(pieces), 2)
                ]
            columns += [_shuffled(build, pieces, n, 2) for n in range(2)]
        return columns[:width]

    def _global(self, module: ir.Module) -> ir.GlobalVariable:
        # Named by content, so that the linker keeps one copy.
        name = f"fxjit_table_{hashlib.sha256(self.packed).hexdigest()[:16]}"
        if name not in module.globals:
            data = cgutils.make_bytearray(
                self.packed + bytes(8)
            )  # a last pair may reach past a row
            cgutils.global_constant(module, name, data, linkage="linkonce_odr").align = 64
        return module.globals[name]


def _spilled(emitter: Emitter, vector: ir.Value) -> list[ir.Value]:
    """The lanes as scalars, by way of memory, which is quicker than LLVM's way through shuffles."""
    build = emitter.builder
    address = build.ptrtoint(cgutils.alloca_once_value(build, vector), _WORD)
    slot = build.inttoptr(emitter.opaque(address), _WORD.as_pointer())
    return [build.load(build.gep(slot, [_WORD(n)])) for n in range(vector.type.count)]


def _shuffled(build: ir.IRBuilder, pair: list[ir.Value], first: int, step: int) -> ir.Value:
    a, b = pair
    picks = list(range(first, 2 * a.type.count, step))
    return build.shuffle_vector(a, b, ir.VectorType(ir.IntType(32), len(picks))(picks))
