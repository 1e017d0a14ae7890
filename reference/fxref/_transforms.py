"""Fourier transforms as the contract defines them: one plain sum for each component."""

from collections.abc import Sequence
from fractions import Fraction
from functools import cache
from math import lcm
from typing import Any

import mpmath

from fxref._format import Format, Outcome
from fxref._functions import for_functions, require_point_inside, unit

TRANSFORMS = "fft", "ifft", "rfft", "irfft"


@cache
def twiddle(turns: Fraction, bits: int = 126) -> tuple[int, int]:
    """The cosine and the sine, each as the nearest whole number of 2^-bits."""
    with mpmath.workprec(2 * bits + 200):
        angle = mpmath.mpf(2 * turns.numerator) / turns.denominator
        cos, sin = (mpmath.ldexp(f(angle), bits) for f in (mpmath.cospi, mpmath.sinpi))
        return int(mpmath.nint(cos)), int(mpmath.nint(sin))


def cis(format: Format, turns: Fraction) -> list[Outcome]:
    require_point_inside(format)
    return [unit(format, Fraction(x, 1 << 400)) for x in twiddle(turns % 1, 400)]


def transform(
    name: str, format: Format, a: Sequence[Any], norm: str, bins: Sequence[int] | None = None
) -> list[Outcome]:
    """A complex sample is a pair. With `bins`, only those."""
    require_point_inside(format)
    signal = [(x, 0) if name == "rfft" else tuple(x) for x in a]
    if name == "irfft":
        signal[0], signal[-1] = (signal[0][0], 0), (signal[-1][0], 0)
        signal += [(x, -y) for x, y in signal[-2:0:-1]]
    n, sign = len(signal), 1 if name.startswith("i") else -1
    below = lcm(*(Fraction(x).denominator for pair in signal for x in pair))
    whole = [(j, int(x * below), int(y * below)) for j, (x, y) in enumerate(signal) if x or y]
    below = (below << 126) * (n if (norm == "forward") == (sign < 0) else 1)
    sums = []
    for k in range(n // 2 + 1 if name == "rfft" else n) if bins is None else bins:
        real = imag = 0
        for j, x, y in whole:
            cos, sin = _root(sign * j * k % n, n)
            real, imag = real + x * cos - y * sin, imag + x * sin + y * cos
        sums += [real] if name == "irfft" else [real, imag]
    return [for_functions(format).quantize(Fraction(x, below)) for x in sums]


@cache
def _root(k: int, n: int) -> tuple[int, int]:
    return twiddle(Fraction(k, n))
