"""The two ways to give a loop lanes: for its own iterations, or for a queue of its inner rounds."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial

from fxjit._ir.flow import Taint
from fxjit._ir.function import Function, Header, defines, leaves_of, uses
from fxjit._ir.graph import Graph
from fxjit._ir.node import Int, Node, bounds, same
from fxjit._ir.operations import Substitution
from fxjit._ir.primitives import minimum
from fxjit._ir.program import Line, Loop, Program, Threads, mapped, nested
from fxjit._passes.vectorize import cost
from fxjit._passes.vectorize.flattening import flattened
from fxjit._passes.vectorize.independence import Sharing, sharing
from fxjit._passes.vectorize.isolating import isolated
from fxjit._passes.vectorize.iterations import Iterations, NotVectorizable, element
from fxjit._passes.vectorize.lanes import closed, lane_loop
from fxjit._passes.vectorize.nests import STRIP, in_strips, taken_apart
from fxjit._passes.vectorize.queues import Queue
from fxjit._passes.vectorize.slices import can_be_sliced, new_ends, outputs_for_joining

_FEWEST = 3  # iterations in a group
_LIGHT = 24  # cycles an iteration
_CALL = 40  # cycles, to begin and end the lanes
WORTH_TIMING_FOR_THREADS = 1 << 18  # cycles


@dataclass(frozen=True)
class Plan:
    """Its program is as `lane_loop` gives, and has `ends` if the plan has threads."""

    iterations: Iterations
    given: dict[Node, Int]  # what its leaves stand for in the function
    shared: Sharing  # of the iterations that have the lanes
    cost: cost.Cost
    lanes: int
    program: Callable[[], Program]
    fewest: int  # iterations that are worth a call
    is_certain: bool = False  # to beat the loop as written
    guard: Int = 1
    is_inlined: bool = False
    fills_groups: bool = False  # and leaves the loop as written any that are too few for one
    threads: Threads | None = None
    sliced: Sharing | None = None  # by which the slices are joined
    callees: tuple[Function, ...] = ()
    queued: Line | None = None  # the loop whose rounds it queues
    is_uneven: bool = False  # whether the length of that comes from memory


def on_lanes(function: Function, graph: Graph, position: int, register_lanes: int) -> Plan:
    """Raises NotVectorizable if there is no way, or nothing to gain."""
    header = _counted(function, position)
    flat = flattened(function, graph, position)
    iterations, given = isolated(flat.iterations)
    guard: Int = 1
    shared = sharing(iterations, function.keeps_order, not header.is_independent)
    own = cost.estimate(shared, register_lanes)
    if own.plain <= _LIGHT and not header.is_written and not own.is_steady:
        iterations, guard = _dense(iterations)
        shared = sharing(iterations, function.keeps_order, not header.is_independent)
        own = cost.estimate(shared, register_lanes)
    if not is_worth_trying(own):
        raise shared.obstacle or NotVectorizable("gains nothing from lanes", header.line)
    # Operations on arrays are long and small, so they can have more in flight than a user's.
    few_steps = 24 if header.is_written else 10 * register_lanes
    lanes = cost.lanes_for(shared.iterations, register_lanes, few_steps)
    is_short, is_light = _is_uneven(function, graph, header), own.plain <= _LIGHT
    if shared.clashes or header.is_crowded or is_short:
        lanes = 2 * register_lanes
    moves_back = is_light and header.is_written and not (shared.clashes or is_short)
    is_inlined = header.outer is not None and (is_light or is_short or not header.is_written)
    is_sliced = not is_inlined and bounds(header.count)[1] > lanes and can_be_sliced(shared)
    threads = _threads(function, header, shared, own, lanes) if is_sliced else None
    to_gain = min(max(math.ceil((2 * own.on_lanes * lanes + _CALL) / own.plain), _FEWEST), lanes)
    lasts = [x.last for x in iterations.carried]
    outputs = outputs_for_joining(shared, iterations.carried) if threads else lasts
    build = partial(
        lane_loop, shared, lanes, outputs, _FEWEST, moves_back, new_ends() if threads else None
    )
    return Plan(
        iterations, given, shared, own, lanes, cache(build),
        fewest=lanes if moves_back else to_gain if header.is_written else min(to_gain, 8),
        is_certain=own.is_sure_to_gain and not is_short, guard=guard,
        is_inlined=is_inlined, fills_groups=moves_back, threads=threads, sliced=shared,
        callees=tuple(flat.callees),
    )  # fmt: skip


def with_a_queue(function: Function, graph: Graph, position: int, register_lanes: int) -> Plan:
    header = _counted(function, position)
    iterations, given = isolated(flattened(function, graph, position, keeps_nests=True).iterations)
    is_flat = not any(isinstance(x, Loop) for x in iterations.body)
    nest = (
        None
        if function.keeps_order
        else taken_apart(in_strips(iterations) if is_flat else iterations)
    )
    if not nest or not nest.may_gain():
        raise NotVectorizable("is no nest for a queue", header.line)
    queue = Queue(nest, register_lanes)
    own = cost.estimate(queue.shared, register_lanes)
    threads, outer = None, None
    if header.outer is None and not (iterations.carried or is_flat):
        with suppress(NotVectorizable):
            if can_be_sliced(outer := sharing(iterations, may_overlap=False)) and not outer.before:
                threads = _threads(function, header, outer, own, queue.lanes)
    ends, guard = (new_ends(), outer.guard) if threads and outer else (None, 1)

    def program() -> Program:
        whole = queue.program(guard, ends)
        if not is_flat:
            return whole
        strips, _, *lasts = whole.outputs
        done = minimum(iterations.origin + strips * STRIP, iterations.count)
        return closed(whole.body, (done, STRIP, *lasts), 1)

    return Plan(
        iterations, given, queue.shared, own, queue.lanes, cache(program),
        fewest=STRIP if is_flat else 1, threads=threads, sliced=outer,
        queued=nest.levels[-1].loop.line or header.line, is_uneven=nest.is_uneven(),
    )  # fmt: skip


def is_worth_trying(own: cost.Cost) -> bool:
    return own.on_lanes < 0.9 * own.plain


def _counted(function: Function, position: int) -> Header:
    header = function.blocks[position].header
    assert header
    if header.index is None:
        what = "is a `while` loop, and lanes need to know the number of iterations"
    elif (most := bounds(header.count)[1]) < (5 if header.is_written else 8):
        what = f"has no more than {most} iterations"
    elif header.is_over_tuple:
        what = "runs over a tuple, and not over a range or an array"
    else:
        return header
    raise NotVectorizable(what, header.line)


def _threads(
    function: Function, header: Header, shared: Sharing, own: cost.Cost, lanes: int
) -> Threads | None:
    has_loops = any(isinstance(x, Loop) for x in nested(shared.iterations.body))
    fewest = 0 if has_loops else math.ceil(WORTH_TIMING_FOR_THREADS / own.on_lanes)
    is_worth_it = header.count > max(fewest, lanes)
    return None if function.threads == 1 else Threads(is_worth_it, function.threads, lanes)


def _is_uneven(function: Function, graph: Graph, header: Header) -> bool:
    """Whether each round of the loop around reads its length from memory. Such a one is short."""
    around = [function.blocks[n] for n in graph.loops.get(header.outer, ())]  # type: ignore[arg-type]
    moves = Taint(x for block in around for x in leaves_of(block))
    found = [
        y for block in around for x in block.body if moves.touches(uses(x)) for y in defines(x)
    ]
    return header.is_written and Taint(found)(header.count)


def _dense(iterations: Iterations) -> tuple[Iterations, Int]:
    """So light a loop gains only where lanes need not gather. Also gives the guard for that."""
    guard: Int = 1
    sizes: dict[Node, Int] = {}
    for place in map(element, iterations.accesses()):
        array, indices = place.array, place.indices
        for index, stride in zip(indices, array.strides, strict=True):
            is_pair = len(indices) == 2 and same(array.shape[1], 2) and isinstance(stride, int)
            if index is iterations.index and not (is_pair and array.is_contiguous):
                guard &= stride == array.item.size
                sizes |= {stride: array.item.size} if isinstance(stride, Node) else {}
    if same(guard, 0):
        raise NotVectorizable("has elements that lie apart", None)
    return mapped(iterations, Substitution(sizes)), guard
