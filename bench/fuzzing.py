"""How fast the checks run."""

from collections.abc import Iterator
from importlib.util import find_spec
from time import perf_counter

import numpy as np

from bench.harness import Row
from fuzz import exhaustive, run
from fxjit._shards import run_shards


def rows() -> Iterator[Row]:
    rate = None
    if find_spec("atheris"):
        rate = run.fuzz(run.Shard("arithmetic", 20, 1, 0, [])).executions / 20 / 10_000
    yield Row("the arithmetic campaign, one job", "10,000 a second", ("at least", 1), rate)
    yield _sweep()


def _sweep() -> Row:
    """On a quarter of the inputs, spread evenly, and with the workers' start-up."""
    starts = range(-(2**31), 2**31, 4 * exhaustive.SHARD)
    began = perf_counter()
    shards = [exhaustive.Shard("sin", x, x + exhaustive.SHARD, verify=True) for x in starts]
    assert all(getattr(x, "wrong", None) == [] for _, x in run_shards(exhaustive.check, shards, 2))
    sweep, floats = perf_counter() - began, 0.0
    for start in starts:
        x = (start + np.arange(exhaustive.SHARD // 4)) / 65536
        began = perf_counter()
        np.sin(x, out=x)
        floats += 4 * (perf_counter() - began)
    return Row(
        "the sweep of sin, two cores", "float64 sin, one core", ("at most", 1), sweep / floats
    )
