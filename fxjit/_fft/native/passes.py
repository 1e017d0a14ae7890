"""The passes of a transform. A subclass says where the samples come from and the results go."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from llvmlite import ir

from fxjit._backends.llvm.basics import BIT, DOUBLE, I64, counting, item, pointer, shuffled, splat
from fxjit._fft.native.numbers import FLOATS, LANES, Arithmetic, Complex, Real


class Passes(Arithmetic):
    """Between passes, the floats of each `LANES` numbers lie together."""

    def sample(self, n: ir.Value) -> Complex:
        raise NotImplementedError

    def put(self, places: Sequence[ir.Value], results: Sequence[Complex]) -> None:
        """Those of one butterfly of the last pass."""
        raise NotImplementedError

    def run(
        self, buffers: Sequence[ir.Value], twiddles: ir.Value, levels: ir.Value, exponent: ir.Value
    ) -> None:
        """The samples' steps are 2^exponent. The last pass leaves the second buffer alone."""
        build, self.twiddles = self.build, twiddles
        self.quarter = build.shl(I64(1), build.sub(levels, I64(2)))
        count = build.lshr(build.sub(levels, I64(1)), I64(1))

        def buffer(done: ir.Value) -> ir.Value:
            return build.select(build.trunc(build.sub(count, done), BIT), buffers[1], buffers[0])

        self.twiddled(self.sample, buffer(I64(1)), None, self.bias(build.add(exponent, I64(2))))
        with counting(build, count, start=1) as done:
            shift = build.shl(done, I64(1))
            bias = self.bias(build.add(exponent, build.add(shift, I64(2))))
            into, run = buffer(build.add(done, I64(1))), build.shl(I64(1), shift)
            self.twiddled(partial(self.from_buffer, buffer(done)), into, run, bias)
        with build.if_else(build.trunc(levels, BIT)) as sides:
            for side, radix in zip(sides, (2, 4), strict=True):
                with side, self.each(gap := build.mul(self.quarter, I64(4 // radix))) as n:
                    places = self.spread(n, gap, radix)
                    self.put(
                        places, self.butterfly([self.from_buffer(buffers[0], x) for x in places])
                    )

    def each(self, count: ir.Value) -> Any:
        return counting(self.build, count, step=LANES)

    def spread(self, n: ir.Value, gap: ir.Value, radix: int = 4) -> list[ir.Value]:
        return [self.build.add(n, self.build.mul(gap, I64(k))) for k in range(radix)]

    def butterfly(self, numbers: Sequence[Complex]) -> Sequence[Complex]:
        if len(numbers) == 2:
            return self.sums(numbers[0], numbers[1])
        (a, b), (c, d) = (self.sums(numbers[n], numbers[n + 2]) for n in (0, 1))
        (first, third), (second, fourth) = self.sums(a, c), self.sums(b, d, turns_back=True)
        return first, second, third, fourth

    def twiddled(
        self, read: Callable[..., Complex], into: ir.Value, run: ir.Value | None, bias: ir.Value
    ) -> None:
        """A `run` of numbers shares its twiddles. In the first pass, each lane has its own."""
        build = self.build
        with self.each(self.quarter) as n:
            first, *others = self.butterfly(list(map(read, self.spread(n, self.quarter))))
            start = n if run is None else build.and_(n, build.neg(run))
            results = [Complex(*(self.coarsened(x, bias) for x in first))]
            for k, z in enumerate(others):
                results.append(self.product(z, self.twiddle(start, k, run is not None), bias))
            rows: list[Real] = [[*z.real, *z.imag] for z in results]
            if run is None:
                rows = list(zip(*map(self.transposed, zip(*rows, strict=True)), strict=True))
            places = self.spread(build.add(n, build.mul(start, I64(3))), run or I64(LANES))
            for place, row in zip(places, rows, strict=True):
                for x, address in zip(row, self.in_buffer(into, place), strict=True):
                    build.store(x, address, align=8)

    def transposed(self, rows: Sequence[ir.Value]) -> list[ir.Value]:
        pairs = [
            shuffled(self.build, picks, *rows[n : n + 2])
            for picks in ((0, 4, 2, 6), (1, 5, 3, 7))
            for n in (0, 2)
        ]
        return [
            shuffled(self.build, picks, *pairs[n : n + 2])
            for picks in ((0, 1, 4, 5), (2, 3, 6, 7))
            for n in (0, 2)
        ]

    def twiddle(self, start: ir.Value, k: int, is_shared: bool) -> Complex:
        build, parts = self.build, []
        for part in 0, 1:
            floats = []
            for limb in range(self.limbs):
                place = build.mul(build.add(start, build.mul(self.quarter, I64(limb))), I64(6))
                place = build.add(place, I64(LANES * (2 * k + part)))
                x = build.load(
                    self.at(self.twiddles, place, DOUBLE if is_shared else FLOATS), align=8
                )
                floats.append(splat(build, x, LANES) if is_shared else x)
            parts.append(floats)
        return Complex(*parts)

    def from_buffer(self, buffer: ir.Value, n: ir.Value) -> Complex:
        floats = [self.build.load(x, align=8) for x in self.in_buffer(buffer, n)]
        return Complex(floats[: self.limbs], floats[self.limbs :])

    def in_buffer(self, buffer: ir.Value, n: ir.Value) -> list[ir.Value]:
        first = self.at(buffer, self.build.mul(n, I64(2 * self.limbs)), FLOATS)
        return [item(self.build, first, k) for k in range(2 * self.limbs)]

    def at(self, address: ir.Value, nodes: ir.Value, kind: ir.Type) -> ir.Value:
        place = item(self.build, pointer(self.build, address, I64), nodes)
        return self.build.bitcast(place, kind.as_pointer())
