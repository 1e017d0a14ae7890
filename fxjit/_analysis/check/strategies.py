"""Hypothesis's part of `fxjit.testing`."""

import math
import random
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import compress
from typing import Any
from unittest import mock
from weakref import WeakKeyDictionary

import hypothesis
from hypothesis import strategies as st
from hypothesis.errors import NoSuchExample
from hypothesis.extra import numpy as numpy_strategies
from hypothesis.internal.conjecture import providers
from hypothesis.internal.constants_ast import Constants
from tqdm import tqdm

from fxjit._analysis.check.checker import Checker, Problem
from fxjit._analysis.check.climbing import Climber, Found, scores
from fxjit._analysis.check.edges import edges
from fxjit._analysis.check.space import INTS, Argument, Space, leaves, mapped
from fxjit._ir.program import INT64
from fxjit._values.format import Format

_FEWEST_EXAMPLES = 500
_WORK = 1_500_000  # for each kind of search
_MOST_CHOICES = 16

# Of fxjit's own strategies. What another allows is unknown, so it keeps to what it has drawn.
_arguments: WeakKeyDictionary[Any, Argument] = WeakKeyDictionary()


class _Stop(BaseException):
    """Ends Hypothesis's search at once, with the report if there is one."""


def strategy_for(argument: Argument) -> st.SearchStrategy[Any]:
    format, raws = argument.format, _raws(argument)
    strategy: st.SearchStrategy[Any] = raws.map(format._value)
    if argument.shape is not None:
        whole = numpy_strategies.arrays(format.dtype, argument.shape, elements=raws, fill=raws)
        strategy = whole.map(lambda x: argument.made(x.ravel()))
    _arguments[strategy] = argument
    return strategy


def argument_of(strategy: st.SearchStrategy[Any]) -> Argument | None:
    """All that it can draw, for fxjit's own, `integers`, `booleans`, and NumPy arrays of those."""
    inner: Any = getattr(strategy, "wrapped_strategy", strategy)
    kind, (low, high) = type(inner).__name__, INT64
    if kind == "ArrayStrategy" and inner.dtype.kind in "iub":
        item = argument_of(inner.element_strategy)
        if item and (inner.fill.is_empty or argument_of(inner.fill) == item) and not inner.unique:
            format = Format(8 * inner.dtype.itemsize, 0, signed=inner.dtype.kind == "i")
            fits = item.is_int and format.min.raw <= item.lowest <= item.highest <= format.max.raw
            own = item._replace(format=format, shape=inner.shape, is_bool=inner.dtype.kind == "b")
            return own if fits and (item.is_bool or not own.is_bool) else None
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
    given, are_drawn = (
        tuple(strategies),
        [isinstance(x, st.SearchStrategy) for x in leaves(tuple(strategies))],
    )
    strategies = list(compress(leaves(given), are_drawn))

    def assembled(draws: Sequence[Any]) -> Any:
        rest = iter(draws)
        return mapped(given, lambda x: next(rest) if isinstance(x, st.SearchStrategy) else x)

    checker.assemble = assembled
    with tqdm(
        desc="checking", unit=" operations", unit_scale=True, disable=None, leave=False, delay=2
    ) as bar:
        checker.on_work = lambda work: bar.update(work - bar.n)
        for whole in worst:
            if problem := checker.problem(args := list(compress(leaves(whole), are_drawn))):
                return _plainest(checker, strategies, args, problem)
            if checker.work > max(effort, 0.1) * _WORK:
                break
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
    most, failures = checker.work + effort * _WORK, list[tuple[Sequence[Any], Problem]]()

    def fails(args: Sequence[Any]) -> bool:
        if checker.work > most + _WORK * bool(failures):
            raise _Stop(checker.report(*failures[-1]) if failures else None)
        problem: Problem | None = checker.problem(args)
        if problem and problem.hung:  # each try to shrink it would take as long
            raise _Stop(checker.report(args, problem))
        failures[:] = [(args, problem)] if problem else failures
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
        with suppress(NoSuchExample), _without_local_constants():
            return checker.report(
                hypothesis.find(st.tuples(*strategies), fails, settings=settings, random=chance)
            )
    except _Stop as stop:
        if report := stop.args[0]:
            return str(report)
    arguments = list(map(argument_of, strategies))
    if not (fullest and any(arguments)):
        return None
    drawn = [[best, *pool.values()] for best, pool in zip(fullest[0][1], pools, strict=True)]
    others = [Argument(INTS, 0, len(x) - 1, None, choices=x) for x in drawn]
    space = Space([x or y for x, y in zip(arguments, others, strict=True)], checker.function)
    return _climbed(Climber(checker, space, chance), [args for _, args in fullest], effort)


@contextmanager
def _without_local_constants() -> Iterator[None]:
    """Hypothesis would also draw the numbers in whatever modules happen to be imported."""
    stand_ins = {"_get_local_constants": Constants, "CONSTANTS_CACHE": {}}
    with mock.patch.multiple(providers, **stand_ins):  # type: ignore[call-overload]
        yield


def _climbed(climber: Climber, starts: Sequence[Any], effort: float) -> str | None:
    checker, space = climber.checker, climber.space
    most = checker.work + effort * _WORK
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
