"""A fast Fourier transform on vectors of float64, from integers to integers. It only estimates.

It is Stockham's, in passes of radix 4, of which the last may have radix 2. The bounds hold in any
FPU mode, where one rounding has a relative size below u = 2^-52.

With one float a number, a pass loses 2u in its sums, 0.36u by its twiddles and 2.83u in a complex
product. Each sample reaches a result along one path. So the error is below (2.75 levels + 1) u
times the sum of the samples' magnitudes, and 1 unit more for making an integer of it.

With two, the upper float is a whole number of steps, and a step grows with the sums, so those are
exact. What a product leaves between steps goes to the lower float, which thus gains under 3.1 steps
a pass. Pass t then loses under (16 t + 32) u steps, and ten of them 1,200 u: under 5 units.
"""

import ctypes
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from llvmlite import binding, ir
from numba.core import cgutils

from fxjit._llvm.basics import DOUBLE, I64, helper, item, pointer, shuffled, splat
from fxjit._llvm.floats import EXACT, exactly
from fxjit._llvm.target import target

LANES = 4
BITS = 50  # of a result, below the length times 2^size
LOW_BITS = 44  # more, from a second float

# For each number of levels, the address of its tables or 0. Code finds them by name, since an
# address would not survive the disk cache.
tables = (ctypes.c_int64 * 32)()
_SYMBOL = "fxjit_fourier_tables"
binding.add_symbol(_SYMBOL, ctypes.addressof(tables))

_FLOATS, _INTS = ir.VectorType(DOUBLE, LANES), ir.VectorType(I64, LANES)

Real = Sequence[ir.Value]  # its floats, the upper first


class _Complex(NamedTuple):
    real: Real
    imag: Real


def find_tables(context: Any, build: ir.IRBuilder, arguments: Sequence[ir.Value]) -> list[ir.Value]:
    found = build.module.globals.get(_SYMBOL) or ir.GlobalVariable(build.module, I64, _SYMBOL)
    return [build.load_atomic(item(build, found, arguments[0]), "acquire", 8)]


def transform(
    pieces: int, limbs: int, context: Any, build: ir.IRBuilder, arguments: Sequence[ir.Value]
) -> list[ir.Value]:
    """Its arguments are those of `_Passes.write`."""

    def write(build: ir.IRBuilder, *given: ir.Value) -> None:
        _Passes(build, pieces, limbs).write(*given)

    name = f"fxjit_fourier_{pieces}_{limbs}"
    build.call(helper(build.module, name, ir.VoidType(), [I64] * 7, write), arguments[:7])
    return []


class _Arithmetic:
    """A `bias` is 1.5 × 2^52 steps. To add it rounds a number to whole steps."""

    def __init__(self, build: ir.IRBuilder, limbs: int) -> None:
        self.build, self.limbs = build, limbs
        self.add, self.sub, self.mul = (
            partial(x, flags=EXACT) for x in (build.fadd, build.fsub, build.fmul)
        )

    def bias(self, exponent: ir.Value | int) -> ir.Value:
        """For steps of 2^exponent."""
        build, exponent = self.build, I64(exponent) if isinstance(exponent, int) else exponent
        ieee = build.add(build.shl(exponent, I64(52)), I64(1075 << 52 | 1 << 51))
        return splat(build, build.bitcast(ieee, DOUBLE), LANES)

    def fused(self, a: ir.Value, b: ir.Value, c: ir.Value) -> ir.Value:
        if target().has_fused_products:
            return exactly(self.build, "fma", a, b, c)
        return self.add(self.mul(a, b), c)

    def negated(self, x: ir.Value) -> ir.Value:
        return self.build.fneg(x, flags=EXACT)

    def from_pieces(self, pieces: Sequence[ir.Value], bias: ir.Value) -> Real:
        build, floats = self.build, []
        for n, piece in enumerate(pieces):
            own = self.bias(32 * n)
            floats.append(self.sub(build.bitcast(build.add(piece, self.bits(own)), _FLOATS), own))
        whole = self.add(*floats) if floats[1:] else floats[0]
        if self.limbs == 1:
            return [whole]
        upper = self.sub(self.add(whole, bias), bias)
        lower = self.sub(floats[-1], upper)
        return upper, self.add(lower, floats[0]) if floats[1:] else lower

    def bits(self, x: ir.Value) -> ir.Value:
        return self.build.bitcast(x, _INTS)

    def steps(self, x: ir.Value, bias: ir.Value) -> ir.Value:
        return self.build.sub(self.bits(self.add(x, bias)), self.bits(bias))

    def coarsened(self, x: Real, bias: ir.Value) -> Real:
        if self.limbs == 1:
            return x
        upper = self.sub(self.add(x[0], bias), bias)
        return upper, self.add(x[1], self.sub(x[0], upper))

    def sums(self, a: _Complex, b: _Complex, turns_back: bool = False) -> tuple[_Complex, _Complex]:
        """a ± b; or with b turned by −i."""
        real, imag = (b.imag, b.real) if turns_back else b
        (up, down), (rise, fall) = (
            [list(map(operation, *pair)) for operation in (self.add, self.sub)]
            for pair in ((a.real, real), (a.imag, imag))
        )
        rise, fall = (fall, rise) if turns_back else (rise, fall)
        return _Complex(up, rise), _Complex(down, fall)

    def product(self, z: _Complex, w: _Complex, bias: ir.Value) -> _Complex:
        opposite = list(map(self.negated, z.imag))
        return _Complex(
            self._dot(z.real, w.real, opposite, w.imag, bias),
            self._dot(z.real, w.imag, z.imag, w.real, bias),
        )

    def _dot(self, a: Real, b: Real, c: Real, d: Real, bias: ir.Value) -> Real:
        fused = self.fused
        if self.limbs == 1:
            return [fused(a[0], b[0], self.mul(c[0], d[0]))]
        half = fused(a[0], b[0], bias)
        whole = fused(c[0], d[0], half)
        lower = self.add(
            fused(a[0], b[0], self.sub(bias, half)), fused(c[0], d[0], self.sub(half, whole))
        )
        for x, y in (a[0], b[1]), (c[0], d[1]), (a[1], b[0]), (c[1], d[0]):
            lower = fused(x, y, lower)
        return self.sub(whole, bias), lower


class _Passes(_Arithmetic):
    """Between passes, the floats of each `LANES` numbers lie together."""

    def __init__(self, build: ir.IRBuilder, pieces: int, limbs: int) -> None:
        super().__init__(build, limbs)
        self.pieces = pieces

    def write(self, *arguments: ir.Value) -> None:
        """From the rows of int64s at `source` to those at `result`, which are `stride` words long.
        `spare` is as large as `result`."""
        build, (source, spare, result, stride, twiddles, levels, size) = self.build, arguments
        self.stride, self.twiddles = stride, twiddles
        self.quarter = build.shl(I64(1), build.sub(levels, I64(2)))
        exponent, count = build.sub(size, I64(BITS)), build.lshr(build.sub(levels, I64(1)), I64(1))

        def buffer(done: ir.Value) -> ir.Value:
            """After so many passes. The last with twiddles must leave `result` free."""
            is_odd = build.trunc(build.sub(count, done), ir.IntType(1))
            return build.select(is_odd, result, spare)

        read = partial(self.from_rows, source, self.bias(exponent))
        self.twiddled(read, buffer(I64(1)), None, self.bias(build.add(exponent, I64(2))))
        with cgutils.for_range(build, count, start=I64(1)) as loop:
            done, shift = loop.index, build.shl(loop.index, I64(1))
            bias = self.bias(build.add(exponent, build.add(shift, I64(2))))
            into, run = buffer(build.add(done, I64(1))), build.shl(I64(1), shift)
            self.twiddled(partial(self.from_buffer, buffer(done)), into, run, bias)
        with build.if_else(build.trunc(levels, ir.IntType(1))) as sides:
            for side, radix in zip(sides, (2, 4), strict=True):
                with side:
                    self.last(spare, result, radix, build.add(exponent, levels))

    def each(self, count: ir.Value) -> Any:
        return cgutils.for_range_slice(self.build, I64(0), count, I64(LANES))

    def spread(self, n: ir.Value, gap: ir.Value, radix: int = 4) -> list[ir.Value]:
        return [self.build.add(n, self.build.mul(gap, I64(k))) for k in range(radix)]

    def butterfly(self, numbers: Sequence[_Complex]) -> Sequence[_Complex]:
        if len(numbers) == 2:
            return self.sums(numbers[0], numbers[1])
        (a, b), (c, d) = (self.sums(numbers[n], numbers[n + 2]) for n in (0, 1))
        (first, third), (second, fourth) = self.sums(a, c), self.sums(b, d, turns_back=True)
        return first, second, third, fourth

    def twiddled(
        self, read: Callable[..., _Complex], into: ir.Value, run: ir.Value | None, bias: ir.Value
    ) -> None:
        """A `run` of numbers shares its twiddles. In the first pass, each lane has its own."""
        build = self.build
        with self.each(self.quarter) as (n, _):
            first, *others = self.butterfly(list(map(read, self.spread(n, self.quarter))))
            start = n if run is None else build.and_(n, build.neg(run))
            results = [_Complex(*(self.coarsened(x, bias) for x in first))]
            for k, z in enumerate(others):
                results.append(self.product(z, self.twiddle(start, k, run is not None), bias))
            rows: list[Real] = [[*z.real, *z.imag] for z in results]
            if run is None:
                rows = list(zip(*map(self.transposed, zip(*rows, strict=True)), strict=True))
            places = self.spread(build.add(n, build.mul(start, I64(3))), run or I64(LANES))
            for place, row in zip(places, rows, strict=True):
                for x, address in zip(row, self.in_buffer(into, place), strict=True):
                    build.store(x, address, align=8)

    def last(self, source: ir.Value, result: ir.Value, radix: int, exponent: ir.Value) -> None:
        build, gap = self.build, self.build.mul(self.quarter, I64(4 // radix))
        bias, fine = self.bias(exponent), self.bias(build.sub(exponent, I64(LOW_BITS)))
        with self.each(gap) as (n, _):
            places = self.spread(n, gap, radix)
            numbers = self.butterfly([self.from_buffer(source, x) for x in places])
            for place, z in zip(places, numbers, strict=True):
                for part, x in enumerate(z):
                    words = list(map(self.steps, self.coarsened(x, bias), (bias, fine)))
                    for k, word in enumerate(reversed(words)):
                        build.store(word, self.in_row(result, part + 2 * k, place), align=8)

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

    def twiddle(self, start: ir.Value, k: int, is_shared: bool) -> _Complex:
        build, parts = self.build, []
        for part in 0, 1:
            floats = []
            for limb in range(self.limbs):
                place = build.mul(build.add(start, build.mul(self.quarter, I64(limb))), I64(6))
                place = build.add(place, I64(LANES * (2 * k + part)))
                x = build.load(
                    self.at(self.twiddles, place, DOUBLE if is_shared else _FLOATS), align=8
                )
                floats.append(splat(build, x, LANES) if is_shared else x)
            parts.append(floats)
        return _Complex(*parts)

    def from_rows(self, source: ir.Value, bias: ir.Value, n: ir.Value) -> _Complex:
        def part(row: int) -> Real:
            places = (self.in_row(source, row + 2 * k, n) for k in range(self.pieces))
            return self.from_pieces([self.build.load(x, align=8) for x in places], bias)

        return _Complex(part(0), part(1))

    def from_buffer(self, buffer: ir.Value, n: ir.Value) -> _Complex:
        floats = [self.build.load(x, align=8) for x in self.in_buffer(buffer, n)]
        return _Complex(floats[: self.limbs], floats[self.limbs :])

    def in_buffer(self, buffer: ir.Value, n: ir.Value) -> list[ir.Value]:
        first = self.at(buffer, self.build.mul(n, I64(2 * self.limbs)), _FLOATS)
        return [item(self.build, first, k) for k in range(2 * self.limbs)]

    def in_row(self, rows: ir.Value, row: int, n: ir.Value) -> ir.Value:
        return self.at(rows, self.build.add(self.build.mul(self.stride, I64(row)), n), _INTS)

    def at(self, address: ir.Value, words: ir.Value, kind: ir.Type) -> ir.Value:
        place = item(self.build, pointer(self.build, address, I64), words)
        return self.build.bitcast(place, kind.as_pointer())
