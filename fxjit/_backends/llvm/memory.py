"""Loads and stores for lanes. A lane that is off writes nothing, and reads only what is there."""

from collections.abc import Callable, Sequence
from functools import reduce
from itertools import accumulate
from typing import Any, NamedTuple

from llvmlite import ir

from fxjit._backends.llvm import packing
from fxjit._backends.llvm.basics import (
    I32,
    I64,
    call,
    constant,
    each_set_bit,
    either,
    helper,
    interleaved,
    item,
    local_with,
    mangled,
    on_stack,
    pointer,
    shuffled,
    splat,
    stack_room,
)
from fxjit._backends.llvm.target import target
from fxjit._backends.llvm.vectors import Vectors
from fxjit._ir.node import Int, same
from fxjit._ir.program import Address, Load, Packed, Run, Store
from fxjit._settings import BUILD

_VOID = ir.VoidType()


def load(vectors: Vectors, statement: Load) -> None:
    place, kind = (
        statement.place,
        ir.VectorType(ir.IntType(statement.place.item.bits), vectors.lanes),
    )
    if isinstance(place, Run):
        items = _Rows(vectors, place, statement.mask, kind).load()
    else:
        assert isinstance(place, Address)
        items = _assembled(vectors.build, kind, _to_load(vectors, place, statement.mask))
    vectors.define(statement.node, items)


def store(vectors: Vectors, statement: Store) -> None:
    place = statement.place
    columns = [vectors.in_order(x, place.item.bits) for x in statement.values]
    if isinstance(place, Run):
        _Rows(vectors, place, statement.mask, columns[0].type).store(columns)
    elif isinstance(place, Packed):
        base, mask = vectors.scalars.fetch(place.base, 64), vectors.in_order_mask(statement.mask)
        build, is_alike = vectors.build, not vectors.layouts.is_varying.touches(statement.values)

        def whole() -> None:
            rows = interleaved(build, columns)
            build.store(rows, pointer(build, base, rows.type), align=1)

        def packed() -> None:
            packing.store(build, base, columns, mask, place.has_slack)

        if place.has_slack:
            return whole() if is_alike else packed()
        with build.if_then(vectors.any(statement.mask)):
            either(build, vectors.any(statement.mask, holds=False), packed, whole, likely=None)
    else:
        assert isinstance(place, Address)
        _scatter(vectors.build, columns[0], _to_store(vectors, place, statement.mask))


def _to_load(vectors: Vectors, place: Address, mask: Int) -> list[ir.Value]:
    """Each lane's address. Those that are off get the base, which is an element if any is on."""
    build, offsets = vectors.build, vectors.packed(place.offset)
    base = build.select(vectors.any(mask), vectors.scalars.fetch(place.base, 64), _spare(build))
    if (key := ("offsets", place.offset, mask)) not in vectors.scalars.shared:
        offsets = build.select(vectors.mask(mask, False), offsets, constant(offsets.type, 0))
        vectors.scalars.shared[key] = [on_stack(build, offsets)]
    (parked,) = vectors.scalars.shared[key]
    loaded = (build.load(item(build, parked, n)) for n in range(vectors.lanes))
    return [build.add(base, build.sext(x, I64)) for x in loaded]


def _spare(build: ir.IRBuilder) -> ir.Value:
    return stack_room(build, 8)


def _to_store(vectors: Vectors, place: Address, mask: Int) -> list[ir.Value]:
    """Each lane's address. Those that are off get a spare node on the stack."""
    build, base = vectors.build, vectors.scalars.fetch(place.base, 64)
    spare = build.sub(_spare(build), base)
    sides = vectors.spread(place.offset), splat(build, spare, vectors.lanes)
    offsets = on_stack(build, build.select(vectors.mask(mask, True), *sides))
    in_order = map(vectors.order.index, range(vectors.lanes))
    return [build.add(base, build.load(item(build, offsets, n))) for n in in_order]


def _assembled(build: ir.IRBuilder, kind: ir.VectorType, addresses: Sequence[ir.Value]) -> ir.Value:
    items = constant(kind, 0)
    for lane, address in enumerate(addresses):
        one = build.load(pointer(build, address, kind.element), align=1)
        items = build.insert_element(items, one, I32(lane))
    return items


def _scatter(build: ir.IRBuilder, items: ir.Value, addresses: Sequence[ir.Value]) -> None:
    lanes = on_stack(build, items)
    for lane, address in enumerate(addresses):
        one = build.load(item(build, lanes, lane))
        build.store(one, pointer(build, address, one.type), align=1)


class _Rows:
    """A run: in one access where it is dense, and else a lane at a time, out of line."""

    def __init__(self, vectors: Vectors, run: Run, mask: Int, kind: ir.VectorType) -> None:
        self.vectors, self.build = vectors, vectors.build
        self.run, self.mask, self.kind = run, mask, kind
        self.rows = ir.VectorType(kind.element, kind.count * run.width)
        self.can_mask = run.width == 1 and run.item.bits >= target().narrowest_masked_item

    def load(self) -> ir.Value:
        build, run = self.build, self.run

        def whole() -> ir.Value:
            rows = build.load(self._start(), align=1)
            return shuffled(build, range(run.column, self.rows.count, run.width), rows)

        def masked() -> ir.Value:
            args = self._start(), I32(1), self._lanes_on(), constant(self.kind, 0)
            return call(build, f"llvm.masked.load.{mangled(self.kind)}.p0", self.kind, *args)

        def by_lane() -> ir.Value:
            name, write = f"fxjit_load_{mangled(self.kind)}_{BUILD}", self._write_load
            callee = helper(build.module, name, self.kind, [I64] * 3, write)
            return build.call(callee, self._described(run.column))

        if self.can_mask and not same(run.is_full, 1):
            return self._first_of(([run.is_dense], masked), ([], by_lane))
        return self._first_of(([run.is_dense, run.is_full], whole), ([], by_lane))

    def store(self, columns: Sequence[ir.Value]) -> None:
        build, run = self.build, self.run

        def whole() -> None:
            build.store(interleaved(build, columns), self._start(), align=1)

        def blended() -> None:
            is_on, old = (
                interleaved(build, [self._lanes_on()] * run.width),
                build.load(self._start(), align=1),
            )
            build.store(
                build.select(is_on, interleaved(build, columns), old), self._start(), align=1
            )

        def masked() -> None:
            with build.if_then(self.vectors.any(self.mask)):
                args = columns[0], self._start(), I32(1), self._lanes_on()
                call(build, f"llvm.masked.store.{mangled(self.kind)}.p0", _VOID, *args)

        def by_lane() -> None:
            name, args = f"fxjit_store_{mangled(self.kind)}_{BUILD}", [self.kind, *[I64] * 3]
            callee = helper(build.module, name, _VOID, args, self._write_store)
            for column, items in enumerate(columns, run.column):
                build.call(callee, [items, *self._described(column)])

        is_dense = run.is_dense if len(columns) == run.width else 0
        self._first_of(
            ([is_dense, run.is_full], whole),
            ([is_dense, run.may_rewrite], blended),
            ([is_dense, self.can_mask], masked),
            ([], by_lane),
        )

    def _first_of(self, *ways: tuple[list[Int], Callable[[], Any]]) -> Any:
        """Builds each way that can be the first whose conditions all hold."""
        (conditions, way), *others = ways
        tests = [self.vectors.scalars.test(x) for x in conditions if not same(x, 1)]
        if any(same(x, 0) for x in conditions):
            return self._first_of(*others)
        if not tests:
            return way()
        return either(
            self.build, reduce(self.build.and_, tests), way, lambda: self._first_of(*others)
        )

    def _start(self) -> ir.Value:
        return pointer(self.build, self.vectors.scalars.fetch(self.run.start, 64), self.rows)

    def _lanes_on(self) -> ir.Value:
        return self.vectors.in_order_mask(self.mask)

    def _described(self, column: int) -> list[ir.Value]:
        start, stride = (
            self.vectors.scalars.fetch(x, 64) for x in (self.run.start, self.run.stride)
        )
        bits = self.vectors.in_order_bits(self.mask)
        return [self.build.add(start, I64(column * self.run.item.size)), stride, bits]

    def _write_load(self, build: ir.IRBuilder, *args: ir.Value) -> ir.Value:
        walk = _Walk(build, self.kind, *args)
        with build.if_then(walk.is_full(), likely=True):
            build.ret(_assembled(build, self.kind, walk.addresses()))
        items = local_with(build, constant(self.kind, 0))
        lanes = build.bitcast(items, self.kind.element.as_pointer())
        with each_set_bit(build, walk.bits) as lane:
            build.store(build.load(walk.pointer(lane), align=1), item(build, lanes, lane))
        return build.load(items)

    def _write_store(self, build: ir.IRBuilder, items: ir.Value, *args: ir.Value) -> None:
        walk = _Walk(build, self.kind, *args)
        with build.if_then(walk.is_full(), likely=True):
            _scatter(build, items, walk.addresses())
            build.ret_void()
        lanes = on_stack(build, items)
        with each_set_bit(build, walk.bits) as lane:
            build.store(build.load(item(build, lanes, lane)), walk.pointer(lane), align=1)


class _Walk(NamedTuple):
    """The rows of a run, inside a function that takes them a lane at a time."""

    build: ir.IRBuilder
    kind: ir.VectorType
    start: ir.Value
    stride: ir.Value
    bits: ir.Value

    def is_full(self) -> ir.Value:
        return self.build.icmp_unsigned("==", self.bits, constant(I64, (1 << self.kind.count) - 1))

    def addresses(self) -> list[ir.Value]:
        strides = [self.stride] * (self.kind.count - 1)
        return list(accumulate(strides, self.build.add, initial=self.start))

    def pointer(self, lane: ir.Value) -> ir.Value:
        address = self.build.add(self.start, self.build.mul(lane, self.stride))
        return pointer(self.build, address, self.kind.element)
