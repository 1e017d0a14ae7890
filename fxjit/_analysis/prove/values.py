"""What is known of an integer: exactly, as a range, and as an affine form.

A number is an int, or a `Value`. A value is also exactly a short sum of *roots*, which are
unknown integers. A path through the code learns facts about such sums from its branches.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from itertools import count
from typing import Any, TypeAlias

from fxjit._analysis.prove.forms import Form, between, combined

Range: TypeAlias = tuple[int, int]
Terms: TypeAlias = tuple[tuple["Root", int], ...]  # oldest first, each with its factor
Lean: TypeAlias = tuple[int, Form]  # a form, and toward which end it is to go
Back: TypeAlias = Callable[["Path", int, int], bool]

_MOST_TERMS = 4
_MOST_FACTS = 64  # that are kept where paths meet
_DEEPEST = 12  # steps back, from a test to what it was made of
_USELESS = 2.0**40  # times its value's range, for a form
_serials = count()


def next_serial() -> int:
    return next(_serials)


class Root:
    """`back(path, low, high)` narrows what it was made of, and is false if it cannot be so.
    It is one of its `sides`, if it has any. It is true if `lean` is high enough.
    It lies between 0 and its `whole`. It is the rounded product of its `factors`."""

    __slots__ = ("back", "factors", "high", "lean", "low", "serial", "sides", "whole")

    def __init__(self, low: int, high: int, back: Back | None = None) -> None:
        self.low, self.high, self.back, self.serial = low, high, back, next(_serials)
        self.sides: Sequence[Number] = ()
        self.lean: Lean | None = None
        self.whole: Number | None = None
        self.factors: tuple[Number, Number, int] | None = None  # a share, a number, and what 1 is


class Value:
    """`key` is its terms in lowest terms, of which they are `scale` times."""

    __slots__ = ("form", "high", "key", "low", "offset", "scale", "terms")

    def __init__(self, low: int, high: int, form: Form, terms: Terms, offset: int) -> None:
        self.low, self.high, self.form, self.terms, self.offset = low, high, form, terms, offset
        root, scale = terms[0]
        self.key: Terms
        if len(terms) == 1:
            self.scale, self.key = scale, terms if scale == 1 else ((root, 1),)
        else:
            scale = self.scale = math.gcd(*[x for _, x in terms]) * (1 if scale > 0 else -1)
            self.key = terms if scale == 1 else tuple((root, x // scale) for root, x in terms)

    @property
    def root(self) -> Root | None:
        """If it is no more than that."""
        return self.terms[0][0] if (len(self.terms), self.scale, self.offset) == (1, 1, 0) else None


Number: TypeAlias = int | Value


def ends(x: Number) -> Range:
    return (x.low, x.high) if isinstance(x, Value) else (x, x)


def hull(*ranges: Range) -> Range:
    lows, highs = zip(*ranges, strict=True)
    return min(lows), max(highs)


def unknown(low: int, high: int, form: Form | None = None, back: Back | None = None) -> Number:
    """A new root. An empty range belongs to code that never runs, so any number will do."""
    if form is not None:
        least, most = form.span()
        low, high = max(low, least), min(high, most)
    if low >= high:
        return low
    if form is None or form.radius > _USELESS * (high - low):
        form = between(low, high)
    return Value(low, high, form, ((Root(low, high, back), 1),), 0)


def within(x: Number, low: int, high: int) -> Number:
    """For one that is known to lie there."""
    least, most = ends(x)
    if low <= least and most <= high:
        return x
    low, high = min(max(low, least), high), max(min(high, most), low)
    return (
        Value(low, high, x.form, x.terms, x.offset) if isinstance(x, Value) and low < high else low
    )


def are_same(a: Number, b: Number) -> bool:
    if isinstance(a, Value) and isinstance(b, Value):
        return a.terms == b.terms and a.offset == b.offset
    return a == b


class Path:
    """`facts` has a range for some keys. For `(key, n)`, it says that the sum is not n."""

    def __init__(self, facts: dict[Any, Range] | None = None) -> None:
        self.facts = {} if facts is None else facts
        self.depth = 0

    def seen(self, x: Number) -> Number:
        """With all that this path knows."""
        if not (self.facts and isinstance(x, Value)):
            return x
        if len(x.terms) == 1 and x.key not in self.facts:
            return x
        ranges = [(x.low, x.high)]
        if (fact := self.facts.get(x.key)) is not None:
            ranges.append(_scaled(fact, x.scale, x.offset))
        if len(x.terms) > 1:
            parts = [_scaled(self._of_root(root), factor) for root, factor in x.terms]
            ranges.append(
                (sum(y[0] for y in parts) + x.offset, sum(y[1] for y in parts) + x.offset)
            )
        return within(x, max(y[0] for y in ranges), min(y[1] for y in ranges))

    def sum(self, parts: Sequence[tuple[int, Number]], constant: int = 0) -> Number:
        """Of each factor times its number."""
        low = high = offset = constant
        factors: dict[Root, int] = {}
        forms = []
        for factor, x in parts:
            least, most = _scaled(ends(x), factor)
            low, high = low + least, high + most
            if not isinstance(x, Value):
                constant, offset = constant + least, offset + least
            elif factor:
                forms.append((float(factor), x.form))
                offset += factor * x.offset
                for root, own in x.terms:
                    factors[root] = factors.get(root, 0) + factor * own
        terms = tuple([x for x in factors.items() if x[1]])
        terms = tuple(sorted(terms, key=_age)) if len(forms) > 1 else terms
        if not terms:
            return offset
        form = combined(forms, float(constant))
        if len(terms) > _MOST_TERMS:
            return unknown(low, high, form)
        if len(forms) > 1 or form.regions:
            least, most = form.span()
            low, high = max(low, least), min(high, most)
        return low if low >= high else self.seen(Value(low, high, form, terms, offset))

    def minus(self, a: Number, b: Number) -> Number:
        return self.sum([(1, a), (-1, b)])

    def may_be(self, x: Number, number: int) -> bool:
        if not isinstance(x := self.seen(x), Value):
            return x == number
        own, rest = divmod(number - x.offset, x.scale)
        return x.low <= number <= x.high and not rest and (x.key, own) not in self.facts

    def narrow(self, x: Number, low: int, high: int) -> bool:
        """Learns that it lies there. False if it cannot."""
        least, most = ends(self.seen(x))
        if high < least or most < low or high < low:
            return False
        if not isinstance(x, Value) or (low <= least and most <= high) or self.depth > _DEEPEST:
            return True
        low, high = _unscaled((max(low, least), min(high, most)), x.scale, x.offset)
        self.depth += 1
        is_possible = self._learn(x.key, low, high)
        self.depth -= 1
        return is_possible

    def exclude(self, x: Number, number: int) -> bool:
        low, high = ends(x := self.seen(x))
        if number in (low, high):
            return self.narrow(x, low + (low == number), high - (high == number))
        if isinstance(x, Value) and (number - x.offset) % x.scale == 0:
            self.facts[x.key, (number - x.offset) // x.scale] = 0, 0
        return True

    def _of_root(self, root: Root) -> Range:
        return self.facts.get(((root, 1),)) or (root.low, root.high)

    def _learn(self, key: Terms, low: int, high: int) -> bool:
        least, most = (
            self._of_root(key[0][0]) if len(key) == 1 else self.facts.get(key, (low, high))
        )
        low, high = max(low, least), min(high, most)
        if len(key) == 1 and (sides := list(map(ends, key[0][0].sides))):
            near = [(max(x, low), min(y, high)) for x, y in sides if x <= high and low <= y]
            low, high = hull(*near) if near else (1, 0)
        if low > high:
            return False
        if len(key) == 1 and (low, high) == (least, most):
            return True
        self.facts[key] = low, high
        if len(key) == 1:
            return (back := key[0][0].back) is None or back(self, low, high)
        for root, factor in key:
            others = [_scaled(self._of_root(x), y) for x, y in key if x is not root]
            rest = low - sum(x[1] for x in others), high - sum(x[0] for x in others)
            if not self._learn(((root, 1),), *_unscaled(rest, factor)):
                return False
        return True


def _age(term: tuple[Root, int]) -> int:
    return term[0].serial


def _scaled(span: Range, factor: int, offset: int = 0) -> Range:
    a, b = span[0] * factor + offset, span[1] * factor + offset
    return (a, b) if factor >= 0 else (b, a)


def _unscaled(span: Range, factor: int, offset: int = 0) -> Range:
    """The whole numbers that `_scaled` takes into that span."""
    low, high = (span[0] - offset, span[1] - offset)[:: 1 if factor > 0 else -1]
    return -(-low // factor), high // factor


def shared_facts(a: Path, b: Path) -> dict[Any, Range]:
    """The newest of those that both know, and that say anything."""
    shared = {}
    for key, ours in list(a.facts.items())[-_MOST_FACTS:]:
        if (theirs := b.facts.get(key)) == ours:
            shared[key] = ours
        elif theirs and (both := hull(ours, theirs)) != (key[0][0].low, key[0][0].high):
            shared[key] = both
    return shared


def joined(*sides: tuple[Path, Number]) -> Number:
    """What is one of two numbers, each on its own path. Neither path may change afterwards."""
    (_, a), (_, b) = sides = tuple((path, path.seen(x)) for path, x in sides)
    low, high = hull(ends(a), ends(b))
    if are_same(a, b):
        return Value(low, high, a.form, a.terms, a.offset) if isinstance(a, Value) else a
    known = [(path.facts, x) for path, x in sides]

    def back(path: Path, least: int, most: int) -> bool:
        possible = [y for y in known if ends(y[1])[0] <= most and least <= ends(y[1])[1]]
        if len(possible) != 1:
            return bool(possible)
        facts, x = possible[0]
        for key, span in facts.items():
            old = path.facts.get(key, span)
            if (new := (max(old[0], span[0]), min(old[1], span[1])))[0] > new[1]:
                return False
            path.facts[key] = new
        return path.narrow(x, least, most)

    result = unknown(low, high, _common_form(a, b, high - low), back)
    if isinstance(result, Value):
        result.terms[0][0].sides = a, b
    return result


def _common_form(a: Number, b: Number, width: int) -> Form | None:
    """If they differ by little, as `n` and `n + 1` do."""
    if not (isinstance(a, Value) and isinstance(b, Value)):
        return None
    low, high = combined([(1, b.form), (-1, a.form)], 0).span()
    low, high = min(low, 0), max(high, 0)
    if 2 * (high - low) > width:
        return None
    return combined([(1, a.form)], (low + high) / 2, (high - low) / 2)
