"""Sums of ndarrays' elements or products: exact to the end, so their order cannot matter."""

import math
import operator
from collections.abc import Sequence
from functools import cache, reduce
from typing import Any

import numba
import numpy as np
from numba import types

from fxjit._arrays.chunks import Array, at_index, chunks, loop_dtype, run_type
from fxjit._arrays.faults import act_on
from fxjit._arrays.loops import ArrayLoop, array_loop, is_interpreted
from fxjit._ir import program
from fxjit._ir.program import Carried, Element, Loop
from fxjit._ir.recording import Recorder
from fxjit._ir.word import Int, leaf
from fxjit._kernels import faults, total
from fxjit._kernels.multiply import convert
from fxjit._kernels.spec import Spec
from fxjit._loops.iterations import Iterations, new_index

_LONG_SUM = 4096  # terms, from which a call for each sum costs little
_FEW_SUMS = 4
_COPY_BYTES = 1 << 12


def sum_last_axes(spec: Spec, frac_bits: int, factors: Sequence[Array], kept: int) -> Array:
    """Sums over all but the first `kept` axes. A term has `frac_bits` fraction bits."""
    result = np.zeros(factors[0].shape[:kept], f"i{spec.bits // 8}")
    terms, budget = math.prod(factors[0].shape[kept:]), max(result.nbytes // 20, _COPY_BYTES)

    def fill(out: Array, factors: Sequence[Array], start: int) -> None:
        """`out` begins at element `start` of the result."""
        done, is_long = 0, terms >= _LONG_SUM and abs(factors[0].strides[-1]) <= 16
        if not (is_interpreted() or is_long or out.size <= _FEW_SUMS or terms > total.MOST_TERMS):
            rows = [_as_rows(x, out.size, terms, budget) for x in factors]
            if any(x is None for x in rows):
                middle = len(out) // 2
                for part in (slice(middle), slice(middle, None)) if middle else (0,):
                    fill(out[part], [x[part] for x in factors], start)
                    start += out[part].size
                return
            dtypes = tuple(x.dtype for x in rows)  # type: ignore[union-attr]
            (done,) = _side_by_side(spec, frac_bits, out.dtype, dtypes)((out.reshape(-1), *rows))
        for n in range(done, out.size):
            index: Any = np.unravel_index(n, out.shape)
            out[index], fault = convert(
                spec, _exact([x[(*index, ...)] for x in factors], budget), frac_bits
            )
            if fault:
                act_on(fault, spec, at_index(np.unravel_index(start + n, result.shape)))

    if factors[0].size:
        fill(result, factors, 0)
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


def _exact(factors: Sequence[Array], budget: int) -> int:
    found = 0
    for runs in chunks(factors, factors[0].shape, budget):
        if is_interpreted():
            found += sum(map(math.prod, zip(*(run.tolist() for run in runs), strict=True)))
            continue
        loop = _along(tuple(run.dtype for run in runs))
        for start in range(0, len(runs[0]), total.MOST_TERMS):
            _, *limbs = loop(tuple(run[start : start + total.MOST_TERMS] for run in runs))
            found += total.joined(limbs)  # type: ignore[assignment]
    return found


def one_sum(factors: Sequence[program.Array]) -> Iterations:
    """Its lanes take the terms, of which there are at most `MOST_TERMS`. It carries the limbs."""
    index, recorder = new_index(), Recorder()
    limbs = _limbs(recorder, factors, (index,))
    return Iterations(index, factors[0].shape[0], tuple(recorder.body), limbs)


def _limbs(
    recorder: Recorder, factors: Sequence[program.Array], at: tuple[Int, ...]
) -> tuple[Carried, ...]:
    term = reduce(operator.mul, (recorder.item(x, at) for x in factors))
    limbs = [leaf("limb", -(2**63), 2**63 - 1) for _ in total.limbs_of(term)]
    return tuple(Carried.of(x, 0, y) for x, y in zip(limbs, total.added(limbs, term), strict=True))


@cache
def _along(dtypes: tuple[np.dtype[Any], ...]) -> ArrayLoop:
    return array_loop(lambda *factors: one_sum(factors), list(map(run_type, dtypes)), "one sum")


@cache
def _side_by_side(
    spec: Spec, frac_bits: int, dtype: np.dtype[Any], dtypes: tuple[np.dtype[Any], ...]
) -> ArrayLoop:
    """Each lane makes one of the sums."""

    def write(out: program.Array, *factors: program.Array) -> Iterations:
        index, column, terms = new_index(), leaf("term", 0, total.MOST_TERMS), factors[0].shape[1]
        inner, recorder = Recorder(), Recorder()
        limbs = _limbs(inner, factors, (index, column))
        counter = Carried.of(column, 0, column + 1)
        recorder.add(Loop(1, (counter, *limbs), tuple(inner.body), column + 1 < terms, terms))
        result, fault = convert(spec, total.joined([x.last for x in limbs]), frac_bits)
        faults.record(recorder, fault, spec)
        recorder.store(Element(out, (index,)), result)
        return Iterations(index, out.shape[0], tuple(recorder.body))

    rows = [types.Array(numba.from_dtype(x), 2, "A", readonly=True) for x in dtypes]
    return array_loop(write, [run_type(dtype, False), *rows], f"sums {spec!r} {frac_bits}")
