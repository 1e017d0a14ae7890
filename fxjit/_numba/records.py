"""Teaches Numba every record type, such as Vec2, from its class."""

import inspect
import operator
from collections.abc import Callable
from functools import cache, partial
from typing import Any

from numba import types
from numba.core.typing.templates import infer_global
from numba.cpython.unsafe.tuple import tuple_setitem
from numba.extending import lower_builtin, models, overload_method, register_model

from fxjit._ir.primitives import outside, picked
from fxjit._ir.program import Error, from_start
from fxjit._ir.recording import active
from fxjit._numba.define import (
    CallableConstant,
    Refusal,
    Typed,
    constant,
    define,
    define_attributes,
    method,
)
from fxjit._numba.kinds import RecordType
from fxjit._numba.native_values import Builder, Context, Value
from fxjit._numba.rules import Rule, always
from fxjit._routines.library import record_at, typed
from fxjit._values import rotations, vectors  # noqa: F401
from fxjit._values.records import RECORDS, Record, Row

_OUTSIDE = Error(IndexError, ("tuple index out of range",))


def _part(record: Row, index: Any) -> Any:
    active().raise_if(outside(index, count := len(record._parts)), _OUTSIDE)
    return record._format._value(picked(record.raw, from_start(index, count)))


def _is_row(kind: types.Type) -> bool:
    return isinstance(kind, RecordType) and issubclass(kind.record, Row)


define(operator.getitem)(
    Rule(typed(_part), lambda x, i: _is_row(x) and isinstance(i, types.Integer)).typer
)


class RecordClassType(CallableConstant):
    """The type of a record's class, or of one of its class methods."""

    def __init__(self, record: type[Record], method: str = "") -> None:
        self.record: Any = record
        self.method = method
        super().__init__(f"{record.__name__}.{method}".rstrip("."))

    @property
    def constant(self) -> Any:
        return getattr(self.record, self.method, self.record)

    def typer(self, *kinds: types.Type) -> Typed:
        return _rule(_at(self.record) if self.method == "at" else self.constant).typer(*kinds)


_at = cache(partial(partial, record_at))


@cache
def _rule(function: Callable[..., Any]) -> Rule:
    return Rule(typed(function), always)


register_model(RecordClassType)(models.OpaqueModel)


@define_attributes(RecordClassType)
def _type_class_attribute(kind: RecordClassType, name: str) -> Typed:
    is_public = not name.startswith("_") and inspect.ismethod(getattr(kind.record, name, None))
    return constant(RecordClassType(kind.record, name), None) if is_public else None


@define_attributes(RecordType)
def _type_attribute(kind: RecordType, name: str) -> Typed:
    if name == "_parts":
        return kind.raw, lambda context, builder, args: args[0]
    member = None if name.startswith("_") else inspect.getattr_static(kind.record, name, None)
    if isinstance(member, property):
        return _rule(member.fget).typer(kind)
    return _METHODS[member](kind) if inspect.isfunction(member) and name != "to_float" else None


_METHODS = {}
for _record in RECORDS:
    infer_global(_record, RecordClassType(_record))
    for _name, _member in inspect.getmembers_static(_record, inspect.isfunction):
        if not _name.startswith("_") and _member not in _METHODS:
            _METHODS[_member] = method(_member, _rule(_member).typer)


@overload_method(RecordType, "__hash__", strict=False)
def _hash(record: RecordType) -> Callable[[Record], int]:
    return Record.__hash__


@overload_method(RecordType, "to_float", strict=False)
def _to_float(record: RecordType) -> Callable[[Any], Any] | None:
    if not _is_row(record):
        return None
    zeros = (0.0,) * record.raw.count

    def to_float(record: Any) -> Any:
        floats = zeros
        for n, part in enumerate(record._parts):
            floats = tuple_setitem(floats, n, part.to_float())
        return floats

    return to_float


@lower_builtin("getiter", RecordType)
def _getiter(context: Context, builder: Builder, call: Any, args: Any) -> Value:
    if not _is_row(call.args[0]):
        raise Refusal("a matrix does not unpack: write m.rows")
    return context.get_function("getiter", call.replace(args=(call.args[0].raw,)))(builder, args)
