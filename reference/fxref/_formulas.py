"""Exact linear algebra. Each formula takes two operands, and gives a flat list of numbers."""

import math
from collections.abc import Callable
from fractions import Fraction
from itertools import accumulate, permutations
from typing import Any

Numbers = list[Any]


def _matmul(a: Any, b: Any) -> Numbers:
    columns = list(zip(*b, strict=True))
    return [sum(x * y for x, y in zip(row, column, strict=True)) for row in a for column in columns]


def _convolve(a: Any, b: Any) -> Numbers:
    full = [Fraction(0)] * (len(a) + len(b) - 1)
    for i, x in enumerate(a):
        for j, y in enumerate(b):
            full[i + j] += x * y
    return full


def _diff(a: Any, order: int) -> Numbers:
    weights = [(-1) ** (order - k) * math.comb(order, k) for k in range(order + 1)]
    return [sum(w * a[n + k] for k, w in enumerate(weights)) for n in range(len(a) - order)]


def _determinant(m: Any) -> Any:
    """Leibniz's formula."""
    return sum(
        (-1) ** sum(x > y for n, x in enumerate(order) for y in order[n:])
        * math.prod(row[column] for row, column in zip(m, order, strict=True))
        for order in permutations(range(len(m)))
    )


def _solve(a: Any, b: Any) -> Numbers:
    """Cramer's rule. `b` is a list of rows."""

    def with_column(i: int, j: int) -> Any:
        return [[*row[:i], given[j], *row[i + 1 :]] for row, given in zip(a, b, strict=True)]

    scale = 1 / Fraction(_determinant(a))
    return [
        _determinant(with_column(i, j)) * scale for i in range(len(a)) for j in range(len(b[0]))
    ]


def _inverse(m: Any, _: None) -> Numbers:
    return _solve(m, [[int(i == j) for j in range(len(m))] for i in range(len(m))])


def _complex_product(z: Any, w: Any) -> Numbers:
    return _hamilton([*z, 0, 0], [*w, 0, 0])[:2]


def _complex_quotient(z: Any, w: Any) -> Numbers:
    return [Fraction(x) / (w[0] ** 2 + w[1] ** 2) for x in _complex_product(z, _conjugate(w))]


def _hamilton(p: Any, q: Any) -> Numbers:
    """(s, u)(t, v) is (st − u·v, sv + tu + u × v)."""
    (s, *u), (t, *v) = p, q
    cross = [u[i - 2] * v[i - 1] - u[i - 1] * v[i - 2] for i in range(3)]
    dot = sum(x * y for x, y in zip(u, v, strict=True))
    return [s * t - dot, *(s * v[i] + t * u[i] + cross[i] for i in range(3))]


def _conjugate(q: Any, _: None = None) -> Numbers:
    return [q[0], *(-x for x in q[1:])]


def _rotate(q: Any, v: Any) -> Numbers:
    return _hamilton(_hamilton(q, [0, *v]), _conjugate(q))[1:]


def _to_matrix(q: Any, _: None) -> Numbers:
    columns = [_rotate(q, [int(n == axis) for n in range(3)]) for axis in range(3)]
    return [column[row] for row in range(3) for column in columns]


FORMULAS: dict[str, Callable[[Any, Any], Numbers]] = {
    "matmul": _matmul,
    "convolve": _convolve,
    "cumsum": lambda a, _: list(accumulate(a)),
    "diff": _diff,
    "outer": lambda a, b: [x * y for x in a for y in b],
    "perp": lambda a, _: [-a[1], a[0]],
    "determinant": lambda m, _: [_determinant(m)],
    "inverse": _inverse,
    "solve": _solve,
    "correlate": lambda a, b: _convolve(a, b[::-1]),
    "complex_product": _complex_product,
    "complex_quotient": _complex_quotient,
    "hamilton": _hamilton,
    "conjugate": _conjugate,
    "rotate": _rotate,
    "to_matrix": _to_matrix,
}
