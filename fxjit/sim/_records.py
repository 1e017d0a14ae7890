"""What the records of a snapshot or replay say, and the order in which they may come."""

import keyword
import math
import os
import unicodedata
from collections import namedtuple
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, BinaryIO, NamedTuple, TypeAlias

import numpy as np

from fxjit._arrays.chunks import Array
from fxjit.sim._frames import MAX_RECORD_BYTES, ReplayError, read_records
from fxjit.sim._state import RNG, Field, Flat

Path: TypeAlias = str | os.PathLike[str]

MAX_FIELDS = 1024
MAX_DIMENSIONS = 32
MAX_STATE_BYTES = MAX_RECORD_BYTES - (1 << 20)


class Tick(NamedTuple):
    """The state after a step, by its checksums."""

    tick: int
    inputs: Array  # of the tick before, which made this one
    checksums: bytes


class Checkpoint(NamedTuple):
    tick: int
    values: list[bytes]


def check_limits(fields: Sequence[Field]) -> None:
    if len(fields) > MAX_FIELDS:
        raise ValueError(f"a state has at most {MAX_FIELDS:,} fields")
    if sum(_extent(field.shape) * field.dtype.itemsize for field in fields) > MAX_STATE_BYTES:
        raise ValueError("a state has at most 1,023 MiB")


class Recording:
    """Reads a file once, from the start, holding one record at a time."""

    def __init__(self, file: BinaryIO, name: str) -> None:
        self.name = name
        self.tick = 0
        self.finished = False  # known once `events` is used up
        self.fields: list[Field] = []
        self.events = self._named_errors(file)
        start = next(self.events, None)
        if not isinstance(start, Checkpoint):
            raise ReplayError(f"{name}: cut short before its first state")
        self.start = start

    def state(self, checkpoint: Checkpoint, state_type: Any = None) -> Any:
        names = [field.name for field in self.fields]
        state_type = state_type or _plain_type(*names)
        if list(state_type._fields) != names:
            raise ReplayError(
                f"{self.name}: its fields are {', '.join(names)}, "
                f"but {state_type.__name__} has {', '.join(state_type._fields)}"
            )
        return state_type._make(
            field.around(_array(data, field.dtype, field.shape))
            for field, data in zip(self.fields, checkpoint.values, strict=True)
        )

    def checksums(self, checkpoint: Checkpoint) -> bytes:
        return Flat(self.state(checkpoint)).checksums()

    def skip_to_end(self) -> None:
        for _ in self.events:
            pass

    def _named_errors(self, file: BinaryIO) -> Iterator[Tick | Checkpoint]:
        try:
            yield from self._events(file)
        except ReplayError as error:
            raise ReplayError(f"{self.name}: {error}") from None
        except OSError as error:
            raise ReplayError(f"{self.name}: {error.strerror}") from error
        except ValueError as error:  # its hashes are right, so something wrote it wrongly
            raise ReplayError(f"{self.name}: invalid at tick {self.tick}: {error}") from None

    def _events(self, file: BinaryIO) -> Iterator[Tick | Checkpoint]:
        records, last_checkpoint = read_records(file), -1
        sizes: list[int] = []
        for number, record in enumerate(records):
            match record:
                case None:
                    return
                case ["tick", list(shape), bytes(inputs), bytes(checksums)] if number > 1:
                    if len(checksums) != 8 * len(sizes) or len(inputs) != 8 * _size(shape):
                        raise ValueError("a tick of the wrong size")
                    self.tick += 1
                    yield Tick(self.tick, _array(inputs, _INPUT, shape), checksums)
                case ["fields", list(fields)] if number == 0:
                    self.fields = _fields(fields)
                    sizes = [math.prod(x.shape) * x.dtype.itemsize for x in self.fields]
                case ["state", self.tick, list(values)] if (
                    number > 0 and last_checkpoint < self.tick
                ):
                    _check_values(self.fields, sizes, values)
                    last_checkpoint = self.tick
                    yield Checkpoint(self.tick, values)
                case ["end", self.tick] if number > 1:
                    if file.read(1):
                        raise ReplayError("damaged: there is more after its end")
                    self.finished = True
                    return
                case _:
                    raise ValueError("a record that does not belong there")


@contextmanager
def opened(path: Path) -> Iterator[Recording]:
    try:
        file = open(path, "rb")  # noqa: SIM115
    except OSError as error:
        raise ReplayError(f"{os.fspath(path)}: {error.strerror}") from error
    with file:
        yield Recording(file, os.fspath(path))


_INPUT = np.dtype(np.int64)


@lru_cache
def _plain_type(*names: str) -> Any:
    """One class for these names, so that a compiled step is not compiled again for each file."""
    return namedtuple("State", names)


def _array(data: bytes, dtype: np.dtype[Any], shape: Sequence[int]) -> Array:
    return np.frombuffer(data, dtype.newbyteorder("<")).astype(dtype).reshape(shape)


def _extent(shape: Sequence[Any]) -> int:
    """The number of elements, were no length 0."""
    if len(shape) > MAX_DIMENSIONS or not all(type(n) is int and n >= 0 for n in shape):
        raise ValueError(f"a shape is at most {MAX_DIMENSIONS} lengths")
    return math.prod(n or 1 for n in shape)


def _size(shape: Sequence[Any]) -> int:
    if _extent(shape) > MAX_STATE_BYTES:
        raise ValueError("inputs beyond the limit of 1,023 MiB")
    return math.prod(shape)


def _fields(described: list[Any]) -> list[Field]:
    fields = []
    for item in described:
        match item:
            case [str(name), str(kind), list(shape)] if _is_field_name(name):
                fields.append(Field(name, kind, tuple(shape)))
            case _:
                raise ValueError("a field is not a name, a type and a shape")
    if len({field.name for field in fields}) < len(fields):
        raise ValueError("two fields have one name")
    check_limits(fields)
    return fields


def _is_field_name(name: str) -> bool:
    is_plain = unicodedata.is_normalized("NFKC", name) and not keyword.iskeyword(name)
    return name.isidentifier() and is_plain and not name.startswith("_")


def _check_values(fields: list[Field], sizes: list[int], values: list[Any]) -> None:
    if [len(data) if isinstance(data, bytes) else None for data in values] != sizes:
        raise ValueError("a state of the wrong size")
    for field, data in zip(fields, values, strict=True):
        if (field.type == "bool" and data.translate(None, b"\0\1")) or (
            field.type == RNG and not data[8] & 1
        ):
            raise ValueError(f"{field.name} holds what no {field.type} can")
