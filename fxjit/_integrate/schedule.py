"""Advances every body, or raises the error of the lowest one that fails."""

from collections.abc import Callable

from fxjit._integrate import threads
from fxjit._ir.lanes import MOST_LANES

_FIRST_SLICE = 1 << 12  # body-steps; few, since nothing is known of what one costs


def is_brief(bodies: int, steps: int) -> bool:
    return bodies * steps <= _FIRST_SLICE


def run(
    advance: Callable[[int, int, int, int], object], bodies: range, steps: int, most: int | None
) -> None:
    """On `most` threads. Bodies that `advance` is told have had no steps begin afresh."""
    job = threads.Job(advance, steps, MOST_LANES, _FIRST_SLICE)
    failures = threads.run(job, bodies, most).failures
    if not failures:
        return
    # A slice may end before a lower body's error comes, so the search halves what is left.
    suspects, error = failures[0]
    while len(suspects) > 1:
        lower = suspects[: len(suspects) // 2]
        if failures := threads.run(job, lower, 1).failures:
            suspects = failures[0].items
        else:
            suspects = suspects[len(lower) :]
    if failures := threads.run(job, suspects, 1).failures:  # else accel is not repeatable
        error = failures[0].error
        error.add_note(f"while integrating body {suspects.start}")
    raise error
