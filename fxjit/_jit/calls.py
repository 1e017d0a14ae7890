"""A row of the table of operations, applied to Numba's types."""

from collections.abc import Sequence

from llvmlite import ir
from numba import types
from numba.core.errors import TypingError

from fxjit._jit.kinds import FixedArrayType, FixedType, LanesType, fixed_type
from fxjit._ops.call import Call
from fxjit._ops.define import Context, Typed
from fxjit._ops.lowering import emit_result, word
from fxjit._ops.table import PLAIN, SQUARE, Operation
from fxjit._values.format import Format
from fxjit._values.operands import FLOAT_ADVICE, mixed_formats, not_a_count
from fxjit._words import Int, wrap
from fxjit._words.emit import register

INTEGERS = (types.Integer, types.Boolean)


def element(kind: types.Type) -> types.Type:
    return kind.element if isinstance(kind, LanesType) else kind


def format_of(kind: types.Type) -> Format | None:
    kind = element(kind)
    return kind.format if isinstance(kind, FixedType | FixedArrayType) else None


def type_call(
    operation: Operation, kinds: Sequence[types.Type], into: Format | None = None
) -> Typed:
    """As `apply` in Python: with `into`, the operands may be of any formats."""
    formats = [format_of(kind) for kind in kinds]
    format = into or next(filter(None, formats), None)
    if format is None or len(kinds) != len(operation.operands):
        return None
    for kind, given, wanted in zip(kinds, formats, operation.operands, strict=True):
        if isinstance(kind, FixedArrayType):
            raise TypingError("compiled code has no whole-array operations: loop over the elements")
        if (
            wanted is PLAIN
            and (given or operation is SQUARE)
            and not isinstance(element(kind), INTEGERS)
        ):
            raise TypingError(not_a_count(operation))
        if isinstance(kind, types.Float | types.Complex):
            raise TypingError(FLOAT_ADVICE)
        if given and not into and given is not format:
            raise TypingError(mixed_formats(format, given))
        if not given and not isinstance(element(kind), INTEGERS):
            return None
    lanes = next((kind.count for kind in kinds if isinstance(kind, LanesType)), None)
    if lanes and operation.result != "value":
        return None
    result, bits = {
        "value": (fixed_type(format), format._spec.bits),
        "bool": (types.boolean, 8),
        "int": (types.int64, 64),
    }[operation.result]
    call = Call(operation, format._spec, tuple(x.frac_bits if x else None for x in formats))

    def codegen(context: Context, builder: ir.IRBuilder, args: list[ir.Value]) -> ir.Value:
        # Refused only now, since Numba would answer a refusal in typing by dropping the literal.
        if operation is SQUARE and getattr(kinds[1], "literal_value", 2) != 2:
            raise TypingError(not_a_count(operation))
        raws = [_word(builder, kind, value) for kind, value in zip(kinds, args, strict=True)]
        value = emit_result(context, builder, call(*raws), call.spec, bits, lanes)
        return builder.trunc(value, ir.IntType(1)) if result == types.boolean else value

    return LanesType(result, lanes) if lanes else result, codegen


def _word(builder: ir.IRBuilder, kind: types.Type, value: ir.Value) -> Int:
    if isinstance(kind, LanesType):
        bits = getattr(kind.element, "raw", kind.element).bitwidth
        return wrap(register(value, -(2**63), 2**63 - 1), bits)
    return word(builder, kind.raw if isinstance(kind, FixedType) else kind, value)
