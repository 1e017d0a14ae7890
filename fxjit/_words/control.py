"""The two kinds of control flow that a kernel may have: a counted loop and a rare detour."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

from llvmlite import ir
from numba.core import cgutils

from fxjit._words.emit import Emitter, emit, register
from fxjit._words.primitives import assume, clip
from fxjit._words.word import Int, Word, bounds, custom, several, signed_bits

_INDEX = ir.IntType(64)


def iterate(
    count: int, advance: Callable[..., Sequence[Int]], state: Sequence[Int], bits: int
) -> Sequence[Int]:
    """`state = advance(i, *state)` for each i below `count`. Scalars only.

    Every part of the state stays within `bits` signed bits, and `advance` closes over no word.
    """
    low, high = -(1 << (bits - 1)), (1 << (bits - 1)) - 1
    if not any(isinstance(x, Word) for x in state):
        for i in range(count):
            state = [assume(x, low, high) for x in advance(i, *state)]
        return state

    def generate(emitter: Emitter, *state: Int) -> list[ir.Value]:
        build, width = emitter.builder, emitter.width_for(bits)
        slots = [cgutils.alloca_once_value(build, emitter.fetch(x, width)) for x in state]
        with cgutils.for_range(build, _INDEX(count)) as loop:
            now = [register(build.load(slot), low, high) for slot in slots]
            advanced = advance(register(loop.index, 0, count - 1), *now)
            for slot, value in zip(slots, emit(build, [(x, width) for x in advanced]), strict=True):
                build.store(value, slot)
        return [build.load(slot) for slot in slots]

    return several(generate, len(state), low, high, *state)


def rarely(
    condition: Int,
    usual: Int,
    limit: int,
    detour: Callable[..., Int],
    context: Hashable,
    *operands: Int,
) -> Int:
    """`detour(context, *operands)`, clamped to ±limit, if `condition`; else `usual`.

    Compiled, the detour is a scalar function out of line, called for just the lanes that need it.
    Its operands fit in int64.
    """
    if not isinstance(condition, Word):
        return clip(detour(context, *operands), -limit, limit) if condition else usual
    low, high = min(bounds(usual)[0], -limit), max(bounds(usual)[1], limit)

    def generate(emitter: Emitter, word: Word) -> ir.Value:
        build, width = emitter.builder, emitter.width_for(signed_bits(word))
        callee = _out_of_line(build.module, detour, context, operands, limit, width)
        test, args = emitter.exact(condition), [emitter.fetch(x, 64) for x in operands]
        needed = build.icmp_signed("!=", test, test.type(None))
        result = cgutils.alloca_once_value(build, emitter.fetch(usual, width))
        if emitter.lanes is None:
            with build.if_then(needed, likely=False):
                build.store(build.call(callee, args), result)
        else:
            _call_for_lanes(build, callee, needed, args, result)
        return build.load(result)

    return custom(generate, low, high, condition, usual, *operands)


def _call_for_lanes(
    build: ir.IRBuilder, callee: ir.Function, needed: ir.Value, args: Any, result: ir.Value
) -> None:
    mask = build.bitcast(needed, ir.IntType(needed.type.count))
    with build.if_then(cgutils.is_not_null(build, mask), likely=False):
        vectors = [build.zext(needed, args[0].type), *args]
        flags, *columns, results = [
            build.bitcast(slot, _INDEX.as_pointer())
            for slot in [*(cgutils.alloca_once_value(build, x) for x in vectors), result]
        ]
        with cgutils.for_range(build, _INDEX(needed.type.count)) as lane:
            flag, *items = (build.load(build.gep(x, [lane.index])) for x in (flags, *columns))
            with build.if_then(cgutils.is_not_null(build, flag)):
                build.store(build.call(callee, items), build.gep(results, [lane.index]))


def _out_of_line(
    module: ir.Module,
    detour: Any,
    context: Hashable,
    operands: Sequence[Int],
    limit: int,
    width: int,
) -> ir.Function:
    ranges = [bounds(x) for x in operands]
    name = f"fxjit {detour.__name__}({context!r}, {ranges}) {limit} {width}"
    if name not in module.globals:
        function = ir.Function(
            module, ir.FunctionType(ir.IntType(width), [_INDEX] * len(ranges)), name
        )
        function.linkage = "internal"
        for attribute in "noinline", "nounwind", "cold":
            function.attributes.add(attribute)
        build = ir.IRBuilder(function.append_basic_block())
        words = [register(arg, *ends) for arg, ends in zip(function.args, ranges, strict=True)]
        build.ret(emit(build, [(clip(detour(context, *words), -limit, limit), width)])[0])
    return module.globals[name]
