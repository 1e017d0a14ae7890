"""Independent pieces of work, on local processes or on a Dask cluster."""

import multiprocessing
import os
import signal
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from importlib import import_module
from itertools import islice
from typing import Any, NamedTuple, TypeVar

Shard = TypeVar("Shard")
Result = TypeVar("Result")


class Lost:
    """In place of the result of a shard that killed its worker, even when run again alone."""


class NoCluster(Exception):
    """Dask is not installed, or its scheduler does not answer."""


class _Pool(NamedTuple):
    executor: Executor
    width: int
    death: type[Exception]


def run_shards(
    work: Callable[[Shard], Result],
    shards: Iterable[Shard],
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Iterator[tuple[Shard, Result | Lost]]:
    """Each shard with its result, as they finish. A shard is taken only when a worker is free."""
    open_pool: Callable[[], AbstractContextManager[_Pool]]
    open_pool = partial(_cluster, scheduler) if scheduler else partial(_processes, jobs)
    waiting = iter(shards)
    while True:
        with open_pool() as pool:
            suspects = yield from _until_a_death(pool, work, waiting)
        if not suspects:
            return
        # One death fails every shard in flight, so each gets another chance by itself.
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
                running[pool.executor.submit(work, shard)] = shard
            except pool.death:
                suspects.append(shard)
        if not running:
            return suspects
        for future in wait(running, return_when=FIRST_COMPLETED).done:
            shard = running.pop(future)
            if isinstance(future.exception(), pool.death):
                suspects.append(shard)
            else:
                yield shard, future.result()


@contextmanager
def _processes(jobs: int | None) -> Iterator[_Pool]:
    width = jobs or os.cpu_count() or 1
    others = multiprocessing.active_children()
    ignore_ctrl_c = signal.SIGINT, signal.SIG_IGN
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(width, context, signal.signal, ignore_ctrl_c) as executor:
        try:
            yield _Pool(executor, width, BrokenProcessPool)
        except BaseException:  # nobody waits for the shards in flight
            for worker in set(multiprocessing.active_children()) - set(others):
                worker.kill()
            raise


@contextmanager
def _cluster(scheduler: str) -> Iterator[_Pool]:
    try:
        distributed: Any = import_module("distributed")
        client = distributed.Client(scheduler, timeout=10, set_as_default=False)
    except ImportError:
        raise NoCluster("--scheduler needs Dask: pip install distributed") from None
    except (OSError, ValueError) as error:
        raise NoCluster(f"no Dask scheduler at {scheduler}: {error}") from None
    with client:
        width = max(1, sum(client.nthreads().values()))
        # Not pure, or Dask would merge equal shards.
        yield _Pool(client.get_executor(pure=False), width, distributed.KilledWorker)
