"""Hypothesis strategies, and a checker for your own kernels. Needs `pip install hypothesis`."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Collection, Sequence
from typing import Any

import hypothesis
from hypothesis import strategies as st
from hypothesis.errors import NoSuchExample
from hypothesis.extra import numpy as numpy_strategies

from fxjit import _api  # noqa: F401
from fxjit._checking.checker import Checker
from fxjit._checking.edges import edges, raw_range
from fxjit._values.array import FixedArray
from fxjit._values.fixed import Fixed
from fxjit._values.format import Format, Loadable

__all__ = ["arrays", "check_kernel", "values"]

_FEWEST_EXAMPLES = 500


def values(
    format: Format, low: Loadable | None = None, high: Loadable | None = None
) -> st.SearchStrategy[Fixed]:
    """Values from `low` to `high` inclusive, leaning on the ends, ties and near-overflows."""
    return _raws(format, low, high).map(format._value)


def arrays(
    format: Format,
    shape: int | Sequence[int],
    low: Loadable | None = None,
    high: Loadable | None = None,
) -> st.SearchStrategy[FixedArray]:
    """Arrays of such values. Many repeat one value, which is what overflows an accumulator."""
    raws = _raws(format, low, high)
    return numpy_strategies.arrays(
        format.dtype, format.zeros(shape).shape, elements=raws, fill=raws
    ).map(format._array)


def check_kernel(
    kernel: Callable[..., Any],
    *strategies: st.SearchStrategy[Any],
    allow_overflow: Collection[Format] = (),
) -> None:
    """Runs `kernel` on arguments from `strategies`, both compiled and in Python.

    Raises AssertionError, with a shrunk input and your line, if the two runs differ, if it raises,
    or if anything in it overflows, however silently, in a format that is not in `allow_overflow`.
    """
    __tracebackhide__ = True
    checker = Checker(kernel, allow_overflow)
    checker.require_arguments(len(strategies))
    settings = hypothesis.settings(
        max_examples=max(_FEWEST_EXAMPLES, hypothesis.settings().max_examples),
        phases=[hypothesis.Phase.generate, hypothesis.Phase.shrink],
        database=None,
        deadline=None,
    )
    try:
        args = hypothesis.find(
            st.tuples(*strategies), lambda args: bool(checker.problem(args)), settings=settings
        )
    except NoSuchExample:
        return
    raise AssertionError(checker.report(args))


def _raws(format: Format, low: Loadable | None, high: Loadable | None) -> st.SearchStrategy[int]:
    lowest, highest = raw_range(format, low, high)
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
