"""How the IR reaches the transforms and their tables. Each function here is an `external`."""

import ctypes
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import binding, ir
from xxhash import xxh3_64_hexdigest

from fxjit._backends.llvm.basics import I64, declared, item, shared_helper
from fxjit._settings import BUILD

# For each number of levels, the address of its tables or 0. Code finds them by name, since an
# address would not survive the disk cache.
tables = (ctypes.c_int64 * 32)()
_SYMBOL = "fxjit_fourier_tables"
binding.add_symbol(_SYMBOL, ctypes.addressof(tables))

_ARGUMENTS = 7  # any more are owners


def find_tables(build: ir.IRBuilder, arguments: Sequence[ir.Value]) -> list[ir.Value]:
    found = declared(build.module, _SYMBOL, I64)
    return [build.load_atomic(item(build, found, arguments[0]), "acquire", 8)]


def transform(kind: Any, *options: Any) -> Callable[..., list[ir.Value]]:
    """Calls what `kind(builder, *options).write` writes."""
    name = f"fxjit_fourier_{xxh3_64_hexdigest(f'{kind} {options} {BUILD}'.encode())}"

    def write(build: ir.IRBuilder, *given: ir.Value) -> ir.Value:
        return kind(build, *options).write(*given)

    def external(build: ir.IRBuilder, arguments: Sequence[ir.Value]) -> list[ir.Value]:
        callee = shared_helper(build.module, name, I64, [I64] * _ARGUMENTS, write)
        return [build.call(callee, arguments[:_ARGUMENTS])]

    external.__name__ = name
    return external
