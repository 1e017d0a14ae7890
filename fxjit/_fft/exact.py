"""The contract's own sum, for the components that no estimate decides.

An impulse or a ramp can make every component a tie, so the sums must be short then. The bins whose
number has the same power of 2 share one folding of the signal into a quarter wave, by the cosine's
symmetries. Those cosines are independent over the rationals. So at a true tie all but the first
term of the folding are zero, and zeros are skipped.
"""

from collections.abc import Callable, Sequence

from fxjit._fft.cosines import BITS, MOST_LEVELS, Cosines
from fxjit._fft.memory import WORD, Grid, new_grid
from fxjit._fft.signals import Signal
from fxjit._ir import Int, assume, maximum, minimum, negate_if, select, wrap
from fxjit._ir.structure import State, either, repeat

Put = Callable[[Int, Int, Int, Int], Int]  # from a part, a bin, its sum and a state to the next

_LONGEST = 1 << MOST_LEVELS
_NOT_YET = -1


def settle(
    signal: Signal,
    cosines: Cosines,
    marks: Grid,
    put: Put,
    state: State,
    budget: Grid | None = None,
) -> Int:
    """Each component whose mark is negative. It spoils the signal.

    It takes the terms of its sums from the one item of `budget`, and stops once that is negative.
    """
    folding = _Folding(signal, cosines)
    columns, bins = signal.transform.columns, signal.transform.shapes(signal.length)[1][0]

    def of_level(depth: Int, kept: Int) -> Sequence[Int]:
        depth = minimum(depth, MOST_LEVELS)
        levels = assume(signal.levels - depth, 0, MOST_LEVELS)

        def of_class(n: Int, kept: Int) -> Sequence[Int]:
            part, first = columns[0][0] ^ n >> 1, 1 + 2 * (n & 1)

            def of_bin(k: Int, terms: Int, kept: Int) -> Sequence[Int]:
                odd = first + 4 * k
                place = odd << depth & signal.length - 1

                def summed() -> Sequence[Int]:
                    (count,) = either(
                        terms == _NOT_YET,
                        lambda: [folding.gather(levels, part, first)],
                        lambda: [terms],
                    )
                    if budget is not None:
                        budget[0, 0] = wrap(budget[0, 0] - maximum(count - 1, 0), 64)
                    return count, put(part, place, folding.total(count, odd, levels), kept)

                is_due = (marks[part, place] < 0) & (budget is None or budget[0, 0] >= 0)
                return either(is_due, summed, lambda: (terms, kept), is_rare=True)

            count = select(levels == 0, first == 1, (bins - 1 >> depth) + 4 - first >> 2)
            terms = State(_NOT_YET, _NOT_YET, _LONGEST)
            return repeat(assume(count, 0, _LONGEST), of_bin, terms, state._replace(first=kept))[1:]

        folding.halve(levels)
        return repeat(2 * len(columns), of_class, state._replace(first=kept))

    return repeat(signal.levels + 1, of_level, state)[0]


class _Folding:
    def __init__(self, signal: Signal, cosines: Cosines) -> None:
        self.signal, self.cosines = signal, cosines
        # Each term's step, and its lower half. Words need a row for the upper half too.
        self.is_split = signal.item == WORD
        self.terms = new_grid(2 + self.is_split, (signal.length >> 2) + 1, signal.item)
        self.most = 1 << signal.transform.source.signed_bits + MOST_LEVELS + 1

    def halve(self, levels: Int) -> None:
        """Of the first 2^levels samples: the halves' sums, and after those their differences."""
        grid, half = self.signal.grid, 1 << levels >> 1

        def of_row(row: Int) -> None:
            def one(n: Int) -> None:
                a, b = grid[row, n], grid[row, n + half]
                grid[row, n], grid[row, n + half] = wrap(a + b, 64), wrap(a - b, 64)

            repeat(half, one, is_independent=True)

        repeat(2 * self.signal.pieces, of_row)

    def gather(self, levels: Int, part: Int, first: Int) -> Int:
        """The terms that are not zero, for the odd bins that are `first` modulo 4. How many."""
        half, quarter = 1 << levels >> 1, 1 << levels >> 2
        is_turned_back = (first >> 1) ^ part

        def at(row: Int, n: Int) -> Int:
            return self.signal.at(row, half + n, MOST_LEVELS)

        def keep(count: Int, n: Int, own: Int, other: Int) -> Int:
            term = own + negate_if(is_turned_back, other)
            for row, x in enumerate(
                (n, term & 2**32 - 1, term >> 32) if self.is_split else (n, term)
            ):
                self.terms[row, count] = x
            return minimum(count + (term != 0), _LONGEST)

        def advance(k: Int, count: Int) -> Sequence[Int]:
            n, other = k + 1, part ^ 1
            own = at(part, n) - at(part, half - n)
            return [keep(count, n, own, at(other, quarter + n) + at(other, quarter - n))]

        count = keep(0, 0, at(part, 0), select(quarter > 0, at(part ^ 1, quarter), 0))
        return repeat(maximum(quarter - 1, 0), advance, State(count, 0, _LONGEST))[0]

    def total(self, count: Int, odd: Int, levels: Int) -> Int:
        most = self.most << BITS

        def advance(n: Int, exact: Int) -> Sequence[Int]:
            step = assume(self.terms[0, n], 0, _LONGEST)
            term = self.terms[1, n] + (self.terms[2, n] << 32 if self.is_split else 0)
            term = assume(term, -self.most, self.most)
            return [assume(exact + term * self.cosines.at(step * odd, levels), -most, most)]

        return repeat(maximum(count, 0), advance, State(0, -most, most))[0]
