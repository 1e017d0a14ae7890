"""Sums of ndarrays' elements or products: exact to the end, so their order cannot matter."""

import math
import operator
from collections.abc import Callable, Sequence
from functools import cache, partial, reduce
from typing import Any, NamedTuple

import numpy as np

from fxjit._backends.llvm.inputs import described
from fxjit._ir import program, wrap
from fxjit._ir.node import Int, leaf
from fxjit._ir.program import Carried, Element, Loop
from fxjit._ir.recording import Recorder
from fxjit._ops import faults, total
from fxjit._ops.faults import Result
from fxjit._ops.operation import Call, observers
from fxjit._ops.overflow import needs_only_low_bits
from fxjit._ops.spec import Spec
from fxjit._ops.table import OPERATIONS
from fxjit._passes.vectorize.iterations import Iterations, new_index
from fxjit._values.faults import act_on
from fxjit._values.loops.chunks import Array, at_index, chunks, loop_dtype, rows_type, run_type
from fxjit._values.loops.compiling import ArrayLoop, array_loop, is_interpreted

_LONG_SUM = 4096  # terms, from which a call for each sum costs little
_FEW_SUMS = 4
_COPY_BYTES = 1 << 12
_LAST_STEPS = {"mean": "div", "norm": "root"}


class Ending(NamedTuple):
    """What becomes of an exact sum whose terms have `frac_bits` fraction bits."""

    spec: Spec
    frac_bits: int
    name: str = "sum"  # as users know it. "mean" divides it by the count, and "norm" takes its root

    @property
    def low_bits(self) -> int | None:
        """32 or 64, if so many of a sum's bits decide the result."""
        shift = self.frac_bits - self.spec.frac_bits
        if self.name in _LAST_STEPS or not needs_only_low_bits(self.spec, shift):
            return None
        return 32 if shift + self.spec.bits <= 32 else 64

    @property
    def call(self) -> Call:
        operation = OPERATIONS[_LAST_STEPS.get(self.name, "convert")]
        return Call(operation, self.spec, (self.frac_bits, 0)[: len(operation.operands)], self.name)

    def __call__(self, exact: Int, terms: Int) -> Result:
        return self.call(exact, terms) if self.name == "mean" else self.call(exact)


def sum_last_axes(ending: Ending, factors: Sequence[Array], kept: int) -> Array:
    """Sums over all but the first `kept` axes."""
    spec = ending.spec
    result = np.zeros(factors[0].shape[:kept], spec.dtype)
    terms, budget = math.prod(factors[0].shape[kept:]), max(result.nbytes // 20, _COPY_BYTES)

    def fill(out: Array, factors: Sequence[Array], start: int) -> None:
        """`out` begins at element `start` of the result."""
        done, is_long = 0, terms >= _LONG_SUM and abs(factors[0].strides[-1]) <= 16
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
            (done,) = _side_by_side(ending, dtypes)((out.reshape(-1), *rows))
        for n in range(done, out.size):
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
        loop = _along(tuple(run.dtype for run in runs), low_bits)
        for start in range(0, len(runs[0]), total.MOST_TERMS):
            _, *limbs = loop(tuple(run[start : start + total.MOST_TERMS] for run in runs))
            found += total.joined(limbs)  # type: ignore[assignment]
    return found


def limbs(term: Int, low_bits: int | None) -> tuple[Carried, ...]:
    """What a loop carries to sum up to `MOST_TERMS` of these."""
    bits, terms = low_bits or 64, [term] if low_bits else total.limbs_of(term)
    nodes = [leaf("limb", -(1 << bits - 1), (1 << bits - 1) - 1) for _ in terms]
    return tuple(Carried.of(x, 0, wrap(x + y, bits)) for x, y in zip(nodes, terms, strict=True))


def one_sum(low_bits: int | None, *factors: program.Array) -> Iterations:
    """Its lanes take the terms."""
    index, recorder = new_index(), Recorder()
    term = reduce(operator.mul, (recorder.item(x, (index,)) for x in factors))
    return Iterations(index, factors[0].shape[0], tuple(recorder.body), limbs(term, low_bits))


@cache
def _along(dtypes: tuple[np.dtype[Any], ...], low_bits: int | None) -> ArrayLoop:
    write = partial(one_sum, low_bits)
    kinds = list(map(run_type, dtypes))
    count = len(write(*(described(x, "factor")[0] for x in kinds)).carried)  # type: ignore[arg-type]
    return array_loop(write, kinds, f"one sum {low_bits}", count)


def sum_each(
    ending: Ending, out: program.Array, terms: Int, term: Callable[[Recorder, Int, Int], Int]
) -> Iterations:
    """Each lane makes one element of `out`, from `term(recorder, its index, n)` for each n."""
    index, n, inner, recorder = (
        new_index(),
        leaf("term", 0, total.MOST_TERMS),
        Recorder(),
        Recorder(),
    )
    sums = limbs(term(inner, index, n), ending.low_bits)
    recorder.add(
        Loop(terms > 0, (Carried.of(n, 0, n + 1), *sums), tuple(inner.body), n + 1 < terms, terms)
    )
    result, fault = ending(total.joined([x.last for x in sums]), terms)
    faults.record(recorder, fault, ending.call.origin)
    recorder.store(Element(out, (index,)), result)
    return Iterations(index, out.shape[0], tuple(recorder.body))


@cache
def _side_by_side(ending: Ending, dtypes: tuple[np.dtype[Any], ...]) -> ArrayLoop:
    def write(out: program.Array, *factors: program.Array) -> Iterations:
        def term(recorder: Recorder, *at: Int) -> Int:
            return reduce(operator.mul, (recorder.item(x, at) for x in factors))

        return sum_each(ending, out, factors[0].shape[1], term)

    kinds = [run_type(ending.spec.dtype, False), *map(rows_type, dtypes)]
    return array_loop(write, kinds, f"sums {ending}")
