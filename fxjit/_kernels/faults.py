"""What can go wrong in a kernel."""

from typing import TypeAlias

from fxjit._ir import Int, Word, select
from fxjit._ir.program import Error
from fxjit._ir.recording import Recorder
from fxjit._kernels.spec import Spec

Result: TypeAlias = tuple[Int, Int]  # the raw value, and one fault or NONE

(
    NONE,
    FLAGGED,  # the only fault that is not an error
    OVERFLOW,
    DOES_NOT_FIT,
    ZERO_DIVISION,
    NEGATIVE_SHIFT,
    NOT_FINITE,
    NOT_A_SMALL_POWER,
    INT_TOO_WIDE,
    NEGATIVE_ROOT,
    NOT_POSITIVE,
    BEYOND_ONE,
    NEGATIVE_BASE,
    SINGULAR,
) = range(14)

ERRORS: dict[int, tuple[type[Exception], str]] = {
    OVERFLOW: (OverflowError, "fixed-point overflow: the result does not fit {}"),
    DOES_NOT_FIT: (OverflowError, "the number does not fit {}"),
    ZERO_DIVISION: (ZeroDivisionError, "fixed-point divide by zero"),
    NEGATIVE_SHIFT: (ValueError, "negative shift count"),
    NOT_FINITE: (ValueError, "NaN and infinity have no fixed-point value"),
    NOT_A_SMALL_POWER: (TypeError, "** takes only an int from 0 to 4: write fx.pow(x, y)"),
    INT_TOO_WIDE: (OverflowError, "an int operand must fit in int64"),
    NEGATIVE_ROOT: (ValueError, "sqrt of a negative value"),
    NOT_POSITIVE: (ValueError, "the logarithm of a value that is not positive"),
    BEYOND_ONE: (ValueError, "asin or acos of a value outside -1 to 1"),
    NEGATIVE_BASE: (ValueError, "pow of a negative base with a fractional exponent"),
    SINGULAR: (ZeroDivisionError, "the matrix is singular, and has no inverse"),
}


def error(fault: int, spec: Spec, where: str = "") -> Exception:
    kind, message = ERRORS[fault]
    return kind(message.format(spec) + where)


def record(recorder: Recorder, fault: Int, spec: Spec) -> None:
    """As the statements that raise it, or set the flag."""
    for code in range(FLAGGED, len(ERRORS) + 2):
        condition = _is(fault, code)
        if code == FLAGGED:
            recorder.flag_if(condition)
        else:
            kind, message = ERRORS[code]
            recorder.raise_if(condition, Error(kind, (message.format(spec),)))


def _is(fault: Int, code: int) -> Int:
    """A fault is a tree of selects, so this needs no more than their conditions."""
    if isinstance(fault, Word) and fault.op == "select":
        condition, a, b = fault.operands
        return select(condition, _is(a, code), _is(b, code))
    return fault == code


def first(earlier: Int, later: Int) -> Int:
    """The fault of two steps in turn."""
    return select(_is(earlier, NONE), later, earlier)
