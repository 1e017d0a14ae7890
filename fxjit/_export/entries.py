"""One exported function: its code, made for the examples' shapes, and how its data is laid out."""

import inspect
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from fxjit._backends.c.specializing import Specializer
from fxjit._export.layouts import (
    Cell,
    Layout,
    Nothing,
    Numbers,
    Shape,
    Struct,
    arrays_of,
    cells,
    layout_of,
)
from fxjit._frontend.helpers import arrays_in
from fxjit._frontend.options import Options
from fxjit._ir.function import Function
from fxjit._ir.locations import naming_lines
from fxjit._ir.node import Int, Node, bounds
from fxjit._ir.program import Line
from fxjit._numba.reading import portable, python_function
from fxjit._routines.types import Constant, TupleType, Type
from fxjit._settings import Checks
from fxjit._values.rng import Rng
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
    result_type: Type
    sized: frozenset[str]  # the parameters whose length the caller chooses

    def inputs(self) -> Iterator[tuple[str, Cell, Sequence[Node]]]:
        """Each cell of each parameter, with its nodes."""
        nodes = iter(self.code.inputs)
        for name, layout in self.parameters.items():
            for cell in cells(layout, by_address=True):
                yield name, cell, [next(nodes) for _ in _known(cell.numbers)]


def new_entry(
    function: Any,
    examples: Sequence[Any],
    name: str,
    sized: frozenset[str],
    checks: Checks,
    specializer: Specializer,
) -> Entry:
    options, original = Options(checks, threads=1, stands_alone=True), python_function(function)
    whole, kinds, result_type, _ = portable(
        function, examples, options, "An export", in_c_order=True
    )
    given, rest = arguments_of(original, examples, {}), iter(kinds.values())
    require_apart(given, given)
    shapes, parameters = (x.shape for x in arrays_of(tuple(examples))), {}
    for own, x in inspect.signature(original).parameters.items():
        kind = (
            TupleType(tuple, tuple(rest))
            if x.kind is x.VAR_POSITIONAL
            else next(rest, Constant(given[own]))
        )
        parameters[own] = layout_of(kind, shapes)
    for own in sorted(sized, key=str):
        if not (
            isinstance(layout := parameters.get(own), Numbers)
            and layout.shape
            and layout.meaning is not Rng
        ):
            arrays = (x for x, y in given.items() if getattr(y, "ndim", 0))
            raise ValueError(
                f"sized names {own!r}, which is no array parameter of {original.__name__}: "
                f"it has {', '.join(arrays) or 'none'}"
            )
    ranges = [
        y
        for own, layout in parameters.items()
        for x in cells(layout, by_address=True)
        for y in _known(x.numbers, own in sized)
    ]
    code = specializer.version(
        whole, [y or bounds(x) for x, y in zip(whole.inputs, ranges, strict=True)]
    )
    made = arrays_in(result_type.build(iter(code.outputs)))
    result = layout_of(result_type, (_fixed(x.shape, original) for x in made))
    states = {x: y for own, layout in parameters.items() for x, y in _states(layout, given[own])}
    return Entry(name, original, parameters, result, code, states, result_type, sized)


def arguments_of(function: Any, args: Sequence[Any], named: dict[str, Any]) -> dict[str, Any]:
    bound = inspect.signature(function).bind(*args, **named)
    bound.apply_defaults()
    return bound.arguments


def require_apart(arguments: dict[str, Any], written: Container[str]) -> None:
    """Those that are only read may overlap."""
    arrays = [
        (name, x) for name, value in arguments.items() for x in arrays_of(value, True) if x.size
    ]
    clashes = [
        f"the elements of {name}"
        for name, x in arrays
        if name in written and x.flags.writeable and overlaps_itself(x)
    ]
    clashes += (
        f"two arrays of {a}" if a == b else f"{a} and {b}"
        for (a, x), (b, y) in combinations(arrays, 2)
        if (a in written or b in written) and np.may_share_memory(x, y) and np.shares_memory(x, y)
    )
    if clashes:
        raise ValueError(f"{clashes[0]} share memory, but in C no two overlap: pass a copy()")


def _known(numbers: Numbers | Struct, is_sized: bool = False) -> list[tuple[int, int] | None]:
    """The range of each of its nodes, as far as the example tells."""
    if isinstance(numbers, Struct) or numbers.shape is None:
        return [None]
    strides, stride = list[int](), numbers.dtype.itemsize
    for length in reversed(numbers.shape):
        strides.insert(0, stride)
        stride *= length
    fixed = [(x, x) for x in (*numbers.shape, *strides, 0)]
    return [None, (0, numbers.shape[0]) if is_sized else fixed[0], *fixed[1:]]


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
    if isinstance(layout, Nothing):
        return
    try:
        if is_state(example) and layout.members:
            yield layout, Flat.of(example).fields
            return
    except TypeError:
        pass
    for member, part in (
        zip(layout.members, example, strict=True) if isinstance(example, tuple) else ()
    ):
        yield from _states(member, part)
