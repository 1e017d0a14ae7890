"""A lane loop whose arguments are ndarrays and ints."""

from collections.abc import Callable, Sequence
from typing import Any

import numba
from numba import types

from fxjit._ir.program import Program
from fxjit._ir.word import Word
from fxjit._llvm import standalone
from fxjit._llvm.inputs import described
from fxjit._llvm.target import target
from fxjit._loops import cost
from fxjit._loops.independence import sharing
from fxjit._loops.iterations import Iterations
from fxjit._loops.lanes import lane_loop
from fxjit._settings import mode

ArrayLoop = Callable[[tuple[Any, ...]], tuple[int, ...]]


def is_interpreted() -> bool:
    return bool(mode.interpreting or numba.config.DISABLE_JIT)


def array_loop(
    write: Callable[..., Iterations], kinds: Sequence[types.Type], name: str
) -> ArrayLoop:
    """`write` gets an `Array` or a word for each argument. No two of the arrays overlap.

    The loop returns how many iterations it did, which is fewer than all if one of the next would
    raise, and then each carried value.
    """

    def make() -> tuple[Program, list[Word]]:
        arguments = [described(kind, f"argument {n}") for n, kind in enumerate(kinds)]
        iterations = write(*(value for value, _ in arguments))
        return quickest(iterations), [word for _, words in arguments for word in words]

    return standalone.compiled(make, kinds, name)


def quickest(iterations: Iterations) -> Program:
    """On lanes, unless scalars are quicker, as they can be for 64-bit formats."""
    shared, lasts = sharing(iterations, may_overlap=False), [x.last for x in iterations.carried]
    register_lanes = target().register_lanes
    program = lane_loop(shared, cost.lanes_for(iterations, register_lanes), lasts)
    each = cost.of_program(program, register_lanes, cost.LONG).each / program.lanes
    return program if each < cost.as_written(iterations, cost.LONG) else lane_loop(shared, 1, lasts)
