"""Reading a state back."""

import io
import operator
import os
from collections.abc import Iterator
from typing import Any

from fxjit._values.loops.chunks import Array
from fxjit.sim._classes import type_of_state
from fxjit.sim._frames import ReplayError
from fxjit.sim._records import Checkpoint, Path, Recording, Tick, opened
from fxjit.sim._state import Flat, Step, differing


def loads(data: bytes, *, state_type: type | None = None) -> Any:
    """The state that `dumps` made these bytes of; or a replay's last checkpoint."""
    with Recording(io.BytesIO(data), "the data") as recording:
        kind = type_of_state(None, state_type)
        return recording.state(_last_checkpoint(recording, None), kind, may_lack=True)


def load(
    path: Path,
    tick: int | None = None,
    *,
    step: Step[Any] | None = None,
    state_type: type | None = None,
) -> Any:
    """A snapshot, or a replay's checkpoint: by default the last. With `step`, any tick.

    `state_type` defaults to the annotation of `step`'s first parameter, else a plain namedtuple.
    Without `step`, a field that the file lacks is a copy of its default in `state_type`.
    """
    if tick is not None and operator.index(tick) < 0:
        raise ValueError(f"tick must be 0 or more, not {tick}")
    with opened(path) as recording:
        if tick is not None and tick < recording.tick:
            raise ValueError(f"{recording.name} begins at tick {recording.tick}, after {tick}")
        checkpoint = _last_checkpoint(recording, tick)
        state = recording.state(checkpoint, type_of_state(step, state_type), may_lack=step is None)
    start, place = checkpoint.tick, checkpoint.place
    del checkpoint
    if tick is None or tick == start:
        return state
    if tick > recording.tick:
        raise ValueError(f"{recording.name} ends at tick {recording.tick}, before {tick}")
    if step is None:
        raise ValueError(
            f"tick {tick} is no checkpoint of {recording.name}: "
            f"load tick {start}, or pass step= to run on from there"
        )
    flat = Flat.of(state)
    with opened(path, (start, place)) as recording:
        for event in recording.events:
            if isinstance(event, Tick):
                step(state, event.inputs)
                if wrong := differing(flat.fields, flat.checksums(), event.checksums):
                    where = f"at tick {event.tick}, in {', '.join(wrong)}"
                    raise ValueError(f"step parts from {recording.name} {where}")
                if event.tick == tick:
                    return state
    raise ReplayError(f"{recording.name}: it changed while it was being read")


def _last_checkpoint(recording: Recording, tick: int | None) -> Checkpoint:
    checkpoint = recording.take_start()
    for event in recording.events:
        if isinstance(event, Checkpoint) and (tick is None or event.tick <= tick):
            checkpoint = event
    return checkpoint


class Replay:
    """What a replay holds, read without running it. `finished` is false if it was cut short."""

    __module__ = "fxjit.sim"

    def __init__(self, path: Path) -> None:
        with opened(path) as recording:
            recording.skip_to_end()
        self._path = os.path.abspath(path)
        self.metadata: dict[str, Any] = recording.metadata
        self.first_tick: int = recording.first_tick
        self.last_tick: int = recording.tick
        self.finished: bool = recording.finished

    def inputs(self) -> Iterator[tuple[int, Array]]:
        """Each tick from the first on, with the inputs that make the next."""
        with opened(self._path) as recording:
            for event in recording.events:
                if isinstance(event, Tick) and event.tick <= self.last_tick:
                    yield event.tick - 1, event.inputs

    def __repr__(self) -> str:
        ending = "" if self.finished else ", unfinished"
        return f"<Replay of ticks {self.first_tick} to {self.last_tick}{ending}>"
