"""Transforms of ndarrays, for Python."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numba import types

from fxjit._backends.llvm import functions, standalone
from fxjit._backends.llvm.callbacks import Location
from fxjit._backends.llvm.inputs import item_of
from fxjit._backends.llvm.target import target
from fxjit._fft.deciding import Decider, batch
from fxjit._fft.signals import Transform
from fxjit._passes.vectorize.planning import planned
from fxjit._values.loops.chunks import Array, run_type


@cache
def compiled(transform: Transform, dtype: np.dtype[Any], reports: bool) -> Callable[..., Any]:
    """It takes a tuple: flat signals, flat results, how many and how long. See `batch`."""
    kinds = [run_type(transform.source.dtype), run_type(dtype, False), types.int64, types.int64]

    def emit(context: Any, build: Any, values: list[Any]) -> Any:
        items = item_of(kinds[0].dtype), item_of(kinds[1].dtype)
        function = planned(batch(transform, items, True, reports), target().register_lanes).function
        signals, *_, owner = values[:4]
        given = [signals, values[4], *values[8:], owner, owner]
        inputs = dict(zip(function.inputs, given, strict=True))
        return functions.call(context, build, function, inputs, Location)

    return standalone.compiled(lambda: emit, kinds, f"{transform} {reports}")


def interpreted(transform: Transform, signals: Array, length: int) -> Array:
    """As Python's ints, which may be of any size. `signals` has three axes."""
    decider = Decider(transform, length.bit_length() - 1, uses_floats=False, reports=False)
    results = np.empty((len(signals), decider.bins, decider.width), object)
    for source, out in zip(signals.astype(object), results, strict=True):
        decider.run(source, out)
    return results
