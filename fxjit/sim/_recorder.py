"""`Recorder`."""

import operator
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import TracebackType
from typing import Any, Self

from fxjit.sim._frames import Nowhere
from fxjit.sim._records import Path
from fxjit.sim._saving import sync, sync_folder_of
from fxjit.sim._sharing import require_separate
from fxjit.sim._state import Flat, as_inputs
from fxjit.sim._writing import (
    add_checkpoint,
    as_json,
    begin,
    first_tick,
    packed_tick,
    recordable,
    wants_short_rows,
)


class Recorder:
    """Records a replay of `state`, which is at `tick`. Call `record(inputs)` after each step.

    Each tick goes to the operating system at once, so a killed process leaves a file that is good
    to its last tick. It counts as finished only if the `with` block ends without an error.
    `metadata` is a dict of what JSON holds, of at most 65,536 bytes as JSON.
    """

    __module__ = "fxjit.sim"

    _has_failed = False
    _kept_error: Exception | None = None  # until it has been raised

    def __init__(
        self,
        path: Path,
        state: object,
        *,
        checkpoint_every: int = 600,
        overwrite: bool = False,
        tick: int = 0,
        metadata: dict[str, Any] | None = None,
    ) -> None:
        self._every = operator.index(checkpoint_every)
        if self._every < 1:
            raise ValueError(f"checkpoint_every must be 1 or more, not {checkpoint_every}")
        tick, self._metadata = first_tick(tick), as_json(metadata)
        self._state, self._path = require_separate(recordable(state)), os.path.realpath(path)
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
        self._raise_kept_error()
        if self._file.closed:
            return
        with self._file:
            # The state may have moved on since the last tick that was recorded.
            if self._last.checksums() == self._checksums:
                self._add_checkpoint()
            self._frames.add("end", self._tick)
            sync(self._file)
        sync_folder_of(self._path)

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

    def _attempt(self, write: Callable[..., None], *args: Any) -> None:
        """For a game, which must go on. The first error is kept, and ends the recording."""
        if not self._has_failed:
            try:
                write(*args)
            except Exception as error:
                self._has_failed, self._kept_error = True, error
                self._abandon()

    def _raise_kept_error(self) -> None:
        if (error := self._kept_error) is not None:
            self._kept_error = None
            raise error

    def _start_again(self, tick: int, state: Flat) -> None:
        self._file.seek(0)
        self._file.truncate()
        self._start(tick, state)

    def _start(self, tick: int, state: Flat) -> None:
        with self._writing():
            self._last, self._checksums = state, state.checksums()
            self._first = self._tick = self._checkpoint = tick
            self._frames = begin(self._file, state, tick, self._metadata)
            # Only the first tick shows which version the file needs, and by then the state is gone.
            self._with_short_rows = begin(Nowhere(), state, tick, self._metadata, short_rows=True)

    def _record(self, inputs: Any, state: Flat, checksums: bytes | None = None) -> None:
        if self._file.closed:
            raise ValueError("the recorder is closed, or failed to write")
        array, checksums = as_inputs(inputs), checksums or state.checksums()
        if self._tick == self._first and wants_short_rows(array.shape) and self._file.seekable():
            with self._writing():
                self._frames.become(self._with_short_rows, self._file)
        record = packed_tick(array, checksums, self._frames.version)
        with self._writing():
            self._last, self._checksums, self._tick = state, checksums, self._tick + 1
            self._file.write(self._frames.framed(record))
            if self._tick % self._every == 0:
                self._add_checkpoint()

    def _keep_state(self) -> None:
        """Adds a checkpoint of the tick that has just been recorded."""
        with self._writing():
            self._add_checkpoint()

    def _add_checkpoint(self) -> None:
        if self._checkpoint < self._tick:
            add_checkpoint(self._frames, self._tick, self._last)
            self._checkpoint = self._tick

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
            self._file.flush()
        except BaseException:  # a gap would read as damage, so nothing may follow
            self._abandon()
            raise

    def _abandon(self) -> None:
        with suppress(OSError):
            self._file.close()
