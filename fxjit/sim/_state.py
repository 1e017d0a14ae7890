"""A state as named, typed arrays of integers; its checksums and copies."""

import re
import struct
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np
from xxhash import xxh3_64_intdigest

from fxjit._values.array import FixedArray
from fxjit._values.format import Format
from fxjit._values.loops.chunks import Array
from fxjit._values.rng import Rng

State = TypeVar("State", bound=tuple[Any, ...])
Step: TypeAlias = Callable[[State, Array], object]

RNG = "pcg32"

_SPELLINGS = {"checked": "wrap"}  # of overflow policies, in files and checksums

_PLAIN = {"bool", *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))}


_STORED = {np.dtype(name).newbyteorder("<") for name in _PLAIN - {"bool"}}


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
    """A state's fields, those of the states in it included, and the ndarrays that hold them."""

    __slots__ = ("_are_buffers", "_seeds", "arrays", "fields")

    def __init__(self, fields: Sequence[Field], arrays: Sequence[Array]) -> None:
        self.fields, self.arrays, self._seeds = list(fields), arrays, list(map(seed_of, fields))
        self._are_buffers = all(map(_is_as_stored, arrays))

    @classmethod
    def of(cls, state: Any) -> "Flat":
        if not is_state(state):
            raise TypeError(
                f"a state is a NamedTuple of arrays and Rngs, not a {type(state).__name__}"
            )
        fields: list[Field] = []
        arrays: list[Array] = []
        _gather(state, "", fields, arrays)
        return cls(fields, arrays)

    def checksums(self) -> bytes:
        """Each field's, as eight little-endian bytes."""
        buffers: Any = self.arrays if self._are_buffers else map(as_stored, self.arrays)
        return struct.pack(f"<{len(self._seeds)}Q", *map(xxh3_64_intdigest, buffers, self._seeds))

    def copy(self) -> "Flat":
        return Flat(self.fields, [array.copy() for array in self.arrays])

    def overwrite(self, source: "Flat") -> None:
        for array, values in zip(self.arrays, source.arrays, strict=True):
            array[...] = values


def is_state(x: object) -> bool:
    return isinstance(x, tuple) and hasattr(x, "_fields")


def checksum(state: tuple[Any, ...]) -> int:
    """An unsigned 64-bit int, the same on every machine, memory layout and release."""
    return combined(Flat.of(state).checksums())


def combined(checksums: bytes) -> int:
    return xxh3_64_intdigest(checksums)


def copy(state: State) -> State:
    """A deep copy."""
    return shaped_like(state, Flat.of(state).copy())


def shaped_like(model: State, flat: Flat) -> State:
    """A state of the same classes, on these arrays."""
    parts = map(Field.around, flat.fields, flat.arrays)

    def built(model: Any) -> Any:
        return model._make([built(x) if is_state(x) else next(parts) for x in model])

    return built(model)  # type: ignore[no-any-return]


def differing(fields: Sequence[Field], a: bytes, b: bytes) -> list[str]:
    """The names of the fields whose checksums differ."""
    return [
        field.name for n, field in enumerate(fields) if a[8 * n : 8 * n + 8] != b[8 * n : 8 * n + 8]
    ]


def as_stored(array: Array) -> Any:
    """A buffer of the values: little-endian, in C order, and each bool 0 or 1."""
    if array.dtype.kind == "b":
        return np.not_equal(array.view(np.uint8), 0, out=np.empty(array.shape, bool))
    return array.astype(array.dtype.newbyteorder("<"), order="C", copy=False)


def _is_as_stored(array: Array) -> bool:
    return array.flags.c_contiguous and array.dtype in _STORED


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
    parts = re.fullmatch(r"(U?)Q(0|-?[1-9]\d?)\.(0|-?[1-9]\d?) (\w+) (\w+)", name, re.A)
    if not parts or parts[5] in _SPELLINGS:
        raise ValueError(f"there is no type {name[:40]!r} of that shape")
    policy = {y: x for x, y in _SPELLINGS.items()}.get(parts[5], parts[5])
    return Format(
        int(parts[2]), int(parts[3]), rounding=parts[4], overflow=policy, signed=not parts[1]
    )


def _gather(state: Any, prefix: str, fields: list[Field], arrays: list[Array]) -> None:
    kind: object
    for name, value in zip(state._fields, state, strict=True):
        if type(value) is FixedArray:
            kind, array = value._format, value._raw
        elif type(value) is Rng:
            kind, array = RNG, value._raw
        elif type(value) in (np.ndarray, np.memmap) and value.dtype.kind in "iub":
            kind, array = value.dtype, value
        elif is_state(value) and value:
            _gather(value, f"{prefix}{name}.", fields, arrays)
            continue
        else:
            found = f"{'an empty' if is_state(value) else 'a'} {type(value).__name__}"
            found = f"an array of {value.dtype}" if type(value) is np.ndarray else found
            raise TypeError(
                f"field {prefix + name!r} is {found}, but a state holds only FixedArrays, integer "
                "or bool ndarrays, Rngs and states: keep a single number in an array of length 1"
            )
        fields.append(_field(prefix + name, kind, array.shape))
        arrays.append(array)


@lru_cache(4096, typed=True)
def _field(name: str, kind: Any, shape: tuple[int, ...]) -> Field:
    if isinstance(kind, Format):
        kind = f"{kind._spec} {kind.rounding} {_SPELLINGS.get(kind.overflow, kind.overflow)}"
    return Field(name, getattr(kind, "name", kind), shape)


@lru_cache(4096)
def seed_of(field: Field) -> int:
    return xxh3_64_intdigest(
        f"{field.name}:{field.type}:{','.join(map(str, field.shape))}".encode()
    )
