"""Users' loops under `fx.jit`, with checks and without, against floats. Times are for an item."""

import json
import math
import os
import platform
import subprocess
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from statistics import geometric_mean
from typing import Any

from numba import njit

import fxjit as fx
from bench.harness import Contender, Race, Row, Target, require_same_bits
from bench.native import c_function
from bench.programs import Program, programs
from bench.textbook_programs import textbook_programs
from bench.untidy_programs import untidy_programs

SETS = {"tidy": programs, "untidy": untidy_programs, "textbook": textbook_programs}
CHECKED, UNCHECKED, FLOATS = "checked", "unchecked", "float64, @njit"
_FASTMATH, _NJIT, _C = "float64, fastmath", "@njit, modular", "C, intrinsics"
_AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+bmi,+bmi2,+fma,+lzcnt"}
_OVER_FLOATS: dict[tuple[str, str], Target] = {
    ("Q16.16 tidy", CHECKED): ("at least", 1.75),
    ("Q16.16 tidy", UNCHECKED): ("at least", 2.3),
    ("Q16.16 untidy", CHECKED): ("at least", 1.05),
    ("Q16.16 untidy", UNCHECKED): ("at least", 1.4),
    ("Q32.32 tidy", UNCHECKED): ("at least", 0.8),
    ("Q32.32 untidy", UNCHECKED): ("at least", 0.5),
}


def rows() -> Iterator[Row]:
    yield from _against_floats(fx.Q16_16)
    yield from _against_floats(fx.Q32_32)
    if platform.machine() == "x86_64":
        printed = subprocess.check_output([sys.executable, "-m", __name__], env=os.environ | _AVX2)
        for fields in json.loads(printed):
            yield replace(row := Row(**fields), title=f"{row.title}, AVX2")
    for size, gain in (2**19, 1.5), (2**24, 1.7):
        yield from _two_threads(fx.Q16_16, size, gain)
    for size in 8, 1_000_000:
        yield from _against_njit(fx.Q16_16, size)


def modular(Q: fx.Format) -> fx.Format:
    """With the bits that `checks=False` gives, for a peer that has no such option."""
    return fx.Format(Q.int_bits, Q.frac_bits, overflow="modular")


def repeated(program: Program, function: Callable[..., object] | None = None) -> Contender:
    """Each call starts from the same numbers, in the same memory."""
    arguments, run = program.arguments(), function or program.function
    memory = [getattr(x, "raw", x) for x in arguments]
    starts = [x.copy() for x in memory]
    run(*arguments)
    changed = [(x, y) for x, y in zip(memory, starts, strict=True) if (x != y).any()]

    def reset() -> None:
        for x, start in changed:
            x[...] = start

    def contender() -> list[Any]:
        run(*arguments)
        return memory

    contender.reset = reset  # type: ignore[attr-defined]
    return contender


def agreeing_race(contenders: dict[str, Contender | None], items: int) -> Race:
    fixed = {name: run for name, run in contenders.items() if run and "float" not in name}
    for run in fixed.values():
        run.reset()  # type: ignore[attr-defined]
    require_same_bits({name: [x.tobytes() for x in run()] for name, run in fixed.items()})
    return Race(contenders, items, same_bits=False)


def _in_c(name: str, Q: fx.Format, program: Program) -> Contender | None:
    loop = c_function("loops.c", f"{name}{Q.int_bits + Q.frac_bits}")
    assert not loop or len(program.arguments()[1]) % 32 == 0, "loops.c would overrun its arrays"
    return loop and repeated(program, lambda *xs: loop(*(x.raw for x in xs), len(xs[1])))


def _races(Q: fx.Format, define: Callable[..., dict[str, Program]]) -> Iterator[tuple[str, Race]]:
    sides = {
        CHECKED: define(Q, fx, fx.jit(threads=1)),
        UNCHECKED: define(Q, fx, fx.jit(threads=1, checks=False)),
        _NJIT: define(modular(Q), fx, njit),
        # Python's check for a zero divisor would keep LLVM from vectorising the floats.
        FLOATS: define(float, math, njit(error_model="numpy")),
        _FASTMATH: define(float, math, njit(error_model="numpy", fastmath=True)),
    }
    for name, program in sides[CHECKED].items():
        contenders = {x: repeated(sides[x][name]) for x in sides} | {_C: _in_c(name, Q, program)}
        yield name, agreeing_race(contenders, program.items)


def _against_floats(Q: fx.Format) -> Iterator[Row]:
    is_narrow, every = Q is fx.Q16_16, list[Race]()
    for kind, define in SETS.items():
        races = dict(_races(Q, define))
        for name, race in races.items():
            for ours in CHECKED, UNCHECKED:
                yield race.row(f"{Q} {name}, {ours}", ours, FLOATS)
            title = f"{Q} {name}, {UNCHECKED}"
            yield race.row(title, UNCHECKED, _NJIT, ("at least", 0.9))
            if name in ("nbody", "orbits"):
                yield race.row(title, UNCHECKED, _C, ("at most", 1.5 if is_narrow else 1.75))
            if is_narrow:
                yield race.row(f"{Q} {name}, {CHECKED}", CHECKED, UNCHECKED, ("at most", 2))
        yield from _means(f"{Q} {kind}", list(races.values()), FLOATS)
        every += races.values()
    for peer in FLOATS, _FASTMATH:
        yield from _means(f"{Q} all", every, peer)
    cost = 1 / geometric_mean(x.speedup(CHECKED, UNCHECKED) for x in every)
    yield Row(f"{Q} all mean, {CHECKED}", UNCHECKED, ("at most", 1.35), cost)


def _means(title: str, races: list[Race], peer: str) -> Iterator[Row]:
    for ours in CHECKED, UNCHECKED:
        mean = geometric_mean(x.speedup(ours, peer) for x in races)
        yield Row(f"{title} mean, {ours}", peer, _OVER_FLOATS.get((title, ours)), mean)


def _two_threads(Q: fx.Format, size: int, gain: float) -> Iterator[Row]:
    """Two virtual cores can be one real one, and then C gains nothing either. Its control is two
    whole runs side by side."""
    sides = {
        x: programs(Q, fx, fx.jit(threads=n), size) for x, n in (("two", 2), ("one thread", 1))
    }
    for name in "nbody", "orbits":
        program = sides["two"][name]
        race = agreeing_race({x: repeated(sides[x][name]) for x in sides}, program.items)
        title = f"{name}, {size:,} items, two threads"
        yield race.row(title, "two", "one thread", ("at least", gain))
        alone, beside = (_in_c(name, Q, program) for _ in range(2))
        with ThreadPoolExecutor(1) as pool:

            def both(alone: Any = alone, beside: Any = beside) -> None:
                other = pool.submit(beside)
                alone()
                other.result()

            items = {"two": 2 * program.items, "one thread": program.items}
            race = Race({"two": both, "one thread": alone}, items, False) if alone else race
        yield race.row(f"{title}, in C", "two", "one thread" if alone else _C)


def _against_njit(Q: fx.Format, size: int) -> Iterator[Row]:
    ours = programs(Q, fx, fx.jit(threads=1, checks=False), size)
    for name, theirs in programs(modular(Q), fx, njit, size).items():
        contenders = {UNCHECKED: repeated(ours[name]), _NJIT: repeated(theirs)}
        race = agreeing_race(dict(contenders), theirs.items)
        yield race.row(f"{name}, {size:,} items, {UNCHECKED}", UNCHECKED, _NJIT, ("at least", 0.9))


if __name__ == "__main__":
    found = _against_floats(fx.Q16_16)
    print(json.dumps([asdict(x) for x in found if x.missed or " mean, " in x.title]))
