"""A program as a function of its own, and calls of that from one of Numba's."""

import uuid
from collections.abc import Mapping, Sequence
from typing import Any

from llvmlite import binding, ir
from numba.core import cgutils

from fxjit._ir.program import Program, Raise, nested
from fxjit._ir.word import Int, Word
from fxjit._llvm.basics import I64, helper, item
from fxjit._llvm.callbacks import packed
from fxjit._llvm.numba_values import Context
from fxjit._llvm.programs import computed, emit

Given = Mapping[Word, ir.Value]  # int64s
_SIGNATURE = ir.FunctionType(I64, [I64.as_pointer()] * 2)


def raises(program: Program) -> list[Raise]:
    return [statement for statement in nested(program.body) if isinstance(statement, Raise)]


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

    made = helper(module, name, I64, _SIGNATURE.args, write)
    made.linkage = "external"
    made.attributes.alignstack = 64  # or a spilled vector may straddle two cache lines
    if is_inlined:
        made.attributes.discard("noinline")
        made.attributes.add("alwaysinline")
    return made


def call(
    context: Context, build: ir.IRBuilder, program: Program, given: Given, is_inlined: bool = False
) -> list[ir.Value]:
    """For a program that does not raise. Returns the outputs, as int64s."""
    assert not raises(program)
    inputs = packed(build, [given[x] for x in program.inputs])
    outputs = cgutils.alloca_once(build, I64, len(program.outputs))
    module = context.active_code_library.create_ir_module("fxjit")
    made = function(module, program, unique("lanes"), is_inlined)
    link(context.active_code_library, module, [made.name])
    build.call(
        cgutils.get_or_insert_function(build.module, _SIGNATURE, made.name), [inputs, outputs]
    )
    return [build.load(item(build, outputs, n)) for n in range(len(program.outputs))]


def each_row(
    context: Context,
    build: ir.IRBuilder,
    row: Word,
    rows: Int,
    program: Program,
    count: Int,
    given: Given,
) -> ir.Value:
    """Calls a lane loop with `row` at every value below `rows`. Returns 1; or 0, once a call has
    not done `count` iterations."""
    is_whole, after = cgutils.alloca_once_value(build, I64(1)), build.append_basic_block()
    with cgutils.for_range(build, *computed(build, [rows], given)) as loop:
        own = {**given, row: loop.index}
        done = call(context, build, program, own, is_inlined=True)[0]
        with build.if_then(build.icmp_signed("<", done, *computed(build, [count], own)), False):
            build.store(I64(0), is_whole)
            build.branch(after)
    build.branch(after)
    build.position_at_end(after)
    return build.load(is_whole)


def unique(name: str) -> str:
    """A symbol that no code from a disk cache has."""
    return f"fxjit_{name}_{uuid.uuid4().hex}"


def link(library: Any, module: ir.Module, names: Sequence[str]) -> None:
    """Adds a module to one of Numba's libraries, whose other modules can then call those functions.

    That skips the passes that Numba first runs on each function. They are a third of the time that
    a lane loop takes to compile, and the passes on the whole library do their work again.
    """
    parsed = binding.parse_assembly(cgutils.normalize_ir_text(str(module)))
    parsed.verify()
    library._final_module.link_in(parsed)
    for name in names:
        library._final_module.get_function(name).linkage = "linkonce_odr"
