"""Refuses a state whose copy would behave differently."""

import numpy as np
from numpy.lib.array_utils import byte_bounds

from fxjit._values.loops.chunks import Array
from fxjit.sim._state import Flat

_ADVICE = "but in a copy of the state each element has its own: give it a copy()"


def require_separate(flat: Flat) -> Flat:
    fields = [(x.name, y) for x, y in zip(flat.fields, flat.arrays, strict=True) if y.size]
    reaching: list[tuple[int, int]] = []  # the end and number of each that may meet the next
    for (low, high), n in sorted((byte_bounds(array), n) for n, (_, array) in enumerate(fields)):
        name, array = fields[n]
        if array.flags.writeable and overlaps_itself(array):
            raise ValueError(f"elements of field {name!r} share memory, {_ADVICE}")
        reaching = [x for x in reaching if x[0] > low]
        for _, m in reaching:
            other = fields[m][1]
            if (array.flags.writeable or other.flags.writeable) and np.shares_memory(array, other):
                first, second = (fields[x][0] for x in sorted((m, n)))
                raise ValueError(f"fields {first!r} and {second!r} share memory, {_ADVICE}")
        reaching.append((high, n))
    return flat


def overlaps_itself(array: Array) -> bool:
    """Two elements that meet differ first along some axis, and only the distance matters."""
    for axis in range(array.ndim * (not array.flags.forc)):
        rows = array[(0,) * axis]
        if np.shares_memory(rows[:1], rows[1:]):
            return True
    return False
