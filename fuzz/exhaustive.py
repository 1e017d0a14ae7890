"""Check a one-argument Q16.16 function on all 2^32 inputs."""

import argparse
import json
import shutil
from collections.abc import Callable
from functools import cache
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
import xxhash
from numba import njit
from tqdm import tqdm

import fxjit as fx
import fxref
from fuzz import STATE
from fxjit._cli.arguments import add_worker_arguments
from fxjit._numba.rules import on_nodes
from fxjit._ops import faults
from fxjit._ops.operation import Call
from fxjit._ops.table import OPERATIONS
from fxjit._settings import BUILD
from fxjit._shards import Lost, run_shards

Q = fx.Format(16, 16, overflow="saturate")  # so that every input in a domain has a result
DIGESTS = Path(__file__).with_name("digests.json")
SHARD = 1 << 26
CHUNK = 1 << 15

_ALL, _UNIT, _POSITIVE = range(-(2**31), 2**31), range(-65536, 65537), range(1, 2**31)

# Each function in float64, and its domain.
FUNCTIONS: dict[str, tuple[np.ufunc, range]] = {
    "sqrt": (np.sqrt, range(2**31)),
    "sin": (np.sin, _ALL),
    "cos": (np.cos, _ALL),
    "tan": (np.tan, _ALL),
    "asin": (np.arcsin, _UNIT),
    "acos": (np.arccos, _UNIT),
    "atan": (np.arctan, _ALL),
    "exp": (np.exp, _ALL),
    "exp2": (np.exp2, _ALL),
    "log": (np.log, _POSITIVE),
    "log2": (np.log2, _POSITIVE),
    "log10": (np.log10, _POSITIVE),
}

# float64 is trusted to 64 of its own ulps, which is 16 times what NumPy's functions claim.
_FLOAT_ERROR = 2.0**-46


class Shard(NamedTuple):
    name: str
    start: int
    stop: int
    verify: bool  # or only take the digest


class Findings(NamedTuple):
    digest: str
    near_ties: list[int]  # which the oracle settled
    wrong: list[int]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("function", choices=[*FUNCTIONS, "all"])
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--quick", action="store_true", help="only compare with the pinned digest")
    mode.add_argument("--pin", action="store_true", help="pin the digest, if every result is right")
    add_worker_arguments(parser)


def run(options: argparse.Namespace) -> int:
    failures = 0
    for name in FUNCTIONS if options.function == "all" else [options.function]:
        began = perf_counter()
        shards = [Shard(name, x, x + SHARD, not options.quick) for x in _ALL[::SHARD]]
        journal = STATE / f"sweep-{name}-{BUILD}-{'quick' if options.quick else 'full'}"
        results = sweep(shards, journal, options.jobs, options.scheduler)
        problem = _problem(name, shards, results, options.pin)
        near_ties = sum(len(findings.near_ties) for findings in results.values())
        good = "match the pinned digest" if options.quick else f"are right ({near_ties} near-ties)"
        print(
            f"{name}: {problem or f'all 2^32 results {good}'}; {perf_counter() - began:.0f} s",
            flush=True,
        )
        failures += problem is not None
    return 1 if failures else 0


def sweep(
    shards: list[Shard], journal: Path, jobs: int | None, scheduler: str | None
) -> dict[Shard, Findings]:
    """The shards that finished. Until all have, `journal` keeps them for the next attempt."""
    journal.mkdir(parents=True, exist_ok=True)
    files = {shard: journal / f"{shard.start}.json" for shard in shards}
    results = {
        x: Findings(*json.loads(file.read_text())) for x, file in files.items() if file.exists()
    }
    left = [shard for shard in shards if shard not in results]
    with tqdm(
        desc=shards[0].name, total=len(shards), initial=len(results), disable=None, leave=False
    ) as bar:
        for shard, findings in run_shards(check, left, jobs, scheduler):
            if not isinstance(findings, Lost):
                results[shard] = findings
                draft = files[shard].with_suffix(".draft")
                draft.write_text(json.dumps(findings))
                draft.replace(files[shard])
                if findings.wrong:
                    break
            bar.update()
    if len(results) == len(shards):
        shutil.rmtree(journal)
    return results


def _problem(
    name: str, shards: list[Shard], results: dict[Shard, Findings], pin: bool
) -> str | None:
    if wrong := [raw for findings in results.values() for raw in findings.wrong]:
        return f"WRONG for raw {', '.join(map(str, wrong[:5]))}"
    if len(results) < len(shards):
        return f"INCOMPLETE: {len(shards) - len(results)} shards killed their workers"
    digest = xxhash.xxh3_128_hexdigest("".join(results[shard].digest for shard in shards).encode())
    pinned = json.loads(DIGESTS.read_text())
    if pin:
        DIGESTS.write_text(json.dumps(pinned | {name: digest}, indent=2) + "\n")
    elif digest != pinned.get(name):
        return f"the digest DIFFERS: {digest}, but {pinned.get(name)} is pinned"
    return None


def check(shard: Shard) -> Findings:
    in_float, domain = FUNCTIONS[shard.name]
    start, stop = (min(max(end, shard.start), shard.stop) for end in (domain.start, domain.stop))
    wrong = [
        raw
        for outside in [(shard.start, start), (stop, shard.stop)]
        if outside[0] < outside[1]
        for raw in _accepted(shard.name, *outside)
    ]
    near_ties: list[int] = []
    digest, steps = xxhash.xxh3_128(), np.arange(CHUNK, dtype=np.int32)
    doubtful = np.empty(CHUNK, np.int64)
    for first in range(start, stop, CHUNK):
        x = Q.from_raw(steps[: stop - first] + np.int32(first))
        results = getattr(fx, shard.name)(x).raw
        digest.update(results.astype("<i4", copy=False))
        if shard.verify and len(wrong) < 5:
            with np.errstate(over="ignore", under="ignore"):
                count = _doubts(results, in_float(x.to_float()), doubtful)
            for n in map(int, doubtful[:count]):
                oracle = fxref.Format(16, 16, overflow="saturate")
                right, _ = fxref.evaluate(shard.name, oracle, oracle.value(first + n))
                (near_ties if results[n] == right else wrong).append(first + n)
                if len(wrong) == 5:
                    break
    return Findings(digest.hexdigest(), near_ties, wrong)


@njit
def _doubts(results: Any, floats: Any, doubtful: Any) -> int:
    """Lists the results that float64 does not vouch for."""
    count = 0
    for n in range(len(results)):
        exact = min(max(floats[n] * 65536, -(2.0**31)), 2.0**31 - 1)
        if not abs(exact - results[n]) < 0.5 - abs(exact) * _FLOAT_ERROR:
            doubtful[count] = n
            count += 1
    return count


def _accepted(name: str, start: int, stop: int) -> list[int]:
    """The first of these inputs that does not raise ValueError, if any."""
    _, fault = _call(name)(start)
    if faults.ERRORS.get(fault, [None])[0] is not ValueError:  # type: ignore[arg-type]
        return [start]
    first = _first_without(name)(fault, start, stop)  # type: ignore[arg-type]
    return [first] if first < stop else []


def _call(name: str) -> Call:
    return Call(OPERATIONS[name], Q._spec, (16,))


@cache
def _first_without(name: str) -> Callable[[int, int, int], int]:
    fault_of: Any = on_nodes(lambda raw: _call(name)(raw)[1])

    @fx.jit
    def first_without(fault: int, start: int, stop: int) -> int:
        for raw in range(start, stop):
            if fault_of(np.int32(raw)) != fault:
                return raw
        return stop

    return first_without
