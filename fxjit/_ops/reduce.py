"""Sums and dot products of ndarrays: exact to the end, so their order cannot matter."""

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
from numba import types
from numba.extending import register_jitable

from fxjit._kernels import total
from fxjit._kernels.faults import FLAGGED
from fxjit._kernels.spec import Spec
from fxjit._kernels.total import TERMS_BETWEEN_CARRIES, ZERO, Limbs
from fxjit._ops.build import compile_loop
from fxjit._ops.chunks import Array, at_index, chunks, loop_dtype, run_type
from fxjit._ops.flag import act_on
from fxjit._ops.lowering import Inlined, elements

_add_term = Inlined(total.add_term, results=len(ZERO))
_carry = Inlined(total.carry, results=len(ZERO))


@register_jitable(forceinline=True)
def add_terms(limbs: Limbs, factors: tuple[Array, ...], start: int, stop: int) -> Limbs:
    """Adds a stretch of one 1-D array, or of the products of two."""
    while start < stop:
        end = min(start + TERMS_BETWEEN_CARRIES, stop)
        for i in range(start, end):
            limbs = _add_term(limbs, elements(factors, i))
        limbs, start = _carry(limbs), end
    return limbs


def sum_last_axes(spec: Spec, frac_bits: int, factors: Sequence[Array], kept: int) -> Array:
    """Sums over all but the first `kept` axes. A term has `frac_bits` fraction bits."""
    shape = factors[0].shape
    result = np.zeros(shape[:kept], f"i{spec.bits // 8}")
    if factors[0].size:
        loop = _loop(spec, frac_bits, result.dtype, tuple(loop_dtype(x.dtype) for x in factors))
        limbs: Limbs = ZERO
        done, terms = 0, math.prod(shape[kept:])
        for runs in chunks(factors, shape, max(result.nbytes // 20, 1 << 12)):
            limbs, fault, position = loop(result.ravel(), tuple(runs), limbs, done, terms)
            if fault:
                act_on(fault, spec, at_index(np.unravel_index(position, result.shape)))
            done += len(runs[0])
    return result


@cache
def _loop(
    spec: Spec, frac_bits: int, dtype: np.dtype[Any], factor_dtypes: tuple[np.dtype[Any], ...]
) -> Callable[..., tuple[Limbs, int, int]]:
    finish = Inlined(total.finish, (spec, frac_bits))

    def sums(
        out: Array, factors: tuple[Array, ...], limbs: Limbs, done: int, terms: int
    ) -> tuple[Limbs, int, int]:
        """Takes the next run of a stream in which every `terms` terms make one result."""
        position, start, flagged = done // terms, 0, 0
        stop = terms - done % terms
        while True:
            limbs = add_terms(limbs, factors, start, min(stop, len(factors[0])))
            if stop > len(factors[0]):
                return limbs, flagged, 0
            out[position], fault = finish(limbs)
            if fault > FLAGGED:
                return limbs, fault, position
            limbs, flagged = ZERO, flagged | fault
            position, start, stop = position + 1, stop, stop + terms

    factors = types.Tuple([run_type(dtype) for dtype in factor_dtypes])
    limbs = types.UniTuple(types.int64, len(ZERO))
    signature = [run_type(dtype, False), factors, limbs, types.int64, types.int64]
    return compile_loop(sums, signature, repr(finish))
