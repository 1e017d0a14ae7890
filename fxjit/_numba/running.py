"""Runs a function of the IR from inside one of Numba's."""

from collections.abc import Sequence

from numba import types

from fxjit._backends.llvm import Builder, Value, functions, programs
from fxjit._backends.llvm.callbacks import Locate, location_of
from fxjit._backends.llvm.inputs import leaves
from fxjit._backends.llvm.numba_values import Context, assembled, flattened, held_as, is_integer
from fxjit._backends.llvm.target import target
from fxjit._ir.function import Function, Part, is_owner
from fxjit._ir.program import Flag, Load, Program, Raise, Store
from fxjit._passes.lowering import addressed
from fxjit._passes.vectorize.planning import Plan, planned


def plan_of(function: Function) -> Plan:
    return planned(function, target().register_lanes)


def run_function(
    context: Context,
    builder: Builder,
    function: Function,
    kinds: Sequence[types.Type],
    args: Sequence[Value],
    result: types.Type,
    locate: Locate | None = None,
) -> Value:
    """The result is a new reference. Without `locate`, errors are those of the line at hand."""
    sources = list(zip(kinds, args, strict=True))
    values = [x for source in sources for x in flattened(context, builder, *source)]
    if locate is None and _is_straight(function):
        program = Program(
            function.inputs, tuple(addressed(function.blocks[0].body)), function.outputs
        )
        nodes = programs.emit(
            builder, program, values, _widths(result), programs.raising(context, builder)
        )
        value = assembled(context, builder, result, iter(nodes), sources)
        if context.enable_nrt:
            context.nrt.incref(builder, result, value)
        return value
    given, here = dict(zip(function.inputs, values, strict=True)), location_of(builder)
    nodes = functions.call(
        context, builder, plan_of(function).function, given, locate or (lambda _: here)
    )
    return assembled(context, builder, result, iter(nodes), sources)


def _is_straight(function: Function) -> bool:
    """Whether it can be emitted in place. An error must not need memory once it has been raised."""
    (block, *others), simple = function.blocks, Load | Store | Flag | Raise | Part
    return not others and all(
        isinstance(x, simple) and not any(map(is_owner, getattr(x, "operands", ())))
        for x in block.body
    )


def _widths(kind: types.Type) -> list[int]:
    raw = held_as(kind)
    if isinstance(raw, types.BaseTuple):
        return [n for part in raw for n in _widths(part)]
    return [getattr(raw, "bitwidth", 8 if is_integer(raw) else 64)] * len(leaves(kind, ""))
