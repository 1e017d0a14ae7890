"""Between a raw value and its decimals."""

from fractions import Fraction
from itertools import count


def number_of(raw: int, frac_bits: int) -> Fraction:
    return Fraction(raw << max(-frac_bits, 0), 1 << max(frac_bits, 0))


def nearest_raw(numerator: int, denominator: int, frac_bits: int) -> int:
    """Loading's rounding: to nearest, ties toward +∞."""
    if frac_bits < 0:
        denominator, frac_bits = denominator << -frac_bits, 0
    return ((numerator << (frac_bits + 1)) + denominator) // (2 * denominator)


def shortest(raw: int, frac_bits: int) -> str:
    """The fewest decimals that load back to `raw`; then the nearest; then an even last digit."""
    if frac_bits < 0:
        return f"{raw << -frac_bits}.0"
    for places in count(1):
        below, excess = divmod(raw * 10**places, 1 << frac_bits)
        prefers_above = 2 * excess + (below & 1) > 1 << frac_bits and excess > 0
        for digits in (below + 1, below) if prefers_above else (below, below + 1):
            if nearest_raw(digits, 10**places, frac_bits) == raw:
                text = str(abs(digits)).zfill(places + 1)
                return f"{'-' if digits < 0 else ''}{text[:-places]}.{text[-places:]}"
    raise AssertionError("unreachable")
