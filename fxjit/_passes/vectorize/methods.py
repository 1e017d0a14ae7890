"""How a loop's lanes go about their work, in its writer's terms."""

from collections.abc import Iterable, Iterator

from fxjit._ir.node import Op, backward_slice
from fxjit._ir.program import Store, nodes_in
from fxjit._passes.vectorize.cost import uneven_loops
from fxjit._passes.vectorize.independence import OnError, Sharing
from fxjit._passes.vectorize.iterations import element
from fxjit._passes.vectorize.stragglers import can_straggle


def methods(shared: Sharing) -> Iterator[str]:
    """Nothing for a loop whose iterations simply run side by side."""
    iterations = shared.iterations
    if any(x.op == Op.SPARSELY for x in backward_slice(nodes_in(iterations))):
        yield "a costly branch runs on just the lanes that take it"
    if shared.stragglers and shared.on_error is OnError.HAND_OVER:
        if any(map(can_straggle, uneven_loops(iterations))):
            yield "the last few lanes in an inner loop finish it in turn"
    if appended := _named(x.name for append in iterations.appends for x in append.arrays):
        yield f"the lanes append to {appended} together"
    stores = [element(x).array for x in shared.in_turn if isinstance(x, Store)]
    if written := _named(x.name for x in stores):
        yield (
            f"iterations run side by side until two of them meet in {written}"
            if shared.clashes
            else f"the lanes write to {written} in turn"
        )
    if carried := _named(x.node.detail for x in shared.serial):
        rest = "before and after" if shared.after_scan is not None else "before"
        yield f"the lanes carry {carried} in turn, and do the work {rest} that side by side"


def _named(names: Iterable[str]) -> str:
    return ", ".join(f"`{x}`" for x in dict.fromkeys(names))
