"""Chooses, for each varying node, between 32-bit lanes and 64-bit ones.

A node is *packed* in 32-bit lanes, or *spread* over 64-bit ones, which takes twice the registers.
Products, quotients and wide nodes must be spread. Most other steps can be done either way, and each
connected group of those goes the way that costs least, counting the changes at its edges.
"""

from collections import Counter
from collections.abc import Iterator, Sequence

from fxjit._backends.llvm.target import target
from fxjit._ir.flow import Varying
from fxjit._ir.node import Int, Node, Op, is_boolean
from fxjit._ir.program import Load, Packed, Run, Store
from fxjit._passes.demands import Demands
from fxjit._passes.scheduling import Rounds, Skip, Step

_LOOP_WEIGHT = 16
_TO_CHANGE = {True: 1, False: 2}  # instructions for a register of packed lanes, by where it goes
_PACKED_STEPS = (Op.LT, Op.EQ, Op.BIT_LENGTH, Op.TABLE)


class Layouts:
    def __init__(self, steps: Sequence[Step], demands: Demands, is_varying: Varying) -> None:
        self.demands, self.is_varying = demands, is_varying
        self._fixed: dict[Node, bool] = {}
        self._groups: dict[Node, Node] = {}
        self._weights: dict[Node, int] = {}
        self._uses: list[tuple[Node | bool, Node]] = []  # a user or its layout, and an operand
        self._read(steps, 1)
        for user, operand in self._uses:
            if user in self._groups and operand in self._groups:
                self._groups[self._group(operand)] = self._group(user)  # type: ignore[arg-type]
        self._savings: Counter[Node] = Counter()  # of each group, if it is spread
        for group, saving in self._savings_if_spread():
            self._savings[group] += saving

    def is_spread(self, node: Node) -> bool:
        if node in self._groups:
            return self._savings[self._group(node)] > 0
        return self._fixed.get(node, False)

    def source(self, x: Int) -> Int:
        """The node whose register serves as that of `x`."""
        while isinstance(x, Node) and x.op in (Op.ASSUME, Op.WRAP) and self.is_varying(x):
            if self.demands.width(x) > 32 or self.demands.needed(x) > (x.detail or 32):
                break
            x = x.operands[0]
        return x

    def _read(self, steps: Sequence[Step], weight: int) -> None:
        for step in steps:
            if isinstance(step, Node) and self.is_varying(step) and self.source(step) is step:
                self._add(step, weight, self._only_layout(step), step.operands)
            elif isinstance(step, Skip):
                self._read(step.steps, weight)
            elif isinstance(step, Rounds):
                for x in step.loop.carried:
                    for node in filter(self.is_varying, (x.node, x.last)):
                        wide = self.demands.width(node) == 64 or None
                        self._add(node, weight * _LOOP_WEIGHT * (node is x.node), wide, [x.next])
                self._read(step.steps, weight * _LOOP_WEIGHT)
            elif isinstance(step, Load) and self.is_varying(step.node):
                self._add(step.node, weight, step.place.item.bits == 64, ())
            elif isinstance(step, Store) and isinstance(step.place, Run | Packed):
                self._use(step.place.item.bits == 64, step.values)

    def _only_layout(self, node: Node) -> bool | None:
        if self.demands.span(node) == 64 or (
            node.op == Op.BIT_LENGTH and not target().has_mask_registers
        ):
            return True
        is_by_lane = node.op in (Op.SHL, Op.SHR) and isinstance(node.operands[1], Node)
        return False if is_by_lane or node.op in (*_PACKED_STEPS, Op.PARK) else None

    def _add(self, node: Node, weight: int, layout: bool | None, operands: Sequence[Int]) -> None:
        self._weights[node] = weight
        if layout is None:
            self._groups[node] = node
        else:
            self._fixed[node] = layout
        self._use(node if layout is None else layout, operands)

    def _use(self, user: Node | bool, operands: Sequence[Int]) -> None:
        sources = (self.source(x) for x in operands if x in self.demands.bits)
        self._uses += [(user, x) for x in sources if isinstance(x, Node) and self.is_varying(x)]

    def _group(self, node: Node) -> Node:
        while self._groups[node] is not node:
            self._groups[node] = node = self._groups[self._groups[node]]
        return node

    def _savings_if_spread(self) -> Iterator[tuple[Node, int]]:
        for node in self._groups:
            if node.op != Op.LEAF:
                yield self._group(node), -self._weights[node]
        edges: set[tuple[Node, Node, bool, bool]] = set()  # each change is paid for once
        for user, operand in self._uses:
            if isinstance(user, Node) and operand not in self._groups:
                edges.add((self._group(user), operand, self._fixed.get(operand, False), True))
            elif isinstance(user, bool) and operand in self._groups:
                edges.add((self._group(operand), operand, user, False))
        for group, node, outside, is_inward in edges:
            cost = _TO_CHANGE[outside != is_inward] + is_boolean(node)
            yield group, cost * self._weights.get(node, 1) * (1 if outside else -1)
