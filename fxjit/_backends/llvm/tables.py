"""Tables as constants of the module, and their rows for one index or for lanes."""

import hashlib
import struct
from collections.abc import Sequence

from llvmlite import ir

from fxjit._backends.llvm.basics import BYTE, I32, I64, call, item, joined, on_stack, shuffled
from fxjit._backends.llvm.target import target
from fxjit._ir.tables import Table

_LOAD_BITS = 128
_REGISTER = ir.VectorType(I32, 16)


def row(build: ir.IRBuilder, table: Table, index: ir.Value) -> list[ir.Value]:
    """Its packed words. `index` is an int64, or a vector of such words."""
    kind = I32 if table.is_short else I64
    if table.is_short and index.type != I64 and target().has_mask_registers:
        return [_picked(build, column, index) for column in zip(*table.rows, strict=True)]
    rows = build.bitcast(_global(build.module, table), ir.ArrayType(kind, table.width).as_pointer())

    def word(index: ir.Value, n: int) -> ir.Value:
        return build.gep(rows, [index, I64(n)])

    if index.type == I64:
        return [build.load(word(index, n)) for n in range(table.width)]
    # A load for each lane and a transposition. Gathers are no faster on any CPU, and several
    # times slower on those patched against Downfall.
    lanes, piece = on_stack(build, index), ir.VectorType(kind, _LOAD_BITS // kind.width)
    indices = [build.load(item(build, lanes, n)) for n in range(index.type.count)]
    columns = []
    for done in range(0, table.width, piece.count):
        pieces = [
            build.load(build.bitcast(word(x, done), piece.as_pointer()), align=4) for x in indices
        ]
        whole = joined(build, pieces)
        columns += [
            shuffled(build, range(n, whole.type.count, piece.count), whole)
            for n in range(piece.count)
        ]
    return columns[: table.width]


def _picked(build: ir.IRBuilder, column: Sequence[int], index: ir.Value) -> ir.Value:
    """One instruction of AVX-512 picks sixteen of 32 numbers."""
    padded, count = [*column, *[0] * (32 - len(column))], _REGISTER.count
    low, high = _REGISTER(padded[:count]), _REGISTER(padded[count:])
    lanes = index.type.count
    parts = [shuffled(build, range(n, n + count), index) for n in range(0, lanes, count)]
    name = "llvm.x86.avx512.vpermi2var.d.512"
    picked = joined(build, [call(build, name, _REGISTER, low, x, high) for x in parts])
    return shuffled(build, range(lanes), picked)


def _global(module: ir.Module, table: Table) -> ir.GlobalVariable:
    layout = (
        f"={len(table.packed)}{'i' if table.is_short else 'q'}16x"  # a load may reach past a row
    )
    return constant_bytes(module, struct.pack(layout, *table.packed))


def constant_bytes(module: ir.Module, data: bytes) -> ir.GlobalVariable:
    """Named by content, so that the linker keeps one copy."""
    name = f"fxjit_table_{hashlib.sha256(data).hexdigest()[:16]}"
    if name not in module.globals:
        value = ir.ArrayType(BYTE, len(data))(bytearray(data))
        table = ir.GlobalVariable(module, value.type, name)
        table.initializer, table.linkage, table.align = value, "linkonce_odr", 64
        table.global_constant = True
    return module.globals[name]
