"""The accurate path: a sine, a power of 2 and a logarithm, each from one long polynomial.

Why so many bits: among the 2^n arguments of a function, the one nearest to a tie is to be expected
about 2^-n ulp from it, and a result has up to the format's bits of its own. Ties of a series' first
terms, such as atan(ulp / 2), lie 2^-(3 × frac_bits + 5) away; with one operand, none is nearer than
the 2^-(2 × frac_bits + 5) of a cosine.

Nothing that is multiplied is negative, and for formats of up to 32 bits all of it fits in three or
four words of 32.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import count, takewhile

from fxjit._ir import Int, Table, assume, iterate, minimum, negate_if, select, wrap
from fxjit._ops.functions import series
from fxjit._ops.functions.polynomials import chebyshev
from fxjit._ops.rounding import shift_rounded
from fxjit._ops.spec import Spec

Terms = Callable[[int], Iterator[int]]  # the sizes of a series' coefficients, times 2^bits

_GUARD = 24
_POWER_BITS, _LOG_BITS, _RECIPROCAL_BITS = 4, 5, 12
_STRETCH = (1 << _LOG_BITS) - 1


def precision(spec: Spec, operands: int = 1) -> int:
    """In fraction bits."""
    bits = spec.signed_bits
    return (94, 124)[operands - 1] if bits <= 33 else (2 + operands) * bits + 24


def rounded(spec: Spec, x: Int, bits: int) -> Int:
    return shift_rounded(x, bits - spec.frac_bits, "half_up")


def sin(quarters: Int, bits: int) -> Int:
    """Of so many quarter turns. It is within 6 units, and never beyond ±1."""
    one, rest = 1 << bits, wrap(quarters, bits)
    quadrant, u = (quarters - rest) >> bits, abs(rest) << 1
    is_cosine = quadrant & 1
    total = _sum((_sine_terms, _cosine_terms), -1, bits, u * u >> bits, is_cosine)
    size = select(is_cosine, minimum(total, one), total * u >> bits)
    return negate_if((quadrant >> 1 & 1) ^ select(is_cosine, 0, rest < 0), size)


def sin_cos(quarters: Int, bits: int) -> Sequence[Int]:
    """In a loop, which halves the code."""

    def advance(_: Int, angle: Int, earlier: Int, later: Int) -> Sequence[Int]:
        return wrap(angle + (1 << bits), bits + 2), later, sin(angle, bits)

    return iterate(2, advance, [wrap(quarters, bits + 2), 0, 0], bits + 2)[1:]


def exp2(x: Int, bits: int) -> Int:
    """For x from 0 to below 1; within 11 units."""
    (power,), z = _powers(bits)[x >> bits - _POWER_BITS], x << _POWER_BITS & (1 << bits) - 1
    return power * _sum((_power_terms,), 1, bits, z) >> bits


def log2(x: Int, x_bits: int, bits: int) -> Int:
    """Of 1 + x, where x is from 0 to below 1 and has `x_bits` fraction bits; within 6 units.

    A product with a short reciprocal brings that to 1 + z / 31, exactly."""
    reciprocal, log = _reciprocals(bits)[x >> x_bits - _LOG_BITS]
    z_bits = x_bits + _RECIPROCAL_BITS
    z = assume(((x + (1 << x_bits)) * reciprocal - (1 << z_bits)) * _STRETCH, 0, 1 << z_bits)
    return log + (z * _sum((_log_terms,), -1, bits, z << bits - z_bits) >> z_bits)


def _sum(choices: tuple[Terms, ...], sign: int, bits: int, z: Int, choice: Int = 0) -> Int:
    """A series in sign × z, for z from 0 to 1; within 4 units. Horner's rule runs on z / 2, so that
    each step halves the error of those before it."""
    firsts, table = _coefficients(choices, sign, bits)
    steps, most = len(table.rows) // len(choices), (2 << bits) - 1

    def advance(i: Int, total: Int, z: Int, choice: Int) -> Sequence[Int]:
        (coefficient,) = table[assume(choice, 0, len(choices) - 1) * steps + i]
        product = (total & most) * (z & most) >> bits + 1  # whose upper limbs are plainly 0
        return (
            assume(coefficient + product if sign > 0 else coefficient - product, 0, most),
            z,
            choice,
        )

    state = select(choice, firsts[-1], firsts[0]), z, choice
    return assume(iterate(steps, advance, state, bits + 2)[0], 0, most)


@cache
def _coefficients(choices: tuple[Terms, ...], sign: int, bits: int) -> tuple[list[int], Table]:
    """The highest of each series, and then all the others, from the highest down."""
    rows = [_economised(list(takewhile(bool, x(bits + _GUARD))), sign) for x in choices]
    length, half = max(map(len, rows)), 1 << _GUARD - 1
    rows = [
        [(a << k) + half >> _GUARD for k, a in enumerate(x)] + [0] * (length - len(x)) for x in rows
    ]
    return [x[-1] for x in rows], Table([[a] for x in rows for a in x[-2::-1]])


def _economised(sizes: list[int], sign: int) -> list[int]:
    """With fewer terms, by Chebyshev's polynomials on 0 to 1. That loses under 1 unit."""
    terms, dropped = [a * sign**k for k, a in enumerate(sizes)], 1 << _GUARD - 8
    while (dropped := dropped + len(terms) + (abs(terms[-1]) >> 2 * len(terms) - 3)) < 1 << _GUARD:
        *lower, top = chebyshev(2 * len(terms) - 2)[::2]
        terms = [a - terms[-1] * c // top for a, c in zip(terms, lower, strict=False)]
    return list(map(abs, terms))


def _exponential_terms(x: int, bits: int) -> Iterator[int]:
    term = 1 << bits
    for k in count(1):
        yield term
        term = term * x // k >> bits


def _sine_terms(bits: int) -> Iterator[int]:
    """sin(u π/4) / u, in u²"""
    return (x for k, x in enumerate(_exponential_terms(series.pi(bits - 2), bits)) if k & 1)


def _cosine_terms(bits: int) -> Iterator[int]:
    """cos(u π/4), in u²"""
    return (x for k, x in enumerate(_exponential_terms(series.pi(bits - 2), bits)) if not k & 1)


def _power_terms(bits: int) -> Iterator[int]:
    """2^(z / 16)"""
    return _exponential_terms(series.ln2(bits - _POWER_BITS), bits)


def _log_terms(bits: int) -> Iterator[int]:
    """log2(1 + z / 31) / z"""
    return (series.one_over_ln2(bits) // (k * _STRETCH**k) for k in count(1))


@cache
def _powers(bits: int) -> Table:
    fine = bits + _GUARD
    exponents = (series.ln2(fine) * k >> _POWER_BITS for k in range(1 << _POWER_BITS))
    return Table([[(series.exp(x, fine) >> _GUARD - 1) + 1 >> 1] for x in exponents])


@cache
def _reciprocals(bits: int) -> Table:
    """Each is rounded up, and comes with the logarithm of its own reciprocal."""
    fine, one, rows = bits + _GUARD, 1 << _RECIPROCAL_BITS, []
    for k in range(1 << _LOG_BITS, 2 << _LOG_BITS):
        reciprocal = -(-one * (1 << _LOG_BITS) // k)
        log = series.atanh(one - reciprocal, one + reciprocal, fine + 1) * series.one_over_ln2(fine)
        rows.append([reciprocal, (log >> fine + _GUARD - 1) + 1 >> 1])
    return Table(rows)
