"""Runs a loop over bodies in short slices, on as many threads as help.

Slices are short because Python sees Ctrl-C only between them. Threads are started for the one run,
which leaves nothing behind for `fork` or for another caller to trip over.
"""

import os
import threading
from collections.abc import Callable
from time import perf_counter

Advance = Callable[[int, int, int], None]  # bodies start..stop, by so many steps
Rewind = Callable[[int, int], None]

_FIRST_SLICE = 1 << 12  # body-steps; few, since nothing is known of what one costs
_GROWTH = 16
_SLICE_SECONDS = 0.02
_WORTH_A_THREAD_SECONDS = 0.0005


def run(
    advance: Advance, rewind: Rewind, bodies: int, steps: int, granule: int, threads: int | None
) -> None:
    """Advances every body, or raises the error of the lowest one that fails."""
    if bodies * steps <= _FIRST_SLICE:
        try:
            return advance(0, bodies, steps) if bodies else None
        except Exception as error:
            failure: _Failure | None = 0, bodies, error
    else:
        failure = _Run(advance, 0, bodies, steps, granule, threads or _cores()).finish()
    if failure is None:
        return None
    # Bodies move in step, so the first to fail need not be the lowest. Halving finds that one.
    start, stop, first_error = failure
    error_is_of = start, stop
    while stop - start > 1 or error_is_of != (start, stop):
        middle = (start + stop + 1) // 2
        rewind(start, middle)
        failure = _Run(advance, start, middle, steps, granule, 1).finish()
        if failure is not None:
            start, stop, first_error = failure
            error_is_of = start, stop
        elif middle == stop:
            raise first_error  # accel is not repeatable, so there is no body to name
        else:
            start = middle
    first_error.add_note(f"while integrating body {start}")
    raise first_error


_Failure = tuple[int, int, Exception]  # of some body in start..stop


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _Run:
    def __init__(
        self, advance: Advance, start: int, stop: int, steps: int, granule: int, threads: int
    ) -> None:
        self.advance, self.steps, self.granule, self.threads = advance, steps, granule, threads
        self.unclaimed = start
        self.end = stop  # falls when the bodies above no longer matter
        self.failures: list[_Failure] = []
        self.helpers: list[threading.Thread] = []
        self.lock = threading.Lock()

    def finish(self) -> _Failure | None:
        try:
            self.work(_FIRST_SLICE, may_recruit=self.threads > 1)
            for helper in self.helpers:
                helper.join()
        except BaseException:
            self.end = 0
            for helper in self.helpers:
                helper.join()
            raise
        return min(self.failures, key=lambda failure: failure[0], default=None)

    def work(self, budget: int, may_recruit: bool = False) -> None:
        while bodies := self.claim(budget):
            left = self.steps
            while left and bodies.start < self.end:
                count = min(left, max(1, budget // len(bodies)))
                began = perf_counter()
                try:
                    self.advance(bodies.start, bodies.stop, count)
                except Exception as error:
                    with self.lock:
                        self.failures.append((bodies.start, bodies.stop, error))
                        self.end = min(self.end, bodies.start)
                    return
                pace = (perf_counter() - began + 1e-7) / (count * len(bodies))
                left -= count
                if count * len(bodies) * 2 > budget or pace * budget > _SLICE_SECONDS:
                    budget = min(budget * _GROWTH, int(_SLICE_SECONDS / pace))
                # The call itself takes most of the first slice, unless a body-step is slow.
                trusted = budget > _FIRST_SLICE * _GROWTH or pace > 2e-8
                if may_recruit and trusted:
                    may_recruit = False
                    self.recruit(budget, pace * (self.end - self.unclaimed) * self.steps)

    def claim(self, budget: int) -> range:
        with self.lock:
            start = self.unclaimed
            size = budget // self.steps
            if self.helpers:  # shares shrink toward the end, so that the threads finish together
                size = min(size, (self.end - start) // (2 * self.threads))
            size = max(size // self.granule, 1) * self.granule
            self.unclaimed += size
            return range(start, min(start + size, self.end))

    def recruit(self, budget: int, seconds_left: float) -> None:
        granules = -((self.unclaimed - self.end) // self.granule)
        for _ in range(
            min(self.threads - 1, granules, int(seconds_left / _WORTH_A_THREAD_SECONDS))
        ):
            helper = threading.Thread(target=self.work, args=(budget,), name="fxjit.integrate")
            helper.start()
            self.helpers.append(helper)
