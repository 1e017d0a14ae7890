"""A routine for just some of the lanes. Their operands are packed into columns on the stack, a
loop works through those a register at a time, and the results are spread back."""

from collections.abc import Callable, Sequence

from llvmlite import ir

from fxjit._backends.llvm import packing
from fxjit._backends.llvm.basics import constant, stack_room
from fxjit._backends.llvm.registers import Register
from fxjit._backends.llvm.target import target
from fxjit._backends.llvm.vectors import Vectors
from fxjit._ir.control import Routine
from fxjit._ir.lanes import LANE, MOST_LANES
from fxjit._ir.node import Int, Node, held_bits, leaf
from fxjit._ir.operations import call
from fxjit._ir.primitives import clip, select
from fxjit._ir.program import INT64, Address, Carried, Item, Load, Loop, Program, Run, Store
from fxjit._passes.demands import width_for
from fxjit._passes.limbs import in_limbs

_COLUMN_BYTES = 8 * 2 * MOST_LANES  # with slack


class Sparse:
    def __init__(
        self, vectors: Vectors, emit: Callable[[Program, Sequence[ir.Value]], object]
    ) -> None:
        self.vectors, self.build, self.emit = vectors, vectors.build, emit
        self.results: dict[Int, list[ir.Value]] = {}  # the columns of each call

    def call(self, node: Node) -> None:
        vectors, build, (mask, _, *operands) = self.vectors, self.build, node.operands
        routine, on = node.detail, vectors.in_order_mask(mask)
        self.results[node] = [stack_room(build, _COLUMN_BYTES) for _ in routine.results]
        are_columns, given = list(map(vectors.layouts.is_varying, operands)), []
        for x, is_column in zip(operands, are_columns, strict=True):
            given.append(
                stack_room(build, _COLUMN_BYTES) if is_column else vectors.scalars.fetch(x, 64)
            )
            if is_column:
                packing.store(build, given[-1], vectors.in_order(x, _item(x).bits), on, True)
        program = _on_columns(routine, are_columns)
        self.emit(program, [packing.count_of(build, on), *given, *self.results[node]])
        vectors.held[node] = Register(constant(vectors.types[False], 0), False)

    def result(self, node: Node) -> None:
        vectors, (source, mask) = self.vectors, node.operands
        kind, on = vectors.types[held_bits(node) > 32], vectors.in_order_mask(mask)
        items = packing.load(self.build, self.results[source][node.detail], kind, on)
        if nearest := clip(0, node.low, node.high):
            items = self.build.select(on, items, constant(kind, nearest))
        vectors.define(node, items)


def _item(x: Int) -> Item:
    return Item(width_for(held_bits(x)), True)


def _on_columns(routine: Routine, are_columns: Sequence[bool]) -> Program:
    """It takes the number of items, each operand or its column, and each result's column."""
    is_wide = any(held_bits(x) > 32 for x in routine.results)
    lanes = target().register_lanes * (1 if is_wide else 2)
    count, at = leaf("items", 0, MOST_LANES), leaf("item", 0, 2 * MOST_LANES)
    inputs, operands, body = [count], list[Int](), list[Load | Store]()

    def column(item: Item) -> Run:
        inputs.append(address := leaf("a column", *INT64))
        return Run(item, address, at, 1, 2 * MOST_LANES, item.size, is_dense=1, is_full=1)

    for x, is_column in zip(routine.parameters, are_columns, strict=True):
        if is_column:  # a lane with no item copies the first, so that every node keeps its range
            run, first, own = column(_item(x)), *(leaf("operand", x.low, x.high) for _ in "ab")
            body += Load(1, Address(run.item, run.base, 0), first), Load(1, run, own)
            operands.append(select(count - at > LANE, own, first))
        else:
            inputs.append(x)
            operands.append(x)
    for result, value in zip(routine.results, call(routine, operands), strict=True):
        body.append(Store(1, column(_item(result)), (value,)))
    loop = Loop(count > 0, (Carried.of(at, 0, at + lanes),), tuple(body), at + lanes < count)
    return in_limbs(Program(tuple(inputs), (loop,), (), lanes))
