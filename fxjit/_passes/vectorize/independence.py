"""How a loop's work can be shared among lanes.

Whatever depends on an earlier iteration is done *in turn*: for one lane after another, on scalars,
once all the lanes have done the rest side by side. Where that is only a recurrence, it can run
alone as a *scan*, which gives each lane its value. The work that needs the value then has lanes.
Where only the data can make iterations meet, lanes can read early, and look for clashes in turn.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from fxjit._ir.flow import Taint, defined_in, dependents
from fxjit._ir.lanes import MOST_LANES
from fxjit._ir.node import Int, Node, Op, backward_slice, leaf
from fxjit._ir.primitives import minimum
from fxjit._ir.program import (
    Carried,
    Leave,
    Load,
    Loop,
    Raise,
    Statement,
    Store,
    nested,
    nodes_in,
)
from fxjit._passes.pruning import pruned
from fxjit._passes.vectorize import cost
from fxjit._passes.vectorize.appends import with_appends
from fxjit._passes.vectorize.cells import promoted
from fxjit._passes.vectorize.clashes import Clash, clashes, early_loads, without_repeated_loads
from fxjit._passes.vectorize.counters import without_counters
from fxjit._passes.vectorize.dependence import Access, Dependence, dependence
from fxjit._passes.vectorize.iterations import MOST_ITERATIONS, Iterations, NotVectorizable, element
from fxjit._passes.vectorize.overlap import are_separate
from fxjit._passes.vectorize.totals import MOST_SEARCHED, Total, totals

_WORTH_A_SCAN = 2.5  # cycles


class OnError(Enum):
    """What lanes do when one of them would raise, or leave the loop."""

    HAND_OVER = auto()  # no harm is done yet, so the loop as written takes over from the first lane
    RETIRE = (
        auto()
    )  # that lane and the later ones stop; the lowest one's error is raised in the end
    RAISE = auto()  # at once, since only an index out of range can cause it


@dataclass(frozen=True)
class Sharing:
    iterations: Iterations
    count: Int
    guard: Int  # must hold for any of this to
    tests: Sequence[Loop]  # give nodes of the guard their values
    for_threads: Int  # and this too, for iterations far apart to run at once
    before: Sequence[Load]  # the loop
    after: Sequence[Store]  # the loop
    done: Node  # stands for the number of iterations that were done
    results: dict[Node, Int]  # for the `last`s of the carried nodes that follow from that
    side_by_side: Sequence[Statement] = ()
    in_turn: Sequence[Statement] = ()
    after_scan: Sequence[Statement] | None = None  # side by side again; None if there is no scan
    at_end: Sequence[Store] = ()  # of each iteration, side by side
    totals: dict[Carried, Total] = field(default_factory=dict)
    serial: Sequence[Carried] = ()  # those that are carried in turn
    is_serial: Taint = field(default_factory=lambda: Taint(()))
    clashes: Sequence[Clash] = ()
    stragglers: int = 0  # so few lanes finish an inner loop in turn
    on_error: OnError = OnError.HAND_OVER
    obstacle: NotVectorizable | None = None  # the cause of what is done in turn


def sharing(
    iterations: Iterations,
    checks_indices: bool = False,
    may_overlap: bool = True,
    reads_early: bool = False,
) -> Sharing:
    """It may raise NotVectorizable. With `checks_indices`, every error is left to the loop as
    written: an IndexError is promised, or so is all that was done before one."""
    if not checks_indices:
        needed = pruned(iterations.body, [x.next for x in iterations.carried])
        iterations = replace(iterations, body=needed)
    count, done = minimum(iterations.count, MOST_ITERATIONS), leaf("done", 0, MOST_ITERATIONS)
    iterations, results = without_counters(iterations, done)
    iterations = without_repeated_loads(iterations) if reads_early else iterations
    found = dependence(iterations, count, MOST_LANES)
    far = dependence(iterations, count, MOST_ITERATIONS) if found.has_delays else None
    for_threads = 1 if far is None else 0 if far.tangled else far.guard
    are_apart, tests = are_separate(iterations, found.in_memory) if may_overlap else (1, [])
    before, iterations, after = promoted(iterations, found.in_memory)
    iterations, more_results = without_counters(iterations, done)

    results |= more_results
    plain = Sharing(iterations, count, are_apart, tests, for_threads, before, after, done, results)
    appending, is_behind = with_appends(iterations)
    if appending.appends:
        again = dependence(appending, count, MOST_LANES)
        stays = again.in_memory | found.in_memory - {
            x.address for y in appending.appends for x in y.arrays
        }
        more_before, appending, more_after = promoted(appending, stays)
        packed = replace(plain, iterations=appending, guard=are_apart & is_behind)
        packed = replace(packed, before=[*before, *more_before], after=[*after, *more_after])
        with suppress(NotVectorizable):
            shared = _shared_out(packed, again, checks_indices, reads_early)
            is_late = shared.is_serial.touches(appending.appends)
            if shared.on_error is OnError.HAND_OVER and not is_late:
                return shared
    return _shared_out(plain, found, checks_indices, reads_early)


def _shared_out(
    start: Sharing, found: Dependence, checks_indices: bool, reads_early: bool
) -> Sharing:
    iterations = start.iterations
    early = early_loads(iterations, set(found.tangled)) if reads_early else []
    shared, is_serial = _shared(iterations, set(found.tangled), early)
    serial = [x for x in iterations.carried if x not in shared]
    obstacles = [_tangle(*pair) for pair in found.tangled.values()]
    obstacles += [_recurrence(x, iterations) for x in serial]
    body, at_end = _split_last_stores(iterations.body)
    side_by_side: list[Statement] = []
    in_turn: list[Statement] = []
    after_scan: list[Statement] | None = None
    if not found.tangled and _gains_from_a_scan(body, at_end, serial, is_serial):
        side_by_side = [x for x in body if not is_serial.touches(x)]
        after_scan = [x for x in body if is_serial.touches(x)]
    else:
        for statement in iterations.body:
            accesses = [x for x in nested([statement]) if isinstance(x, Load | Store)]
            arrays = {element(x).array.address for x in accesses if x not in early}
            if not (arrays & found.tangled.keys() or is_serial.touches(statement)):
                side_by_side.append(statement)
            elif _can_take_turns(statement, checks_indices) and not (
                arrays & found.in_memory - found.tangled.keys()
            ):
                in_turn.append(statement)
            else:
                raise obstacles[0]
        side_by_side, at_end = _split_last_stores(side_by_side)
    meetings = clashes([x for x in side_by_side if x in early], in_turn)
    if meetings and any(isinstance(x, Store) for x in nested(side_by_side)):
        raise obstacles[0]
    guard = start.guard & found.guard
    if any(x.leader for x in shared.values()):
        guard &= start.count <= MOST_SEARCHED
    return replace(
        start, guard=guard, side_by_side=side_by_side, in_turn=in_turn,
        after_scan=after_scan, at_end=at_end, totals=shared, serial=serial, is_serial=is_serial,
        clashes=meetings, on_error=_on_error(iterations, side_by_side, in_turn, checks_indices),
        obstacle=obstacles[0] if obstacles else None,
    )  # fmt: skip


def only_adds(shared: Sharing) -> bool:
    """Whether all that is done in turn is to update computed elements, as a histogram does."""
    accesses = [x for x in shared.in_turn if isinstance(x, Load | Store)]
    read, written = (
        {(element(x).array.address, *element(x).indices) for x in accesses if isinstance(x, kind)}
        for kind in (Load, Store)
    )
    is_computed = not any(shared.is_serial.touches(x.mask, x.place) for x in accesses)
    return not shared.serial and read == written and is_computed and has_light_turns(shared)


def steps_in_turn(shared: Sharing) -> list[Node]:
    nodes = backward_slice(nodes_in(tuple(shared.in_turn), [x.next for x in shared.serial]))
    return [x for x in nodes if x.operands and shared.is_serial(x)]


def has_light_turns(shared: Sharing) -> bool:
    steps = {x.op for x in steps_in_turn(shared)}
    return steps.isdisjoint([Op.MUL, Op.DIVIDE, Op.REMAINDER, Op.QUOTIENT, Op.ROOT])


def _shared(
    iterations: Iterations, tangled: set[Int], early: Sequence[Load]
) -> tuple[dict[Carried, Total], Taint]:
    """The totals, and what tells the nodes that need an earlier iteration."""
    loads = [x for x in iterations.accesses() if isinstance(x, Load) and x not in early]
    seeds = [x.node for x in loads if element(x).array.address in tangled]
    candidates = list(iterations.carried)
    while True:
        shared = totals(iterations, candidates)
        serial = [x.node for x in iterations.carried if x not in shared]
        is_serial = Taint(dependents([*seeds, *serial], iterations.body))
        candidates = [x for x in shared if not is_serial(x.next)]
        if len(candidates) == len(shared):
            return shared, is_serial


def _gains_from_a_scan(
    body: list[Statement], at_end: list[Store], serial: list[Carried], is_serial: Taint
) -> bool:
    """Whether the recurrences can run alone before any store, and much work is then left."""
    own = set(backward_slice(x.next for x in serial))
    if not serial or any(map(is_serial, own.intersection(defined_in(body)))):
        return False
    if any(isinstance(x, Store) for x in nested(body)):
        return False
    rest = [x for x in backward_slice(nodes_in(body, at_end), own) if is_serial(x) and x.operands]
    return sum(map(cost.of_step, rest)) >= _WORTH_A_SCAN


def _split_last_stores(body: Sequence[Statement]) -> tuple[list[Statement], list[Store]]:
    rest, stores = list(body), list[Store]()
    while rest and isinstance(last := rest[-1], Store):
        stores.insert(0, last)
        rest.pop()
    return rest, stores


def _can_take_turns(statement: Statement, checks_indices: bool) -> bool:
    if isinstance(statement, Raise):
        return statement.error is not None and not checks_indices
    return not isinstance(statement, Loop | Leave)


def _tangle(store: Access, other: Access) -> NotVectorizable:
    name = element(store).array.name
    if isinstance(other, Store):
        return NotVectorizable(
            f"writes an element of `{name}` that another iteration may write", store.line
        )
    return NotVectorizable(
        f"reads an element of `{name}` that another iteration may write", other.line
    )


def _recurrence(x: Carried, iterations: Iterations) -> NotVectorizable:
    return NotVectorizable(
        f"carries `{x.node.detail}` into the next iteration, and not as a sum that wraps, "
        "a minimum or a maximum that nothing else in the loop reads",
        iterations.lines.get(x.node),
    )


def _on_error(
    iterations: Iterations,
    side_by_side: Sequence[Statement],
    in_turn: Sequence[Statement],
    checks_indices: bool,
) -> OnError:
    statements = list(nested(side_by_side))
    early = [x for x in statements if isinstance(x, Store)]
    if not early:
        return OnError.HAND_OVER
    exits = [x for x in statements if isinstance(x, Raise | Leave)]
    line = early[0].line and early[0].line.number
    stores = f"though line {line} may by then have written for later iterations"
    for leave in (x for x in exits if isinstance(x, Leave)):
        raise NotVectorizable(f"can end the loop, {stores}", leave.line)
    read = {element(x).array.address for x in iterations.accesses() if isinstance(x, Load)}
    updates = [x for x in early if element(x).array.address in read]
    if not updates:  # to write them again does no harm
        return OnError.HAND_OVER
    if checks_indices:
        raise NotVectorizable(
            "updates an array in place while indices are checked", updates[0].line
        )
    for error in (x for x in exits if isinstance(x, Raise)):
        if error.error is None or any(isinstance(x, Raise) for x in in_turn):
            raise NotVectorizable(f"can raise, {stores}", error.line)
    return OnError.RETIRE if exits else OnError.RAISE
