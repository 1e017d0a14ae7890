"""`fx.List`. Its public methods are portable, and the front end interprets them as they stand."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from typing import Any, Generic, Self, SupportsIndex, TypeVar, overload

import numpy as np

from fxjit._values.loops.chunks import Array
from fxjit._values.structs.classes import (
    FIELDS_HOLD,
    NOT_FOR_NUMBA,
    all_equal,
    default_of,
    is_struct_class,
)
from fxjit._values.structs.columns import columns_from, columns_of, restored
from fxjit._values.structs.layouts import LENGTH, Group, Layout, Leaf, group, layout_of
from fxjit._values.structs.places import Place, described

T = TypeVar("T")

OUT_OF_RANGE = "the index is out of range for {}"
MOST_BYTES = 1 << 40


def list_layout(item: Layout, capacity: int) -> Group:
    if capacity < 0:
        raise ValueError(f"a List's capacity is 0 or more, not {capacity}")
    layout = group(List, ("len", "items"), (LENGTH, item), capacity)
    if max(layout.size(1), capacity) > MOST_BYTES:
        raise ValueError(f"a List has at most 2^40 bytes, so not a capacity of {capacity}")
    return layout


def no_item(what: str) -> str:
    return f"a List takes a struct class or an example of an item ({FIELDS_HOLD}), not {what}"


class List(Generic[T]):
    """Up to `capacity` items, stored by columns. It starts empty.

    `item` is a struct class, or an example of anything that a struct's field can be.
    """

    __module__ = "fxjit"
    __hash__ = None  # type: ignore[assignment]

    _numba_type_ = NOT_FOR_NUMBA
    _place: Place = None  # type: ignore[assignment]

    @overload
    def __init__(self, item: type[T], capacity: int) -> None: ...
    @overload
    def __init__(self, item: T, capacity: int) -> None: ...
    def __init__(self, item: Any, capacity: int) -> None:
        layout = default_of(item).block.layout if is_struct_class(item) else layout_of(item)
        if layout is None:
            raise TypeError(
                no_item(f"the class {item.__name__}" if isinstance(item, type) else described(item))
            )
        Place.new(list_layout(layout, operator.index(capacity))).given_to(self)

    def append(self, item: T, /) -> None:
        """A copy of the item."""
        length = len(self)
        if length == self.capacity:
            raise IndexError(f"{self._label} is full: its capacity is {self.capacity}")
        self._write(length, item)
        self._resize(length + 1)

    def pop(self, i: int = -1) -> T:
        """Gives a copy. The later items move up."""
        length = len(self)
        if not length:
            raise IndexError(f"cannot pop from {self._label}, which is empty")
        i = self._position(i, length)
        item: T = self._copy_of(i)
        self._move(i, i + 1, length - 1 - i)
        self._erase(length - 1, 1)
        self._resize(length - 1)
        return item

    def clear(self) -> None:
        self._erase(0, len(self))
        self._resize(0)

    def swap(self, i: int, j: int) -> None:
        length = len(self)
        self._swap(self._position(i, length), self._position(j, length))

    def keep(self, test: Callable[[T], object]) -> None:
        """Removes the items that fail the test. All are tested before any moves."""
        length = len(self)
        stays = np.empty(length, np.bool_)
        for i in range(length):
            stays[i] = bool(test(self[i]))
        self._require_length(length)
        kept = 0
        for i in range(length):
            if stays[i]:
                if kept < i:
                    self._move(kept, i, 1)
                kept += 1
        self._erase(kept, length - kept)
        self._resize(kept)

    def sort(self, *, key: Callable[[T], Any] | None = None, reverse: bool = False) -> None:
        """Items with equal keys keep their order."""
        length = len(self)
        rank: Any = lambda i: self[i] if key is None else key(self[i])  # noqa: E731
        sources = sorted(range(length), key=rank, reverse=reverse)
        self._require_length(length)
        for start in range(length):
            i = start
            while sources[i] != start and sources[i] != i:  # round one cycle of the permutation
                source, sources[i] = sources[i], i
                self._swap(i, source)
                i = source
            sources[i] = i

    def _require_length(self, length: int) -> None:
        if len(self) != length:
            raise ValueError(f"the length of {self._label} changed while its items were looked at")

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, List):
            return NotImplemented
        return len(self) == len(other) and all_equal(self, other)

    # Compiled code has its own version of the rest.

    @property
    def capacity(self) -> int:
        return self._place.block.layout.capacity  # type: ignore[no-any-return]

    @property
    def columns(self) -> Any:
        """Has each field of the items as an array, on the same memory. If the items are no structs,
        it is that array itself."""
        return columns_from(self._place.part("items"), (len(self),))

    def copy(self) -> Self:
        """A deep copy."""
        return self._place.copy().read()  # type: ignore[no-any-return]

    __copy__ = copy

    def __len__(self) -> int:
        return min(self._place.arrays()[0].item() % 2**64, self.capacity)

    @overload
    def __getitem__(self, i: SupportsIndex) -> T: ...
    @overload
    def __getitem__(self, i: slice) -> list[T]: ...
    def __getitem__(self, i: Any) -> Any:
        if isinstance(i, slice):
            return [self[n] for n in range(len(self))[i]]
        return self._place.part("items", self._position(i, len(self))).read()

    def __setitem__(self, i: SupportsIndex, item: T) -> None:
        self._place.part("items", self._position(i, len(self))).assign(item)

    def __iter__(self) -> Iterator[T]:
        n = 0
        while n < len(self):
            yield self._place.part("items", n).read()
            n += 1

    def __repr__(self) -> str:
        return f"List({list(self)}, capacity={self.capacity})"

    def __reduce__(self) -> tuple[Any, ...]:
        return List, (_example(self._place.block.layout.parts[1]), 0), columns_of(self._place)

    def __setstate__(self, columns: dict[str, Any]) -> None:
        restored(self._place, columns, default_of).given_to(self)

    @property
    def _label(self) -> str:
        return self._place.block.label or "the List"

    def _position(self, i: Any, length: int) -> int:
        if not -length <= (i := operator.index(i)) < length:
            raise IndexError(OUT_OF_RANGE.format(self._label))
        return i + length if i < 0 else i  # type: ignore[no-any-return]

    def _items(self) -> list[Array]:
        return self._place.arrays()[1:]

    def _resize(self, length: int) -> None:
        self._place.arrays()[0][()] = length

    def _write(self, i: int, item: T) -> None:
        self._place.part("items", i).write(item)

    def _copy_of(self, i: int) -> Any:
        return self._place.part("items", i).copy().read()

    def _move(self, target: int, source: int, count: int) -> None:
        for column in self._items():
            column[target : target + count] = column[source : source + count]

    def _swap(self, i: int, j: int) -> None:
        for column in self._items():
            column[i], column[j] = column[j].copy(), column[i].copy()

    def _erase(self, start: int, count: int) -> None:
        for column in self._items():
            column[start : start + count] = 0


def _example(item: Layout) -> Any:
    if isinstance(item, Leaf):
        if hasattr(item.kind, "__members__"):
            return next(iter(item.kind.__members__.values()))
        return item.dtype.type(0) if item.kind is int else Place.new(item).read()
    return item.kind if item.capacity is None else List(_example(item.parts[1]), 0)
