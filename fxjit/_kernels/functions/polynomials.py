"""A function on [0, 1] as a table of polynomials, of the lowest degree that is precise enough.

A row is the Taylor series about its point, shortened by Chebyshev's economisation, in t = ±1 at
half a row's distance. The error is at most 1 unit for what was dropped, 1/2 for rounding each
coefficient, and 2 for each step of Horner's rule (t cut short, and the product floored).
"""

from collections.abc import Callable, Iterator
from functools import cache
from itertools import islice

from fxjit._ir import Int, Table, signed_bits, wrap

GRID = 1 << 10  # rows stand at multiples of 1 / GRID

# From a point and `bits`: f, f', f''/2, ... at point / GRID, each times 2^bits and below 100.
Taylor = Callable[[int, int], Iterator[int]]

_GUARD = 24


class Polynomials:
    def __init__(self, taylor: Taylor, precision: int, index_bits: int = 8) -> None:
        self.index_bits = index_bits
        terms = (precision + _GUARD) // (index_bits + 1) + 2
        rows = [
            [
                a >> (index_bits + 1) * k
                for k, a in enumerate(islice(taylor(i, precision + _GUARD), terms))
            ]
            for i in range(0, GRID + 1, GRID >> index_bits)
        ]
        dropped = 1 << (_GUARD - 8)  # the series' tail, and the noise in its terms
        while len(rows[0]) > 2:
            degree = len(rows[0]) - 1
            dropped += (max(abs(row[-1]) for row in rows) >> (degree - 1)) + terms
            if dropped > 1 << _GUARD:
                break
            lower = _chebyshev(degree)[:-1]
            rows = [
                [a - (row[-1] * c >> (degree - 1)) for a, c in zip(row, lower, strict=False)]
                for row in rows
            ]
        self.table = Table([[(a + (1 << (_GUARD - 1))) >> _GUARD for a in row] for row in rows])
        self.degree = len(rows[0]) - 1
        self.error = (5 * self.degree + 4) // 2
        # Horner's accumulator is at most the sum of the coefficients that it has taken in.
        sizes = [max(-low, high) + 2 for low, high in self.table.ranges]
        self._steps = [(k, signed_bits(sum(sizes[k + 1 :]))) for k in reversed(range(self.degree))]

    def __call__(self, u: Int, u_bits: int) -> Int:
        """f(u / 2^u_bits) times 2^precision, to within `error` units."""
        t_bits = u_bits - self.index_bits
        row, t = self.table[(u + (1 << (t_bits - 1))) >> t_bits], wrap(u, t_bits)
        total = row[-1]
        for k, total_bits in self._steps:
            kept = min(t_bits, max(total_bits, 32))
            total = row[k] + (total * (t >> (t_bits - kept)) >> (kept - 1))
        return total


polynomials = cache(Polynomials)


@cache
def _chebyshev(degree: int) -> list[int]:
    """The coefficients of T_degree, lowest first."""
    if degree < 2:
        return [0] * degree + [1]
    doubled, before = [0, *(2 * c for c in _chebyshev(degree - 1))], _chebyshev(degree - 2)
    return [a - b for a, b in zip(doubled, [*before, 0, 0], strict=True)]
