"""The six loops of `programs.py` under `fx.jit`. Times are for an item."""

import compileall
import json
import math
import os
import platform
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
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
    yield from _against_floats(fx.Q32_32, ("at most", 1.75), ("at least", 0.8))
    for size, gain in (2**19, 1.5), (2**24, 1.7):
        yield from _two_threads(fx.Q16_16, size, gain)
    yield from held_to_avx2("bench.loops")
    for size in 8, 1_000_000:
        yield from _against_njit(fx.Q16_16, size)
    yield from _compiling(fx.Q16_16)
    yield _second_start()


def held_to_avx2(module: str) -> Iterator[Row]:
    """The rows that it gives to `print_targets`, in a new process."""
    if platform.machine() == "x86_64":
        printed = subprocess.check_output([sys.executable, "-m", module], env=os.environ | _AVX2)
        for fields in json.loads(printed):
            yield replace(row := Row(**fields), title=f"{row.title}, AVX2")


def print_targets(found: Iterator[Row]) -> None:
    print(json.dumps([asdict(row) for row in found if row.target]))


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


def _against_floats(Q: fx.Format, of_c: Target, of_floats: Target) -> Iterator[Row]:
    sides = {
        "fxjit": programs(Q, fx, fx.jit(threads=1)),
        _NJIT: programs(Q, fx, njit),
        # Python's check for a zero divisor would keep LLVM from vectorising the floats.
        _FLOATS: programs(float, math, njit(error_model="numpy")),
        _FASTMATH: programs(float, math, njit(error_model="numpy", fastmath=True)),
    }
    ratios: dict[str, list[Any]] = {_FLOATS: [], _FASTMATH: []}
    for name, program in sides["fxjit"].items():
        in_c = _in_c(name, Q, program)
        race = agreeing_race(
            {x: repeated(sides[x][name]) for x in sides} | {_C: in_c}, program.items
        )
        title = f"{Q} {name}"
        if name in ("nbody", "orbits"):
            yield race.row(title, "fxjit", _C, of_c)
        yield race.row(title, "fxjit", _NJIT, ("at least", 1))
        for peer, found in ratios.items():
            has_target = (name, Q, peer) == ("cloth", fx.Q16_16, _FLOATS)
            yield (row := race.row(title, "fxjit", peer, ("at least", 0.8) if has_target else None))
            found.append(row.ratio)
    for peer, target in (_FLOATS, of_floats), (_FASTMATH, None):
        yield Row(f"{Q} six loops, mean", peer, target, geometric_mean(ratios[peer]))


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


def _second_start() -> Row:
    readme = (Path(__file__).parents[1] / "README.md").read_text("utf-8")
    example = readme.split("```python\n")[1].split("```")[0]
    compileall.compile_dir(Path(fx.__file__).parent, quiet=1)  # as an installation does
    with tempfile.TemporaryDirectory() as folder:
        scripts = {"example": example, "numba": "import numba"}
        for name, text in scripts.items():
            Path(folder, f"run_{name}.py").write_text(text)
        run = partial(subprocess.run, check=True, capture_output=True)
        race = Race(
            {x: partial(run, [sys.executable, f"{folder}/run_{x}.py"]) for x in scripts}, 1, False
        )
    more = (race.nanoseconds("example") - race.nanoseconds("numba")) / 1e9
    return Row("the README again, less import numba", "1 s", ("at most", 1), more)


def _against_njit(Q: fx.Format, size: int) -> Iterator[Row]:
    ours, theirs = (programs(Q, fx, jit, size) for jit in (fx.jit(threads=1), njit))
    for name, program in ours.items():
        race = agreeing_race(
            {"fxjit": repeated(program), _NJIT: repeated(theirs[name])}, program.items
        )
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
    print_targets(_against_floats(fx.Q16_16, ("at most", 1.5), ("at least", 2)))
