"""How a loop's work can be shared among lanes.

Whatever depends on an earlier iteration is done *in turn*: for one lane after another, on scalars,
once all the lanes have done the rest side by side. Where that is only a recurrence, it can run
alone as a *scan*, which gives each lane its value. The work that needs the value then has lanes.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

from fxjit._ir.flow import Taint, defined_in, dependents
from fxjit._ir.lanes import MOST_LANES
from fxjit._ir.primitives import minimum
from fxjit._ir.program import Carried, Leave, Load, Loop, Raise, Statement, Store, nested, words_in
from fxjit._ir.pruning import pruned
from fxjit._ir.word import Int, Op, Word, cone, leaf
from fxjit._loops.cells import promoted
from fxjit._loops.counters import without_counters
from fxjit._loops.dependence import Access, dependence, element
from fxjit._loops.iterations import MOST_ITERATIONS, HeldBack, Iterations
from fxjit._loops.overlap import are_separate
from fxjit._loops.totals import Total, totals

_WORTH_A_SCAN = 8  # steps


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
    tests: Sequence[Loop]  # give words of the guard their values
    for_threads: Int  # and this too, for iterations far apart to run at once
    before: Sequence[Load]  # the loop
    side_by_side: Sequence[Statement]
    in_turn: Sequence[Statement]
    after_scan: Sequence[Statement] | None  # side by side again; None if there is no scan
    at_end: Sequence[Store]  # of each iteration, side by side
    after: Sequence[Store]  # the loop
    totals: dict[Carried, Total]
    serial: Sequence[Carried]  # those that are carried in turn
    is_serial: Taint
    done: Word  # stands for the number of iterations that were done
    results: dict[Word, Int]  # for the `last`s of the other carried words
    on_error: OnError
    obstacle: HeldBack | None  # the cause of what is done in turn


def sharing(
    iterations: Iterations, checks_indices: bool = False, may_overlap: bool = True
) -> Sharing:
    """Raises HeldBack if there is no way. With `checks_indices`, every error is left to the loop as
    written: an IndexError is promised, or so is all that was done before one."""
    if not checks_indices:
        needed = pruned(iterations.body, [x.next for x in iterations.carried])
        iterations = replace(iterations, body=needed)
    count, done = minimum(iterations.count, MOST_ITERATIONS), leaf("done", 0, MOST_ITERATIONS)
    iterations, results = without_counters(iterations, done)
    found = dependence(iterations, count, MOST_LANES)
    far = dependence(iterations, count, MOST_ITERATIONS) if found.has_delays else None
    for_threads = 1 if far is None else 0 if far.tangled else far.guard
    are_apart, tests = are_separate(iterations, found.in_memory) if may_overlap else (1, [])
    before, iterations, after = promoted(iterations, found.in_memory)
    iterations, more_results = without_counters(iterations, done)

    shared, is_serial = _shared(iterations, set(found.tangled))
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
            arrays = {element(x).array.address for x in accesses}
            if not (arrays & found.tangled.keys() or is_serial.touches(statement)):
                side_by_side.append(statement)
            elif _can_take_turns(statement, checks_indices) and not (
                arrays & found.in_memory - found.tangled.keys()
            ):
                in_turn.append(statement)
            else:
                raise obstacles[0]
        side_by_side, at_end = _split_last_stores(side_by_side)
    on_error = _on_error(iterations, side_by_side, in_turn, checks_indices)
    return Sharing(
        iterations, count, found.guard & are_apart, tests, for_threads, before,
        side_by_side, in_turn, after_scan, at_end, after, shared, serial, is_serial, done,
        results | more_results, on_error, obstacles[0] if obstacles else None,
    )  # fmt: skip


def only_adds(shared: Sharing) -> bool:
    """Whether all that is done in turn is to update computed elements, as a histogram does."""
    accesses = [x for x in shared.in_turn if isinstance(x, Load | Store)]
    read, written = (
        {(element(x).array.address, *element(x).indices) for x in accesses if isinstance(x, kind)}
        for kind in (Load, Store)
    )
    is_computed = not any(shared.is_serial.touches(x.mask, x.place) for x in accesses)
    steps = {x.op for x in cone(words_in(tuple(shared.in_turn))) if shared.is_serial(x)}
    is_light = steps.isdisjoint([Op.MUL, Op.DIVIDE, Op.QUOTIENT, Op.ROOT])
    return not shared.serial and read == written and is_computed and is_light


def _shared(iterations: Iterations, tangled: set[Int]) -> tuple[dict[Carried, Total], Taint]:
    """The totals, and what tells the words that need an earlier iteration."""
    loads = [x for x in iterations.accesses() if isinstance(x, Load)]
    seeds = [x.word for x in loads if element(x).array.address in tangled]
    candidates = list(iterations.carried)
    while True:
        shared = totals(iterations, candidates)
        serial = [x.word for x in iterations.carried if x not in shared]
        is_serial = Taint(dependents([*seeds, *serial], iterations.body))
        candidates = [x for x in shared if not is_serial(x.next)]
        if len(candidates) == len(shared):
            return shared, is_serial


def _gains_from_a_scan(
    body: list[Statement], at_end: list[Store], serial: list[Carried], is_serial: Taint
) -> bool:
    """Whether the recurrences can run alone before any store, and much work is then left."""
    own = set(cone(x.next for x in serial))
    if not serial or any(map(is_serial, own.intersection(defined_in(body)))):
        return False
    if any(isinstance(x, Store) for x in nested(body)):
        return False
    rest = [x for x in cone(words_in(body, at_end), own) if is_serial(x) and x.op != Op.WRAP]
    return len(rest) >= _WORTH_A_SCAN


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


def _tangle(store: Access, other: Access) -> HeldBack:
    name = element(store).array.name
    if isinstance(other, Store):
        return HeldBack(
            f"writes an element of `{name}` that another iteration may write", store.line
        )
    return HeldBack(f"reads an element of `{name}` that another iteration may write", other.line)


def _recurrence(x: Carried, iterations: Iterations) -> HeldBack:
    return HeldBack(
        f"carries `{x.word.detail}` into the next iteration, and not as a sum that wraps, "
        "a minimum or a maximum that nothing else in the loop reads",
        iterations.lines.get(x.word),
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
        raise HeldBack(f"can end the loop, {stores}", leave.line)
    read = {element(x).array.address for x in iterations.accesses() if isinstance(x, Load)}
    updates = [x for x in early if element(x).array.address in read]
    if not updates:  # to write them again does no harm
        return OnError.HAND_OVER
    if checks_indices:
        raise HeldBack("updates an array in place while indices are checked", updates[0].line)
    for error in (x for x in exits if isinstance(x, Raise)):
        if error.error is None or any(isinstance(x, Raise) for x in in_turn):
            raise HeldBack(f"can raise, {stores}", error.line)
    return OnError.RETIRE if exits else OnError.RAISE
