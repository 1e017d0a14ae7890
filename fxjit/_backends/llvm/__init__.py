"""From `_ir` to LLVM, on scalars or lanes. No other folder builds instructions or knows a CPU."""

from typing import TypeAlias

from llvmlite import ir

Builder: TypeAlias = ir.IRBuilder
Value: TypeAlias = ir.Value
