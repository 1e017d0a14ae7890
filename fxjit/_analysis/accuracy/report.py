"""What `accuracy` returns, and how it reads."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from fxjit._analysis.profile.report import place, source, tabled
from fxjit._values.format import Format


@dataclass(frozen=True)
class Output:
    format: Format
    worst: float  # the error of the greatest size, in steps and with its sign
    mean: float
    snr: float  # in dB
    ideal: Any = field(repr=False)  # float64
    errors: Any = field(repr=False)  # in steps


@dataclass(frozen=True)
class SourceLine:
    file: str
    line: int


@dataclass(frozen=True)
class LineShare(SourceLine):
    share: float  # of the squared error, that goes if this line alone is exact


@dataclass(frozen=True, repr=False)
class Report:
    outputs: Mapping[str, Output]
    diverged: SourceLine | None
    _shares: Callable[[], Iterable[LineShare]]

    @cached_property
    def lines(self) -> Sequence[LineShare]:
        """Worst first. They take a run each, so they wait until they are asked for."""
        return sorted(self._shares(), key=lambda x: -x.share)

    def __repr__(self) -> str:
        if not self.outputs:
            return "It neither returns nor changes a fixed-point value."
        outputs = (
            (name, str(x.format), f"{x.worst:,.2f}", f"{x.mean:,.2f}", f"{x.snr:.1f} dB")
            for name, x in self.outputs.items()
        )
        text = tabled([("output", "format", "worst", "mean", "snr"), *outputs], "<<>>>")
        text.append("Errors are in steps of the format.")
        if self.lines:
            lines = ((place(x), f"{x.share:.0%}", source(x)) for x in self.lines)
            text += "", *tabled([("line", "share", "source"), *lines], "<><")
        if self.diverged:
            line = self.diverged
            text += "", f"Without rounding, {place(line)} goes another way: {source(line)}"
        return "\n".join(text)
