"""How a loop's work can be shared among lanes.

Whatever depends on an earlier iteration is done *in turn*: for one lane after another, on scalars,
once all the lanes have done the rest side by side. Where that is only a recurrence, it can run
alone as a *scan*, which gives each lane its value. The work that needs the value then has lanes.
Where only the data can make iterations meet, lanes can read early, and look for clashes in turn.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from fxjit._ir.flow import Taint, defined_in, dependents
from fxjit._ir.lanes import MOST_LANES
from fxjit._ir.node import Int, Node, Op, backward_slice, leaf
from fxjit._ir.primitives import all_of, minimum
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
from fxjit._passes.vectorize.appends import with_appends
from fxjit._passes.vectorize.cells import promoted
from fxjit._passes.vectorize.clashes import Clash, clashes, early_loads, without_repeated_loads
from fxjit._passes.vectorize.counters import without_counters
from fxjit._passes.vectorize.dependence import Dependence, dependence
from fxjit._passes.vectorize.iterations import (
    GENERATOR,
    MOST_ITERATIONS,
    Access,
    Iterations,
    NotVectorizable,
    element,
)
from fxjit._passes.vectorize.limits import straightened
from fxjit._passes.vectorize.overlap import are_separate
from fxjit._passes.vectorize.totals import MOST_SEARCHED, Total, totals

COSTLY = Op.MUL, Op.DIVIDE, Op.REMAINDER, Op.QUOTIENT, Op.ROOT, Op.TABLE


@dataclass(frozen=True)
class Sharing:
    """Where a lane would raise, or leave the loop, the lanes *hand over*: no harm is done yet, so
    the loop as written takes their group. If they have by then updated an array in place, they
    *retire* that lane and the later ones, and in the end raise the lowest one's error."""

    iterations: Iterations
    count: Int  # up to which all this holds
    guard: Int  # must hold for any of it to
    tests: Sequence[Loop]  # give nodes of the guard their values
    for_threads: Int  # and this too, for iterations far apart to run at once
    before: Sequence[Load]  # the loop
    after: Sequence[Store]  # the loop
    done: Node  # stands for the index that the lanes have come to
    results: dict[Node, Int]  # for the `last`s of the carried nodes that follow from that
    side_by_side: Sequence[Statement] = ()
    in_turn: Sequence[Statement] = ()
    after_scan: Sequence[Statement] | None = None  # side by side again; None if there is no scan
    at_end: Sequence[Store] = ()  # of each iteration, side by side
    totals: dict[Carried, Total] = field(default_factory=dict)
    serial: Sequence[Carried] = ()  # those that are carried in turn
    is_serial: Taint = field(default_factory=lambda: Taint(()))
    clashes: Sequence[Clash] = ()
    retires: bool = False
    obstacle: NotVectorizable | None = None  # the cause of what is done in turn


def sharing(iterations: Iterations, keeps_order: bool = False, may_overlap: bool = True) -> Sharing:
    """It may raise NotVectorizable. With `keeps_order`, all that comes before an error is done,
    and nothing that comes after."""
    needed = pruned(iterations.body, [x.next for x in iterations.carried])
    done = leaf("done", 0, MOST_ITERATIONS)
    iterations, results = without_counters(replace(iterations, body=needed), done)
    fixed, iterations, _ = promoted(iterations, iterations.arrays(Store))
    iterations, count = straightened(without_repeated_loads(iterations))
    found = dependence(iterations, MOST_LANES)
    far = dependence(iterations, MOST_ITERATIONS) if found.has_delays else None
    for_threads = 1 if far is None else 0 if far.tangled else far.guard
    whole = replace(iterations, body=(*fixed, *iterations.body))
    are_apart, tests = are_separate(whole, found.in_memory) if may_overlap else (1, [])
    before, iterations, after = promoted(iterations, found.in_memory)
    iterations, more_results = without_counters(iterations, done)
    before, results = [*fixed, *before], results | more_results
    count = minimum(count, MOST_ITERATIONS)
    plain = Sharing(iterations, count, are_apart, tests, for_threads, before, after, done, results)
    with suppress(NotVectorizable):
        if shared := _with_appends(plain, found, keeps_order):
            return shared
    shared = _shared_out(plain, found, keeps_order)
    if found.tangled and not has_light_turns(shared):
        with suppress(NotVectorizable):
            early = _shared_out(plain, found, keeps_order, reads_early=True)
            if early.clashes and has_light_turns(early):
                return early
    return shared


def _with_appends(plain: Sharing, found: Dependence, keeps_order: bool) -> Sharing | None:
    iterations, is_behind = with_appends(plain.iterations)
    if not iterations.appends:
        return None
    again, lists = dependence(iterations, MOST_LANES), iterations.appends
    stays = again.in_memory | found.in_memory - {x.address for y in lists for x in y.arrays}
    before, iterations, after = promoted(iterations, stays)
    start = replace(plain, iterations=iterations, guard=plain.guard & is_behind)
    start = replace(start, before=[*plain.before, *before], after=[*plain.after, *after])
    shared = _shared_out(start, again, keeps_order)
    return None if shared.retires or shared.is_serial.touches(iterations.appends) else shared


def _shared_out(
    start: Sharing, found: Dependence, keeps_order: bool, reads_early: bool = False
) -> Sharing:
    iterations = start.iterations
    early = early_loads(iterations, set(found.tangled)) if reads_early else []
    shared, is_serial = _shared(iterations, set(found.tangled), early)
    checks = {x: y for total in shared.values() for x, y in total.checks.items()}
    iterations = replace(iterations, body=tuple(_replaced(iterations.body, checks)))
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
            elif _can_take_turns(statement, keeps_order) and not (
                arrays & found.in_memory - found.tangled.keys()
            ):
                in_turn.append(statement)
            else:
                raise obstacles[0]
        side_by_side, at_end = _split_last_stores(side_by_side)
    meetings = clashes([x for x in side_by_side if x in early], in_turn)
    if meetings and any(isinstance(x, Store) for x in nested(side_by_side)):
        raise obstacles[0]
    guard = start.guard & found.guard & all_of(x.guard for x in shared.values())
    if any(x.leader for x in shared.values()):
        guard &= start.count <= MOST_SEARCHED
    return replace(
        start, iterations=iterations, guard=guard, side_by_side=side_by_side, in_turn=in_turn,
        after_scan=after_scan, at_end=at_end, totals=shared, serial=serial, is_serial=is_serial,
        clashes=meetings, retires=_must_retire(iterations, side_by_side, in_turn, keeps_order),
        obstacle=obstacles[0] if obstacles else None,
    )  # fmt: skip


def _replaced(body: Sequence[Statement], new: Mapping[Raise, Raise]) -> Iterator[Statement]:
    for x in body:
        if isinstance(x, Loop):
            yield replace(x, body=tuple(_replaced(x.body, new)))
        else:
            yield new.get(x, x) if isinstance(x, Raise) else x


def has_light_turns(shared: Sharing) -> bool:
    nodes = backward_slice(nodes_in(tuple(shared.in_turn), [x.next for x in shared.serial]))
    return not any(x.op in COSTLY and shared.is_serial(x) for x in nodes)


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
    rest = backward_slice(nodes_in(body, at_end), own)
    return any(x.op in COSTLY and is_serial(x) for x in rest)


def _split_last_stores(body: Sequence[Statement]) -> tuple[list[Statement], list[Store]]:
    rest, stores = list(body), list[Store]()
    while rest and isinstance(last := rest[-1], Store):
        stores.insert(0, last)
        rest.pop()
    return rest, stores


def _can_take_turns(statement: Statement, keeps_order: bool) -> bool:
    if isinstance(statement, Raise):
        return statement.error is not None and not keeps_order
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
    what = (
        "draws random numbers, which must come in order: give each item an Rng of its own"
        if GENERATOR in x.node.detail
        else f"carries `{x.node.detail}` into the next iteration, and not as a sum, "
        "a minimum or a maximum that nothing else in the loop reads"
    )
    return NotVectorizable(what, iterations.lines.get(x.node))


def _must_retire(
    iterations: Iterations,
    side_by_side: Sequence[Statement],
    in_turn: Sequence[Statement],
    keeps_order: bool,
) -> bool:
    statements = list(nested(side_by_side))
    early = [x for x in statements if isinstance(x, Store)]
    if not early:
        return False
    line, read = early[0].line and early[0].line.number, iterations.arrays(Load)
    stores = f"though line {line} may by then have written for later iterations"
    for leave in (x for x in statements if isinstance(x, Leave)):
        raise NotVectorizable(f"can end the loop, {stores}", leave.line)
    if not any(element(x).array.address in read for x in early):
        return False  # to write them again does no harm
    may_hang = any(isinstance(x, Loop) and x.most is None for x in statements)
    is_plain = not (keeps_order or in_turn or may_hang)
    for check in (x for x in nested(iterations.body) if isinstance(x, Raise)):
        if check.error is None or not is_plain:
            raise NotVectorizable(f"can raise, {stores}", check.line)
    return True
