"""What kernels need beyond Python's operators. Each works on ints and on words."""

from fxjit._words.word import Int, Word, bounds, signed_bits, step

__all__ = ["assume", "bounds", "clip", "maximum", "minimum", "select", "wrap"]


def select(condition: Int, if_true: Int, if_false: Int) -> Int:
    """`if_true if condition else if_false`, with no branch."""
    if not isinstance(condition, Word):
        return if_true if condition else if_false
    ends = (*bounds(if_true), *bounds(if_false))
    return step("select", min(ends), max(ends), condition, if_true, if_false)


def minimum(a: Int, b: Int) -> Int:
    (a_low, a_high), (b_low, b_high) = bounds(a), bounds(b)
    return assume(select(b < a, b, a), min(a_low, b_low), min(a_high, b_high))


def maximum(a: Int, b: Int) -> Int:
    (a_low, a_high), (b_low, b_high) = bounds(a), bounds(b)
    return assume(select(a < b, b, a), max(a_low, b_low), max(a_high, b_high))


def clip(x: Int, low: int, high: int) -> Int:
    if isinstance(x, Word):
        return minimum(maximum(x, low), high)
    return low if x < low else high if x > high else x


def wrap(x: Int, bits: int) -> Int:
    """`x` modulo 2^bits, as a signed number."""
    half = 1 << (bits - 1)
    if not isinstance(x, Word):
        return x if -half <= x < half else (x + half) % (2 * half) - half
    return x if signed_bits(x) <= bits else step("wrap", -half, half - 1, x, detail=bits)


def assume(x: Int, low: int, high: int) -> Int:
    """`x`, which the caller has proved to lie in `low..high`. Only ints are checked."""
    if not isinstance(x, Word):
        assert low <= x <= high, f"{x} is outside {low}..{high}"
        return x
    if low <= x.low and x.high <= high:
        return x
    return step("assume", max(low, x.low), min(high, x.high), x)
