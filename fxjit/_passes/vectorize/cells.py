"""Keeps array elements in registers: each is loaded once, and stored once, at the iteration's end.

So until then an iteration has changed nothing, and can be left to run again as it was written. An
element that is the same in every iteration is loaded before the loop, and stored after it.
"""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from fxjit._ir.flow import Taint, defined_in
from fxjit._ir.function import New
from fxjit._ir.linear import based
from fxjit._ir.node import Int, Node, backward_slice, leaf, same
from fxjit._ir.operations import Substitution
from fxjit._ir.primitives import conjuncts, select
from fxjit._ir.program import (
    Address,
    Array,
    Carried,
    Element,
    Line,
    Load,
    Loop,
    Statement,
    Store,
    mapped,
    nested,
    offset_of,
)
from fxjit._passes.vectorize.iterations import Access, Iterations, NotVectorizable, element


class Promoted(NamedTuple):
    before: list[Load]
    iterations: Iterations
    after: list[Store]


class _Cell(NamedTuple):
    place: Element
    line: Line | None
    value: Int = 0
    is_known: Int = 0  # whether `value` is the element's
    is_changed: Int = 0


def promoted(iterations: Iterations, in_memory: set[Int]) -> Promoted:
    cells, before, changes = _Cells(in_memory), [], iterations.changes()
    for access in iterations.accesses():
        place = element(access)
        if cells.takes(place) and not changes.touches(place):
            if _key(place) not in cells.cells:
                before.append(
                    Load(1, place, leaf(place.array.name, *place.item.range), access.line)
                )
                cells.cells[_key(place)] = _Cell(place, access.line, before[-1].node, 1)
    fixed = {x: cells.cells[x] for x in cells.written(iterations.body) if x in cells.cells}
    starts = cells.carry(fixed, set())
    body = cells.block(iterations.body, set())
    carried = [*mapped(iterations.carried, cells.new), *cells.carried(starts, fixed, ["value"])]
    lines = {cell.value: cells.cells[key].line for key, cell in starts.items()}
    ends = [(cells.cells.pop(key), first.value) for key, first in fixed.items()]
    after = [_store(cell._replace(is_changed=cell.value != first)) for cell, first in ends]
    body += [_store(x) for x in cells.cells.values() if not same(x.is_changed, 0)]
    lines |= iterations.lines  # type: ignore[arg-type]
    changed = replace(iterations, body=tuple(body), carried=tuple(carried), lines=lines)  # type: ignore[arg-type]
    return Promoted(before, replace(changed, appends=mapped(iterations.appends, cells.new)), after)


def without_new_arrays(iterations: Iterations, made: Mapping[Node, New]) -> Iterations:
    """Small arrays and structs that an iteration makes become variables. Each is announced by a
    store to its address."""

    def cell(access: Access) -> Element | None:
        base, offset = based(element(access).array.address)
        if made.keys().isdisjoint(backward_slice([base])):
            return None
        more = offset_of(element(access), range(len(element(access).indices)))
        if base not in made or not isinstance(more, int):
            raise refusal
        return Element(Array("a field", access.place.item, base, (), (), True), (offset + more,))

    def rewritten(body: Sequence[Statement]) -> Iterator[Statement]:
        for x in body:
            if isinstance(x, Loop):
                yield replace(x, body=tuple(rewritten(x.body)))
            elif isinstance(x, Store) and isinstance(x.place, Address):
                own = (y for y in places.values() if y.array.address is x.place.base)
                yield from (Store(1, y, (0,)) for y in own)
            else:
                yield replace(x, place=place) if isinstance(x, Access) and (place := cell(x)) else x

    if not made:
        return iterations
    refusal = NotVectorizable("makes a new array", next(iter(made.values())).line)
    accesses = [x for x in iterations.accesses() if isinstance(x.place, Element)]
    places = {_key(x): x for x in map(cell, accesses) if x}
    others = {element(x).array.address for x in accesses if not cell(x)}
    cells = _Cells(others)
    zeros = [Store(1, x, (0,)) for x in places.values()]
    body = cells.block((*zeros, *rewritten(iterations.body)), set())
    return replace(iterations, body=tuple(body), carried=mapped(iterations.carried, cells.new))


def _key(place: Element) -> Hashable:
    return place.array.address, *place.indices


def _store(cell: _Cell) -> Store:
    return Store(cell.is_changed, cell.place, (cell.value,), cell.line)


class _Cells:
    def __init__(self, in_memory: set[Int]) -> None:
        self.in_memory = in_memory
        self.cells: dict[Hashable, _Cell] = {}
        self.new = Substitution()

    def takes(self, place: Element) -> bool:
        return place.array.address not in self.in_memory

    def written(self, body: Sequence[Statement]) -> dict[Hashable, Store]:
        stores = [x for x in nested(body) if isinstance(x, Store) and self.takes(element(x))]
        inner = Taint(defined_in(body))
        return {_key(mapped(element(x), self.new)): x for x in stores if not inner.touches(x.place)}

    def block(self, body: Sequence[Statement], holding: set[Int]) -> list[Statement]:
        """`holding` are the conditions of the loops around."""
        result: list[Statement] = []
        for statement in body:
            if isinstance(statement, Loop):
                result += self.loop(statement, holding)
            elif isinstance(statement, Load) and self.takes(element(statement)):
                place, mask = mapped(element(statement), self.new), self.new(statement.mask)
                result += self.load(replace(statement, mask=mask, place=place), holding)
                self.new.new[statement.node] = self.cells[_key(place)].value
            elif isinstance(statement, Store) and self.takes(element(statement)):
                self.store(mapped(statement, self.new))
            else:
                result.append(mapped(statement, self.new))
        return result

    def load(self, load: Load, holding: set[Int]) -> list[Load]:
        place = element(load)
        cell = self.cells.get(_key(place), _Cell(place, load.line))
        if _implies({*holding, *conjuncts(load.mask)}, cell.is_known):
            self.cells[_key(place)] = cell
            return []
        node = leaf(place.array.name, *place.item.range)
        value = select(cell.is_known, cell.value, node)
        self.cells[_key(place)] = cell._replace(value=value, is_known=cell.is_known | load.mask)
        return [replace(load, node=node)]

    def store(self, store: Store) -> None:
        place, mask, (value,) = element(store), store.mask, store.values
        cell = self.cells.get(_key(place), _Cell(place, None))
        if not same(cell.is_known, 0):
            value = select(mask, value, cell.value)
        self.cells[_key(place)] = _Cell(
            place, store.line, value, cell.is_known | mask, cell.is_changed | mask
        )

    def loop(self, loop: Loop, holding: set[Int]) -> list[Statement]:
        mask, inner, result = self.new(loop.mask), Taint(defined_in([loop])), []
        for x in loop.body:  # what the first round is sure to load can be loaded before it
            if isinstance(x, Load) and same(x.mask, 1) and self.takes(element(x)):
                if not inner.touches(x.place):
                    early = replace(x, mask=mask, place=mapped(element(x), self.new))
                    result += self.load(early, holding)
        holding, outside = {*holding, *conjuncts(mask)}, dict(self.cells)
        firsts = {
            key: self.cells.get(key, _Cell(mapped(element(x), self.new), x.line))
            for key, x in self.written([loop]).items()
        }
        # The loop tells only of its own changes, so that the loop around sees a plain `or`.
        unchanged = {key: cell._replace(is_changed=0) for key, cell in firsts.items()}
        starts = self.carry(unchanged, holding)
        body = self.block(loop.body, holding)
        own = self.carried(starts, unchanged, ["value", "is_known", "is_changed"])
        carried = [*mapped(loop.carried, self.new), *own]
        self.cells = outside | {
            key: self.cells[key]._replace(is_changed=cell.is_changed | self.cells[key].is_changed)
            for key, cell in firsts.items()
        }
        again, most = self.new(loop.again), mapped(loop.most, self.new)
        return [*result, Loop(mask, tuple(carried), tuple(body), again, most, loop.line)]

    def carry(self, firsts: dict[Hashable, _Cell], holding: set[Int]) -> dict[Hashable, _Cell]:
        """Gives these cells the nodes that they have when a round begins."""
        for key, cell in firsts.items():
            name, is_known = f"{cell.place.array.name}[...]", cell.is_known
            if not _implies(holding, is_known):
                is_known = leaf(name, 0, 1)
            value = leaf(name, *cell.place.item.range)
            self.cells[key] = _Cell(cell.place, cell.line, value, is_known, leaf(name, 0, 1))
        return {key: self.cells[key] for key in firsts}

    def carried(
        self, starts: dict[Hashable, _Cell], firsts: dict[Hashable, _Cell], parts: Sequence[str]
    ) -> list[Carried]:
        """Closes what `carry` opened, and leaves the cells as they are after the loop."""
        found = []
        for key, start in starts.items():
            lasts = {"is_known": firsts[key].is_known}
            for part in parts:
                node, first, next = (
                    getattr(x, part) for x in (start, firsts[key], self.cells[key])
                )
                if not same(node, first):
                    found.append(Carried.of(node, first, next))
                    lasts[part] = found[-1].last
            self.cells[key] = self.cells[key]._replace(**lasts)  # type: ignore[arg-type]
        return found


def _implies(conditions: set[Int], mask: Int) -> bool:
    return conditions.issuperset(conjuncts(mask))
