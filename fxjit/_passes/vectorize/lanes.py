"""The one lane loop. It serves array operators, `integrate`, `fx.jit` and the fuzzers."""

from collections.abc import Sequence
from dataclasses import replace

from fxjit._ir.flow import defined_in
from fxjit._ir.lanes import LANE, MOST_LANES, how_many
from fxjit._ir.node import Int, Node, backward_slice, leaf, twin
from fxjit._ir.operations import OPERATIONS, Substitution
from fxjit._ir.primitives import all_of, assume, minimum, outside, select, wrap, wrap_to
from fxjit._ir.program import (
    OUT_OF_RANGE,
    Address,
    Carried,
    Leave,
    Load,
    Loop,
    Packed,
    Program,
    Raise,
    Run,
    Statement,
    Store,
    mapped,
    nested,
    nodes_in,
    offset_of,
)
from fxjit._passes.limbs import in_limbs
from fxjit._passes.pruning import pruned
from fxjit._passes.vectorize.addresses import Addresses
from fxjit._passes.vectorize.clashes import Clash
from fxjit._passes.vectorize.counters import masks_of_effects
from fxjit._passes.vectorize.groups import Group
from fxjit._passes.vectorize.independence import Sharing
from fxjit._passes.vectorize.iterations import MOST_ITERATIONS, Access, Iterations, element, parted
from fxjit._passes.vectorize.limits import Limits
from fxjit._passes.vectorize.masks import Masking
from fxjit._passes.vectorize.sizes import IS_EXACT, by_sizes
from fxjit._passes.vectorize.totals import LANE_BITS
from fxjit._passes.vectorize.turns import Turns

_MOST_COPIED = 600  # nodes of a loop that is compiled twice, with the tests of sizes and without


def lane_loop(
    sharing: Sharing,
    lanes: int,
    lasts: Sequence[Int],
    fewest: int = 1,
    moves_back: bool = False,
    ends: tuple[Node, Node] | None = None,
) -> Program:
    """Does the first iterations in groups of `lanes`, while `fewest` or more are left.

    It stops before a group in which an iteration may fail or leave the loop. Its outputs are the
    index that it has come to, how many iterations the loop as written should do next, and by then
    the value of each of `lasts`. With `moves_back` it is quicker for a light body, but does
    nothing unless it can fill a group.

    With `ends`, which become its last inputs, it keeps to that slice of the iterations.
    """
    iterations, index = sharing.iterations, sharing.iterations.index
    next, limit = leaf("next", 0, MOST_ITERATIONS + MOST_LANES), leaf("limit", 0, MOST_ITERATIONS)
    group = (Group.moved_back if moves_back else Group.cut_short)(lanes, next, limit)
    is_varying, limits = iterations.varying(), Limits(iterations, iterations.changes())
    for node in next, IS_EXACT:
        limits.changes.add(node)
    may_exit = any(isinstance(x, Raise | Leave) for x in nested(iterations.body))
    addresses = Addresses(limits, group, is_varying, not sharing.retires)
    masking = Masking(addresses, is_varying, may_exit or bool(sharing.clashes))
    body, carried, advance = _one_group(sharing, masking, may_exit and bool(ends))
    before, after = ([_fixed(x, limits) for x in xs] for xs in (sharing.before, sharing.after))
    start, stop = ends or (iterations.origin, MOST_ITERATIONS)
    counter = Carried.of(next, start, next + advance)
    runs = sharing.guard & (limit - start >= (lanes if moves_back else fewest))
    is_idle = _is_idle(iterations)
    loop = Loop(runs & (is_idle ^ 1), (counter, *carried), (*body,), limit - counter.next >= fewest)
    loop = mapped(loop, Substitution({index: assume(group.iteration, index.low, index.high)}))
    done = select(runs, select(is_idle, limit, minimum(counter.last, limit)), start)
    results = sharing.results | {x.last: total.result for x, total in sharing.totals.items()}
    whole: tuple[tuple[Statement, ...], tuple[Int, ...]]
    whole = (
        (*sharing.tests, *before, *_by_sizes_then_exactly(loop, limit, fewest), *after),
        (sharing.done, select(sharing.done < limit, lanes, 1), *lasts),
    )
    count = minimum(minimum(limits.count(), sharing.count), stop)
    for given in (
        results,
        {sharing.done: done},
        {limit: count, LANE_BITS: (lanes - 1).bit_length()},
    ):
        whole = mapped(whole, Substitution(given))
    if lanes == 1:
        whole = mapped((_without_runs(whole[0]), whole[1]), _OneLane({LANE: 0}))
    return closed(*whole, lanes, ends or ())


def _by_sizes_then_exactly(loop: Loop, limit: Node, fewest: int) -> list[Loop]:
    """The second goes on from the group at which the first is in doubt."""
    if IS_EXACT not in set(backward_slice(nodes_in(loop))):
        return [loop]
    quick = mapped(loop, Substitution({x: twin(x) for x in defined_in([loop])} | {IS_EXACT: 0}))
    exact = mapped(loop, Substitution({IS_EXACT: 1}))
    carried = [replace(x, first=y.last) for x, y in zip(exact.carried, quick.carried, strict=True)]
    mask = loop.mask & (limit - carried[0].first >= fewest)
    return [quick, replace(exact, mask=mask, carried=tuple(carried))]


def _is_idle(iterations: Iterations) -> Int:
    """Whether tests that never change show that no iteration does anything."""
    if iterations.appends:  # which leave out what happens once there is no room
        return 0
    changes, masks = iterations.changes(), masks_of_effects(iterations.body, iterations.carried)
    return all_of(parted(mask, changes).others ^ 1 for mask in masks)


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
    is_ahead = runs_ahead or bool(sharing.after_scan or sharing.in_turn)
    masking.block(_watched(sharing.side_by_side, sharing, masking), is_ahead)
    turns = Turns(group, is_varying, sharing.is_serial, mapped(tuple(sharing.serial), masking.new))
    if sharing.after_scan is not None:
        masking.test_exits()
        serial, statements, each_lanes = turns.scan()
        masking.body += statements
        for node in defined_in(statements[1:]):
            masking.changes.add(is_varying.add(node))
        known = {x: y for x, y in masking.new.new.items() if not sharing.is_serial(x)}
        masking.new = Substitution(known | each_lanes)
        masking.block(_watched(sharing.after_scan, sharing, masking), runs_ahead)
    at_end = [masking.located(mapped(x, masking.new)) for x in sharing.at_end]
    in_turn = _located_turns(sharing, masking)
    appends = mapped(sharing.iterations.appends, masking.new)
    for x in appends:
        end = x.count + how_many(masking.lanes_on(x.mask))
        masking.body.append(Leave(all_of(end <= most for most in dict.fromkeys(x.most)) ^ 1))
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
        for array, row in zip(x.arrays, x.rows, strict=True):
            end = wrap(array.address + x.count * (array.item.size * len(row)), 64)
            body.append(Store(on, Packed(array.item, end, array.has_slack), row))
        more = wrap_to(x.count + how_many(on), x.count.low, x.count.high)
        carried.append(Carried(x.count, x.first, more, x.last))
    return body, [*carried, *serial], advance


def _watched(body: Sequence[Statement], sharing: Sharing, masking: Masking) -> Sequence[Statement]:
    if sharing.retires or len(backward_slice(nodes_in(sharing.iterations))) > _MOST_COPIED:
        return body
    changed, saved = by_sizes(body, masking.limits, masking.is_varying)
    return changed if saved > 0 else body


class _OneLane(Substitution):
    def revise(self, x: Int) -> Int:
        is_about_lanes = isinstance(x, Node) and OPERATIONS[x.op].sees_lanes
        return x.operands[0] if is_about_lanes else x  # type: ignore[union-attr]


def _without_runs(body: Sequence[Statement]) -> tuple[Statement, ...]:
    found: list[Statement] = []
    for x in body:
        match x:
            case Loop():
                found.append(replace(x, body=_without_runs(x.body)))
            case Load(place=Run(item, start, column=column)):
                found.append(replace(x, place=Address(item, start, column * item.size)))
            case Store(place=Run(item, start) | Packed(item, start)):
                for n, value in enumerate(x.values, getattr(x.place, "column", 0)):
                    found.append(Store(x.mask, Address(item, start, n * item.size), (value,)))
            case _:
                found.append(x)
    return tuple(found)


def _on_scalars(access: Access) -> tuple[Access, list[Int]]:
    """With an address, and the tests of its indices."""
    place = element(access)
    address = Address(place.item, place.array.address, offset_of(place, range(len(place.indices))))
    return replace(access, place=address), list(map(outside, place.indices, place.array.shape))


def _fixed(access: Access, limits: Limits) -> Access:
    """Of an element that is the same in every iteration."""
    located, misses = _on_scalars(access)
    is_there = all_of(x ^ 1 for x in misses)
    limits.keep(is_there, 1, 1)
    return replace(located, mask=access.mask & is_there)


def _located_turns(sharing: Sharing, masking: Masking) -> list[Statement]:
    """Their addresses are worked out and tested side by side, wherever the indices allow."""
    turns: list[Statement] = []
    tested = set[Int]()
    for x in mapped(tuple(sharing.in_turn), masking.new):
        if isinstance(x, Load | Store) and sharing.is_serial.touches(x.place):
            x, misses = _on_scalars(x)
            for mask in (x.mask & miss for miss in misses if masking.tests_indices):
                turns += [Raise(mask, OUT_OF_RANGE, x.line)] * (mask not in tested)
                tested.add(mask)
        elif isinstance(x, Load | Store):
            mask, early = x.mask, parted(x.mask, sharing.is_serial).others
            x = replace(masking.located(replace(x, mask=early), one_by_one=True), mask=mask)
        tested.update([x.mask] * isinstance(x, Raise))
        turns.append(x)
    return turns


def _whole_rows(stores: Sequence[Access]) -> list[Access]:
    """Joins the stores that fill a row between them."""
    rows: dict[object, list[Access]] = {}
    for x in stores:
        is_column = isinstance(x.place, Run) and x.place.width > 1
        rows.setdefault((x.place.start, x.place.stride, x.mask) if is_column else x, []).append(x)  # type: ignore[union-attr]
    joined = []
    for row in rows.values():
        columns = {getattr(x.place, "column", 0): x for x in row}
        if len(row) == len(columns) == getattr(row[0].place, "width", 1):
            values = tuple(value for n in sorted(columns) for value in columns[n].values)  # type: ignore[union-attr]
            row = [replace(columns[min(columns)], values=values)]  # type: ignore[arg-type]
        joined += row
    return joined
