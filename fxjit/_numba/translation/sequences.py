"""What a `for` loop can run over."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Any

from fxjit._ir.primitives import minimum, wrap
from fxjit._ir.recording import active
from fxjit._ir.word import Int
from fxjit._numba.symbols import Range, View
from fxjit._values.records import Row


@dataclass(eq=False)
class Items:
    """An iterator. It serves one loop, begun where it was made."""

    count: Int
    item: Callable[[Int], Any]
    made_in: object  # the statements of the moment
    is_used: bool = False
    is_literal: bool = False  # then `item` takes only constants


def items_of(x: Any) -> Items | None:
    recorder = active()
    if isinstance(x, Items):
        return x
    if isinstance(x, Range):
        return Items(x.count, x.item, recorder.body)
    if isinstance(x, View):
        return Items(x.shape[0], lambda n: x.get((n,), recorder), recorder.body)
    if isinstance(x, tuple | Row):
        return Items(len(parts := tuple(x)), parts.__getitem__, recorder.body, is_literal=True)  # type: ignore[arg-type]
    return None


def zipped(sources: list[Items]) -> Items:
    count, is_used = reduce(minimum, (x.count for x in sources)), False
    for source in sources:
        is_used |= source.is_used or source.made_in is not active().body
        source.is_used = True
    is_literal = any(x.is_literal for x in sources)
    return Items(
        count, lambda n: tuple(x.item(n) for x in sources), active().body, is_used, is_literal
    )


def numbered(source: Items, start: Int) -> Items:
    return zipped([Items(source.count, lambda n: wrap(start + n, 64), active().body), source])
