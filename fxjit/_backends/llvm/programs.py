"""A whole program, in place or as a function of its own."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias

from llvmlite import ir

from fxjit._backends.llvm import folds, memory
from fxjit._backends.llvm.basics import (
    BYTE,
    I64,
    helper,
    item,
    keep_rolled,
    local,
    merged,
    packed,
    pointer,
    unique,
)
from fxjit._backends.llvm.flag import set_flag
from fxjit._backends.llvm.layouts import Layouts
from fxjit._backends.llvm.registers import Register
from fxjit._backends.llvm.scalars import Scalars
from fxjit._backends.llvm.vectors import Vectors
from fxjit._ir.flow import Varying
from fxjit._ir.node import Int, Node, Op, is_boolean, leaf, same
from fxjit._ir.program import (
    MOST_OPERANDS,
    Address,
    Flag,
    Lanes,
    Load,
    Program,
    Raise,
    Run,
    Store,
    nested,
    raises,
)
from fxjit._passes import demands
from fxjit._passes.scheduling import Rounds, Skip, Step, scheduled

OnRaise: TypeAlias = Callable[[Raise, Sequence[ir.Value]], object]  # ends the block at hand


def emit(
    build: ir.IRBuilder,
    program: Program,
    inputs: Sequence[ir.Value],
    output_bits: Sequence[int],
    on_raise: OnRaise,
) -> list[ir.Value]:
    """Each input holds its node in any width. Returns the low `output_bits` of each output."""
    folds.mark(build.module)
    needs, is_varying = demands.of_program(program, output_bits), Varying(program.body)
    steps = scheduled(program, needs.bits)
    layouts = Layouts(steps, needs, is_varying)
    emitter = Emitter(build, layouts, program.lanes, _is_paired(program), on_raise)
    for node, value in zip(program.inputs, inputs, strict=True):
        emitter.scalars.define(node, value)
    emitter.run(steps)
    return list(map(emitter.scalars.fetch, program.outputs, output_bits))


def computed(
    build: ir.IRBuilder, formula: Callable[..., Sequence[Int]], *values: ir.Value
) -> list[ir.Value]:
    """A function on nodes, applied to int64s that are not negative."""
    inputs = [leaf("a number", 0, 2**63 - 1) for _ in values]
    outputs = formula(*inputs)
    program = Program(tuple(inputs), (), tuple(outputs))
    return emit(build, program, values, [64] * len(outputs), lambda *_: None)


def function(
    module: ir.Module, program: Program, name: str, is_inlined: bool = False
) -> ir.Function:
    """`int64 function(int64 *inputs, int64 *outputs)`. It returns 0; or n for `raises()[n - 1]`,
    whose operands are then in place of the outputs."""

    def write(build: ir.IRBuilder, inputs: ir.Value, outputs: ir.Value) -> ir.Value:
        codes = {statement: n for n, statement in enumerate(raises(program), 1)}
        args = [build.load(item(build, inputs, n)) for n in range(len(program.inputs))]
        widths = [64] * len(program.outputs)

        def give(values: Sequence[ir.Value], code: int) -> ir.Value:
            for n, value in enumerate(values):
                build.store(value, item(build, outputs, n))
            return I64(code)

        return give(
            emit(build, program, args, widths, lambda x, ys: build.ret(give(ys, codes[x]))), 0
        )

    made = helper(module, name, I64, [I64.as_pointer()] * 2, write)
    made.linkage = "external"
    made.attributes.alignstack = 64  # or a spilled vector may straddle two cache lines
    if is_inlined:
        made.attributes.discard("noinline")
        made.attributes.add("alwaysinline")
    return made


def _is_paired(program: Program) -> bool:
    """Pairing suits items of up to 32 bits, and costs wider ones a shuffle."""
    places = [x.place for x in nested(program.body) if isinstance(x, Load | Store)]
    return sum(1 if x.item.bits < 64 else -1 for x in places if isinstance(x, Run)) >= 0


class Emitter:
    def __init__(
        self, build: ir.IRBuilder, layouts: Layouts, lanes: int, is_paired: bool, on_raise: OnRaise
    ) -> None:
        self.build, self.on_raise = build, on_raise
        self.demands, self.is_varying = layouts.demands, layouts.is_varying
        self.scalars = Scalars(build, self.demands)
        self.vectors = Vectors(self.scalars, layouts, lanes, is_paired)
        self.way_out: ir.Block | None = None  # of the outermost loop

    def run(self, steps: Sequence[Step]) -> None:
        for step in steps:
            if isinstance(step, Node):
                self.node(step)
            elif isinstance(step, Skip):
                self.skip(step)
            elif isinstance(step, Rounds):
                self.loop(step)
            elif isinstance(step, Load | Store):
                self.access(step)
            elif isinstance(step, Lanes):
                test = None if same(step.mask, 1) else self.scalars.test(step.mask)
                with self.only_if(test, step.results):
                    self.lanes(step)
            else:
                self.effect(step)

    def node(self, node: Node) -> None:
        if self.is_varying(node):
            self.vectors.compute(node)
        elif node.op == Op.LANE_BITS:
            self.scalars.define(node, self.vectors.in_order_bits(node.operands[0]))
        elif node.op == Op.ACROSS:
            self.scalars.define(node, self.vectors.across(node))
        elif node.op == Op.LANE_OF:
            self.scalars.define(node, self.vectors.lane_of(node))
        else:
            self.scalars.compute(node)

    def effect(self, statement: Any) -> None:
        build = self.build
        with build.if_then(self.scalars.test(statement.mask), likely=False):
            if isinstance(statement, Flag):
                set_flag(build)
            elif isinstance(statement, Raise):
                self.on_raise(statement, [self.scalars.fetch(x, 64) for x in statement.operands])
            else:
                build.branch(self.way_out)

    def lanes(self, lanes: Lanes) -> None:
        build, program = self.build, lanes.program
        inputs = packed(build, [self.scalars.fetch(x, 64) for x in lanes.arguments])
        outputs = local(build, I64, max(len(lanes.results), MOST_OPERANDS))
        written = vars(build.module).setdefault("fxjit_programs", {})
        if program not in written:
            written[program] = function(build.module, program, unique("lanes"), lanes.is_inlined)
            written[program].linkage = "internal"
        code = self.status(lanes, written[program], inputs, outputs)
        for n, statement in enumerate(raises(program), 1):
            with build.if_then(build.icmp_signed("==", code, I64(n)), likely=False):
                slots = range(len(statement.operands))
                self.on_raise(statement, [build.load(item(build, outputs, n)) for n in slots])
        self.define(lanes.results, outputs)

    def status(self, lanes: Lanes, callee: ir.Function, *slots: ir.Value) -> ir.Value:
        """Calls the program, with its inputs and its outputs."""
        return self.build.call(callee, slots)

    def define(self, nodes: Sequence[Node], slots: ir.Value) -> None:
        for n, node in enumerate(nodes):
            self.scalars.define(node, self.build.load(item(self.build, slots, n)))

    def access(self, statement: Load | Store) -> None:
        place, build = statement.place, self.build
        if not isinstance(place, Address) or self.is_varying(place.offset):
            if isinstance(statement, Load):
                return memory.load(self.vectors, statement)
            return memory.store(self.vectors, statement)
        kept = [statement.node] if isinstance(statement, Load) else []
        start = pointer(build, self.scalars.fetch(place.base, 64), BYTE)
        target = item(build, start, self.scalars.fetch(place.offset, 64))
        target = build.bitcast(target, ir.IntType(place.item.bits).as_pointer())
        with self.only_if(
            None if same(statement.mask, 1) else self.scalars.test(statement.mask), kept
        ):
            if isinstance(statement, Load):
                self.scalars.define(statement.node, build.load(target, align=1))
            else:
                build.store(
                    self.scalars.fetch(statement.values[0], place.item.bits), target, align=1
                )

    def skip(self, skip: Skip) -> None:
        node, holds = skip.condition
        if self.is_varying(node):
            test = self.vectors.any(node, holds)
        else:
            test = self.scalars.test(node) if holds else self.build.not_(self.scalars.test(node))
        with self.only_if(test, skip.kept):
            self.run(skip.steps)

    @contextmanager
    def only_if(self, test: ir.Value | None, kept: Sequence[Node]) -> Iterator[None]:
        """Of the nodes that the block defines, `kept` outlive it, as zeros if it did not run."""
        if test is None:
            yield
            return
        before, sources = self.build.block, dict.fromkeys(map(self.vectors.layouts.source, kept))
        older = {x for x in sources if x in self.scalars.registers or x in self.vectors.held}
        with self.build.if_then(test), self.scope():
            yield
            after = self.build.block
        for node in sources:
            if isinstance(node, Node) and node not in older:
                value = self.held(node)
                self.hold(node, merged(self.build, [(value, after), (value.type(None), before)]))

    @contextmanager
    def scope(self) -> Iterator[None]:
        """What is remembered in a block is of no use after it."""
        before = dict(self.scalars.shared)
        yield
        self.scalars.shared = before

    def loop(self, rounds: Rounds) -> None:
        build, loop = self.build, rounds.loop
        is_outermost = self.way_out is None
        firsts = [self.fetch_as(x.node, x.first) for x in loop.carried]
        arrivals = [([self.fetch_as(x.last, x.first) for x in loop.carried], build.block)]
        body, after = build.append_basic_block(), build.append_basic_block()
        build.cbranch(self.scalars.test(loop.mask), body, after)
        build.position_at_end(body)
        phis = [merged(build, [(first, arrivals[0][1])]) for first in firsts]
        with self.scope():
            for x, phi in zip(loop.carried, phis, strict=True):
                self.hold(x.node, phi)
            if is_outermost:
                self.way_out = build.append_basic_block()
                with build.goto_block(self.way_out), self.scope():
                    now = [self.fetch_as(x.last, x.node) for x in loop.carried]
                    arrivals.append((now, build.branch(after).parent))
            self.run(rounds.steps)
            nexts = [self.fetch_as(x.node, x.next) for x in loop.carried]
            arrivals.append(([self.fetch_as(x.last, x.next) for x in loop.carried], build.block))
            for phi, value in zip(phis, nexts, strict=True):
                phi.add_incoming(value, build.block)
            back_edge = build.cbranch(self.scalars.test(loop.again), body, after)
            if self.vectors.lanes > 1:
                keep_rolled(back_edge)
        self.way_out = None if is_outermost else self.way_out
        build.position_at_end(after)
        for n, x in enumerate(loop.carried):
            self.hold(x.last, merged(build, [(values[n], block) for values, block in arrivals]))

    def fetch_as(self, node: Node, x: Int) -> ir.Value:
        if self.is_varying(node):
            return self.vectors.held_like(node, x).value
        return self.scalars.fetch(x, self.demands.width(node))

    def held(self, node: Node) -> ir.Value:
        if self.is_varying(node):
            return self.vectors.held[node].value
        return self.scalars.registers[node]

    def hold(self, node: Node, value: ir.Value) -> None:
        if self.is_varying(node):
            # A loop's own nodes have no register yet, and are held as `held_like` gives them.
            usual = Register(value, self.vectors.layouts.is_spread(node), is_boolean(node))
            self.vectors.held[node] = self.vectors.held.get(node, usual)._replace(value=value)
        else:
            self.scalars.registers[node] = value
