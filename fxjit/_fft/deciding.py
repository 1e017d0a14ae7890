"""From signals to the nearest values of their transforms."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from fxjit._backends.llvm.target import target
from fxjit._fft import cosines, exact
from fxjit._fft.estimates import Estimator, by_floats, by_integers
from fxjit._fft.memory import ON_LANES, Grid, Stored, natively, new_grid
from fxjit._fft.native import calling
from fxjit._fft.native.direct import Direct, Layout
from fxjit._fft.rounding import Rounding
from fxjit._fft.signals import Signal, Transform
from fxjit._ir import Int, bit_length, clip, maximum, minimum, select
from fxjit._ir.program import INT64
from fxjit._ir.recording import current
from fxjit._ir.structure import MOST_COUNT, State, either, repeat

NOWHERE = MOST_COUNT

_FIRST = State(NOWHERE)  # the position of the first result that does not fit
_DONE = 3  # as a stage
_MOST_TERMS = 4  # for each sample, that the exact sums may take before a finer estimate is quicker


class Decider:
    """For signals of 2^levels samples. If it `reports`, it looks for results that do not fit."""

    def __init__(self, transform: Transform, levels: Int, uses_floats: bool, reports: bool) -> None:
        self.transform, self.levels, self.reports = transform, levels, reports
        self.twiddles: Any = None
        self.bins, self.width = transform.shapes(1 << levels)[1]
        if uses_floats:
            self.cosines, self.twiddles = cosines.of_this_process(self._table_levels)
        elif isinstance(levels, int) and current.get():
            self.cosines = cosines.constant(max(levels, cosines.FEWEST_LEVELS))
        else:
            self.cosines = cosines.computed(self._table_levels)

    @property
    def _table_levels(self) -> Int:
        return maximum(self.levels, cosines.FEWEST_LEVELS)

    def run(self, source: Any, out: Any) -> Int:
        """One signal. It gives the position of the first result that does not fit."""
        if self.twiddles is None or self.transform.kind == "irfft":
            return self._carefully(source, out)
        if max(source.array.item.bits, out.array.item.bits) > 32:
            return self._carefully(source, out)
        is_long = self.levels >= cosines.FEWEST_LEVELS
        (is_done,) = either(is_long, lambda: self._at_once(source, out), lambda: [0])
        return either(is_done == 0, lambda: [self._carefully(source, out)], lambda: [NOWHERE])[0]

    def _at_once(self, source: Stored, out: Stored) -> Any:
        """Most narrow signals have no component in doubt, and need no more than this."""
        transform, (low, high), beyond = self.transform, self.transform.limits, self.reports / 2
        layout = Layout(
            *(source.array.item, transform.source.bits),
            *(transform.kind == "rfft", transform.kind == "ifft"),
            *(out.array.item, (low - beyond, high + beyond)),
        )
        arrays = [x.array for x in (source, out, *(new_grid(2, 1 << self.levels) for _ in (0, 1)))]
        return natively(
            "transform",
            calling.transform(Direct, layout),
            1,
            *(x.address for x in arrays),
            *(self.twiddles, self.levels, transform.shift(self.levels)),
            *(x.owner for x in arrays),
        )

    def _carefully(self, source: Grid, out: Grid) -> Int:
        """Where the exact sums would take long, it starts again with a finer estimate."""
        signal = Signal(self.transform, self.levels)
        size, weight = signal.load(source)
        estimators = self._estimators(signal, size, weight)
        marks, budget = new_grid(2, signal.length), new_grid(1, 1)
        growth: Int = size + self.levels + self.transform.shift(self.levels)
        quick, last = estimators[0], len(estimators) - 1

        def estimated(stage: Int, lowest: int = 0) -> Sequence[Int]:
            def own() -> Sequence[Int]:
                estimator = estimators[lowest]
                grid = marks if estimator is quick else new_grid(estimator.rows, signal.length)
                estimator.run(grid)
                return self._rounded(estimator, estimator.bits - growth, grid, marks, out)

            return either(
                lowest == last or stage == lowest, own, partial(estimated, stage, lowest + 1)
            )

        def all_marked() -> Sequence[Int]:
            repeat(signal.length << 1, lambda n: marks.__setitem__((n & 1, n >> 1), -1))
            return -1, NOWHERE

        def settled(stage: Int, first: Int) -> Sequence[Int]:
            is_last = (stage == last) | (self.levels < cosines.FEWEST_LEVELS)
            budget[0, 0] = select(is_last, MOST_COUNT, _MOST_TERMS * signal.length)
            put, state = partial(self._put, out), _FIRST._replace(first=first)
            first = exact.settle(signal, self.cosines, marks, put, state, budget)
            either(is_over := budget[0, 0] < 0, lambda: signal.load(source) and None)
            return select(is_over, minimum(stage + 1, last), _DONE), first

        def attempt(stage: Int) -> Sequence[Int]:
            is_open, first = either(
                self.levels < cosines.FEWEST_LEVELS, all_marked, partial(estimated, stage), True
            )
            return either(is_open < 0, partial(settled, stage, first), lambda: (_DONE, first), True)

        def advance(_: Int, stage: Int, first: Int) -> Sequence[Int]:
            return either(stage == _DONE, lambda: (stage, first), partial(attempt, stage))

        # Then no more than a few components are expected to stay undecided.
        is_enough = bit_length(quick.error) + self.levels <= quick.bits - growth
        return repeat(len(estimators), advance, State(is_enough ^ 1, 0, _DONE), _FIRST)[1]

    def _estimators(self, signal: Signal, size: Int, weight: Int) -> list[Estimator]:
        """From the quickest to the finest that any signal of this format can need."""
        found = [
            by_floats(signal, size, weight, self.twiddles, limbs)
            if self.twiddles is not None and (limbs == 1 or target().has_fused_products)
            else by_integers(signal, size, self.cosines, limbs)
            for limbs in (1, 2)
        ]
        finest, most = by_integers(signal, size, self.cosines, 2), cosines.MOST_LEVELS
        growth = self.transform.source.bits + most + self.transform.shift(most)
        return found + [finest] * (found[1].bits < min(finest.bits, growth + most))

    def _rounded(
        self, estimator: Estimator, guard: Int, grid: Grid, marks: Grid, out: Grid
    ) -> Sequence[Int]:
        rounding, columns = (
            Rounding(estimator, guard, self.transform.limits),
            self.transform.columns,
        )

        def advance(n: Int, is_open: Int, first: Int) -> Sequence[Int]:
            estimates = [estimator.pieces(grid, part, n) for part, _ in columns]
            for (part, column), x in zip(columns, estimates, strict=True):
                own = (
                    rounding.of_any(x) if estimator.low_bits else rounding.of_close(x, self.reports)
                )
                out[n, column], marks[part, n] = own.raw, own.mark
                is_open |= own.mark
                first = self._noted(first, own.overflows, n, column)
            return is_open, first

        return repeat(self.bins, advance, State(0, *INT64), _FIRST, **ON_LANES)

    def _put(self, out: Grid, part: Int, n: Int, total: Int, first: Int) -> Int:
        dropped = cosines.BITS + 3 - self.transform.shift(self.levels)  # which is then above 0
        nearest = (total << 3 >> dropped - 1) + 1 >> 1
        column = part ^ self.transform.columns[0][0]
        out[n, column] = inside = clip(nearest, *self.transform.limits)
        return self._noted(first, inside != nearest, n, column)

    def _noted(self, first: Int, is_out: Int, n: Int, column: Int) -> Int:
        if not self.reports:
            return first
        return minimum(first, select(is_out, n * self.width + column & MOST_COUNT, NOWHERE))
