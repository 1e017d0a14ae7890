"""Kernels inside Numba: from its typed registers to words and back, and faults to exceptions."""

import struct
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, register_model

from fxjit._kernels import faults
from fxjit._kernels.spec import Spec
from fxjit._ops import flag
from fxjit._ops.build import BUILD
from fxjit._ops.define import CallableConstant, Context, Typed, define
from fxjit._words import Int, Word
from fxjit._words.emit import emit, register

FAULT_BITS = 16


def ieee_bits(x: float) -> int:
    """A float64 as kernels take it."""
    bits: int = struct.unpack("<q", struct.pack("<d", x))[0]
    return bits


def word(builder: ir.IRBuilder, kind: types.Type, value: ir.Value) -> Int:
    """A Numba integer, bool or float64 as kernels take it."""
    if isinstance(kind, types.IntegerLiteral | types.BooleanLiteral):
        return int(kind.literal_value)
    low, high = range_of(kind)
    if kind == types.float64:
        value = builder.bitcast(value, retyped(value, 64))
    elif low == 0:  # a word's register is signed
        value = builder.zext(value, retyped(value, max(2 * high.bit_length(), 16)))
    return register(value, low, high)


def range_of(kind: types.Type) -> tuple[int, int]:
    if isinstance(kind, types.Boolean):
        return 0, 1
    kind = types.int64 if kind == types.float64 else kind
    return kind.minval, kind.maxval


def retyped(value: ir.Value, bits: int) -> ir.Type:
    """The type of `value`, scalar or vector, with integers of `bits` bits."""
    is_vector = isinstance(value.type, ir.VectorType)
    return ir.VectorType(ir.IntType(bits), value.type.count) if is_vector else ir.IntType(bits)


def emit_result(
    context: Context,
    builder: ir.IRBuilder,
    result: faults.Result,
    spec: Spec,
    bits: int,
    lanes: int | None = None,
) -> ir.Value:
    """The low `bits` bits of a kernel's result, after raising or flagging as its fault says."""
    raw, fault = result
    value, code = emit(builder, [(raw, bits), (fault, FAULT_BITS)], lanes)
    for candidate in sorted(_outcomes(fault) - {faults.NONE}):
        narrow = retyped(code, FAULT_BITS)
        happened = builder.icmp_unsigned("==", builder.trunc(code, narrow), narrow(candidate))
        if lanes:
            happened = cgutils.is_not_null(builder, builder.bitcast(happened, ir.IntType(lanes)))
        with builder.if_then(happened, likely=False):
            if candidate == faults.FLAGGED:
                builder.store(ir.IntType(8)(1), _flag_byte(builder.module))
            else:
                error = faults.error(candidate, spec)
                context.call_conv.return_user_exc(builder, type(error), error.args)
    return value


def _outcomes(fault: Int) -> set[int]:
    if not isinstance(fault, Word):
        return {fault}
    if fault.op == "select":
        return _outcomes(fault.operands[1]) | _outcomes(fault.operands[2])
    return {faults.FLAGGED, *faults.ERRORS}


def _flag_byte(module: ir.Module) -> ir.GlobalVariable:
    return module.globals.get(flag.SYMBOL) or ir.GlobalVariable(module, ir.IntType(8), flag.SYMBOL)


@dataclass(frozen=True)
class Inlined:
    """Lets a loop call `kernel(*fixed, ...)`, compiled or not. Ints, or tuples of them, go in; a
    tuple of `results` int64s comes out."""

    kernel: Callable[..., tuple[Int, ...]]
    fixed: tuple[Any, ...] = ()
    results: int = 2

    def __call__(self, *operands: Any) -> Any:
        return self.kernel(*self.fixed, *operands)

    def __repr__(self) -> str:
        return f"{getattr(self.kernel, '__name__', self.kernel)}{self.fixed}"

    @property
    def _numba_type_(self) -> "InlinedType":
        return InlinedType(self)


class InlinedType(CallableConstant):
    def __init__(self, inlined: Inlined) -> None:
        self.inlined = inlined
        super().__init__(f"Inlined({inlined}, {BUILD})")

    def typer(self, *kinds: types.Type) -> Typed:
        result = types.UniTuple(types.int64, self.inlined.results)

        def words(builder: ir.IRBuilder, kind: types.Type, value: ir.Value) -> Any:
            if not isinstance(kind, types.BaseTuple):
                return word(builder, kind, value)
            items = cgutils.unpack_tuple(builder, value, len(kind))
            return tuple(words(builder, *pair) for pair in zip(kind, items, strict=True))

        def codegen(context: Context, builder: ir.IRBuilder, args: list[ir.Value]) -> ir.Value:
            outputs = self.inlined(
                *(words(builder, *pair) for pair in zip(kinds, args, strict=True))
            )
            return context.make_tuple(builder, result, emit(builder, [(x, 64) for x in outputs]))

        return result, codegen


register_model(InlinedType)(models.OpaqueModel)


def elements(operands: tuple[Any, ...], index: int) -> tuple[int, ...]:
    """Element `index` of each 1-D ndarray among the operands; the others stand for themselves."""
    items = (x if isinstance(x, int) else x[index].item() for x in operands)
    return tuple(ieee_bits(x) if isinstance(x, float) else x for x in items)


@define(elements)
def _type_elements(operands: types.BaseTuple, index: types.Integer) -> Typed:
    result = types.Tuple([getattr(kind, "dtype", kind) for kind in operands])

    def codegen(context: Context, builder: ir.IRBuilder, args: list[ir.Value]) -> ir.Value:
        at = context.cast(builder, args[1], index, types.intp)
        items = cgutils.unpack_tuple(builder, args[0], len(operands))
        for n, kind in enumerate(operands):
            if isinstance(kind, types.Array):
                pointer = element_pointer(context, builder, kind, items[n], at)
                items[n] = context.unpack_value(builder, kind.dtype, pointer)
        return context.make_tuple(builder, result, items)

    return result, codegen


def element_pointer(
    context: Context, builder: ir.IRBuilder, kind: types.Array, array: ir.Value, index: ir.Value
) -> ir.Value:
    """With no test for a negative index, which would stop a loop from vectorising."""
    fields = context.make_array(kind)(context, builder, array)
    return cgutils.get_item_pointer(context, builder, kind, fields, [index])
