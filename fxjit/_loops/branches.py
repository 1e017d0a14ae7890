"""Which of the user's branches each word of a loop is under, and when it can be worked out."""

from collections.abc import Iterator, Sequence

from fxjit._ir.flow import defined_in
from fxjit._ir.listing import Condition, guards_of, implied
from fxjit._ir.program import Loop, Statement, words_in
from fxjit._ir.word import Int, Word, cone
from fxjit._loops.iterations import Iterations

_NOTHING = 1, ()


class Branches:
    """For statements that run in the order of `body`. A *time* is the position of one, or of the
    end of a loop's body."""

    def __init__(self, iterations: Iterations, body: Sequence[Statement]) -> None:
        self.ready: dict[Word, int] = {}  # after which it can have its value
        self.due: dict[Word, int] = {}  # at which it must
        needs: dict[Word, frozenset[Condition]] = {}
        moments = [*_moments(body), (_NOTHING, [], words_in([x.next for x in iterations.carried]))]
        moments += [((x.mask, x.values), [], []) for x in iterations.appends]
        for time, ((mask, masked), defined, others) in enumerate(moments, 1):
            self.ready |= dict.fromkeys(defined, time)
            under = frozenset(implied(mask, True))
            uses = [(x, under) for x in words_in(masked)]
            for word, conditions in uses + [(x, frozenset()) for x in words_in(mask, others)]:
                needs[word] = needs.get(word, conditions) & conditions
                self.due.setdefault(word, time)
        self.roots, self.words = set(needs), cone(needs)
        self.guards, self.users = guards_of(self.words, needs), dict[Word, list[Word]]()
        for word in self.words:
            operands = words_in(word.operands)
            self.ready.setdefault(word, max(map(self.ready.__getitem__, operands), default=0))
            for x in operands:
                self.users.setdefault(x, []).append(word)
        for word in reversed(self.words):
            dues = [self.due[x] for x in self.users.get(word, ())]
            self.due[word] = min([*dues, self.due.get(word, len(moments))])
        self.tests = {
            x
            for test in iterations.branches
            for holds in (True, False)
            for x in implied(test, holds)
        }

    def are_over(self, word: Word) -> bool:
        return not self.tests.isdisjoint(self.guards.get(word, ()))


def _moments(
    body: Sequence[Statement],
) -> Iterator[tuple[tuple[Int, object], list[Word], list[Word]]]:
    """For each time: a mask with what is needed under it, what gets a value, and what else is
    needed."""
    for x in body:
        if isinstance(x, Loop):
            yield (
                _NOTHING,
                [y.word for y in x.carried],
                words_in(x.mask, x.most, [y.first for y in x.carried]),
            )
            yield from _moments(x.body)
            yield (
                _NOTHING,
                [y.last for y in x.carried],
                words_in(x.again, [y.next for y in x.carried]),
            )
        else:
            parts = [getattr(x, name, ()) for name in ("place", "values", "operands")]
            yield (x.mask, parts), defined_in([x]), []
