"""What one analysis keeps track of."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from fxjit._analysis.prove.forms import Form
from fxjit._analysis.prove.memory import Buffer, Pointer
from fxjit._analysis.prove.resuming import Resumption
from fxjit._analysis.prove.values import Lean, Range, hull
from fxjit._ir.program import Line
from fxjit._ops.spec import Spec

Site = tuple[Line, Spec | None]  # with no format, of an error on ints


class TooMuchWork(Exception):
    pass


class Alarm(NamedTuple):
    """Something that may go wrong, and how to make it likely."""

    site: Site
    what: str
    is_overflow: bool
    excess: int  # how far out of its range a result can be
    lean: Lean | None
    facts: dict[Any, Range]
    is_of_many_rounds: bool = False


@dataclass
class Log:
    """A pass over a loop that proves nothing has one of its own, which is thrown away."""

    ranges: dict[Site, Range] = field(default_factory=dict)
    alarms: dict[Any, Alarm] = field(default_factory=dict)  # in the order in which they came
    accesses: list[tuple[Pointer, Range | None]] = field(
        default_factory=list
    )  # with what is stored

    def note(self, site: Site, span: Range) -> None:
        low, high = self.ranges.setdefault(site, span)
        if span[0] < low or high < span[1]:
            self.ranges[site] = hull(span, (low, high))

    def alarm(self, alarm: Alarm) -> None:
        key = alarm.site, alarm.what, alarm.is_of_many_rounds, alarm.lean and alarm.lean[0]
        if key not in self.alarms or alarm.excess > self.alarms[key].excess:
            self.alarms[key] = alarm._replace(facts=alarm.facts.copy())

    def take(self, other: "Log") -> None:
        for site, span in other.ranges.items():
            self.note(site, span)
        for alarm in other.alarms.values():
            self.alarm(alarm._replace(is_of_many_rounds=True))
        self.accesses += other.accesses


@dataclass
class Analysis:
    """An optimistic one takes it that nothing has overflowed yet. So it is right about the first
    overflow, but its ranges hold only until then."""

    allowed: frozenset[Spec]
    is_optimistic: bool
    most_work: int  # for going round by round. It gives up at some times that
    first_rounds: int = 0  # of a long loop, that are taken one by one even so
    resumption: Resumption | None = None
    work: int = 0
    has_open_loop: bool = False  # whose count is not known
    has_summed_up: bool = False
    depth: int = 0  # of the loops that are being summed up
    log: Log = field(default_factory=Log)
    written: set[Buffer] = field(default_factory=set)  # of the arguments
    thresholds: set[int] = field(default_factory=set)  # that the code compares with
    drifts: dict[int, Form] = field(default_factory=dict)  # by the symbol of what has no bound

    def spend(self, work: int) -> None:
        self.work += work
        if self.work > 3 * self.most_work:
            raise TooMuchWork
