"""Bounds on what a loop carries, from how one round changes it."""

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from fxjit._analysis.prove.forms import ROUNDING, Form, Region, between, combined, single
from fxjit._analysis.prove.reach import Reach, Recurrence, stable_rows
from fxjit._analysis.prove.values import Number, Range, Value, are_same, ends, hull, within

_MOST_COUPLED = 160
_MOST_SIDES = 200


class Frame(NamedTuple):
    """A number as a center plus a radius times a symbol."""

    center: float
    radius: float

    @classmethod
    def around(cls, low: int, high: int) -> "Frame":
        form = between(low, high + (low == high))
        return cls(form.center, float(form.weights[0]))

    def form(self, symbol: int, regions: tuple[Region, ...] = ()) -> Form:
        return single(self.center, self.radius, symbol, regions)


class Carried(NamedTuple):
    entry: Range
    frame: Frame
    symbol: int
    start: Number  # of a round
    end: Number


def novel(x: Carried) -> Range:
    """Where it is at first, or just after a round that has changed it."""
    found, pending = [x.entry], [x.end]
    for _ in range(_MOST_SIDES):
        if pending and not are_same(own := pending.pop(), x.start):
            root = own.root if isinstance(own, Value) else None
            if root and root.sides and root.serial > _serial(x.start):
                low, high = ends(own)
                pending += (
                    within(y, low, high)
                    for y in root.sides
                    if ends(y)[0] <= high and low <= ends(y)[1]
                )
            else:
                found.append(ends(own))
    return hull(*found, *map(ends, pending))


def _serial(x: Number) -> int:
    return x.terms[0][0].serial if isinstance(x, Value) else -1


def gain(x: Carried) -> Range | None:
    """What a round adds, if that hardly depends on what was there."""
    if not isinstance(x.end, Value) or _own_factor(x) != 1:
        return None
    return combined([(1, x.end.form), (-1, x.frame.form(x.symbol))], 0).span()


def decayed(x: Carried) -> Range | None:
    """Where it stays, if a round keeps a share of it and adds the rest."""
    if not isinstance(x.end, Value) or not 0 < abs(factor := _own_factor(x)) < 1:
        return None
    low, high = combined([(1, x.end.form), (-factor, x.frame.form(x.symbol))], 0).span()
    share, low, high = Fraction(factor), low - 1, high + 1  # the rest is no whole number
    if share > 0:
        return hull(x.entry, (math.floor(low / (1 - share)), math.ceil(high / (1 - share))))
    size = max(-x.entry[0], x.entry[1], math.ceil(max(-low, high) / (1 + share)))
    return -size, size


def _own_factor(x: Carried) -> float:
    assert isinstance(x.end, Value)
    return float(x.end.form.part(x.symbol, 1)[1].sum()) / x.frame.radius


def coupled(carried: Mapping[Hashable, Carried]) -> tuple[list[Hashable], Reach] | None:
    """Those that follow a stable linear recurrence, in which all else counts as noise."""
    keys = [key for key, x in carried.items() if isinstance(x.end, Value)]
    if not 1 < len(keys) <= _MOST_COUPLED and not (
        len(keys) == 1 and _own_factor(carried[keys[0]])
    ):
        return None
    whole = _recurrence([carried[x] for x in keys])
    keys = [key for key, is_stable in zip(keys, stable_rows(whole.A), strict=True) if is_stable]
    if not keys or not (recurrence := _recurrence([carried[x] for x in keys])).A.any():
        return None
    return (keys, reach) if (reach := Reach(recurrence)).is_bounded else None


def reached(reach: Reach, frames: Sequence[Frame]) -> Iterator[Range]:
    for n, frame in enumerate(frames):
        least, most = reach.span([n], np.array([frame.radius]))
        margin = (abs(frame.center) + abs(least) + abs(most)) * ROUNDING
        yield math.floor(frame.center + least - margin), math.ceil(frame.center + most + margin)


def _recurrence(carried: Sequence[Carried]) -> Recurrence:
    """In the symbols of their frames. What is lost to rounding here becomes more noise."""
    forms = [x.end.form for x in carried]  # type: ignore[union-attr]
    own = np.array([x.symbol for x in carried])
    symbols = np.unique(np.concatenate([own, *(x.symbols for x in forms)]))
    centers, radii = np.array([x.frame for x in carried]).T
    matrix = np.zeros((len(carried), len(symbols)))
    for row, form in zip(matrix, forms, strict=True):
        row[symbols.searchsorted(form.symbols)] = form.weights
    is_noise = ~np.isin(symbols, own)
    offsets, slacks, sizes = np.array([(x.center, x.slack, x.radius) for x in forms]).T
    lows, highs = np.array([x.entry for x in carried], float).T
    slacks += (np.abs(offsets) + np.abs(centers) + sizes) * ROUNDING
    spread = (highs - lows) / 2 + (np.abs(lows) + np.abs(highs) + np.abs(centers)) * ROUNDING
    return Recurrence(
        matrix[:, symbols.searchsorted(own)] / radii[:, None],
        (offsets - centers) / radii,
        np.concatenate((matrix[:, is_noise], np.diag(slacks)), 1) / radii[:, None],
        ((lows + highs) / 2 - centers) / radii,
        spread / radii,
        symbols[is_noise],
    )
