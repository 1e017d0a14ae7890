"""Makes the costly work of a branch a routine, which runs on just the lanes that take the branch.

So a group pays for it by the register, and not for all its lanes as soon as one wants it.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from fxjit._ir.control import Routine
from fxjit._ir.flow import Taint
from fxjit._ir.lanes import sparsely
from fxjit._ir.node import Node, Op, backward_slice, held_bits, is_boolean, leaf
from fxjit._ir.operations import Substitution
from fxjit._ir.primitives import all_of
from fxjit._ir.program import Load, Loop, Statement, Store, mapped, nodes_in
from fxjit._passes.scheduling import Condition
from fxjit._passes.vectorize import cost
from fxjit._passes.vectorize.branches import Branches
from fxjit._passes.vectorize.independence import OnError, Sharing
from fxjit._passes.vectorize.iterations import PRESENT, Iterations

_COSTLY = Op.MUL, Op.DIVIDE, Op.REMAINDER, Op.QUOTIENT, Op.ROOT, Op.TABLE
# These rely on their operands' going together, which those of a lane that is off need not.
_TRUSTING = Op.ASSUME, Op.DIVIDE, Op.REMAINDER, Op.QUOTIENT, Op.ROOT, Op.TABLE, Op.RARELY
# Cycles to pack or spread a register of 64-bit lanes, by how many it has. Four are moved by table,
# and a CPU with fewer has no instruction for it.
_COLUMN = {4: 6, 8: 2}
_LEAST_GAIN = 1.6  # of the work, over the packing
_MOST_TRIED = 8
_MOST_OUTPUTS = 24


class _Region(NamedTuple):
    conditions: frozenset[Condition]
    inputs: list[Node]
    outputs: list[Node]
    gain: float


def with_sparse_work(shared: Sharing, register_lanes: int) -> Sharing:
    if register_lanes not in _COLUMN or not shared.iterations.branches:
        return shared
    iterations = shared.iterations
    if shared.on_error is OnError.HAND_OVER:
        shared = replace(shared, side_by_side=_loads_first(shared.side_by_side))
    order = *shared.side_by_side, *(shared.after_scan or ()), *shared.at_end, *shared.in_turn
    new = _replacements(_Finder(iterations, order, shared.is_serial, _COLUMN[register_lanes]))
    if not new.new:
        return shared
    totals = {
        x: y._replace(shares=list(mapped(tuple(y.shares), new))) for x, y in shared.totals.items()
    }
    parts = "side_by_side", "in_turn", "at_end", "serial"
    changed: Any = {name: mapped(tuple(getattr(shared, name)), new) for name in parts}
    after_scan = shared.after_scan and mapped(tuple(shared.after_scan), new)
    return replace(
        shared, iterations=mapped(iterations, new), totals=totals, after_scan=after_scan, **changed
    )


def _loads_first(body: Sequence[Statement]) -> tuple[Statement, ...]:
    """Ahead of the errors among them, which then do not cut a branch's work in two. To lanes that
    hand over, it does not matter which test fails first."""
    done: list[Statement] = []
    waiting: list[Statement] = []
    for x in body:
        if isinstance(x, Load):
            done.append(x)
        elif isinstance(x, Store | Loop):
            done += (
                *waiting,
                replace(x, body=_loads_first(x.body)) if isinstance(x, Loop) else x,
            )
            waiting = []
        else:
            waiting.append(x)
    return *done, *waiting


def _replacements(finder: "_Finder") -> Substitution:
    new = Substitution()
    found = [x for conditions in finder.conditions() if (x := finder.region(conditions))]
    taken = set[Node]()
    chosen = []
    for region in sorted(found, key=lambda x: -x.gain):
        nodes = set(backward_slice(region.outputs, set(region.inputs)))
        if taken.isdisjoint(nodes):
            taken |= nodes
            chosen.append(region)
    for region in sorted(chosen, key=lambda x: x.outputs[0].serial):
        if not new.new.keys().isdisjoint(region.outputs):
            continue  # an earlier one has needed it as it is
        parameters = tuple(leaf("operand", x.low, x.high) for x in region.inputs)
        inside = Substitution(dict(zip(region.inputs, parameters, strict=True)))
        numbers = [x for x in region.outputs if not is_boolean(x)]
        truths = [x for x in region.outputs if is_boolean(x)]  # which share a column
        bits = sum(inside(x) << n for n, x in enumerate(truths))
        routine = Routine("a branch", parameters, (*map(inside, numbers), *[bits] * bool(truths)))
        tests = sorted(region.conditions, key=lambda x: x[0].serial)
        mask = all_of(new(x) ^ (not holds) for x, holds in tests) & PRESENT
        given = list(map(new, region.inputs))
        if new.new.keys().isdisjoint(region.outputs):
            results = sparsely(routine, mask, *given)
            new.new.update(zip(numbers, results, strict=False))
            new.new.update({x: results[-1] & 1 << n != 0 for n, x in enumerate(truths)})
    return new


class _Finder(Branches):
    def __init__(
        self, iterations: Iterations, body: Sequence[Statement], is_serial: Taint, column: float
    ) -> None:
        """The iterations' statements run in the order of `body`."""
        super().__init__(iterations, body)
        is_varying = iterations.varying()
        self.is_varying, self.is_excluded, self.column = is_varying, is_serial, column
        self.tests = {x for x in self.tests if is_varying(x[0]) and not is_serial(x[0])}

    def conditions(self) -> list[frozenset[Condition]]:
        """The sets of them that costly nodes are under."""
        found = (self.guards[x] & self.tests for x in self.nodes if self._is_costly(x))
        return [x for x in dict.fromkeys(found) if x][:_MOST_TRIED]

    def region(self, conditions: frozenset[Condition]) -> _Region | None:
        under = [
            x
            for x in self.nodes
            if x.operands and self.guards[x] >= conditions and not self.is_excluded(x)
        ]
        costly = [x for x in under if self._is_costly(x)]
        if not costly:
            return None
        time = self.due[max(costly, key=cost.of_step)]
        if any(self.ready[x] >= time for x, _ in conditions):
            return None
        earliest = max(
            self.ready[x] for x in (*costly, *(x for x, _ in conditions)) if self.ready[x] < time
        )
        members = self._members([x for x in under if self.ready[x] <= earliest < self.due[x]])
        outputs = [
            x
            for x in self.nodes
            if x in members and (x in self.roots or not members.issuperset(self.users[x]))
        ]
        if not 0 < len(outputs) <= _MOST_OUTPUTS or any(held_bits(x) > 64 for x in outputs):
            return None
        if self._is_trusted_later(members, conditions):
            return None
        inputs = _inputs(outputs, members)
        widths = [held_bits(x) for x in (*inputs, *outputs) if self.is_varying(x)]
        columns = sum(1 if x > 32 else 0.5 for x in widths if x > 1) + (1 in widths) / 2
        packing, work = self.column * columns, sum(map(cost.of_step, members))
        is_worth_it = work >= _LEAST_GAIN * packing
        return _Region(conditions, inputs, outputs, work - packing) if is_worth_it else None

    def _is_costly(self, x: Node) -> bool:
        return x.op in _COSTLY and self.is_varying(x) and not self.is_excluded(x)

    def _members(self, eligible: list[Node]) -> set[Node]:
        """The costly nodes, what lies between them or follows from them alone, and what only they
        need."""
        after = set[Node]()
        for node in filter(self.is_varying, eligible):
            if self._is_costly(node) or not after.isdisjoint(nodes_in(node.operands)):
                after.add(node)
        core = [x for x in after if x.op in (*_COSTLY, *_TRUSTING) or held_bits(x) > 64]
        members = after.intersection(backward_slice(core))
        for node in (x for x in eligible if x in after):
            operands = [x for x in nodes_in(node.operands) if self.is_varying(x)]
            if members.issuperset(operands) or any(
                x in members and held_bits(x) > 64 for x in operands
            ):
                members.add(node)
        members = after.intersection(backward_slice(members))
        for node in filter(self.is_varying, reversed(eligible)):
            if node not in self.roots and members.issuperset(self.users[node]):
                members.add(node)
        return members

    def _is_trusted_later(self, members: set[Node], conditions: frozenset[Condition]) -> bool:
        spoilt = set(members)
        for node in self.nodes:
            if node not in members and not conditions.isdisjoint(self.guards[node]):
                if not spoilt.isdisjoint(nodes_in(node.operands)):
                    if node.op in _TRUSTING:
                        return True
                    spoilt.add(node)
        return False


def _inputs(outputs: list[Node], members: set[Node]) -> list[Node]:
    """What is too wide for a column is worked out again."""
    found, seen, pending = set[Node](), set[Node](), list(outputs)
    while pending:
        if (node := pending.pop()) not in seen:
            seen.add(node)
            if node in members or held_bits(node) > 64:
                pending += nodes_in(node.operands)
            else:
                found.add(node)
    return sorted(found, key=lambda x: x.serial)
