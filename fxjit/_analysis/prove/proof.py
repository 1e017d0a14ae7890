"""What `prove` returns, and how it reads."""

import re
import reprlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Literal

from fxjit._analysis.profile.report import format_of, place, source, tabled
from fxjit._analysis.prove.analysing import Outcome
from fxjit._analysis.prove.findings import Alarm, Log, Site
from fxjit._analysis.prove.operations import ANYTHING
from fxjit._analysis.prove.trials import Failure
from fxjit._analysis.prove.values import Range
from fxjit._ir.node import signed_bits
from fxjit._ops.decimals import number_of
from fxjit._ops.spec import Spec
from fxjit._values.format import Format

Verdict = Literal["safe", "fails", "unknown"]

_HEADINGS = "line", "format", "verdict", "low", "high", "source"


@dataclass(frozen=True)
class LineProof:
    file: str
    line: int
    format: Format | None  # None where only an error on ints is in question
    verdict: Verdict
    low: Fraction | None  # rounded, but before any overflow
    high: Fraction | None


@dataclass(frozen=True, repr=False)
class Proof:
    verdict: Verdict
    lines: Sequence[LineProof]  # in source order
    counterexample: Any
    _advice: Sequence[str]

    def __bool__(self) -> bool:
        return self.verdict == "safe"

    def __repr__(self) -> str:
        table = tabled([_HEADINGS, *map(_cells, self.lines)], "<<<>><") if self.lines else []
        return "\n".join([*table, *[""] * bool(table), *self._advice])


def _cells(x: LineProof) -> tuple[str, ...]:
    ends = ("?" if y is None else f"{float(y):.6g}" for y in (x.low, x.high))
    return place(x), str(x.format or ""), x.verdict, *ends, source(x)


def safe(log: Log, forever: bool) -> Proof:
    calls = "in any number of calls" if forever else "for any input"
    lines = _lines(log.ranges, {}, "safe")
    return Proof("safe", lines, None, [f"safe: nothing can overflow or raise, {calls}."])


def not_safe(optimistic: Outcome, sound: Outcome, failure: Failure | None, forever: bool) -> Proof:
    """The ranges are those of the `sound` analysis, which hold after an overflow too."""
    alarms = optimistic.alarms + sound.alarms
    verdicts: dict[Site, Verdict] = {x.site: "unknown" for x in alarms}
    ranges = (
        dict.fromkeys(optimistic.analysis.log.ranges, ANYTHING) if not sound.is_complete else {}
    )
    ranges = ranges or sound.analysis.log.ranges
    usual: Verdict = "safe" if sound.is_complete else "unknown"
    if not sound.is_complete:
        ranges = dict.fromkeys(ranges, ANYTHING)
    if failure is None:
        return Proof(
            "unknown", _lines(ranges, verdicts, usual), None, list(_unknown(optimistic, forever))
        )
    site = _site_of(failure, alarms)
    lines = _lines(ranges, verdicts | ({site: "fails"} if site else {}), usual)
    where = place(_line(site, None, usual)) if site else "it"
    shown = reprlib.Repr()
    shown.maxother = 100
    if forever:
        when = f"in call {len(failure.counterexample):,} of those in `counterexample`"
    else:
        arguments = (" ".join(shown.repr(x).split()) for x in failure.counterexample)
        when = f"on the arguments ({', '.join(arguments)})"
    advice = [f"fails: {where} {failure.what}, {when}."]
    advice += [
        y
        for x in optimistic.alarms
        if x.site == site and x.is_overflow
        for y in _remedy(optimistic, x, forever)
    ][:1]
    return Proof("fails", lines, failure.counterexample, advice)


def _site_of(failure: Failure, alarms: Sequence[Alarm]) -> Site | None:
    """An error without a message does not tell its line."""
    if failure.line and failure.spec:
        return failure.line, failure.spec
    there = (x.site for x in alarms if x.site[0] == failure.line and not x.is_overflow)
    alike = (x.site for x in alarms if not failure.line and failure.kind.__name__ in x.what)
    return next(there, None) or next(alike, None) or (failure.line and (failure.line, None))


def _lines(
    ranges: dict[Site, Range], verdicts: dict[Site, Verdict], usual: Verdict
) -> list[LineProof]:
    lines = (_line(x, ranges.get(x), verdicts.get(x, usual)) for x in {*ranges, *verdicts})
    return sorted(lines, key=lambda x: (x.file, x.line, str(x.format)))


def _line(site: Site, span: Range | None, verdict: Verdict) -> LineProof:
    line, spec = site
    low, high = (
        number_of(x, spec.frac_bits) if spec and ANYTHING[0] < x < ANYTHING[1] else None
        for x in span or ANYTHING
    )
    return LineProof(*line, format_of(spec) if spec else None, verdict, low, high)


def _unknown(outcome: Outcome, forever: bool) -> Iterator[str]:
    if not outcome.is_complete:
        yield "unknown: it is too much work to analyse. Prove its parts, or shorten its loops."
    else:
        first = outcome.alarms[0]
        line = _line(first.site, None, "unknown")
        yield f"unknown: {place(line)} may {first.what}, but no run was found in which it does."
        yield f"    {source(line)}"
        yield from _remedy(outcome, first, forever)


def _remedy(outcome: Outcome, alarm: Alarm, forever: bool) -> Iterator[str]:
    text, spec = source(_line(alarm.site, None, "unknown")), alarm.site[1]
    target = re.match(r"([\w.\[\],: ]+?) *[-+*/]?=(?!=)", text)
    name = f"`{target[1]}`" if target else "The result"
    drifts = alarm.lean and outcome.analysis.drifts.keys() & alarm.lean[1].symbols.tolist()
    if not (alarm.is_overflow and spec):
        yield "A test, a clamp or a narrower input would rule that out."
    elif drifts:
        when = "from call to call" if forever else "from round to round"
        yield f"{name} has no bound: it may build up {when}. A clamp or a decay would give it one."
    else:
        span = outcome.analysis.log.ranges[alarm.site]
        size = f"{max(map(abs, span)) / 2**spec.frac_bits:.6g}"
        bits = max(map(signed_bits, span)) - spec.frac_bits
        known = (
            "has no bound"
            if set(span) & set(ANYTHING)
            else f"has no bound below {size}, which needs {bits} integer bits"
        )
        wider = "" if _has_unbounded_input(outcome, spec) else ", a wider format"
        yield f"{name} {known}. A clamp{wider} or a narrower input would make it fit."


def _has_unbounded_input(outcome: Outcome, spec: Spec) -> bool:
    """Then the bound is only the format's own limit, and would grow with the format."""
    draws = outcome.unknowns.inputs.draws
    return any((x.lowest, x.highest) == (spec.min, spec.max) for x in draws)
