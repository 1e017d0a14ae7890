"""Teaches Numba every record type, such as Vec2, from its class."""

import inspect
import itertools
import operator
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
from numba import types
from numba.core.typing.templates import infer_global
from numba.cpython.unsafe.tuple import tuple_setitem
from numba.extending import lower_builtin, models, overload_method, register_model

from fxjit._backends.llvm import Builder, Value
from fxjit._backends.llvm.numba_values import Context
from fxjit._ir import recording
from fxjit._ir.primitives import picked
from fxjit._ir.program import Error, from_start, is_out_of_range
from fxjit._numba.define import (
    CallableConstant,
    Refusal,
    Typed,
    constant,
    define_attributes,
    method,
)
from fxjit._numba.kinds import FixedArrayType, RecordType
from fxjit._numba.rules import RULES, Rule, define_recorded
from fxjit._routines.views import View
from fxjit._values import rotations, vectors  # noqa: F401
from fxjit._values.functions import FUNCTIONS
from fxjit._values.operands import NotAnOperand, common_format
from fxjit._values.records import RECORDS, Record, Row

_ARITHMETIC = "add", "sub", "mul", "truediv", "matmul"
_OTHER_SHAPE = "the array's rows and the vector differ in length"


def _has_a_record(*kinds: types.Type) -> bool:
    return any(isinstance(kind, RecordType) for kind in kinds)


def _is_item(kind: types.Type, index: types.Type, record: type[Record]) -> bool:
    is_array = isinstance(kind, FixedArrayType) and kind.raw.ndim == 1 + len(record._shape)
    return is_array and isinstance(index, types.Integer)


def _places(record: type[Record], array: View, message: str) -> list[tuple[int, ...]]:
    """Of each component within an item of the array, whose shape this tests."""
    for length, wanted in zip(array.shape[1:], record._shape, strict=True):
        recording.active().raise_if(length != wanted, Error(ValueError, (message,)))
    return list(itertools.product(*map(range, record._shape)))


def at(record: type[Record], array: View, i: Any) -> Record:
    places = _places(record, array, record._wants_array())
    return record._of([array.get(i, *place) for place in places])


def set_item(array: View, i: Any, record: Record) -> None:
    common_format([array.format, record._format])
    array.require_writable()
    places = _places(type(record), array, _OTHER_SHAPE)
    for place, part in zip(places, record._parts, strict=True):
        array.set((i, *place), part)


def _update(name: str, item: View, record: Record) -> View:
    """`array[i] += record`."""
    common_format([item.format, record._format])
    for length, wanted in zip(item.shape, record._shape, strict=True):
        recording.active().raise_if(length != wanted, Error(ValueError, (_OTHER_SHAPE,)))
    places = list(itertools.product(*map(range, record._shape)))
    olds = [item.get(*place) for place in places]
    for place, part in zip(
        places, list(map(getattr(operator, name), olds, record._parts)), strict=True
    ):
        item.set(place, part)
    return item


def _is_update(*kinds: types.Type) -> bool:
    match kinds:
        case FixedArrayType() as array, RecordType() as record:
            return bool(array.mutable and array.raw.ndim == len(record.record._shape))
    return False


def _part(record: Row, index: Any) -> Any:
    count, raws = len(record._parts), record.raw
    recording.active().raise_if(
        is_out_of_range(index, count), Error(IndexError, ("tuple index out of range",))
    )
    return record._format._value(picked(raws, from_start(index, count)))


def _is_part(*kinds: types.Type) -> bool:
    return _is_row(kinds[0]) and isinstance(kinds[1], types.Integer)


def _is_row(kind: types.Type) -> bool:
    return isinstance(kind, RecordType) and issubclass(kind.record, Row)


class RecordClassType(CallableConstant):
    """The type of a record's class, or of one of its class methods."""

    def __init__(self, record: type[Record], method: str = "") -> None:
        self.record: Any = record
        self.method = method
        super().__init__(f"{record.__name__}.{method}".rstrip("."))

    @property
    def rule(self) -> Rule:
        return _class_rule(self.record, self.method)

    def typer(self, *kinds: types.Type) -> Typed:
        return self.rule.typer(*kinds)


@cache
def _class_rule(record: Any, method: str) -> Rule:
    def takes(*kinds: types.Type) -> bool:
        if method == "at" and not (len(kinds) == 2 and _is_item(*kinds, record)):
            dimensions = 1 + len(record._shape)
            raise Refusal(
                f"{record.__name__}.at takes a {dimensions}-D fixed-point array and an int"
            )
        return True

    return Rule(partial(at, record) if method == "at" else getattr(record, method, record), takes)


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
        return _member_rule(member.fget).typer(kind)
    return _METHODS[member](kind) if inspect.isfunction(member) and name != "to_float" else None


@cache
def _member_rule(function: Callable[..., Any]) -> Rule:
    RULES[function] = [Rule(function, _has_a_record)]
    return RULES[function][0]


def _arithmetic(name: str, a: Any, b: Any) -> Any:
    if isinstance(a, View) or isinstance(b, View):
        raise NotAnOperand
    if isinstance(a, Record):
        return getattr(operator, name)(a, b)
    if not hasattr(b, f"__r{name}__"):
        raise NotAnOperand
    return getattr(b, f"__r{name}__")(a)


def _compared(test: Callable[[Any, Any], Any], a: Any, b: Any) -> Any:
    if type(a) is not type(b):
        raise NotAnOperand
    return test(a, b)


_METHODS = {}
for _record in RECORDS:
    infer_global(_record, RecordClassType(_record))
    for _name, _member in inspect.getmembers_static(_record, inspect.isfunction):
        if not _name.startswith("_") and _member not in _METHODS:
            _METHODS[_member] = method(_member, _member_rule(_member).typer)

for _name in _ARITHMETIC:
    for _spelling in getattr(operator, _name), getattr(operator, f"i{_name}"):
        define_recorded(_spelling, Rule(partial(_arithmetic, _name), _has_a_record))
for _name in "add", "sub":
    define_recorded(getattr(operator, f"i{_name}"), Rule(partial(_update, _name), _is_update))
define_recorded(operator.getitem, Rule(_part, _is_part))
define_recorded(FUNCTIONS["lerp"], Rule(FUNCTIONS["lerp"], _has_a_record))
define_recorded(np.linalg.norm, Rule(np.linalg.norm, _has_a_record))
for _function in operator.neg, abs:
    define_recorded(_function, Rule(_function, _has_a_record))
for _spelling in operator.eq, operator.ne:
    define_recorded(_spelling, Rule(partial(_compared, _spelling), _has_a_record, types.boolean))


def is_set_item(array: types.Type, index: types.Type, source: types.Type) -> bool:
    return isinstance(source, RecordType) and _is_item(array, index, source.record)


define_recorded(operator.setitem, Rule(set_item, is_set_item))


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
