"""Where a struct, a `List` or a field is, and how Python reads and writes it."""

from __future__ import annotations

import ctypes
from enum import Enum
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from fxjit._values.fixed import Fixed
from fxjit._values.loops.chunks import Array
from fxjit._values.records import Record
from fxjit._values.rng import Rng
from fxjit._values.structs.layouts import (
    Block,
    Group,
    Layout,
    Leaf,
    block,
    layout_of,
    mismatch,
    with_article,
)

ANOTHER_PLACE = (
    "{} cannot be assigned another field or item, since a swap would then lose one of them: "
    "assign its copy(), or call the List's swap(i, j)"
)
DOES_NOT_FIT = "{} does not fit {}, which holds {}"


class Memory(np.ndarray):
    """The bytes of a whole struct or `List`. One object stands for each place in it, for `is`."""

    address: int
    block: Any  # the whole one's, if that is known
    objects: WeakValueDictionary[tuple[Layout, int, int], Any]

    @classmethod
    def on(cls, buffer: Any, block: Block | None = None) -> Memory:
        # On an ndarray itself, views of this one would skip it as their base.
        chars = (ctypes.c_char * len(buffer)).from_buffer(buffer)
        memory = cls(len(chars), np.uint8, chars)  # type: ignore[arg-type]
        memory.address = ctypes.addressof(chars)
        memory.block, memory.objects = block, WeakValueDictionary()
        return memory


def memory_of(x: Any) -> Memory | None:
    """Of a struct or a `List`; or that which an array or an `Rng` is a view of."""
    if hasattr(type(x), "_place"):
        return x._place.memory  # type: ignore[no-any-return]
    base = getattr(x, "_raw", x)
    while type(base) is np.ndarray:
        base = base.base
    return base if type(base) is Memory else None


class Place:
    """Number `index` of the block at `address`. Compiled code reads the first three slots."""

    __slots__ = ("address", "block", "index", "memory", "views")

    def __init__(self, memory: Memory, address: int, block: Block, index: int) -> None:
        self.memory, self.address, self.block, self.index = memory, address, block, index
        self.views: list[Array] | None = None

    @classmethod
    def new(cls, layout: Layout, buffer: Any = None) -> Place:
        """A whole one: of zeros, unless it is on a buffer."""
        whole = block(layout, 1, "")
        memory = Memory.on(np.zeros(whole.size, np.uint8) if buffer is None else buffer, whole)
        return cls(memory, memory.address, whole, 0)

    def part(self, name: str, item: int = 0) -> Place:
        (offset, part), axes = self.block.parts[name], self.block.layout.axes(name)
        index = self.index * axes[0] + item if axes else self.index
        return Place(self.memory, self.address + offset, part, index)

    def raw(self, *axes: int) -> Array:
        """Of a leaf. With axes, it goes on through the places after this one."""
        leaf, start = self.block.layout, self.address - self.memory.address
        return np.ndarray(
            axes + leaf.shape, leaf.dtype, self.memory, start + self.index * leaf.nbytes
        )

    def arrays(self) -> list[Array]:
        """Its share of each column. Users never get these, since they could reshape them."""
        if self.views is None:
            memory, start = self.memory, self.address - self.memory.address
            self.views = [
                np.ndarray(x.shape, x.leaf.dtype, memory, start + x.offset + self.index * x.nbytes)
                for x in self.block.columns
            ]
        return self.views

    def read(self) -> Any:
        layout = self.block.layout
        if isinstance(layout, Group):
            found = self.memory.objects.get((layout, self.address, self.index))
            return self.given_to(object.__new__(layout.kind)) if found is None else found
        kind, raw, format = layout.kind, self.raw(), layout.format
        if layout.is_array:
            return format._array(raw) if format else raw
        if format is None:
            return Rng._on(raw) if kind is Rng else kind(raw.item())
        parts = [format._item(x) for x in raw.ravel().tolist()]
        return parts[0] if kind is Fixed else kind._of(parts)

    def given_to(self, instance: Any) -> Any:
        vars(instance)["_place"] = self
        self.memory.objects[self.block.layout, self.address, self.index] = instance
        return instance

    def assign(self, value: Any) -> None:
        """As `write`, for `=`. Only a place itself may be assigned to it, as `+=` does."""
        source = self._converted(value)
        if isinstance(source, Place):
            is_part = bool(source.block.label)
            is_itself = (source.address, source.index) == (self.address, self.index)
        else:
            is_part = memory_of(source) is not None
            is_itself = is_part and is_same_array(source, self.raw())
        if is_part and not is_itself:
            raise TypeError(ANOTHER_PLACE.format(self.block.label))
        self._put(source)

    def write(self, value: Any) -> None:
        """It copies. If the value does not suit, nothing changes."""
        self._put(self._converted(value))

    def _put(self, source: Any) -> None:
        if isinstance(source, Place):
            for array, values in zip(self.arrays(), source.arrays(), strict=True):
                array[...] = values
        else:
            self.raw()[...] = source

    def _converted(self, value: Any) -> Any:
        layout, label, found = self.block.layout, self.block.label, layout_of(value)
        is_number = isinstance(layout, Leaf) and layout.kind in (int, Fixed)
        if is_number and isinstance(value, int | np.integer | np.bool_):
            low, high = int_range(layout)
            if not low <= (number := int(value)) <= high:
                shown = number if number.bit_length() <= 128 else "the int"
                raise OverflowError(
                    DOES_NOT_FIT.format(shown, label, layout.format or layout.dtype)
                )
            return layout.format(number)._raw if layout.format else number
        if found is not layout:
            raise TypeError(mismatch(label, layout, found or described(value)))
        if isinstance(value, Record):
            return value._as_array()._raw
        if isinstance(layout, Group):
            return value._place
        return value.value if isinstance(value, Enum) else getattr(value, "_raw", value)

    def bytes(self) -> Array:
        """Of its block."""
        return np.ndarray(
            self.block.size, np.uint8, self.memory, self.address - self.memory.address
        )

    def copy(self) -> Place:
        """A whole one."""
        if self.block.count == 1:
            return Place.new(self.block.layout, self.bytes().copy())
        (whole := Place.new(self.block.layout))._put(self)
        return whole

    def tidy(self) -> None:
        """Zeros the items past each length, which a reference that was kept may have written to."""
        for lengths, capacity, columns in self.block.lists:
            at = self.address - self.memory.address + lengths.offset + self.index * lengths.nbytes
            if lengths.shape:
                is_past = np.arange(capacity, dtype=np.uint64) >= np.ndarray(
                    (*lengths.shape, 1), np.uint64, self.memory, at
                )
                for column, array in zip(self.block.columns, self.arrays(), strict=True):
                    if column in columns:
                        array[is_past] = 0
            elif 0 <= (length := _int64_at(self.memory.address + at).value) < capacity:
                for _, _, _, offset, nbytes in columns:
                    kept = nbytes // capacity * length
                    ctypes.memset(
                        self.address + offset + self.index * nbytes + kept, 0, nbytes - kept
                    )


_int64_at = ctypes.c_int64.from_address


def is_same_array(a: Array, b: Array) -> bool:
    return (a.ctypes.data, a.shape, a.strides) == (b.ctypes.data, b.shape, b.strides)


def int_range(leaf: Leaf) -> tuple[int, int]:
    """The ints that a field of numbers takes."""
    if not leaf.format:
        return np.iinfo(leaf.dtype).min, np.iinfo(leaf.dtype).max
    spec, shift = leaf.format._spec, leaf.format.frac_bits
    if shift >= 0:
        return -(-spec.min >> shift), spec.max >> shift
    half = 1 << -shift - 1  # they are rounded to nearest
    return (spec.min << -shift) - half, (spec.max << -shift) + half - 1


def described(x: Any) -> str:
    if isinstance(x, np.ndarray):
        return f"an array of {x.dtype}"
    return "None" if x is None else with_article(type(x))
