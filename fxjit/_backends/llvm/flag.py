"""The overflow flag: one byte, in which code on any thread only ever stores 1."""

import ctypes

from llvmlite import binding, ir

from fxjit._backends.llvm.basics import BYTE

# Compiled code finds the byte by name, since an address would not survive the disk cache.
_SYMBOL = "fxjit_overflow_flag"

byte = ctypes.c_uint8()
binding.add_symbol(_SYMBOL, ctypes.addressof(byte))


def set_flag(build: ir.IRBuilder) -> None:
    module = build.module
    build.store(BYTE(1), module.globals.get(_SYMBOL) or ir.GlobalVariable(module, BYTE, _SYMBOL))
