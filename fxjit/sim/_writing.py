"""Writing snapshots and replays."""

import io
import json
import operator
import os
import shutil
import stat
import uuid
from contextlib import suppress
from types import TracebackType
from typing import Any, BinaryIO, Self

from fxjit.sim._frames import FrameWriter
from fxjit.sim._records import MAX_METADATA_BYTES, MAX_TICK, Path, check_fields, check_inputs
from fxjit.sim._sharing import require_separate
from fxjit.sim._state import Field, Flat, as_inputs, as_stored

_NO_METADATA = "{}"


def dumps(state: tuple[Any, ...]) -> bytes:
    """A snapshot, as bytes."""
    file = io.BytesIO()
    _begin(file, _recordable(state)).add("end", 0)
    return file.getvalue()


def save(path: Path, state: tuple[Any, ...]) -> None:
    """Writes a snapshot. If that fails, a file that was at `path` is left whole."""
    flat, target = _recordable(state), os.path.realpath(path)
    if (exists := os.path.exists(target)) and not os.path.isfile(target):
        raise OSError(f"{os.fspath(path)} is not a regular file")
    draft = os.path.join(os.path.dirname(target), f"{uuid.uuid4().hex[:16]}.part")
    mode = 0o600 if exists else 0o666  # private until it has the old file's
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            _finish(_begin(file, flat), file, 0)
        if exists:
            shutil.copymode(target, draft)
        os.replace(draft, target)
    except BaseException as error:
        with suppress(OSError):
            os.remove(draft)
        if isinstance(error, OSError) and error.filename == draft:
            error.filename = os.fspath(path)
        raise
    _sync_folder_of(target)


class Recorder:
    """Records a replay of `state`, which is at `tick`. Call `record(inputs)` after each step.

    Each tick goes to the operating system at once, so a killed process leaves a file that is good
    to its last tick. It counts as finished only if the `with` block ends without an error.
    `metadata` is a dict of what JSON holds, of at most 65,536 bytes as JSON.
    """

    __module__ = "fxjit.sim"

    def __init__(
        self,
        path: Path,
        state: tuple[Any, ...],
        *,
        checkpoint_every: int = 600,
        overwrite: bool = False,
        tick: int = 0,
        metadata: dict[str, Any] | None = None,
    ) -> None:
        self._every = operator.index(checkpoint_every)
        if self._every < 1:
            raise ValueError(f"checkpoint_every must be 1 or more, not {checkpoint_every}")
        tick, self._metadata = first_tick(tick), _as_json(metadata)
        self._state, self._path = require_separate(_recordable(state)), os.path.realpath(path)
        try:
            self._file = open(path, "wb" if overwrite else "xb")  # noqa: SIM115
        except FileExistsError as error:
            error.strerror = "File exists; pass overwrite=True to replace it"
            raise
        self._start(tick, self._state)

    def record(self, inputs: Any) -> None:
        """Adds the tick that the state has just reached, by a step on `inputs`."""
        self._record(inputs, self._state)

    def close(self) -> None:
        """Marks the replay as finished."""
        if self._file.closed:
            return
        with self._file:
            # The state may have moved on since the last tick that was recorded.
            if self._checkpoint < self._tick and self._last.checksums() == self._checksums:
                _add_checkpoint(self._frames, self._tick, self._last)
            _finish(self._frames, self._file, self._tick)
        _sync_folder_of(self._path)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        if kind is None:
            self.close()
        else:
            self._abandon()

    def _start(self, tick: int, state: Flat, again: bool = False) -> None:
        try:
            if again:
                self._file.seek(0)
                self._file.truncate()
            self._last, self._checksums = state, state.checksums()
            self._tick = self._checkpoint = tick
            self._frames = _begin(self._file, state, tick, self._metadata)
            self._file.flush()
        except BaseException:
            self._abandon()
            raise

    def _record(self, inputs: Any, state: Flat, checksums: bytes | None = None) -> None:
        if self._file.closed:
            raise ValueError("the recorder is closed, or failed to write")
        array = as_inputs(inputs)
        if not 0 < array.size < 1 << 20:
            check_inputs(array.shape)
        try:
            self._last, self._checksums = state, checksums or state.checksums()
            self._tick += 1
            self._frames.add("tick", array.shape, as_stored(array).tobytes(), self._checksums)
            if self._tick % self._every == 0:
                _add_checkpoint(self._frames, self._tick, state)
                self._checkpoint = self._tick
            self._file.flush()
        except BaseException:  # a gap would read as damage, so nothing may follow
            self._abandon()
            raise

    def _abandon(self) -> None:
        with suppress(OSError):
            self._file.close()


def first_tick(tick: int) -> int:
    if not 0 <= operator.index(tick) <= MAX_TICK:
        raise ValueError(f"tick must be from 0 to 2^62, not {tick}")
    return operator.index(tick)


def _as_json(metadata: dict[str, Any] | None) -> str:
    if metadata is not None and not isinstance(metadata, dict):
        raise TypeError(f"metadata is a dict, not a {type(metadata).__name__}")
    pieces, size = [], 0
    try:
        for piece in json.JSONEncoder(allow_nan=False).iterencode(metadata or {}):
            pieces.append(piece)
            if (size := size + len(piece)) > MAX_METADATA_BYTES:
                raise ValueError(f"it has more than {MAX_METADATA_BYTES:,} bytes as JSON")
    except (TypeError, ValueError, RecursionError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"the metadata cannot be stored: {error}") from None
    return "".join(pieces)


def _recordable(state: tuple[Any, ...]) -> Flat:
    flat = Flat.of(state)
    check_fields(flat.fields)
    return flat


def _begin(file: BinaryIO, state: Flat, tick: int = 0, metadata: str = _NO_METADATA) -> FrameWriter:
    """In version 1 where that will do, which every release reads."""
    has_start = tick or metadata != _NO_METADATA
    frames = FrameWriter(
        file, 2 if has_start or not all(map(_is_in_version_1, state.fields)) else 1
    )
    frames.add("fields", state.fields)
    if has_start:
        frames.add("start", tick, metadata)
    _add_checkpoint(frames, tick, state)
    return frames


def _is_in_version_1(field: Field) -> bool:
    format = field.format
    is_new = format and (
        format._has_spare_bits or not format.signed or format.overflow == "modular"
    )
    return not is_new and "." not in field.name


def _add_checkpoint(frames: FrameWriter, tick: int, state: Flat) -> None:
    buffers = (as_stored(array).reshape(-1).view("u1") for array in state.arrays)
    frames.add_state(tick, [array.nbytes for array in state.arrays], buffers)


def _finish(frames: FrameWriter, file: BinaryIO, tick: int) -> None:
    frames.add("end", tick)
    file.flush()
    if stat.S_ISREG(os.fstat(file.fileno()).st_mode):  # a pipe cannot be synced
        os.fsync(file.fileno())


def _sync_folder_of(path: str) -> None:
    """So that the file's name outlives a power cut too."""
    with suppress(OSError):  # Windows and some file systems have no such call
        folder = os.open(os.path.dirname(path), os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
