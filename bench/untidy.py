"""Loops that are not tidy maps, against `@njit` and floats."""

import math
from collections.abc import Iterator
from statistics import geometric_mean

from numba import njit

import fxjit as fx
from bench.harness import Row
from bench.loops import agreeing_race, held_to_avx2, print_targets, repeated
from bench.untidy_programs import untidy_programs

_NJIT, _FLOATS = "@njit", "float64, @njit"
_IN_THE_MEAN = 6  # one of each kind


def rows() -> Iterator[Row]:
    yield from _against_both(fx.Q16_16, 1.25)
    yield from _against_both(fx.Q32_32, 0.5)
    yield from held_to_avx2("bench.untidy")


def _against_both(Q: fx.Format, target: float) -> Iterator[Row]:
    floats = untidy_programs(float, math, njit(error_model="numpy"))
    ours, ratios = untidy_programs(Q, fx, fx.jit(threads=1)), []
    sides = {"fxjit": ours, _NJIT: untidy_programs(Q, fx, njit), _FLOATS: floats}
    for name, program in ours.items():
        race = agreeing_race({x: repeated(sides[x][name]) for x in sides}, program.items)
        yield race.row(f"{Q} {name}", "fxjit", _NJIT, ("at least", 0.9))
        yield (row := race.row(f"{Q} {name}", "fxjit", _FLOATS))
        ratios.append(row.ratio or 0)
    mean = geometric_mean(ratios[:_IN_THE_MEAN])
    yield Row(f"{Q} six untidy loops, mean", _FLOATS, ("at least", target), mean)


if __name__ == "__main__":
    print_targets(_against_both(fx.Q16_16, 1))
