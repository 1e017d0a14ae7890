"""Runs a replay whose bytes are still coming."""

from collections.abc import Iterator
from typing import Generic

from fxjit.sim._classes import type_of_state
from fxjit.sim._frames import SIGNATURE_BYTES, FrameReader, ReplayError
from fxjit.sim._records import Checkpoint, Story, Tick
from fxjit.sim._state import Flat, State, Step, differing

_NAME = "the stream"


class DesyncError(Exception):
    """The state at `tick` differs from the recorded one, in those `fields`."""

    __module__ = "fxjit.sim"

    def __init__(self, tick: int, fields: list[str]) -> None:
        super().__init__(tick, fields)
        self.tick, self.fields = tick, fields

    def __str__(self) -> str:
        return f"desync at tick {self.tick}, in {', '.join(self.fields)}"


class Spectator(Generic[State]):
    """Follows a `Rollback.broadcast`, or any replay, and checks every tick.

    `state` and `tick` are None until the first state has come. `state_type` is as for `load`.
    """

    __module__ = "fxjit.sim"

    def __init__(self, step: Step[State], *, state_type: type | None = None) -> None:
        self._step, self._type = step, type_of_state(step, state_type)
        self._tape = _Tape()
        # Ticks wait as the bytes that they came in. One reader checks them, and another runs them.
        self._scout, self._runner = _Reader(self._tape), _Reader(self._tape)
        self._state: State | None = None
        self._damage: ReplayError | None = None
        self._failure: BaseException | None = None

    def receive(self, data: bytes) -> None:
        """The next bytes, in pieces of any size. Damage is a `ReplayError`; the ticks before it
        can still be run."""
        if self._damage is None:
            self._tape.data += memoryview(data).cast("B")
            try:
                self._scan()
            except ReplayError as error:
                self._damage = error
        if self._damage is not None:
            raise self._damage.with_traceback(None)

    def advance(self) -> bool:
        """Runs one tick, or is false if none has come. Raises `DesyncError` if it goes wrong."""
        if self._failure is not None:
            raise self._failure.with_traceback(None)
        if self._state is None or not self.behind:
            return False
        event = next(x for x in self._runner.read_on() if isinstance(x, Tick))
        self._tape.forget_until(self._runner.offset)
        try:
            self._step(self._state, event.inputs)
            if (checksums := self._flat.checksums()) != event.checksums:
                fields = differing(self._flat.fields, checksums, event.checksums)
                raise DesyncError(event.tick, fields)
        except BaseException as error:  # the state is wrong from here on
            self._failure = error
            raise
        return True

    @property
    def state(self) -> State | None:
        """At `tick`. It is for reading: the next step changes it."""
        return self._state

    @property
    def tick(self) -> int | None:
        return None if self._state is None else self._runner.story.tick

    @property
    def behind(self) -> int:
        """How many ticks have come, and wait to be run."""
        return 0 if self._state is None else self._scout.story.tick - self._runner.story.tick

    @property
    def finished(self) -> bool:
        """Whether the replay's end has come, and every tick has been run."""
        return self._scout.story.finished and not self.behind

    def _scan(self) -> None:
        if self._scout.story.finished and self._tape.end > self._scout.offset:
            raise ReplayError(f"{_NAME}: damaged: there is more after its end")
        for _ in self._scout.read_on():
            if self._state is None:
                start = next(self._runner.read_on())
                assert isinstance(start, Checkpoint)
                self._state = self._runner.story.state(start, self._type)
                self._flat = Flat.of(self._state)
                self._tape.forget_until(self._runner.offset)


class _Tape:
    """The bytes of a stream from `start` on."""

    def __init__(self) -> None:
        self.start, self.data = 0, bytearray()

    @property
    def end(self) -> int:
        return self.start + len(self.data)

    def forget_until(self, offset: int) -> None:
        del self.data[: offset - self.start]
        self.start = offset


class _Reader:
    """A place on a tape, which is also the file that its frames are read from."""

    def __init__(self, tape: _Tape) -> None:
        self.tape, self.offset, self.story = tape, 0, Story(_NAME)
        self.frames: FrameReader | None = None

    def read_on(self) -> Iterator[Tick | Checkpoint]:
        """The ticks and checkpoints that are whole."""
        if self.frames is None and self.tape.end:
            self.offset = 0
            with self.story.naming_errors():
                frames = FrameReader(self, may_end_in_zeros=False)
            self.frames = frames if self.offset == SIGNATURE_BYTES else None
        if self.frames is None or self.tape.end < self.frames.whole_at or self.story.finished:
            return iter(())
        self.frames.go_to(self.frames.place)
        return self.story.read_on(self.frames)

    def read(self, size: int, /) -> bytes:
        at = self.offset - self.tape.start
        self.offset += len(data := self.tape.data[at : at + size])
        return bytes(data)

    def seek(self, offset: int, /) -> None:
        self.offset = offset
