"""The way in from Python: a builtin function that checks the types of its arguments, takes them
apart into int64s, and calls machine code. It reads CPython's and NumPy's objects in place."""

import ctypes
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, TypeAlias

import numpy as np
from llvmlite import ir

from fxjit._backends.llvm.basics import (
    BYTE,
    I32,
    I64,
    POINTER,
    VOID,
    Module,
    call,
    is_set,
    is_zero,
    item,
    local,
    local_with,
    pointer,
    unpacked,
)
from fxjit._backends.llvm.functions import function_type
from fxjit._backends.llvm.host_calls import none
from fxjit._backends.llvm.linking import shared_address
from fxjit._ir.program import SHORT_ROWS
from fxjit._settings import BUILD, digest

_HEAD = object.__basicsize__
_TYPE, _SIZE, _ITEMS = _HEAD - 8, _HEAD, tuple.__basicsize__  # offsets, in bytes
_DATA, _NDIM, _SHAPE, _STRIDES, _, _DTYPE, _FLAGS = range(_HEAD, _HEAD + 56, 8)  # in an ndarray
_SCALAR_CLASS, _BYTE_ORDER = _HEAD, _HEAD + 10  # in a dtype
_C, _F, _ALIGNED, _WRITABLE = 1, 2, 0x100, 0x400
_SWAPPED = ord(">" if sys.byteorder == "little" else "<")
_TAKES_TUPLE_AND_KEYWORDS = 3


@dataclass(frozen=True)
class Integer:
    """An int, a bool or a NumPy scalar of that very class. An int must fit in int64, or else be
    known to have no more than 64 bits."""

    kind: type
    is_known_to_fit: bool = False


@dataclass(frozen=True)
class NdArray:
    """Gives the address, the shape, the strides, and 0 for the owner. "A" is neither C nor F."""

    dtype: np.dtype[Any]
    ndim: int
    layout: Literal["C", "F", "A"]
    is_writable: bool
    width: int | None = (
        None  # the last of its shape, if it has several axes and that is in SHORT_ROWS
    )


@dataclass(frozen=True)
class Instance:
    """Of that very class. It has slots, in alphabetical order; or is a tuple; or has attributes."""

    kind: type
    parts: tuple["Pattern", ...]
    attributes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Same:
    value: object


Pattern: TypeAlias = Integer | NdArray | Instance | Same


class _Method(ctypes.Structure):
    _fields_ = tuple((name, ctypes.c_size_t) for name in ("name", "code", "flags", "doc"))


_new_builtin = ctypes.PYFUNCTYPE(
    ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_int64
)(("PyCFunction_NewEx", ctypes.pythonapi))
_NAME = ctypes.create_string_buffer(b"compiled")
_methods: dict[str, _Method] = {}


def entry(
    address: int,
    patterns: Sequence[Pattern] | int,
    outputs: int,
    box: Callable[..., Any] | None,
    otherwise: Callable[..., Any] | None = None,
    drops_gil: bool = False,
) -> Callable[..., Any]:
    """With no `otherwise`, which is called for other arguments, it takes them on trust. A number in
    place of the patterns stands for so many ints.

    The result is `box(arguments, *outputs)`. With no `box` it is None, the one output, or a tuple.
    """
    patterns = [Integer(int, True)] * patterns if isinstance(patterns, int) else patterns
    constants: list[object] = [address, box, otherwise]
    shape = _numbered(Instance(tuple, tuple(patterns)), constants)
    options = shape, outputs, box is not None, otherwise is not None, drops_gil
    name = f"fxjit_entry_{digest(repr(options).encode(), BUILD.encode())}"
    if name not in _methods:
        code = shared_address(name, partial(_write, name, *options))
        _methods[name] = _Method(ctypes.addressof(_NAME), code, _TAKES_TUPLE_AND_KEYWORDS)
    return _new_builtin(ctypes.addressof(_methods[name]), tuple(constants), 0)  # type: ignore[no-any-return]


def _numbered(pattern: Pattern, constants: list[object]) -> tuple[Any, ...]:
    """With the position among the constants in place of each object."""

    def place(x: object) -> int:
        constants.append(x)
        return len(constants) - 1

    match pattern:
        case Integer(kind, is_known_to_fit):
            stored = np.dtype(kind).str if issubclass(kind, np.generic) else is_known_to_fit
            return "integer", place(kind), stored
        case NdArray(dtype, ndim, layout, is_writable, width):
            return "array", place(np.ndarray), place(dtype.type), ndim, layout, is_writable, width
        case Instance(kind, parts, attributes):
            inner = tuple(_numbered(x, constants) for x in parts)
            names = tuple(map(place, attributes))
            return "instance", place(kind), issubclass(kind, tuple), inner, names
    return "same", place(pattern.value)


class _Reader:
    def __init__(self, build: ir.IRBuilder, constants: ir.Value, mismatch: ir.Block | None) -> None:
        self.build, self.constants, self.mismatch = build, constants, mismatch
        self.values: list[ir.Value] = []

    def field(self, x: ir.Value, offset: int, kind: ir.Type = POINTER) -> ir.Value:
        return self.build.load(self.build.bitcast(item(self.build, x, offset), kind.as_pointer()))

    def constant(self, position: int) -> ir.Value:
        return self.field(self.constants, _ITEMS + 8 * position)

    def require(self, a: ir.Value, b: ir.Value, test: str = "==") -> None:
        if self.mismatch:
            after = self.build.append_basic_block()
            self.build.cbranch(self.build.icmp_unsigned(test, a, b), after, self.mismatch)
            self.build.position_at_end(after)

    def read(self, x: ir.Value, what: str, position: int, *details: Any) -> None:
        self.require(x if what == "same" else self.field(x, _TYPE), self.constant(position))
        if what != "same":
            getattr(self, what)(x, *details)

    def integer(self, x: ir.Value, stored: str | bool) -> None:
        build = self.build
        if isinstance(stored, str):
            value = self.field(x, _HEAD, ir.IntType(8 * int(stored[2:])))
            self.values.append((build.sext if stored[1] == "i" else build.zext)(value, I64))
        elif stored:
            self.values.append(call(build, "PyLong_AsUnsignedLongLongMask", I64, x))
        else:
            overflow = local(build, I32)
            self.values.append(call(build, "PyLong_AsLongLongAndOverflow", I64, x, overflow))
            self.require(build.load(overflow), I32(0))

    def array(
        self, x: ir.Value, items: int, ndim: int, layout: str, is_writable: bool, width: int | None
    ) -> None:
        build, dtype = self.build, self.field(x, _DTYPE)
        self.require(self.field(x, _NDIM, I32), I32(ndim))
        self.require(self.field(dtype, _SCALAR_CLASS), self.constant(items))
        self.require(self.field(dtype, _BYTE_ORDER, BYTE), BYTE(_SWAPPED), "!=")
        seen = _ALIGNED | _WRITABLE | (_C if layout == "C" else _C | _F)
        wanted = _ALIGNED | _WRITABLE * is_writable | {"C": _C, "F": _F, "A": 0}[layout]
        self.require(build.and_(self.field(x, _FLAGS, I32), I32(seen)), I32(wanted))
        self.values.append(self.field(x, _DATA, I64))
        for sizes in _SHAPE, _STRIDES:
            self.values += unpacked(build, self.field(x, sizes, I64.as_pointer()), ndim)
        if width:
            self.require(self.values[-ndim - 1], I64(width))
        elif ndim > 1:
            beyond = build.sub(self.values[-ndim - 1], I64(SHORT_ROWS.start))
            self.require(beyond, I64(len(SHORT_ROWS)), ">=")
        self.values.append(I64(0))

    def instance(self, x: ir.Value, is_tuple: bool, parts: Any, attributes: Sequence[int]) -> None:
        if is_tuple:
            self.require(self.field(x, _SIZE, I64), I64(len(parts)))
        for n, part in enumerate(parts):
            if attributes:  # which the object keeps alive
                name = self.constant(attributes[n])
                inner = call(self.build, "PyObject_GetAttr", POINTER, x, name)
                call(self.build, "Py_DecRef", VOID, inner)
            else:
                inner = self.field(x, (_ITEMS if is_tuple else _HEAD) + 8 * n)
            self.read(inner, *part)


def _write(
    name: str, shape: Any, outputs: int, boxes: bool, checks: bool, drops_gil: bool, module: Module
) -> None:
    function = ir.Function(module, ir.FunctionType(POINTER, [POINTER] * 3), name)
    (constants, args, keywords), build = function.args, ir.IRBuilder(function.append_basic_block())
    reader = _Reader(build, constants, build.append_basic_block() if checks else None)
    if checks:
        with build.goto_block(reader.mismatch):
            build.ret(call(build, "PyObject_Call", POINTER, reader.constant(2), args, keywords))
    reader.require(keywords, POINTER(None))
    reader.read(args, *shape)
    address = call(build, "PyLong_AsUnsignedLongLongMask", I64, reader.constant(0))
    callee = pointer(build, address, function_type(len(reader.values)))
    results, error = local(build, I64, outputs), local_with(build, POINTER(None))
    thread = call(build, "PyEval_SaveThread", POINTER) if drops_gil else None
    status = build.call(callee, [results, error, *reader.values])
    if drops_gil:
        call(build, "PyEval_RestoreThread", VOID, thread)
    with build.if_then(is_set(build, status), likely=False):
        raised = build.load(error)
        call(build, "PyErr_SetObject", VOID, reader.field(raised, _TYPE), raised)
        call(build, "Py_DecRef", VOID, raised)
        build.ret(POINTER(None))
    ints = [
        call(build, "PyLong_FromLongLong", POINTER, x) for x in unpacked(build, results, outputs)
    ]
    if not boxes and outputs < 2:
        build.ret(ints[0] if ints else _new_reference(build, none(build)))
        return
    items = [_new_reference(build, args)] * boxes + ints
    whole = call(build, "PyTuple_New", POINTER, I64(len(items)))
    with build.if_then(is_zero(build, whole), likely=False):
        build.ret(whole)
    for n, x in enumerate(items):
        call(build, "PyTuple_SetItem", I32, whole, I64(n), x)
    if boxes:
        given, whole = whole, call(build, "PyObject_CallObject", POINTER, reader.constant(1), whole)
        call(build, "Py_DecRef", VOID, given)
    build.ret(whole)


def _new_reference(build: ir.IRBuilder, x: ir.Value) -> ir.Value:
    call(build, "Py_IncRef", VOID, x)
    return x
