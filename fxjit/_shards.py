"""Independent pieces of work, on local processes or on a Dask cluster."""

import multiprocessing
import signal
import sys
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import (
    FIRST_COMPLETED,
    CancelledError,
    Future,
    ProcessPoolExecutor,
    ThreadPoolExecutor,
    wait,
)
from concurrent.futures.process import BrokenProcessPool
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from importlib import import_module
from itertools import islice
from time import monotonic
from typing import Any, NamedTuple, TypeVar

from fxjit import _children
from fxjit._children import Crashed, in_new_process
from fxjit._settings import cores

Shard = TypeVar("Shard")
Result = TypeVar("Result")

_MOST_PROCESSES = 61 if sys.platform == "win32" else sys.maxsize  # for one pool
_PATIENCE_SECONDS = 10


class Lost:
    """In place of the result of a shard that killed its process, even when run again alone."""


class NoCluster(Exception):
    """Dask is not installed, or its scheduler does not answer or has no workers."""


class _Pool(NamedTuple):
    submit: Callable[..., Future[Any]]
    width: int
    deaths: tuple[type[Exception], ...]
    check: Callable[[], object] = lambda: None  # raises if it can no longer work


def run_shards(
    work: Callable[[Shard], Result],
    shards: Iterable[Shard],
    jobs: int | None = None,
    scheduler: str | None = None,
    fresh: bool = False,
) -> Iterator[tuple[Shard, Result | Lost]]:
    """Each shard with its result, as they finish. A shard is taken only when a worker is free.

    With `fresh`, and on a cluster, each gets a new process.
    """
    open_pool: Callable[[], AbstractContextManager[_Pool]]
    open_pool = partial(_cluster, scheduler) if scheduler else partial(_local, jobs, fresh)
    waiting = iter(shards)
    while True:
        with open_pool() as pool:
            suspects = yield from _until_a_death(pool, work, waiting)
        if not suspects:
            return
        # One death may fail every shard in flight, so each gets another chance by itself.
        for shard in suspects:
            with open_pool() as pool:
                if (yield from _until_a_death(pool, work, iter([shard]))):
                    yield shard, Lost()


def _until_a_death(
    pool: _Pool, work: Callable[[Shard], Result], waiting: Iterator[Shard]
) -> Generator[tuple[Shard, Result], None, list[Shard]]:
    running: dict[Future[Result], Shard] = {}
    suspects: list[Shard] = []
    while True:
        for shard in islice(waiting, 0 if suspects else pool.width - len(running)):
            try:
                running[pool.submit(work, shard)] = shard
            except pool.deaths:
                suspects.append(shard)
        if not running:
            return suspects
        finished = wait(running, timeout=1, return_when=FIRST_COMPLETED).done
        pool.check()
        for future in finished:
            shard = running.pop(future)
            if isinstance(future.exception(), pool.deaths):
                suspects.append(shard)
            else:
                yield shard, future.result()


@contextmanager
def _local(jobs: int | None, fresh: bool) -> Iterator[_Pool]:
    width = min(jobs or cores(), _MOST_PROCESSES)
    executor: Any
    if fresh:
        executor = ThreadPoolExecutor(width)
        submit = partial(executor.submit, in_new_process)
    else:
        context, ignore_ctrl_c = (
            multiprocessing.get_context("spawn"),
            (signal.SIGINT, signal.SIG_IGN),
        )
        executor = ProcessPoolExecutor(width, context, signal.signal, ignore_ctrl_c)
        submit = executor.submit
    with executor, _children.killed_on_error():
        yield _Pool(submit, width, (BrokenProcessPool, Crashed))


@contextmanager
def _cluster(scheduler: str) -> Iterator[_Pool]:
    try:
        distributed: Any = import_module("distributed")
        client = distributed.Client(scheduler, timeout=_PATIENCE_SECONDS, set_as_default=False)
    except ImportError:
        raise NoCluster("--scheduler needs Dask: pip install distributed") from None
    except (OSError, ValueError) as error:
        raise NoCluster(f"no Dask scheduler at {scheduler}: {error}") from None
    stopped, last_seen = NoCluster(f"the Dask scheduler at {scheduler} has stopped"), monotonic()

    def threads() -> int:
        nonlocal last_seen
        try:
            count = sum(client.nthreads().values()) if client.status == "running" else None
        except Exception:  # its kind depends on how far the scheduler has got in stopping
            count = None
        if count is None:
            raise stopped
        if count:
            last_seen = monotonic()
        elif monotonic() - last_seen > _PATIENCE_SECONDS:
            raise NoCluster(f"the Dask cluster at {scheduler} has no workers")
        return int(count)

    with client:
        # Not pure, or Dask would merge equal shards. In a new process, a crash spares the worker.
        submit = partial(client.get_executor(pure=False).submit, in_new_process)
        try:
            yield _Pool(submit, max(threads(), 1), (distributed.KilledWorker, Crashed), threads)
        except (CancelledError, OSError, RuntimeError):
            threads()
            raise
