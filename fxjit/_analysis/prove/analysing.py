"""Analyses a kernel for all its inputs, and says which of them are the most likely to fail."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import numpy as np

from fxjit._analysis.prove.findings import Alarm, Analysis, Log, TooMuchWork
from fxjit._analysis.prove.forms import Form
from fxjit._analysis.prove.inputs import Draw, Inputs, Unknowns
from fxjit._analysis.prove.memory import Arrival, State
from fxjit._analysis.prove.reach import Reach
from fxjit._analysis.prove.resuming import NotResumed, Resumption
from fxjit._analysis.prove.summaries import Summary
from fxjit._analysis.prove.values import Path, Range, ends
from fxjit._analysis.prove.walking import Walker
from fxjit._analysis.prove.watching import OUTLINED, watching
from fxjit._numba.reading import portable
from fxjit._ops.spec import Spec

MOST_WORK = 4_000_000  # about as many steps on ints

_MOST_PARTS = 200  # of the inputs' ranges, analysed one by one
_DRIFT_DEPTH = 3


class Outcome(NamedTuple):
    analysis: Analysis
    unknowns: Unknowns
    is_complete: bool

    @property
    def alarms(self) -> list[Alarm]:
        return list(self.analysis.log.alarms.values())

    @property
    def is_safe(self) -> bool:
        return self.is_complete and not self.alarms


class Subject:
    def __init__(
        self, kernel: Any, inputs: Inputs, allowed: frozenset[Spec], forever: bool
    ) -> None:
        self.kernel, self.inputs, self.allowed, self.forever = kernel, inputs, allowed, forever
        self.arguments = inputs.own_copy()
        examples = inputs.built(self.arguments, Draw(tuple(x.lowest for x in inputs.draws)))
        with watching():
            self.translation = portable(kernel, examples, OUTLINED, "prove")

    def analysed(
        self,
        is_optimistic: bool = True,
        ranges: Sequence[Range] | None = None,
        most_work: int = MOST_WORK,
        first_rounds: int = 0,
        resumption: Resumption | None = None,
    ) -> Outcome:
        analysis = Analysis(self.allowed, is_optimistic, most_work, first_rounds, resumption)
        unknowns, walker = (
            Unknowns(self.inputs, self.arguments, ranges or self.inputs.ranges),
            Walker(analysis),
        )
        code, log = self.translation.function, analysis.log

        def call(state: State, *_: object) -> tuple[Arrival | None, list[Any]]:
            if resumption:
                resumption.begin(state)
            found = walker.call(code, state, unknowns.nodes())
            if resumption and found:
                resumption.end(found[0])
            return found and (found[0], []), []

        unknowns.nodes()  # so that what lasts from call to call is older than the loop
        with suppress(TooMuchWork), _no_collections():
            while True:
                analysis.log, analysis.depth = log, 0
                with suppress(NotResumed):
                    forever = Summary(analysis, (State(), []), [], call)
                    forever.run() if self.forever else call(State())
                    return Outcome(analysis, unknowns, True)
        analysis.log = log
        return Outcome(analysis, unknowns, False)

    def in_parts(self, whole: Outcome) -> tuple[Log | None, list[Outcome]]:
        """Halves the ranges of single inputs until each part is safe. It gives what all those have
        found; or else None, and the last parts that were not safe."""
        log, unsafe, pending = Log(), [whole], [whole]
        work, draws = whole.analysis.work, self.inputs.draws
        for _ in range(_MOST_PARTS // 2):
            if not pending:
                return log, []
            ranges = list(pending.pop().unknowns.ranges)
            shares = [
                ((high - low) / (x.highest - x.lowest), -n)
                for n, (x, (low, high)) in enumerate(zip(draws, ranges, strict=True))
                if x.size == 1 and low < high
            ]
            if self.forever or not shares or work + 2 * whole.analysis.work > MOST_WORK:
                break
            low, high = ranges[n := -max(shares)[1]]
            for ranges[n] in (low, (low + high) // 2), ((low + high) // 2 + 1, high):
                work += (part := self.analysed(ranges=list(ranges))).analysis.work
                if part.is_safe:
                    log.take(part.analysis.log)
                else:
                    pending.append(part)
                    unsafe.append(part)
            pending[-2:] = sorted(
                pending[-2:], key=lambda x: max((y.excess for y in x.alarms), default=0)
            )
        return None, unsafe[::-1][:20]


@contextmanager
def _no_collections() -> Iterator[None]:
    """An analysis makes no cycles, but so many objects that looking for them doubles its time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def worst_calls(outcome: Outcome) -> Iterator[list[Draw]]:
    """For each alarm, the draws of one call; or of several, if a recurrence leads up to it."""
    for alarm in sorted(outcome.alarms, key=lambda x: not x.is_overflow):
        sign, form = alarm.lean or (1, None)
        before = []
        for reach in (x for x in (form.regions if form else ()) if isinstance(x, Reach)):
            assert form
            places, weights = form.part(reach.first, reach.count)
            noises = reach.recurrence.noises.tolist()
            columns = [n for n, x in enumerate(noises) if x in outcome.unknowns.slots]
            if len(places) and columns:
                rows = reach.worst_noises(places, sign * weights)[:, columns]
                kinds, order = np.unique(rows, axis=0, return_inverse=True)
                draws = [
                    _draw(outcome, dict(zip((noises[n] for n in columns), x, strict=True)), {}, 0)
                    for x in kinds
                ]
                before = [draws[n] for n in order.ravel()]
        leans = _leans(outcome.analysis, sign, form)
        yield from ([*before, _draw(outcome, leans, alarm.facts, rest)] for rest in (0, 1, -1))


def _leans(analysis: Analysis, sign: float, form: Form | None, depth: int = 0) -> dict[int, float]:
    """Which way each symbol should go, also by way of what drifts."""
    if form is None:
        return {}
    found = own = dict(zip(form.symbols.tolist(), (sign * form.weights).tolist(), strict=True))
    for symbol in own.keys() & analysis.drifts.keys() if depth < _DRIFT_DEPTH else ():
        found = _leans(analysis, np.sign(own[symbol]), analysis.drifts[symbol], depth + 1) | found
    return found


def _draw(outcome: Outcome, leans: dict[int, float], facts: Any, rest: int) -> Draw:
    """What does not lean goes to that end, or with 0 as near to zero as it can."""

    def picked(span: Range, lean: float) -> int:
        return span[int(lean > 0)] if lean else min(max(0, span[0]), span[1])

    path, special = Path(facts), {}
    for symbol, (slot, x) in outcome.unknowns.slots.items():
        if leans.get(symbol) or path.seen(x) is not x:
            special[slot] = picked(ends(path.seen(x)), leans.get(symbol) or rest)
    return Draw(tuple(picked(x, rest) for x in outcome.unknowns.ranges), special)
