"""Rows back to back in memory, for just the lanes that are on: a compress."""

from collections.abc import Iterator, Sequence
from functools import cache

from llvmlite import ir

from fxjit._backends.llvm.basics import (
    BYTE,
    I32,
    I64,
    call,
    constant,
    each_set_bit,
    interleaved,
    intrinsic,
    item,
    mangled,
    numbers,
    on_stack,
    pointer,
    resized,
    shuffled,
    splat,
    stack_room,
    width_of,
)
from fxjit._backends.llvm.tables import constant_bytes
from fxjit._backends.llvm.target import target

_COPIED_AT_ONCE = 32  # bytes
_AVX2 = ir.VectorType(I32, 8)


def store(
    build: ir.IRBuilder,
    address: ir.Value,
    columns: Sequence[ir.Value],
    mask: ir.Value,
    has_slack: bool,
) -> None:
    """As at a `Packed` place."""
    bits, cpu, lanes = width_of(columns[0]), target(), mask.type.count
    size = len(columns) * bits // 8  # of a row
    if not cpu.can_pack:
        return _store_by_lane(build, address, columns, mask)
    is_masked = not has_slack and cpu.has_mask_registers and bits >= cpu.narrowest_masked_item
    # Without mask registers a masked store is slow, on AMD's CPUs very. So rows wait on the stack.
    room = address if has_slack or is_masked else stack_room(build, (lanes + 16) * size)
    wide = [resized(build, x, max(bits, 32), False) for x in columns]
    for picks, own, start, count in _registers(build, room, wide[0].type, mask, size):
        moved = [_moved(build, shuffled(build, picks, x), own) for x in wide]
        rows = interleaved(build, [resized(build, x, bits, False) for x in moved])
        if is_masked:
            ranks = numbers(I32, tuple(n // len(columns) for n in range(rows.type.count)))
            is_on = build.icmp_signed(
                "<", ranks, splat(build, build.trunc(count, I32), rows.type.count)
            )
            args = rows, pointer(build, start, rows.type), I32(1), is_on
            call(build, f"llvm.masked.store.{mangled(rows.type)}.p0", ir.VoidType(), *args)
        else:
            build.store(rows, pointer(build, start, rows.type), align=1)
    if room is not address:
        used, least = build.mul(_count_of(build, mask), I64(size)), size & -size
        piece = min(_COPIED_AT_ONCE, lanes * least)
        _copy(build, address, room, used, lanes * size, piece, min(least, piece))
    return None


def _copy(
    build: ir.IRBuilder,
    to: ir.Value,
    source: ir.Value,
    size: ir.Value,
    most: int,
    piece: int,
    least: int,
) -> None:
    """From 0 to `most` bytes, in the largest pieces that fit. The last ones overlap."""
    with build.if_else(build.icmp_unsigned(">=", size, I64(piece))) as (fits, is_less):
        with fits:
            kind, last = ir.VectorType(BYTE, piece), build.sub(size, I64(piece))
            for start in range(0, most, piece):
                at = intrinsic(build, "umin", I64(start), last)
                data = build.load(pointer(build, build.add(source, at), kind), align=1)
                build.store(data, pointer(build, build.add(to, at), kind), align=1)
        with is_less:
            if piece > least:
                _copy(build, to, source, size, piece - least, piece // 2, least)


def _count_of(build: ir.IRBuilder, mask: ir.Value) -> ir.Value:
    return intrinsic(build, "ctpop", _bits(build, mask))


def _bits(build: ir.IRBuilder, mask: ir.Value) -> ir.Value:
    return build.zext(build.bitcast(mask, ir.IntType(mask.type.count)), I64)


def _registers(
    build: ir.IRBuilder, address: ir.Value, kind: ir.VectorType, mask: ir.Value, size: int
) -> Iterator[tuple[list[int], ir.Value, ir.Value, ir.Value]]:
    """For each: its lanes, their mask, where its items begin, and how many they are."""
    each = target().register_lanes * 64 // kind.element.width
    for first in range(0, kind.count, each):
        lanes = [min(n, kind.count) for n in range(first, first + each)]  # any to spare are off
        count = _count_of(build, own := shuffled(build, lanes, mask, constant(mask.type, 0)))
        yield lanes, own, address, count
        address = build.add(address, build.mul(count, I64(size)))


def _moved(build: ir.IRBuilder, row: ir.Value, mask: ir.Value) -> ir.Value:
    if target().has_mask_registers:
        name = f"llvm.x86.avx512.mask.compress.{mangled(row.type)}"
        return call(build, name, row.type, row, constant(row.type, 0), mask)
    kind = ir.VectorType(BYTE, _AVX2.count)
    table = constant_bytes(build.module, _permutations(row.type.count))
    picks = build.load(item(build, build.bitcast(table, kind.as_pointer()), _bits(build, mask)))
    args = build.bitcast(row, _AVX2), build.zext(picks, _AVX2)
    return build.bitcast(call(build, "llvm.x86.avx2.permd", _AVX2, *args), row.type)


@cache
def _permutations(lanes: int) -> bytes:
    """For each mask, where each 32 bits of an AVX2 register come from."""
    parts, picks = _AVX2.count // lanes, bytearray()
    for mask in range(1 << lanes):
        on = [n for n in range(lanes) if mask >> n & 1]
        sources = on + [0] * (lanes - len(on))
        picks.extend(n * parts + part for n in sources for part in range(parts))
    return bytes(picks)


def _store_by_lane(
    build: ir.IRBuilder, address: ir.Value, columns: Sequence[ir.Value], mask: ir.Value
) -> None:
    parked, bits = [on_stack(build, x) for x in columns], _bits(build, mask)
    items = pointer(build, address, columns[0].type.element)
    with each_set_bit(build, bits) as lane:
        below = build.and_(bits, build.sub(build.shl(I64(1), lane), I64(1)))
        row = item(build, items, build.mul(intrinsic(build, "ctpop", below), I64(len(columns))))
        for n, lanes in enumerate(parked):
            build.store(build.load(item(build, lanes, lane)), item(build, row, n), align=1)
