"""Rebuilds a program so that each value also carries a fraction of a step.

A node becomes a whole part, which is rounded down, and that fraction. Sums, products, comparisons,
choices and memory keep the fraction; any other step sees only the whole part. At run time, a flag
for each line says whether its operations round. The branches taken go into a hash.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from fxjit._analysis.accuracy import operations
from fxjit._analysis.accuracy.memory import FRACTION_BITS, SPREAD, SPREAD_BITS, spread, spread_copy
from fxjit._analysis.accuracy.operations import ONE
from fxjit._backends.c.memory import callees_first, statements
from fxjit._ir import Int, assume, select, wrap
from fxjit._ir.function import Block, Call, Edge, Function, HostCall, New, passed_to_blocks
from fxjit._ir.graph import Graph, needs
from fxjit._ir.node import Node, Op, backward_slice, leaf, same, twin
from fxjit._ir.operations import OPERATIONS, Substitution, redo
from fxjit._ir.program import (
    INT64,
    Array,
    Element,
    Item,
    Line,
    Load,
    Raise,
    Store,
    mapped,
    nodes_in,
)
from fxjit._ir.recording import Recorder, recording
from fxjit._ir.structure import keep_alive

MOST_LINES, BUCKETS = 1 << 14, 4096

_KEEP = Op.ADD, Op.SUB, Op.MUL, Op.MIN, Op.MAX, Op.ABS
_PASS_ON = *_KEEP, Op.SHL, Op.SELECT, Op.WRAP, Op.ASSUME
_MIXER = 0x5851F42D4C957F2D


class Controls:
    """What a run is told, and what it leaves. From the branch numbered `first` on, each bucket has
    the hash after 2^`shift` more branches, and the line of the last of them."""

    def __init__(self) -> None:
        self.is_exact = np.zeros(MOST_LINES, np.int64)
        self.trace = np.zeros(4, np.int64)  # the count of branches, their hash, first and shift
        self.buckets = np.zeros((BUCKETS + 1, 2), np.int64)  # the last takes all the others


def _array(x: Any) -> Array:
    return Array("controls", Item(64, True), x.ctypes.data, x.shape, x.strides, True)


class Refined:
    """`function` takes the same inputs, and gives the outputs and then their fractions."""

    def __init__(self, root: Function) -> None:
        self.controls = Controls()
        self.lines: dict[Line, int] = {}  # the number of each that rounds or branches
        self.rounding: dict[Line, None] = {}
        self.data: dict[Node, Int] = {}
        order = [x for x in callees_first([root]) if not x.external]
        self.has_fraction = _with_fractions(order)
        self.functions: dict[Function, Function] = {}
        for function in order:
            self.functions[function] = _Rebuilder(self, function).run()
        self.function = self.functions[root]

    def number(self, line: Line) -> int:
        if len(self.lines) == MOST_LINES:
            raise ValueError(f"accuracy takes up to {MOST_LINES:,} lines that round or branch")
        return self.lines.setdefault(line, len(self.lines))


def _with_fractions(functions: Sequence[Function]) -> set[Any]:
    """The nodes that may have one. Memory counts as one place for each type of item."""
    users: dict[Any, list[Any]] = defaultdict(list)
    found: list[Any] = []
    for function in functions:
        flows = [(x, node) for node, own in passed_to_blocks(function).items() for x in own]
        flows += ((x.place.item, x.node) for x in statements(function, Load))
        flows += ((x.values[0], x.place.item) for x in statements(function, Store))
        for call in statements(function, Call):
            if isinstance(operation := call.function.external, tuple):
                dtype = operation[1].spec.dtype
                found.append(Item(8 * dtype.itemsize, dtype.kind == "i"))
            elif operation:
                found += call.results
            else:
                given = call.arguments + call.function.outputs
                flows += zip(given, call.function.inputs + call.results, strict=True)
        counts = nodes_in([x.header.count for x in function.blocks if x.header])
        for node in backward_slice(chain(counts, *needs(function, Graph(function.blocks)))):
            flows += (
                (x, node) for x in node.operands[node.op == Op.SELECT :] if node.op in _PASS_ON
            )
        for source, user in flows:
            if not isinstance(source, int):
                users[source].append(user)
    seen = set(found)
    for x in found:
        found += (more := set(users[x]) - seen)
        seen |= more
    return seen


class _Rebuilder(Substitution):
    """`new` has the whole parts."""

    def __init__(self, program: Refined, function: Function) -> None:
        super().__init__()
        self.program, self.function = program, function
        self.fractions: dict[Node, Int] = {}

    def fraction(self, x: Int) -> Int:
        self(x)
        return self.fractions.get(x, 0) if isinstance(x, Node) else 0

    def fine(self, x: Int) -> Int:
        return (self(x) << FRACTION_BITS) + self.fraction(x)

    def set(self, node: Node, fine: Int) -> None:
        self.new[node] = assume(fine >> FRACTION_BITS, node.low, node.high)
        self.fractions[node] = fine & ONE - 1

    def __call__(self, x: Int) -> Int:
        for node in backward_slice([x], self.new):
            self._step(node)
        return self.new[x] if isinstance(x, Node) else x

    def _step(self, node: Node) -> None:
        if node.op == Op.DATA:
            data = Node(Op.DATA, *INT64, detail=spread_copy(node.detail))
            self.new[node] = self.program.data.setdefault(node, data >> SPREAD_BITS)
            return
        fractions = list(map(self.fraction, node.operands))
        self.new[node] = redo(node, list(map(self, node.operands))) if node.operands else node
        if all(same(x, 0) for x in fractions):
            return
        if node.op in (Op.LT, Op.EQ):
            self.new[node] = OPERATIONS[node.op].plain(*map(self.fine, node.operands))
        elif node.op in _KEEP:
            fine = OPERATIONS[node.op].plain(*map(self.fine, node.operands))
            self.set(node, fine >> FRACTION_BITS * (node.op == Op.MUL))
        elif node.op == Op.SHL:
            self.set(node, self.fine(node.operands[0]) << self(node.operands[1]))
        elif node.op == Op.SELECT:
            self.fractions[node] = select(self(node.operands[0]), *fractions[1:])
        elif node.op in _PASS_ON:
            self.fractions[node] = fractions[0]

    def with_fractions(self, leaves: Sequence[Node]) -> tuple[Node, ...]:
        """Those leaves, and then new ones for their fractions."""
        more = {x: leaf("a fraction", 0, ONE - 1) for x in leaves if x in self.program.has_fraction}
        self.fractions |= more
        return *leaves, *more.values()

    def given(self, values: Sequence[Int], leaves: Sequence[Node]) -> tuple[Int, ...]:
        pairs = zip(values, leaves, strict=True)
        return *map(self, values), *(
            self.fraction(x) for x, y in pairs if y in self.program.has_fraction
        )

    def run(self) -> Function:
        old, positions, edges = self.function, dict[int | None, Any]({None: None}), list[Edge]()
        inputs = self.with_fractions(old.inputs)
        parameters = [self.with_fractions(x.parameters) for x in old.blocks]
        with recording() as recorder:
            for n, block in enumerate(old.blocks):
                positions[n] = len(recorder.blocks) if n else 0
                recorder.loop = positions[block.loop]
                own = recorder.blocks[recorder.begin([], parameters[n]) if n else 0]
                own.is_rare = block.is_rare
                if header := block.header:
                    outer, count = positions[header.outer], self(header.count)
                    own.header = replace(
                        header, outer=outer, count=count, is_written=False, is_independent=False
                    )
                for statement in block.body:
                    self.statement(recorder, statement)
                edges += self.end(recorder, block)
        for edge in edges:
            edge.target = positions[edge.target]
        outputs = *map(self, old.outputs), *map(self.fraction, old.outputs)
        return Function(old.name, inputs, tuple(recorder.blocks), outputs, keeps_order=True)

    def end(self, recorder: Recorder, block: Block) -> Sequence[Edge]:
        blocks = self.function.blocks
        if len(block.edges) == 2 and isinstance(block.condition, Node):
            self.trace(recorder, block.edges[0].line, self(block.condition))
        for header in (blocks[x.target].header for x in block.edges if x.target != block.loop):
            if header and isinstance(header.count, Node):
                self.trace(recorder, header.line, self(header.count))
        last = recorder.blocks[-1]
        last.condition, last.returns = self(block.condition), block.returns
        last.edges = tuple(
            Edge(x.target, self.given(x.arguments, blocks[x.target].parameters))
            for x in block.edges
        )
        return last.edges

    def trace(self, recorder: Recorder, line: Line | None, choice: Int) -> None:
        if line is None:
            return
        state, buckets = map(_array, (self.program.controls.trace, self.program.controls.buckets))
        count, hash, first, shift = (recorder.item(state, (n,)) for n in range(4))
        hash = wrap(wrap(hash * _MIXER, 64) + wrap(choice, 64) + 1, 64)
        hash ^= hash >> 29 & 2**35 - 1
        place = wrap(count - first, 64) >> (shift & 63)
        place = assume(select((place < 0) | (place > BUCKETS), BUCKETS, place), 0, BUCKETS)
        for n, x in enumerate((wrap(count + 1, 64), hash)):
            recorder.store(Element(state, (n,)), x)
        for n, x in enumerate((hash, self.program.number(line))):
            recorder.store(Element(buckets, (place, n)), x)

    def places(self, place: Any) -> tuple[Element, ...]:
        indices = tuple(map(self, place.indices))
        return tuple(Element(x, indices) for x in spread(mapped(place.array, self)))

    def statement(self, recorder: Recorder, x: Any) -> None:
        recorder.line = getattr(x, "line", recorder.line)
        match x:
            case Load():
                nodes = self.with_fractions([x.node])[:1]
                if x.node in self.fractions:
                    nodes += (raw := leaf("a fraction", *INT64),)
                    self.fractions[x.node] = raw & ONE - 1
                pairs = zip(self.places(x.place), nodes, strict=False)
                recorder.body.extend(Load(self(x.mask), *y) for y in pairs)
            case Store():
                values = [self(x.values[0]), self.fraction(x.values[0])]
                count = 1 + (x.place.item in self.program.has_fraction)
                for place, value in zip(self.places(x.place)[:count], values, strict=False):
                    recorder.add(Store(self(x.mask), place, (value,)))
            case Raise():
                recorder.add(Raise(self(x.mask), x.error, x.line, mapped(x.operands, self)))
            case New():
                size = assume(
                    select(self(x.size) >> 58 != 0, 2**58, self(x.size)) + 2, 0, 2**58 + 2
                )
                recorder.add(
                    New(start := twin(x.address), x.owner, size * SPREAD, x.item, True, x.line)
                )
                self.new[x.address] = start + SPREAD - 1 >> SPREAD_BITS
            case Call(function=Function(external=None)):
                self.call(recorder, x)
            case Call():
                self.operation(recorder, x)

    def call(self, recorder: Recorder, call: Call) -> None:
        fractions = tuple(leaf("a fraction", 0, ONE - 1) for _ in call.results)
        pairs = zip(call.results, fractions, strict=True)
        self.fractions |= {x: y for x, y in pairs if x in self.program.has_fraction}
        arguments = self.given(call.arguments, call.function.inputs)
        recorder.add(
            Call(
                self.program.functions[call.function],
                arguments,
                call.results + fractions,
                (),
                call.line,
            )
        )

    def operation(self, recorder: Recorder, call: Call) -> None:
        operation = call.function.external
        is_exact: Int = 0
        if isinstance(operation, tuple) or operations.rounds(operation):
            assert call.line
            self.program.rounding[call.line] = None
            flags = _array(self.program.controls.is_exact)
            is_exact = recorder.item(flags, (self.program.number(call.line),)) != 0
        if isinstance(operation, tuple):
            given = *map(self, call.arguments[:3]), is_exact
            recorder.add(HostCall(1, operations.transform(*operation), given, call.line))
            keep_alive(*map(self, call.arguments[3:]))
        else:
            self.set(
                call.results[0],
                operations.result(operation, list(map(self.fine, call.arguments)), is_exact),
            )
