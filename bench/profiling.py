"""`profile` on the six loops at a million items, once it has compiled them."""

from collections.abc import Iterator
from functools import partial

from numba import njit

import fxjit as fx
from bench.harness import Race, Row, peak_bytes
from bench.loops import repeated
from bench.programs import programs
from fxjit.testing import profile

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
