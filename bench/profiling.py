"""`profile` and `accuracy` on a million items, once they have compiled their functions."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from numba import njit

import fxjit as fx
from bench.filters import cascade
from bench.harness import Contender, Race, Row, peak_bytes
from bench.loops import repeated
from bench.programs import programs
from fxjit.testing import accuracy, profile

Q = fx.Q16_16


def rows() -> Iterator[Row]:
    for name, program in programs(Q, fx, njit, 10**6).items():
        contenders = {
            "profile": repeated(program, partial(profile, program.function)),
            "@njit": repeated(program),
        }
        race = Race(contenders, program.items, same_bits=False)
        yield race.row(f"profile of {name}", "profile", "@njit", ("at most", 5))
    short, long = (programs(Q, fx, njit, size)["particles"] for size in (10**3, 10**6))
    peaks = [peak_bytes(partial(profile, x.function, *x.arguments())) for x in (short, long)]
    yield Row(
        "profile of a million items",
        "a thousand",
        ("at most", 1.1),
        peaks[1] / peaks[0],
        measure="memory",
    )
    yield from _accuracy()


def _accuracy() -> Iterator[Row]:
    args = Q.from_float(np.random.default_rng(0).uniform(-1, 1, 10**6)), Q.zeros(10**6)
    contenders: dict[str, Contender] = {
        "outputs": lambda: accuracy(cascade, *args).outputs,
        "lines": lambda: accuracy(cascade, *args).lines,
        "fx.jit": partial(fx.jit(cascade), *args),
    }
    race = Race(contenders, 10**6, same_bits=False)
    yield race.row("accuracy of three biquads", "outputs", "fx.jit", ("at most", 30))
    seconds = race.nanoseconds("lines") / 1000
    yield Row("the same with the lines", "a second", ("at most", 10), seconds)
