"""Re-running a simulation to see whether it gives the same bits."""

import operator
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from fxjit.sim._differences import Difference, differences
from fxjit.sim._frames import ReplayError
from fxjit.sim._loading import type_of_state
from fxjit.sim._records import Checkpoint, Path, Recording, Tick, opened
from fxjit.sim._state import Flat, State, Step, as_inputs, copy, differing

MOST_DIFFERENCES = 100


@dataclass(frozen=True)
class Report:
    """`differences` are the first 100 at tick `checkpoint`: left as first run, right as re-run."""

    __module__ = "fxjit.sim"

    ticks: int  # how many there are
    finished: bool = True  # false if the recording was cut short
    tick: int | None = None  # the first wrong one
    fields: list[str] = field(default_factory=list)
    checkpoint: int | None = None
    differences: list[Difference] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return self.tick is None

    def __bool__(self) -> bool:
        return self.ok


def verify(path: Path, step: Step[Any], *, state_type: type | None = None) -> Report:
    """Re-runs a replay from its first state, and checks every tick."""
    with opened(path) as recording:
        state = recording.state(recording.start, type_of_state(step, state_type))
        flat = Flat(state)
        for event in recording.events:
            if type(event) is Tick:
                step(state, event.inputs)
                if (checksums := flat.checksums()) != event.checksums:
                    wrong = differing(flat.fields, checksums, event.checksums)
                    checkpoint, elements = _at_next_checkpoint(recording, state, step)
                    recording.skip_to_end()
                    return Report(
                        recording.tick, recording.finished, event.tick, wrong, checkpoint, elements
                    )
            elif isinstance(event, Checkpoint) and recording.checksums(event) != flat.checksums():
                raise ReplayError(
                    f"{recording.name}: its checkpoint belies tick {event.tick}'s checksums"
                )
        return Report(recording.tick, recording.finished)


def _at_next_checkpoint(
    recording: Recording, state: Any, step: Step[Any]
) -> tuple[int | None, list[Difference]]:
    for event in recording.events:
        if isinstance(event, Checkpoint):
            return event.tick, list(
                islice(differences(recording.state(event), state), MOST_DIFFERENCES)
            )
        try:
            step(state, event.inputs)
        except Exception:  # a state gone astray may break the step; the desync is the news
            break
    return None, []


def sync_test(state: State, step: Step[State], inputs: Iterable[Any], *, window: int = 8) -> Report:
    """On a copy, rolls back `window` ticks and re-runs them after every step.

    That catches whatever `step` keeps outside the state. `inputs` has one array for each tick.
    """
    if operator.index(window) < 1:
        raise ValueError(f"window must be 1 or more, not {window}")
    live, rows = copy(state), [as_inputs(row) for row in inputs]
    flat, history = Flat(live), deque([copy(state)], window + 1)
    for now, row in enumerate(rows, 1):
        step(live, row.copy())
        history.append(copy(live))
        oldest, *later = history
        flat.overwrite(Flat(oldest))
        for tick, first_run in enumerate(later, now - len(later) + 1):
            step(live, rows[tick - 1].copy())
            if wrong := differing(flat.fields, flat.checksums(), Flat(first_run).checksums()):
                elements = list(islice(differences(first_run, live), MOST_DIFFERENCES))
                return Report(len(rows), True, tick, wrong, tick, elements)
    return Report(len(rows))
