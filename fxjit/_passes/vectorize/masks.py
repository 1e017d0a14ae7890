"""Rewrites the statements of one iteration into those of a group of lanes.

A *context* is the mask of the lanes that are at work: those that have an iteration, and are in each
loop around. A statement that is done for all lanes at once gets a uniform mask: whether any lane in
the context wants it. An inner loop goes on while any lane is in it, or until only a few
stragglers are.
"""

import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import takewhile

from fxjit._ir.flow import Taint, Varying
from fxjit._ir.lanes import LANE, MOST_LANES, across, how_many
from fxjit._ir.node import Int, Node, Op, leaf, same
from fxjit._ir.operations import Substitution
from fxjit._ir.primitives import conjuncts, select, wrap_to
from fxjit._ir.program import (
    MOST_OPERANDS,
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
from fxjit._passes.vectorize.addresses import Addresses
from fxjit._passes.vectorize.groups import Group
from fxjit._passes.vectorize.independence import OnError
from fxjit._passes.vectorize.iterations import PRESENT, element
from fxjit._passes.vectorize.stragglers import can_straggle, finished_in_turn

# A lane that runs ahead of an error may be in a loop that never ends. One on its own is not ahead.
_MOST_ROUNDS_AHEAD = 1 << 24


class Masking:
    def __init__(
        self,
        group: Group,
        is_varying: Varying,
        changes: Taint,
        addresses: Addresses,
        on_error: OnError,
        stragglers: int,
    ) -> None:
        self.stragglers = stragglers if on_error is OnError.HAND_OVER else 0
        self.group, self.is_varying, self.changes = group, is_varying, changes
        self.addresses, self.on_error = addresses, on_error
        self.new = Substitution({PRESENT: group.present})
        self.guard: Int = 1
        self.count = group.count  # of the lanes that have an iteration, and are not retired
        self.flagged: Int = 0
        self.error: Int = 0  # which of `errors`, from 1, the lowest retired lane met
        self.errors: list[Raise] = []
        self.operands: list[Int] = [0] * MOST_OPERANDS  # of that
        self.present = self.context = group.present
        self.body: list[Statement] = []
        self.exits: list[Int] = []  # not yet tested
        self.tested: set[Int] = set()
        self.depth = 0

    def block(self, body: Sequence[Statement], exits_follow: bool = False) -> None:
        fetched = set[Statement]()
        for n, statement in enumerate(body):
            if isinstance(statement, Loop):
                others = nested([*body[: n * bool(self.depth)], *body[n + 1 :]])
                is_ahead = exits_follow or any(isinstance(x, Raise | Leave) for x in others)
                self.loop(statement, is_ahead)
            elif statement in fetched:
                continue
            elif isinstance(statement, Load | Store):
                access = self.located(mapped(statement, self.new))
                self.test_exits()
                if isinstance(access.place, Address) and self.is_varying(access.place.offset):
                    if isinstance(statement, Load) and (other := _next_column(statement, body[n:])):
                        access = self._both(access, statement, other)
                        fetched.add(other)
                self.body.append(self.masked(access))
            elif isinstance(statement, Flag):
                self.flagged |= self.lanes_on(self.new(statement.mask))
            else:
                assert not isinstance(statement, Lanes)
                self.exit(mapped(statement, self.new))

    def _both(self, located: Load | Store, first: Load, second: Load) -> Load:
        """One load a lane serves for two neighbouring items."""
        array, bits = element(first).array, first.place.item.bits
        self.guard &= array.shape[-1] > element(second).indices[-1]
        item = Item(2 * bits, first.place.item.signed)
        node = self.changes.add(self.is_varying.add(leaf(array.name, *item.range)))
        halves = wrap_to(node, *first.place.item.range), node >> bits
        lower, upper = (first, second) if sys.byteorder == "little" else (second, first)
        self.new.new |= {lower.node: halves[0], upper.node: halves[1]}
        return Load(located.mask, replace(located.place, item=item), node, located.line)  # type: ignore[arg-type]

    def finish(self) -> None:
        """After this no lane can fail, and effects may begin."""
        self.test_exits()
        for n, x in enumerate(self.errors, 1):
            operands = tuple(self.operands[: len(x.operands)])
            self.body.append(replace(x, mask=self.error == n, operands=operands))

    def cut_short(self, count: Int) -> None:
        """What the lanes from that one on have done is dropped."""
        self.present = self.context = count > LANE
        self.count, self.flagged = count, self.flagged & self.present

    def flag(self) -> Flag:
        is_varying = self.is_varying(self.flagged)
        return Flag(across(Op.OR, self.flagged) if is_varying else self.flagged)

    def lanes_on(self, mask: Int) -> Int:
        on = self.context & mask
        return on & (self.count > LANE) if self.on_error is OnError.RETIRE else on

    def some(self, mask: Int) -> Int:
        """Whether it holds in any lane of the context, of which there is one at least."""
        uniform: Int = 1
        varying: Int = 1
        for x in conjuncts(mask):
            uniform, varying = (
                (uniform, varying & x) if self.is_varying(x) else (uniform & x, varying)
            )
        if same(varying, 1) and self.on_error is not OnError.RETIRE:
            return uniform
        return uniform & across(Op.OR, self.lanes_on(varying))

    def exit(self, statement: Raise | Leave) -> None:
        mask = statement.mask
        if same(mask, 0) or not self.tested.isdisjoint([mask, *conjuncts(mask)]):
            return
        self.tested.add(mask)
        if not self.depth and not self.changes(mask):
            self.guard &= mask ^ 1
        elif self.on_error is OnError.HAND_OVER:
            self.exits.append(mask)
        elif self.on_error is OnError.RAISE:
            self.body.append(replace(statement, mask=self.some(mask)))
        else:
            assert isinstance(statement, Raise)
            self.errors.append(statement)
            fails, lowest = (
                self.some(mask),
                across(Op.MIN, select(self.lanes_on(mask), LANE, MOST_LANES)),
            )
            self.error = select(fails, len(self.errors), self.error)
            self.count = select(fails, lowest, self.count)
            for n, x in enumerate(statement.operands):
                own = across(Op.OR, select(lowest == LANE, x, 0)) if self.is_varying(x) else x
                self.operands[n] = select(fails, own, self.operands[n])

    def test_exits(self) -> None:
        """All at once, but before anything that a failing lane must not do."""
        leaves: Int = 0
        varying: Int = 0
        for mask in self.exits:
            if all(map(self.is_varying, conjuncts(mask))):
                varying |= mask
            else:
                leaves |= self.some(mask)
        self.body.append(Leave(leaves | self.some(varying)))
        self.exits = []

    def located(self, access: Load | Store) -> Load | Store:
        assert isinstance(access.place, Element)
        is_sure = not self.depth and same(access.mask, 1)
        place, misses = self.addresses.locate(access.place, self.count, is_sure)
        if access.place.array.has_slack and isinstance(place, Run):
            return replace(access, place=replace(place, length=2**62, is_full=1))
        for miss in misses:
            self.exit(Raise(access.mask & miss, OUT_OF_RANGE, access.line))
        return replace(access, place=place)

    def masked(self, access: Load | Store) -> Load | Store:
        place, on = access.place, self.lanes_on(access.mask)
        if isinstance(place, Address) and not self.is_varying(place.offset):
            return replace(access, mask=self.some(access.mask))
        if not isinstance(place, Run):
            return replace(access, mask=on)
        if same(place.is_full, 1):
            return access
        if self.context is not self.present or self.is_varying(access.mask):
            return replace(access, mask=on, place=replace(place, is_full=across(Op.AND, on)))
        is_full = access.mask & (self.count == self.group.lanes)
        if self.depth or not same(is_full, 1):
            is_full &= self.group.done == 0
            return replace(access, mask=on, place=replace(place, is_full=is_full))
        # The lanes that are off have made this very access, in the group before.
        if isinstance(access, Load):
            return replace(access, place=replace(place, is_full=1))
        place = replace(place, is_full=self.group.done == 0, may_rewrite=True)
        return replace(access, mask=on, place=place)

    def loop(self, loop: Loop, is_ahead: bool) -> None:
        self.test_exits()
        mask, outside = self.new(loop.mask), (self.body, self.context, set(self.tested))
        runs, entering = self.some(mask), self.lanes_on(mask)
        diverges = self.is_varying(loop.again)
        straggles = diverges and self.stragglers and can_straggle(loop)
        as_written = mapped(loop, Substitution(self.new.new)) if straggles else None
        if diverges:
            self.context = self.is_varying.add(leaf("looping", 0, 1))
        elif self.is_varying(mask):
            self.context = entering
        ranges = {"flagged": (0, 1), "count": (0, MOST_LANES), "error": (0, 2**31 - 1)}
        names = ["flagged"] * any(isinstance(x, Flag) for x in nested(loop.body))
        names += ["count", "error"] * (self.on_error is OnError.RETIRE)
        state = {name: (leaf(name, *ranges[name]), getattr(self, name)) for name in names}
        for name, (node, _) in state.items():
            setattr(self, name, self.is_varying.add(node) if name == "flagged" else node)
        raises = [x for x in nested(loop.body) if isinstance(x, Raise) and "error" in names]
        operands = self.operands[: max((len(x.operands) for x in raises), default=0)]
        self.operands[: len(operands)] = slots = [
            leaf("operand", -(2**63), 2**63 - 1) for _ in operands
        ]
        self.body, self.depth = [], self.depth + 1
        self.block(loop.body, is_ahead)
        carried = self._carried(loop, mask, diverges)
        may_hang = (
            is_ahead and self.on_error is OnError.HAND_OVER and (loop.most is None or diverges)
        )
        pairs, (more, gives_up) = list(carried), self._limited(may_hang)
        carried += more
        self.exits += [gives_up] * may_hang
        self.test_exits()
        again = self.new(loop.again)
        if diverges:
            assert isinstance(self.context, Node)
            carried.append(looping := Carried.of(self.context, entering, self.lanes_on(again)))
        again = self.some(again)
        if as_written:
            runs, again = (how_many(x) > self.stragglers for x in (entering, looping.next))
            ends = [
                replace(x, last=leaf(x.last.detail, x.last.low, x.last.high)) for x in pairs[1::2]
            ]
            carried[1 : len(pairs) : 2] = ends
        for name, (node, first) in state.items():
            carried.append(Carried.of(node, first, getattr(self, name)))
            last = carried[-1].last
            setattr(self, name, self.is_varying.add(last) if name == "flagged" else last)
        for n, (node, first) in enumerate(zip(slots, operands, strict=True)):
            carried.append(Carried.of(node, first, self.operands[n]))
            self.operands[n] = carried[-1].last
        rounds_body, (self.body, self.context, self.tested) = self.body, outside
        most = mapped(loop.most, self.new)
        self.body.append(Loop(runs, tuple(carried), tuple(rounds_body), again, most, loop.line))
        self.depth -= 1
        if as_written:
            resumed = [
                self.is_varying.add(x.last) if self.is_varying(x.node) else x.last
                for x in pairs[::2]
            ]
            results, limited = [x.last for x in ends], partial(self._limited, may_hang)
            self.body.append(
                finished_in_turn(
                    as_written, looping.last, resumed, results, self.is_varying, limited
                )
            )

    def _limited(self, may_hang: bool) -> tuple[list[Carried], Int]:
        """A count of a loop's rounds, and the mask under which there have been too many."""
        if not may_hang:
            return [], 0
        rounds = leaf("rounds", 0, _MOST_ROUNDS_AHEAD)
        counter = Carried.of(rounds, 0, rounds + 1 & _MOST_ROUNDS_AHEAD - 1)
        return [counter], (rounds == _MOST_ROUNDS_AHEAD - 1) & (self.group.count > 1)

    def _carried(self, loop: Loop, mask: Int, diverges: bool) -> list[Carried]:
        """A lane that is not in the loop computes garbage, which must not become its result."""
        carried = []
        for x in mapped(loop.carried, self.new):
            if diverges:
                kept = leaf(x.node.detail, x.node.low, x.node.high)
                carried += [Carried.of(x.node, x.first, x.next)]
                carried += [Carried(kept, x.first, select(self.context, x.next, kept), x.last)]
            else:
                carried.append(inner := Carried.of(x.node, x.first, x.next))
                if self.is_varying(x.node):
                    self.is_varying.add(inner.last)
                self.changes.add(inner.last)
                self.new.new[x.last] = (
                    select(mask, inner.last, x.first) if self.is_varying(mask) else inner.last
                )
        return carried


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
