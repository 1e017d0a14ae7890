"""Rewrites the statements of one iteration into those of a group of lanes.

A *context* is the mask of the lanes that are at work: those that have an iteration, and are in each
loop around. A statement that is done for all lanes at once gets a uniform mask: whether any lane in
the context wants it. An inner loop goes on while any lane is in it.
"""

import sys
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

from fxjit._ir.flow import Varying
from fxjit._ir.lanes import LANE, MOST_LANES, across, lane_of
from fxjit._ir.node import Int, Node, Op, leaf, same, twin
from fxjit._ir.operations import Substitution
from fxjit._ir.primitives import all_of, conjuncts, outside, seldom, select, wrap_to
from fxjit._ir.program import (
    INT64,
    OUT_OF_RANGE,
    Address,
    Carried,
    Element,
    Flag,
    Item,
    Lanes,
    Leave,
    Load,
    Loop,
    Raise,
    Run,
    Statement,
    Store,
    mapped,
    nested,
)
from fxjit._passes.checks import any_of
from fxjit._passes.vectorize.addresses import Addresses
from fxjit._passes.vectorize.iterations import Access, element, parted
from fxjit._passes.vectorize.sizes import IS_EXACT

# A lane that runs ahead of an error may be in a loop that never ends.
_MOST_ROUNDS_AHEAD = 1 << 24

Exit = Raise | Leave


class Masking:
    def __init__(self, addresses: Addresses, is_varying: Varying, tests_indices: bool) -> None:
        """It `tests_indices` where lanes may run ahead of an exit, and an index be anything."""
        self.addresses, self.is_varying, self.tests_indices = addresses, is_varying, tests_indices
        self.group, self.limits = addresses.group, addresses.limits
        self.changes, self.retires = self.limits.changes, not addresses.hands_over
        self.new = Substitution()
        self.count = self.group.count  # of the lanes that have an iteration, and are not retired
        self.flagged: Int = 0
        self.errors: list[Raise] = []
        self.error: list[Int] = [0]  # which of those, from 1, the lowest retired lane met; operands
        self.present = self.context = self.group.present
        self.body: list[Statement] = []
        self.exits: list[Exit] = []  # not yet tested
        self.tested: set[tuple[bool, Int, frozenset[Int]]] = set()
        self.depth = 0

    def block(self, body: Sequence[Statement], exits_follow: bool = False) -> None:
        fetched = set[Statement]()
        for n, statement in enumerate(body):
            if isinstance(statement, Loop):
                others = nested([*body[: n * bool(self.depth)], *body[n + 1 :]])
                self.loop(statement, exits_follow or any(isinstance(x, Exit) for x in others))
            elif statement in fetched:
                continue
            elif isinstance(statement, Load | Store):
                access = self.located(mapped(statement, self.new))
                if isinstance(access, Store) or self._may_miss(
                    element(mapped(statement, self.new))
                ):
                    self.test_exits(all=isinstance(access, Store))
                if isinstance(access.place, Address) and self.is_varying(access.place.offset):
                    if isinstance(statement, Load) and (other := _next_column(statement, body[n:])):
                        access = self._both(access, statement, other)
                        fetched.add(other)
                is_padded = element(statement).array.has_slack and isinstance(access.place, Run)
                self.body.append(
                    access if is_padded and isinstance(access, Load) else self.masked(access)
                )
            elif isinstance(statement, Flag):
                self.flagged |= self.lanes_on(self.new(statement.mask))
            else:
                assert not isinstance(statement, Lanes)
                self.exit(mapped(statement, self.new))

    def _both(self, located: Access, first: Load, second: Load) -> Load:
        """One load a lane serves for two neighbouring items."""
        array, bits = element(first).array, first.place.item.bits
        self.limits.keep(element(second).indices[-1], 0, array.shape[-1] - 1)
        item = Item(2 * bits, first.place.item.signed)
        node = self.changes.add(self.is_varying.add(leaf(array.name, *item.range)))
        halves = wrap_to(node, *first.place.item.range), node >> bits
        lower, upper = (first, second) if sys.byteorder == "little" else (second, first)
        self.new.new |= {lower.node: halves[0], upper.node: halves[1]}
        return Load(located.mask, replace(located.place, item=item), node, located.line)  # type: ignore[arg-type]

    def finish(self) -> None:
        """After this no lane can fail, and effects may begin."""
        self.test_exits()
        which, *operands = self.error
        for n, x in enumerate(self.errors, 1):
            self.body.append(replace(x, mask=which == n, operands=(*operands[: len(x.operands)],)))

    def cut_short(self, count: Int) -> None:
        """What the lanes from that one on have done is dropped."""
        self.present = self.context = count > LANE
        self.count, self.flagged = count, self.flagged & self.present

    def flag(self) -> Flag:
        is_varying = self.is_varying(self.flagged)
        return Flag(across(Op.OR, self.flagged) if is_varying else self.flagged)

    def lanes_on(self, mask: Int) -> Int:
        on = self.context & mask
        return on & (self.count > LANE) if self._may_have_retired() else on

    def _may_have_retired(self) -> bool:
        return self.retires and not same(self.count, self.group.count)

    def some(self, mask: Int) -> Int:
        """Whether it holds in any lane of the context, of which there is one at least."""
        varying, uniform = parted(mask, self.is_varying)
        if same(varying, 1) and not self._may_have_retired():
            return uniform
        return uniform & across(Op.OR, self.lanes_on(varying))

    def exit(self, statement: Exit) -> None:
        *conditions, test = conjuncts(statement.mask) or [1]
        is_index = _is_about_an_index(statement)
        if same(statement.mask, 0) or any(
            is_index == x and same(test, y) and z <= {*conditions} for x, y, z in self.tested
        ):
            return
        self.tested.add((is_index, test, frozenset(conditions)))
        if self.limits.rule_out(statement):
            return
        if is_index and isinstance(test, Node) and test.op == Op.OUTSIDE:
            test = self.addresses.misses(*test.operands[:2])
        self.exits.append(replace(statement, mask=all_of(conditions) & test))

    def test_exits(self, all: bool = True) -> None:
        """At once, but before anything that a failing lane must not do."""
        due = [x for x in self.exits if all or self.retires or _is_about_an_index(x)]
        self.exits = [x for x in self.exits if x not in due]
        by_uniform: dict[Int, list[Int]] = {}
        fails: Int = 0
        for x in due:
            varying, uniform = parted(x.mask, self.is_varying)
            if same(varying, 1) or self.is_varying(conjuncts(x.mask)[-1]):
                by_uniform.setdefault(uniform, []).append(varying)
            else:  # the test is one for all lanes, so their conditions can wait for it to fail
                fails |= seldom(uniform, self.some(varying), 0)
        for uniform, masks in by_uniform.items():
            # Lanes that a group has moved back over have real numbers, at worst a false doubt.
            is_doubt = self.context is self.present and same(self.group.count, self.group.lanes)
            if is_doubt and IS_EXACT ^ 1 in {*conjuncts(uniform)}:
                fails |= uniform & across(Op.OR, any_of(masks))
            else:
                fails |= uniform & self.some(any_of(masks))
        if self.retires and due:
            self._retire(fails, due)
        else:
            self.body.append(Leave(fails))

    def _retire(self, fails: Int, exits: Sequence[Exit]) -> None:
        """The lowest lane that fails meets the first of its errors."""
        error: list[Int] = [0]
        for x in reversed(exits):
            assert isinstance(x, Raise)
            self.errors.append(x)
            own = len(self.errors), *x.operands
            error += [0] * (len(own) - len(error))
            error[: len(own)] = [select(x.mask, a, b) for a, b in zip(own, error, strict=False)]
        lowest = across(Op.MIN, select(self.lanes_on(error[0] != 0), LANE, MOST_LANES))
        self.error += [0] * (len(error) - len(self.error))
        for n, value in enumerate(error):
            value = (
                lane_of(value, lowest & self.group.lanes - 1) if self.is_varying(value) else value
            )
            self.error[n] = select(fails, value, self.error[n])
        self.count = select(fails, lowest, self.count)

    def located(self, access: Access, one_by_one: bool = False) -> Access:
        place, addresses = element(access), self.addresses
        found = (addresses.address if one_by_one else addresses.located)(place, access.mask)
        for index, length in self._may_miss(place):
            is_in_a_run = isinstance(found, Run) and self.is_varying(index)
            if self.tests_indices or is_in_a_run:
                self.exit(Raise(access.mask & outside(index, length), OUT_OF_RANGE, access.line))
        return replace(access, place=found)

    def _may_miss(self, place: Element) -> list[tuple[Int, Int]]:
        axes = zip(place.indices, place.array.shape, strict=True)
        return [x for x in axes if self.limits.slope(x[0]) is None and not place.array.has_slack]

    def masked(self, access: Access) -> Access:
        place, on, group = access.place, self.lanes_on(access.mask), self.group
        if isinstance(place, Address) and not self.is_varying(place.offset):
            return replace(access, mask=self.some(access.mask))
        if not isinstance(place, Run):
            return replace(access, mask=on)
        is_whole = group.count == group.lanes
        if isinstance(access, Load):
            is_sure = same(access.mask, 1) and same(on, self.present) and same(group.done, 0)
            may_load = (1 if is_sure else place.is_full) & parted(access.mask, self.changes).others
            return replace(access, mask=on, place=replace(place, is_full=is_whole & may_load))
        if self.context is not self.present or self.is_varying(access.mask):
            return replace(access, mask=on, place=replace(place, is_full=across(Op.AND, on)))
        is_full = access.mask & (self.count == group.lanes)
        # The lanes that are off have made this very store, in the group before.
        may_rewrite = not self.depth and same(is_full, 1)
        place = replace(place, is_full=is_full & (group.done == 0), may_rewrite=may_rewrite)
        return replace(access, mask=on, place=place)

    def loop(self, loop: Loop, is_ahead: bool) -> None:
        self.test_exits()
        mask, around = self.new(loop.mask), (self.body, self.context, set(self.tested))
        runs, entering = self.some(mask), self.lanes_on(mask)
        diverges = self.is_varying(loop.again)
        if diverges:
            self.context = self.is_varying.add(leaf("looping", 0, 1))
        elif self.is_varying(mask):
            self.context = entering
        firsts, nodes = self._state(), self._state_in(loop)
        self._set_state(nodes)
        self.body, self.depth = [], self.depth + 1
        self.block(loop.body, is_ahead)
        carried = self._carried(loop, mask, diverges)
        if is_ahead and not self.retires and (loop.most is None or diverges):
            rounds = leaf("rounds", 0, _MOST_ROUNDS_AHEAD)
            carried.append(Carried.of(rounds, 0, rounds + 1 & _MOST_ROUNDS_AHEAD - 1))
            self.exits.append(Leave(rounds == _MOST_ROUNDS_AHEAD - 1))
        self.test_exits()
        again = self.new(loop.again)
        if diverges:
            assert isinstance(self.context, Node)
            carried.append(Carried.of(self.context, entering, self.lanes_on(again)))
        again, lasts = self.some(again), self._state()
        for n, (node, first) in enumerate(zip(nodes, [*firsts, *[0] * len(nodes)], strict=False)):
            if isinstance(node, Node) and node is not first:
                carried.append(Carried.of(node, first, lasts[n]))
                lasts[n] = carried[-1].last
                if self.is_varying(node):
                    self.is_varying.add(carried[-1].last)
        self._set_state(lasts)
        rounds_body, (self.body, self.context, self.tested) = self.body, around
        most = mapped(loop.most, self.new)
        self.body.append(Loop(runs, tuple(carried), tuple(rounds_body), again, most, loop.line))
        self.depth -= 1

    def _state(self) -> list[Int]:
        return [self.flagged, self.count, *self.error]

    def _set_state(self, values: Sequence[Int]) -> None:
        self.flagged, self.count, *self.error = values

    def _state_in(self, loop: Loop) -> list[Int]:
        """With a new leaf for each part that the loop may change."""
        state, statements = self._state(), list(nested(loop.body))
        if any(isinstance(x, Flag) for x in statements):
            state[0] = self.is_varying.add(leaf("flagged", 0, 1))
        if self.retires and self.tests_indices:
            most = max((len(x.operands) for x in statements if isinstance(x, Raise)), default=0)
            error = (leaf("an error", *INT64) for _ in range(1 + most))
            state[1 : 3 + most] = leaf("count", 0, MOST_LANES), *error
        return state

    def _carried(self, loop: Loop, mask: Int, diverges: bool) -> list[Carried]:
        """A lane that is not in the loop computes garbage, which must not become its result."""
        carried = []
        for x in mapped(loop.carried, self.new):
            carried.append(inner := Carried.of(x.node, x.first, x.next))
            if diverges:
                kept = twin(x.node)
                carried.append(Carried(kept, x.first, select(self.context, x.next, kept), x.last))
                continue
            if self.is_varying(x.node):
                self.is_varying.add(inner.last)
            self.changes.add(inner.last)
            self.new.new[x.last] = (
                select(mask, inner.last, x.first) if self.is_varying(mask) else inner.last
            )
        return carried


def _is_about_an_index(x: Exit) -> bool:
    return isinstance(x, Raise) and x.error is not None and x.error.kind is IndexError


def _next_column(load: Load, rest: Sequence[Statement]) -> Load | None:
    """The load of the item after it in a row, if nothing is stored before that."""
    array, (*row, column) = element(load).array, element(load).indices
    is_dense = same(array.strides[-1], array.item.size) and array.item.bits <= 32
    if not is_dense or not isinstance(column, int) or column < 0 or column % 2:
        return None
    for x in takewhile(lambda x: not isinstance(x, Store | Loop), rest):
        if isinstance(x, Load) and same(x.mask, load.mask):
            if same(element(x).array.address, array.address):
                if all(map(same, element(x).indices, (*row, column + 1))):
                    return x
    return None
