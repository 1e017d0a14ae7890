"""Puts a program's nodes and statements in the order in which to run them.

A node is computed just before the first statement that needs it, but outside any loop that does not
change it. Nodes that matter only if some condition holds, and are costly together, are skipped when
it holds in no lane. What they then hold can reach only the side of a select that is not taken.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from fxjit._ir.flow import Varying, defined_in
from fxjit._ir.function import Instruction, defines, uses
from fxjit._ir.lanes import LANE
from fxjit._ir.node import Int, Node, Op, backward_slice, is_boolean, negated
from fxjit._ir.program import (
    Leave,
    Loop,
    Program,
    Raise,
    Statement,
    Store,
    nested,
    nodes_in,
)

Condition: TypeAlias = tuple[Node, bool]  # a node, and whether it is to be 1
Guards: TypeAlias = dict[Node, frozenset[Condition]]
IsVarying: TypeAlias = Callable[[Int], bool]

_STEP_COSTS = {
    Op.DIVIDE: 10,
    Op.REMAINDER: 10,
    Op.WRAP: 0,
    Op.ASSUME: 0,
    Op.MUL: 2,
    Op.QUOTIENT: 10,
    Op.ROOT: 16,
    Op.TABLE: 6,
}
_VECTOR_COST = 12  # of a step on all lanes, in scalar steps
_WORTH_A_TEST_OF_LANES = 16  # vector steps
_WORTH_A_BRANCH = 40  # scalar steps
_DEEPEST = 8  # that a condition is taken apart
_LONG_RUN = 1000  # of nodes, which take time in the square of their number to arrange


@dataclass(eq=False)
class Skip:
    """`steps` are needed only if the condition holds in some lane. `kept` are used afterwards."""

    condition: Condition
    steps: list[Step]
    kept: list[Node]


@dataclass(eq=False)
class Rounds:
    loop: Loop
    steps: list[Step]


Step: TypeAlias = Node | Instruction | Leave | Skip | Rounds


def scheduled(program: Program, needed: Container[Node] | None = None) -> list[Step]:
    """With `needed`, the other nodes are left out."""
    roots = roots_of(program.body, program.outputs)
    nodes = backward_slice(roots)
    scheduler = _Scheduler(nodes, roots, Varying(program.body))
    scheduler.done |= {LANE, *program.inputs}
    scheduler.done |= {x for x in nodes if needed is not None and x not in needed}
    return scheduler.block(program.body, program.outputs)


def scheduled_block(body: Sequence[Instruction], nodes: list[Node], kept: list[Node]) -> list[Step]:
    """For a block of a function, which computes `nodes`. Those in `kept` are used after it."""
    roots, own = roots_of(body, kept), set(nodes)
    scheduler = _Scheduler(nodes, roots, lambda x: False)
    scheduler.done |= {
        x for x in nodes_in(list(roots), [x.operands for x in nodes]) if x not in own
    }
    return scheduler.block(body, kept)


def roots_of(body: Sequence[Any], others: Iterable[Int]) -> Guards:
    """The nodes that these statements take, with the conditions under which they do."""
    roots: Guards = dict.fromkeys(nodes_in(list(others)), frozenset())
    for x in nested(body):
        if isinstance(x, Store):
            under = frozenset(implied(x.mask, True))
            roots |= {y: roots.get(y, under) & under for y in nodes_in(x.values)}
        parts = [x.mask, x.place] if isinstance(x, Store) else _operands(x)
        ends = _endings(x) if isinstance(x, Loop) else ()
        roots |= dict.fromkeys(nodes_in(parts, ends), frozenset())
    return roots


def _operands(*parts: object) -> list[Node]:
    """What must be at hand to begin these statements."""
    found = []
    for part in parts:
        is_loop = isinstance(part, Loop)
        found += nodes_in(part.mask, [x.first for x in part.carried]) if is_loop else uses(part)  # type: ignore[attr-defined]
    return found


def _endings(loop: Loop) -> list[Int]:
    return [*(x.next for x in loop.carried), loop.again]


def _needs(body: Sequence[Statement]) -> list[Node]:
    statements = list(nested(body))
    return _operands(*statements, *(_endings(x) for x in statements if isinstance(x, Loop)))


class _Scheduler:
    def __init__(self, nodes: list[Node], roots: Guards, is_varying: IsVarying) -> None:
        self.roots = set(roots)
        self.done: set[Node] = set()
        self.users: dict[Int, list[Node]] = {}
        for node in nodes:
            for operand in node.operands:
                self.users.setdefault(operand, []).append(node)
        guards = guards_of(nodes, roots)
        worthwhile = _worth_testing({x: guards[x] for x in nodes}, is_varying)
        self.roots |= {node for node, _ in worthwhile}  # a test is a use
        self.guards = {x: sorted(guards[x] & worthwhile, key=_age) for x in nodes}

    def block(self, body: Sequence[Any], endings: Iterable[Int]) -> list[Step]:
        steps: list[Step] = []
        waiting: list[Any] = []  # so that one skip can serve them all
        for statement in body:
            if not isinstance(statement, Loop | Raise) and not defines(statement):
                waiting.append(statement)
                continue
            steps += [*self.nodes(_operands(*waiting)), *waiting]
            steps += self.nodes(_operands(statement))
            waiting = []
            if not isinstance(statement, Loop):
                steps.append(statement)
            else:
                steps += self.nodes(self.invariants(statement))
                self.done.update(x.node for x in statement.carried)
                steps.append(Rounds(statement, self.block(statement.body, _endings(statement))))
            self.done.update(defined_in([statement]), defines(statement))
        return [*steps, *self.nodes([*_operands(*waiting), *endings]), *waiting]

    def invariants(self, loop: Loop) -> list[Node]:
        ready: dict[Int, None] = {}
        for node in backward_slice(_needs([loop]), self.done):
            operands = [x for x in node.operands if isinstance(x, Node) and x not in self.done]
            if node.op != Op.LEAF and all(x in ready for x in operands):
                ready[node] = None
        return nodes_in(list(ready))

    def nodes(self, roots: Iterable[Int]) -> list[Step]:
        nodes = backward_slice(roots, self.done)
        unset = [x.detail for x in nodes if x.op == Op.LEAF]
        assert not unset, f"{unset} is used before it has a value"
        steps: list[Step] = []
        start = 0
        for end, node in enumerate(nodes, 1):
            is_long = len(nodes) > 4 * _LONG_RUN and end - start >= _LONG_RUN
            if end == len(nodes) or (is_long and not self.guards[node]):
                run, start = nodes[start:end], end
                conditions, own = {x for y in run for x in self.guards[y]}, set(run)
                untestable = {x for x in conditions if x[0] not in self.done and x[0] not in own}
                steps += self.arranged(run, untestable)
        return steps

    def arranged(self, nodes: list[Node], settled: set[Condition]) -> list[Step]:
        """`settled` are the conditions that need no further test here."""
        steps: list[Step] = []
        while nodes:
            tests = {
                node: {x: None for x in self.guards[node] if x not in settled} for node in nodes
            }
            plain = self.ready([node for node in nodes if not tests[node]])
            self.done.update(plain)
            steps += plain
            free = self.ready([x for x in nodes if x not in self.done])
            condition = next((x for y in free for x in tests[y] if x[0] in self.done), None)
            if condition and (inside := self.ready([x for x in free if condition in tests[x]])):
                members = set(inside)
                kept = [x for x in inside if x in self.roots or set(self.users[x]) - members]
                steps.append(Skip(condition, self.arranged(inside, settled | {condition}), kept))
            elif not plain:  # its condition comes later, so the first node is not skipped
                settled = settled | set(tests[nodes[0]])
            nodes = [node for node in nodes if node not in self.done]
        return steps

    def ready(self, nodes: list[Node]) -> list[Node]:
        """Those that need nothing but each other and what is done."""
        found: dict[Node, None] = {}
        for node in nodes:
            if all(not isinstance(x, Node) or x in self.done or x in found for x in node.operands):
                found[node] = None
        return list(found)


def guards_of(nodes: list[Node], roots: Guards) -> Guards:
    """For each node, the conditions without which nothing uses it."""
    guards = dict(roots)
    for node in reversed(nodes):
        extra: list[Sequence[Condition]] = [()] * len(node.operands)
        first = node.operands[0] if node.operands else 0
        if node.op == Op.SELECT:
            extra[1:] = implied(first, True), implied(first, False)
        elif node.op in (Op.AND, Op.OR) and all(map(is_boolean, node.operands)):
            extra[1] = implied(first, node.op == Op.AND)
        for operand, more in zip(node.operands, extra, strict=True):
            if isinstance(operand, Node):
                conditions = guards[node].union(more) if more else guards[node]
                guards[operand] = guards.get(operand, conditions) & conditions
    return guards


def _worth_testing(guards: Guards, is_varying: IsVarying) -> set[Condition]:
    guarded: dict[Condition, list[Node]] = {}
    for node, conditions in guards.items():
        for condition in conditions:
            guarded.setdefault(condition, []).append(node)
    # Of several that guard the same nodes, the latest is made from the others or under them.
    strictest = {frozenset(guarded[x]): x for x in sorted(guarded, key=_age)}

    def cost(nodes: Iterable[Node]) -> int:
        return sum(_STEP_COSTS.get(x.op, 1) for x in nodes)

    def is_worth_it(condition: Condition, nodes: Iterable[Node]) -> bool:
        if any(x is LANE for x in condition[0].operands):  # some lane is always at work
            return False
        if is_varying(condition[0]):
            return cost(nodes) >= _WORTH_A_TEST_OF_LANES
        on_lanes = [x for x in nodes if is_varying(x) or x.op == Op.ACROSS]
        return cost(nodes) + (_VECTOR_COST - 1) * cost(on_lanes) >= _WORTH_A_BRANCH

    return {condition for nodes, condition in strictest.items() if is_worth_it(condition, nodes)}


def _age(condition: Condition) -> tuple[int, bool]:
    return condition[0].serial, condition[1]


def implied(x: Int, holds: bool, depth: int = 0) -> list[Condition]:
    if not isinstance(x, Node):
        return []
    if (opposite := negated(x)) is not None:
        return implied(opposite, not holds, depth)
    splits = x.op == (Op.AND if holds else Op.OR) and all(map(is_boolean, x.operands))
    parts = x.operands if splits and depth < _DEEPEST else ()
    return [(x, holds), *(y for operand in parts for y in implied(operand, holds, depth + 1))]
