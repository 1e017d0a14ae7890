"""The six loops of `programs.py` under `fx.jit`. Times are for an item."""

import json
import math
import os
import platform
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from statistics import geometric_mean
from time import process_time
from typing import Any

from numba import njit

import fxjit as fx
from bench.harness import Contender, Race, Row, Target, require_same_bits
from bench.native import c_function
from bench.programs import Program, programs

_FLOATS, _FASTMATH, _NJIT, _C = "float64, @njit", "float64, fastmath", "@njit", "C, intrinsics"
_AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+bmi,+bmi2,+fma,+lzcnt"}


def rows() -> Iterator[Row]:
    yield from _against_floats(fx.Q16_16, ("at most", 1.5), ("at least", 2))
    if platform.machine() == "x86_64":
        command = [sys.executable, "-m", "bench.loops"]
        for fields in json.loads(subprocess.check_output(command, env=os.environ | _AVX2)):
            yield replace(row := Row(**fields), title=f"{row.title}, AVX2")
    for size in 8, 1_000_000:
        yield from _against_njit(fx.Q16_16, size)
    yield from _compiling(fx.Q16_16)


def _repeated(program: Program, function: Callable[..., None] | None = None) -> Contender:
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


def _race(contenders: dict[str, Contender | None], items: int) -> Race:
    fixed = {name: run for name, run in contenders.items() if run and "float" not in name}
    for run in fixed.values():
        run.reset()  # type: ignore[attr-defined]
    require_same_bits({name: [x.tobytes() for x in run()] for name, run in fixed.items()})
    return Race(contenders, items, same_bits=False)


def _in_c(name: str, Q: fx.Format, program: Program) -> Contender | None:
    loop = c_function("loops.c", f"{name}{Q.int_bits + Q.frac_bits}")
    return loop and _repeated(program, lambda *xs: loop(*(x.raw for x in xs), len(xs[1])))


def _against_floats(Q: fx.Format, of_c: Target, of_floats: Target) -> Iterator[Row]:
    sides = {
        "fxjit": programs(Q, fx, fx.jit(threads=1)),
        _NJIT: programs(Q, fx, njit),
        _FLOATS: programs(float, math, njit),
        _FASTMATH: programs(float, math, njit(fastmath=True)),
    }
    ratios: dict[str, list[Any]] = {_FLOATS: [], _FASTMATH: []}
    for name, program in sides["fxjit"].items():
        in_c = _in_c(name, Q, program)
        race = _race({x: _repeated(sides[x][name]) for x in sides} | {_C: in_c}, program.items)
        title = f"{Q} {name}"
        if name in ("nbody", "orbits"):
            yield race.row(title, "fxjit", _C, of_c)
        yield race.row(title, "fxjit", _NJIT, ("at least", 1))
        for peer, found in ratios.items():
            yield (row := race.row(title, "fxjit", peer))
            found.append(row.ratio)
    for peer, target in (_FLOATS, of_floats), (_FASTMATH, None):
        yield Row(f"{Q} six loops, mean", peer, target, geometric_mean(ratios[peer]))


def _against_njit(Q: fx.Format, size: int) -> Iterator[Row]:
    ours, theirs = (programs(Q, fx, jit, size) for jit in (fx.jit(threads=1), njit))
    for name, program in ours.items():
        race = _race({"fxjit": _repeated(program), _NJIT: _repeated(theirs[name])}, program.items)
        yield race.row(f"{Q} {name}, {size:,} items", "fxjit", _NJIT, ("at least", 1))


def _compiling(Q: fx.Format) -> Iterator[Row]:
    def seconds(name: str, jit: Any) -> float:
        program = programs(Q, fx, jit, 8)[name]
        arguments, began = program.arguments(), process_time()
        program.function(*arguments)
        return process_time() - began

    for name in programs(Q, fx, njit, 8):
        turns = [(seconds(name, fx.jit), seconds(name, njit)) for _ in range(3)]
        ours, theirs = map(min, zip(*turns, strict=True))
        note = f"{ours:.2f} vs {theirs:.2f} s"
        yield Row(f"{Q} {name}, first call", _NJIT, ("at most", 2), ours / theirs, note=note)


if __name__ == "__main__":
    found = _against_floats(fx.Q16_16, ("at most", 1.5), ("at least", 2))
    print(json.dumps([asdict(row) for row in found if row.target]))
