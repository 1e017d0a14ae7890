"""Functions in float64, for measuring errors. No result of a program comes from here."""

import math
from collections.abc import Callable, Sequence

from llvmlite import ir

PIECE = 32


def in_doubles(
    name: str, fracs: Sequence[int], frac_bits: int, finer: int
) -> Callable[[ir.IRBuilder, Sequence[ir.Value]], list[ir.Value]]:
    """Each operand is a sum of int64s that lie `PIECE` bits apart, from the lowest up.

    The raw result comes as two such pieces, the upper first, and then `finer` more bits.
    """

    def emit(build: ir.IRBuilder, given: Sequence[ir.Value]) -> list[ir.Value]:
        doubles, count = _Doubles(build), len(given) // len(fracs)
        numbers = [doubles.joined(given[n * count :][:count], x) for n, x in enumerate(fracs)]
        return doubles.split(doubles.of(name, *numbers), frac_bits, finer)

    emit.__name__ = f"{name} of {fracs} as {frac_bits} in doubles"
    return emit


class _Doubles:
    _DOUBLE = ir.DoubleType()

    def __init__(self, build: ir.IRBuilder) -> None:
        self.build = build

    def called(self, name: str, *given: ir.Value) -> ir.Value:
        """A function of the C library."""
        module, kind = self.build.module, ir.FunctionType(self._DOUBLE, [self._DOUBLE] * len(given))
        return self.build.call(module.globals.get(name) or ir.Function(module, kind, name), given)

    def scaled(self, x: ir.Value, factor: float) -> ir.Value:
        return self.build.fmul(x, self._DOUBLE(factor))

    def joined(self, pieces: Sequence[ir.Value], frac_bits: int) -> ir.Value:
        total = self._DOUBLE(0)
        for piece in reversed(pieces):
            total = self.build.fadd(
                self.scaled(total, 2.0**PIECE), self.build.sitofp(piece, self._DOUBLE)
            )
        return self.scaled(total, 2.0**-frac_bits)

    def split(self, x: ir.Value, frac_bits: int, finer: int) -> list[ir.Value]:
        """What is no number counts as 0."""
        build, most, found = self.build, self._DOUBLE(2.0**66), []
        x = build.select(
            build.fcmp_ordered("ord", x, x), self.scaled(x, 2.0**frac_bits), self._DOUBLE(0)
        )
        x = self.called("fmax", self.called("fmin", x, most), build.fneg(most))
        for bits in PIECE, 0, -finer:
            whole = self.called("floor", self.scaled(x, 2.0**-bits))
            x = build.fsub(x, self.scaled(whole, 2.0**bits))
            found.append(build.fptosi(whole, ir.IntType(64)))
        return found

    def of(self, name: str, *xs: ir.Value) -> ir.Value:
        if name.endswith("_of_turns"):
            part = self.build.fsub(xs[0], self.called("floor", xs[0]))
            return self.called(name[:3], self.scaled(part, 2 * math.pi))
        if name.startswith(("direction", "length")):
            length = xs[0]
            for x in xs[1:]:
                length = self.called("hypot", length, x)
            return self.build.fdiv(xs[0], length) if name.startswith("direction") else length
        return self.called("sqrt" if name == "root" else name, *xs)
