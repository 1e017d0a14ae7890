"""Loading text and floats, and printing."""

import math
import re
import struct
import warnings
from fractions import Fraction
from functools import lru_cache

import fxref
from fuzz.machine import INT64, Compiled, compile_all
from fuzz.targets.common import (
    Case,
    Layout,
    Verdict,
    both,
    compare,
    draw_raws,
    moved,
    pythons_verdict,
)
from fxjit._ops.operation import Call
from fxjit._ops.table import OPERATIONS
from fxjit._values.loops import decimals

SECONDS_A_FORMAT = 0.2

_GRAMMAR = re.compile(r"[+-]?(\d+/\d+|(\d+\.?\d*|\.\d+)([eE](?P<exponent>[+-]?\d+))?)", re.ASCII)
_ALPHABET = "0123456789" * 4 + "00099955..--+eE/ \t,_n\xa0\u0661"


def draw(data: bytes, layout: Layout) -> Case:
    layout = moved(layout) if len(data) & 1 else layout
    (raw,) = draw_raws(data[1:], [layout])
    match data[0] % 4:
        case 0:
            return ("print", layout, ""), [raw]
        case 1:
            return ("load", layout, "".join(_ALPHABET[x % len(_ALPHABET)] for x in data[1:])), []
        case 2:  # at a tie, or a hair from it
            places = max(layout[1], 0) + 1 + data[0] // 16
            digits = (
                (2 * raw + 1) * 10**places // Fraction(2) ** (layout[1] + 1) + data[0] // 4 % 3 - 1
            )
            return ("load", layout, f"{digits}e-{places}"), []
    near_tie = (
        struct.unpack("<q", struct.pack("<d", (raw + 0.5) / 2 ** layout[1]))[0]
        + data[0] // 4 % 3
        - 1
    )
    any_bits = int.from_bytes(data[1:9], "little", signed=True)
    return ("float", layout, ""), [near_tie if data[0] < 128 else any_bits]


def check(what: tuple[str, Layout, str], numbers: list[int]) -> None:
    kind, layout, text = what
    Q, oracle = both(layout)
    if kind == "print":
        printed = str(Q.from_raw(numbers[0]))
        assert printed == oracle.text(numbers[0]), printed
        assert Q(printed).raw == numbers[0], printed
    elif kind == "float":
        (x,) = struct.unpack("<d", struct.pack("<q", *numbers))
        verdict = _loaded(oracle, Fraction(x) if math.isfinite(x) else None)
        compare(verdict, pythons_verdict(Q.from_float, [x]), _compiled(layout), numbers)
    else:
        number = _number(text)
        with warnings.catch_warnings(record=True, action="always") as warned:
            python = pythons_verdict(Q, [text])
        assert python == _loaded(oracle, number), f"{python=} {number=}"
        assert bool(warned) == bool(number and python == (0, False)), f"{warned=}"
        if parts := decimals.split(
            [text]
        ):  # the quick way for many cells, whose 0 means "not mine"
            digits = (int(x[0]) for x in parts)
            raw, _ = Call(OPERATIONS["load_decimal"], Q._spec, (0,) * 4)(*digits)
            assert not raw or python == (raw, False), f"{python=} quickly={raw}"


def _number(text: str) -> Fraction | None:
    match = _GRAMMAR.fullmatch(text.strip(" \t"))
    if match is None or re.search(r"/0+$", match[0]):
        return None
    # The text is short, so an exponent of ±500 says all that a larger one would.
    exponent = max(-500, min(int(match["exponent"] or 0), 500))
    return Fraction(re.split("[eE]", match[0])[0]) * Fraction(10) ** exponent


def _loaded(oracle: fxref.Format, number: Fraction | None) -> Verdict:
    try:
        return ValueError if number is None else (oracle.load(number), False)
    except OverflowError:
        return OverflowError


@lru_cache(16)
def _compiled(layout: Layout) -> Compiled:
    kernel = Call(OPERATIONS["load_float"], both(layout)[0]._spec, (0,)), (INT64,)
    return compile_all([kernel])[kernel]
