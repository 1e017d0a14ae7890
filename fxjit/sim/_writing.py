"""Writing snapshots and replays."""

import operator
import os
import stat
import uuid
from contextlib import suppress
from types import TracebackType
from typing import Any, BinaryIO, Self

from fxjit.sim._frames import FrameWriter
from fxjit.sim._records import MAX_STATE_BYTES, Path, check_limits
from fxjit.sim._state import Flat, as_inputs, little_endian


def save(path: Path, state: tuple[Any, ...]) -> None:
    """Writes a snapshot. If that fails, a file that was at `path` is left whole."""
    flat, target = _recordable(state), os.path.realpath(path)
    if os.path.exists(target) and not os.path.isfile(target):
        raise OSError(f"{os.fspath(path)} is not a regular file")
    draft = f"{target}.{uuid.uuid4().hex[:8]}.part"
    try:
        with open(draft, "xb") as file:
            _finish(_begin(file, flat), file, 0)
        os.replace(draft, target)
    except BaseException:
        with suppress(FileNotFoundError):
            os.remove(draft)
        raise


class Recorder:
    """Records a replay of `state`. Call `record(inputs)` after each step.

    Each tick goes to the operating system at once, so a killed process leaves a file that is good
    to its last tick. It counts as finished only if the `with` block ends without an error.
    """

    __module__ = "fxjit.sim"

    def __init__(
        self,
        path: Path,
        state: tuple[Any, ...],
        *,
        checkpoint_every: int = 600,
        overwrite: bool = False,
    ) -> None:
        self._every = operator.index(checkpoint_every)
        if self._every < 1:
            raise ValueError(f"checkpoint_every must be 1 or more, not {checkpoint_every}")
        self._state = self._last = _recordable(state)
        self._checksums, self._tick = self._state.checksums(), 0
        try:
            self._file = open(path, "wb" if overwrite else "xb")  # noqa: SIM115
        except FileExistsError as error:
            error.strerror = "File exists; pass overwrite=True to replace it"
            raise
        try:
            self._frames = _begin(self._file, self._state)
            self._frames.flush()
        except BaseException:
            self._abandon()
            raise

    def record(self, inputs: Any) -> None:
        """Adds the tick that the state has just reached, by a step on `inputs`."""
        self._record(inputs, self._state)

    def close(self) -> None:
        """Marks the replay as finished."""
        if self._file.closed:
            return
        with self._file:
            # The state may have moved on since the last tick that was recorded.
            if self._tick % self._every and self._last.checksums() == self._checksums:
                _add_checkpoint(self._frames, self._tick, self._last)
            _finish(self._frames, self._file, self._tick)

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

    def _record(self, inputs: Any, state: Flat) -> None:
        if self._file.closed:
            raise ValueError("the recorder is closed, or failed to write")
        array = as_inputs(inputs)
        if array.nbytes > MAX_STATE_BYTES:
            raise ValueError("a tick's inputs have at most 1,023 MiB")
        try:
            self._last, self._checksums, self._tick = state, state.checksums(), self._tick + 1
            self._frames.add("tick", array.shape, little_endian(array).tobytes(), self._checksums)
            if self._tick % self._every == 0:
                _add_checkpoint(self._frames, self._tick, state)
            self._frames.flush()
        except BaseException:  # a gap would read as damage, so nothing may follow
            self._abandon()
            raise

    def _abandon(self) -> None:
        with suppress(OSError):
            self._file.close()


def _recordable(state: tuple[Any, ...]) -> Flat:
    flat = Flat(state)
    check_limits(flat.fields)
    return flat


def _begin(file: BinaryIO, state: Flat) -> FrameWriter:
    frames = FrameWriter(file)
    frames.add("fields", state.fields)
    _add_checkpoint(frames, 0, state)
    return frames


def _add_checkpoint(frames: FrameWriter, tick: int, state: Flat) -> None:
    frames.add("state", tick, [little_endian(array).tobytes() for array in state.arrays])


def _finish(frames: FrameWriter, file: BinaryIO, tick: int) -> None:
    frames.add("end", tick)
    frames.flush()
    if stat.S_ISREG(os.fstat(file.fileno()).st_mode):  # a pipe cannot be synced
        os.fsync(file.fileno())
