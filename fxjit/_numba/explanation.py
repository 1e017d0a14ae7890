"""What `function.explain` returns."""

import linecache
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class LoopReport:
    file: str
    line: int
    lanes: int  # 1 if its own iterations run one at a time
    threaded: bool
    reason: str | None  # what holds it back


@dataclass(frozen=True, repr=False)
class Explanation:
    name: str
    loops: Sequence[LoopReport]  # the function's own, in source order
    _in_helpers: Sequence[LoopReport] = ()

    def __repr__(self) -> str:
        lines = (
            [f"{self.name}:", *_described(self.loops)]
            if self.loops
            else [f"{self.name} has no loop"]
        )
        if self._in_helpers:
            lines += ["in its helpers:", *_described(self._in_helpers)]
        return "\n".join(lines)


def _described(loops: Sequence[LoopReport]) -> Iterator[str]:
    for loop in loops:
        source = linecache.getline(loop.file, loop.line).strip()
        yield f"  {os.path.basename(loop.file)}, line {loop.line}: {source}".rstrip(": ")
        threads = ", on threads" * loop.threaded
        yield (
            f"    {loop.lanes} lanes{threads}"
            if loop.lanes > 1
            else f"    one at a time{threads}: {loop.reason}"
        )
