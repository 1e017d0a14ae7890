"""Sums of values and of their products: exact to the end, and then rounded once."""

import operator
from collections.abc import Callable, Sequence
from functools import reduce
from itertools import zip_longest
from typing import NamedTuple

from fxjit._ir import Int, signed_bits, wrap
from fxjit._ir.node import leaf
from fxjit._ir.program import INT64, Array, Element
from fxjit._ir.recording import active
from fxjit._ir.structure import State, either, repeat
from fxjit._ops import faults, total
from fxjit._ops.faults import Result
from fxjit._ops.operation import ROWS, Call
from fxjit._ops.overflow import needs_only_low_bits
from fxjit._ops.spec import Spec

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
        operation = ROWS[_LAST_STEPS.get(self.name, "convert")]
        return Call(operation, self.spec, (self.frac_bits, 0)[: len(operation.operands)], self.name)

    def __call__(self, exact: Int, terms: Int) -> Result:
        return self.call(exact, terms) if self.name == "mean" else self.call(exact)


class ExactSum:
    """Records sums of the products of one element from each of the factors."""

    def __init__(self, factors: Sequence[Array], low_bits: int | None) -> None:
        self.term = reduce(operator.mul, (leaf("factor", *x.item.range) for x in factors))
        self.is_watched = active().watcher is not None and active().stands_alone  # so it is exact
        self.low_bits = None if self.is_watched else low_bits
        self.bits = self.low_bits or signed_bits(self.term) + 63

    def state(self) -> State:
        return State(0, -(1 << self.bits - 1), (1 << self.bits - 1) - 1)

    def added(self, exact: Int, term: Int) -> list[Int]:
        return [wrap(exact + term, self.bits)]

    def of(self, count: Int, term: Callable[[Int], Int], is_innermost: bool = True) -> Int:
        """Unless few bits decide the result, it is kept in limbs, which lanes can add to."""

        def whole(is_independent: bool = False) -> Sequence[Int]:
            def advance(i: Int, exact: Int) -> Sequence[Int]:
                return self.added(exact, term(i))

            return repeat(count, advance, self.state(), is_independent=is_independent)

        def advance(i: Int, *limbs: Int) -> Sequence[Int]:
            pairs = zip_longest(limbs, total.limbs_of(term(i)), fillvalue=0)
            return [wrap(x + y, 64) for x, y in pairs]

        def in_limbs() -> Sequence[Int]:
            zeros = [State(0, *INT64)] * len(total.limbs_of(self.term))
            return [total.joined(repeat(count, advance, *zeros, is_independent=is_innermost))]

        if self.low_bits or self.is_watched:
            return whole(is_innermost and not self.is_watched)[0]
        return either(count > total.MOST_TERMS, whole, in_limbs, is_rare=True)[0]


def ended(ending: Ending, exact: Int, terms: Int = 1) -> Int:
    raw, fault = ending(exact, terms)
    faults.record(active(), fault, ending.call.origin)
    return raw


def sum_each(
    ending: Ending, out: Array, terms: Int, *factors: tuple[Array, Callable[..., tuple[Int, ...]]]
) -> None:
    """Each lane makes one element of `out`. With each factor goes a function from that element's
    position and a term's to the factor's indices."""
    own = ExactSum([x for x, _ in factors], ending.low_bits)

    def one(i: Int) -> None:
        def term(n: Int) -> Int:
            return reduce(operator.mul, (active().item(x, at(i, n)) for x, at in factors))

        raw = ended(ending, own.of(terms, term, is_innermost=False), terms)
        active().store(Element(out, (i,)), raw)

    repeat(out.shape[0], one, is_independent=True)
