"""What a whole program waits for: its first call, and each later one.

A first call is timed in a new process: `python -m bench.compiling PROGRAM COMPILER`.
"""

import compileall
import math
import re
import statistics
import subprocess
import sys
import tempfile
from collections import namedtuple
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
from numba import njit

import fxjit as fx
from bench import siege
from bench.harness import Race, Row, Target
from bench.programs import programs
from fuzz.programs.running import run_source

Q = fx.Q16_16
JIT, UNCHECKED, NJIT, FLOAT = "fx.jit", "checks=False", "@njit", "float64, @njit"
GAME = "a whole game"
_IFS = 100, 1250
_ROUNDS, _TICKS = 3, 300
_EDIT = 'Q("0.9")', 'Q("0.8")'
_CACHED_CALL = """
import time
import fxjit as fx
step, world = define(fx.Q16_16, fx, fx.jit(cache=True, threads=1)), new_world(fx.Q16_16)
began = time.perf_counter()
step(world, np.zeros((PLAYERS, 3), np.int64))
print(time.perf_counter() - began)
"""


def _loop(*lines: str) -> list[str]:
    return ["for i in range(len(a0)):", *(f"    {line}" for line in lines)]


def _heavy(count: int) -> list[str]:
    steps = (f"x = fx.sin(x) / (C + {n})" for n in range(count // 2))
    return _loop("x = a1[i]", *steps, "a0[i] = x")


# The body of a function of arrays a0, a1, ..., and how many it takes.
_GROWING = {
    "16 + 16 arrays": (_loop(*(f"a{n}[i] = a{n + 16}[i] * C + {n}" for n in range(16))), 32),
    "32 written arrays": (_loop(*(f"a{n}[i] = a{n}[i] * C + {n}" for n in range(32))), 32),
    "a 300-way elif": (
        _loop(*(f"{'el' * bool(n)}if a1[i].raw == {n}: a0[i] *= C + {n}" for n in range(300))),
        2,
    ),
    "40 Q32.32 / and sin": (_heavy(40), 2),
    "500 Q32.32 / and sin": (_heavy(500), 2),
}
_SMALL = {
    "a[i] += vector": (["m = a0.reshape(-1, 4)", "for i in range(len(m)): m[i] += a1[:4]"], 2),
    **{f"{n} ifs": ([f"if a0[{k % 7}] > {k}: a0[0] *= C" for k in range(n)], 1) for n in _IFS},
    "argsort": (["return a0.argsort()"], 1),
}


def rows() -> Iterator[Row]:
    yield from _first_calls(GAME, JIT, FLOAT, ("at most", 0.33))
    yield from _edits()
    yield _growth()
    yield from _ticks(Q, 2)
    yield from _ticks(fx.Q32_32, 1)
    for name in _GROWING:
        yield from _first_calls(name, JIT, NJIT, ("at most", 2), with_memory=True)
    for name in (x for x in _SMALL if "ifs" not in x):
        for compiler in JIT, NJIT:
            seconds = _in_a_new_process(name, compiler)[0]
            yield Row(f"{name}, first call, {compiler}", "1 s", ("at most", 1), seconds)
    for name in programs(Q, fx, njit, 8):
        yield from _first_calls(name, JIT, NJIT, ("at most", 2))
    yield _second_start()
    yield from _calls()
    yield from _small_products()


def _first_calls(
    name: str, ours: str, peer: str, target: Target, with_memory: bool = False
) -> Iterator[Row]:
    runs = [
        [_in_a_new_process(name, x) for x in (ours, peer)]
        for _ in range(1 if with_memory else _ROUNDS)
    ]
    ratio, note = statistics.median(a[0] / b[0] for a, b in runs), "{:.2f} vs {:.2f} s"
    yield Row(
        f"{name}, first call", peer, target, ratio, note=note.format(*(x[0] for x in runs[0]))
    )
    if with_memory:
        yield Row(
            f"{name}, compiling", peer, target, runs[0][0][1] / runs[0][1][1], measure="memory"
        )


def _growth() -> Row:
    few, many = (_in_a_new_process(f"{n} ifs", JIT)[0] / n for n in _IFS)
    return Row(
        f"{_IFS[1]} ifs, compiling, for each", f"{_IFS[0]} ifs", ("at most", 1.5), many / few
    )


def _edits() -> Iterator[Row]:
    """Of a copy of the game, with `cache=True`."""
    text, yardstick = Path(siege.__file__).read_text("utf-8"), _in_a_new_process(GAME, FLOAT)[0]
    assert text.count(_EDIT[0]) == 1
    with tempfile.TemporaryDirectory() as folder:
        versions = {"": text, "a comment": f"# new\n{text}", "an edit": text.replace(*_EDIT)}
        for name, version in versions.items():
            Path(folder, "siege.py").write_text(version + _CACHED_CALL, "utf-8")
            seconds = float(subprocess.check_output([sys.executable, "siege.py"], cwd=folder))
            if name:
                yield Row(
                    f"{GAME}, first call after {name}",
                    FLOAT,
                    ("at most", 0.15),
                    seconds / yardstick,
                )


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


def _in_a_new_process(name: str, compiler: str) -> list[float]:
    """The seconds of the first call, and the peak memory."""
    command = [sys.executable, "-m", __name__, name, compiler]
    return list(map(float, subprocess.check_output(command, cwd=Path(__file__).parents[1]).split()))


def _game(compiler: str, Q: fx.Format = Q) -> tuple[Any, siege.World]:
    if compiler == FLOAT:
        return siege.define(float, math, njit(error_model="numpy")), siege.new_world(float)
    jit = njit if compiler == NJIT else fx.jit(strict=True, threads=1, checks=compiler == JIT)
    return siege.define(Q, fx, jit), siege.new_world(Q)


def _warmed_up(compiler: str, F: fx.Format) -> Any:
    """What any first function pays for is left out."""
    jit: Any = fx.jit if compiler == JIT else njit
    jit(lambda a: a[0] * a[0])(F.zeros(1))
    return jit


def _first_call(name: str, compiler: str) -> float:
    if name == GAME:
        step, world = _game(compiler)
        call = partial(step, world, np.zeros((siege.PLAYERS, 3), np.int64))
    elif name not in _GROWING | _SMALL:
        program = programs(Q, fx, _warmed_up(compiler, Q), 8)[name]
        call = partial(program.function, *program.arguments())
    else:
        (lines, count), F = (_GROWING | _SMALL)[name], fx.Q32_32 if "Q32" in name else Q
        header = f"def program({', '.join(f'a{n}' for n in range(count))}):"
        scope: dict[str, Any] = {"C": F("1.5"), "fx": fx}
        run_source("\n    ".join([header, *lines]), scope)
        function = _warmed_up(compiler, F)(scope["program"])
        call = partial(function, *(F.zeros(100) for _ in range(count)))
    began = perf_counter()
    call()
    return perf_counter() - began


def _ticks(Q: fx.Format, target: float) -> Iterator[Row]:
    orders = np.random.default_rng(3).integers(0, 64, (_TICKS, siege.PLAYERS, 3))
    orders[:, :, 0] %= 16

    def play(step: Any, format: Any) -> Any:
        world = siege.new_world(format)
        for inputs in orders:
            step(world, inputs)
        return world.raiders.x

    plays = {
        x: partial(play, _game(x, Q)[0], float if x == FLOAT else Q)
        for x in (JIT, UNCHECKED, FLOAT)
    }
    assert np.array_equal(plays[JIT]().raw, plays[UNCHECKED]().raw)
    race = Race(plays, _TICKS, same_bits=False)
    yield race.row(f"{Q} {GAME}, a tick", JIT, FLOAT)
    yield race.row(f"{Q} {GAME}, a tick, unchecked", UNCHECKED, FLOAT, ("at least", target))


def _calls() -> Iterator[Row]:
    def six(a: Any, b: Any, c: Any, d: Any, e: Any, f: Any) -> None:
        a[0] = f[0]

    arrays = [Q.zeros(8) for _ in range(6)]
    contenders = {
        JIT: partial(fx.jit(six), *arrays),
        "ndarrays": partial(fx.jit(six), *(x.raw for x in arrays)),
    }
    yield Race(contenders, 1).row("a call with six FixedArrays", JIT, "ndarrays", ("at most", 2))
    state = namedtuple("state", "array rng")
    for name, jit in (JIT, fx.jit), (NJIT, njit):
        draw = jit(lambda state: state.rng.below(1))
        contenders = {
            name: partial(draw, state(np.zeros(4, np.int32), fx.Rng(1))),
            "a FixedArray too": partial(draw, state(Q.zeros(4), fx.Rng(1))),
        }
        title = f"a state with an Rng, {name}"
        yield Race(contenders, 1).row(title, name, "a FixedArray too", ("at most", 1.05))


def _small_products() -> Iterator[Row]:
    def products(a: Any, b: Any, out: Any) -> None:
        for n in range(len(a)):
            out[n] = a[n] @ b

    a = np.random.default_rng(5).uniform(-2, 2, (1000, 4, 4))
    floats = a, a[0].copy(), a.copy()
    values = list(map(Q.from_float, floats))
    contenders = {
        JIT: partial(fx.jit(threads=1)(products), *values),
        NJIT: partial(njit(products), *values),
        FLOAT: partial(njit(products), *floats) if find_spec("scipy") else None,
    }
    race = Race(contenders, len(a))
    for name in JIT, NJIT:
        yield race.row(f"a[n] @ b, 4 × 4, {name}", name, FLOAT, ("at least", 3))


if __name__ == "__main__":
    waited = _first_call(*sys.argv[1:])
    # getrusage would count the peak of the process that started this one.
    print(waited, *re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text()))
