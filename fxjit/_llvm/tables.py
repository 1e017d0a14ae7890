"""Tables as constants of the module, and their rows for one index or for lanes."""

import hashlib
import struct

from llvmlite import ir
from numba.core import cgutils

from fxjit._ir.tables import Table
from fxjit._llvm.basics import I64, item, on_stack, shuffled

_PAIR = ir.VectorType(I64, 2)


def row(build: ir.IRBuilder, table: Table, index: ir.Value) -> list[ir.Value]:
    """Its packed words. `index` is an int64, or a vector of them."""
    rows = build.bitcast(_global(build.module, table), ir.ArrayType(I64, table.width).as_pointer())

    def word(index: ir.Value, n: int) -> ir.Value:
        return build.gep(rows, [index, I64(n)])

    if index.type == I64:
        return [build.load(word(index, n)) for n in range(table.width)]
    # A load for each lane and a transposition. Gathers are no faster on any CPU, and several
    # times slower on those patched against Downfall.
    lanes = on_stack(build, index)
    indices = [build.load(item(build, lanes, n)) for n in range(index.type.count)]
    columns = []
    for done in range(0, table.width, 2):
        pairs = [build.bitcast(word(x, done), _PAIR.as_pointer()) for x in indices]
        pieces = [build.load(x, align=8) for x in pairs]
        while len(pieces) > 2:
            both = range(2 * pieces[0].type.count)
            pieces = [shuffled(build, both, *pieces[n : n + 2]) for n in range(0, len(pieces), 2)]
        columns += [shuffled(build, range(n, 2 * len(indices), 2), *pieces) for n in range(2)]
    return columns[: table.width]


def _global(module: ir.Module, table: Table) -> ir.GlobalVariable:
    data = struct.pack(f"={len(table.packed)}q8x", *table.packed)  # a pair may reach past a row
    # Named by content, so that the linker keeps one copy.
    name = f"fxjit_table_{hashlib.sha256(data).hexdigest()[:16]}"
    if name not in module.globals:
        value = cgutils.make_bytearray(data)
        cgutils.global_constant(module, name, value, linkage="linkonce_odr").align = 64
    return module.globals[name]
