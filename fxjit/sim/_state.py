"""A state as named, typed arrays of integers; its checksums and copies."""

import re
import struct
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np
from xxhash import xxh3_64_intdigest

from fxjit._arrays.chunks import Array
from fxjit._remembering import remembered
from fxjit._values.array import FixedArray
from fxjit._values.format import Format
from fxjit._values.rng import Rng

State = TypeVar("State", bound=tuple[Any, ...])
Step: TypeAlias = Callable[[State, Array], object]

RNG = "pcg32"

_PLAIN = {"bool", *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))}


class Field(NamedTuple):
    name: str
    type: str  # as in "Q16.16 floor wrap", "int32", "bool" or "pcg32"
    shape: tuple[int, ...]

    def __str__(self) -> str:
        return f"{self.type} {self.shape}"

    @property
    def format(self) -> Format | None:
        """Raises ValueError for a type that does not exist."""
        if self.type in _PLAIN or (self.type, self.shape) == (RNG, (2,)):
            return None
        return _named_format(self.type)

    @property
    def dtype(self) -> np.dtype[Any]:
        format = self.format
        return format.dtype if format else np.dtype("int64" if self.type == RNG else self.type)

    def around(self, raw: Array) -> Any:
        format = self.format
        return format._array(raw) if format else Rng._on(raw) if self.type == RNG else raw


class Flat:
    """A state's fields and the ndarrays that hold them, looked up once for many ticks."""

    __slots__ = ("_are_buffers", "_seeds", "arrays", "fields")

    def __init__(self, state: Any) -> None:
        if not (isinstance(state, tuple) and hasattr(state, "_fields")):
            raise TypeError(
                f"a state is a NamedTuple of arrays and Rngs, not a {type(state).__name__}"
            )
        described = list(map(_describe, state._fields, state))
        self.fields: list[Field] = [field for field, _, _ in described]
        self._seeds: list[int] = [seed for _, seed, _ in described]
        self.arrays: list[Array] = [array for _, _, array in described]
        self._are_buffers = all(little_endian(array) is array for array in self.arrays)

    def checksums(self) -> bytes:
        """Each field's, as eight little-endian bytes."""
        buffers: Any = self.arrays if self._are_buffers else map(little_endian, self.arrays)
        return struct.pack(f"<{len(self._seeds)}Q", *map(xxh3_64_intdigest, buffers, self._seeds))

    def overwrite(self, source: "Flat") -> None:
        for array, values in zip(self.arrays, source.arrays, strict=True):
            array[...] = values


_flat = remembered(Flat)


def checksum(state: tuple[Any, ...]) -> int:
    """An unsigned 64-bit int, the same on every machine, memory layout and release."""
    return combined(_flat(state).checksums())


def combined(checksums: bytes) -> int:
    return xxh3_64_intdigest(checksums)


def copy(state: State) -> State:
    """A deep copy."""
    flat = Flat(state)
    fields = (x.around(array.copy()) for x, array in zip(flat.fields, flat.arrays, strict=True))
    return type(state)(*fields)


def differing(fields: Sequence[Field], a: bytes, b: bytes) -> list[str]:
    """The names of the fields whose checksums differ."""
    return [
        field.name for n, field in enumerate(fields) if a[8 * n : 8 * n + 8] != b[8 * n : 8 * n + 8]
    ]


def little_endian(array: Array) -> Any:
    """A buffer of the values in C order."""
    return array.astype(array.dtype.newbyteorder("<"), order="C", copy=False)


def as_inputs(inputs: Any) -> Array:
    array = np.asarray(inputs)
    if array.dtype == np.int64:
        return array
    if array.size and (array.dtype.kind not in "iub" or int(array.max()) >= 2**63):
        raise TypeError(
            f"inputs are ints that fit in int64, not {array.dtype}: pass a value's .raw"
        )
    return array.astype(np.int64)


@lru_cache
def _named_format(name: str) -> Format:
    if not (parts := re.fullmatch(r"Q([1-9]\d?)\.([1-9]?\d) (\w+) (\w+)", name, re.ASCII)):
        raise ValueError(f"there is no type {name[:40]!r} of that shape")
    return Format(int(parts[1]), int(parts[2]), rounding=parts[3], overflow=parts[4])


def _describe(name: str, value: Any) -> tuple[Field, int, Array]:
    kind: object
    if type(value) is FixedArray:
        kind, array = value._format, value._raw
    elif type(value) is Rng:
        kind, array = RNG, value._raw
    elif type(value) in (np.ndarray, np.memmap) and value.dtype.kind in "iub":
        kind, array = value.dtype, value
    else:
        found = (
            f"an array of {value.dtype}"
            if type(value) is np.ndarray
            else f"a {type(value).__name__}"
        )
        raise TypeError(
            f"field {name!r} is {found}, but a state holds only FixedArrays, integer or bool "
            "ndarrays, and Rngs: keep a single number in an array of length 1"
        )
    field, seed = _field(name, kind, array.shape)
    return field, seed, array


@lru_cache(4096, typed=True)
def _field(name: str, kind: Any, shape: tuple[int, ...]) -> tuple[Field, int]:
    """The field, and the seed of its checksum."""
    if isinstance(kind, Format):
        kind = f"Q{kind.int_bits}.{kind.frac_bits} {kind.rounding} {kind.overflow}"
    field = Field(name, getattr(kind, "name", kind), shape)
    return field, xxh3_64_intdigest(f"{name}:{field.type}:{','.join(map(str, shape))}".encode())
