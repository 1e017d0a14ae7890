"""What `profile` returns, and how it reads."""

import linecache
import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

from fxjit._analysis.profile.tallies import Tally
from fxjit._ir import signed_bits
from fxjit._ir.program import Line
from fxjit._ops.decimals import number_of
from fxjit._ops.spec import Spec
from fxjit._values.format import Format
from fxjit._values.sizing import fit_format

_FEW_BITS = 10  # of a result, below which rounding is a thousandth of it or more
_HEADINGS = "line", "format", "count", "low", "high", "int_bits", "overflowed", "vanished", "source"


@dataclass(frozen=True)
class LineReport:
    file: str
    line: int
    format: Format
    count: int
    low: Fraction  # rounded, but before any overflow
    high: Fraction
    int_bits: int  # the fewest that hold both
    overflowed: int
    vanished: int  # results that were not zero, and rounded to zero


def format_of(spec: Spec) -> Format:
    return Format(
        spec.int_bits,
        spec.frac_bits,
        rounding=spec.rounding,
        overflow=spec.overflow,
        signed=spec.signed,
    )


def line_report(line: Line, spec: Spec, tally: Tally) -> LineReport:
    format = format_of(spec)
    has_sign = spec.signed or tally.low < 0
    bits = max(signed_bits(tally.low), signed_bits(tally.high)) - (not has_sign)
    ends = number_of(tally.low, spec.frac_bits), number_of(tally.high, spec.frac_bits)
    int_bits = bits - spec.frac_bits
    if spec.has_point_inside:
        int_bits = max(int_bits, int(has_sign))
    return LineReport(*line, format, tally.count, *ends, int_bits, tally.overflowed, tally.vanished)


def is_finding(line: LineReport) -> bool:
    return line.overflowed > 0 and line.format.overflow != "modular"


def bits_used(line: LineReport) -> int:
    """By its largest result, without the sign."""
    return int(max(-line.low, line.high) / number_of(1, line.format.frac_bits)).bit_length()


def source(line: Any) -> str:
    return linecache.getline(line.file, line.line).strip()


def place(line: Any) -> str:
    return f"{os.path.basename(line.file)}:{line.line}"


class Operand(NamedTuple):
    """An extreme of those that operations took, such as a constant or an argument."""

    value: Fraction
    is_modular: bool


@dataclass(frozen=True, repr=False)
class Report:
    result: Any
    lines: Sequence[LineReport]  # in source order
    _name: str
    _operands: Sequence[Operand] = ()

    def suggest(self, bits: int) -> Format:
        """The format of that width with the most fraction bits that holds every result, and every
        value that went into one."""
        if not self.lines:
            raise ValueError(str(self))
        values = [end for x in self.lines for end in (x.low, x.high)]
        values += (x.value for x in self._operands)
        return fit_format(min(values), max(values), bits=bits)

    def __repr__(self) -> str:
        if not self.lines:
            return f"{self._name} computed nothing in fixed point"
        rows = [_HEADINGS, *map(_cells, sorted(self.lines, key=_badness, reverse=True))]
        return "\n".join([*tabled(rows, "<<>>>>>><"), "", *advice(self)])


def tabled(rows: Sequence[Sequence[str]], aligns: str) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map("{:{}{}}".format, row, aligns, widths)).rstrip() for row in rows]


def _cells(x: LineReport) -> tuple[str, ...]:
    figures = f"{x.count:,}", f"{float(x.low):.6g}", f"{float(x.high):.6g}", str(x.int_bits)
    return place(x), str(x.format), *figures, f"{x.overflowed:,}", f"{x.vanished:,}", source(x)


def _fewest_bits(line: LineReport) -> int:
    """Of its smallest result. If its results pass through zero, only the largest tells anything."""
    smallest = max(line.low, -line.high) / number_of(1, line.format.frac_bits)
    return int(smallest).bit_length() if smallest > 0 else bits_used(line)


def _loss(line: LineReport) -> float:
    """Roughly the share of a result that rounding takes, where that is worth a word."""
    is_coarse = line.format.frac_bits > _FEW_BITS > _fewest_bits(line) > 0
    return max(line.vanished / line.count, is_coarse * 0.5 ** _fewest_bits(line))


def _badness(line: LineReport) -> tuple[float, ...]:
    excess = line.int_bits - line.format.int_bits
    return is_finding(line) * excess, _loss(line), excess


def _remedy(text: str) -> str:
    if "/" in text and "*" not in text:
        return "Keep the divisor away from zero, or divide in a wider format."
    first = "Divide before you multiply, or keep" if "/" in text else "Keep"
    return f"{first} the result in a wider format with W.mul or W.dot."


def advice(report: Report) -> Iterator[str]:
    worst_first = sorted(report.lines, key=_badness, reverse=True)
    overflowing = next(filter(is_finding, worst_first), None)
    coarse = max(filter(_loss, worst_first), key=_loss, default=None)
    if overflowing:
        yield (
            f"{place(overflowing)} needs {overflowing.int_bits} integer bits, and has "
            f"{overflowing.format.int_bits}. {_remedy(source(overflowing))}"
        )
        yield "What follows an overflow starts from wrong numbers, so then profile again."
    if coarse:
        loss = (
            f"rounds {coarse.vanished:,} of {coarse.count:,} results to zero"
            if coarse.vanished
            else f"has results of only {_fewest_bits(coarse)} bits"
        )
        yield f"{place(coarse)} {loss}. If those matter, use more fraction bits or smaller units."
    if not (overflowing or coarse):
        yield "No result vanished, and none overflowed that was not meant to."
    lines = [x for x in report.lines if x.format.overflow != "modular"] or report.lines
    is_modular = lines[0].format.overflow == "modular"
    operands = [x.value for x in report._operands if is_modular or not x.is_modular]
    needed = 1 + max(
        [x.int_bits + (x.low >= 0 and not x.format.signed) for x in lines]
        + [signed_bits(math.floor(x)) for x in operands]
    )
    choices = [f"Q{needed}.{bits - needed}" for bits in (32, 64) if needed <= bits]
    yield (
        f"One format for all of it, with a bit to spare: {' or '.join(choices)}."
        if choices
        else "No one format holds every value: change the units."
    )
