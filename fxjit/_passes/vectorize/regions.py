"""Blocks that are each run once, in order, whether control comes to them or not.

Whether it does, and what a block's parameters then hold, are both read off the blocks before it as
one would read a decision diagram.
"""

from collections.abc import Callable
from functools import partial
from itertools import takewhile
from typing import Any

from fxjit._ir.function import Edge
from fxjit._ir.node import Int, same
from fxjit._ir.primitives import select

Ways = list[tuple[Int, Edge]]  # the first whose condition holds is taken; the last, if none does


class Region:
    """The ways out of each block that has been run, from `entry` on."""

    def __init__(self, entry: int, ways: Ways) -> None:
        self.entry = entry
        self.ways: dict[int, Ways] = {}
        self.arrivals: dict[int, list[int]] = {}  # the blocks that lead to each
        self.dominators, self.masks = {entry: entry}, dict[int, Int]({entry: 1})
        self.add(entry, ways)

    def add(self, position: int, ways: Ways) -> None:
        self.ways[position] = ways
        for _, edge in ways:
            self.arrivals.setdefault(edge.target, []).append(position)

    def exits(self) -> list[int]:
        return sorted(self.arrivals.keys() - self.ways.keys())

    def comes_to(self, target: int) -> Int:
        if target not in self.arrivals:
            return 0
        start = self._dominator(target)
        mask: Int = self.masks[start] & self._decide(start, lambda edge: int(edge.target == target))
        if target != self.entry:
            self.dominators[target], self.masks[target] = start, mask
        return mask

    def arguments_at(self, target: int) -> list[Int]:
        edges = [x for n in self.arrivals[target] for _, x in self.ways[n] if x.target == target]

        def at(n: int, edge: Edge) -> Int | None:
            return edge.arguments[n] if edge.target == target else None

        start = self._dominator(target)
        return [
            column[0]
            if all(same(x, column[0]) for x in column)
            else self._decide(start, partial(at, n))
            for n, column in enumerate(zip(*(x.arguments for x in edges), strict=True))
        ]

    def _dominator(self, target: int) -> int:
        a, *others = self.arrivals[target]
        for b in others:
            while a != b:
                a, b = min(a, b), self.dominators[max(a, b)]
        return a

    def _decide(self, start: int, at: Callable[[Edge], Int | None]) -> Any:
        """`at` gives the outcome at each open edge, or None where it does not matter."""
        found: dict[int, Int | None] = {}
        for position in takewhile(lambda n: n >= start, reversed(self.ways)):
            outcome = None
            for condition, edge in reversed(self.ways[position]):
                taken = found[edge.target] if edge.target in found else at(edge)
                if taken is not None:
                    outcome = taken if outcome is None else select(condition, taken, outcome)
            found[position] = outcome
        return found[start]
