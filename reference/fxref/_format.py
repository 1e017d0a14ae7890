"""From an exact number to a raw value: round once, then test the range."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import count
from typing import NamedTuple


class Outcome(NamedTuple):
    """A raw result, and whether the rounded number was out of range (under any policy)."""

    raw: int
    overflowed: bool


def round_ratio(numerator: int, denominator: int, rounding: str) -> int:
    """numerator / denominator as a whole number. The denominator is positive."""
    below, excess = divmod(numerator, denominator)
    above = below + 1
    if excess == 0:
        return below
    match rounding:
        case "floor":
            return below
        case "ceil":
            return above
        case "trunc":
            return min(below, above, key=abs)
        case "half_up" | "half_away" | "half_even" if 2 * excess != denominator:
            return below if 2 * excess < denominator else above
        case "half_up":
            return above
        case "half_away":
            return max(below, above, key=abs)
        case "half_even":
            return below if below % 2 == 0 else above
    raise ValueError(f"unknown rounding {rounding!r}")


@dataclass(frozen=True)
class Format:
    """Two's complement, whose `int_bits` count the sign, or unsigned. The width may be anything."""

    int_bits: int
    frac_bits: int
    rounding: str = "floor"
    overflow: str = "checked"
    signed: bool = True

    def __post_init__(self) -> None:
        if self.overflow == "wrap":
            object.__setattr__(self, "overflow", "modular")

    @cached_property
    def min(self) -> int:
        """The lowest raw value."""
        return -self.max - 1 if self.signed else 0

    @cached_property
    def max(self) -> int:
        """The highest raw value."""
        return (1 << (self.int_bits + self.frac_bits - self.signed)) - 1

    def value(self, raw: int) -> Fraction:
        """The number that `raw` stands for."""
        return Fraction(raw << max(-self.frac_bits, 0), 1 << max(self.frac_bits, 0))

    def quantize(self, number: Fraction | int) -> Outcome:
        """What arithmetic makes of an exact result."""
        raw = self._round(number, self.rounding)
        if self.min <= raw <= self.max:
            return Outcome(raw, False)
        match self.overflow:
            case "modular":
                return Outcome((raw - self.min) % (self.max - self.min + 1) + self.min, True)
            case "saturate" | "flag":
                return Outcome(self.min if raw < 0 else self.max, True)
            case "checked" | "raise":
                raise OverflowError("the result does not fit")
        raise ValueError(f"unknown overflow policy {self.overflow!r}")

    def load(self, number: Fraction | int) -> int:
        """What loading makes of a number: the nearest raw value, ties up, whatever the policies."""
        raw = self._round(number, "half_up")
        if not self.min <= raw <= self.max:
            raise OverflowError("the number does not fit")
        return raw

    def text(self, raw: int) -> str:
        """The fewest decimals that load back to `raw`; then the nearest; then an even digit."""
        for places in count(1):
            scaled = self.value(raw) * 10**places
            near = range(int(scaled) - 1, int(scaled) + 2)
            fitting = [n for n in near if self._round(Fraction(n, 10**places), "half_up") == raw]
            if fitting:
                break
        best = min(fitting, key=lambda n: (abs(n - scaled), n % 2))
        whole, decimals = divmod(abs(best), 10**places)
        return f"{'-' if best < 0 else ''}{whole}.{decimals:0{places}}"

    def _round(self, number: Fraction | int, rounding: str) -> int:
        up, down = max(self.frac_bits, 0), max(-self.frac_bits, 0)
        return round_ratio(number.numerator << up, number.denominator << down, rounding)
