"""Slices that slide along an array, as `x[i : i + n]` does in a filter.

Lanes take such a window to lie inside its array, and leave the loop where it does not. Its length
is then the same in every lane, and its elements are neighbours.
"""

from collections.abc import Sequence
from dataclasses import replace

from fxjit._ir.function import Cut
from fxjit._ir.node import Int, Node, bounds, same
from fxjit._ir.operations import Substitution
from fxjit._ir.primitives import assume, clip
from fxjit._ir.program import Leave, mapped
from fxjit._passes.vectorize.iterations import Iterations, at_iteration, slope

_LONGEST_HOP = 1 << 12
_LONGEST = 1 << 60


def with_windows(iterations: Iterations, cuts: Sequence[Cut]) -> Iterations:
    index, changes = iterations.index, iterations.changes()
    simpler, leaves = dict[Node, Int](), list[Leave]()
    for cut in cuts:
        hop, other = (slope(x, index, changes) for x in (cut.first, cut.stop))
        if not isinstance(hop, int) or not 0 < hop <= _LONGEST_HOP or changes(cut.room):
            continue
        if other is None or not same(hop, other):
            continue
        first, stop = (at_iteration(x, index, 0) for x in (cut.first, cut.stop))
        origin = clip(first, bounds(cut.start)[0], min(bounds(cut.start)[1], _LONGEST))
        length = clip(stop - first, bounds(cut.length)[0], min(bounds(cut.length)[1], _LONGEST))
        start = origin + hop * index
        leaves += (
            Leave((origin != first) | (length != stop - first)),
            Leave(start + length > cut.room),
        )
        values = assume(start, *bounds(cut.start)), length
        pairs = zip((cut.start, cut.length), values, strict=True)
        simpler |= {x: y for x, y in pairs if isinstance(x, Node) and changes(x) and x is not index}
    if not simpler:
        return iterations
    changed = mapped(iterations, Substitution(simpler))
    return replace(changed, body=(*leaves, *changed.body))
