"""A function of the IR as one of LLVM's.

It takes room for its outputs, room for an error, and its inputs, all as int64s. It returns a status
in Numba's convention, so its errors pass through Numba's code as Numba's own do.
"""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from llvmlite import ir
from numba.core import cgutils
from numba.core.callconv import CPUCallConv

from fxjit._backends.llvm import calls, folds
from fxjit._backends.llvm.basics import I32, I64, either, item, keep_rolled, unique
from fxjit._backends.llvm.callbacks import FIRST_ARGUMENTS, Locate, Question, ask, packed
from fxjit._backends.llvm.crews import on_threads
from fxjit._backends.llvm.layouts import Layouts
from fxjit._backends.llvm.numba_values import Context, constant_address
from fxjit._backends.llvm.owners import Owners
from fxjit._backends.llvm.programs import Emitter
from fxjit._ir.flow import Varying
from fxjit._ir.function import Block, Call, Edge, Function, HostCall, New, Release
from fxjit._ir.node import Int, Node, Op, bounds, same
from fxjit._ir.program import Error, Lanes, Line, Raise
from fxjit._passes import demands
from fxjit._passes.code_motion import placed
from fxjit._passes.lowering import lowered
from fxjit._passes.scheduling import scheduled_block

_NO_MEMORY = Error(MemoryError, ("Allocation failed (probably too large).",))
_MOST_UNROLLED = 16


def call(
    context: Context,
    build: ir.IRBuilder,
    function: Function,
    given: Mapping[Node, ir.Value],
    locate: Locate,
) -> list[ir.Value]:
    """From a function of Numba's, which gets a reference for each owner among the outputs."""
    function, convention = lowered(function), CPUCallConv(context)
    unit = _Unit(context, locate)
    callee = unit.declared(build.module, function)
    unit.finish()
    outputs = packed(build, [I64(0)] * len(function.outputs))  # a `try` goes on after an error
    error = cgutils.alloca_once(build, FIRST_ARGUMENTS[1].pointee, zfill=True)
    code = build.call(callee, [outputs, error, *(given[x] for x in function.inputs)])
    status = convention._get_return_status(build, code, build.load(error))
    with cgutils.if_unlikely(build, status.is_python_exc):  # which no `except` may hide
        convention.return_exc(build)
    with cgutils.if_unlikely(build, status.is_error):
        convention.return_status_propagate(build, status)
    return [build.load(item(build, outputs, n)) for n in range(len(function.outputs))]


class _Unit:
    """One module, with the functions that Numba's library does not have yet."""

    def __init__(self, context: Context, locate: Locate) -> None:
        self.context, self.locate = context.subtarget(enable_nrt=True), locate
        self.library = context.active_code_library
        self.module = self.library.create_ir_module("fxjit")
        self.symbols: dict[Function, str] = vars(self.library).setdefault("fxjit_symbols", {})
        self.waiting: list[Function] = []
        self.written: list[str] = []

    def declared(self, module: ir.Module, function: Function) -> ir.Function:
        if function not in self.symbols:
            self.symbols[function] = unique("".join(filter(str.isalnum, function.name)))
            self.waiting.append(function)
        kind = ir.FunctionType(I32, [*FIRST_ARGUMENTS, *[I64] * len(function.inputs)])
        return cgutils.get_or_insert_function(module, kind, self.symbols[function])

    def finish(self) -> None:
        while self.waiting:
            made = self.declared(self.module, function := self.waiting.pop())
            made.args[0].add_attribute("noalias")
            _Writer(self, function, made).write()
            self.written.append(made.name)
        if self.written:
            folds.mark(self.module)
            calls.link(self.library, self.module, self.written)


class _Writer(Emitter):
    def __init__(self, unit: _Unit, function: Function, made: ir.Function) -> None:
        layouts = Layouts((), demands.of_function(function), Varying(()))
        super().__init__(ir.IRBuilder(made.append_basic_block()), layouts, 1, False, self.fail)
        self.unit, self.context, self.function, self.made = unit, unit.context, function, made
        self.owners = Owners(self.context, self.build, function)
        self.blocks = [made.append_basic_block() for _ in function.blocks]
        self.phis: list[list[ir.PhiInstr]] = []  # of each block's parameters, and then its index

    def write(self) -> None:
        build, function = self.build, self.function
        for node, value in zip(function.inputs, self.made.args[2:], strict=True):
            self.scalars.define(node, value)
        build.branch(self.blocks[0])
        for block, own in zip(function.blocks, self.blocks, strict=True):
            build.position_at_end(own)
            widths = list(map(self.demands.width, block.parameters))
            if block.header and block.header.index is not None:
                widths.append(32 if bounds(block.header.count)[1] < 2**31 else 64)
            self.phis.append([build.phi(ir.IntType(x)) for x in widths])
        for n, place in enumerate(placed(function, self.demands.bits)):
            block, self.scalars.shared = function.blocks[n], {}
            build.position_at_end(self.blocks[n])
            self.scalars.registers.update(zip(block.parameters, self.phis[n], strict=False))
            self.owners.keep(dict(zip(block.parameters, self.phis[n], strict=False)))
            self.run(scheduled_block(block.body, *place))
            self.end(n, block)
        self.owners.release_at_each_end()

    def end(self, position: int, block: Block) -> None:
        build, header = self.build, block.header
        if block.returns:
            outputs = self.fetched(self.function.outputs)
            self.owners.give(outputs)
            for n, value in enumerate(outputs):
                build.store(value, item(build, self.made.args[0], n))
            build.ret(I32(0))
        elif len(block.edges) < 2:
            self.follow(position, *block.edges) if block.edges else build.unreachable()
        else:
            test = self.scalars.test(block.condition)
            if header and header.index is not None:
                index = self.phis[position][-1]
                test = build.icmp_signed(
                    "<", index, self.scalars.fetch(header.count, index.type.width)
                )
                self.scalars.define(header.index, index)
            sides = [build.append_basic_block() for _ in block.edges]
            branch = build.cbranch(test, *sides)
            rarities = [self.function.blocks[x.target].is_rare for x in block.edges]
            if any(rarities):
                branch.set_weights([1 if x else 99 for x in rarities])
            for edge, side in zip(block.edges, sides, strict=True):
                build.position_at_end(side)
                self.follow(position, edge)

    def follow(self, source: int, edge: Edge) -> None:
        build, phis = self.build, self.phis[edge.target]
        header, comes_round = self.function.blocks[edge.target].header, edge.target <= source
        values = [
            self.scalars.fetch(x, y.type.width) for x, y in zip(edge.arguments, phis, strict=False)
        ]
        if header and header.index is not None:
            kind = phis[-1].type
            values.append(
                build.add(phis[-1], kind(1), flags=("nuw", "nsw"))
                if comes_round
                else self.scalars.fetch(header.start, kind.width)
            )
        for phi, value in zip(phis, values, strict=True):
            phi.add_incoming(value, build.block)
        jump = build.branch(self.blocks[edge.target])
        if header and comes_round and bounds(header.count)[1] > _MOST_UNROLLED:
            if header.is_short or not (header.is_written or header.is_independent):
                keep_rolled(jump)

    def node(self, node: Node) -> None:
        if node.op == Op.DATA:
            self.scalars.define(node, constant_address(self.context, self.build, node.detail))
        else:
            self.scalars.compute(node)

    def effect(self, statement: Any) -> None:
        match statement:
            case New():
                self.new(statement)
            case Release():
                self.owners.release(statement.owner)
            case Call():
                self.call(statement)
            case HostCall():
                with self.build.if_then(self.scalars.test(statement.mask), likely=False):
                    values = self.fetched(statement.operands)
                    self.go_on_unless(self.asked(statement.function, values, statement.line))
            case _:
                super().effect(statement)

    def fetched(self, nodes: Sequence[Int]) -> list[ir.Value]:
        return [self.scalars.fetch(x, 64) for x in nodes]

    def go_on_unless(self, status: ir.Value) -> None:
        with self.build.if_then(cgutils.is_not_null(self.build, status), likely=False):
            self.build.ret(status)

    def asked(self, function: Any, values: Sequence[ir.Value], line: Line | None) -> ir.Value:
        question = Question(function, len(values), self.unit.locate(line))
        return ask(self.context, self.build, question, packed(self.build, values))

    def fail(self, statement: Raise, operands: Sequence[ir.Value]) -> None:
        assert statement.error
        kind, args, make = statement.error
        if make:
            self.go_on_unless(self.asked(make, operands, statement.line))
        args = self.unit.locate(statement.line).added_to(kind, args)
        CPUCallConv(self.context).return_user_exc(self.build, kind, args)

    def new(self, new: New) -> None:
        def fail() -> None:
            self.fail(Raise(1, _NO_MEMORY, new.line), ())

        address, owner = self.owners.allocate(new, self.scalars.fetch(new.size, 64), fail)
        self.scalars.define(new.address, address)
        self.scalars.define(new.owner, owner)

    def call(self, call: Call) -> None:
        build, callee, arguments = self.build, call.function, self.fetched(call.arguments)
        if callee.external:
            outputs = packed(build, callee.external(self.context, build, arguments))
        else:
            outputs = cgutils.alloca_once(build, I64, max(len(call.results), 1))
            made = self.unit.declared(self.unit.module, callee)
            self.go_on_unless(build.call(made, [outputs, self.made.args[1], *arguments]))
        self.define(call.results, outputs)
        self.owners.take_over({x: self.scalars.registers[x] for x in call.results})

    def status(self, lanes: Lanes, callee: ir.Function, *slots: ir.Value) -> ir.Value:
        build, alone = self.build, partial(super().status, lanes, callee, *slots)

        if not (threads := lanes.threads) or same(threads.is_worth_it, 0):
            return alone()

        def python(given: ir.Value) -> None:
            self.go_on_unless(ask(self.context, build, threads.crew, given))

        shared = partial(
            on_threads, self.scalars, threads, callee, slots, len(lanes.arguments), python
        )
        return either(build, build.not_(self.scalars.test(threads.is_worth_it)), alone, shared)
