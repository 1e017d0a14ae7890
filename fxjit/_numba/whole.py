"""An expression on whole arrays, as one lane loop.

The loop only finds out whether some element fails. If one does, nothing has been written, and
Python runs the operators in turn to name it.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, reduce
from typing import Any, Literal, NamedTuple

import numpy as np
from numba import types
from numba.core.errors import TypingError
from numba.core.imputils import impl_ret_borrowed

from fxjit._arrays.loops import quickest_on_threads
from fxjit._ir import Int, Word, select, wrap
from fxjit._ir.operations import Substitution
from fxjit._ir.program import Array, Element, Flag, Program, Raise, mapped
from fxjit._ir.recording import recording
from fxjit._ir.word import leaf
from fxjit._kernels.table import OPERATIONS
from fxjit._llvm import Builder, Value, calls
from fxjit._llvm.inputs import item_of
from fxjit._llvm.numba_values import (
    Context,
    either_way,
    flattened,
    held_as,
    if_clear,
    if_set,
    is_integer,
    scratch,
)
from fxjit._llvm.programs import computed
from fxjit._loops import broadcasting, cost
from fxjit._loops.independence import sharing
from fxjit._loops.iterations import Iterations, new_index
from fxjit._loops.lanes import lane_loop
from fxjit._numba.define import Typed, delegate
from fxjit._numba.kinds import FixedArrayType, FixedType, fixed_type
from fxjit._numba.recorded import typed_run
from fxjit._numba.replaying import replay, show_to_watcher
from fxjit._numba.symbols import View, fresh
from fxjit._values.fixed import Fixed
from fxjit._values.format import Format
from fxjit._values.loading import loaded
from fxjit._values.numpy_calls import store
from fxjit._values.operands import FLOAT_ADVICE, apply, mixed_formats

_INT64 = -(2**63), 2**63 - 1
_FEWEST_FOR_LANES = 8


class Step(NamedTuple):
    """One operation. An int among its operands is the position of an argument."""

    name: str
    operands: tuple[Step | int, ...]
    into: Format | None = None


def evaluated(tree: Step | int, args: Sequence[Any]) -> Any:
    if isinstance(tree, int):
        return args[tree]
    operands = [evaluated(x, args) for x in tree.operands]
    if tree.name.startswith("load_"):
        return loaded(tree.name, tree.into, *operands)  # type: ignore[arg-type]
    return apply(OPERATIONS[tree.name], *operands, into=tree.into)


@dataclass(frozen=True)
class Whole:
    """It makes a new array; or its first argument is a target, as for `+=` or `[...] =`."""

    tree: Step | int
    use: Literal["new", "update", "assign"] = "new"
    threads: int | None = 1

    def __call__(self, *args: Any) -> None:
        """In Python, and for no more than its error."""
        result = evaluated(self.tree, args)
        if self.use == "update":
            store(args[0].copy(), result)
        elif self.use == "assign":
            args[0].copy()[...] = result

    def typer(self, *kinds: types.Type) -> Typed:
        loop = _loop(self, kinds)
        return (loop.result, loop.codegen) if loop else None


def is_array(kind: types.Type) -> bool:
    return isinstance(kind, FixedArrayType | types.Array)


@lru_cache(1024)
def _loop(whole: Whole, kinds: tuple[types.Type, ...]) -> _Loop | None:
    if not all(
        isinstance(x, FixedType | types.Number | types.Boolean) or is_array(x) for x in kinds
    ):
        return None
    for raw in map(held_as, filter(is_array, kinds)):
        if not is_integer(raw.dtype):
            raise TypingError(FLOAT_ADVICE)
        if not raw.ndim:
            raise TypingError("an array without dimensions is no operand here: write a[()]")
    rows = _Rows(whole.tree, kinds, whole.threads)
    return None if rows.value is NotImplemented else _Loop(whole, kinds, rows)


class _Rows:
    """The lane loop over one row of the result and of each array that the tree reads."""

    def __init__(self, tree: Step | int, kinds: Sequence[types.Type], threads: int | None) -> None:
        self.arguments = [fresh(kind, "operand") for kind in kinds]
        self.threads, self.count, index = threads, leaf("count", 0, _INT64[1]), new_index()
        values, read = [x for x, _ in self.arguments], _positions(tree)
        self.sources = {n: self._row(values[n].array) for n in read if isinstance(values[n], View)}
        with recording() as recorder:
            for n, row in self.sources.items():
                raw, format = recorder.item(row, (index,)), values[n].format
                values[n] = format._item(raw) if format else raw
            self.value = typed_run(lambda *xs: evaluated(tree, xs), kinds, values)
        if self.value is NotImplemented:
            return
        is_value = isinstance(self.value, Fixed)
        self.dtype = fixed_type(self.value.format).raw if is_value else types.boolean
        self.out = self._row(broadcasting.contiguous(item_of(self.dtype), 0, (0,)))
        recorder.store(Element(self.out, (index,)), self.value.raw if is_value else self.value)
        self.iterations = Iterations(index, self.count, tuple(recorder.body))

    def _row(self, array: Array) -> Array:
        address, stride = leaf("row", *_INT64), leaf("stride", *_INT64)
        return replace(
            array, address=address, shape=(self.count,), strides=(stride,), is_contiguous=False
        )

    def has(self, *statements: type) -> bool:
        return any(isinstance(x, statements) for x in self.iterations.body)

    def emit(
        self, context: Context, builder: Builder, arrays: Sequence[Array], given: calls.Given
    ) -> Value:
        """For the result and the sources, all of one shape. Returns whether no element failed."""
        arrays = broadcasting.in_long_rows(arrays)
        *lengths, count = arrays[0].shape
        axes = {leaf("index", 0, _INT64[1]): length for length in lengths}
        of_row: dict[Any, Int] = {self.count: count}
        for row, array in zip((self.out, *self.sources.values()), arrays, strict=True):
            of_row[row.address] = wrap(
                array.address + sum(map(operator.mul, axes, array.strides)), 64
            )
            of_row[row.strides[0]] = array.strides[-1]

        def each_row(program: Program, threads: calls.Threads | None = None) -> Value:
            return calls.each_row(
                context, builder, axes, of_row, program, self.count, given, False, threads
            )

        if cost.as_written(self.iterations, cost.LONG) > cost.LIGHT:
            return each_row(*quickest_on_threads(self.iterations, self.threads))
        # So light a loop gains from lanes only where it need not gather them.
        sizes = {x.strides[0]: x.item.size for x in (self.out, *self.sources.values())}
        is_dense = reduce(
            operator.and_,
            (of_row[x] == size for x, size in sizes.items()),
            count >= _FEWEST_FOR_LANES,
        )
        dense = replace(self.iterations, body=mapped(self.iterations.body, Substitution(sizes)))  # type: ignore[arg-type]
        return either_way(
            builder,
            computed(builder, [is_dense], given)[0],
            lambda: each_row(*quickest_on_threads(dense, self.threads)),
            lambda: each_row(lane_loop(sharing(self.iterations, may_overlap=False), 1, ())),
        )


def _positions(tree: Step | int) -> list[int]:
    return [tree] if isinstance(tree, int) else [n for x in tree.operands for n in _positions(x)]


class _Loop:
    def __init__(self, whole: Whole, kinds: tuple[types.Type, ...], rows: _Rows) -> None:
        self.whole, self.kinds, self.rows = whole, kinds, rows
        arrays = [rows.arguments[n][0].array for n in rows.sources]
        self.shape = broadcasting.common_shape([x.shape for x in arrays])
        format = getattr(rows.value, "format", None)
        if whole.use == "new":
            raw = types.Array(rows.dtype, len(self.shape), "C")
            self.result = FixedArrayType(format, raw) if format else raw
        else:
            _require_target(kinds[0], format)
            self.result, self.shape = kinds[0], rows.arguments[0][0].shape
        self.fits = reduce(
            operator.and_, (broadcasting.stretches_to(x.shape, self.shape) for x in arrays)
        )
        if whole.use == "update" and any(len(x.shape) > len(self.shape) for x in arrays):
            self.fits = 0
        self.sources = [broadcasting.stretched(x, self.shape) for x in arrays]

    def codegen(self, context: Context, builder: Builder, args: list[Value]) -> Value:
        given: dict[Word, Value] = {}
        for (_, words), kind, value in zip(self.rows.arguments, self.kinds, args, strict=True):
            given.update(zip(words, flattened(context, builder, kind, value), strict=True))

        def explain(is_sure: bool = True) -> None:
            replay(context, builder, self.whole, self.kinds, args, is_sure)

        show_to_watcher(context, builder, self.whole, self.kinds, args)
        fits, size = computed(builder, [self.fits, broadcasting.size_of(self.shape)], given)
        with if_clear(builder, fits):
            explain()
        if self.rows.has(Raise, Flag):
            with if_clear(builder, size):  # a part of the expression may have elements even so
                explain(is_sure=False)
        if self.whole.use == "new":
            return self.make(context, builder, given, explain)
        with if_set(builder, size):
            self.overwrite(context, builder, given, explain)
        return impl_ret_borrowed(context, builder, self.result, args[0])

    def make(
        self,
        context: Context,
        builder: Builder,
        given: dict[Word, Value],
        explain: Callable[[], None],
    ) -> Value:
        shape = types.UniTuple(types.intp, len(self.shape))
        raw, empty = delegate(np.empty, shape, types.DType(self.rows.dtype))
        lengths = context.make_tuple(builder, shape, computed(builder, self.shape, given))
        result, address = (
            empty(context, builder, [lengths, context.get_dummy_value()]),
            leaf("result", *_INT64),
        )
        given[address] = flattened(context, builder, raw, result)[0]
        with if_clear(
            builder, self.rows.emit(context, builder, [self.new(address), *self.sources], given)
        ):
            context.nrt.decref(builder, raw, result)
            explain()
        return result

    def overwrite(
        self,
        context: Context,
        builder: Builder,
        given: dict[Word, Value],
        explain: Callable[[], None],
    ) -> None:
        target = broadcasting.stretched(self.rows.arguments[0][0].array, self.shape)
        clashes = (broadcasting.may_clash(target, x) for x in self.sources)
        is_apart: Int = 1 if self.rows.has(Raise) else reduce(operator.or_, clashes)
        address = leaf("temporary", *_INT64)
        temporary = self.new(address)
        out = replace(
            target,
            address=select(is_apart, address, target.address),
            strides=tuple(
                map(select, [is_apart] * len(self.shape), temporary.strides, target.strides)
            ),
        )
        (size,) = computed(
            builder, [broadcasting.size_of((is_apart, target.item.size, *self.shape))], given
        )
        with scratch(context, builder, size) as (given[address], free):
            is_done = self.rows.emit(context, builder, [out, *self.sources], given)
            if self.rows.has(Raise):
                with if_clear(builder, is_done):
                    free()
                    explain()
            with if_set(builder, size):
                _Rows(0, self.kinds[:1], 1).emit(context, builder, [target, temporary], given)

    def new(self, address: Word) -> Array:
        return broadcasting.stretched(
            broadcasting.contiguous(self.rows.out.item, address, self.shape), self.shape
        )


def _require_target(target: types.Type, format: Format | None) -> None:
    if not isinstance(target, FixedArrayType) or format is None:
        raise TypingError("plain and fixed-point arrays cannot hold each other's results")
    if target.format is not format:
        raise TypingError(mixed_formats(target.format, format))
    if not target.mutable:
        raise TypingError("the array is read-only, as every global is: pass it as an argument")
