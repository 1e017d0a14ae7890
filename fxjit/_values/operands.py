"""The contract's rules for what may meet a fixed-point value, and the operations that follow."""

from __future__ import annotations

import numbers
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from fxjit._kernels import faults
from fxjit._ops.call import Call
from fxjit._ops.chunks import Array
from fxjit._ops.elementwise import map_arrays
from fxjit._ops.flag import act_on
from fxjit._ops.table import LOADED, PLAIN, SQUARE, Operation
from fxjit._values.base import Scaled

if TYPE_CHECKING:
    from fxjit._values.format import Format

FLOAT_ADVICE = (
    'fixed point does not mix with floats: write Q("0.5") for a constant, '
    "or Q.from_float(x) at load time"
)
NO_VALUE = "at least one argument must be a fixed-point value: write Q(n)"
INTEGERS = (int, np.integer, np.bool_)

_BOOL = np.dtype(bool)


def mixed_formats(a: Format, b: Format) -> str:
    return f"cannot mix {a} with {b}: convert one with Q(x), or write Q.mul(a, b) or Q.div(a, b)"


def not_a_count(operation: Operation) -> str:
    if operation is SQUARE:
        return faults.ERRORS[faults.NOT_A_SQUARE][1]
    return "a shift count is an int: write int(x)"


class NotAnOperand(TypeError):
    """No kind of number, so the other operand's type may still have a meaning for the operator."""


def split(operand: object) -> tuple[Array | int, Format | None]:
    """The raw integers of a value or array and its format; or of ints, and None."""
    if isinstance(operand, Scaled):
        return operand._raw, operand._format
    if isinstance(operand, INTEGERS):
        return int(operand), None
    if type(operand) is np.ndarray or isinstance(operand, np.memmap):
        if operand.dtype.kind in "iub":
            return np.asarray(operand), None
        if operand.dtype.kind in "fc":
            raise TypeError(FLOAT_ADVICE)
        raise TypeError(f"an array of {operand.dtype} is no operand: load it with Q.array(...)")
    if isinstance(operand, float | complex | np.inexact):
        raise TypeError(FLOAT_ADVICE)
    name = type(operand).__name__
    if isinstance(operand, numbers.Number):
        raise TypeError(f"a {name} is no operand: load it with Q(x)")
    if isinstance(operand, np.ndarray):
        raise TypeError(f"a {name} is no operand: pass np.asarray(x)")
    raise NotAnOperand(f"a {name} is no operand: load it with Q(x) or Q.array(...)")


def common_format(formats: Sequence[Format | None]) -> Format:
    found = None
    for format in formats:
        if found is None:
            found = format
        elif format is not None and format is not found:
            raise TypeError(mixed_formats(found, format))
    if found is None:
        raise TypeError(NO_VALUE)
    return found


def apply(operation: Operation, *operands: object, into: Format | None = None) -> Any:
    """The operation on values, arrays and ints. With `into`, they may be of any formats."""
    if operation is SQUARE and not isinstance(operands[1], INTEGERS):
        raise TypeError(not_a_count(operation))
    raws, formats, fracs, scalar = [], [], [], True
    for operand, kind in zip(operands, operation.operands, strict=True):
        raw, format = split(operand)
        if format is not None and kind is PLAIN:
            raise TypeError(not_a_count(operation))
        if not isinstance(raw, int):
            scalar = False
        raws.append(raw)
        formats.append(format)
        fracs.append(None if format is None else format.frac_bits)
    if into is None or not any(formats):
        into = common_format(formats)
    call = Call(operation, into._spec, tuple(fracs))
    if scalar:
        result, fault = call(*raws)  # type: ignore[arg-type]
        if fault:
            act_on(fault, into._spec)  # type: ignore[arg-type]
        return into._value(result) if operation.result == "value" else result
    for raw, kind in zip(raws, operation.operands, strict=True):
        if isinstance(raw, int) and not -(2**63) <= raw < 2**63:
            act_on(faults.DOES_NOT_FIT if kind is LOADED else faults.INT_TOO_WIDE, into._spec)
    if operation.result == "bool":
        truths = map_arrays(call, raws, _BOOL)
        return truths if truths.ndim else truths[()]
    return into._wrap(map_arrays(call, raws, into.dtype))
