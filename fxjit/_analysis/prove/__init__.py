"""`fxjit.testing.prove`: that a kernel cannot overflow or raise, whatever its inputs.

The kernel's IR runs on what is known of each number, along all paths at once. Only if that leaves
a doubt do real runs look for a counterexample.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import chain, islice
from typing import Any

from fxjit._analysis.check.checker import specs_of
from fxjit._analysis.prove import proof
from fxjit._analysis.prove.analysing import MOST_WORK, Outcome, Subject, worst_calls
from fxjit._analysis.prove.inputs import Draw, Inputs
from fxjit._analysis.prove.proof import Proof
from fxjit._analysis.prove.resuming import Resumption
from fxjit._analysis.prove.trials import MOST_CALLS, Failure, Trials
from fxjit._ops.spec import Spec
from fxjit._values.format import Format

_FIRST_ROUNDS = 2048
_MOST_HINTS = 60


def prove(
    kernel: Callable[..., Any],
    *strategies: Any,
    allow_overflow: Collection[Format] | Format = (),
    forever: bool = False,
) -> Proof:
    """Whether portable code can overflow, raise or index out of range, for any input at all.

    A strategy is `values`, `arrays` or `vectors`; or Hypothesis's `integers`, `booleans` or NumPy
    arrays of those. It may stand inside a tuple.
    Any other argument stands for itself, and is never changed. With `forever`, a copy of those
    keeps what the kernel writes, through any number of calls on new draws.

    The `verdict` is "safe", which is never wrong; "fails", with a `counterexample`; or "unknown".
    """
    subject = Subject(kernel, Inputs(strategies), specs_of(allow_overflow, kernel), bool(forever))
    whole = subject.analysed()
    if subject.forever and not whole.is_safe and whole.analysis.has_open_loop:
        resumed = subject.analysed(resumption=Resumption())
        whole = resumed if resumed.is_safe else whole
    if subject.forever and whole.is_safe and not whole.unknowns.may_be_written(whole.analysis):
        raise ValueError(
            "forever=True follows what a kernel writes to its arguments, and this one writes to "
            "none: keep its state in an array or a struct, and pass that"
        )
    if whole.is_safe:
        return proof.safe(whole.analysis.log, subject.forever)
    log, parts = subject.in_parts(whole)
    if log:
        return proof.safe(log, subject.forever)
    failure = _counterexample(subject, whole, parts)
    can_overflow = any(x.is_overflow for x in whole.alarms) and whole.is_complete
    sound = subject.analysed(is_optimistic=False) if can_overflow else whole
    return proof.not_safe(whole, sound, failure, subject.forever)


def worst_inputs(
    kernel: Any, strategies: Sequence[Any], allowed: frozenset[Spec], effort: float = 1
) -> Iterator[tuple[Any, ...]]:
    """For a fuzzer to try first. There are none unless `prove` can read it all."""
    try:
        subject = Subject(kernel, Inputs(strategies), allowed, False)
    except (TypeError, ValueError):
        return
    most_work = int(MOST_WORK * min(max(effort, 0.25), 1))  # as these are its best guesses
    runs = _worst_runs(subject, subject.analysed(most_work=most_work), [], most_work)
    for (draw,) in islice((x for x in runs if len(x) == 1), _MOST_HINTS):
        yield subject.inputs.built(subject.inputs.own_copy(), draw)


def _worst_runs(
    subject: Subject, whole: Outcome, parts: Sequence[Outcome], most_work: int = MOST_WORK
) -> Iterator[list[Draw]]:
    yield from chain.from_iterable(map(worst_calls, [whole, *parts]))
    if not whole.is_safe and whole.analysis.has_summed_up and not subject.forever:
        yield from worst_calls(
            subject.analysed(most_work=most_work // 2, first_rounds=_FIRST_ROUNDS)
        )


def _counterexample(subject: Subject, whole: Outcome, parts: Sequence[Outcome]) -> Failure | None:
    trials = Trials(subject)
    failure = trials.first_failure(_worst_runs(subject, whole, parts))
    if subject.forever and not failure:
        steady = [x for x in worst_calls(whole) if len(x) == 1][::3]
        failure = trials.first_failure(steady[:2], MOST_CALLS)
    return failure or trials.blind_search()
