"""Loops over independent items, in which each round has a part of an array to itself.

Such a round sees only what was there before the loop, so the array needs no invariant.
"""

from typing import NamedTuple

from fxjit._analysis.prove.findings import Log
from fxjit._analysis.prove.memory import Buffer, Contents, State, places_of
from fxjit._analysis.prove.values import Number, Range, Root, Value, ends, hull, unknown


class Window(NamedTuple):
    root: Root  # the index
    stride: int  # in bytes
    first: int  # the lowest offset, less the index's share
    stored: Range
    offsets: Range  # that are stored to

    def blur(self, state: State, buffer: Buffer) -> None:
        """With what earlier rounds may have stored."""
        state.blur(buffer, places_of(buffer, unknown(*self.offsets)), unknown(*self.stored))

    def finish(self, state: State, entry: State, buffer: Buffer, has_all_rounds: bool) -> None:
        """If they have overwritten all that was not known cell by cell, that is gone."""
        size, terms, latest = (
            buffer.item.size,
            ((self.root, self.stride),),
            state.latest.get(buffer, {}),
        )
        ends_of_a_round = self.first, self.first + self.stride
        start, stop = (
            (x + self.stride * y) // size
            for x, y in zip(ends_of_a_round, (self.root.low, self.root.high), strict=True)
        )
        cells = {n: x for n, x in entry.contents(buffer).cells.items() if not start <= n < stop}
        is_whole = (
            has_all_rounds
            and self.stride > 0
            and start >= 0
            and len(cells) + stop - start == buffer.length
        )
        if is_whole and all(
            latest.get((terms, x), (0, False))[1] for x in range(*ends_of_a_round, size)
        ):
            state.memory[buffer] = Contents(cells, False, self.stored)
            state.latest.pop(buffer)
        else:
            self.blur(state, buffer)


def window_of(buffer: Buffer, log: Log, index: Number, age: int) -> Window | None:
    """Every access must be at the index times one stride, plus the same sum of what is older than
    the loop, plus a rest. The rests must be less than a stride apart."""
    root, shapes, rests = index.root if isinstance(index, Value) else None, set(), []
    accesses = [x for x in log.accesses if buffer in x[0].buffers]
    for pointer, _ in accesses:
        if not (root and pointer.buffer and isinstance(offset := pointer.offset, Value)):
            return None
        shapes.add(tuple(x for x in offset.terms if x[0] is root or x[0].serial < age))
        inner = [
            sorted((x.low * y, x.high * y))
            for x, y in offset.terms
            if x is not root and x.serial > age
        ]
        rests.append(
            (offset.offset + sum(x[0] for x in inner), offset.offset + sum(x[1] for x in inner))
        )
    if not any(stored for _, stored in accesses):
        return None
    (low, high), stride = hull(*rests), dict(next(iter(shapes))).get(root, 0)  # type: ignore[arg-type]
    if not root or len(shapes) > 1 or high - low >= abs(stride):
        return None
    stores = [(stored, ends(pointer.offset)) for pointer, stored in accesses if stored]
    return Window(root, stride, low, hull(*(x for x, _ in stores)), hull(*(x for _, x in stores)))
