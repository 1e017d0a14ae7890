"""The loop over one group's lanes, for what needs an earlier iteration."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from fxjit._ir.flow import Taint
from fxjit._ir.lanes import LANE, lane_bits, lane_of, room
from fxjit._ir.node import Int, Node, Op, backward_slice, held_bits, leaf, twin
from fxjit._ir.operations import Substitution
from fxjit._ir.primitives import (
    assume,
    conjuncts,
    minimum,
    select,
    trailing_zeros,
)
from fxjit._ir.program import (
    Address,
    Carried,
    Item,
    Load,
    Loop,
    Run,
    Statement,
    Store,
    mapped,
    nodes_in,
)
from fxjit._passes.demands import width_for
from fxjit._passes.vectorize.clashes import Clash
from fxjit._passes.vectorize.groups import Group

_ALL = 2**64 - 1


class Taken(NamedTuple):
    carried: list[Carried]
    loop: Loop
    lanes: Int  # how many, from the first, have then done their iterations


@dataclass(frozen=True)
class Turns:
    """Each method also gives what the groups carry for its loop."""

    group: Group
    is_varying: Taint
    is_serial: Taint
    serial: Sequence[Carried]

    def taken(self, body: Sequence[Statement], clashes: Sequence[Clash] = ()) -> Taken:
        """By the lanes that have something to do, so that no branch has to guess which."""
        wanted, group = self._wanted(body), self.group
        if not self.is_varying(wanted) and not clashes:
            return Taken(*self._loop(body, *self._every_lane()), group.count)
        lane, loop = _each_lane_of(wanted & group.present)
        if not clashes:
            return Taken(*self._loop(body, lane, loop, conjuncts(wanted)), group.count)
        for_one = self._for_one(body, lane, conjuncts(wanted), [x[2:] for x in clashes])
        met: Int = 0
        for x in clashes:
            met |= x.load_mask & (x.load_key == for_one(x.store_key)) & for_one(x.store_mask)
        so_far = leaf("clashes", 0, _ALL)
        stale = Carried.of(so_far, 0, so_far | lane_bits(met) & -2 << lane)
        rest = loop.carried[0].next
        goes_on = (rest != 0) & (stale.next & (rest ^ rest - 1) == 0)
        loop = replace(loop, carried=(*loop.carried, stale), again=goes_on)
        count = assume(minimum(trailing_zeros(stale.last), group.count), 1, group.lanes)
        return Taken(*self._with(for_one, body, loop), count)

    def scan(self) -> tuple[list[Carried], list[Statement], dict[Node, Int]]:
        """Runs the recurrences alone. Also gives what each carried node is in every lane."""
        (lane, loop), lanes = self._every_lane(), self.group.lanes
        stores, loads, values = [], [], dict[Node, Int]()
        for x in self.serial:
            item = Item(width_for(held_bits(x.node)), x.node.low < 0)
            notes, node = room(lanes * item.size), twin(x.node)
            stores.append(Store(1, Address(item, notes, lane * item.size), (x.node,)))
            run = Run(item, notes, item.size, is_dense=1, is_full=1)
            loads.append(Load(self.group.present, run, node))
            values[x.node] = select(self.group.present, node, x.node)
        outer, loop = self._with(self._for_one((), lane), stores, loop)
        return outer, [loop, *loads], values

    def _every_lane(self) -> tuple[Int, Loop]:
        lane, group = leaf("turn", LANE.low, LANE.high), self.group
        counter = Carried.of(lane, group.done, lane + 1 & LANE.high)
        return lane, Loop(1, (counter,), (), lane + 1 < group.count, group.count)

    def _loop(
        self, body: Sequence[Statement], lane: Int, loop: Loop, holding: Iterable[Int] = ()
    ) -> tuple[list[Carried], Loop]:
        return self._with(self._for_one(body, lane, holding), body, loop)

    def _for_one(
        self, body: Sequence[Statement], lane: Int, holding: Iterable[Int] = (), more: object = ()
    ) -> Substitution:
        """From the nodes of all lanes to those of the one whose turn it is."""
        serial, is_serial = self.serial, self.is_serial
        own = {x.node: twin(x.node) for x in serial}
        roots = nodes_in(tuple(body), [x.next for x in serial], more)
        used = [
            *roots,
            *(x for node in filter(is_serial, backward_slice(roots)) for x in node.operands),
        ]
        parallel = [x for x in nodes_in(used) if self.is_varying(x) and not is_serial(x)]
        holding = set(holding)
        return Substitution({x: 1 if x in holding else lane_of(x, lane) for x in parallel} | own)

    def _with(
        self, for_one: Substitution, body: Sequence[Statement], loop: Loop
    ) -> tuple[list[Carried], Loop]:
        inner = [mapped(Carried.of(x.node, 0, x.next), for_one) for x in self.serial]
        inner = [replace(y, first=x.node) for x, y in zip(self.serial, inner, strict=True)]
        loop = replace(loop, carried=(*loop.carried, *inner), body=mapped(tuple(body), for_one))
        return [replace(x, next=y.last) for x, y in zip(self.serial, inner, strict=True)], loop

    def _wanted(self, body: Sequence[Statement]) -> Int:
        """Whether a lane's turn may change anything, as far as can be told before the turns."""
        wanted: Int = 0
        for x in self.serial:
            changes: dict[Int, Int] = {x.node: 0}
            for node in filter(self.is_serial, backward_slice([x.next])):
                if node.op == Op.SELECT:
                    test, a, b = node.operands[0], *(changes.get(y, 1) for y in node.operands[1:])
                    is_known = not self.is_serial(test)
                    changes[node] = select(test, a, b) if is_known else a & self._may_hold(test) | b
            wanted |= changes.get(x.next, 1)
        for statement in (x for x in body if not isinstance(x, Load)):
            wanted |= self._may_hold(statement.mask)
        return wanted

    def _may_hold(self, condition: Int) -> Int:
        known: Int = 1
        for x in conjuncts(condition):
            known &= 1 if self.is_serial(x) else x
        return known


def _each_lane_of(mask: Int) -> tuple[Int, Loop]:
    """A loop over the lanes in which it holds, lowest first. It carries the bits of those left."""
    bits, left = lane_bits(mask), leaf("turns", 0, _ALL)
    rest = left & left - 1 & _ALL
    lane = assume(trailing_zeros(left), LANE.low, LANE.high)
    return lane, Loop(bits != 0, (Carried.of(left, bits, rest),), (), rest != 0)
