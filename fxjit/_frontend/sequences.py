"""Tuples and ranges, and all that a `for` loop can run over."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, reduce
from typing import Any

from numba import types

from fxjit._ir import primitives
from fxjit._ir.division import machine_divide
from fxjit._ir.node import Int, Node
from fxjit._ir.primitives import clip, minimum, select, wrap
from fxjit._ir.program import Error, from_start, is_out_of_range
from fxjit._ir.recording import active
from fxjit._ir.structure import MOST_COUNT
from fxjit._ir.tables import Table
from fxjit._numba.symbols import Range, nodes_of, value_of
from fxjit._routines.views import View
from fxjit._values.fixed import Fixed
from fxjit._values.operands import NotAnOperand
from fxjit._values.records import Record, Row

_MOST_SELECTED = 8  # constants; more go into a table
_OUTSIDE = Error(IndexError, ("tuple index out of range",))


@dataclass(eq=False)
class Items:
    """An iterator. It serves one loop, begun in the loop in which it was made."""

    count: Int
    item: Callable[[Int], Any]
    is_over_tuple: bool = False
    is_used: bool = False

    def __post_init__(self) -> None:
        self.made_in = active().loop

    def taken(self) -> "Items | None":
        """None if it may have been begun already."""
        was_used, self.is_used = self.is_used, True
        return None if was_used or self.made_in != active().loop else self


def items_of(x: Any, kind: types.Type) -> Items:
    if isinstance(x, Items):
        return x
    if isinstance(x, Range):
        return Items(minimum(x.count, MOST_COUNT), x.item)
    if isinstance(x, View) and x.ndim:
        return Items(x.shape[0], x.get if x.ndim > 1 else lambda n: x.value(x.load(n)))
    if isinstance(x, tuple | Row):
        own = kind.raw if isinstance(x, Row) else kind
        return Items(len(parts := tuple(x)), lambda n: picked(own, parts, n), is_over_tuple=True)
    raise NotAnOperand


def zipped(sources: Sequence[Items]) -> Items:
    are_new = [x.taken() for x in sources]
    count, is_over_tuple = (
        reduce(minimum, (x.count for x in sources)),
        any(x.is_over_tuple for x in sources),
    )
    return Items(
        count, lambda n: tuple(x.item(n) for x in sources), is_over_tuple, not all(are_new)
    )


def numbered(source: Items, start: Int) -> Items:
    return zipped([Items(source.count, lambda n: wrap(start + n, 64)), source])


def tuple_item(kind: types.BaseTuple, parts: tuple[Any, ...], index: Any) -> Any:
    if isinstance(index, slice) and not any(isinstance(x, Node) for x in index.__reduce__()[1]):
        return parts[index]
    if not isinstance(index, int | Node) or not parts:
        raise NotAnOperand
    active().raise_if(is_out_of_range(index, len(parts)), _OUTSIDE)
    return picked(kind, parts, from_start(index, len(parts)))


def picked(kind: types.BaseTuple, parts: tuple[Any, ...], place: Int) -> Any:
    """If there is no such part, any will do."""
    if isinstance(place := clip(place, 0, len(parts) - 1), int):
        return parts[place]
    kind = types.unliteral(kind)  # or each constant in it is of a type of its own
    if not hasattr(kind, "dtype") or isinstance(kind.dtype, types.UnionType):
        raise NotAnOperand
    rows = tuple(tuple(nodes_of(kind.dtype, x)) for x in parts)
    if len(rows) > _MOST_SELECTED and all(isinstance(x, int) for row in rows for x in row):
        return value_of(kind.dtype, iter(_table(rows)[place]))
    return value_of(kind.dtype, (primitives.picked(x, place) for x in zip(*rows, strict=True)))


_table = lru_cache(256)(Table)


def contains(whole: Any, item: Any) -> Int:
    if isinstance(whole, tuple):
        return reduce(operator.or_, (compared(operator.eq, x, item) for x in whole), 0)
    if not isinstance(whole, Range) or not isinstance(item, int | Node):
        raise NotAnOperand
    start, stop, step = whole.start, whole.stop, whole.step
    is_inside = select(step > 0, (start <= item) & (item < stop), (stop < item) & (item <= start))
    return is_inside & (
        machine_divide(abs(item - start) & 2**64 - 1, abs(step) | (step == 0))[1] == 0
    )


def compared(test: Callable[[Any, Any], Any], a: Any, b: Any) -> Any:
    """Tuples go by their first parts that differ."""
    if not (isinstance(a, tuple) and isinstance(b, tuple)):
        if not all(isinstance(x, int | Node | Fixed | Record) for x in (a, b)):
            raise NotAnOperand
        return test(a, b) + 0
    outcome: Int = int(test(len(a), len(b)))
    for x, y in reversed(list(zip(a, b, strict=False))):
        outcome = select(compared(operator.eq, x, y), outcome, compared(test, x, y))
    return outcome
