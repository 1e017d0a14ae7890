"""What a kernel knows of a format."""

from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np

Rounding: TypeAlias = Literal["floor", "ceil", "trunc", "half_up", "half_away", "half_even"]
Overflow: TypeAlias = Literal["checked", "saturate", "flag", "raise", "modular"]


@dataclass(unsafe_hash=True, slots=True)
class Spec:
    bits: int
    frac_bits: int
    rounding: Rounding
    overflow: Overflow
    signed: bool = True
    is_unbounded: bool = False  # to see what a result would have needed
    is_compact: bool = False  # its functions have small tables and long polynomials, for a chip
    int_bits: int = field(init=False, repr=False, compare=False)
    signed_bits: int = field(init=False, repr=False, compare=False)  # that hold it with a sign
    signed_int_bits: int = field(init=False, repr=False, compare=False)
    min: int = field(init=False, repr=False, compare=False)
    max: int = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        self.int_bits = self.bits - self.frac_bits
        self.signed_bits = self.bits + (not self.signed)
        self.signed_int_bits = self.signed_bits - self.frac_bits
        self.max = (1 << (self.signed_bits - 1)) - 1
        self.min = -self.max - 1 if self.signed else 0

    @property
    def dtype(self) -> np.dtype[Any]:
        """The narrowest that holds it."""
        return np.min_scalar_type(self.min or self.max)

    @property
    def has_point_inside(self) -> bool:
        return self.frac_bits >= 0 and self.signed_int_bits >= 1

    @property
    def ints(self) -> tuple[int, int]:
        """The lowest and the highest int that can be loaded."""
        if self.frac_bits >= 0:
            return self.min >> self.frac_bits, self.max >> self.frac_bits
        half = 1 << (-self.frac_bits - 1)
        return (2 * self.min - 1) * half, (2 * self.max + 1) * half - 1

    def require_point_inside(self, name: str) -> None:
        if not self.has_point_inside:
            raise TypeError(
                f"{name} needs a format with the point inside the word, and {self} has it outside: "
                "convert to another, as in Q(x)"
            )

    def __str__(self) -> str:
        return f"{'' if self.signed else 'U'}Q{self.int_bits}.{self.frac_bits}"
