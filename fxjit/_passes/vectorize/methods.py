"""How a loop's lanes go about their work, in its writer's terms."""

from collections.abc import Iterable, Iterator

from fxjit._ir.program import Store
from fxjit._passes.vectorize.iterations import element
from fxjit._passes.vectorize.plans import Plan


def methods(plan: Plan, queue: Plan | None) -> Iterator[str]:
    """Nothing for a loop whose iterations simply run side by side."""
    shared, iterations = plan.shared, plan.shared.iterations
    if plan.queued:
        yield "its iterations wait in a queue, so that short runs of them fill the lanes together"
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
    if queue:
        yield "where few iterations do the costly work, those may wait in a queue instead"
    if queue or not plan.is_certain:
        yield "the lanes are timed against the plain loop as it runs, and the quicker one is used"


def _named(names: Iterable[str]) -> str:
    return ", ".join(f"`{x}`" for x in dict.fromkeys(names))
