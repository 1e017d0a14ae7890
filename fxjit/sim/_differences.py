"""Where two states differ, element by element."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from fxjit._values.loops.chunks import Array
from fxjit.sim._state import RNG, Field, Flat

_MOST_REPORTED = 100
_AT_ONCE = 1 << 16  # elements


class Difference(NamedTuple):
    """If the field itself differs, `index` is None, and each side is its type and shape, or None.

    An Rng's state is at index 0, and its increment at 1.
    """

    field: str
    index: tuple[int, ...] | None  # type: ignore[assignment]
    left: Any
    right: Any

    def __str__(self) -> str:
        where = f"[{', '.join(map(str, self.index))}]" if self.index else ""
        left, right = (f"{x} (raw {x.raw})" if hasattr(x, "raw") else x for x in self[2:])
        return f"{self.field}{where}: {left} vs {right}"


def diff(a: object, b: object) -> list[Difference]:
    """Every element that differs, by field and then in C order."""
    return list(differences(Flat.of(a), Flat.of(b)))


def first_differences(a: Flat, b: Flat) -> list[Difference]:
    return list(islice(differences(a, b), _MOST_REPORTED))


def differences(a: Flat, b: Flat) -> Iterator[Difference]:
    lefts, rights = (
        {field.name: (field, array) for field, array in zip(flat.fields, flat.arrays, strict=True)}
        for flat in (a, b)
    )
    for name in lefts | rights:
        fields = [side[name][0] if name in side else None for side in (lefts, rights)]
        if fields[0] != fields[1]:
            yield Difference(name, None, *(field and str(field) for field in fields))
            continue
        (field, left), (_, right) = lefts[name], rights[name]
        for index in _unequal(left, right):
            yield Difference(
                name, index, _element(field, left, index), _element(field, right, index)
            )


def _unequal(left: Array, right: Array) -> Iterator[tuple[int, ...]]:
    a, b = (x.reshape(-1) if x.flags.c_contiguous else x.flat for x in (left, right))
    for start in range(0, left.size, _AT_ONCE):
        piece = slice(start, start + _AT_ONCE)
        for n in np.flatnonzero(a[piece] != b[piece]):
            yield tuple(map(int, np.unravel_index(start + n, left.shape)))


def _element(field: Field, array: Array, index: tuple[int, ...]) -> Any:
    number, format = array[index].item(), field.format
    return format._item(number) if format else number % 2**64 if field.type == RNG else number
