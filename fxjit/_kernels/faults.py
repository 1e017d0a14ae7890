"""What can go wrong in a kernel. Each code is one bit, so a loop can OR them together."""

from typing import TypeAlias

from fxjit._kernels.spec import Spec
from fxjit._words import Int

Result: TypeAlias = tuple[Int, Int]  # the raw value, and one fault or NONE

NONE = 0
FLAGGED = 1  # the only fault that is not an error
OVERFLOW = 2
DOES_NOT_FIT = 4
ZERO_DIVISION = 8
NEGATIVE_SHIFT = 16
NOT_FINITE = 32
NOT_A_SQUARE = 64
INT_TOO_WIDE = 128
NEGATIVE_ROOT = 256
NOT_POSITIVE = 512
BEYOND_ONE = 1024
NEGATIVE_BASE = 2048

ERRORS: dict[int, tuple[type[Exception], str]] = {
    OVERFLOW: (OverflowError, "fixed-point overflow: the result does not fit {}"),
    DOES_NOT_FIT: (OverflowError, "the number does not fit {}"),
    ZERO_DIVISION: (ZeroDivisionError, "fixed-point divide by zero"),
    NEGATIVE_SHIFT: (ValueError, "negative shift count"),
    NOT_FINITE: (ValueError, "NaN and infinity have no fixed-point value"),
    NOT_A_SQUARE: (TypeError, "** takes only the exponent 2: write fx.pow(x, y)"),
    INT_TOO_WIDE: (OverflowError, "an int operand must fit in int64"),
    NEGATIVE_ROOT: (ValueError, "sqrt of a negative value"),
    NOT_POSITIVE: (ValueError, "the logarithm of a value that is not positive"),
    BEYOND_ONE: (ValueError, "asin or acos of a value outside -1 to 1"),
    NEGATIVE_BASE: (ValueError, "pow of a negative base with a fractional exponent"),
}


def error(fault: int, spec: Spec, where: str = "") -> Exception:
    kind, message = ERRORS[fault]
    return kind(message.format(spec) + where)
