"""A Fourier transform of what is known of its signal. A short one is the linear map itself."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from fxjit._analysis.prove.forms import ROUNDING, Form, combined
from fxjit._analysis.prove.values import Number, Value, ends, unknown
from fxjit._fft import cosines
from fxjit._fft.signals import Transform

_LONGEST_MAPPED = 1024
_MOST_WEIGHTS = 1 << 23
_EXTRA_BITS = 2  # as `transforms.ending` takes a sum

Read = Callable[[Number], Number]  # the sample at a position


def sums(transform: Transform, length: Number, read: Read) -> Iterator[tuple[Number, Number]]:
    """Positions in the result, and the sums that are there, rounded down."""
    shortest, longest = ends(length)
    samples, results = (math.prod(x) for x in transform.shapes(longest))
    levels = (shortest if transform.divides else longest).bit_length() - 1
    scale = 2.0 ** (transform.shift(levels) + _EXTRA_BITS)
    if shortest == longest <= _LONGEST_MAPPED:
        signal = list(map(read, range(samples)))
        yield from enumerate(_mapped(_matrix(transform.kind, longest), signal, scale))
    else:
        largest = max(map(abs, ends(read(unknown(0, samples - 1)))))
        gain = (1 if transform.kind == "rfft" else 1.4143) * 2**levels * scale
        most = int(largest * gain * (1 + ROUNDING)) + 1
        yield unknown(0, results - 1), unknown(-most, most)


@lru_cache(4)
def _matrix(kind: str, length: int) -> Any:
    """From samples to results, both flat. Each weight is within 2^-52 of the contract's."""
    levels, half = length.bit_length() - 1, length // 2 + 1
    table = cosines.computed(max(levels + 2, cosines.FEWEST_LEVELS))
    steps = np.outer(*[np.arange(length)] * 2) % length
    cos, sin = (
        np.array([table.at(4 * n - x, levels + 2) / 2**cosines.BITS for n in range(length)])[steps]
        for x in (0, length)
    )
    sin *= -1 if kind.startswith("i") else 1
    whole = np.stack([np.stack([cos, sin], -1), np.stack([-sin, cos], -1)], 1)
    if kind == "irfft":
        whole[:, :, 1 : half - 1] *= 2
    part = {"rfft": whole[:half, :, :, :1], "irfft": whole[:, :1, :half]}.get(kind, whole)
    return part.reshape(part.shape[0] * part.shape[1], -1)


def _mapped(matrix: Any, samples: Sequence[Number], scale: float) -> Iterator[Number]:
    spans = np.array(list(map(ends, samples)), float)
    middles, radii = spans.mean(1), (spans[:, 1] - spans[:, 0]) / 2
    forms = {n: x.form for n, x in enumerate(samples) if isinstance(x, Value)}
    symbols = np.unique(np.concatenate([np.zeros(0, int), *(x.symbols for x in forms.values())]))
    size = np.abs(spans).max(1).sum() + sum(abs(x.center) + x.radius for x in forms.values())
    lost = 2 * size * (len(samples) + 8) * ROUNDING  # in any order of the sums
    reaches = np.abs(matrix) @ radii + lost
    lows, highs = (map(math.floor, (matrix @ middles + x * reaches) * scale) for x in (-1, 1))
    if len(symbols) * len(samples) > _MOST_WEIGHTS:
        yield from map(unknown, lows, highs)
        return
    weights = np.zeros((len(samples), len(symbols)))
    for n, form in forms.items():
        middles[n], weights[n, symbols.searchsorted(form.symbols)] = form.center, form.weights
    slack = lost + 2 * sum(x.slack for x in forms.values())
    regions = tuple(dict.fromkeys(x for form in forms.values() for x in form.regions))
    for low, high, center, row in zip(lows, highs, matrix @ middles, matrix @ weights, strict=True):
        form = Form(float(center), symbols, row, float(slack), regions)
        yield unknown(low, high, combined([(scale, form)], -0.5, 0.5))
