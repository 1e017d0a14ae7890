"""Random programs as exported C, under the sanitizers, against `fx.jit` and the oracle."""

import random
from contextlib import ExitStack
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


def draw(data: bytes, layout: Layout) -> Case:
    target: Any = random.Random(data).choice([portable, portable, programs, untidy])
    return target.draw(data, layout)  # type: ignore[no-any-return]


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
        installed = [name for name, x in TOOLCHAINS.items() if x.is_installed]
        name = chance.choice([*installed, *(x for x in installed * 2 if "sanitized" in x)])
        self.ways[name] = self.stack.enter_context(loaded_with(export, TOOLCHAINS[name])).program
