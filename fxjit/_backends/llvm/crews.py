"""Runs a lane loop on threads: in a burst if it is brief, and else by way of Python."""

from collections.abc import Callable, Sequence

from llvmlite import ir

from fxjit._backends.llvm import bursts
from fxjit._backends.llvm.basics import I64, counting, either, intrinsic, item, packed
from fxjit._backends.llvm.programs import emit
from fxjit._backends.llvm.scalars import Scalars
from fxjit._ir.program import MOST_OPERANDS, Threads


def on_threads(
    scalars: Scalars,
    threads: Threads,
    callee: ir.Function,
    slots: Sequence[ir.Value],
    inputs: int,
    ask: Callable[[ir.Value], None],
) -> ir.Value:
    """As a call of the program with those slots, for its inputs and its outputs."""
    build, width = scalars.build, len(threads.join.outputs)
    count, cycles, size, helpers = (
        scalars.fetch(x, 64) for x in (threads.count, threads.cycles, threads.size, threads.helpers)
    )
    addresses = [build.ptrtoint(x, I64) for x in (callee, *slots)]
    row = 1 + max(width, MOST_OPERANDS)

    def by_python(table: ir.Value) -> ir.Value:
        ask(given := packed(build, [*addresses, count, cycles, size, table]))
        return build.load(given)

    def joined(table: ir.Value) -> ir.Value:
        build.store(I64(0), item(build, slots[0], inputs - 1))
        build.call(callee, slots)  # on no iterations, for the values that they start from
        totals = [item(build, slots[1], n) for n in range(width)]
        firsts = list(map(build.load, totals))
        with counting(build, build.sdiv(build.add(count, build.sub(size, I64(1))), size)) as loop:
            own = item(build, table, build.mul(loop, I64(row)))
            new = [build.load(item(build, own, 1 + n)) for n in range(width)]
            given = [*firsts, *map(build.load, totals), *new]
            values = emit(build, threads.join, given, [64] * width, lambda *_: None)
            for slot, x in zip(totals, values, strict=True):
                build.store(x, slot)
        return I64(0)

    def in_a_burst() -> ir.Value:
        most = I64(threads.most) if threads.most else bursts.usable_cores(build)
        given = [*addresses[:2], I64(inputs), count, size]
        table, is_whole = bursts.run(
            build, given, row, intrinsic(build, "smin", helpers, build.sub(most, I64(1)))
        )
        return either(
            build, is_whole, lambda: joined(table), lambda: by_python(build.ptrtoint(table, I64))
        )

    return either(
        build, scalars.test(threads.is_brief), in_a_burst, lambda: by_python(I64(0)), None
    )
