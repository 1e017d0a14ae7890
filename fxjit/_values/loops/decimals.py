"""Takes many plain decimal numbers apart at once. `_values/text.py` is the judge of any other."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

from fxjit._backends.llvm.engine import engine
from fxjit._values.loops.chunks import Array
from fxjit._values.loops.compiling import is_interpreted

_LONGEST = 48  # characters
_MOST_DIGITS = 19  # after leading zeros, for a uint64
_MOST_PLACES = 18  # for each of two int64s
_ZERO, _POINT, _PLUS, _MINUS, _E, _END = b"0.+-e\0"


def split(cells: Sequence[Any]) -> tuple[Array, Array, Array, Array] | None:
    """Each number's digits, whether it is negative, and two factors of its denominator; or None,
    if these are not all text. A cell left to others is a number too small for any format."""
    if is_interpreted() or set(map(type, cells)) != {str}:
        return None
    text = np.frombuffer(("\0".join(cells) + "\0\0").encode("ascii", "replace"), np.uint8)
    digits, is_negative = np.ones(len(cells), np.uint64), np.zeros(len(cells), bool)
    below, further = np.full((2, len(cells)), 10**_MOST_PLACES)
    is_whole = _compiled()(text, digits, is_negative, below, further) == len(text) - 1
    return (digits, is_negative, below, further) if is_whole else None


def _scan(text: Any, digits: Any, is_negative: Any, below: Any, further: Any) -> int:
    at, ten, powers = 0, np.uint64(10), 10 ** np.arange(_MOST_PLACES + 1)
    for n in range(len(digits)):
        start, number, seen, kept, point, exponent = at, np.uint64(0), 0, 0, -1, 0
        at += text[at] == _MINUS or text[at] == _PLUS
        while 0 <= text[at] - _ZERO <= 9 or (text[at] == _POINT and point < 0):
            if text[at] == _POINT:
                point = seen
            else:
                number, seen = number * ten + np.uint64(text[at] - _ZERO), seen + 1
                kept += int(kept > 0 or number > 0)
            at += 1
        if text[at] | 32 == _E:
            sign = -1 if text[at + 1] == _MINUS else 1
            at += 1 + (text[at + 1] == _MINUS or text[at + 1] == _PLUS)
            seen *= 0 <= text[at] - _ZERO <= 9
            while 0 <= text[at] - _ZERO <= 9 and abs(exponent) < 100:
                exponent, at = 10 * exponent + sign * (text[at] - _ZERO), at + 1
        places = (0 if point < 0 else seen - point) - exponent
        while places < 0 and kept < _MOST_DIGITS:
            number, places, kept = number * ten, places + 1, kept + 1
        is_plain = seen > 0 and kept <= _MOST_DIGITS and 0 <= places <= 2 * _MOST_PLACES
        if is_plain and text[at] == _END and at - start <= _LONGEST:
            digits[n], is_negative[n] = number, text[start] == _MINUS
            below[n], further[n] = powers[places // 2], powers[places - places // 2]
        while text[at] != _END:
            at += 1
        at += 1
    return at


@cache
def _compiled() -> Callable[..., int]:
    return engine().compiled(_scan)
