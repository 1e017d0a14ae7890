"""Runs independent items in short slices, on as many threads as help.

Slices are short because Python sees Ctrl-C only between them. Threads are started for the one run,
which leaves nothing behind for `fork` or for another caller to trip over.
"""

import _thread
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from time import perf_counter
from typing import NamedTuple

from fxjit._settings import cores

_GROWTH = 32  # from one slice to the next
_SLICE_SECONDS = 0.02
_TELLING_SECONDS = 0.000015  # a shorter slice may be mostly the cost of the call
_SHORTEST_SHARE_SECONDS = 0.00005
WORTH_A_THREAD_SECONDS = 0.0002


@dataclass(frozen=True)
class Job:
    """Each item takes `steps` steps. `advance(start, stop, done, more)` takes those items, which
    have had `done` steps, `more` further. It releases the GIL."""

    advance: Callable[[int, int, int, int], object]
    steps: int
    granule: int  # of items: no slice has fewer, unless the job has
    first_slice: int  # in steps of one item
    pace: float = 0  # about how many seconds one of those takes, if that is known


class Failure(NamedTuple):
    items: range
    error: BaseException


class Outcome(NamedTuple):
    failures: list[Failure]  # in order. All the items before the first are done
    unclaimed: range


def run(job: Job, items: range, threads: int | None) -> Outcome:
    """After a failure no new slice begins."""
    crew = _Crew(job, items, threads or cores())
    try:
        crew.recruit(job.first_slice, job.pace)
        crew.work(job.first_slice, job.pace, is_leader=True)
        crew.join()
    except BaseException:
        while True:  # whatever else is pressed: no thread may write once the caller goes on
            with suppress(BaseException):
                crew.horizon = items.start
                crew.join()
                break
        raise
    return Outcome(sorted(crew.failures, key=lambda x: x.items.start), crew.unclaimed)


class _Crew:
    """A budget is the item-steps for one slice, and a pace the seconds that one of those takes."""

    def __init__(self, job: Job, items: range, threads: int) -> None:
        self.job, self.threads, self.unclaimed = job, threads, items
        self.horizon = items.stop  # the items from here on no longer matter
        self.failures: list[Failure] = []
        self.helpers: list[_thread.LockType] = []  # each is held while its thread works
        self.lock = _thread.allocate_lock()

    def work(self, budget: int, pace: float, is_leader: bool = False) -> None:
        job = self.job
        while items := self.claim(budget, pace):
            done = 0
            while done < job.steps and (not done or items.start < self.horizon):
                more, began = min(job.steps - done, max(1, budget // len(items))), perf_counter()
                try:
                    job.advance(items.start, items.stop, done, more)
                except BaseException as error:
                    if is_leader and not isinstance(error, Exception):
                        raise
                    return self.fail(Failure(items, error))
                seconds, amount = perf_counter() - began + 1e-7, more * len(items)
                done, pace = done + more, seconds / amount
                budget = min(max(budget, amount * _GROWTH), int(_SLICE_SECONDS / pace))
                if is_leader and not self.helpers and seconds > _TELLING_SECONDS:
                    self.recruit(budget, pace)

    def claim(self, budget: int, pace: float) -> range:
        job = self.job
        with self.lock:
            left = self.unclaimed
            if left.start >= self.horizon:
                return range(0)
            if self.helpers:  # shares shrink toward the end, so that threads finish together
                share = len(left) * job.steps * 2 // (3 * self.threads)
                budget = min(budget, max(share, int(_SHORTEST_SHARE_SECONDS / pace)))
            size = max(budget // job.steps // job.granule, 1) * job.granule
            size = len(left) if len(left) < size + job.granule else size
            self.unclaimed = left[size:]
            return left[:size]

    def fail(self, failure: Failure) -> None:
        with self.lock:
            self.failures.append(failure)
            self.horizon = min(self.horizon, failure.items.start)

    def recruit(self, budget: int, pace: float) -> None:
        def help_out(busy: _thread.LockType) -> None:
            with busy:  # a thread that wakes after the join finds nothing left to claim
                self.work(budget, pace)

        left = len(self.unclaimed)
        worthwhile = int(pace * left * self.job.steps / WORTH_A_THREAD_SECONDS)
        for _ in range(min(self.threads - 1, -(-left // self.job.granule), worthwhile)):
            busy = _thread.allocate_lock()
            self.helpers.append(busy)
            try:
                # Unlike threading.Thread.start, this does not wait for the thread to wake.
                _thread.start_new_thread(help_out, (busy,))
            except RuntimeError:  # the system has no more threads to give
                self.helpers.pop()
                self.threads = len(self.helpers) + 1
                return

    def join(self) -> None:
        for busy in self.helpers:
            with busy:
                pass
