"""`fx.jit` against `@njit` on the fuzzer's random loops: python -m bench.survey [COUNT [FIRST]]"""

import argparse
from collections.abc import Iterator
from statistics import geometric_mean
from time import perf_counter
from typing import Any

from tqdm import tqdm

from fuzz.programs.running import Program, Runner
from fuzz.programs.untidy import UntidyWriter
from fuzz.programs.writing import Writer

_LENGTH, _INPUTS, _SECONDS, _SHOWN = 4096, 8, 0.15, 12
_SHORTEST = 20e-6  # seconds, of which the call itself is then a small part


def runner_for(seed: int) -> Runner:
    """Both writers, in Q16.16 and in Q32.32."""
    source = (UntidyWriter if seed & 1 else Writer)(seed, False).program()
    layout: Any = (*[32 if seed & 2 else 16] * 2, "floor", "modular", True)
    return Runner(Program(source, layout, layout, seed, False, checks=False), as_shipped=True)


def speedup(runner: Runner) -> float | None:
    """On the first input on which the loop runs for long enough, and does not raise."""
    for seed in range(_INPUTS):
        try:
            ours, theirs = _least_seconds(runner, seed)
        except (ArithmeticError, ValueError, IndexError):
            continue
        if theirs > _SHORTEST:
            return theirs / ours
    return None


def _least_seconds(runner: Runner, seed: int) -> list[float]:
    arguments, memory = runner.arguments(runner.fxjit, seed, _LENGTH)
    starts, end = [x.copy() for x in memory], perf_counter() + _SECONDS

    def once(function: Any) -> float:
        for x, start in zip(memory, starts, strict=True):
            x[...] = start
        began = perf_counter()
        function(*arguments)
        return perf_counter() - began

    def rounds() -> Iterator[tuple[float, float]]:
        yield from ((once(runner.jit), once(runner.njit)) for _ in range(3))
        while perf_counter() < end:
            yield once(runner.jit), once(runner.njit)

    return list(map(min, zip(*rounds(), strict=True)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", type=int, nargs="?", default=300)
    parser.add_argument("first", type=int, nargs="?", default=0, help="seed")
    given = parser.parse_args()
    seeds = tqdm(range(given.first, given.first + given.count), disable=None)
    found = sorted((x, seed) for seed in seeds if (x := speedup(runner_for(seed))))
    ratios = [x for x, _ in found]
    print(f"{len(found)} loops ran, at {geometric_mean(ratios):.2f}× @njit in the geometric mean")
    print(f"{sum(x < 0.9 for x in ratios)} were below 0.9×. The slowest, by seed:")
    print(", ".join(f"{seed}: {x:.2f}×" for x, seed in found[:_SHOWN]))


if __name__ == "__main__":
    main()
