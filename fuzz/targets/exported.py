"""Random programs as exported C, under the sanitizers, against `fx.jit` and the oracle."""

import random
import re
from contextlib import ExitStack
from importlib.util import find_spec
from tempfile import TemporaryDirectory
from typing import Any

import fxjit as fx
from fuzz.programs.running import Program, Runner, run_source
from fuzz.programs.writing import PARAMETERS
from fuzz.targets import portable, programs, untidy
from fuzz.targets.common import Case, Layout
from fuzz.targets.programs import SECONDS_A_FORMAT, simpler
from fuzz.toolchains import TOOLCHAINS, loaded_with

__all__ = ["SECONDS_A_FORMAT", "check", "draw", "simpler"]

_WITH_ITS_LENGTH = f"function = lambda {PARAMETERS}: program({PARAMETERS.removesuffix('n')}len(a))"
_RENAMED = "x0", "x1", "x2", "best", "last", "tally", "kept"
# Names that the generator, or a header of C's, has too.
_AWKWARD = """t4 t5 t9 n_2 status scratch overflowed result result_2 held owner skips done table_2
    series K0_2 fx_block fx_product FX_RARELY FUZZED_SCRATCH fuzzed_program user_program arg_a out0
    NULL int32_t INT32_MAX size_t memset near I M_PI errno linux defined switch _Bool""".split()  # noqa: SIM905


def draw(data: bytes, layout: Layout) -> Case:
    target: Any = random.Random(data).choice([portable, portable, programs, untidy])
    (source, *rest), seeds = target.draw(data, layout)
    return (_with_awkward_names(source, random.Random(data)), *rest), seeds


def _with_awkward_names(source: str, chance: random.Random) -> str:
    free = [x for x in _AWKWARD if not re.search(rf"\b{x}\b", source)]
    names = dict(zip(_RENAMED, chance.sample(free, len(_RENAMED)), strict=True))
    return re.sub(r"(?<![.\w])\w+", lambda x: names.get(x[0], x[0]), source)


def check(what: tuple[Any, ...], seeds: list[int]) -> None:
    if (program := Program(*what)).is_portable:
        with ExitStack() as stack:
            runner = _Runner(program, stack)
            for seed in seeds:
                runner.check(seed)


class _Runner(Runner):
    may_overlap = False

    def __init__(self, program: Program, stack: ExitStack) -> None:
        self.stack = stack
        super().__init__(program._replace(is_for_njit=False))

    def compile(self, chance: random.Random, as_shipped: bool) -> None:
        self.length, self.threads, self.ways = chance.choice([1, 4, 9, 25, 64]), 1, {}
        if chance.random() < 0.3:  # the other targets hold it to the oracle, and it is slow
            super().compile(chance, as_shipped=True)
        checks = self.program.checks_indices or chance.random() < 0.7
        export = fx.Export("fuzzed", boundscheck=checks, checks=self.program.checks)
        names = {"program": fx.jit(self.define(self.fxjit))}
        run_source(_WITH_ITS_LENGTH, names, "<with its length>")
        function = names["function"]
        try:
            export.add(function, *self.arguments(self.fxjit, 0)[0], name="program")
        except ValueError as error:  # as for the slices from and up to an argument, joined
            assert "the examples do not fix" in str(error) and "[k:]" in self.program.source, error
            return
        if chance.random() < 0.2 and find_spec("ziglang"):
            export.write(self.stack.enter_context(TemporaryDirectory()), wasm=True)  # which links
        installed = [name for name, x in TOOLCHAINS.items() if x.is_installed]
        name = chance.choice([*installed, *(x for x in installed * 2 if "sanitized" in x)])
        self.ways[name] = self.stack.enter_context(loaded_with(export, TOOLCHAINS[name])).program
