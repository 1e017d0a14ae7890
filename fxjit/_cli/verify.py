"""Re-run replays, and name the first wrong tick and its fields."""

from __future__ import annotations

import argparse
import json
import os
import sys
import traceback
from contextlib import redirect_stdout
from typing import TYPE_CHECKING, Any, NamedTuple

from tqdm import tqdm

from fxjit._cli.arguments import add_worker_arguments
from fxjit._cli.reports import add_json_option, difference_json, element_lines
from fxjit._cli.targets import find_function
from fxjit._shards import Lost, run_shards

if TYPE_CHECKING:
    from fxjit.sim import Report
    from fxjit.sim._records import Start


class _Job(NamedTuple):
    position: int
    file: str
    step: str
    folder: str
    start: Start | None


class _Failure(NamedTuple):
    status: int
    message: str


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE")
    parser.add_argument("--step", required=True, metavar="MODULE:FUNCTION")
    parser.add_argument(
        "--fresh", action="store_true", help="start a new process at each checkpoint"
    )
    add_json_option(parser)
    add_worker_arguments(parser)


def run(options: argparse.Namespace) -> int:
    plans = [_plan(file) if options.fresh else (None, [None]) for file in options.files]
    jobs = [
        _Job(n, file, options.step, os.getcwd(), start)
        for n, file in enumerate(options.files)
        for start in plans[n][1]
    ]
    found: list[list[Any]] = [[] for _ in plans]
    outcomes: dict[int, tuple[int, dict[str, Any]]] = {}
    results = run_shards(_verify, jobs, options.jobs, options.scheduler, options.fresh)
    for job, result in tqdm(results, total=len(jobs), disable=None, delay=1, leave=False):
        if isinstance(result, Lost):
            result = _Failure(1, f"{job.file}: NOT verified: it killed its process twice")
        (whole, starts), parts = plans[job.position], found[job.position]
        parts.append((job.start, result))
        if len(parts) == len(starts):
            outcomes[job.position] = _tell(job.file, _joined(whole, parts), options.json)
    if options.json:
        print(json.dumps([{"file": x} | outcomes[n][1] for n, x in enumerate(options.files)]))
    return max(status for status, _ in outcomes.values())


def _plan(file: str) -> tuple[Report | None, list[Any]]:
    from fxjit.sim import ReplayError
    from fxjit.sim._fresh import stretches

    try:
        return stretches(file)
    except ReplayError:
        return None, [None]  # which its job will meet again, and tell


def _joined(whole: Report | None, parts: list[Any]) -> Report | _Failure:
    """The earliest stretch that went wrong speaks for the file."""
    if whole is None:
        return parts[0][1]  # type: ignore[no-any-return]
    from fxjit.sim._fresh import merged

    wrong = [x for _, x in sorted(parts, key=lambda x: x[0]) if isinstance(x, _Failure) or not x.ok]
    return wrong[0] if wrong and isinstance(wrong[0], _Failure) else merged(whole, wrong[:1])


def _verify(job: _Job) -> Report | _Failure:
    """In a process that ends with this command."""
    from fxjit._numba.tools import without_numbas_caches
    from fxjit.sim import ReplayError
    from fxjit.sim._checking import rerun

    os.chdir(job.folder)
    with without_numbas_caches(), redirect_stdout(sys.stderr):
        step = find_function(job.step)[1]
        try:
            return rerun(job.file, step, None, job.start)
        except ReplayError as error:
            return _Failure(2, str(error))
        except Exception as error:
            cause = " ".join("".join(traceback.format_exception_only(error)).split())
            return _Failure(1, f"{job.file}: NOT verified: the step raised {cause[:400]}")


def _tell(file: str, report: Report | _Failure, as_json: bool) -> tuple[int, dict[str, Any]]:
    """Prints the outcome, unless it is wanted as JSON. Returns its status and its facts."""
    if isinstance(report, _Failure):
        if report.status == 2:
            tqdm.write(f"fxjit: {report.message}", file=sys.stderr)
        elif not as_json:
            tqdm.write(report.message)
        return report.status, {"ok": False, "error": report.message}
    if report.ok:
        lines = [f"{file}: {report.ticks:,} ticks verified"]
    else:
        lines = [f"{file}: DESYNC at tick {report.tick}, in {', '.join(report.fields)}"]
        lines += element_lines(report.checkpoint, report.differences, "recorded vs re-run")
    if not report.finished:
        lines[0] += "; UNFINISHED: the recording was cut short"
    if not as_json:
        tqdm.write("\n".join(lines))
    differences = list(map(difference_json, report.differences))
    facts = {"ok": report.ok} | vars(report) | {"differences": differences}
    return 0 if report.ok and report.finished else 1, facts
