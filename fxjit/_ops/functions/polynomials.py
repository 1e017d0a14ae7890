"""A function on [0, 1) as a table of polynomials, of the lowest degree that is precise enough.

A row is the Taylor series about its middle, shortened by Chebyshev's economisation, in t = ±1 at
half a row's distance. The error is what was dropped, 1/2 for the highest coefficient, and for each
step of Horner's rule 1 (its coefficient is rounded up, and its product down) and what cutting t
short loses.
"""

import math
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import cache
from itertools import islice

from fxjit._ir import Int, Table, signed_bits
from fxjit._ir.tables import SHORT_BITS
from fxjit._ops.spec import Spec

GRID = 1 << 10  # the middles of rows are multiples of 1 / GRID

# From a point and `bits`: f, f', f''/2, ... at point / GRID, each times 2^bits and below 100.
Taylor = Callable[[int, int], Iterator[int]]

_GUARD = 24
_COMPACT_BITS = 4  # of an index
_NARROW = 30  # bits of precision, up to which a coefficient fits 32


class Polynomials:
    def __init__(self, taylor: Taylor, precision: int, index_bits: int = 8) -> None:
        self.index_bits = index_bits = SHORT_BITS if precision <= _NARROW else index_bits
        terms = (precision + _GUARD) // (index_bits + 1) + 2
        rows = [
            [
                a >> (index_bits + 1) * k
                for k, a in enumerate(islice(taylor(i, precision + _GUARD), terms))
            ]
            for i in range(GRID >> index_bits + 1, GRID, GRID >> index_bits)
        ]
        dropped = 1 << (_GUARD - 8)  # the series' tail, and the noise in its terms
        while len(rows[0]) > 2:
            degree = len(rows[0]) - 1
            loss = (max(abs(row[-1]) for row in rows) >> (degree - 1)) + terms
            if dropped + loss > 1 << _GUARD:
                break
            lower, dropped = chebyshev(degree)[:-1], dropped + loss
            rows = [
                [a - (row[-1] * c >> (degree - 1)) for a, c in zip(row, lower, strict=False)]
                for row in rows
            ]
        half, degree = 1 << (_GUARD - 1), len(rows[0]) - 1
        self.table = Table(
            [[a + (half << (k < degree)) >> _GUARD for k, a in enumerate(row)] for row in rows]
        )
        # Horner's accumulator is at most the sum of the coefficients that it has taken in.
        sizes = [max(-low, high) + 2 for low, high in self.table.ranges]
        self._steps, error = [], Fraction(dropped + half, 1 << _GUARD)
        for k in reversed(range(degree)):
            bits = signed_bits(total := sum(sizes[k + 1 :]))
            kept = 32 - bits if bits <= 16 else max(bits, 32)  # of t, for the narrowest product
            self._steps.append((k, kept))
            error += 1 + Fraction(total, 1 << kept - 1)
        self.error = math.ceil(error)

    def __call__(self, u: Int, u_bits: int) -> Int:
        """f(u / 2^u_bits) times 2^precision, to within `error` units."""
        t_bits = u_bits - self.index_bits
        row, t = self.table[u >> t_bits], (u & (1 << t_bits) - 1) - (1 << t_bits - 1)
        total = row[-1]
        for k, most in self._steps:
            kept = min(t_bits, most)
            total = row[k] + (total * (t >> (t_bits - kept)) >> (kept - 1))
        return total


_polynomials = cache(Polynomials)


def polynomials(spec: Spec, taylor: Taylor, precision: int, index_bits: int = 8) -> Polynomials:
    return _polynomials(taylor, precision, _COMPACT_BITS if spec.is_compact else index_bits)


@cache
def chebyshev(degree: int) -> list[int]:
    """The coefficients of T_degree, lowest first."""
    if degree < 2:
        return [0] * degree + [1]
    doubled, before = [0, *(2 * c for c in chebyshev(degree - 1))], chebyshev(degree - 2)
    return [a - b for a, b in zip(doubled, [*before, 0, 0], strict=True)]
