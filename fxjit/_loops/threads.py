"""Runs a loop over bodies in short slices, on as many threads as help.

Slices are short because Python sees Ctrl-C only between them. Threads are started for the one run,
which leaves nothing behind for `fork` or for another caller to trip over.
"""

import _thread
import os
from collections.abc import Callable
from time import perf_counter

Advance = Callable[[int, int, int], None]  # bodies start..stop, by so many steps
Reset = Callable[[int, int], None]  # puts bodies start..stop at their starting state

_FIRST_SLICE = 1 << 12  # body-steps; few, since nothing is known of what one costs
_GROWTH = 32
_SLICE_SECONDS = 0.02
_SHORTEST_SHARE_SECONDS = 0.00015
_WORTH_A_THREAD_SECONDS = 0.0004


def is_brief(bodies: int, steps: int) -> bool:
    return bodies * steps <= _FIRST_SLICE


def run(
    advance: Advance, reset: Reset, bodies: int, steps: int, granule: int, threads: int | None
) -> None:
    """Advances every body, or raises the error of the lowest one that fails.

    Each thread resets the bodies that it takes, but a brief run expects them to be at their start.
    """
    if is_brief(bodies, steps):
        try:
            return advance(0, bodies, steps) if bodies else None
        except Exception as error:
            failure: _Failure | None = 0, bodies, error
    else:
        failure = _Run(advance, reset, range(bodies), steps, granule, threads or _cores()).finish()
    if failure is None:
        return None
    # Bodies move in step, so the first to fail need not be the lowest. Halving finds that one.
    start, stop, first_error = failure
    error_is_of = start, stop
    while stop - start > 1 or error_is_of != (start, stop):
        middle = (start + stop + 1) // 2
        failure = _Run(advance, reset, range(start, middle), steps, granule, 1).finish()
        if failure is not None:
            start, stop, first_error = failure
            error_is_of = start, stop
        elif middle == stop:
            raise first_error  # accel is not repeatable, so there is no body to name
        else:
            start = middle
    first_error.add_note(f"while integrating body {start}")
    raise first_error


_Failure = tuple[int, int, BaseException]  # of some body in start..stop


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _Run:
    def __init__(
        self, advance: Advance, reset: Reset, bodies: range, steps: int, granule: int, threads: int
    ) -> None:
        self.advance, self.steps, self.granule, self.threads = advance, steps, granule, threads
        self.reset = reset
        self.unclaimed = bodies.start
        self.end = bodies.stop  # falls when the bodies above no longer matter
        self.failures: list[_Failure] = []
        self.busy_helpers: list[_thread.LockType] = []
        self.lock = _thread.allocate_lock()

    def finish(self) -> _Failure | None:
        try:
            self.work(_FIRST_SLICE, pace=0, may_recruit=self.threads > 1)
            self.join()
        except BaseException:
            self.end = 0
            self.join()
            raise
        return min(self.failures, key=lambda failure: failure[0], default=None)

    def work(self, budget: int, pace: float, may_recruit: bool = False) -> None:
        """`budget` is the body-steps for one slice; `pace`, the seconds that one takes."""
        while bodies := self.claim(budget, pace):
            self.reset(bodies.start, bodies.stop)
            left = self.steps
            while left and bodies.start < self.end:
                count = min(left, max(1, budget // len(bodies)))
                began = perf_counter()
                try:
                    self.advance(bodies.start, bodies.stop, count)
                except BaseException as error:
                    with self.lock:
                        self.failures.append((bodies.start, bodies.stop, error))
                        self.end = min(self.end, bodies.start)
                    if isinstance(error, Exception):
                        return
                    raise
                seconds, done = perf_counter() - began + 1e-7, count * len(bodies)
                left -= count
                pace = seconds / done
                budget = min(max(budget, done * _GROWTH), int(_SLICE_SECONDS / pace))
                # A first slice may be mostly the cost of the call, which says little of the pace.
                if may_recruit and (done > _FIRST_SLICE or seconds > _SHORTEST_SHARE_SECONDS):
                    may_recruit = not self.recruit(budget, pace)

    def claim(self, budget: int, pace: float) -> range:
        with self.lock:
            start = self.unclaimed
            if self.busy_helpers:  # shares shrink toward the end, so that threads finish together
                share = (self.end - start) * self.steps * 2 // (3 * self.threads)
                budget = min(budget, max(share, int(_SHORTEST_SHARE_SECONDS / pace)))
            self.unclaimed += max(budget // self.steps // self.granule, 1) * self.granule
            return range(start, min(self.unclaimed, self.end))

    def recruit(self, budget: int, pace: float) -> bool:
        def help_out(busy: _thread.LockType) -> None:
            try:
                self.work(budget, pace)
            finally:
                busy.release()

        bodies = self.end - self.unclaimed
        worthwhile = int(pace * bodies * self.steps / _WORTH_A_THREAD_SECONDS)
        for _ in range(min(self.threads - 1, -(-bodies // self.granule), worthwhile)):
            busy = _thread.allocate_lock()
            busy.acquire()
            # Unlike threading.Thread.start, this does not wait 0.3 ms for the thread to wake.
            _thread.start_new_thread(help_out, (busy,))
            self.busy_helpers.append(busy)
        return bool(self.busy_helpers)

    def join(self) -> None:
        for busy in self.busy_helpers:
            with busy:
                pass
