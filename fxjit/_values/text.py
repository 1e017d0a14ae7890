"""Decimal text to exact numbers and back, with no float on the way."""

import re
import reprlib
import unicodedata
from decimal import ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal, localcontext

from fxjit._ops.decimals import nearest_raw as nearest_raw
from fxjit._ops.decimals import number_of as number_of
from fxjit._ops.decimals import shortest as shortest

MAX_LENGTH = 1000

_NUMBER = re.compile(r"([+-]?)(?:(\d+)/(\d+)|(?=\.?\d)(\d*)\.?(\d*)(?:[eE]([+-]?\d+))?)", re.ASCII)
_SPACES = " \t\n\r\f\v"

# Every format's values and ties are below 10^29 and have at most 97 decimals.
_TOO_LARGE = 29
_DECIMALS = 97

_quoting = reprlib.Repr()
_quoting.maxstring = _quoting.maxother = 60
quote = _quoting.repr


def parse(text: str) -> tuple[int, int]:
    """A numerator and a positive denominator that load as the text does, in every format."""
    bare = text.strip(_SPACES)
    if len(bare) > MAX_LENGTH:
        raise ValueError(f"{quote(text)} is longer than {MAX_LENGTH:,} characters")
    match = _NUMBER.fullmatch(bare)
    if match is None:
        raise ValueError(f"{quote(text)} {_fault(bare)}")
    sign, numerator, denominator, whole, decimals, exponent = match.groups()
    if denominator:
        if int(denominator) == 0:
            raise ValueError(f"{quote(text)} has a zero denominator")
        return int(sign + numerator), int(denominator)
    digits = int(sign + whole + decimals)
    scale = int(exponent or 0) - len(decimals)
    scale = max(-len(bare) - _DECIMALS, min(scale, _TOO_LARGE))
    return (digits * 10**scale, 1) if scale >= 0 else (digits, 10**-scale)


def _fault(text: str) -> str:
    if not text:
        return "is empty: a number is missing"
    if "\ufeff" in text or text.startswith("\xef\xbb\xbf"):
        return 'has a byte-order mark: read its file with encoding="utf-8-sig"'
    if re.fullmatch(r"[+-]?0[xX][\da-fA-F_]+", text):
        return "is hexadecimal: for the raw bits, write Q.from_raw(int(text, 16))"
    if re.fullmatch(r"[+-]?[\d.]*,[\d.,]+([eE][+-]?\d+)?", text):
        return "has a comma: write a decimal point, as in '1.5', and nothing between thousands"
    if strange := next((x for x in text if not (x.isascii() and x.isprintable())), None):
        name = f"U+{ord(strange):04X} {unicodedata.name(strange, '')}".rstrip()
        is_dash = strange == "\N{MINUS SIGN}" or unicodedata.category(strange) == "Pd"
        return f"has {name}: " + ("write the ASCII '-'" if is_dash else "a number is plain ASCII")
    return "is not a number like '-1.5', '2e-3' or '1/3'"


def decimal_ratio(number: Decimal) -> tuple[int, int]:
    """As `parse`, for a finite Decimal, whose own exact ratio can take minutes."""
    if number and number.adjusted() >= _TOO_LARGE:
        return (-1 if number.is_signed() else 1) * 10**_TOO_LARGE, 1
    context = Context(_TOO_LARGE + _DECIMALS + 1, ROUND_FLOOR, -999, 999, traps=[])
    return number.quantize(Decimal(f"1e-{_DECIMALS}"), context=context).as_integer_ratio()


def formatted(raw: int, frac_bits: int, spec: str) -> str:
    """`format()`, as for a float: the exact value is rounded once, with ties to even."""
    precision, kind = re.search(r"(\.\d+)?([eEfFgGn%])?\Z", spec).groups()  # type: ignore[union-attr]
    if not precision and not kind:
        return format(Decimal(shortest(raw, frac_bits)), spec + "f")
    if not precision:
        spec = f"{spec[:-1]}.6{kind}"
    if frac_bits < 0:
        raw, frac_bits = raw << -frac_bits, 0
    with localcontext(rounding=ROUND_HALF_EVEN):
        return format(Decimal(f"{raw * 5**frac_bits}e-{frac_bits}"), spec)
