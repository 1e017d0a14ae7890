"""One exported function: its code, made for the examples' shapes, and how its data is laid out."""

import inspect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations
from typing import Any

import numpy as np

from fxjit._backends.c.specializing import Specializer
from fxjit._backends.llvm.callbacks import naming_lines
from fxjit._driver.reading import Reading, portable_frame, python_function
from fxjit._export.layouts import Layout, Numbers, Shape, arrays_of, cells, layout_of
from fxjit._ir.function import Function
from fxjit._ir.node import Int, Node, bounds
from fxjit._ir.program import Line
from fxjit._numba.symbols import arrays_in, value_of
from fxjit._settings import Checks
from fxjit.sim._sharing import overlaps_itself
from fxjit.sim._state import Field, Flat, is_state


@dataclass(frozen=True, eq=False)
class Entry:
    name: str
    original: Any  # the Python function
    parameters: dict[str, Layout]
    result: Layout
    code: Function
    states: dict[Layout, list[Field]]  # among its arguments

    def inputs(self) -> Iterator[tuple[str, Any, Sequence[Node]]]:
        """Each cell of each parameter, with its nodes."""
        nodes = iter(self.code.inputs)
        for name, layout in self.parameters.items():
            yield from ((name, x, _taken(x.numbers, nodes)) for x in cells(layout))

    def outputs(self) -> Iterator[tuple[Any, Sequence[Int]]]:
        nodes = iter(self.code.outputs)
        return ((x, _taken(x.numbers, nodes)) for x in cells(self.result))


def _taken(numbers: Numbers, nodes: Iterator[Any]) -> list[Any]:
    """An array has an address, a shape, strides and an owner."""
    if numbers.literal is not None:
        return [int(numbers.literal)]
    return [next(nodes) for _ in range(1 if numbers.shape is None else 2 + 2 * len(numbers.shape))]


@cache
def _pipeline(checks: Checks) -> type[Reading]:
    return type("Exporting", (Reading,), {"reader": "An export", "checks": checks})


def new_entry(
    function: Any,
    examples: Sequence[Any],
    name: str,
    checks: Checks,
    specializer: Specializer,
) -> Entry:
    frame, original = (
        portable_frame(function, examples, _pipeline(checks)),
        python_function(function),
    )
    assert frame.whole
    given = arguments_of(original, examples, {})
    require_apart(given)
    shapes = (x.shape for x in arrays_of(tuple(examples)))
    parameters = {x: layout_of(kind, given[x], shapes) for x, kind in frame.parameters.items()}
    ranges = [y for layout in parameters.values() for x in cells(layout) for y in _known(x.numbers)]
    code = specializer.version(
        frame.whole,
        [bounds(x if y is None else y) for x, y in zip(frame.whole.inputs, ranges, strict=True)],
    )
    made = arrays_in(value_of(frame.result, iter(code.outputs)))
    result = layout_of(frame.result, None, (_fixed(x.shape, original) for x in made))
    states = {x: y for own, layout in parameters.items() for x, y in _states(layout, given[own])}
    return Entry(name, original, parameters, result, code, states)


def arguments_of(function: Any, args: Sequence[Any], named: dict[str, Any]) -> dict[str, Any]:
    bound = inspect.signature(function).bind(*args, **named)
    bound.apply_defaults()
    return bound.arguments


def require_apart(arguments: dict[str, Any]) -> None:
    arrays = [(name, x) for name, value in arguments.items() for x in arrays_of(value) if x.size]
    clashes = [
        f"the elements of {name}" for name, x in arrays if x.flags.writeable and overlaps_itself(x)
    ]
    clashes += (
        f"two arrays of {a}" if a == b else f"{a} and {b}"
        for (a, x), (b, y) in combinations(arrays, 2)
        if np.may_share_memory(x, y) and np.shares_memory(x, y)
    )
    if clashes:
        raise ValueError(f"{clashes[0]} share memory, but in C no two overlap: pass a copy()")


def _known(numbers: Numbers) -> list[int | None]:
    """Its nodes, as far as they are the same in every call."""
    if numbers.shape is None:
        return [None]
    strides, stride = list[int](), numbers.dtype.itemsize
    for length in reversed(numbers.shape):
        strides.insert(0, stride)
        stride *= length
    return [None, *numbers.shape, *strides, 0]


def _fixed(shape: Sequence[Int], function: Any) -> Shape:
    if not all(isinstance(x, int) for x in shape):
        code = function.__code__
        raise ValueError(
            f"{function.__name__} returns an array whose shape the examples do not fix: "
            "write into an argument, and return a count"
            + naming_lines(Line(code.co_filename, code.co_firstlineno))
        )
    return tuple(shape)  # type: ignore[arg-type]


def _states(layout: Any, example: Any) -> Iterator[tuple[Layout, list[Field]]]:
    try:
        if is_state(example) and example:
            yield layout, Flat.of(example).fields
            return
    except TypeError:
        pass
    for member, part in (
        zip(layout.members, example, strict=True) if isinstance(example, tuple) else ()
    ):
        yield from _states(member, part)
