"""For exported code whose length is known: narrow signals in 32 bits, in place, as a chip needs.

The estimate and its error are those of `estimates.by_integers`.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from fxjit._fft import cosines, exact
from fxjit._fft.deciding import NOWHERE, Decider
from fxjit._fft.estimates import Estimator
from fxjit._fft.memory import Grid, constant_grid, new_grid
from fxjit._fft.signals import Signal, Transform
from fxjit._ir import Int, assume, select
from fxjit._ir.program import Item
from fxjit._ir.structure import State, either, repeat

_BITS = 30  # of the samples, and of the cosines' fractions
_MOST_LEVELS, _WIDEST = 12, 17
_MOST = 3 << _BITS - 1


def _guard(transform: Transform, levels: int) -> int:
    return int(_BITS - (transform.source.signed_bits - 1) - levels - transform.shift(levels))


def suits(transform: Transform, levels: int) -> bool:
    """Whether so few components stay in doubt that their exact sums cost less than wider words."""
    is_enough = (2 * levels + 2).bit_length() + levels <= _guard(transform, levels) + 3
    is_short = cosines.FEWEST_LEVELS <= levels <= _MOST_LEVELS
    return is_short and is_enough and transform.source.signed_bits <= _WIDEST


class _Signs:
    def __init__(self, grid: Grid) -> None:
        self.grid = grid

    def __getitem__(self, place: tuple[Int, Int]) -> Int:
        return self.grid[place]

    def __setitem__(self, place: tuple[Int, Int], x: Int) -> None:
        self.grid[place] = select(x < 0, -1, 0)


class ShortDecider(Decider):
    levels: int

    def run(self, source: Grid, out: Grid) -> Int:
        signal = Signal(self.transform, self.levels, Item(32, True))
        marks = _Signs(new_grid(2, self.bins, Item(8, True)))
        estimator = Estimator(_BITS, 0, 2 * self.levels + 2, self._estimate)
        signal.load(source)
        estimator.run(signal.grid)
        guard = _guard(self.transform, self.levels)
        is_open, first = self._rounded(estimator, guard, signal.grid, marks, out)

        def settled() -> Sequence[Int]:
            signal.load(source)
            put = partial(self._put, out)
            return [exact.settle(signal, self.cosines, marks, put, State(first, 0, NOWHERE))]

        return either(is_open < 0, settled, lambda: [first], is_rare=True)[0]

    def _estimate(self, grid: Grid) -> None:
        levels, length = self.levels, 1 << self.levels
        order = constant_grid([[int(f"{n:0{levels}b}"[::-1], 2) for n in range(length)]], np.int16)
        fine = cosines.on_ints(levels)
        angles = [[n - ahead for n in range(length // 2)] for ahead in (0, length // 4)]
        turns = constant_grid(
            [[fine.at(n, levels, _BITS + 1) + 1 >> 1 for n in x] for x in angles], np.int32
        )
        spare = _BITS - (self.transform.source.signed_bits - 1)

        def at(place: Int) -> list[Int]:
            return [assume(grid[part, place], -_MOST, _MOST) for part in (0, 1)]

        def swap(n: Int, other: Int) -> None:
            for place, parts in (other, at(n)), (n, at(other)):
                grid[0, place], grid[1, place] = (x << spare for x in parts)

        def start(n: Int) -> None:
            either(n <= (other := order[0, n]), partial(swap, n, other))

        def butterflies(level: Int, step: Int) -> None:
            cos, sin = (turns[row, step << levels - 1 - level] for row in (0, 1))

            def one(n: Int) -> None:
                first = assume(step + (n << level + 1), 0, length - 1)
                places = first, assume(first + (1 << level), 0, length - 1)
                (a, b), (c, d) = map(at, places)
                turned = c * cos + d * sin, d * cos - c * sin
                for place, sign in zip(places, (1, -1), strict=True):
                    for part, (x, y) in enumerate(zip((a, b), turned, strict=True)):
                        grid[part, place] = (x << _BITS) + (y if sign > 0 else -y) >> _BITS + 1

            repeat(length >> level + 1, one)

        repeat(length, start)
        repeat(levels, lambda level: repeat(1 << level, partial(butterflies, level)))
