"""Affine forms: a number as a center plus weighted symbols, each an unknown from −1 to 1.

Two numbers that share a symbol move together, which is what keeps a filter's gain exact. The
weights are floats, and every operation adds a bound on its own rounding to the form's `slack`.
"""

import math
from collections.abc import Sequence
from itertools import count
from typing import Any, Protocol

import numpy as np

ROUNDING = 2.0**-50  # of a magnitude: more than any few operations on floats can lose
IN_A_ROW = 1 << 16

_MOST_SLACK = 2.0**-16  # more gets a symbol, or a recurrence would magnify it without end
_TIDY_FROM, _MOST_SYMBOLS = 256, 8192
_symbols, _total = count(), np.add.reduce


class Region(Protocol):
    """Where some symbols lie together, if that is less than each one's whole range."""

    first: int
    count: int

    def span(self, places: Any, weights: Any) -> tuple[float, float]: ...


def new_symbols() -> int:
    """The first of `IN_A_ROW`, none of which any form has yet."""
    return next(_symbols) * IN_A_ROW


class Form:
    __slots__ = ("center", "radius", "regions", "slack", "symbols", "weights")

    def __init__(
        self, center: float, symbols: Any, weights: Any, slack: float, regions: tuple[Region, ...]
    ) -> None:
        """The symbols ascend."""
        self.center, self.symbols, self.weights = center, symbols, weights
        self.slack, self.regions = slack, regions
        self.radius = (float(_total(np.abs(weights))) + slack) * (1 + (len(weights) + 4) * ROUNDING)

    def span(self) -> tuple[int, int]:
        """The whole numbers that it can be."""
        low, high = -self.radius, self.radius
        for region in self.regions:
            places, weights = self.part(region.first, region.count)
            least, most = region.span(places, weights)
            own = float(np.abs(weights).sum()) * (1 - (len(weights) + 4) * ROUNDING)
            low, high = low + max(own + least, 0), high - max(own - most, 0)
        margin = (abs(self.center) + self.radius) * ROUNDING * (1 + len(self.regions))
        return math.ceil(self.center + low - margin), math.floor(self.center + high + margin)

    def part(self, first: int, how_many: int) -> tuple[Any, Any]:
        """Which of those symbols it has, counted from the first, and their weights."""
        start, stop = self.symbols.searchsorted([first, first + how_many])
        return self.symbols[start:stop] - first, self.weights[start:stop]


def single(center: float, weight: float, symbol: int, regions: tuple[Region, ...] = ()) -> Form:
    return Form(center, np.array([symbol]), np.array([weight]), 0, regions)


def between(low: int, high: int) -> Form:
    """With a new symbol."""
    center, radius = (low + high) / 2, (high - low) / 2
    return single(center, radius + (abs(center) + radius) * ROUNDING, new_symbols())


def combined(parts: Sequence[tuple[float, Form]], constant: float, noise: float = 0) -> Form:
    """The sum of each factor times its form, plus the constant, give or take the noise.

    There are few parts. A factor and the constant may have been rounded to floats.
    """
    center, size, slack, regions = constant, abs(constant) + noise, 2.0**-500, parts[0][1].regions
    for factor, form in parts:
        center += factor * form.center
        size += abs(factor) * (abs(form.center) + form.radius)
        slack += abs(factor) * form.slack
        if form.regions is not regions:
            regions = tuple(dict.fromkeys(regions + form.regions))
    slack += size * ROUNDING * len(parts)
    symbols, weights = _merged(parts)
    if noise or slack > _MOST_SLACK or len(symbols) > _MOST_SYMBOLS:
        if len(symbols) > _TIDY_FROM:
            symbols, weights, dropped = _tidied(symbols, weights)
            slack += dropped
        symbols = np.concatenate((symbols, (new_symbols(),)))
        weights, slack = np.concatenate((weights, ((noise + slack) * (1 + ROUNDING),))), 0
    return Form(center, symbols, weights, slack, regions)


def _merged(parts: Sequence[tuple[float, Form]]) -> tuple[Any, Any]:
    if len(parts) == 1:
        return parts[0][1].symbols, parts[0][1].weights * parts[0][0]
    symbols = np.concatenate([form.symbols for _, form in parts])
    weights = np.concatenate([form.weights * factor for factor, form in parts])
    order = symbols.argsort(kind="stable")
    symbols, is_first = symbols[order], np.empty(len(order), bool)
    is_first[0], is_first[1:] = True, symbols[1:] != symbols[:-1]
    (starts,) = is_first.nonzero()
    return symbols[starts], np.add.reduceat(weights[order], starts)


def _tidied(symbols: Any, weights: Any) -> tuple[Any, Any, float]:
    """Without the symbols that hardly matter; and a bound on what those add up to."""
    sizes = np.abs(weights)
    least = max(_MOST_SLACK, float(sizes.max()) * 2.0**-36)
    if len(sizes) > _MOST_SYMBOLS:
        least = max(least, float(np.partition(sizes, len(sizes) // 4)[len(sizes) // 4]))
    is_kept = sizes > least
    dropped = float(sizes[~is_kept].sum()) * (1 + len(sizes) * ROUNDING)
    return symbols[is_kept], weights[is_kept], dropped
