"""What a kernel knows of a format."""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

Rounding: TypeAlias = Literal["floor", "ceil", "trunc", "half_up", "half_away", "half_even"]
Overflow: TypeAlias = Literal["wrap", "saturate", "flag", "raise"]


@dataclass(unsafe_hash=True, slots=True)
class Spec:
    bits: int
    frac_bits: int
    rounding: Rounding
    overflow: Overflow
    int_bits: int = field(init=False, repr=False, compare=False)
    min: int = field(init=False, repr=False, compare=False)
    max: int = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        self.int_bits = self.bits - self.frac_bits
        self.min = -(1 << (self.bits - 1))
        self.max = -self.min - 1

    def __str__(self) -> str:
        return f"Q{self.int_bits}.{self.frac_bits}"
