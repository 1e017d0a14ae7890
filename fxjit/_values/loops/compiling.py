"""A lane loop whose arguments are ndarrays and ints."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numba
from numba import types

from fxjit._backends.llvm import Builder, Value, calls, standalone
from fxjit._backends.llvm.calls import Given
from fxjit._backends.llvm.inputs import described
from fxjit._backends.llvm.numba_values import Context
from fxjit._backends.llvm.standalone import Emit
from fxjit._backends.llvm.target import target
from fxjit._ir import Int, select, wrap
from fxjit._ir.node import Node, leaf
from fxjit._ir.program import Array, Program
from fxjit._passes.vectorize import cost
from fxjit._passes.vectorize.independence import sharing
from fxjit._passes.vectorize.iterations import Iterations
from fxjit._passes.vectorize.lanes import lane_loop
from fxjit._settings import mode

ArrayLoop = Callable[[tuple[Any, ...]], tuple[int, ...]]


def is_interpreted() -> bool:
    return bool(mode.interpreting or numba.config.DISABLE_JIT)


def array_loop(
    write: Callable[..., Iterations], kinds: Sequence[types.Type], name: str, carried: int = 0
) -> ArrayLoop:
    """`write` gets an `Array` or a node for each argument. No two of the arrays overlap.

    The loop returns how many iterations it did, which is fewer than all if one of the next would
    raise, and then each of the `carried` values.
    """

    def make() -> Emit:
        arguments = [described(kind, f"argument {n}") for n, kind in enumerate(kinds)]
        program = quickest(write(*(value for value, _ in arguments)))
        return with_nodes(arguments, lambda c, b, given: calls.call(c, b, program, given))

    return standalone.compiled(make, kinds, name, 1 + carried)


def row_loop(write: Callable[..., Iterations], kinds: Sequence[types.Type], name: str) -> ArrayLoop:
    """As `array_loop`, for each row of 2-D arrays whose rows are contiguous. The first has all the
    rows, and another may have one for all. It returns whether no iteration would raise."""

    def of_row(row: Node, out: Array, *operands: Any) -> Iterations:
        return write(*(row_of(x, row) if isinstance(x, Array) else x for x in (out, *operands)))

    return standalone.compiled(partial(in_rows, of_row, kinds), kinds, f"rows of {name}")


def row_of(array: Array, row: Int) -> Array:
    offset = select(array.shape[0] == 1, 0, wrap(row * array.strides[0], 64))
    address, strides = wrap(array.address + offset, 64), (array.item.size,)
    return replace(
        array, address=address, shape=array.shape[1:], strides=strides, is_contiguous=True
    )


def in_rows(write: Callable[..., Iterations], kinds: Sequence[types.Type]) -> Emit:
    """`write` gets the number of a row of the first argument, and then the arguments."""
    arguments = [described(kind, f"argument {n}") for n, kind in enumerate(kinds)]
    row, values = leaf("row", 0, 2**63 - 1), [value for value, _ in arguments]
    iterations = write(row, *values)
    program, rows = quickest(iterations), values[0].shape[0]  # type: ignore[union-attr]

    def emit(context: Context, build: Builder, given: Given) -> list[Value]:
        return [calls.each_row(context, build, row, rows, program, iterations.count, given)]

    return with_nodes(arguments, emit)


def with_nodes(
    arguments: Sequence[tuple[Any, list[Node]]], emit: Callable[..., list[Value]]
) -> Emit:
    nodes = [node for _, own in arguments for node in own]
    return lambda context, build, values: emit(
        context, build, dict(zip(nodes, values, strict=True))
    )


def quickest(iterations: Iterations) -> Program:
    """On lanes, unless scalars are quicker, as they can be for 64-bit formats."""
    shared, lasts = sharing(iterations, may_overlap=False), [x.last for x in iterations.carried]
    register_lanes = target().register_lanes
    # Arrays are long, and these loops small, so they can have more in flight than a user's.
    lanes = cost.lanes_for(iterations, register_lanes, few_steps=10 * register_lanes)
    program = lane_loop(shared, lanes, lasts)
    each = cost.of_program(program, register_lanes, cost.LONG).each / program.lanes
    return program if each < cost.as_written(iterations, cost.LONG) else lane_loop(shared, 1, lasts)
