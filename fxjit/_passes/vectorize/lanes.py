"""The one lane loop. It serves array operators, `integrate`, `fx.jit` and the fuzzers."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from fxjit._ir.flow import defined_in
from fxjit._ir.lanes import LANE, MOST_LANES, how_many
from fxjit._ir.node import Int, Node, backward_slice, leaf
from fxjit._ir.operations import OPERATIONS, Substitution
from fxjit._ir.primitives import all_of, assume, clip, conjuncts, minimum, select, wrap, wrap_to
from fxjit._ir.program import (
    OUT_OF_RANGE,
    Address,
    Carried,
    Element,
    Leave,
    Load,
    Loop,
    Packed,
    Program,
    Raise,
    Run,
    Statement,
    Store,
    from_start,
    mapped,
    nodes_in,
)
from fxjit._passes.limbs import in_limbs
from fxjit._passes.pruning import pruned
from fxjit._passes.vectorize.addresses import Addresses, on_scalars
from fxjit._passes.vectorize.clashes import Clash
from fxjit._passes.vectorize.counters import masks_of_effects
from fxjit._passes.vectorize.groups import Group
from fxjit._passes.vectorize.independence import Sharing
from fxjit._passes.vectorize.iterations import MOST_ITERATIONS, Iterations
from fxjit._passes.vectorize.masks import Masking
from fxjit._passes.vectorize.turns import Turns

_GROUPS_OF_CREDIT = 4


def lane_loop(
    sharing: Sharing,
    lanes: int,
    lasts: Sequence[Int],
    fewest: int = 1,
    moves_back: bool = False,
    ends: tuple[Node, Node] | None = None,
    runs_ahead: bool = False,
) -> Program:
    """Does the first iterations in groups of `lanes`, while `fewest` or more are left.

    It stops before a group in which an iteration would fail or leave the loop. Its outputs are how
    many it did, and by then the value of each carried node whose `last` is in `lasts`. With
    `moves_back` it is quicker for a light body, but does nothing unless it can fill a group.

    With `ends`, which become its last inputs, it keeps to that slice of the iterations. It
    `runs_ahead` if an earlier slice may fail meanwhile.
    """
    iterations, index = sharing.iterations, sharing.iterations.index
    next, limit = leaf("next", 0, MOST_ITERATIONS + MOST_LANES), leaf("limit", 0, MOST_ITERATIONS)
    moves_back = moves_back and not sharing.clashes
    group = (Group.moved_back if moves_back else Group.cut_short)(lanes, next, limit)
    is_varying, changes = iterations.varying(), iterations.changes()
    changes.add(next)
    addresses = Addresses(iterations, group.start, is_varying, sharing.count)
    masking = Masking(group, is_varying, changes, addresses, sharing.on_error, sharing.stragglers)
    body, carried, advance = _one_group(sharing, masking, runs_ahead)
    start, stop = ends or (0, MOST_ITERATIONS)
    counter = Carried.of(next, start, next + advance)
    again = limit - counter.next >= fewest
    if sharing.clashes:
        carried.append(credit := _credit(advance, lanes))
        again &= credit.next > 0
    before, after = (_fixed(accesses, masking) for accesses in (sharing.before, sharing.after))
    runs = (
        (limit - start >= (lanes if moves_back else 1 if ends else fewest))
        & sharing.guard
        & addresses.guard
        & masking.guard
    )
    is_idle = _is_idle(iterations)
    loop = Loop(runs & (is_idle ^ 1), (counter, *carried), tuple(body), again)
    results = sharing.results | {x.last: total.result for x, total in sharing.totals.items()}
    own_index = assume(group.iteration, index.low, index.high)
    whole: tuple[tuple[Statement, ...], tuple[Int, ...]]
    whole = (*sharing.tests, *before, loop, *after), (sharing.done, *lasts)
    done = select(runs & is_idle, limit, minimum(counter.last, limit))
    for given in (
        results | {index: own_index},
        {sharing.done: done},
        {limit: minimum(addresses.limit, stop)},
    ):
        whole = mapped(whole, Substitution(given))
    if lanes == 1:
        whole = mapped((_without_runs(whole[0]), whole[1]), _OneLane({LANE: 0}))
    return closed(*whole, lanes, ends or ())


def _is_idle(iterations: Iterations) -> Int:
    """Whether tests that never change show that no iteration does anything."""
    if iterations.appends:  # which leave out what happens once there is no room
        return 0
    changes, masks = iterations.changes(), masks_of_effects(iterations.body, iterations.carried)
    return all_of(all_of(x for x in conjuncts(mask) if not changes(x)) ^ 1 for mask in masks)


def closed(
    body: Sequence[Statement], outputs: Sequence[Int], lanes: int, last_inputs: Sequence[Node] = ()
) -> Program:
    """Its inputs are the leaves that nothing in it gives a value."""
    statements = pruned(body, outputs)
    leaves = [x for x in backward_slice(nodes_in(statements, tuple(outputs))) if not x.operands]
    inside = {LANE, *defined_in(statements), *last_inputs}
    inputs = *(x for x in leaves if x not in inside), *last_inputs
    return in_limbs(Program(inputs, statements, tuple(outputs), lanes))


def _one_group(
    sharing: Sharing, masking: Masking, runs_ahead: bool
) -> tuple[list[Statement], list[Carried], Int]:
    """Its statements, what it carries to the next, and how many iterations lie between them."""
    group, is_varying = masking.group, masking.is_varying
    masking.block(sharing.side_by_side, runs_ahead or bool(sharing.after_scan or sharing.clashes))
    turns = Turns(group, is_varying, sharing.is_serial, mapped(tuple(sharing.serial), masking.new))
    if sharing.after_scan is not None:
        masking.test_exits()
        serial, statements, each_lanes = turns.scan()
        masking.body += statements
        for node in defined_in(statements[1:]):
            masking.changes.add(is_varying.add(node))
        known = {x: y for x, y in masking.new.new.items() if not sharing.is_serial(x)}
        masking.new = Substitution(known | each_lanes)
        masking.block(sharing.after_scan, runs_ahead)
    at_end = [masking.located(mapped(x, masking.new)) for x in sharing.at_end]
    in_turn = _located_turns(sharing, masking)
    appends = mapped(sharing.iterations.appends, masking.new)
    for x in appends:
        end = x.count + how_many(masking.lanes_on(x.mask))
        masking.body.append(Leave(all_of(end <= most for most in x.most) ^ 1))
    masking.finish()
    advance: Int = group.lanes
    if sharing.after_scan is None:
        clashes = [Clash(*map(masking.new, x)) for x in sharing.clashes]
        serial, loop, count = turns.taken(in_turn, clashes)
        masking.body.append(loop)
        if clashes:
            masking.cut_short(advance := count)
    body = [*masking.body, masking.flag(), *_whole_rows(list(map(masking.masked, at_end)))]
    carried = [
        replace(x, next=select(masking.present, masking.new(x.next), x.node))
        for total in sharing.totals.values()
        for x in total.shares
    ]
    for x in appends:
        on = masking.lanes_on(x.mask)
        for array, value in zip(x.arrays, x.values, strict=True):
            end = wrap(array.address + x.count * array.item.size, 64)
            body.append(Store(on, Packed(array.item, end, array.has_slack), (value,)))
        more = wrap_to(x.count + how_many(on), x.count.low, x.count.high)
        carried.append(Carried(x.count, x.first, more, x.last))
    return body, [*carried, *serial], advance


def _credit(advance: Int, lanes: int) -> Carried:
    """It runs out if clashes keep ending groups early. The loop as written is quicker then."""
    most = _GROUPS_OF_CREDIT * lanes
    credit = leaf("credit", 0, most)
    return Carried.of(credit, most, clip(credit + advance - lanes // 2, 0, most))


class _OneLane(Substitution):
    def revise(self, x: Int) -> Int:
        is_about_lanes = isinstance(x, Node) and OPERATIONS[x.op].sees_lanes
        return x.operands[0] if is_about_lanes else x  # type: ignore[union-attr]


def _without_runs(body: Sequence[Statement]) -> tuple[Statement, ...]:
    def changed(x: Statement) -> Iterator[Statement]:
        if isinstance(x, Loop):
            yield replace(x, body=_without_runs(x.body))
        elif isinstance(x, Load | Store) and isinstance(run := x.place, Run):
            offset = from_start(run.first, run.length) * run.stride + run.column * run.item.size
            for n in range(len(x.values) if isinstance(x, Store) else 1):
                one = replace(
                    x, place=Address(run.item, run.base, wrap(offset + n * run.item.size, 64))
                )
                yield replace(one, values=one.values[n : n + 1]) if isinstance(one, Store) else one
        elif isinstance(x, Store) and isinstance(x.place, Packed):
            yield replace(x, place=Address(x.place.item, x.place.base, 0))
        else:
            yield x

    return tuple(y for x in body for y in changed(x))


def _fixed(accesses: Sequence[Load | Store], masking: Masking) -> list[Load | Store]:
    """Those of elements that are the same in every iteration."""
    located = []
    for access in accesses:
        assert isinstance(access.place, Element)
        place, misses = masking.addresses.address(access.place)
        masking.guard &= sum(misses) == 0
        located.append(replace(access, mask=access.mask & (sum(misses) == 0), place=place))
    return located


def _located_turns(sharing: Sharing, masking: Masking) -> list[Statement]:
    """Their addresses are worked out and tested side by side, wherever the indices allow."""
    turns: list[Statement] = []
    for statement in mapped(tuple(sharing.in_turn), masking.new):
        if isinstance(statement, Load | Store):
            assert isinstance(statement.place, Element)
            is_late = sharing.is_serial.touches(statement.place)
            place, misses = (on_scalars if is_late else masking.addresses.address)(statement.place)
            for miss in misses:
                test = Raise(statement.mask & miss, OUT_OF_RANGE, statement.line)
                turns.append(test) if sharing.is_serial(test.mask) else masking.exit(test)
            statement = replace(statement, place=place)
        turns.append(statement)
    return turns


def _whole_rows(stores: Sequence[Load | Store]) -> list[Load | Store]:
    """Joins the stores that fill a row between them."""
    rows: dict[object, list[Load | Store]] = {}
    for x in stores:
        run = x.place
        is_column = isinstance(run, Run) and run.width > 1
        rows.setdefault((run.base, run.first, run.step, x.mask) if is_column else x, []).append(x)  # type: ignore[union-attr]
    joined = []
    for row in rows.values():
        columns = {getattr(x.place, "column", 0): x for x in row}
        if len(row) == len(columns) == getattr(row[0].place, "width", 1):
            values = tuple(value for n in sorted(columns) for value in columns[n].values)  # type: ignore[union-attr]
            row = [replace(columns[min(columns)], values=values)]  # type: ignore[arg-type]
        joined += row
    return joined
