"""Small linear systems, by Cramer's rule on exact integers."""

import operator
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from fxjit._ir import Int
from fxjit._ops import faults
from fxjit._ops.operation import Call
from fxjit._ops.spec import Spec
from fxjit._ops.table import OPERATIONS
from fxjit._values.base import FormatBase
from fxjit._values.faults import act_on
from fxjit._values.loops.chunks import at_index
from fxjit._values.operands import split
from fxjit._values.products import factors

MOST_ROWS = 4
NOT_A_SYSTEM = "solve takes a square matrix, and a vector or a matrix with as many rows"
TOO_MANY_ROWS = (
    f"solve takes a matrix of up to {MOST_ROWS} × {MOST_ROWS}: split a larger one into blocks, "
    "or eliminate in a loop of your own"
)


def adjugate(matrix: Sequence[Sequence[Int]]) -> tuple[list[list[Int]], Int]:
    """The inverse times the determinant; and the determinant."""
    everything = tuple(range(len(matrix)))

    @cache
    def minor(rows: tuple[int, ...], columns: tuple[int, ...]) -> Int:
        total: Int = int(not rows)
        for n, column in enumerate(columns):
            term = matrix[rows[0]][column] * minor(rows[1:], columns[:n] + columns[n + 1 :])
            total = total - term if n & 1 else total + term
        return total

    def cofactor(row: int, column: int) -> Int:
        own = minor(*(everything[:n] + everything[n + 1 :] for n in (row, column)))
        return -own if row + column & 1 else own

    rows = [[cofactor(row, column) for row in everything] for column in everything]
    return rows, minor(everything, everything)


def division(into: Spec, a: FormatBase | None, b: FormatBase | None) -> Call:
    """Of a row of the adjugate times a column of `b`, by the determinant."""
    fracs = tuple(x.frac_bits if x else 0 for x in (b, a))
    return Call(OPERATIONS["cofactor_over"], into, fracs, "solve")


def solve(a: object, b: object, into: FormatBase | None = None) -> Any:
    into, _, left, right = factors(a, b, into, "solve")
    _require_system(left.shape, right.shape)
    call = division(into._spec, split(a)[1], split(b)[1])
    rows, determinant = adjugate(left.tolist())
    if determinant == 0:
        act_on(faults.SINGULAR, call.origin)
    result = np.empty(right.shape, into.dtype)
    for index in np.ndindex(right.shape):
        exact = sum(map(operator.mul, rows[index[0]], right[:, *index[1:]].tolist()))
        result[index], fault = call(exact, determinant)
        if fault:
            act_on(fault, call.origin, where=at_index(index))
    return into._array(result)


def inverse(a: Any) -> Any:
    size = (*np.shape(a), 0)[0]
    _require_system(np.shape(a), (size,))
    return solve(a, np.eye(size, dtype=np.int64))


def _require_system(a: tuple[int, ...], b: tuple[int, ...]) -> None:
    if len(b) not in (1, 2) or a != b[:1] * 2:
        raise ValueError(f"{NOT_A_SYSTEM}, not shapes {a} and {b}")
    if b[0] > MOST_ROWS:
        raise ValueError(f"{TOO_MANY_ROWS}. This one is {b[0]} × {b[0]}")
