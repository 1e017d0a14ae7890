"""Tools for your own code: its ranges, its accuracy, proofs, and a checker."""

from __future__ import annotations

import operator
from collections.abc import Callable, Collection, Sequence
from contextlib import closing
from typing import TYPE_CHECKING, Any

from fxjit import _api  # noqa: F401
from fxjit._analysis.accuracy import accuracy
from fxjit._analysis.check.checker import Checker
from fxjit._analysis.check.edges import raw_range
from fxjit._analysis.check.space import Argument
from fxjit._analysis.profile import profile
from fxjit._analysis.prove import prove, worst_inputs
from fxjit._values.array import FixedArray
from fxjit._values.fixed import Fixed
from fxjit._values.format import Format, Loadable
from fxjit._values.vectors import VECTORS

if TYPE_CHECKING:  # `profile` works without Hypothesis
    from hypothesis.strategies import SearchStrategy

__all__ = ["accuracy", "arrays", "check_kernel", "profile", "prove", "values", "vectors"]


def values(
    format: Format, low: Loadable | None = None, high: Loadable | None = None
) -> SearchStrategy[Fixed]:
    """Values from `low` to `high` inclusive, leaning on the ends, ties and near-overflows."""
    from fxjit._analysis.check.strategies import strategy_for

    return strategy_for(Argument(format, *raw_range(format, low, high), None))


def arrays(
    format: Format,
    shape: int | Sequence[int],
    low: Loadable | None = None,
    high: Loadable | None = None,
) -> SearchStrategy[FixedArray]:
    """Arrays of such values. Many repeat one value, which is what overflows an accumulator."""
    from fxjit._analysis.check.strategies import strategy_for

    return strategy_for(Argument(format, *raw_range(format, low, high), format.zeros(shape).shape))


def vectors(
    format: Format, size: int, low: Loadable | None = None, high: Loadable | None = None
) -> SearchStrategy[Any]:
    """`Vec2`s or `Vec3`s, whose components are such values."""
    from fxjit._analysis.check.strategies import strategy_for

    if size not in VECTORS:
        raise ValueError(f"a vector's size is {' or '.join(map(str, VECTORS))}, not {size!r}")
    return strategy_for(Argument(format, *raw_range(format, low, high), (size,), is_vector=True))


def check_kernel(
    kernel: Callable[..., Any],
    *strategies: Any,
    allow_overflow: Collection[Format] = (),
    same_as: Callable[..., Any] | None = None,
    timeout: float = 60,
    effort: float = 1,
    seed: int = 0,
) -> None:
    """Runs `kernel` on arguments from `strategies`, compiled and in Python, steering them toward
    the limits of its formats. Strategies may stand in tuples, and anything else stands for itself.

    Raises AssertionError, with a shrunk input and your line, if the two runs differ, if `same_as`
    gives other bits, if it raises or crashes, if one call takes over `timeout` seconds, or if
    anything in it overflows, however silently, in a format that is neither `modular` nor in
    `allow_overflow`.

    The inputs that `prove` takes for the worst come first. `effort` scales the search, which is
    counted in work and not in seconds, so one `seed` gives one verdict.
    """
    from fxjit._analysis.check.strategies import finding

    __tracebackhide__ = True
    if not 0 < effort <= 1e6:
        raise ValueError(f"effort is above 0 and up to 10^6, not {effort}")
    with closing(Checker(kernel, allow_overflow, same_as, timeout)) as checker:
        checker.require_arguments(len(strategies))
        worst = worst_inputs(kernel, strategies, frozenset(checker.allowed), effort)
        report = finding(checker, strategies, worst, effort, operator.index(seed))
    if report:
        raise AssertionError(report)
