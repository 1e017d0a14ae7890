"""Sums of ndarrays' elements or products: exact to the end, so their order cannot matter."""

import math
import operator
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, reduce
from typing import Any

import numpy as np

from fxjit._ir import program, wrap
from fxjit._ir.node import Int
from fxjit._ir.primitives import minimum
from fxjit._ir.recording import active
from fxjit._ops import total
from fxjit._ops.operation import observers
from fxjit._ops.sums import Ending, ExactSum, sum_each
from fxjit._values.faults import act_on
from fxjit._values.loops.chunks import Array, at_index, chunks, loop_dtype
from fxjit._values.loops.compiling import Stopped, array, compiled, is_interpreted, stops_at

_LONG_SUM = 4096  # terms, from which a call for each sum costs little
_FEW_SUMS = 4
_COPY_BYTES = 1 << 12


def sum_last_axes(ending: Ending, factors: Sequence[Array], kept: int) -> Array:
    """Sums over all but the first `kept` axes."""
    spec = ending.spec
    result = np.zeros(factors[0].shape[:kept], spec.dtype)
    terms, budget = math.prod(factors[0].shape[kept:]), max(result.nbytes // 20, _COPY_BYTES)

    def fill(out: Array, factors: Sequence[Array], start: int) -> None:
        """`out` begins at element `start` of the result."""
        is_long = terms >= _LONG_SUM and abs(factors[0].strides[-1]) <= 16
        if not (
            is_interpreted()
            or observers
            or is_long
            or out.size <= _FEW_SUMS
            or terms > total.MOST_TERMS
        ):
            rows = [_as_rows(x, out.size, terms, budget) for x in factors]
            if any(x is None for x in rows):
                middle = len(out) // 2
                for part in (slice(middle), slice(middle, None)) if middle else (0,):
                    fill(out[part], [x[part] for x in factors], start)
                    start += out[part].size
                return
            dtypes = tuple(x.dtype for x in rows)  # type: ignore[union-attr]
            with suppress(Stopped):
                return _side_by_side(ending, dtypes)(out.reshape(-1), *rows)
        for n in range(out.size):
            index: Any = np.unravel_index(n, out.shape)
            exact = _exact(
                [x[(*index, ...)] for x in factors], budget, None if observers else ending.low_bits
            )
            out[index], fault = ending(exact, terms)
            if fault:
                act_on(
                    fault,
                    ending.call.origin,
                    where=at_index(np.unravel_index(start + n, result.shape)),
                )

    if factors[0].size:
        fill(result, factors, 0)
    elif ending.name == "mean" and result.size:
        raise ZeroDivisionError("the mean of no elements")
    return result


def _as_rows(factor: Array, sums: int, terms: int, budget: int) -> Array | None:
    """A row for each sum: as a view, or else as a copy if that is small."""
    if factor.nbytes <= budget:
        return np.require(factor, loop_dtype(factor.dtype), "A").reshape(sums, terms)
    if factor.dtype != loop_dtype(factor.dtype) or not factor.flags.aligned:
        return None
    try:
        return np.reshape(factor, (sums, terms), copy=False)
    except ValueError:
        return None


def _exact(factors: Sequence[Array], budget: int, low_bits: int | None) -> int:
    found = 0
    for runs in chunks(factors, factors[0].shape, budget):
        if is_interpreted():
            found += sum(map(math.prod, zip(*(run.tolist() for run in runs), strict=True)))
            continue
        low, middle, high = _along(tuple(run.dtype for run in runs), low_bits)(*runs)
        found += low + (middle << 63) + (high << 126)
    return found


@cache
def _along(dtypes: tuple[np.dtype[Any], ...], low_bits: int | None) -> Callable[..., Any]:
    """It gives one sum, in base 2^63."""

    def write(*factors: program.Array) -> list[Int]:
        def term(n: Int) -> Int:
            return reduce(operator.mul, (active().item(x, (n,)) for x in factors))

        exact = ExactSum(factors, low_bits).of(factors[0].shape[0], term)
        return [exact & 2**63 - 1, exact >> 63 & 2**63 - 1, wrap(exact >> 126, 64)]

    return compiled(f"one sum {low_bits}", write, list(map(array, dtypes)), 3)


@cache
def _side_by_side(ending: Ending, dtypes: tuple[np.dtype[Any], ...]) -> Callable[..., None]:
    """It takes a row of each factor for each sum."""

    def write(out: program.Array, *factors: program.Array) -> None:
        stops_at(0)
        terms = minimum(factors[0].shape[1], total.MOST_TERMS)
        sum_each(ending, out, terms, *((x, lambda i, n: (i, n)) for x in factors))

    parameters = [array(ending.spec.dtype), *(array(x, 2, "A") for x in dtypes)]
    return compiled(f"sums {ending}", write, parameters)
