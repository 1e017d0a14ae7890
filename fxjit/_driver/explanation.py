"""What `function.explain` returns."""

import linecache
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from types import CodeType
from typing import Any

from fxjit._frontend.frames import Frame
from fxjit._ir.program import Line
from fxjit._numba.running import plan_of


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
    _obstacle: str | None = None

    def __repr__(self) -> str:
        lines = (
            [f"{self.name}:", *_described(self.loops)]
            if self.loops
            else [f"{self.name} has no loop"]
        )
        if self._in_helpers:
            lines += ["in its helpers:", *_described(self._in_helpers)]
        if self._obstacle:
            lines.append(f"strict=True would refuse it: {self._obstacle}")
        return "\n".join(lines)


def explained(frame: Frame, code: CodeType) -> Explanation:
    frames = [frame]
    for caller in frames:
        frames += [x for x in caller.callees() if x not in frames]
    lines, reports = set(_lines_of(code)), [_reports(x) for x in frames]
    own = [x for x in reports[0] if x.file == code.co_filename and x.line in lines]
    others = dict.fromkeys(x for some in reports for x in some if x not in own)
    first = Line(code.co_filename, code.co_firstlineno)
    obstacle = _reason(frame.obstacle, first) if frame.obstacle else None
    return Explanation(frame.name, own, list(others), obstacle)


def _lines_of(code: CodeType) -> Iterator[int | None]:
    yield from (line for _, _, line in code.co_lines())
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _lines_of(inner)


def _reports(frame: Frame) -> list[LoopReport]:
    choices: dict[Line | None, list[Any]] = {}
    for choice in (x for part in frame.parts for x in plan_of(part).choices):
        choices.setdefault(choice.header.line, []).append(choice)
    reports = {}
    for label in sorted(frame.loops, key=frame.line):
        line = frame.line(label)
        if label in frame.loop_obstacles:
            report = LoopReport(*line, 1, False, _reason(frame.loop_obstacles[label], line))
        elif choices.get(line):
            _, lanes, is_threaded, obstacle, methods = choices[line].pop(0)
            reason = obstacle and _reason(obstacle, line)
            report = LoopReport(*line, lanes, is_threaded, reason, methods)
        else:
            report = LoopReport(*line, 1, False, f"line {line.number} is never reached")
        # A `while` with a `continue` in it is two loops to Numba.
        reports[line if frame.iterator_of(label) is None else label] = report
    return list(reports.values())


def _reason(obstacle: Any, near: Line) -> str:
    line = obstacle.line or near
    elsewhere = "" if line.file == near.file else f" of {os.path.basename(line.file)}"
    return f"line {line.number}{elsewhere} {obstacle.what}"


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
