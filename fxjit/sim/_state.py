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
from fxjit._values.rng import Rng, Rngs, generators_on
from fxjit._values.structs.layouts import Block
from fxjit._values.structs.places import Place

State = TypeVar("State")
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
        if self.type in _PLAIN or (self.type, self.shape[-1:]) == (RNG, (2,)):
            return None
        return _named_format(self.type)

    @property
    def dtype(self) -> np.dtype[Any]:
        format = self.format
        return format.dtype if format else np.dtype("int64" if self.type == RNG else self.type)

    def around(self, raw: Array) -> Any:
        format = self.format
        return format._array(raw) if format else generators_on(raw) if self.type == RNG else raw


class Flat:
    """A state's fields, those of the states in it included, and the ndarrays that hold them."""

    __slots__ = ("_are_buffers", "_seeds", "arrays", "fields")

    def __init__(self, fields: Sequence[Field], arrays: Sequence[Array]) -> None:
        self.fields, self.arrays, self._seeds = list(fields), arrays, list(map(seed_of, fields))
        self._are_buffers = all(map(_is_as_stored, arrays))

    @staticmethod
    def of(state: Any) -> "Flat":
        if not is_state(state):
            raise TypeError(
                "a state is a struct, a List, or a NamedTuple of arrays, Rngs and states; "
                f"not a {type(state).__name__}"
            )
        fields: list[Field] = []
        arrays: list[Array] = []
        places: list[Place] = []
        _gather(state, "", fields, arrays, places)
        return _WithLists(fields, arrays, places) if places else Flat(fields, arrays)

    def checksums(self) -> bytes:
        """Each field's, as eight little-endian bytes."""
        buffers: Any = self.arrays if self._are_buffers else map(as_stored, self.arrays)
        return struct.pack(f"<{len(self._seeds)}Q", *map(xxh3_64_intdigest, buffers, self._seeds))

    def copy(self) -> "Flat":
        return Flat(self.fields, [array.copy() for array in self.arrays])

    def overwrite(self, source: "Flat") -> None:
        for array, values in zip(self.arrays, source.arrays, strict=True):
            array[...] = values


class _WithLists(Flat):
    """Whenever its arrays are looked at, the items past each length are zeros."""

    __slots__ = ("_arrays", "_places")

    def __init__(
        self, fields: Sequence[Field], arrays: Sequence[Array], places: list[Place]
    ) -> None:
        self._places = places
        super().__init__(fields, arrays)

    @property
    def arrays(self) -> Sequence[Array]:
        for place in self._places:
            place.tidy()
        return self._arrays

    @arrays.setter
    def arrays(self, arrays: Sequence[Array]) -> None:
        self._arrays = arrays

    def __reduce__(self) -> tuple[Any, ...]:
        return Flat, (self.fields, self.arrays)


def is_state(x: object) -> bool:
    return hasattr(type(x), "_place") or (isinstance(x, tuple) and hasattr(x, "_fields"))


def checksum(state: object) -> int:
    """An unsigned 64-bit int, the same on every machine, memory layout and release."""
    return combined(Flat.of(state).checksums())


def combined(checksums: bytes) -> int:
    return xxh3_64_intdigest(checksums)


def copy(state: State) -> State:
    """A deep copy."""

    def copied(x: Any) -> Any:
        if isinstance(x, tuple):
            return x._make(map(copied, x))  # type: ignore[attr-defined]
        if type(x) in (Rng, Rngs):
            return generators_on(x._raw.copy())
        return x._place.copy().read() if is_state(x) else x.copy()

    if not hasattr(type(state), "_place"):
        Flat.of(state)  # which names a field that a state cannot have
    return copied(state)  # type: ignore[no-any-return]


def shaped_like(model: State, source: Flat) -> tuple[State, Flat]:
    """A new state of the same classes, with those values; and its own arrays."""
    flat = Flat.of(state := copy(model))
    flat.overwrite(source)
    return state, flat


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


def _gather(
    state: Any, prefix: str, fields: list[Field], arrays: list[Array], places: list[Place]
) -> None:
    if not isinstance(state, tuple):
        place = state._place
        fields += _fields_of(prefix, place.block)
        arrays += place.arrays()
        places += [place] * bool(place.block.lists)
        return
    kind: object
    for name, value in zip(state._fields, state, strict=True):  # type: ignore[attr-defined]
        if type(value) is FixedArray:
            kind, array = value._format, value._raw
        elif type(value) in (Rng, Rngs):
            kind, array = RNG, value._raw
        elif type(value) in (np.ndarray, np.memmap) and value.dtype.kind in "iub":
            kind, array = value.dtype, value
        elif is_state(value) and (not isinstance(value, tuple) or value):
            _gather(value, f"{prefix}{name}.", fields, arrays, places)
            continue
        else:
            found = f"{'an empty' if is_state(value) else 'a'} {type(value).__name__}"
            found = f"an array of {value.dtype}" if type(value) is np.ndarray else found
            raise TypeError(
                f"field {prefix + name!r} is {found}, but a NamedTuple that is a state holds only "
                "FixedArrays, integer or bool ndarrays, Rngs and states: for single numbers, make "
                "the class an @fx.struct"
            )
        fields.append(_field(prefix + name, kind, array.shape))
        arrays.append(array)


@lru_cache(1024)
def _fields_of(prefix: str, block: Block) -> list[Field]:
    kinds = (RNG if x.leaf.kind is Rng else x.leaf.format or x.leaf.dtype for x in block.columns)
    return [_field(prefix + x.name, y, x.shape) for x, y in zip(block.columns, kinds, strict=True)]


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
