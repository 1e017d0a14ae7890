"""Nested lists and array-likes to one raw ndarray, naming the index of whatever fails to load.

`np.asarray` cannot do the walk: it would turn a float among strings into text.
"""

from collections.abc import Callable, Mapping, Set
from itertools import chain
from typing import Any

import numpy as np

from fxjit._values.base import Components, FixedPoint
from fxjit._values.loops.chunks import Array, at_index

Index = tuple[int, ...]

_ROWS = {list, tuple}
_MANY = 4096  # cells, from which it pays to load them together
_MAX_DIMENSIONS = 64  # NumPy's


def holds_items(x: object) -> bool:
    if isinstance(x, FixedPoint):
        return not isinstance(x._raw, int)
    if isinstance(x, str | int | float | bytes | bytearray | np.generic | Mapping | Set):
        return False
    return hasattr(x, "__array__") or hasattr(x, "__iter__")


def load_nested(
    dtype: np.dtype[Any],
    items: object,
    load_one: Callable[[Any], int],
    load_whole: Callable[[Any], Array | None],
    load_cells: Callable[[Any], tuple[Array, Array] | None] = lambda cells: None,
) -> Array:
    """`load_whole` gets each array first; if it returns None, `load_one` gets the elements.

    Many of those go to `load_cells` first, which may give raw values, and the positions of those
    that it leaves to `load_one`.
    """

    def together(cells: Any, shape: Index, index: Index) -> Array | None:
        if (found := load_cells(cells)) is None:
            return None
        raws, left = found
        for n in left:
            raws[n] = _located(load_one, cells[n], index + np.unravel_index(n, shape))
        return raws.reshape(shape)

    def walk(item: Any, index: Index) -> Array | int:
        item = item._as_array() if isinstance(item, Components) else item
        if not holds_items(item):
            return _located(load_one, item, index)  # type: ignore[no-any-return]
        if hasattr(item, "__array__"):
            return walk_array(item, index)
        if len(index) == _MAX_DIMENSIONS:
            raise ValueError(f"the lists are nested more than {_MAX_DIMENSIONS} deep")
        if (flat := _many_cells(item)) and (raws := together(*flat, index)) is not None:
            return raws
        rows = [walk(inner, (*index, n)) for n, inner in enumerate(item)]
        shapes = [getattr(row, "shape", ()) for row in rows]
        for n, shape in enumerate(shapes):
            if shape != shapes[0]:
                raise ValueError(f"shape {shape} among {shapes[0]}{at_index((*index, n))}")
        return np.array(rows, dtype)

    def walk_array(item: Any, index: Index) -> Array:
        if isinstance(item, np.ndarray) and np.any(getattr(item, "mask", False)):
            raise TypeError("a masked element has no value: pass array.filled(...)")
        array: Any = item if isinstance(item, FixedPoint) else np.asarray(item)
        raws: Array | None = _located(load_whole, array, index, ", in the row")
        if raws is None and array.size >= _MANY:
            raws = together(array.ravel().tolist(), array.shape, index)
        if raws is None:
            raws = np.empty(array.shape, dtype)
            for inner, element in np.ndenumerate(array):
                raws[inner] = _located(load_one, element, index + inner)
        return raws

    return np.asarray(walk(items, ()), dtype)


def _many_cells(item: Any) -> tuple[Any, Index] | None:
    """Of a long list, or of a long list of equal rows; and their shape."""
    if type(item) not in _ROWS or not item:
        return None
    if type(item[0]) not in _ROWS:
        return (item, (len(item),)) if len(item) >= _MANY else None
    shape = len(item), len(item[0])
    if shape[0] * shape[1] < _MANY or not _ROWS.issuperset(map(type, item)):
        return None
    return (list(chain.from_iterable(item)), shape) if len(set(map(len, item))) == 1 else None


def _located(load: Callable[[Any], Any], item: object, index: Index, joint: str = ",") -> Any:
    try:
        return load(item)
    except (TypeError, ValueError, OverflowError) as error:
        if index:
            error.args = (f"{error}{joint}{at_index(index)}",)
        raise
