"""Random kernels, formats and ranges: no run may leave what `prove` says of it.

The runs are watched by `profile`. In a format of up to 8 bits, the drawn value takes every one.
"""

import io
import itertools
import math
import random
from collections.abc import Callable, Iterator
from contextlib import ExitStack, redirect_stdout
from functools import partial, partialmethod
from time import monotonic
from typing import Any
from unittest import mock

import numba
import numpy as np

import fxjit as fx
from fuzz.programs import writing
from fuzz.programs.bounded import BlockWriter, BoundedWriter
from fuzz.programs.language import HEADER, LanguageWriter
from fuzz.programs.portable import PortableWriter
from fuzz.programs.running import Program, Runner, run_source
from fuzz.programs.structs import StructWriter
from fuzz.targets import language, structs
from fuzz.targets.common import Case, Layout, both
from fuzz.targets.programs import SECONDS_A_FORMAT, any_layout, simpler
from fxjit._analysis import prove as prover
from fxjit._analysis.check.space import INTS, Argument
from fxjit._analysis.prove import walking
from fxjit._analysis.prove.analysing import Subject
from fxjit._analysis.prove.inputs import Draw, Inputs
from fxjit._analysis.prove.resuming import Resumption
from fxjit._numba.errors import CannotCompile
from fxjit.testing import profile, prove

__all__ = ["SECONDS_A_FORMAT", "check", "draw", "simpler"]

_RUNS, _CALLS, _SECONDS, _MOST_WORK = 40, 60, 1.5, 200_000

Fresh = Callable[[], list[Any]]  # makes the arguments anew, so that no run rests on prove's copies


def draw(data: bytes, layout: Layout) -> Case:
    chance = random.Random(data + str(layout).encode())
    seed, layouts = chance.getrandbits(64), [any_layout(chance), any_layout(chance)]
    if chance.random() < 0.75:
        bits = chance.choice([8, 8, 16, 32, 32, 64])
        whole = chance.choice([bits // 2, bits // 2, 3, bits - 2])
        layouts[0] = (whole, bits - whole, *layouts[0][2:4], True)
    writers: list[Any] = [writing.Writer(seed, True), PortableWriter(seed, False, True)]
    writers += LanguageWriter(seed), StructWriter(seed), BlockWriter(seed), BlockWriter(seed)
    writer = chance.choice([*writers, *[BoundedWriter(seed)] * 7])
    return (writer.program(), *layouts, chance.getrandbits(32)), []


def check(what: tuple[Any, ...], _: list[int]) -> str:
    """Returns the verdict."""
    chance, Q = random.Random(what[-1]), both(what[1])[0]
    is_whole = what[0].startswith((HEADER, StructWriter.header))
    make = _whole if is_whole else _small if "(x, k, a, s, c)" in what[0] else _general
    kernel, fresh = make(what, chance)
    is_blocks = BlockWriter.FIRST in what[0]
    forever, allowed = is_blocks or chance.random() < 0.4, [Q] * (chance.random() < 0.25)
    with ExitStack() as stack:
        stack.enter_context(mock.patch.object(walking, "_MOST_UNROLLED", chance.choice([0, 3, 99])))
        stack.enter_context(mock.patch.object(prover.analysing, "_MOST_PARTS", 8))
        if forever or chance.random() < 0.8:  # the search takes most of the time
            stack.enter_context(mock.patch.object(prover, "_counterexample", lambda *_: None))
        # Otherwise only a proof that needs it would resume.
        options = {"resumption": Resumption()} if is_blocks else {"most_work": _MOST_WORK}
        analysed = partialmethod(Subject.analysed, **options)
        stack.enter_context(mock.patch.object(Subject, "analysed", analysed))
        try:
            proof = prove(kernel, *fresh(), allow_overflow=allowed, forever=forever)
        except (CannotCompile, ValueError) as error:
            assert any(x in str(error) for x in (*language.MAY_REFUSE, "writes to none")), error
            return "refused"
    inputs = Inputs(fresh())
    runs = (_calls(inputs, tuple(fresh()), x) for x in _runs(inputs, chance, forever))
    lines = {(x.line, x.format): x for x in proof.lines}
    if "too much work" in repr(proof) or (proof.verdict == "fails" and not lines):
        return proof.verdict  # it says nothing of any line
    goes_wrong = _goes_wrong(kernel, runs, lines, allowed)
    assert not (goes_wrong and proof.verdict == "safe"), f"it is not safe:\n{proof}"
    if proof.verdict == "fails":
        assert _goes_wrong(kernel, [[proof.counterexample]], lines, allowed), f"it passes:\n{proof}"
    return proof.verdict


def _goes_wrong(kernel: Any, runs: Any, lines: dict[Any, Any], allowed: list[fx.Format]) -> bool:
    def run_all() -> bool:
        has_raised, deadline = False, math.inf
        for calls in runs:
            try:
                for arguments in calls:
                    if monotonic() > deadline:  # a profile of whole arrays in a nest is slow
                        return has_raised
                    kernel(*arguments)
                    deadline = min(deadline, monotonic() + _SECONDS)
            except Exception:
                has_raised = True
        return has_raised

    with redirect_stdout(io.StringIO()):
        report = profile(run_all)
    goes_wrong: bool = report.result
    for seen in report.lines:
        proved = lines.get((seen.line, seen.format))
        overflows = (
            seen.overflowed and seen.format.overflow != "modular" and seen.format not in allowed
        )
        goes_wrong |= bool(overflows)
        assert proved or any(x.low is None for x in lines.values()), f"{seen} is not in the proof"
        if proved:
            assert proved.low is None or proved.low <= seen.low, f"{seen} leaves {proved}"
            assert proved.high is None or seen.high <= proved.high, f"{seen} leaves {proved}"
            assert not (overflows and proved.verdict == "safe"), f"{seen} is not safe"
    return goes_wrong


def _range(Q: fx.Format, chance: random.Random, shape: Any = None) -> Argument:
    most = min(1 << max(Q.frac_bits + chance.randint(-3, 3), 1), Q.max.raw)
    most = chance.choice([most, most, most, Q.max.raw])
    low, high = sorted(chance.choice([-most, most, chance.randint(-most, most)]) for _ in range(2))
    return Argument(Q, max(low, Q.min.raw), max(high, Q.min.raw), shape)


def _small(what: tuple[Any, ...], chance: random.Random) -> tuple[Any, Fresh]:
    (Q, _), (W, _) = both(what[1]), both(what[2])
    one, ends = min(1 << Q.frac_bits, Q.max.raw), _range(Q, chance)
    factors = [chance.uniform(-1, 1.8), chance.uniform(0, 1), chance.uniform(-0.2, 0.2)]
    raws = {f"F{n}": min(max(int(x * one), Q.min.raw), Q.max.raw) for n, x in enumerate(factors)}
    raws |= {"K0": ends.lowest, "K1": ends.highest}
    names = {name: Q.from_raw(raw) for name, raw in raws.items()} | {
        "Q": Q,
        "W": W,
        "fx": fx,
        "np": np,
    }
    run_source(what[0], names)
    ints, length = Argument(INTS, 0, chance.randint(0, 6), None, True), chance.choice([1, 6, 7, 40])
    draws = _range(Q, chance), ints, _range(Q, chance, (length,))
    kernel = numba.njit(boundscheck=True)(names["program"])
    return kernel, lambda: [*draws, Q.zeros(3), np.zeros(1, int)]


def _whole(what: tuple[Any, ...], chance: random.Random) -> tuple[Any, Fresh]:
    """In all of portable Python, or on structs."""
    names: dict[str, Any] = {"__name__": __name__, "struct": fx.struct, "List": fx.List}
    run_source(what[0], names)
    usual = partial(structs.arguments if "World" in names else language.arguments, names, what[-1])
    ints = Argument(INTS, low := chance.randint(-2, 5), low + chance.randrange(3), None, True)
    value = _range(fx.Q16_16, chance)
    return names["program"], lambda: _replaced(usual(), {2: ints, 3: value})


def _replaced(arguments: list[Any], draws: dict[int, Argument]) -> list[Any]:
    return [draws.get(n, x) for n, x in enumerate(arguments)]


class _Unbuilt(Runner):
    length = 8

    def compile(self, chance: random.Random, as_shipped: bool) -> None:
        pass


def _general(what: tuple[Any, ...], chance: random.Random) -> tuple[Any, Fresh]:
    runner = _Unbuilt(Program(*what, checks_indices=True))  # type: ignore[misc]
    runner.is_strided = chance.random() < 0.6

    def usual() -> list[Any]:
        return runner.arguments(runner.fxjit, what[-1])[0]

    draws = {
        n: _range(x.format, chance, getattr(x, "shape", None))
        for n, x in enumerate(usual())
        if isinstance(x, fx.Fixed | fx.FixedArray) and chance.random() < 0.5
    }
    if chance.random() < 0.5:
        draws[len(usual()) - 2] = Argument(INTS, 0, 5, None, True)
    kernel = numba.njit(boundscheck=True)(runner.define(runner.fxjit))
    return kernel, lambda: _replaced(usual(), draws)


def _runs(inputs: Inputs, chance: random.Random, forever: bool) -> Iterator[list[Draw]]:
    def any_draw() -> Draw:
        def cells(x: Argument) -> Any:
            ends, size = [x.lowest, x.highest], chance.choice([1, x.size])
            raws = (chance.choice([*ends, *ends, chance.randint(*ends)]) for _ in range(size))
            return np.array(list(raws), x.format.dtype)

        return Draw(tuple(map(cells, inputs.draws)))

    for _ in range(_RUNS):
        pool, stay = [any_draw() for _ in range(chance.choice([1, 2, 9]))], chance.choice([1, 2, 5])
        yield [pool[n // stay % len(pool)] for n in range(_CALLS if forever else 1)]
    if len(inputs.draws) == 3 and all(high - low < 256 for low, high in inputs.ranges[:2]):
        every = (range(low, high + 1) for low, high in inputs.ranges[:2])
        yield from ([Draw((*x, any_draw().usual[2]))] for x in itertools.product(*every))


def _calls(inputs: Inputs, own: tuple[Any, ...], run: list[Draw]) -> Iterator[Any]:
    return (inputs.built(own, x) for x in run)
