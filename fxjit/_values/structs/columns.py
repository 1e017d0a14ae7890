"""A struct or a `List` as arrays: to compute with, to store, and to be built from again."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fxjit._values.loops.chunks import Array
from fxjit._values.rng import Rng, Rngs
from fxjit._values.structs.layouts import (
    LENGTH,
    Column,
    Group,
    Layout,
    Leaf,
    Shape,
    block,
    group,
    layout_of,
    leaf,
    mismatch,
)
from fxjit._values.structs.places import (
    ANOTHER_PLACE,
    Place,
    described,
    is_same_array,
    memory_of,
)


def as_array(own: Leaf, raw: Array) -> Any:
    return own.format._array(raw) if own.format else raw


def columns_from(place: Place, axes: Shape) -> Any:
    """Through so many places, from this one on."""
    layout = place.block.layout
    if isinstance(layout, Group):
        return Columns(place, axes)
    raw = place.raw(*axes)
    return Rngs(raw) if layout.kind is Rng else as_array(layout, raw)


class Columns:
    """Each field of a `List`'s items, as an array on the same memory."""

    def __init__(self, place: Place, axes: Shape) -> None:
        vars(self).update(_first=place, _axes=axes)

    def __dir__(self) -> list[str]:
        return list(self._first.block.parts)

    def __getattr__(self, name: str) -> Any:
        if name == "_first" or name not in self._first.block.parts:
            raise AttributeError(f"there is no column {name!r}", name=name, obj=self)
        layout = self._first.block.layout
        found = columns_from(self._first.part(name), self._axes + layout.axes(name))
        if layout.capacity is not None and name == "len":
            found.flags.writeable = False
        return found

    def __setattr__(self, name: str, value: Any) -> None:
        column, label = getattr(self, name), f"the column of {self._first.part(name).block.label}"
        wanted, found = layout_of(column), layout_of(value)
        if not isinstance(wanted, Leaf) or wanted is not found:
            raise TypeError(
                mismatch(label, wanted or LENGTH, found or described(value))
                + f": assign to {name}[:]"
            )
        raws = [getattr(x, "_raw", x) for x in (column, value)]
        if memory_of(value) is not None and not is_same_array(*raws):
            raise TypeError(ANOTHER_PLACE.format(label))
        raws[0][...] = raws[1]

    def __repr__(self) -> str:
        return f"Columns({', '.join(f'{x}={getattr(self, x)!r}' for x in self.__dir__())})"


def columns_of(place: Place) -> dict[str, Any]:
    """Copies, by their dotted names. It is what a pickle holds."""
    place.tidy()
    pairs = zip(place.block.columns, place.arrays(), strict=True)
    return {x.name: as_array(x.leaf, raw.copy()) for x, raw in pairs}


def restored(model: Place, columns: dict[str, Any], default_of: Callable[[type], Place]) -> Place:
    """Like the model, but with these columns, and so with their shapes. What they lack is the
    model's, or in an item of a `List` its class's default. It raises a ValueError."""
    values = {name: getattr(x, "_raw", x) for name, x in columns.items()}

    def adapted(default: Place, name: str, depth: int) -> Layout:
        layout, prefix = default.block.layout, name and f"{name}."
        inside = [x for own, x in values.items() if f"{own}.".startswith(prefix)]
        if not inside:
            names = (f"{prefix}{x.name}".removesuffix(".") for x in default.block.columns)
            missing.update(zip(names, default.arrays(), strict=True))
            return layout  # type: ignore[no-any-return]
        if isinstance(layout, Leaf):
            shape = inside[0].shape[depth:] if layout.is_array else layout.shape
            return leaf(layout.kind, layout.dtype, shape, layout.format)
        if layout.capacity is None:
            parts = tuple(adapted(default.part(x), prefix + x, depth) for x in layout.names)
            return group(layout.kind, layout.names, parts, None)
        if f"{prefix}len" not in values or len(inside) < 2 or inside[-1].ndim <= depth:
            raise ValueError(f"{name or 'it'} is not a List")
        item = layout.parts[1]
        is_struct = isinstance(item, Group) and item.capacity is None
        example = default_of(item.kind) if is_struct else Place.new(item)
        parts = LENGTH, adapted(example, f"{prefix}items", depth + 1)
        return group(layout.kind, layout.names, parts, inside[-1].shape[depth])

    missing: dict[str, Array] = {}
    layout = adapted(model, "", 0)
    wanted = {x.name: x for x in block(layout, 1, "").columns}
    for name in columns.keys() - wanted.keys():
        raise ValueError(f"it has a field {name}, which {layout} lacks")
    for name, x in wanted.items():
        if name not in missing and _type(columns.get(name)) != (own := _type_for(x)):
            raise ValueError(
                f"its field {name} is {_type(columns.get(name))}, where {layout} has {own}"
            )
    whole = Place.new(layout)
    for name, array in zip(wanted, whole.arrays(), strict=True):
        array[...] = missing[name] if name in missing else values[name]
    for lengths, capacity, _ in whole.block.lists:
        given = values.get(lengths.name, np.zeros(0, int))
        for length in given[(given < 0) | (given > capacity)]:
            raise ValueError(f"its {lengths.name} is {length}, but the capacity is {capacity}")
    whole.tidy()
    return whole


def _type(x: Any) -> str:
    raw = getattr(x, "_raw", x)
    return "missing" if x is None else f"{getattr(x, 'format', raw.dtype.name)} {raw.shape}"


def _type_for(column: Column) -> str:
    return f"{column.leaf.format or column.leaf.dtype.name} {column.shape}"
