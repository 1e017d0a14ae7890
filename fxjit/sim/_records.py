"""What the records of a snapshot or replay say, and the order in which they may come."""

import json
import math
import os
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from itertools import repeat
from typing import Any, BinaryIO, NamedTuple, Self, TypeAlias

import numpy as np

from fxjit._values.loops.chunks import Array
from fxjit.sim._classes import built
from fxjit.sim._frames import MAX_RECORD_BYTES, Bookmark, FrameReader, ReplayError
from fxjit.sim._rows import padded, row_of
from fxjit.sim._state import RNG, Field, Flat

Path: TypeAlias = str | os.PathLike[str]
Start: TypeAlias = tuple[int, Bookmark]  # a checkpoint's tick and place

MAX_FIELDS = 1024
MAX_DIMENSIONS = 64  # NumPy's
MAX_STATE_BYTES = MAX_RECORD_BYTES - (1 << 20)
MAX_METADATA_BYTES = 1 << 16
MAX_TICK = 1 << 62
_MOST_SHORT_ROWS, _MOST_IN_SHORT_ROWS = 1 << 12, 1 << 17  # so a few bytes cannot stand for many


class Tick(NamedTuple):
    """The state after a step, by its checksums."""

    tick: int
    inputs: Array  # of the tick before, which made this one
    checksums: bytes


class Checkpoint(NamedTuple):
    tick: int
    flat: Flat  # on the bytes that were read
    place: Bookmark


def check_fields(fields: Sequence[Field]) -> None:
    """The writer's test is the reader's, so that what is written opens."""
    if len(fields) > MAX_FIELDS:
        raise ValueError(f"a state has at most {MAX_FIELDS:,} fields")
    if sum(_extent(field.shape) * field.dtype.itemsize for field in fields) > MAX_STATE_BYTES:
        raise ValueError("a state has at most 1,023 MiB")
    if sum(len(field.name) for field in fields) > MAX_METADATA_BYTES * 16:
        raise ValueError("the names of a state's fields have at most 2^20 characters")
    built(None, [field.name for field in fields], repeat(None))


def needs_version_4(field: Field) -> bool:
    """For a column of generators, or a name that a struct can have and a NamedTuple cannot."""
    return (field.type == RNG and field.shape != (2,)) or "._" in f".{field.name}"


def check_inputs(shape: Sequence[Any]) -> None:
    if 8 * _extent(shape) > MAX_STATE_BYTES:
        raise ValueError("a tick's inputs have at most 1,023 MiB")


def row_count(shape: Sequence[int]) -> int:
    return shape[0] if len(shape) > 1 else 1


def may_be_short(shape: Sequence[int]) -> bool:
    count, size = row_count(shape), math.prod(shape)
    return 0 < size <= _MOST_IN_SHORT_ROWS and max(count, size // count) <= _MOST_SHORT_ROWS


class Story:
    """What the records so far have told."""

    def __init__(self, name: str, start: Start | None = None) -> None:
        self.name = name
        self.version = self.tick = 0
        self.finished = False
        self.fields: list[Field] = []
        self.metadata: dict[str, Any] = {}
        self._skips_to, self._last = start, "nothing"

    def read_on(self, frames: FrameReader) -> Generator[Tick | Checkpoint, None, None]:
        """For as long as there are whole records."""
        self.version = frames.version
        with self.naming_errors():
            while not self.finished:
                place = frames.place
                if (record := frames.read()) is None:
                    return
                told = [self._told(record, place, frames)]
                self._last = record[0]
                del record  # only the caller keeps a state alive
                if told[0]:
                    yield told.pop()  # type: ignore[misc]

    def state(self, checkpoint: Checkpoint, state_type: Any = None, may_lack: bool = False) -> Any:
        """With `may_lack`, a field that the file lacks takes its default."""
        parts = (
            field.around(array.astype(field.dtype))
            for field, array in zip(self.fields, checkpoint.flat.arrays, strict=True)
        )
        try:
            return built(state_type, [field.name for field in self.fields], parts, may_lack)
        except ValueError as error:
            raise ReplayError(f"{self.name}: {error}") from None

    @contextmanager
    def naming_errors(self) -> Iterator[None]:
        try:
            yield
        except ReplayError as error:
            raise ReplayError(f"{self.name}: {error}") from None
        except OSError as error:
            raise ReplayError(f"{self.name}: {error.strerror}") from error
        except (ValueError, RecursionError) as error:  # its hashes are right, so it was written so
            raise ReplayError(f"{self.name}: invalid at tick {self.tick}: {error}") from None

    def _told(self, record: Any, place: Bookmark, frames: FrameReader) -> Tick | Checkpoint | None:
        match record, self._last:
            case ["tick", list(shape), stored, bytes(checksums)], "tick" | "state":
                inputs = _inputs(shape, stored, self.version)
                if inputs is None or len(checksums) != 8 * len(self.fields):
                    raise ValueError("a tick of the wrong size")
                self.tick += 1
                return Tick(self.tick, inputs, checksums)
            case ["fields", list(fields)], "nothing":
                self.fields = _fields(fields)
                if self.version < 4 and any(map(needs_version_4, self.fields)):
                    raise ValueError(f"a field that version {self.version} does not have")
                if self._skips_to is not None:
                    self.tick, place = self._skips_to
                    frames.go_to(place)
            case ["start", int(tick), str(text)], "fields" if self.version > 1:
                self.tick, self.metadata = _start(tick, text)
            case ["state", self.tick, list(values)], "fields" | "start" | "tick":
                return Checkpoint(self.tick, _flat(self.fields, values), place)
            case ["end", self.tick], "tick" | "state":
                if not frames.is_at_end():
                    raise ReplayError("damaged: there is more after its end")
                self.finished = True
            case _:
                raise ValueError("a record that does not belong there")
        return None


class Recording(Story):
    """Reads a file once, holding one record at a time: from its start, or from `start`.

    `finished` is known once `events` is used up.
    """

    def __init__(self, file: BinaryIO, name: str, start: Start | None = None) -> None:
        super().__init__(name, start)
        with self.naming_errors():
            self.events = self.read_on(FrameReader(file))
        first = next(self.events, None)
        if not isinstance(first, Checkpoint):
            raise ReplayError(f"{name}: cut short before its first state")
        self.first_tick, self._start = first.tick, [first]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.events.close()  # it refers to this, so it would keep a state until a collection
        self._start.clear()

    def take_start(self) -> Checkpoint:
        return self._start.pop()

    def skip_to_end(self) -> None:
        for _ in self.events:
            pass


@contextmanager
def opened(path: Path, start: Start | None = None) -> Iterator[Recording]:
    try:
        file = open(path, "rb")  # noqa: SIM115
    except OSError as error:
        raise ReplayError(f"{os.fspath(path)}: {error.strerror}") from error
    with file, Recording(file, os.fspath(path), start) as recording:
        yield recording


def _extent(shape: Sequence[Any]) -> int:
    """The number of elements, were no length 0."""
    if len(shape) > MAX_DIMENSIONS or not all(type(n) is int and n >= 0 for n in shape):
        raise ValueError(f"a shape is at most {MAX_DIMENSIONS} lengths")
    return math.prod(n or 1 for n in shape)


def _inputs(shape: list[Any], stored: Any, version: int) -> Array | None:
    check_inputs(shape)
    size, count = math.prod(shape), row_count(shape)
    match stored:
        case bytes() if len(stored) == 8 * size:
            return np.frombuffer(stored, "<i8").astype(np.int64).reshape(shape)
        case list() if version > 2 and len(stored) == count and may_be_short(shape):
            return padded([row_of(x, size // count) for x in stored], size // count, shape)
    return None


def _fields(described: list[Any]) -> list[Field]:
    fields = []
    for item in described:
        match item:
            case [str(name), str(kind), list(shape)]:
                fields.append(Field(name, kind, tuple(shape)))
            case _:
                raise ValueError("a field is not a name, a type and a shape")
    check_fields(fields)
    return fields


def _start(tick: int, text: str) -> tuple[int, dict[str, Any]]:
    metadata = json.loads(text) if len(text) <= MAX_METADATA_BYTES else None
    if not isinstance(metadata, dict) or type(tick) is not int or not 0 <= tick <= MAX_TICK:
        raise ValueError("its first tick or its metadata is beyond the limits")
    return tick, metadata


def _flat(fields: list[Field], values: list[Any]) -> Flat:
    sizes = [len(x) if isinstance(x, bytes | memoryview) else None for x in values]
    if sizes != [math.prod(x.shape) * x.dtype.itemsize for x in fields]:
        raise ValueError("a state of the wrong size")
    arrays = []
    for field, data in zip(fields, values, strict=True):
        if field.type == RNG and field.shape == (2,) and not data[8] & 1:
            raise ValueError(f"{field.name} holds what no {field.type} can")
        arrays.append(np.frombuffer(data, field.dtype.newbyteorder("<")).reshape(field.shape))
    return Flat(fields, arrays)
