"""Reading a state back."""

import inspect
import operator
from contextlib import suppress
from typing import Any

from fxjit.sim._frames import ReplayError
from fxjit.sim._records import Checkpoint, Path, Tick, opened
from fxjit.sim._state import Flat, Step, differing


def load(
    path: Path,
    tick: int | None = None,
    *,
    step: Step[Any] | None = None,
    state_type: type | None = None,
) -> Any:
    """A snapshot, or a replay's checkpoint: by default the last. With `step`, any tick.

    `state_type` defaults to the annotation of `step`'s first parameter, else a plain namedtuple.
    """
    if tick is not None and operator.index(tick) < 0:
        raise ValueError(f"tick must be 0 or more, not {tick}")
    with opened(path) as recording:
        checkpoint = recording.start
        for event in recording.events:
            if isinstance(event, Checkpoint) and (tick is None or event.tick <= tick):
                checkpoint = event
        state = recording.state(checkpoint, type_of_state(step, state_type))
    if tick is None or tick == checkpoint.tick:
        return state
    if tick > recording.tick:
        raise ValueError(f"{recording.name} ends at tick {recording.tick}, before {tick}")
    if step is None:
        raise ValueError(
            f"tick {tick} is no checkpoint of {recording.name}: "
            f"load tick {checkpoint.tick}, or pass step= to run on from there"
        )
    flat = Flat(state)
    with opened(path) as recording:
        for event in recording.events:
            if isinstance(event, Tick) and checkpoint.tick < event.tick <= tick:
                step(state, event.inputs)
                if wrong := differing(flat.fields, flat.checksums(), event.checksums):
                    where = f"at tick {event.tick}, in {', '.join(wrong)}"
                    raise ValueError(f"step parts from {recording.name} {where}")
                if event.tick == tick:
                    return state
    raise ReplayError(f"{recording.name}: it changed while it was being read")


def type_of_state(step: Step[Any] | None, given: type | None) -> type | None:
    if given is not None and not _is_named_tuple(given):
        raise TypeError(f"state_type must be a NamedTuple class, not {given!r}")
    if given is not None or step is None:
        return given
    function = inspect.unwrap(getattr(step, "py_func", step))
    first = next(iter(inspect.signature(function).parameters.values()), None)
    annotation: Any = first and first.annotation
    if isinstance(annotation, str):
        # Just this one: the others may name types that only a type checker imports.
        with suppress(NameError, AttributeError):
            annotation = eval(annotation.strip("'\""), getattr(function, "__globals__", {}))
    return annotation if _is_named_tuple(annotation) else None


def _is_named_tuple(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, tuple) and hasattr(kind, "_fields")
