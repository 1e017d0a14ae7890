"""Calls of a program from a function of Numba's."""

from collections.abc import Mapping, Sequence
from typing import Any

from llvmlite import binding, ir
from numba.core import cgutils

from fxjit._backends.llvm.basics import I64, item, unique
from fxjit._backends.llvm.callbacks import packed
from fxjit._backends.llvm.numba_values import Context
from fxjit._backends.llvm.programs import computed, function
from fxjit._ir.node import Int, Node
from fxjit._ir.program import Program, raises

Given = Mapping[Node, ir.Value]  # int64s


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
        cgutils.get_or_insert_function(build.module, made.ftype, made.name), [inputs, outputs]
    )
    return [build.load(item(build, outputs, n)) for n in range(len(program.outputs))]


def each_row(
    context: Context,
    build: ir.IRBuilder,
    row: Node,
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
