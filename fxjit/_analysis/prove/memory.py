"""What is known of arrays, and all that one path through the code carries."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from fxjit._analysis.prove.values import (
    Lean,
    Number,
    Path,
    Range,
    Value,
    are_same,
    ends,
    hull,
    joined,
    next_serial,
    shared_facts,
    unknown,
)
from fxjit._ir.program import Item

_FAR = 2**63


@dataclass(eq=False)
class Buffer:
    """The memory of an array. Until it is written, it holds `known`, or else `drawn(cell)`."""

    item: Item
    length: int | None
    known: Any = None  # an ndarray
    drawn: Callable[[int], Number] | None = None
    span: Range | None = None  # of what is drawn
    is_many: bool = False  # it stands for any number of arrays
    start: int | None = None  # if it is a column: where, in the memory of its struct
    serial: int = field(default_factory=next_serial)


class Pointer(NamedTuple):
    buffers: frozenset[Buffer]
    offset: Number  # in bytes

    @property
    def buffer(self) -> Buffer | None:
        """If it is sure to be that one array."""
        only, *others = self.buffers
        return None if others or only.is_many else only


Datum: TypeAlias = Number | Pointer


@dataclass(eq=False)
class Contents:
    """Any cell that is not in `cells` is as it began; or else in `rest`, or never written."""

    cells: dict[int, Number]
    is_as_begun: bool
    rest: Range | None = None
    owner: object = None  # the state that may change it in place


def wider(a: Range | None, b: Range | None) -> Range | None:
    return hull(a, b) if a and b else a or b


class State(Path):
    """`latest` has the numbers last read or written, by their offsets as sums of roots."""

    def __init__(self, facts: dict[Any, Range] | None = None) -> None:
        super().__init__(facts)
        self.memory: dict[Buffer, Contents] = {}
        self.latest: dict[Buffer, dict[Any, tuple[Number, bool]]] = {}  # and whether written
        self.gains: dict[Buffer, Number] = {}  # of the sum of its items, in this round of a loop
        self.lean: Lean | None = None  # of its last branch
        self.token, self.work = object(), 0

    def fork(self) -> State:
        other, self.token = State(self.facts.copy()), object()
        other.memory, other.latest, other.lean = self.memory.copy(), self.latest.copy(), self.lean
        other.gains = self.gains.copy()
        return other

    def contents(self, buffer: Buffer) -> Contents:
        return self.memory.get(buffer) or _AS_BEGUN

    def own(self, buffer: Buffer) -> Contents:
        if (old := self.contents(buffer)).owner is not self.token:
            self.memory[buffer] = Contents(old.cells.copy(), old.is_as_begun, old.rest, self.token)
            self.work += len(old.cells) // 64
        return self.memory[buffer]

    def cell(self, buffer: Buffer, n: int) -> Number | None:
        contents = self.contents(buffer)
        if (found := contents.cells.get(n)) is not None:
            return self.seen(found)
        if not contents.is_as_begun:
            return contents.rest and unknown(*contents.rest)
        return self.seen(buffer.drawn(n)) if buffer.drawn else int(buffer.known[n])

    def span(self, buffer: Buffer, places: range) -> Range | None:
        contents, found = self.contents(buffer), None
        cells = self._cells_at(contents, places)
        for n in cells:
            found = wider(found, ends(self.seen(contents.cells[n])))
        return (
            found if len(cells) == _count(places) else wider(found, _rest(buffer, contents, places))
        )

    def load(self, pointer: Pointer) -> Number | None:
        """None if nothing can be there."""
        buffer, key = pointer.buffer, _key(pointer.offset)
        if buffer and (latest := self.latest.get(buffer, {}).get(key)):
            return self.seen(latest[0])
        if (
            buffer
            and isinstance(pointer.offset, int)
            and (places := places_of(buffer, pointer.offset))
        ):
            contents = self.contents(buffer)
            if contents.is_as_begun or places[0] in contents.cells:
                return self.cell(buffer, places[0])
        span = None
        for each in pointer.buffers:
            span = wider(span, self.span(each, places_of(each, pointer.offset)))
        found = span and unknown(*span)
        if buffer and found is not None:
            self._remember(buffer, key, found, False)
        return found

    def store(self, pointer: Pointer, x: Number) -> None:
        for buffer in pointer.buffers:
            places, old = places_of(buffer, pointer.offset), self.latest.get(buffer)
            gain, before = self.gains.pop(buffer, None), (old or {}).get(_key(pointer.offset))
            if pointer.buffer and isinstance(pointer.offset, int) and places:
                self.own(buffer).cells[places[0]] = x
                self.latest.pop(buffer, None)
                continue
            self.blur(buffer, places, x)
            if pointer.buffer:
                key = _key(pointer.offset)  # other offsets of the same sum are other cells
                self.latest[buffer] = {y: z for y, z in (old or {}).items() if y[0] == key[0]}
                self._remember(buffer, key, x, True)
                if gain is not None and before:
                    self.gains[buffer] = self.sum([(1, gain), (1, x), (-1, before[0])])

    def blur(self, buffer: Buffer, places: range, x: Number) -> None:
        """Any of those cells may now be that."""
        self.latest.pop(buffer, None)
        self.gains.pop(buffer, None)
        contents, path = self.own(buffer), Path()
        for n in (cells := self._cells_at(contents, places)):
            old, (low, high) = self.seen(contents.cells[n]), ends(x)
            contents.cells[n] = joined((path, old), (path, unknown(low, high)))
            self.work += 8
        if len(cells) < _count(places):
            contents.rest = wider(_rest(buffer, contents, everywhere(buffer)), ends(x))
            contents.is_as_begun = False

    def forget_since(self, serial: int, kept: Iterable[Datum]) -> None:
        """The newer arrays that nothing points to."""
        alive = {x for y in kept if isinstance(y, Pointer) for x in y.buffers}
        for buffer in [x for x in self.memory if x.serial > serial and x not in alive]:
            del self.memory[buffer]
            self.latest.pop(buffer, None)

    def _remember(self, buffer: Buffer, key: Any, x: Number, is_written: bool) -> None:
        old = self.latest.get(buffer, {})
        self.latest[buffer] = {**(old if len(old) < 64 else {}), key: (x, is_written)}

    def _cells_at(self, contents: Contents, places: range) -> list[int]:
        cells = contents.cells
        self.work += min(len(cells), _count(places))
        return (
            [n for n in places if n in cells]
            if _count(places) < len(cells)
            else [n for n in cells if n in places]
        )


_AS_BEGUN = Contents({}, True)


def _key(offset: Number) -> tuple[Any, int]:
    return (offset.terms, offset.offset) if isinstance(offset, Value) else ((), offset)


def _count(places: range) -> int:
    return max(-((places.start - places.stop) // places.step), 0)


def _rest(buffer: Buffer, contents: Contents, places: range) -> Range | None:
    if not contents.is_as_begun or buffer.drawn:
        return buffer.span if contents.is_as_begun else contents.rest
    part = buffer.known[places.start : places.stop : places.step]
    return (int(part.min()), int(part.max())) if len(part) else None


def everywhere(buffer: Buffer) -> range:
    return range(_FAR if buffer.length is None else buffer.length)


def places_of(buffer: Buffer, offset: Number) -> range:
    """The cells that an offset can mean. One outside the array has raised before."""
    (low, high), size, step = ends(offset), buffer.item.size, 1
    first = max(-(-low // size), 0)
    if isinstance(offset, Value) and offset.scale % size == 0 and offset.offset % size == 0:
        step = abs(offset.scale) // size
        first += (offset.offset // size - first) % step
    return range(first, min(high // size + 1, everywhere(buffer).stop), step)


def in_column(state: State, pointer: Pointer, item: Item) -> Pointer:
    """A pointer to a struct has all its columns. Of those, this keeps the ones it may reach."""
    if all(x.start is None for x in pointer.buffers):
        return pointer
    low, high = ends(pointer.offset)
    reached = frozenset(
        x
        for x in pointer.buffers
        if x.start is None or (x.start <= high and low < x.start + x.length * x.item.size)  # type: ignore[operator]
    )
    own = [x for x in reached if x.item == item]
    if len(own) == 1 and (start := own[0].start) is not None:
        return Pointer(frozenset(own), state.sum([(1, pointer.offset)], -start))
    if reached and not own:
        raise ValueError("an array sees a struct's memory as another type: pass a copy()")
    return Pointer(frozenset(own) or pointer.buffers, unknown(0, _FAR - 1))


def either(*sides: tuple[Path, Datum]) -> Datum:
    """As `joined`. An int beside a pointer is a variable that was never set."""
    pointers = [(path, x) for path, x in sides if isinstance(x, Pointer)]
    if len(pointers) < 2:
        return pointers[0][1] if pointers else joined(*sides)  # type: ignore[arg-type]
    buffers = frozenset(y for _, x in pointers for y in x.buffers)
    return Pointer(buffers, joined(*((path, x.offset) for path, x in pointers)))


Arrival: TypeAlias = tuple[State, list[Datum]]


def met(first: Arrival, second: Arrival) -> Arrival:
    """Where two paths meet. Neither is used again."""
    (a, ours), (b, theirs) = first, second
    state = State(shared_facts(a, b))
    state.work = a.work + b.work + len(a.memory) // 4 + len(a.facts) // 4
    for buffer in a.memory | b.memory:
        has_begun = buffer.drawn or buffer.known is not None
        if a.contents(buffer) is b.contents(buffer) or not (has_begun or buffer in b.memory):
            state.memory[buffer] = a.memory[buffer]
        elif has_begun or buffer in a.memory:
            state.memory[buffer] = _common_contents(state, a, b, buffer)
        else:
            state.memory[buffer] = b.memory[buffer]
    for buffer in a.latest.keys() & b.latest.keys():
        x, y = a.latest[buffer], b.latest[buffer]
        state.latest[buffer] = (
            x
            if x is y
            else {
                key: (
                    own if own is y[key][0] else joined((a, own), (b, y[key][0])),
                    is_written and y[key][1],
                )
                for key, (own, is_written) in x.items()
                if key in y
            }
        )
    state.gains = {x: y for x, y in a.gains.items() if x in b.gains and are_same(y, b.gains[x])}
    pairs = zip(ours, theirs, strict=True)
    return state, [either((a, x), (b, y)) for x, y in pairs]


def _common_contents(state: State, a: State, b: State, buffer: Buffer) -> Contents:
    x, y = a.contents(buffer), b.contents(buffer)
    common = Contents(x.cells.copy(), x.is_as_begun and y.is_as_begun, None, state.token)
    if not common.is_as_begun:
        common.rest = wider(*(_rest(buffer, z, everywhere(buffer)) for z in (x, y)))
    for n in sorted({n for n, _ in x.cells.items() ^ y.cells.items()}):
        sides = [(path, z) for path in (a, b) if (z := path.cell(buffer, n)) is not None]
        common.cells[n] = joined(*sides) if len(sides) > 1 else sides[0][1]
        state.work += 12
    state.work += len(x.cells) // 8
    return common
