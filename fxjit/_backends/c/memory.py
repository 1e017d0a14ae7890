"""Where each new array lies in the scratch, and which arguments are written to.

An array with a bound that nothing keeps has a fixed place. Any other is a block of an arena, with
a count of its holders. One with a bound has an arena of its own, with a block for each owner that
could hold it, so it never fails. The rest share one.
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from fxjit._ir.function import Call, Function, New, Release, is_owner, leaves_of, passed_to_blocks
from fxjit._ir.node import Int, Node, Op, bounds
from fxjit._ir.program import Store
from fxjit._passes.lifetimes import confined

BLOCK_HEAD = 16  # bytes
_SHARED = 1 << 20
_LARGEST_BOUND = 16 << 20  # beyond which a bound says little, as that of a length in an int32


class Arena(NamedTuple):
    start: int
    size: int
    block: int | None = None  # the bytes of each, if they are alike


def callees_first(entries: Iterable[Function]) -> list[Function]:
    found: dict[Function, None] = {}
    for function in entries:
        if function not in found:
            found |= dict.fromkeys(
                [*callees_first(x.function for x in statements(function, Call)), function]
            )
    return list(found)


def statements(function: Function, kind: Any) -> list[Any]:
    return [x for block in function.blocks for x in block.body if isinstance(x, kind)]


class Memory:
    """Of lowered functions, callees first. `size` is that of the scratch, if the user has said."""

    def __init__(self, functions: Sequence[Function], size: int | None) -> None:
        self.sources = _sources(functions)
        self.written = self.origins(x.place.base for y in functions for x in statements(y, Store))
        news = [x for function in functions for x in statements(function, New)]
        holders = [x for y in functions for z in y.blocks for x in leaves_of(z) if is_owner(x)]
        held = {x: self.origins([x]) for x in holders}
        self.places, end = _fixed_places(functions)
        self.arenas: dict[New, Arena] = {}
        for new in news:
            if new not in self.places and (most := _most_bytes(new)) is not None:
                count = sum(new.owner in x for x in held.values())
                self.arenas[new] = Arena(end, count * (most + BLOCK_HEAD), most)
                end += self.arenas[new].size
        is_bounded = len(self.places) + len(self.arenas) == len(news)
        self.size = max(end + _SHARED * (not is_bounded), 8) if size is None else size
        if self.size < end + BLOCK_HEAD * (not is_bounded):  # so all share what there is
            self.places, self.arenas, end = {}, {}, 0
        shared = Arena(end, (self.size - end) // 8 * 8 * (self.size - end >= BLOCK_HEAD))
        self.arenas |= {x: shared for x in news if x not in self.places and x not in self.arenas}
        counted = {x.owner for x in self.arenas}
        self.holders = {x for x, origins in held.items() if origins & counted}

    def origins(self, nodes: Iterable[Int]) -> set[Node]:
        """The leaves that these addresses or owners may have come from."""
        found, pending = set[Node](), list(nodes)
        while pending:
            if isinstance(x := pending.pop(), Node) and x not in found:
                found.add(x)
                pending += self.sources.get(x) or x.operands[x.op == Op.SELECT :]
        return found


def _sources(functions: Sequence[Function]) -> dict[Node, list[Int]]:
    sources = {node: x for y in functions for node, x in passed_to_blocks(y).items()}
    for call in (x for function in functions for x in statements(function, Call)):
        taking, given = call.function.inputs + call.results, call.arguments + call.function.outputs
        for node, source in zip(taking, given, strict=True):
            sources.setdefault(node, []).append(source)
    return sources


def _most_bytes(new: New) -> int | None:
    low, high = bounds(new.size)
    return -(-high // 8) * 8 if high <= _LARGEST_BOUND or low == high < 2**31 else None


def _fixed_places(functions: Sequence[Function]) -> tuple[dict[New, int], int]:
    """And their end. A function's lie above its callees', and overlap unless they live at once."""
    places: dict[New, int] = {}
    ends: dict[Function, int] = {}
    for function in functions:
        start = max((ends[x.function] for x in statements(function, Call)), default=0)
        taken: list[tuple[int, int, set[int]]] = []
        own = confined(function)
        for home, block in enumerate(function.blocks):
            for new in block.body:
                if (
                    isinstance(new, New)
                    and new.owner in own
                    and (size := _most_bytes(new)) is not None
                ):
                    place, alive = start, _alive(function, home, new.owner)
                    for low, high, blocks in sorted(taken, key=lambda x: x[0]):
                        if alive & blocks and low < place + size:
                            place = max(place, high)
                    places[new] = place
                    taken.append((place, place + size, alive))
        ends[function] = max((x[1] for x in taken), default=start)
    return places, max(ends.values(), default=0)


def _alive(function: Function, home: int, owner: Node) -> set[int]:
    found, pending = {home}, list(function.blocks[home].edges)
    while pending:
        block = function.blocks[n := pending.pop().target]
        if n not in found and not any(
            isinstance(x, Release) and x.owner is owner for x in block.body
        ):
            found.add(n)
            pending += block.edges
    return found
