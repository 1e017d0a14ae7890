"""The contract's rules for what may meet a fixed-point value, and the operations that follow."""

from __future__ import annotations

import numbers
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

from fxjit._ir import Node
from fxjit._ops import faults
from fxjit._ops import operation as rows
from fxjit._ops.multiply import EXPONENTS
from fxjit._ops.operation import Call, Operation
from fxjit._ops.table import OPERATIONS
from fxjit._values.base import FixedPoint, FormatBase
from fxjit._values.faults import act_on
from fxjit._values.loops.chunks import Array
from fxjit._values.loops.elementwise import TOO_WIDE, mapper, storage

FLOAT_ADVICE = (
    'fixed point does not mix with floats: write Q("0.5") for a constant, '
    "or Q.from_float(x) at load time"
)
NO_VALUE = "at least one argument must be a fixed-point value: write Q(n)"
INTEGERS = (int, np.integer, np.bool_)
POWER = OPERATIONS["power"]


def mixed_formats(a: FormatBase, b: FormatBase) -> str:
    return f"cannot mix {a} with {b}: convert one with Q(x), or write Q.mul(a, b) or Q.div(a, b)"


def not_a_count(operation: Operation) -> str:
    if operation is POWER:
        return faults.ERRORS[faults.NOT_A_SMALL_POWER][1]
    if operation.name == "where":
        return "the condition is fixed-point: write x != 0"
    return "a shift count is an int: write int(x)"


class NotAnOperand(TypeError):
    """No kind of number, so the other operand's type may still have a meaning for the operator."""


def split(operand: object) -> tuple[Array | int, FormatBase | None]:
    """The raw integers of a value or array and its format; or of ints, and None."""
    if isinstance(operand, FixedPoint):
        return operand._raw, operand._format
    if isinstance(operand, INTEGERS):
        return int(operand), None
    if type(operand) is Node:  # an int, in code that is being compiled
        return operand, None  # type: ignore[return-value]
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


def common_format(formats: Sequence[FormatBase | None]) -> FormatBase:
    found = None
    for format in formats:
        if found is None:
            found = format
        elif format is not None and format is not found:
            raise TypeError(mixed_formats(found, format))
    if found is None:
        raise TypeError(NO_VALUE)
    return found


def apply(operation: Operation, *operands: object, into: FormatBase | None = None) -> Any:
    """The operation on values, arrays and ints. With `into`, they may be of any formats."""
    if operation is POWER and type(exponent := operands[1]) is not Node:
        if not isinstance(exponent, INTEGERS) or exponent not in EXPONENTS:
            raise TypeError(not_a_count(operation))
        operation, operands = OPERATIONS[f"power{int(exponent)}"], operands[:1]
    raws = []
    key: list[Any] = [operation, into]
    for operand in operands:
        raw, format = split(operand)
        raws.append(raw)
        key += format, storage(raw)
    run: Callable[[list[Any]], Any] = _prepared(*key)
    return run(raws)


def show_taken(format: FormatBase | None, raws: Any) -> None:
    """Tells observers of values that go into an exact sum, of which they see only the end."""
    if rows.observers and format:
        if isinstance(raws, np.ndarray):
            raws = [int(raws.min()), int(raws.max())] if raws.size else []
        for raw in raws:
            Call(OPERATIONS["pos"], format._spec, (format.frac_bits,))(raw)


def result_of(call: Call, format: FormatBase, *raws: Any) -> Any:
    """Of a call on scalars."""
    result, fault = call(*raws)
    if type(fault) is Node or fault:
        act_on(fault, call.origin, *raws)
    return format._value(result) if call.operation.gives == "value" else result


@cache
def _prepared(operation: Operation, into: FormatBase | None, *described: Any) -> Callable[..., Any]:
    """Does the checks that need only each operand's format and storage, once."""
    formats, storages = described[::2], described[1::2]
    if any(
        x and kind is rows.NO_VALUE for x, kind in zip(formats, operation.operands, strict=True)
    ):
        raise TypeError(not_a_count(operation))
    format = into if into and any(formats) else common_format(formats)
    call = Call(operation, format._spec, tuple(x.frac_bits if x else None for x in formats))
    if operation.is_function:
        call.spec.require_point_inside(call.origin.name)

    def on_scalars(raws: list[int]) -> Any:
        return result_of(call, format, *raws)

    if all(isinstance(x, int) for x in storages):
        return on_scalars
    for stored, kind in zip(storages, operation.operands, strict=True):
        if stored is TOO_WIDE:
            act_on(
                faults.DOES_NOT_FIT if kind is rows.LOADED else faults.INT_TOO_WIDE,
                faults.Origin(call.spec),
            )
    specs = tuple(x and x._spec for x in formats)
    if operation.gives == "bool":
        compare = mapper(call, np.dtype(bool), storages, specs)
        return lambda raws: compare(raws)[()]
    compute = mapper(call, format.dtype, storages, specs)
    return lambda raws: format._wrap(compute(raws))
