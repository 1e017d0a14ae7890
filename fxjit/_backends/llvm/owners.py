"""The memory of new arrays, and the references that keep it. `_passes/lifetimes.py` has the rules.

An owner is the address of a count of Numba's runtime. Each has a slot on the stack, which holds its
reference, or 0 while it has none.
"""

from collections.abc import Callable, Mapping, Sequence

from llvmlite import ir

from fxjit._backends.llvm.basics import (
    BYTE,
    I32,
    I64,
    POINTER,
    call,
    clear,
    counting,
    is_set,
    is_zero,
    item,
    local,
    merged,
    packed,
    pointer,
)
from fxjit._ir.function import Function, New, is_owner, leaves_of
from fxjit._ir.node import Node, bounds
from fxjit._passes.lifetimes import confined, owners_in

_ON_STACK = 256  # bytes, for an array whose size is not known
_KNOWN_ON_STACK = 2048
_ALIGNMENT = 32


class Owners:
    def __init__(self, build: ir.IRBuilder, function: Function) -> None:
        self.build, self.function = build, function
        self.confined = confined(function)
        owners = [x for block in function.blocks for x in leaves_of(block) if is_owner(x)]
        # One array, emptied by a loop: many variables that reach many ends are slow to compile.
        self.table = packed(build, [I64(0)] * len(owners))
        self.slots = {x: item(build, self.table, n) for n, x in enumerate(owners)}

    def allocate(self, new: New, size: ir.Value, fail: Callable[[], None]) -> list[ir.Value]:
        """The address and the owner."""
        build, most, ways = self.build, bounds(new.size)[1], []
        room = most if most <= _KNOWN_ON_STACK else _ON_STACK
        on_heap, after = build.append_basic_block(), build.append_basic_block()
        self.release(new.owner)
        if new.owner in self.confined:
            buffer = local(build, I64, room // 8 + 1)
            ways.append(([build.ptrtoint(buffer, I64), I64(0)], build.block))
            build.cbranch(build.icmp_unsigned("<=", size, I64(room)), after, on_heap)
        else:
            build.branch(on_heap)
        build.position_at_end(on_heap)
        count = call(build, "NRT_MemInfo_alloc_aligned", POINTER, size, I32(_ALIGNMENT))
        with build.if_then(is_zero(build, count), likely=False):
            fail()
        made = [
            build.ptrtoint(x, I64)
            for x in (call(build, "NRT_MemInfo_data_fast", POINTER, count), count)
        ]
        build.store(made[1], self.slots[new.owner])
        ways.append((made, build.branch(after).parent))
        build.position_at_end(after)
        address, owner = (merged(build, [(xs[n], block) for xs, block in ways]) for n in range(2))
        if new.is_zeroed:
            clear(build, pointer(build, address), size)
        return [address, owner]

    def keep(self, values: Mapping[Node, ir.Value]) -> None:
        """The owners among these nodes get references of their own."""
        for node in filter(is_owner, values):
            self._count("NRT_incref", values[node])
        self.take_over(values)

    def take_over(self, values: Mapping[Node, ir.Value]) -> None:
        for node in filter(is_owner, values):
            self.release(node)
            self.build.store(values[node], self.slots[node])

    def give(self, outputs: Sequence[ir.Value]) -> None:
        for node, value in zip(self.function.outputs, outputs, strict=True):
            if any(True for _ in owners_in([node])):
                self._count("NRT_incref", value)

    def release(self, owner: Node) -> None:
        self._count("NRT_decref", self.build.load(self.slots[owner]))
        self.build.store(I64(0), self.slots[owner])

    def release_at_each_end(self) -> None:
        """Leads every `ret` that has been built to one block, which empties the slots."""
        build = self.build
        ends = [x for x in build.function.blocks if isinstance(x.terminator, ir.Ret)]
        if not (self.slots and ends):
            return
        last, statuses = build.append_basic_block(), []
        for block in ends:
            statuses.append((block.instructions.pop().return_value, block))
            block.terminator = None
            build.position_at_end(block)
            build.branch(last)
        build.position_at_end(last)
        status = merged(build, statuses)
        with counting(build, I64(len(self.slots))) as loop:
            self._count("NRT_decref", build.load(item(build, self.table, loop)))
        build.ret(status)

    def _count(self, name: str, owner: ir.Value) -> None:
        build = self.build
        with build.if_then(is_set(build, owner)):
            call(build, name, ir.VoidType(), pointer(build, owner, BYTE))
