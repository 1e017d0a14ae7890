"""From samples of up to 32 bits straight to rounded results. It says whether all those are sure."""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

from llvmlite import ir

from fxjit._backends.llvm.basics import (
    DOUBLE,
    I32,
    I64,
    extended,
    item,
    local_with,
    pointer,
    shuffled,
    splat,
)
from fxjit._backends.llvm.floats import EXACT, exactly
from fxjit._fft.native.numbers import FLOATS, LANES, Complex
from fxjit._fft.native.passes import Passes
from fxjit._ir.program import Item


class Layout(NamedTuple):
    source: Item
    bits: int  # of a sample
    is_real: bool  # then the result ends at the middle bin
    swaps: bool  # the two parts, before and after
    result: Item
    limits: tuple[float, float]  # a result at one that is not whole is never sure


class Direct(Passes):
    def __init__(self, build: ir.IRBuilder, layout: Layout) -> None:
        super().__init__(build, 1)
        self.layout = layout
        self.weight, self.farthest = (local_with(build, FLOATS(0.0)) for _ in (0, 1))

    def write(self, *arguments: ir.Value) -> ir.Value:
        """The sums are scaled by 2^shift."""
        build, (self.source, self.result, *buffers, twiddles, levels, shift) = self.build, arguments
        scale = build.bitcast(build.shl(build.add(shift, I64(1023)), I64(52)), DOUBLE)
        self.scale = splat(build, scale, LANES)
        self.run(buffers, twiddles, levels, I64(0))
        # One more level makes up for the roundings here, and a hair for those of the distances.
        lost = build.sitofp(build.add(levels, I64(2)), DOUBLE)
        error = reduce(
            self.mul, [self.across(self.add, self.weight), scale, lost, DOUBLE(2.75 * 2**-52)]
        )
        reach = self.add(self.across(self.greater, self.farthest), error)
        return build.zext(build.fcmp_ordered("<", reach, DOUBLE(0.5 - 2**-40), flags=EXACT), I64)

    def across(self, operation: ir.Value, total: ir.Value) -> ir.Value:
        lanes = self.build.load(total)
        return reduce(operation, (self.build.extract_element(lanes, I32(n)) for n in range(LANES)))

    def greater(self, a: ir.Value, b: ir.Value, test: str = ">") -> ir.Value:
        return self.build.select(self.build.fcmp_ordered(test, a, b, flags=EXACT), a, b)

    def items(self, address: ir.Value, kind: Item, n: ir.Value, width: int, count: int) -> ir.Value:
        """`count` numbers of `width` items each, from number n."""
        build, element = self.build, ir.IntType(kind.bits)
        first = item(build, pointer(build, address, element), build.mul(n, I64(width)))
        return build.bitcast(first, ir.VectorType(element, width * count).as_pointer())

    def sample(self, n: ir.Value) -> Complex:
        build, layout, width = self.build, self.layout, 2 - self.layout.is_real
        raws = build.load(self.items(self.source, layout.source, n, width, LANES), align=1)
        raws = extended(build, raws, layout.bits, layout.source.signed)
        convert = build.sitofp if layout.source.signed else build.uitofp
        parts = [
            convert(shuffled(build, range(k, width * LANES, width), raws), FLOATS)
            for k in range(width)
        ]
        size = reduce(self.add, (exactly(build, "fabs", x) for x in parts))
        build.store(self.add(build.load(self.weight), size), self.weight)
        return Complex(*([x] for x in [*parts, FLOATS(0.0)][:2][:: -1 if layout.swaps else 1]))

    def put(self, places: Sequence[ir.Value], results: Sequence[Complex]) -> None:
        build, kept = self.build, len(places) >> self.layout.is_real
        for place, z in zip(places[:kept], results, strict=False):
            self.store(place, z, LANES)
        if self.layout.is_real:
            with build.if_then(build.icmp_signed("==", places[0], I64(0)), likely=False):
                self.store(places[kept], results[kept], 1)

    def store(self, place: ir.Value, z: Complex, count: int) -> None:
        build, layout, bias, wholes, gaps = self.build, self.layout, self.bias(0), [], []
        for (x,) in z[:: -1 if layout.swaps else 1]:
            low, high = map(FLOATS, layout.limits)
            inside = self.greater(self.greater(self.mul(x, self.scale), low), high, "<")
            wholes.append(self.bits(biased := self.add(inside, bias)))
            gaps.append(exactly(build, "fabs", self.sub(inside, self.sub(biased, bias))))
        build.store(self.greater(build.load(self.farthest), self.greater(*gaps)), self.farthest)
        pairs = shuffled(build, [n + k for n in range(count) for k in (0, LANES)], *wholes)
        address = self.items(self.result, layout.result, place, 2, count)
        build.store(build.trunc(pairs, address.type.pointee), address, align=1)
