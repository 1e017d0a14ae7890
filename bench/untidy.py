"""Loops that are not tidy maps, against `@njit` and floats."""

import math
from collections.abc import Iterator
from statistics import geometric_mean

from numba import njit

import fxjit as fx
from bench.harness import Row
from bench.loops import agreeing_race, repeated
from bench.untidy_programs import untidy_programs

_NJIT, _FLOATS = "@njit", "float64, @njit"


def rows() -> Iterator[Row]:
    floats = untidy_programs(float, math, njit(error_model="numpy"))
    for Q, target in (fx.Q16_16, 1.25), (fx.Q32_32, 0.5):
        ours, ratios = untidy_programs(Q, fx, fx.jit(threads=1)), []
        sides = {"fxjit": ours, _NJIT: untidy_programs(Q, fx, njit), _FLOATS: floats}
        for name, program in ours.items():
            race = agreeing_race({x: repeated(sides[x][name]) for x in sides}, program.items)
            yield race.row(f"{Q} {name}", "fxjit", _NJIT, ("at least", 0.9))
            yield (row := race.row(f"{Q} {name}", "fxjit", _FLOATS))
            ratios.append(row.ratio or 0)
        yield Row(
            f"{Q} six untidy loops, mean", _FLOATS, ("at least", target), geometric_mean(ratios)
        )
