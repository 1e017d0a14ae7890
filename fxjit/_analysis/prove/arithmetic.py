"""Integer operations on what is known of their operands. Each operand has been `seen`."""

import itertools

from fxjit._analysis.prove.forms import combined
from fxjit._analysis.prove.values import (
    Back,
    Lean,
    Number,
    Path,
    Range,
    Value,
    are_same,
    ends,
    hull,
    unknown,
    within,
)
from fxjit._ops.rounding import divide_rounded
from fxjit._ops.spec import Rounding

_FAR = 1 << 1000
_ROUNDING_ERRORS = {"floor": (-1, 0), "ceil": (0, 1), "trunc": (-1, 1)}


def product(path: Path, a: Number, b: Number) -> Number:
    if not isinstance(a, Value):
        return path.sum([(a, b)])
    if not isinstance(b, Value):
        return path.sum([(b, a)])
    corners, is_square = [x * y for x in ends(a) for y in ends(b)], are_same(a, b)
    low, high = min(corners), max(corners)
    low = max(low, 0) if is_square else low
    # With m and n in their middles, ab = na + mb − mn + (a − m)(b − n).
    m = (a.low + a.high) // 2
    n = m if is_square else (b.low + b.high) // 2
    rest = (a.high - m) * max(b.high - n, n - b.low)
    constant = rest / 2 - m * n if is_square else -m * n
    slack = (rest + abs(m * n)) * 2.0**-50
    form = combined([(n, a.form), (m, b.form)], constant, rest / (1 + is_square) + slack)
    found = unknown(low, high, form)
    return found if form.radius <= high - low else unknown(*ends(found))


def quotient(path: Path, x: Number, divisor: int, rounding: Rounding) -> Number:
    """By a constant that is not 0."""
    if not isinstance(x, Value):
        return divide_rounded(x, divisor, rounding)  # type: ignore[return-value]
    low, high = sorted(divide_rounded(y, divisor, rounding) for y in ends(x))
    assert isinstance(low, int)
    assert isinstance(high, int)
    if x.scale % divisor == 0 and x.offset % divisor == 0:
        terms = tuple((root, factor // divisor) for root, factor in x.terms)
        form = combined([(1 / divisor, x.form)], 0)
        return Value(low, high, form, terms, x.offset // divisor) if low < high else low
    if rounding == "trunc" and (x.low >= 0 or x.high <= 0):
        rounding = "floor" if (x.low >= 0) == (divisor > 0) else "ceil"
    least, most = _ROUNDING_ERRORS.get(rounding, (-0.5, 0.5))
    share = 1 - 1 / abs(divisor) if rounding in _ROUNDING_ERRORS else 1  # it is never off by all 1
    form = combined([(1 / divisor, x.form)], (least + most) * share / 2, (most - least) * share / 2)

    def back(path: Path, bottom: int, top: int) -> bool:
        is_floor = rounding == "floor" and divisor > 0
        span = (
            (bottom * divisor, top * divisor + divisor - 1)
            if is_floor
            else ((bottom - 1) * divisor, (top + 1) * divisor)
        )
        return path.narrow(x, min(span), max(span))

    return unknown(low, high, form, back)


def divisors(x: Number) -> set[int]:
    """Between which a quotient is monotonic."""
    low, high = ends(x)
    return {y for y in (low, high, -1, 1) if y and low <= y <= high}


def floor_quotient(path: Path, a: Number, b: Number) -> Number:
    if not isinstance(b, Value):
        return quotient(path, a, b or 1, "floor")
    corners = [x // y for x in ends(a) for y in divisors(b)]
    return unknown(min(corners), max(corners))


def remainder(path: Path, a: Number, b: Number) -> Number:
    """As Python's, where b is not 0."""
    (least, most), (low, high) = ends(a), ends(b)
    if low == high and least // (low or 1) == most // (low or 1):
        return path.sum([(1, a)], -(least // (low or 1)) * low)
    if least >= 0 and most < low:
        return a
    top = min(high - 1, most) if least >= 0 else high - 1
    found = unknown(min(low + 1, 0), max(top, 0))
    if low > 0 and isinstance(b, Value):
        path.narrow(path.minus(found, b), -_FAR, -1)
    return found


def wrapped(path: Path, x: Number, low: int, high: int) -> Number:
    """Modulo the size of that range."""
    (least, most), size = ends(x), high - low + 1
    if (turns := (least - low) // size) != (most - low) // size:
        return unknown(low, high)
    return path.sum([(1, x)], -turns * size) if turns else x


def magnitude(path: Path, x: Number) -> Number:
    low, high = ends(x)
    if low >= 0 or high <= 0:
        return x if low >= 0 else path.sum([(-1, x)])

    def back(path: Path, least: int, most: int) -> bool:
        bottom, top = ends(path.seen(x))
        span = least if bottom > -least else -most, -least if top < least else most
        return path.narrow(x, *span) and (least == 0 or path.exclude(x, 0))

    return unknown(int(not path.may_be(x, 0)), max(-low, high), back=back)


def extreme(path: Path, a: Number, b: Number, sign: int) -> Number:
    """The greater, or with a sign of −1 the lesser."""
    low, high = ends(path.sum([(sign, a), (-sign, b)]))
    if low >= 0 or high <= 0:
        return a if low >= 0 else b
    pick = max if sign > 0 else min

    def back(path: Path, least: int, most: int) -> bool:
        for x, other in (a, b), (b, a):
            is_it = ends(other)[1] < least if sign > 0 else ends(other)[0] > most
            span = (least, most) if is_it else (-_FAR, most) if sign > 0 else (least, _FAR)
            if not path.narrow(x, *span):
                return False
        return True

    found = unknown(pick(ends(a)[0], ends(b)[0]), pick(ends(a)[1], ends(b)[1]), back=back)
    if isinstance(found, Value):
        found.terms[0][0].sides = a, b
        for x, limit in (a, b), (b, a):
            if sign * ends(limit)[sign > 0] <= 0:  # so it only draws the other toward 0
                found.terms[0][0].whole = _whole(x) or x
    return found


def _whole(x: Number) -> Number | None:
    return x.root.whole if isinstance(x, Value) and x.root else None


def as_share(found: Number, a: Number, b: Number, one: int) -> Number:
    """For the product of those two, divided by `one` and rounded."""
    if isinstance(found, Value) and found.root and not (are_same(found, a) or are_same(found, b)):
        for share, x in (a, b), (b, a):
            if ends(share)[0] >= 0 and ends(share)[1] <= one and found.root.serial > _newest(a, b):
                found.root.whole, found.root.factors = _whole(x) or x, (share, x, one)
                break
    return found


def _newest(*xs: Number) -> int:
    return max((x.terms[-1][0].serial for x in xs if isinstance(x, Value)), default=-1)


def total(path: Path, a: Number, b: Number, sign: int) -> Number:
    """a + b or a − b. A step toward a target does not pass it, and a blend is between its ends."""
    found = path.sum([(1, a), (sign, b)])
    for start, step in ((a, b), (b, a))[: 1 + (sign > 0)]:
        if isinstance(start, Value) and (whole := _whole(step)) is not None:
            target = path.sum([(1, start), (sign, path.seen(whole))])
            found = within(found, *hull(ends(start), ends(target)))
    first, second = (x.root.factors if isinstance(x, Value) and x.root else None for x in (a, b))
    if sign > 0 and first and second and (one := first[2]) == second[2]:
        if path.sum([(1, first[0]), (1, second[0])]) == one:
            corners = itertools.product(*map(ends, (first[0], first[1], second[1])))
            blends = [k * x + (one - k) * y for k, x, y in corners]
            found = within(found, min(blends) // one - 2, max(blends) // one + 3)
    return found


def clipped(path: Path, x: Number, span: Range) -> Number:
    return extreme(path, extreme(path, x, span[0], 1), span[1], -1)


def less(path: Path, a: Number, b: Number) -> Number:
    low, high = ends(gap := path.minus(b, a))
    if low > 0 or high <= 0:
        return int(low > 0)

    def back(path: Path, holds: int, _: int) -> bool:
        lesser, greater = (a, b) if holds else (b, a)
        return (
            path.narrow(gap, *((1, _FAR) if holds else (-_FAR, 0)))
            and path.narrow(lesser, -_FAR, ends(path.seen(greater))[1] - holds)
            and path.narrow(greater, ends(path.seen(lesser))[0] + holds, _FAR)
        )

    return _test(back, (1, gap))


def equal(path: Path, a: Number, b: Number) -> Number:
    gap = path.minus(a, b)
    if not isinstance(gap, Value) or not path.may_be(gap, 0):
        return int(gap == 0)

    def back(path: Path, holds: int, _: int) -> bool:
        if not holds:
            return path.exclude(gap, 0)
        return all(path.narrow(x, *ends(path.seen(y))) for x, y in ((gap, 0), (a, b), (b, a)))

    return _test(back, (1 if gap.high < -gap.low else -1, gap))


def logical(path: Path, a: Number, b: Number, decides: int) -> Number:
    """Of two bits: `and` if a 0 decides it, and else `or`."""
    if not isinstance(a, Value) or not isinstance(b, Value):
        known, other = (b, a) if isinstance(a, Value) else (a, b)
        return decides if known == decides else other

    def back(path: Path, found: int, _: int) -> bool:
        return all(
            path.narrow(x, found, found)
            for x, other in ((a, b), (b, a))
            if found != decides or path.seen(other) == 1 - decides
        )

    found = unknown(0, 1, back=back)
    assert isinstance(found, Value)
    found.terms[0][0].lean = lean_of(a, 1) or lean_of(b, 1)
    return found


def lean_of(test: Number, wanted: int) -> Lean | None:
    """A form, and toward which end it must go for the test to come out so."""
    if not isinstance(test, Value) or (lean := test.terms[0][0].lean) is None:
        return None
    return lean[0] * (1 if (test.scale > 0) == bool(wanted) else -1), lean[1]


def _test(back: Back, lean: tuple[int, Number]) -> Number:
    found = unknown(0, 1, back=back)
    assert isinstance(found, Value)
    assert isinstance(lean[1], Value)
    found.terms[0][0].lean = lean[0], lean[1].form
    return found
