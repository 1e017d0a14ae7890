"""Constants and table entries, by power series on ints.

Each result is the real number times 2^bits, to within 1 unit.
"""

from functools import cache

_GUARD = 24  # a series has far fewer than 2^20 terms, each off by a unit or two


def _rounded(x: int) -> int:
    return (x + (1 << (_GUARD - 1))) >> _GUARD


def atan(numerator: int, denominator: int, bits: int) -> int:
    """Of a ratio from 0 to 1. Euler's series, which gains at least a bit a term."""
    square, hypotenuse = numerator**2, numerator**2 + denominator**2
    term, total, n = (numerator * denominator << (bits + _GUARD)) // hypotenuse, 0, 0
    while term:
        total, n = total + term, n + 2
        term = term * n * square // ((n + 1) * hypotenuse)
    return _rounded(total)


def atanh(numerator: int, denominator: int, bits: int) -> int:
    """Of a ratio from 0 to 1/2."""
    power, total, n = (numerator << (bits + _GUARD)) // denominator, 0, 1
    while power:
        total, n = total + power // n, n + 2
        power = power * numerator**2 // denominator**2
    return _rounded(total)


def _exponential_terms(x: int, bits: int) -> list[int]:
    terms = [1 << (bits + _GUARD)]
    while terms[-1]:
        terms.append(terms[-1] * x // len(terms) >> bits)
    return terms


def exp(x: int, bits: int) -> int:
    """Of x / 2^bits, from 0 to 2."""
    return _rounded(sum(_exponential_terms(x, bits)))


def sin_cos(x: int, bits: int) -> tuple[int, int]:
    """Of x / 2^bits, from 0 to 2π."""
    terms = _exponential_terms(x, bits)
    quarters = [sum(terms[n::4]) for n in range(4)]
    return _rounded(quarters[1] - quarters[3]), _rounded(quarters[0] - quarters[2])


@cache
def pi(bits: int) -> int:
    return atan(1, 1, bits + 2)


@cache
def ln2(bits: int) -> int:
    return atanh(1, 3, bits + 1)


@cache
def one_over_pi(bits: int) -> int:
    return _rounded((1 << 2 * (bits + _GUARD)) // pi(bits + _GUARD))


@cache
def one_over_ln10(bits: int) -> int:
    ln10 = 3 * ln2(bits + _GUARD) + atanh(1, 9, bits + _GUARD + 1)
    return _rounded((1 << 2 * (bits + _GUARD)) // ln10)


@cache
def log10_of_two(bits: int) -> int:
    return _rounded(ln2(bits + _GUARD) * one_over_ln10(bits + _GUARD) >> bits + _GUARD)


@cache
def one_over_ln2(bits: int) -> int:
    return _rounded((1 << 2 * (bits + _GUARD)) // ln2(bits + _GUARD))
