"""An operation on fixed-point values, on what is known of its operands."""

import itertools
from collections.abc import Callable, Sequence
from functools import lru_cache, partial, reduce

from fxjit._analysis.profile.tallies import WIDEST, tally_of
from fxjit._analysis.prove import arithmetic
from fxjit._analysis.prove.arithmetic import product, quotient
from fxjit._analysis.prove.findings import Alarm, Analysis
from fxjit._analysis.prove.memory import State
from fxjit._analysis.prove.values import Number, Range, Value, ends, unknown, within
from fxjit._ir.program import INT64, Line
from fxjit._ops import faults
from fxjit._ops.functions import series
from fxjit._ops.operation import ALIGNED, LOADED, Call

ANYTHING = -1 << WIDEST, 1 << WIDEST

_PI_BITS = 200
_WAVES = "sin", "cos", "tan"
_DIVISIONS = "div", "floordiv", "mod", "cofactor_over"

Warn = Callable[..., None]


def result(
    analysis: Analysis, state: State, call: Call, operands: Sequence[Number], line: Line
) -> Number | None:
    """None if it is sure to raise."""
    spec, site = call.spec, (line, call.spec)

    def warn(
        what: str, sign: int = 0, x: Number = 0, excess: int = 0, is_overflow: bool = False
    ) -> None:
        lean = (sign, x.form) if isinstance(x, Value) else state.lean
        analysis.log.alarm(Alarm(site, what, is_overflow, excess, lean, state.facts))

    are_known = not any(isinstance(x, Value) for x in operands)
    if (
        are_known
        and (raw := _exact(call, tuple(operands))) is not None
        and spec.min <= raw <= spec.max
    ):
        analysis.log.note(site, (raw, raw))
        return raw
    exact = None if are_known else _by_formula(state, call, operands, warn)
    found = _by_samples(state, call, operands, warn) if exact is None else exact
    if found is None:
        return None
    low, high = ends(found)
    analysis.log.note(site, (low, high))
    if spec.min <= low and high <= spec.max:
        return found
    is_meant = spec.overflow == "modular" or spec in analysis.allowed
    for sign, excess in (1, high - spec.max), (-1, spec.min - low):
        if excess > 0 and not is_meant:
            warn(f"overflow {spec}", sign, found, excess, is_overflow=True)
    if spec.overflow == "raise" or (analysis.is_optimistic and not is_meant):
        return within(found, spec.min, spec.max) if low <= spec.max and high >= spec.min else None
    if are_known:
        return call.unobserved(*operands)[0]  # type: ignore[arg-type,return-value]
    if spec.overflow in ("saturate", "flag") or call.operation.is_function:
        return arithmetic.clipped(state, found, (spec.min, spec.max))
    return (
        unknown(spec.min, spec.max)
        if exact is None
        else arithmetic.wrapped(state, found, spec.min, spec.max)
    )


def _by_formula(state: State, call: Call, operands: Sequence[Number], warn: Warn) -> Number | None:
    """For those that are polynomials, rounded once; and for remainders."""
    name, spec, xs = call.operation.name, call.spec, list(operands)
    if exactly := call.on_whole_numbers:
        xs = [state.sum([(1 << -(n or 0), x)]) for x, n in zip(xs, call.fracs, strict=True)]
        exact = _by_formula(state, exactly, xs, warn)
        return exact and quotient(state, exact, 1 << -spec.frac_bits, spec.rounding)
    for n, (frac, kind) in enumerate(zip(call.fracs, call.operation.operands, strict=True)):
        if frac is None:
            low, high = spec.ints if kind is LOADED else INT64
            for sign, end, limit in zip((-1, 1), ends(xs[n]), (low, high), strict=True):
                if sign * end > sign * limit:
                    warn("take an int that does not fit", sign, xs[n])
            shift = spec.frac_bits if kind in (ALIGNED, LOADED) else 0
            xs[n] = state.sum([(1 << max(shift, 0), within(xs[n], low, high))])
            xs[n] = quotient(state, xs[n], 1 << -shift, "half_up") if shift < 0 else xs[n]
    own, fracs, times = spec.frac_bits, [x or 0 for x in call.fracs], partial(product, state)

    def rounded(x: Number, frac_bits: int, divisor: int = 1) -> Number:
        x = state.sum([(1 << own - frac_bits, x)]) if frac_bits < own else x
        divisor <<= max(frac_bits - own, 0)
        return x if divisor == 1 else quotient(state, x, divisor, spec.rounding)

    match name, xs:
        case "add" | "sub", (a, b):
            return arithmetic.total(state, a, b, 1 if name == "add" else -1)
        case "neg", (a,):
            return state.sum([(-1, a)])
        case "abs", (a,):
            return arithmetic.magnitude(state, a)
        case "convert", (a,):
            return rounded(a, fracs[0])
        case "nearest", (a,):
            return quotient(state, a, 1 << fracs[0] - own, "half_up")
        case "mul", (a, b):
            found = rounded(times(a, b), sum(fracs))
            is_plain = fracs == [own, own] and own > 0
            return arithmetic.as_share(found, a, b, 1 << own) if is_plain else found
        case "div", (a, int(b)) if b:
            return rounded(a, fracs[0] - fracs[1], b)
        case "lshift", (a, int(count)) if 0 <= count <= spec.bits:
            return state.sum([(1 << count, a)])
        case "rshift", (a, int(count)) if count >= 0:
            return quotient(state, a, 1 << min(count, 128), "floor")
        case "lerp", (a, b, t) if own >= 0:
            part = times(state.minus(b, a), t)
            found = rounded(state.sum([(1 << own, a), (1, part)]), 2 * own)
            is_between = ends(t)[0] >= 0 and ends(t)[1] <= 1 << own
            return (
                within(found, min(ends(a) + ends(b)), max(ends(a) + ends(b)))
                if is_between
                else found
            )
        case "dot2" | "dot3", _:
            pairs = zip(xs[: len(xs) // 2], xs[len(xs) // 2 :], strict=True)
            return rounded(state.sum([(1, times(*x)) for x in pairs]), 2 * own)
        case "cross", (a, b, c, d):
            return rounded(state.minus(times(a, d), times(b, c)), fracs[0] + fracs[3])
        case "power1" | "power2", (a,):
            return rounded(reduce(times, [a] * int(name[-1])), int(name[-1]) * own)
        case "mod", (a, b) if b != 0:
            if state.may_be(b, 0):
                warn("divide by zero", 1 if ends(b)[1] < -ends(b)[0] else -1, b)
            return arithmetic.remainder(state, a, b)
    return None


def _by_samples(state: State, call: Call, operands: Sequence[Number], warn: Warn) -> Number | None:
    """For those whose extremes lie at a few points. Every rounding keeps the order of numbers."""
    name, results = call.operation.name, list[int]()
    for raws in itertools.product(*(_points(state, call, n, x) for n, x in enumerate(operands))):
        state.work += 3
        if (found := _exact(call, raws)) is not None:
            results.append(found)
            continue
        n = 1 if name in _DIVISIONS or "shift" in name else 0
        low, high = ends(operands[n])
        fault = call.unobserved(*raws)[1]
        what = faults.ERRORS[fault][1].format(call.spec).partition(":")[0]  # type: ignore[index]
        warn(
            "divide by zero" if name in _DIVISIONS else f"raise: {what}",
            1 if high - raws[n] < raws[n] - low else -1,
            operands[n],
        )
    if name.removesuffix("_of_turns") in _WAVES and isinstance(x := operands[0], Value):
        results += _peaks(name, ends(x), call.fracs[0] or 0, call.spec.frac_bits)
    if name == "pow" and ends(operands[0])[0] < 0 and isinstance(operands[1], Value):
        warn("take a power of a negative number", -1, operands[0])
        results += ANYTHING
    return (
        unknown(min(results), max(results), back=partial(_back, name, operands, call.fracs))
        if results
        else None
    )


def _back(
    name: str,
    operands: Sequence[Number],
    fracs: Sequence[int | None],
    state: State,
    _: int,
    high: int,
) -> bool:
    """No part of a vector is longer than it."""
    is_length = name in ("hypot", "length3") and None not in fracs
    return not is_length or all(state.narrow(x, -high, high) for x in operands)


@lru_cache(4096)
def _exact(call: Call, raws: tuple[int, ...]) -> int | None:
    return tally.low if (tally := tally_of(call, raws)).count else None


def _points(state: State, call: Call, n: int, x: Number) -> list[int]:
    if not isinstance(x, Value):
        return [x]
    name, one = call.operation.name, 1 << max(call.fracs[n] or 0, 0)
    inner = [0]
    if name in ("asin", "acos"):
        inner = [-one, one]
    elif name == "power" and n:
        inner = list(range(5))
    elif not name.startswith(("direction", "hypot", "length")):
        inner += -1, 1
    if call.fracs[n] is None:  # where an int stops fitting
        inner += [*INT64, *call.spec.ints]
    points = sorted({x.low, x.high, *(y for y in inner if x.low < y < x.high)})
    return [y for y in points if y or not (n and name in _DIVISIONS) or state.may_be(x, 0)]


def _peaks(name: str, span: Range, frac_bits: int, result_bits: int) -> list[int]:
    """The values at the quarter turns that may lie in the span."""
    pi, scale = series.pi(_PI_BITS), _PI_BITS + 1 - frac_bits
    halves = (1 << _PI_BITS - 1,) if name.endswith("turns") else (pi - 1, pi + 1)  # of a turn
    quarters = [(x << scale) // y for x in span for y in halves]
    passed = {x % 4 for x in range(min(quarters) + 1, max(quarters) + 1)[:4]}
    if name == "tan":
        return list(ANYTHING) if passed & {1, 3} else []
    top = 1 if name.startswith("sin") else 0
    return [sign << result_bits for sign, x in ((1, top), (-1, top + 2)) if x in passed]
