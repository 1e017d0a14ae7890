"""A program as a function of its own, called from one of Numba's: once, in rows or on threads."""

import uuid
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

from llvmlite import binding, ir
from numba.core import cgutils

from fxjit._ir.program import MOST_OPERANDS, Program, Raise, nested
from fxjit._ir.word import Int, Word
from fxjit._llvm.basics import I64, either, helper, item
from fxjit._llvm.callbacks import call_python, packed
from fxjit._llvm.numba_values import Context
from fxjit._llvm.programs import OnRaise, computed, emit, raising

Given = Mapping[Word, ir.Value]  # int64s
_SIGNATURE = ir.FunctionType(I64, [I64.as_pointer()] * 2)


class Threads(Protocol):
    """For a program whose last two inputs are the ends of a slice."""

    @property
    def crew(self) -> Callable[[int], None]: ...
    @property
    def count(self) -> Int: ...
    @property
    def cycles(self) -> Int: ...
    @property
    def is_worth_it(self) -> Int: ...


def raises(program: Program) -> list[Raise]:
    return [statement for statement in nested(program.body) if isinstance(statement, Raise)]


def function(module: ir.Module, program: Program, name: str) -> ir.Function:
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

    made = helper(module, name, I64, _SIGNATURE.args, write)
    made.linkage = "external"
    made.attributes.alignstack = 64  # or a spilled vector may straddle two cache lines
    return made


def call(
    context: Context,
    build: ir.IRBuilder,
    program: Program,
    given: Given,
    on_raise: OnRaise | None = None,
    is_inlined: bool = False,
    threads: Threads | None = None,
) -> list[ir.Value]:
    """Returns the outputs, as int64s."""
    if threads:
        start, stop = program.inputs[-2:]
        given = {**given, start: I64(0), stop: I64(stop.high)}
    inputs = packed(build, [given[x] for x in program.inputs])
    outputs = cgutils.alloca_once(build, I64, max(len(program.outputs), MOST_OPERANDS))
    name = _linked(context.active_code_library, program, is_inlined)
    callee = cgutils.get_or_insert_function(build.module, _SIGNATURE, name)

    def here() -> ir.Value:
        return build.call(callee, [inputs, outputs])

    if threads:
        is_worth_it, *size = computed(
            build, [threads.is_worth_it, threads.count, threads.cycles], given
        )

        def on_threads() -> ir.Value:
            slots = packed(
                build, [*(build.ptrtoint(x, I64) for x in (callee, inputs, outputs)), *size]
            )
            call_python(context, build, threads.crew, slots)
            return build.load(slots)

        code = either(build, cgutils.is_null(build, is_worth_it), here, on_threads)
    else:
        code = here()
    for n, statement in enumerate(raises(program), 1):
        with build.if_then(build.icmp_signed("==", code, I64(n)), likely=False):
            operands = [build.load(item(build, outputs, n)) for n in range(len(statement.operands))]
            (on_raise or raising(context, build))(statement, operands)
    return [build.load(item(build, outputs, n)) for n in range(len(program.outputs))]


def each_row(
    context: Context,
    build: ir.IRBuilder,
    axes: Mapping[Word, Int],
    of_row: Mapping[Word, Int],
    program: Program,
    count: Int,
    given: Given,
    is_inlined: bool = False,
    threads: Threads | None = None,
) -> ir.Value:
    """Calls a lane loop with each word of `axes` at every value below its length, and with the
    words `of_row` made from those. Returns 1; or 0, once a call has not done `count` iterations."""
    is_whole = cgutils.alloca_once_value(build, I64(1))
    lengths, after = computed(build, list(axes.values()), given), build.append_basic_block()
    with cgutils.loop_nest(build, lengths, I64) as indices:
        own = {**given, **dict(zip(axes, indices, strict=True))}
        own.update(zip(of_row, computed(build, list(of_row.values()), own), strict=True))
        done = call(context, build, program, own, None, is_inlined, threads)[0]
        with build.if_then(build.icmp_signed("<", done, *computed(build, [count], own)), False):
            build.store(I64(0), is_whole)
            build.branch(after)
    build.branch(after)
    build.position_at_end(after)
    return build.load(is_whole)


def _linked(library: Any, program: Program, is_inlined: bool) -> str:
    """Adds the program's function to one of Numba's libraries, and returns its name.

    That skips the passes that Numba first runs on each function. They are a third of the time that
    a lane loop takes to compile, and the passes on the whole library do their work again.
    """
    module = library.create_ir_module("fxjit")
    made = function(module, program, f"fxjit_lanes_{uuid.uuid4().hex}")
    if is_inlined:
        made.attributes.discard("noinline")
        made.attributes.add("alwaysinline")
    parsed = binding.parse_assembly(str(module))
    parsed.verify()
    library._final_module.link_in(parsed)
    library._final_module.get_function(made.name).linkage = "linkonce_odr"
    return str(made.name)
