"""What can go wrong in a kernel."""

from functools import partial
from typing import NamedTuple, TypeAlias

from fxjit._ir import Int, Node, bounds, select, wrap
from fxjit._ir.node import Op, held_bits, same
from fxjit._ir.program import Error
from fxjit._ir.recording import Recorder
from fxjit._ops.decimals import shortest
from fxjit._ops.spec import Spec

Result: TypeAlias = tuple[Int, Int]  # the raw value, and one fault or NONE

(
    NONE,
    FLAGGED,  # the only fault that is not an error
    OVERFLOW,
    CHECKED_OVERFLOW,  # an error only where checks are on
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
    INT_TOO_LARGE,
) = range(16)

_TOO_LARGE = OverflowError, "fixed-point overflow: the result does not fit {}"
_WAYS_OUT = '. Use a wider format, or one with overflow="saturate" or overflow="modular"'

ERRORS: dict[int, tuple[type[Exception], str]] = {
    OVERFLOW: _TOO_LARGE,
    CHECKED_OVERFLOW: _TOO_LARGE,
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
    SINGULAR: (
        ZeroDivisionError,
        "the matrix is singular, and has no inverse: drop a row that depends on the others, "
        "or add a little to the diagonal",
    ),
    INT_TOO_LARGE: (OverflowError, "in compiled code, an int result must fit in int64"),
}


_NAMED = (
    *(OVERFLOW, CHECKED_OVERFLOW, DOES_NOT_FIT),
    *(NEGATIVE_ROOT, NOT_POSITIVE, BEYOND_ONE, NEGATIVE_BASE),
)


class Origin(NamedTuple):
    """An operation, as its errors name it."""

    spec: Spec
    name: str = ""
    fracs: tuple[int | None, ...] = ()  # of the operands that are shown; None for an int


def error(fault: int, origin: Origin, *raws: int, where: str = "") -> Exception:
    kind, template = ERRORS[fault]
    message = template.format(origin.spec)
    if origin.name and fault in _NAMED:
        shown = (
            str(x) if n is None else shortest(x, n)
            for n, x in zip(origin.fracs, raws, strict=False)
        )
        message += f", in {origin.name}({', '.join(shown) or '...'})"
        message += f" of {origin.spec}" * (template == template.format(""))
    return kind(message + where + _WAYS_OUT * (fault == CHECKED_OVERFLOW))


def record(recorder: Recorder, fault: Int, origin: Origin, *raws: Int) -> None:
    """As the statements that raise it, or set the flag."""
    raws = raws[: len(origin.fracs)] if all(held_bits(x) <= 64 for x in raws) else ()
    for code in sorted(_codes(fault) - {NONE}):
        is_off = code == CHECKED_OVERFLOW and not recorder.checks.overflow
        if is_off or same(condition := _is(fault, code), 0):
            continue
        if code == FLAGGED:
            recorder.flag_if(condition)
            continue
        plain = error(code, origin)
        if raws and code in _NAMED:
            make = partial(_from_int64s, code, origin, tuple(bounds(x)[0] >= 0 for x in raws))
            recorder.raise_if(
                condition, Error(type(plain), plain.args, make), *(wrap(x, 64) for x in raws)
            )
        else:
            recorder.raise_if(condition, Error(type(plain), plain.args))


def _from_int64s(
    fault: int, origin: Origin, are_unsigned: tuple[bool, ...], *raws: int
) -> Exception:
    return error(
        fault, origin, *(x % 2**64 if y else x for x, y in zip(raws, are_unsigned, strict=True))
    )


def _codes(fault: Int) -> set[int]:
    """All that it can be."""
    if isinstance(fault, Node) and fault.op == Op.SELECT:
        return _codes(fault.operands[1]) | _codes(fault.operands[2])
    return set(range(bounds(fault)[0], bounds(fault)[1] + 1))


def _is(fault: Int, code: int) -> Int:
    """A fault is a tree of selects, so this needs no more than their conditions."""
    if isinstance(fault, Node) and fault.op == Op.SELECT:
        condition, a, b = fault.operands
        return select(condition, _is(a, code), _is(b, code))
    return fault == code


def first(earlier: Int, later: Int) -> Int:
    """The fault of two steps in turn."""
    return select(_is(earlier, NONE), later, earlier)
