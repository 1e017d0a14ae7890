"""Samples a nest before it runs, to see whether a queue suits today's data. It changes nothing."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from fxjit._ir.division import machine_divide
from fxjit._ir.node import Int, leaf
from fxjit._ir.operations import Substitution
from fxjit._ir.primitives import clip, minimum, select
from fxjit._ir.program import Carried, Load, Loop, Statement, mapped
from fxjit._passes.vectorize.addresses import tested
from fxjit._passes.vectorize.iterations import MOST_ITERATIONS
from fxjit._passes.vectorize.nests import Level, Nest

_MOST_SAMPLES = 8  # outer iterations
_SHARE = 7  # bits: no more than one outer iteration in 128 is a sample
_TESTS = 16  # of the rounds of one innermost loop
_TALLY = 2**31 - 1


class Sample(NamedTuple):
    """Counts, of innermost loops and of their rounds."""

    loops: Int = 0
    rounds: Int = 0
    tested: Int = 0
    passed: Int = 0


def sampled(nest: Nest) -> tuple[list[Statement], Sample]:
    """For a nest with at least one outer iteration."""
    count = minimum(nest.outer.count, MOST_ITERATIONS)
    samples = clip(count >> _SHARE, 1, _MOST_SAMPLES)
    n = leaf("sample", 0, _MOST_SAMPLES - 1)
    middle = machine_divide((2 * n + 1) * count, 2 * samples)[0]
    loop = Loop(1, (Carried.of(n, 0, n + 1 & _MOST_SAMPLES - 1),), (), n + 1 < samples)
    loop, found = _summed(loop, *_inside(nest, nest.levels))
    index = nest.outer.index
    return [mapped(loop, Substitution({index: minimum(middle, index.high)}))], found


def _inside(nest: Nest, levels: Sequence[Level]) -> tuple[list[Statement], Sample]:
    level, *inner = levels
    loop, before = level.loop, _loads(level.before)
    if inner:
        loop, found = _summed(replace(loop, carried=(level.counter,)), *_inside(nest, inner))
        return [*before, loop], found
    assert loop.most is not None
    n, most, counter = leaf("test", 0, _TESTS - 1), clip(loop.most, 0, _TALLY), level.counter.node
    tests = Loop(loop.mask, (Carried.of(n, 0, n + 1 & _TESTS - 1),), (), n + 1 < _TESTS)
    tests, found = _summed(tests, _loads(nest.test), Sample(tested=1, passed=nest.passes))
    spread = minimum(n * most >> _TESTS.bit_length() - 1, counter.high)
    found = found._replace(loops=loop.mask, rounds=select(loop.mask, minimum(most, 1024), 0))
    return [*before, mapped(tests, Substitution({counter: spread}))], found


def _loads(body: Sequence[Statement]) -> list[Statement]:
    return tested([x for x in body if isinstance(x, Load)])


def _summed(loop: Loop, body: Sequence[Statement], each: Sample) -> tuple[Loop, Sample]:
    nodes = [leaf(name, 0, _TALLY) for name in Sample._fields]
    sums = [Carried.of(x, 0, x + y & _TALLY) for x, y in zip(nodes, each, strict=True)]
    loop = replace(loop, carried=(*loop.carried, *sums), body=tuple(body))
    return loop, Sample(*(x.last for x in sums))
