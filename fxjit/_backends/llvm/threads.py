"""Shares a lane loop among threads, with no Python on any of them.

The loop runs alone, in stretches that grow, until its pace shows that the rest is worth a *burst*.
In that, threads take slices in order, and each slice has a row of a table: what the program
returned, and then its outputs. The caller asks for them one by one. The threads come from CPython's
portable C interface and end with the burst, which is brief so that Ctrl-C need not wait.
"""

import ctypes
from enum import IntEnum, auto

from llvmlite import binding, ir

from fxjit._backends.llvm.basics import (
    BYTE,
    I32,
    I64,
    POINTER,
    VOID,
    breakable,
    call,
    counting,
    declared,
    helper,
    intrinsic,
    is_set,
    is_zero,
    item,
    local,
    pointer,
    shared_helper,
    static,
    unpacked,
)
from fxjit._backends.llvm.programs import computed
from fxjit._backends.llvm.timing import PACE_BITS, clock
from fxjit._ir.division import machine_divide
from fxjit._ir.node import Int
from fxjit._ir.primitives import clip, maximum, minimum, select
from fxjit._ir.program import MOST_OPERANDS, Lanes
from fxjit._settings import BUILD, cores

WORTH_A_THREAD = 120_000  # nanoseconds
_BURST = 1 << 25  # nanoseconds
_SLICES = 64
_SPINS = 100_000  # some tens of microseconds, which is about what it takes to sleep and wake
_PROGRAM = ir.FunctionType(I64, [I64.as_pointer()] * 2)
_ULONG = ir.IntType(8 * ctypes.sizeof(ctypes.c_ulong))
_CORES = "fxjit_cores"

_cores = ctypes.c_int64(cores())
binding.add_symbol(_CORES, ctypes.addressof(_cores))


class _Slot(IntEnum):
    """Of the int64s that the threads share."""

    PROGRAM = 0
    INPUTS = auto()
    INPUT_COUNT = auto()
    OUTPUT_COUNT = auto()
    ROW = auto()  # in int64s
    TABLE = auto()
    LANES = auto()
    THREADS = auto()
    WORTH = auto()
    PACE = auto()  # the address of the latest, which outlasts the call
    FIRST = auto()  # of the burst's iterations
    END = auto()  # 0 once no row is waiting
    SLICE = auto()  # in iterations
    DEADLINE = auto()
    CLAIMED = auto()  # slices
    BUSY = auto()  # nanoseconds, of all the threads
    AT_WORK = auto()  # threads
    LOCK = auto()  # is held until the last of them is done


def most_threads(build: ir.IRBuilder, most: int | None) -> ir.Value:
    """None is for the cores that were usable when fxjit was imported."""
    return I64(most) if most else build.load(declared(build.module, _CORES, I64))


def run(
    build: ir.IRBuilder, lanes: Lanes, callee: ir.Function, inputs: ir.Value, outputs: ir.Value
) -> ir.Value:
    """As a call of its program."""
    assert lanes.threads
    counts = len(lanes.arguments), len(lanes.program.outputs)
    row = 1 + max(counts[1], MOST_OPERANDS)
    shared, table = local(build, I64, len(_Slot)), local(build, I64, _SLICES * row)
    with build.goto_entry_block():
        build.store(I64(0), item(build, shared, _Slot.END))
    program, given, rows, pace = (
        build.ptrtoint(x, I64) for x in (callee, inputs, table, static(build.module, 1))
    )
    most = most_threads(build, lanes.threads.most)
    values = program, given, *map(I64, (*counts, row)), rows, I64(lanes.threads.lanes), most
    for n, value in enumerate([*values, I64(WORTH_A_THREAD), pace]):
        build.store(value, item(build, shared, n))
    callee = shared_helper(build.module, f"fxjit_share_{BUILD}", I64, [shared.type] * 2, _share)
    return build.call(callee, [shared, outputs])


def next_stretch(start: Int, stop: Int, pace: Int, lanes: Int, most: Int, worth: Int) -> list[Int]:
    """Its end, the helpers that it is worth, and the size of its slices."""
    pace, lanes, most = clip(pace, 1, 2**40), clip(lanes, 1, 64), clip(most, 1, _SLICES)
    left = clip(stop - start, 1, 2**47)
    brief = maximum(_over(_BURST << PACE_BITS, pace), lanes)  # iterations, for one thread
    size = minimum(left, brief * most)
    threads = minimum(_over(minimum(size * pace >> PACE_BITS, 2**62), worth), most)
    threads = minimum(threads, _over(size + lanes - 1, lanes))
    alone = _over(minimum(maximum(7 * minimum(start, 2**47), lanes), brief), lanes) * lanes
    size = select(threads > 1, size, alone)
    groups = _over(size + _SLICES * lanes - 1, _SLICES * lanes)
    size = select(threads > 1, groups * lanes * _SLICES, select(left < size + lanes, left, size))
    return [start + minimum(size, left), maximum(threads - 1, 0), groups * lanes]


def _over(a: Int, b: Int) -> Int:
    return machine_divide(a, maximum(b, 1))[0]


def _share(build: ir.IRBuilder, shared: ir.Value, outputs: ir.Value) -> ir.Value:
    def get(slot: _Slot) -> ir.Value:
        return build.load(item(build, shared, slot))

    def put(**values: ir.Value) -> None:
        for name, value in values.items():
            build.store(value, item(build, shared, _Slot[name]))

    def set_pace(spent: ir.Value, reached: ir.Value) -> None:
        with build.if_then(build.icmp_signed(">", reached, start)):
            scaled = build.shl(spent, I64(PACE_BITS))
            build.store(build.sdiv(scaled, build.sub(reached, start)), pace)

    def alone(end: ir.Value) -> ir.Value:
        build.store(end, item(build, ends, 1))
        return build.call(pointer(build, get(_Slot.PROGRAM), _PROGRAM), [inputs, outputs])

    def give(code: ir.Value, barrier: ir.Value) -> None:
        with build.if_then(is_zero(build, code)):
            was_long = build.icmp_signed(">", build.sub(clock(build), began), I64(_BURST // 8))
            more = item(build, outputs, get(_Slot.OUTPUT_COUNT))
            build.store(barrier, more)
            build.store(build.zext(was_long, I64), item(build, more, 1))
        build.ret(code)

    inputs, pace = (pointer(build, get(x), I64) for x in (_Slot.INPUTS, _Slot.PACE))
    ends = item(build, inputs, build.sub(get(_Slot.INPUT_COUNT), I64(2)))
    (start, stop), began = unpacked(build, ends, 2), clock(build)
    with build.if_then(is_zero(build, get(_Slot.END))):
        terms = map(get, (_Slot.LANES, _Slot.THREADS, _Slot.WORTH))
        end, helpers, size = computed(build, next_stretch, start, stop, build.load(pace), *terms)
        with build.if_then(is_zero(build, helpers)):
            with build.if_then(is_zero(build, code := alone(end))):
                set_pace(build.sub(clock(build), began), build.load(outputs))
            give(code, end)
        deadline = build.add(began, I64(2 * _BURST))
        put(FIRST=start, END=end, SLICE=size, DEADLINE=deadline, CLAIMED=I64(0), BUSY=I64(0))
        build.call(
            helper(build.module, f"fxjit_lead_{BUILD}", VOID, [shared.type, I64], _lead),
            [shared, helpers],
        )
        end = intrinsic(build, "smin", end, build.add(start, build.mul(get(_Slot.CLAIMED), size)))
        put(END=end)
        set_pace(get(_Slot.BUSY), end)
    way, size, end = build.sub(start, get(_Slot.FIRST)), get(_Slot.SLICE), get(_Slot.END)
    into = build.srem(way, size)
    barrier = intrinsic(build, "smin", build.add(build.sub(start, into), size), end)
    put(END=build.select(build.icmp_signed("<", barrier, end), end, I64(0)))
    with build.if_then(is_set(build, into)):
        give(alone(barrier), barrier)
    row = item(
        build,
        pointer(build, get(_Slot.TABLE), I64),
        build.mul(build.sdiv(way, size), get(_Slot.ROW)),
    )
    with counting(build, get(_Slot.ROW), start=1) as n:
        build.store(build.load(item(build, row, n)), item(build, outputs, build.sub(n, I64(1))))
    give(build.load(row), barrier)
    build.position_at_end(build.append_basic_block())
    return I64(0)


def _lead(build: ir.IRBuilder, shared: ir.Value, helpers: ir.Value) -> None:
    at_work, lock = (
        item(build, shared, _Slot.AT_WORK),
        call(build, "PyThread_allocate_lock", POINTER),
    )
    build.store(I64(1), at_work)
    with build.if_then(is_zero(build, lock), likely=False):
        _work(build, shared)
        build.ret_void()
    call(build, "PyThread_acquire_lock", I32, lock, I32(1))
    build.store(build.ptrtoint(lock, I64), item(build, shared, _Slot.LOCK))
    start = helper(build.module, f"fxjit_help_{BUILD}", VOID, [I64.as_pointer()], _help)
    with counting(build, helpers):
        build.atomic_rmw("add", at_work, I64(1), "seq_cst")
        name = call(build, "PyThread_start_new_thread", _ULONG, start, shared)
        with build.if_then(build.icmp_signed("==", name, _ULONG(-1)), likely=False):
            build.atomic_rmw("sub", at_work, I64(1), "seq_cst")  # the system has none to give
    _work(build, shared)
    with build.if_then(build.not_(_is_last_to_leave(build, shared))):
        with breakable(build) as done, counting(build, I64(_SPINS)):
            left = build.load_atomic(at_work, "acquire", 8)
            with build.if_then(is_zero(build, left)):
                build.branch(done)
        call(build, "PyThread_acquire_lock", I32, lock, I32(1))
    call(build, "PyThread_release_lock", VOID, lock)
    call(build, "PyThread_free_lock", VOID, lock)


def _help(build: ir.IRBuilder, shared: ir.Value) -> None:
    lock = pointer(build, build.load(item(build, shared, _Slot.LOCK)), BYTE)
    _work(build, shared)
    with build.if_then(_is_last_to_leave(build, shared)):
        call(build, "PyThread_release_lock", VOID, lock)


def _is_last_to_leave(build: ir.IRBuilder, shared: ir.Value) -> ir.Value:
    before = build.atomic_rmw("sub", item(build, shared, _Slot.AT_WORK), I64(1), "seq_cst")
    return build.icmp_signed("==", before, I64(1))


def _work(build: ir.IRBuilder, shared: ir.Value) -> None:
    build.call(helper(build.module, f"fxjit_work_{BUILD}", VOID, [shared.type], _slices), [shared])


def _slices(build: ir.IRBuilder, shared: ir.Value) -> None:
    slots = dict(zip(_Slot, unpacked(build, shared, _Slot.CLAIMED), strict=False))
    count, size, end = slots[_Slot.INPUT_COUNT], slots[_Slot.SLICE], slots[_Slot.END]
    common, table = (pointer(build, slots[x], I64) for x in (_Slot.INPUTS, _Slot.TABLE))
    own, began = build.alloca(I64, count), clock(build)
    with counting(build, count) as n:
        build.store(build.load(item(build, common, n)), item(build, own, n))
    with breakable(build) as done, counting(build, I64(_SLICES)):
        n = build.atomic_rmw("add", item(build, shared, _Slot.CLAIMED), I64(1), "seq_cst")
        start = build.add(slots[_Slot.FIRST], build.mul(n, size))
        with build.if_then(build.icmp_signed(">=", start, end)):
            build.branch(done)
        for back, at in (2, start), (1, intrinsic(build, "smin", build.add(start, size), end)):
            build.store(at, item(build, own, build.sub(count, I64(back))))
        code = item(build, table, build.mul(n, slots[_Slot.ROW]))
        program = pointer(build, slots[_Slot.PROGRAM], _PROGRAM)
        build.store(build.call(program, [own, item(build, code, 1)]), code)
        with build.if_then(build.icmp_signed(">", clock(build), slots[_Slot.DEADLINE])):
            build.branch(done)
    busy = build.sub(clock(build), began)
    build.atomic_rmw("add", item(build, shared, _Slot.BUSY), busy, "seq_cst")
