"""Teaches Numba every record type, such as Vec2, from its class."""

import inspect
import itertools
import operator
from collections.abc import Callable
from functools import cache, partial
from typing import Any

from numba import types
from numba.core.errors import TypingError
from numba.core.typing.templates import infer_global
from numba.extending import lower_builtin, models, overload_method, register_model

from fxjit._ir import recording
from fxjit._ir.program import Error
from fxjit._llvm import Builder, Value
from fxjit._llvm.numba_values import Context
from fxjit._numba.define import CallableConstant, Typed, constant, define_attributes, method
from fxjit._numba.kinds import FixedArrayType, RecordType
from fxjit._numba.recorded import RULES, Rule, define_recorded
from fxjit._numba.symbols import View
from fxjit._values import vectors  # noqa: F401
from fxjit._values.operands import NotAnOperand, common_format
from fxjit._values.records import RECORDS, Record

_ARITHMETIC = "add", "sub", "mul", "truediv"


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
    return record._of([array.get((i, *place), recording.active()) for place in places])


def set_item(array: View, i: Any, record: Record) -> None:
    common_format([array.format, record._format])
    places = _places(type(record), array, "the array's rows and the vector differ in length")
    for place, part in zip(places, record._parts, strict=True):
        array.set((i, *place), part._raw, recording.active())


class RecordClassType(CallableConstant):
    """The type of a record's class, or of its `at`."""

    def __init__(self, record: type[Record], is_at: bool = False) -> None:
        self.record: Any = record
        self.is_at = is_at
        super().__init__(f"{record.__name__}{'.at' * is_at}")

    @property
    def rule(self) -> Rule:
        return _class_rule(self.record, self.is_at)

    def typer(self, *kinds: types.Type) -> Typed:
        return self.rule.typer(*kinds)


@cache
def _class_rule(record: Any, is_at: bool) -> Rule:
    def takes(*kinds: types.Type) -> bool:
        if is_at and not (len(kinds) == 2 and _is_item(*kinds, record)):
            dimensions = 1 + len(record._shape)
            raise TypingError(
                f"{record.__name__}.at takes a {dimensions}-D fixed-point array and an int"
            )
        return True

    return Rule(partial(at, record) if is_at else record, takes)


register_model(RecordClassType)(models.OpaqueModel)


@define_attributes(RecordClassType)
def _type_class_attribute(kind: RecordClassType, name: str) -> Typed:
    return constant(RecordClassType(kind.record, is_at=True), None) if name == "at" else None


@define_attributes(RecordType)
def _type_attribute(kind: RecordType, name: str) -> Typed:
    if name == "_parts":
        return kind.raw, lambda context, builder, args: args[0]
    member = None if name.startswith("_") else inspect.getattr_static(kind.record, name, None)
    if isinstance(member, property):
        return _member_rule(member.fget).typer(kind)
    return _METHODS[member](kind) if inspect.isfunction(member) else None


@cache
def _member_rule(function: Callable[..., Any]) -> Rule:
    RULES[function] = [Rule(function, _has_a_record)]
    return RULES[function][0]


def _arithmetic(name: str, a: Any, b: Any) -> Any:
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
define_recorded(operator.neg, Rule(operator.neg, _has_a_record))
for _spelling in operator.eq, operator.ne:
    define_recorded(_spelling, Rule(partial(_compared, _spelling), _has_a_record, types.boolean))


def is_set_item(array: types.Type, index: types.Type, source: types.Type) -> bool:
    return isinstance(source, RecordType) and _is_item(array, index, source.record)


define_recorded(operator.setitem, Rule(set_item, is_set_item))


@overload_method(RecordType, "__hash__", strict=False)
def _hash(record: RecordType) -> Callable[[Record], int]:
    return Record.__hash__


@lower_builtin("getiter", RecordType)
def _getiter(context: Context, builder: Builder, call: Any, args: Any) -> Value:
    return context.get_function("getiter", call.replace(args=(call.args[0].raw,)))(builder, args)
