"""Re-run replays, and name the first wrong tick and its fields."""

import argparse
import json
import os
import sys
import threading
import traceback
import uuid
from functools import lru_cache
from importlib import invalidate_caches
from typing import Any, NamedTuple

from tqdm import tqdm

from fxjit._cli.arguments import add_worker_arguments
from fxjit._cli.reports import add_json_option, difference_json, element_lines
from fxjit._cli.targets import find_function
from fxjit._shards import Lost, run_shards


class _Job(NamedTuple):
    position: int
    file: str
    step: str
    folder: str
    run: str  # a worker that outlives one run must not keep its code for the next


class _Outcome(NamedTuple):
    status: int
    lines: list[str]
    facts: dict[str, Any]


_one_at_a_time = threading.Lock()  # a job changes its process's folder, modules and caching
_users_modules: set[str] = set()


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE")
    parser.add_argument("--step", required=True, metavar="MODULE:FUNCTION")
    add_json_option(parser)
    add_worker_arguments(parser)


def run(options: argparse.Namespace) -> int:
    this_run = uuid.uuid4().hex
    jobs = [
        _Job(n, file, options.step, os.getcwd(), this_run) for n, file in enumerate(options.files)
    ]
    outcomes: dict[int, _Outcome] = {}
    results = run_shards(_verify_afresh, jobs, options.jobs, options.scheduler)
    for job, outcome in tqdm(
        results, total=len(jobs), unit="file", disable=None, delay=1, leave=False
    ):
        if isinstance(outcome, Lost):
            outcome = _failure(1, f"{job.file}: NOT verified: it killed its worker twice")
        outcomes[job.position] = outcome
        if outcome.status == 2:
            tqdm.write(f"fxjit: {outcome.lines[0]}", file=sys.stderr)
        elif not options.json:
            tqdm.write("\n".join(outcome.lines))
    if options.json:
        print(json.dumps([{"file": job.file} | outcomes[job.position].facts for job in jobs]))
    return max(outcome.status for outcome in outcomes.values())


def _verify_afresh(job: _Job) -> _Outcome:
    from contextlib import chdir, redirect_stdout
    from unittest.mock import patch

    from numba.core.caching import Cache

    # Numba's cache misses edits to the helpers and constants that a function uses.
    no_cache = patch.multiple(Cache, load_overload=lambda *_: None, save_overload=lambda *_: None)
    with _one_at_a_time, no_cache, chdir(job.folder), redirect_stdout(sys.stderr):
        return _verify(job.file, _step(job.step, job.run))


@lru_cache(1)
def _step(target: str, run: str) -> Any:
    import fxjit.sim  # noqa: F401  # so that it is not taken for the user's

    while _users_modules:
        sys.modules.pop(_users_modules.pop(), None)
    invalidate_caches()
    before = set(sys.modules)
    try:
        return find_function(target)[1]
    finally:
        for name in set(sys.modules) - before:
            file = getattr(sys.modules[name], "__file__", None) or ""
            if (
                file.startswith(os.getcwd())
                and "site-packages" not in file
                and not name.startswith("fxjit")
            ):
                _users_modules.add(name)


def _verify(file: str, step: Any) -> _Outcome:
    from fxjit import sim

    try:
        report = sim.verify(file, step)
    except sim.ReplayError as error:
        return _failure(2, str(error))
    except Exception as error:
        cause = " ".join("".join(traceback.format_exception_only(error)).split())
        return _failure(1, f"{file}: NOT verified: the step raised {cause[:400]}")
    if report.ok:
        lines = [f"{file}: {report.ticks:,} ticks verified"]
    else:
        lines = [f"{file}: DESYNC at tick {report.tick}, in {', '.join(report.fields)}"]
        lines += element_lines(report.checkpoint, report.differences, "recorded vs re-run")
    if not report.finished:
        lines[0] += "; UNFINISHED: the recording was cut short"
    differences = list(map(difference_json, report.differences))
    facts = {"ok": report.ok} | vars(report) | {"differences": differences}
    return _Outcome(0 if report.ok and report.finished else 1, lines, facts)


def _failure(status: int, message: str) -> _Outcome:
    return _Outcome(status, [message], {"ok": False, "error": message})
