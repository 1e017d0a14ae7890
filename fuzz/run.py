"""Compare compiled code, Python and the oracle under atheris."""

import argparse
import hashlib
import math
import os
import random
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from fuzz import STATE, findings
from fuzz.targets import NAMES
from fxjit._cli.arguments import UsageError, add_worker_arguments, whole_number
from fxjit._settings import cores
from fxjit._shards import Lost, run_shards

_SECONDS_A_SHARD = 60


class Shard(NamedTuple):
    """It carries its corpus, so that workers need no shared disk."""

    target: str
    seconds: int
    seed: int
    first_format: int
    corpus: list[bytes]


class Outcome(NamedTuple):
    executions: int
    coverage: int
    corpus: list[bytes]
    finding: str | None
    crash: str | None


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("target", nargs="?", choices=NAMES, help="default: each in turn")
    parser.add_argument(
        "--seconds", type=whole_number(1, 10**7), default=60, help="for each target"
    )
    parser.add_argument(
        "--seed", type=whole_number(1, 2**31), help="also starts at the first format"
    )
    add_worker_arguments(parser)


def run(options: argparse.Namespace) -> int:
    if not options.scheduler and find_spec("atheris") is None:
        raise UsageError("this needs atheris (Linux x86-64 only): pip install atheris")
    passed = [_campaign(name, options) for name in ([options.target] if options.target else NAMES)]
    return 0 if all(passed) else 1


def _campaign(name: str, options: argparse.Namespace) -> bool:
    corpus, cursor = STATE / name / "corpus", STATE / name / "next_format"
    corpus.mkdir(parents=True, exist_ok=True)
    jobs, stay = (
        options.jobs or cores(),
        import_module(f"fuzz.targets.{name}").SECONDS_A_FORMAT,
    )

    def shards() -> Iterator[Shard]:
        seeds = random.Random(options.seed)
        first = int(cursor.read_text()) if cursor.exists() and not options.seed else 0
        for done in range(0, options.seconds, _SECONDS_A_SHARD):
            seconds = min(_SECONDS_A_SHARD, options.seconds - done)
            for _ in range(jobs):
                inputs = [file.read_bytes() for file in sorted(corpus.iterdir())]
                yield Shard(name, seconds, seeds.randrange(1, 2**31), first, inputs)
                first += math.ceil(seconds / stay)
                if not options.seed:
                    cursor.write_text(str(first))

    executions = 0
    for shard, outcome in run_shards(fuzz, shards(), jobs, options.scheduler):
        if isinstance(outcome, Lost) or outcome.crash:
            cause = "its worker died" if isinstance(outcome, Lost) else outcome.crash
            print(f"{name}: seed {shard.seed} did NOT finish: {cause}")
            return False
        for data in outcome.corpus:
            (corpus / hashlib.sha1(data).hexdigest()).write_bytes(data)
        if outcome.finding:
            findings.record(outcome.finding)
            print(f'{name}: FOUND a fault:\npython -m fuzz replay "{outcome.finding}"')
            return False
        executions += outcome.executions
        print(
            f"{name}: {executions:,} executions, {outcome.executions // shard.seconds:,} a second "
            f"in each job, coverage {outcome.coverage}, corpus {len(outcome.corpus)}",
            flush=True,
        )
    return True


def fuzz(shard: Shard) -> Outcome:
    with tempfile.TemporaryDirectory() as name:
        corpus, finding = Path(name, "corpus"), Path(name, "finding")
        corpus.mkdir()
        for n, data in enumerate(shard.corpus):
            (corpus / str(n)).write_bytes(data)
        command = [
            sys.executable,
            "-m",
            "fuzz.worker",
            shard.target,
            shard.first_format,
            finding,
            corpus,
        ]
        command += [f"-seed={shard.seed}", f"-max_total_time={shard.seconds}", "-timeout=900"]
        command += ["-max_len=96", "-len_control=0", "-rss_limit_mb=0", f"-artifact_prefix={name}/"]
        # Thousands of formats would swamp the usual cache.
        environment = os.environ | {"NUMBA_CACHE_DIR": name}
        done = subprocess.run(
            list(map(str, command)), env=environment, capture_output=True, check=False
        )
        log = done.stderr.decode(errors="replace")
        inputs = sorted({file.read_bytes() for file in corpus.iterdir()})
        if finding.exists():
            return Outcome(0, 0, inputs, finding.read_text("utf-8"), None)
    if totals := re.search(r"#(\d+)\s+DONE\s+cov: (\d+)", log):
        return Outcome(int(totals[1]), int(totals[2]), inputs, None, None)
    return Outcome(0, 0, inputs, None, f"exit status {done.returncode}\n{log[-2000:]}")
