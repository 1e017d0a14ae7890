"""Steers a kernel's inputs toward the limits of its formats.

Random inputs cancel: a filter's worst case needs every sample at full scale, with its tap's sign.
So each input is moved alone to see what that does to every operation, and then all the moves that
fill one operation are made together. For a linear kernel that is the worst case itself. For any
other, moves are then kept one by one while they help.
"""

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from fxjit._analysis.check.checker import Checker, Fullness, Problem
from fxjit._analysis.check.shrinking import shrink
from fxjit._analysis.check.space import Space

Goal = tuple[Hashable, int]  # a place in the code, and toward which end of its format
Score = tuple[float, float]  # its fullest result, and to break ties the sum of them all

_MOST_CLIMBS = 3  # toward one goal
_MUTATIONS = 1000
_SHRINKING_WORK = 600_000


class Found(Exception):
    def __init__(self, raws: list[int], problem: Problem) -> None:
        self.raws, self.problem = raws, problem


class _IsOver(Exception):
    pass


def scores(fullness: Fullness) -> dict[Goal, Score]:
    shares = defaultdict(list)
    for (place, _), share in fullness.items():
        shares[place].append(share)
    return {
        (place, side): (max(x) if side > 0 else -min(x), side * sum(x))
        for place, x in shares.items()
        for side in (1, -1)
    }


class Climber:
    def __init__(self, checker: Checker, space: Space, chance: random.Random) -> None:
        self.checker, self.space, self.chance = checker, space, chance
        self.best: dict[Goal, tuple[Score, list[int]]] = {}
        self.is_over: Callable[[], bool] = bool

    def attempt(self, raws: list[int]) -> Fullness:
        """Raises Found."""
        if self.is_over():
            raise _IsOver
        if problem := self.checker.problem(self.space.built(raws)):
            raise Found(raws, problem)
        self.note(raws, self.checker.fullness)
        return self.checker.fullness

    def note(self, raws: list[int], fullness: Fullness) -> None:
        for goal, score in scores(fullness).items():
            if goal not in self.best or score > self.best[goal][0]:
                self.best[goal] = score, raws

    def climb(self, is_over: Callable[[], bool]) -> None:
        """Raises Found."""
        self.is_over = is_over
        try:
            with suppress(_IsOver):
                self._line_up(self.space.origin)
                self._refine()
                self._wander()
                self._refine()
        finally:
            self.is_over = bool

    def shrunk(self, found: Found) -> tuple[list[int], Problem | None]:
        """It stays as it is if each try would take as long as the timeout."""
        if found.problem.hung:
            return found.raws, found.problem

        def fails(raws: list[int]) -> bool:
            return bool(self.checker.problem(self.space.built(raws)))

        most = self.checker.work + _SHRINKING_WORK
        raws = shrink(found.raws, self.space.origin, fails, lambda: self.checker.work > most)
        return raws, self.checker.problem(self.space.built(raws))

    def _moves(self, raws: Sequence[int]) -> Iterator[tuple[int, int]]:
        """To each end; and next to zero, which is the worst for a divisor."""
        for n, slot in enumerate(self.space.slots):
            smallest = (slot.inside(-1), slot.inside(1)) if slot.shape is None else ()
            yield from ((n, x) for x in {slot.lowest, slot.highest, *smallest} if x != raws[n])

    def _line_up(self, raws: list[int]) -> None:
        before = self.attempt(raws)
        gains: dict[tuple[Any, int], dict[int, tuple[float, int]]] = defaultdict(dict)
        for n, raw in self._moves(raws):
            for operation, share in self.attempt([*raws[:n], raw, *raws[n + 1 :]]).items():
                if change := share - before.get(operation, share):
                    own = gains[operation, 1 if change > 0 else -1]
                    own[n] = max(own.get(n, (0, 0)), (abs(change), raw))

        def promise(key: tuple[Any, int]) -> float:
            return key[1] * before[key[0]] + sum(gain for gain, _ in gains[key].values())

        tries: Counter[Hashable] = Counter()
        for key in sorted(gains, key=promise, reverse=True):
            tries[goal := (key[0][0], key[1])] += 1
            if tries[goal] <= 2:
                self.attempt([gains[key].get(n, (0, raw))[1] for n, raw in enumerate(raws)])

    def _refine(self) -> None:
        climbs: Counter[Goal] = Counter()
        tops: set[tuple[int, ...]] = set()  # from which every move has been tried
        while goals := [
            x
            for x, (_, raws) in self.best.items()
            if climbs[x] < _MOST_CLIMBS and tuple(raws) not in tops
        ]:
            goal = max(goals, key=lambda x: (-climbs[x], self.best[x][0]))
            climbs[goal] += 1
            start = self.best[goal][1]
            for n, raw in self._moves(start):
                raws = self.best[goal][1]
                self.attempt([*raws[:n], raw, *raws[n + 1 :]])
            if self.best[goal][1] is start:
                tops.add(tuple(start))

    def _wander(self) -> None:
        """For an extreme inside the range, or behind a test."""
        for raws in self.space.guesses(self.space.origin, self.chance):
            self.attempt(raws)
        for _ in range(_MUTATIONS):
            starts = [self.space.origin, *(raws for _, raws in self.best.values())]
            self.attempt(raws := self.chance.choice(starts))
            self.attempt(self.space.mutated(raws, self.checker.gaps, self.chance))
