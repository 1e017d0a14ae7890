"""Where two states differ, element by element."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from fxjit._arrays.chunks import Array
from fxjit.sim._state import RNG, Field, Flat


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


def diff(a: tuple[Any, ...], b: tuple[Any, ...]) -> list[Difference]:
    """Every element that differs, by field and then in C order."""
    return list(differences(a, b))


def differences(a: tuple[Any, ...], b: tuple[Any, ...]) -> Iterator[Difference]:
    lefts, rights = (
        {field.name: (field, array) for field, array in zip(flat.fields, flat.arrays, strict=True)}
        for flat in map(Flat, (a, b))
    )
    for name in lefts | rights:
        fields = [side[name][0] if name in side else None for side in (lefts, rights)]
        if fields[0] != fields[1]:
            yield Difference(name, None, *(field and str(field) for field in fields))
            continue
        (field, left), (_, right) = lefts[name], rights[name]
        for found in np.argwhere(left != right):
            index = tuple(found.tolist())
            yield Difference(
                name, index, _element(field, left, index), _element(field, right, index)
            )


def _element(field: Field, array: Array, index: tuple[int, ...]) -> Any:
    number, format = array[index].item(), field.format
    return format._value(number) if format else number % 2**64 if field.type == RNG else number
