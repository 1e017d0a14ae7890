"""A portable function's machine code for one set of argument types, as Python calls it."""

import operator
from collections.abc import Callable, Sequence
from enum import Enum
from functools import cached_property, partial
from types import ModuleType
from typing import Any

import numpy as np
from numba import types
from numba.core.runtime.nrt import MemInfo as MemInfo

from fxjit._backends.llvm import entries
from fxjit._backends.llvm.engine import engine
from fxjit._backends.llvm.functions import Unit
from fxjit._backends.llvm.linking import Linker, optimized, printed
from fxjit._frontend import Translation, compiling, first_line
from fxjit._frontend.objects import parts_in, why_foreign
from fxjit._frontend.refusals import Refusal
from fxjit._ir.function import Function
from fxjit._numba.conversion import to_numba
from fxjit._routines.boxing import boxer, pattern_of
from fxjit._routines.integers import BOOL, UINT64
from fxjit._routines.types import (
    NONE,
    Constant,
    HasNoType,
    IntType,
    TupleType,
    Type,
    ValueType,
    flattened,
    type_of,
)
from fxjit._routines.views import View
from fxjit._values.structs.places import Memory


def argument_type(x: Any) -> Type:
    """Each new constant means a new version, so only code and formats count as those."""
    try:
        kind = type_of(x)
    except TypeError:
        if not any(isinstance(y, int) and not -(2**63) <= y < 2**64 for y in parts_in(x)):
            raise
        raise OverflowError(
            "an int has 64 bits in compiled code, and this one needs more"
        ) from None
    for part in parts_in(x):
        is_code = callable(part) or isinstance(part, ModuleType | np.dtype | None)
        if not (is_code or isinstance(part, Enum) or type(type_of(part)) is not Constant):
            raise HasNoType(part)
    return kind


def refusal_of_argument(function: Any, x: Any) -> Refusal:
    name = x.name.split("(")[0].split("<")[0] if isinstance(x, types.Type) else type(x).__name__
    usual = (
        f"takes {'text' if name in ('str', 'unicode_type') else f'a {name}'}",
        "Pass values, ints, arrays, structs, and tuples of those.",
    )
    return Refusal(*(why_foreign(x) or usual), [first_line(function)])


class Version:
    def __init__(self, translation: Translation, drops_gil: bool, linker: Linker) -> None:
        self.translation, self.drops_gil, self.linker = translation, drops_gil, linker
        self.kinds = list(translation.parameters.values())
        self.patterns: set[str] = set()  # that have an entry
        self.box = _box(translation.result)

    @cached_property
    def signature(self) -> tuple[types.Type, ...]:
        return tuple(map(_shown, self.kinds))

    def link(self, compiling: Callable[[], Any]) -> None:
        self.address = self.linker.address(self.translation.function, compiling)

    def _entry(self, patterns: Any, box: Any, otherwise: Any = None) -> Callable[..., Any]:
        with engine().lock:
            outputs = len(self.translation.function.outputs)
            return entries.entry(self.address, patterns, outputs, box, otherwise, self.drops_gil)

    def new_link(self, args: Sequence[Any]) -> Callable[[Any], Any] | None:
        """It takes what to call for other arguments, and gives an entry for those like these."""
        patterns = list(map(pattern_of, args))
        if not all(patterns) or (key := repr(patterns)) in self.patterns:
            return None
        self.patterns.add(key)
        return partial(self._entry, patterns, self.box)

    def call(self, args: Sequence[Any]) -> Any:
        patterns = list(map(pattern_of, args))
        if all(patterns):
            return self._entry(patterns, self.box)(*args)
        box = self.box and (lambda _, *outputs: self.box(args, *outputs))  # type: ignore[misc]
        return self._entry(len(self.translation.function.inputs), box)(*flattened(self.kinds, args))

    def _module(self) -> Any:
        unit = Unit()
        symbol = unit.symbol(self.translation.function)
        unit.finish(BaseException)
        return optimized(printed(unit.module, symbol))

    def llvm(self) -> str:
        return str(self._module())

    def assembly(self) -> str:
        return engine().assembly(self._module())


def callable_on_ints(function: Function) -> Callable[..., tuple[int, ...]]:
    """It takes the inputs, and gives the outputs."""
    with engine().lock, compiling():
        address, counts = Linker().address(function), (len(function.inputs), len(function.outputs))
        return entries.entry(address, *counts, lambda args, *outputs: outputs)


def _shown(kind: Type) -> types.Type:
    try:
        return to_numba(kind)
    except HasNoType:
        return types.Opaque(str(kind))


def _box(kind: Type) -> Callable[..., Any] | None:
    if kind == NONE or (isinstance(kind, IntType) and kind.dtype not in (BOOL, UINT64)):
        return None
    if one := _scalar_box(kind):
        return lambda args, raw: one(raw)
    if isinstance(kind, TupleType) and all(parts := list(map(_scalar_box, kind.parts))):
        return lambda args, *raws: tuple.__new__(kind.kind, map(operator.call, parts, raws))  # type: ignore[arg-type]
    box = boxer(kind)
    return lambda args, *outputs: box(outputs, partial(_kept, args, {}))


def _scalar_box(kind: Type) -> Callable[[int], Any] | None:
    """A short cut for the commonest results."""
    if isinstance(kind, IntType) and kind.dtype != UINT64:
        return bool if kind.dtype == BOOL else int
    return kind.format._value if isinstance(kind, ValueType) and kind.format.signed else None


def _memory(args: Sequence[Any], made: dict[int, Memory], x: Any) -> Memory | None:
    if x.owner:
        return made.setdefault(x.owner, Memory.on(memoryview(MemInfo(x.owner))))
    given = (y._place.memory for y in parts_in(tuple(args)) if hasattr(type(y), "_place"))
    return next((y for y in given if 0 <= x.address - y.address < len(y)), None)


def _kept(args: Sequence[Any], made: dict[int, Memory], view: Any) -> Any:
    """What keeps its memory alive. An argument comes back as the very ndarray that it was."""
    if not isinstance(view, View):
        return _memory(args, made, view)
    array = view.array
    if array.owner:
        return MemInfo(array.owner)
    for part in parts_in(tuple(args)):
        if isinstance(raw := getattr(part, "_raw", part), np.ndarray) and raw.shape == array.shape:
            if (raw.ctypes.data, raw.strides, raw.dtype) == (
                array.address,
                array.strides,
                view.dtype,
            ):
                return raw
    return args
