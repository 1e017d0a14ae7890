"""A function of the IR as one of LLVM's.

It takes room for its outputs, room for an error, and its inputs, all as int64s. It returns one of
the statuses of `host_calls`.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir

from fxjit._backends.llvm import folds, threads, timing
from fxjit._backends.llvm.basics import (
    I32,
    I64,
    Module,
    declared,
    either,
    is_set,
    item,
    keep_rolled,
    keep_scalar,
    local,
    packed,
    static,
    unique,
)
from fxjit._backends.llvm.engine import engine
from fxjit._backends.llvm.host_calls import ERROR_SLOT, OK, Site, Sites, call_host
from fxjit._backends.llvm.layouts import Layouts
from fxjit._backends.llvm.owners import Owners
from fxjit._backends.llvm.programs import Emitter
from fxjit._backends.llvm.tables import constant_bytes
from fxjit._backends.llvm.target import target
from fxjit._ir.flow import Varying
from fxjit._ir.function import Block, Call, Edge, Function, HostCall, New, Pick, Release
from fxjit._ir.node import Int, Node, Op, bounds
from fxjit._ir.program import Error, Lanes, Raise
from fxjit._passes import demands
from fxjit._passes.code_motion import placed
from fxjit._passes.lowering import lowered
from fxjit._passes.scheduling import scheduled_block
from fxjit._passes.vectorize.planning import planned

_NO_MEMORY = Error(MemoryError, ("Allocation failed (probably too large).",))
_MOST_UNROLLED = 16
_MOST_SHARING = 24  # LLVM's time grows with the square of a block's predecessors


def new_module() -> Module:
    module = Module("fxjit")
    module.triple, module.data_layout = engine().machine[0], engine().data_layout
    folds.mark(module)
    return module


def function_type(inputs: int) -> ir.FunctionType:
    return ir.FunctionType(I32, [I64.as_pointer(), ERROR_SLOT, *[I64] * inputs])


class Unit:
    """A module that needs nothing else: it has every function that it calls, and all their data."""

    def __init__(self) -> None:
        self.module, self.sites = new_module(), list[Site]()
        self.symbols: dict[Function, str] = {}
        self.table = ir.GlobalVariable(self.module, ir.ArrayType(I64, 3), self.table_name())

    def table_name(self) -> str:
        return unique("sites")

    def symbol(self, function: Function) -> str:
        if function not in self.symbols:
            self.symbols[function] = unique("".join(filter(str.isalnum, ascii(function.name))))
            self.write(function, self.symbols[function])
        return self.symbols[function]

    def data(self, array: np.ndarray[Any, Any]) -> ir.Value:
        return constant_bytes(self.module, array.tobytes("A"))

    def write(self, function: Function, symbol: str) -> None:
        made = declared(self.module, symbol, function_type(len(function.inputs)))
        made.args[0].add_attribute("noalias")
        _Writer(self, lowered(planned(function, target().register_lanes).function), made).write()

    def finish(self, located_errors: type[BaseException]) -> None:
        pickled = engine().pickled(Sites(self.sites, located_errors))
        start = constant_bytes(self.module, pickled).ptrtoint(I64)
        self.table.initializer = self.table.value_type([I64(0), start, I64(len(pickled))])
        self.table.linkage = "internal"


class _Writer(Emitter):
    def __init__(self, unit: Unit, function: Function, made: ir.Function) -> None:
        layouts = Layouts((), demands.of_function(function), Varying(()))
        super().__init__(ir.IRBuilder(made.append_basic_block()), layouts, 1, False, self.fail)
        self.unit, self.function, self.made = unit, function, made
        self.owners = Owners(self.build, function)
        self.records: dict[int, ir.Value] = {}  # of each loop that is timed
        self.failure: ir.PhiInstr | None = None  # the site, in the block that reports it
        with self.build.goto_entry_block():
            self.operands = self.build.alloca(I64, 1)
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
            build.ret(I32(OK))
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
        if header and comes_round:
            if bounds(header.count)[1] <= _MOST_UNROLLED:
                keep_scalar(jump)
            elif header.is_short or not (header.is_written or header.is_independent):
                keep_rolled(jump)

    def node(self, node: Node) -> None:
        if node.op == Op.DATA:
            self.scalars.define(node, self.build.ptrtoint(self.unit.data(node.detail), I64))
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
            case Pick():
                with self.only_if(self.scalars.test(statement.mask), statement.results):
                    self.pick(statement)
            case HostCall():
                with self.build.if_then(self.scalars.test(statement.mask), likely=False):
                    values = packed(self.build, self.fetched(statement.operands))
                    site = self.site(statement.function, len(statement.operands), statement.line)
                    self.go_on_unless(self.host(site, values))
            case _:
                super().effect(statement)

    def fetched(self, nodes: Sequence[Int]) -> list[ir.Value]:
        return [self.scalars.fetch(x, 64) for x in nodes]

    def go_on_unless(self, status: ir.Value) -> None:
        with self.build.if_then(is_set(self.build, status), likely=False):
            self.build.ret(status)

    def site(self, *parts: Any) -> ir.Value:
        self.unit.sites.append(Site(*parts))
        return I64(len(self.unit.sites) - 1)

    def host(self, site: ir.Value, operands: ir.Value) -> ir.Value:
        return call_host(self.build, self.made.args[1], self.unit.table, site, operands)

    def fail(self, statement: Raise, operands: Sequence[ir.Value]) -> None:
        """Failures share one place for their operands, and a few share each call."""
        if len(operands) > self.operands.operands[0].constant:
            self.operands.operands = [I32(len(operands))]
        for n, value in enumerate(operands):
            self.build.store(value, item(self.build, self.operands, n))
        site = self.site(statement.error, len(operands), statement.line)
        if self.failure is None or len(self.failure.incomings) == _MOST_SHARING:
            with self.build.goto_block(self.build.append_basic_block()):
                self.failure = self.build.phi(I64)
                self.build.ret(self.host(self.failure, self.operands))
        self.failure.add_incoming(site, self.build.branch(self.failure.parent).parent)

    def new(self, new: New) -> None:
        def fail() -> None:
            self.fail(Raise(1, _NO_MEMORY, new.line), ())

        address, owner = self.owners.allocate(new, self.scalars.fetch(new.size, 64), fail)
        self.scalars.define(new.address, address)
        self.scalars.define(new.owner, owner)

    def call(self, call: Call) -> None:
        build, callee, arguments = self.build, call.function, self.fetched(call.arguments)
        if callee.external:
            outputs = packed(build, callee.external(build, arguments))
        else:
            outputs = local(build, I64, len(call.results))
            made = declared(build.module, self.unit.symbol(callee), function_type(len(arguments)))
            self.go_on_unless(build.call(made, [outputs, self.made.args[1], *arguments]))
        self.define(call.results, outputs)
        self.owners.take_over({x: self.scalars.registers[x] for x in call.results})

    def pick(self, pick: Pick) -> None:
        build, shares = self.build, I64(0)
        if pick.loop not in self.records:
            self.records[pick.loop] = static(build.module, len(timing.Record._fields))
        for n, most in enumerate(pick.threads):
            shares = build.or_(shares, build.shl(threads.most_threads(build, most), I64(16 * n)))
        given = self.fetched([pick.at, pick.count, len(pick.threads), pick.fewest])
        results = timing.pick(build, self.records[pick.loop], pick.shortest, *given, shares)
        self.define(pick.results, results)

    def status(self, lanes: Lanes, callee: ir.Function, *slots: ir.Value) -> ir.Value:
        build, alone = self.build, partial(super().status, lanes, callee, *slots)
        if not lanes.threads:
            return alone()
        for n, x in enumerate(self.fetched([lanes.arguments[-1], 0]), len(lanes.program.outputs)):
            build.store(x, item(build, slots[1], n))
        is_small = build.not_(self.scalars.test(lanes.threads.is_worth_it))
        return either(build, is_small, alone, partial(threads.run, build, lanes, callee, *slots))
