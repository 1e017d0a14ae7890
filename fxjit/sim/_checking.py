"""Re-running a simulation to see whether it gives the same bits."""

import operator
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from fxjit.sim._classes import type_of_state
from fxjit.sim._differences import Difference, first_differences
from fxjit.sim._frames import ReplayError
from fxjit.sim._records import Checkpoint, Path, Recording, Start, Tick, opened
from fxjit.sim._sharing import require_separate
from fxjit.sim._state import Flat, State, Step, as_inputs, differing, shaped_like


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


def rerun(
    path: Path, step: Step[Any], state_type: type | None, start: Start | None = None
) -> Report:
    """All of a replay, or from `start` to the next checkpoint."""
    with opened(path, start) as recording:
        state = recording.state(recording.take_start(), type_of_state(step, state_type))
        flat, report = Flat.of(state), Report(0)
        for event in recording.events:
            if isinstance(event, Tick):
                step(state, event.inputs)
                if (checksums := flat.checksums()) != event.checksums:
                    wrong = differing(flat.fields, checksums, event.checksums)
                    report = Report(
                        0, True, event.tick, wrong, *_at_next_checkpoint(recording, state, step)
                    )
                    break
            elif event.flat.checksums() != flat.checksums():
                raise ReplayError(
                    f"{recording.name}: its checkpoint belies tick {event.tick}'s checksums"
                )
            elif start:
                break
        if not start:
            recording.skip_to_end()
    return replace(report, ticks=recording.tick - recording.first_tick, finished=recording.finished)


def _at_next_checkpoint(
    recording: Recording, state: Any, step: Step[Any]
) -> tuple[int | None, list[Difference]]:
    for event in recording.events:
        if isinstance(event, Checkpoint):
            return event.tick, first_differences(event.flat, Flat.of(state))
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
    live, flat = shaped_like(state, require_separate(Flat.of(state)))
    rows, history = [as_inputs(row) for row in inputs], deque([flat.copy()], window + 1)
    for now, row in enumerate(rows, 1):
        step(live, row.copy())
        history.append(flat.copy())
        oldest, *later = history
        flat.overwrite(oldest)
        for tick, first_run in enumerate(later, now - len(later) + 1):
            step(live, rows[tick - 1].copy())
            if wrong := differing(flat.fields, flat.checksums(), first_run.checksums()):
                elements = first_differences(first_run, flat)
                return Report(len(rows), True, tick, wrong, tick, elements)
    return Report(len(rows))
