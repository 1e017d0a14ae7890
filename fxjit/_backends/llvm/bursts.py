"""Shares a brief lane loop among threads, with no Python on any of them.

The threads take slices in order, and each slice has a row of a table: what the program returned,
and then its outputs. They come from CPython's portable C interface, and end with the run.
"""

import ctypes
from collections.abc import Sequence
from enum import IntEnum, auto

from llvmlite import binding, ir

from fxjit._backends.llvm.basics import (
    BYTE,
    I32,
    I64,
    breakable,
    call,
    clear,
    counting,
    helper,
    intrinsic,
    is_set,
    is_zero,
    item,
    local,
    packed,
    pointer,
    shared_helper,
)
from fxjit._ir.program import SLICES
from fxjit._settings import BUILD, cores

_SPINS = 100_000  # some tens of microseconds, which is about what it takes to sleep and wake
_POINTER, _VOID = BYTE.as_pointer(), ir.VoidType()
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
    ITERATIONS = auto()
    SLICE = auto()  # in iterations
    TABLE = auto()
    ROW = auto()  # in int64s
    CLAIMED = auto()  # slices
    HAS_FAILED = auto()
    AT_WORK = auto()  # threads
    LOCK = auto()  # is held until the last of them is done


def usable_cores(build: ir.IRBuilder) -> ir.Value:
    """As when fxjit was imported."""
    module = build.module
    return build.load(module.globals.get(_CORES) or ir.GlobalVariable(module, I64, _CORES))


def run(
    build: ir.IRBuilder, given: Sequence[ir.Value], row: int, helpers: ir.Value
) -> tuple[ir.Value, ir.Value]:
    """`given` are the slots before the table. Returns that, and whether every slice but the last
    was done whole, and none raised."""
    table = local(build, I64, SLICES * row)
    clear(build, table, I64(8 * SLICES * row))
    shared = packed(build, [*given, build.ptrtoint(table, I64), *map(I64, (row, 0, 0, 1, 0))])
    args = [I64.as_pointer(), I64]
    build.call(
        shared_helper(build.module, f"fxjit_lead_{BUILD}", _VOID, args, _lead), [shared, helpers]
    )
    return table, is_zero(build, build.load(item(build, shared, _Slot.HAS_FAILED)))


def _lead(build: ir.IRBuilder, shared: ir.Value, helpers: ir.Value) -> None:
    at_work, lock = (
        item(build, shared, _Slot.AT_WORK),
        call(build, "PyThread_allocate_lock", _POINTER),
    )
    with build.if_then(is_zero(build, lock), likely=False):
        _work(build, shared)
        build.ret_void()
    call(build, "PyThread_acquire_lock", I32, lock, I32(1))
    build.store(build.ptrtoint(lock, I64), item(build, shared, _Slot.LOCK))
    start = helper(build.module, f"fxjit_help_{BUILD}", _VOID, [I64.as_pointer()], _help)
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
    call(build, "PyThread_release_lock", _VOID, lock)
    call(build, "PyThread_free_lock", _VOID, lock)


def _help(build: ir.IRBuilder, shared: ir.Value) -> None:
    lock = pointer(build, build.load(item(build, shared, _Slot.LOCK)), BYTE)
    _work(build, shared)
    with build.if_then(_is_last_to_leave(build, shared)):
        call(build, "PyThread_release_lock", _VOID, lock)


def _is_last_to_leave(build: ir.IRBuilder, shared: ir.Value) -> ir.Value:
    before = build.atomic_rmw("sub", item(build, shared, _Slot.AT_WORK), I64(1), "seq_cst")
    return build.icmp_signed("==", before, I64(1))


def _work(build: ir.IRBuilder, shared: ir.Value) -> None:
    build.call(helper(build.module, f"fxjit_work_{BUILD}", _VOID, [shared.type], _slices), [shared])


def _slices(build: ir.IRBuilder, shared: ir.Value) -> None:
    program, common, inputs, count, size, table, row = (
        build.load(item(build, shared, n)) for n in range(_Slot.CLAIMED)
    )
    claimed, own = item(build, shared, _Slot.CLAIMED), build.alloca(I64, inputs)
    with counting(build, inputs) as n:
        build.store(build.load(item(build, pointer(build, common, I64), n)), item(build, own, n))
    with breakable(build) as done, counting(build, I64(SLICES)):
        n = build.atomic_rmw("add", claimed, I64(1), "seq_cst")
        start = build.mul(n, size)
        with build.if_then(build.icmp_signed(">=", start, count)):
            build.branch(done)
        stop = intrinsic(build, "smin", build.add(start, size), count)
        for back, end in (2, start), (1, stop):
            build.store(end, item(build, own, build.sub(inputs, I64(back))))
        code = item(build, pointer(build, table, I64), build.mul(n, row))
        outputs = item(build, code, 1)
        build.store(status := build.call(pointer(build, program, _PROGRAM), [own, outputs]), code)
        is_short = build.and_(
            build.icmp_signed("<", build.load(outputs), stop), build.icmp_signed("<", stop, count)
        )
        with build.if_then(build.or_(is_set(build, status), is_short), likely=False):
            build.atomic_rmw("or", item(build, shared, _Slot.HAS_FAILED), I64(1), "seq_cst")
            build.atomic_rmw("max", claimed, I64(SLICES), "seq_cst")
