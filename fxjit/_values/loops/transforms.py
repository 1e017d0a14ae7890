"""Transforms of ndarrays, for Python."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

from fxjit._fft.batches import batch
from fxjit._fft.deciding import Decider
from fxjit._fft.memory import called
from fxjit._fft.signals import Transform
from fxjit._ir.node import Int
from fxjit._ir.structure import MOST_COUNT
from fxjit._values.loops.chunks import Array
from fxjit._values.loops.compiling import array, compiled


@cache
def loop(transform: Transform, dtype: np.dtype[Any], reports: bool) -> Callable[..., Any]:
    """It takes flat signals, flat results, how many and how long. See `batch`."""

    def write(signals: Any, results: Any, *sizes: Int) -> Sequence[Int]:
        function = batch(transform, (signals.item, results.item), True, reports)
        return called(function, signals.address, results.address, *sizes, 0, 0)

    parameters = [array(transform.source.dtype), array(dtype), *[(0, MOST_COUNT)] * 2]
    return compiled(f"{transform} {reports}", write, parameters, 1)  # type: ignore[arg-type]


def interpreted(transform: Transform, signals: Array, length: int) -> Array:
    """As Python's ints, which may be of any size. `signals` has three axes."""
    decider = Decider(transform, length.bit_length() - 1, uses_floats=False, reports=False)
    results = np.empty((len(signals), decider.bins, decider.width), object)
    for source, out in zip(signals.astype(object), results, strict=True):
        decider.run(source, out)
    return results
