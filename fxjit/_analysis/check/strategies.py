"""Hypothesis's part of `fxjit.testing`."""

import math
import random
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any
from weakref import WeakKeyDictionary

import hypothesis
from hypothesis import strategies as st
from hypothesis.errors import NoSuchExample
from hypothesis.extra import numpy as numpy_strategies
from tqdm import tqdm

from fxjit._analysis.check.checker import Checker, Problem
from fxjit._analysis.check.climbing import Climber, Found, scores
from fxjit._analysis.check.edges import edges
from fxjit._analysis.check.space import INTS, Argument, Space
from fxjit._ir.program import INT64

_FEWEST_EXAMPLES = 500
_CLIMBING_WORK = 1_500_000
_MOST_CHOICES = 16

# Of fxjit's own strategies. What another allows is unknown, so it keeps to what it has drawn.
_arguments: WeakKeyDictionary[Any, Argument] = WeakKeyDictionary()


class _Hung(BaseException):
    """Ends the search at once, since each try to shrink it would take as long."""


def strategy_for(argument: Argument) -> st.SearchStrategy[Any]:
    format, raws = argument.format, _raws(argument)
    strategy: st.SearchStrategy[Any] = raws.map(format._value)
    if argument.shape is not None:
        whole = numpy_strategies.arrays(format.dtype, argument.shape, elements=raws, fill=raws)
        strategy = whole.map(format._array)
    _arguments[strategy] = argument
    return strategy


def argument_of(strategy: st.SearchStrategy[Any]) -> Argument | None:
    """All that it can draw, for fxjit's own, `integers` and `booleans`."""
    inner: Any = getattr(strategy, "wrapped_strategy", strategy)
    kind, (low, high) = type(inner).__name__, INT64
    if kind == "BooleansStrategy":
        return Argument(INTS, 0, 1, None, is_int=True, is_bool=True)
    if kind == "IntegersStrategy":
        low, high = (
            y if x is None else x for x, y in zip((inner.start, inner.end), INT64, strict=True)
        )
        return (
            Argument(INTS, low, high, None, is_int=True)
            if INT64[0] <= low <= high <= INT64[1]
            else None
        )
    return _arguments.get(strategy)


def finding(
    checker: Checker,
    strategies: Sequence[st.SearchStrategy[Any]],
    worst: Iterable[Sequence[Any]],
    effort: float,
    seed: int,
) -> str | None:
    """The `worst` inputs are tried first."""
    with tqdm(
        desc="checking", unit=" operations", unit_scale=True, disable=None, leave=False, delay=2
    ) as bar:
        checker.on_work = lambda work: bar.update(work - bar.n)
        for args in worst:
            if problem := checker.problem(args):
                return _plainest(checker, strategies, args, problem)
        return _searched(checker, strategies, effort, random.Random(seed))


def _plainest(
    checker: Checker, strategies: Sequence[Any], args: Sequence[Any], problem: Problem
) -> str:
    if None in (arguments := list(map(argument_of, strategies))):
        return checker.report(args, problem)
    space = Space(arguments, checker.function)  # type: ignore[arg-type]
    raws, last = Climber(checker, space, random.Random()).shrunk(
        Found(space.raws_of(args), problem)
    )
    return checker.report(space.built(raws), last)


def _searched(
    checker: Checker, strategies: Sequence[Any], effort: float, chance: random.Random
) -> str | None:
    fullest: list[tuple[float, Any]] = []
    pools: list[dict[str, Any]] = [{} for _ in strategies]

    def fails(args: Sequence[Any]) -> bool:
        problem: Problem | None = checker.problem(args)
        if problem and problem.hung:
            raise _Hung(checker.report(args, problem))
        share = max((x for x, _ in scores(checker.fullness).values()), default=0)
        hypothesis.target(min(share, 1.0), label="fullness")
        fullest[:] = sorted([*fullest, (share, args)], key=lambda x: -x[0])[:3]
        for pool, arg in zip(pools, args, strict=True):
            if len(pool) < _MOST_CHOICES:
                pool.setdefault(repr(arg), arg)
        return bool(problem)

    settings = hypothesis.settings(
        max_examples=math.ceil(effort * max(_FEWEST_EXAMPLES, hypothesis.settings().max_examples)),
        phases=[hypothesis.Phase.generate, hypothesis.Phase.target, hypothesis.Phase.shrink],
        database=None,
        deadline=None,
        derandomize=False,
    )
    try:
        with suppress(NoSuchExample):
            return checker.report(
                hypothesis.find(st.tuples(*strategies), fails, settings=settings, random=chance)
            )
    except _Hung as hang:
        return str(hang)
    if not (fullest and any(x in _arguments for x in strategies)):
        return None
    drawn = [[best, *pool.values()] for best, pool in zip(fullest[0][1], pools, strict=True)]
    others = [Argument(INTS, 0, len(x) - 1, None, choices=x) for x in drawn]
    space = Space(list(map(_arguments.get, strategies, others)), checker.function)
    return _climbed(Climber(checker, space, chance), [args for _, args in fullest], effort)


def _climbed(climber: Climber, starts: Sequence[Any], effort: float) -> str | None:
    checker, space = climber.checker, climber.space
    most = checker.work + effort * _CLIMBING_WORK
    try:
        for args in starts:
            climber.attempt(space.raws_of(args))
        climber.climb(lambda: checker.work > most)
    except Found as found:
        raws, problem = climber.shrunk(found)
        return checker.report(space.built(raws), problem)
    return None


def _raws(argument: Argument) -> st.SearchStrategy[int]:
    format, lowest, highest = argument[:3]
    special = edges(format, lowest, highest)
    spill = (highest - lowest) // 8  # draws beyond the range land on its ends

    def lean(raw: int, how: int) -> int:
        # Always toward zero, so that a failure survives the shrinking away of its leaning.
        raw = min(max(raw, lowest), highest)
        if how < 3:
            return raw
        if how < 6:
            return special[
                bisect_right(special, raw) - 1 if raw >= 0 else bisect_left(special, raw)
            ]
        dropped = max(format.frac_bits - 1 if how == 6 else format.frac_bits // 2 - 1, 0)
        coarse = abs(raw) >> dropped << dropped  # products of such values are ties
        return min(max(coarse if raw >= 0 else -coarse, lowest), highest)

    return st.builds(lean, st.integers(lowest - spill, highest + spill), st.integers(0, 7))
