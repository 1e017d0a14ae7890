"""What `function.explain` returns."""

import dis
import linecache
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from fxjit._backends.llvm.target import target
from fxjit._frontend import Translation
from fxjit._frontend.refusals import Refusal, seen_from
from fxjit._frontend.scopes import Scope
from fxjit._frontend.source import source_of
from fxjit._ir.function import Call, Function
from fxjit._ir.program import Line
from fxjit._passes.vectorize.planning import Choice, planned
from fxjit._settings import PACKAGE

_IN_A_HELPER = "so Numba compiles this function. For lanes, move the loop into a portable helper"


@dataclass(frozen=True)
class LoopReport:
    file: str
    line: int
    lanes: int  # 1 if its own iterations run one at a time
    threaded: bool
    reason: str | None  # what holds it back
    _methods: tuple[str, ...] = field(default=(), repr=False, compare=False)


@dataclass(frozen=True, repr=False)
class Explanation:
    name: str
    loops: Sequence[LoopReport]  # the function's own, in source order
    _in_helpers: Sequence[LoopReport] = ()
    _refusal: str | None = None

    def __repr__(self) -> str:
        lines = (
            [f"{self.name}:", *_described(self.loops)]
            if self.loops
            else [f"{self.name} has no loop"]
        )
        if self._in_helpers:
            lines += ["in its helpers:", *_described(self._in_helpers)]
        if self._refusal:
            lines.append(f"strict=True would refuse it: {self._refusal}")
        return "\n".join(lines)


def of_portable(translation: Translation) -> Explanation:
    scope, choices = translation.scope, _choices([translation.function])
    own = []
    for loop in sorted(_loops_of(scope), key=lambda x: (x.lineno, x.col_offset)):
        line = Line(scope.source.file, loop.lineno)
        is_gone = LoopReport(*line, 1, False, f"line {line.number} is unrolled, or never reached")
        own.append(_report(choices.pop(loop)) if loop in choices else is_gone)
    return Explanation(scope.name, own, _in_helpers(choices))


def of_refused(function: Any, refusal: Refusal, helpers: Sequence[Function]) -> Explanation:
    code, source = function.__code__, source_of(function)
    if source:
        numbers = [x.lineno for x in _loops_of(Scope(source.tree, source))]
    else:
        numbers = [x.positions.lineno for x in dis.get_instructions(code) if x.opname == "FOR_ITER"]  # type: ignore[union-attr]
    lines = [Line(code.co_filename, x) for x in sorted(numbers)]
    loops = [LoopReport(*x, 1, False, f"{refusal.reason(x)}, {_IN_A_HELPER}") for x in lines]
    return Explanation(function.__name__, loops, _in_helpers(_choices(list(helpers))), str(refusal))


def _loops_of(scope: Scope) -> Iterator[Any]:
    yield from scope.loops
    for inner in scope.inner.values():
        yield from _loops_of(inner)


def _choices(functions: list[Function]) -> dict[Any, Choice]:
    """By statement. One that is compiled more than once counts where it has the most lanes."""
    found: dict[Any, Choice] = {}
    for function in functions:
        calls = (x for block in function.blocks for x in block.body if isinstance(x, Call))
        functions += dict.fromkeys(
            x.function for x in calls if x.function.blocks and x.function not in functions
        )
        for choice in planned(function, target().register_lanes).choices:
            if choice.lanes > getattr(found.get(choice.header.statement), "lanes", 0):
                found[choice.header.statement] = choice
    return found


def _in_helpers(choices: dict[Any, Choice]) -> list[LoopReport]:
    written = (
        x for loop, x in choices.items() if x.header.line and x.header.line.number == loop.lineno
    )
    return [x for x in dict.fromkeys(map(_report, written)) if not x.file.startswith(PACKAGE)]


def _report(choice: Choice) -> LoopReport:
    line, obstacle = choice.header.line, choice.obstacle
    assert line
    reason = f"{seen_from(line, obstacle.line or line)} {obstacle.what}" if obstacle else None
    return LoopReport(*line, choice.lanes, choice.is_threaded, reason, choice.methods)


def _described(loops: Sequence[LoopReport]) -> Iterator[str]:
    for loop in loops:
        source = linecache.getline(loop.file, loop.line).strip()
        yield f"  {os.path.basename(loop.file)}, line {loop.line}: {source}".rstrip(": ")
        threads = ", on threads when it is long" * loop.threaded
        yield (
            f"    {loop.lanes} lanes{threads}"
            if loop.lanes > 1
            else f"    one at a time{threads}: {loop.reason}"
        )
        yield from (f"    {method}" for method in loop._methods)
