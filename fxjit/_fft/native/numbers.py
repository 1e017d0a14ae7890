"""Lanes of complex numbers, whose parts are one float64 each or two."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from llvmlite import ir

from fxjit._backends.llvm.basics import DOUBLE, I64, splat
from fxjit._backends.llvm.floats import EXACT, exactly
from fxjit._backends.llvm.target import target

LANES = 4
FLOATS, INTS = ir.VectorType(DOUBLE, LANES), ir.VectorType(I64, LANES)

Real = Sequence[ir.Value]  # its floats, the upper first


class Complex(NamedTuple):
    real: Real
    imag: Real


class Arithmetic:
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
            floats.append(self.sub(build.bitcast(build.add(piece, self.bits(own)), FLOATS), own))
        whole = self.add(*floats) if floats[1:] else floats[0]
        if self.limbs == 1:
            return [whole]
        upper = self.sub(self.add(whole, bias), bias)
        lower = self.sub(floats[-1], upper)
        return upper, self.add(lower, floats[0]) if floats[1:] else lower

    def bits(self, x: ir.Value) -> ir.Value:
        return self.build.bitcast(x, INTS)

    def steps(self, x: ir.Value, bias: ir.Value) -> ir.Value:
        return self.build.sub(self.bits(self.add(x, bias)), self.bits(bias))

    def coarsened(self, x: Real, bias: ir.Value) -> Real:
        if self.limbs == 1:
            return x
        upper = self.sub(self.add(x[0], bias), bias)
        return upper, self.add(x[1], self.sub(x[0], upper))

    def sums(self, a: Complex, b: Complex, turns_back: bool = False) -> tuple[Complex, Complex]:
        """a ± b; or with b turned by −i."""
        real, imag = (b.imag, b.real) if turns_back else b
        (up, down), (rise, fall) = (
            [list(map(operation, *pair)) for operation in (self.add, self.sub)]
            for pair in ((a.real, real), (a.imag, imag))
        )
        rise, fall = (fall, rise) if turns_back else (rise, fall)
        return Complex(up, rise), Complex(down, fall)

    def product(self, z: Complex, w: Complex, bias: ir.Value) -> Complex:
        opposite = list(map(self.negated, z.imag))
        return Complex(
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
