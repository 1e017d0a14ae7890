"""Which words depend on which."""

from collections.abc import Callable, Iterable, Sequence

from fxjit._ir.lanes import LANE
from fxjit._ir.program import Lanes, Load, Loop, Statement, nested, words_in
from fxjit._ir.word import Int, Op, Word, cone


def dependents(
    seeds: Iterable[Word],
    body: Sequence[Statement],
    *more: object,
    passes_on: Callable[[Word], bool] = lambda word: True,
    masks_matter: bool = True,
) -> set[Word]:
    """The seeds, and each word in `body` and `more` whose value they can change."""
    sources: dict[Word, Sequence[Int]] = {}
    for statement in nested(body):
        if isinstance(statement, Load):
            sources[statement.word] = words_in(statement.place, masks_matter and statement.mask)
        elif isinstance(statement, Lanes):
            sources |= dict.fromkeys(statement.results, (statement.mask, *statement.arguments))
        elif isinstance(statement, Loop):
            for x in statement.carried:
                sources[x.word] = x.first, x.next
                sources[x.last] = x.first, x.next, statement.mask, statement.again
    users: dict[Int, list[Word]] = {}
    for word in filter(passes_on, cone(words_in(tuple(body), more))):
        for source in sources.get(word, word.operands):
            users.setdefault(source, []).append(word)
    found, pending = set(), list(seeds)
    while pending:
        if (word := pending.pop()) not in found:
            found.add(word)
            pending += users.get(word, ())
    return found


class Taint:
    """Tells whether a word is made from any of `words`, even if it was recorded after them."""

    def __init__(self, words: Iterable[Word]) -> None:
        self._known = dict.fromkeys(words, True)

    def __call__(self, x: Int) -> bool:
        if not isinstance(x, Word):
            return False
        for word in cone([x], self._known):
            operands = word.operands if self.passes_on(word) else ()
            self._known[word] = any(isinstance(x, Word) and self._known[x] for x in operands)
        return self._known[x]

    def add(self, word: Word) -> Word:
        self._known[word] = True
        return word

    def touches(self, *parts: object) -> bool:
        return any(map(self, words_in(parts)))

    @staticmethod
    def passes_on(word: Word) -> bool:
        return True


class Varying(Taint):
    """Tells whether a word may differ from lane to lane."""

    def __init__(self, body: Sequence[Statement], seeds: Iterable[Word] = ()) -> None:
        seeds = [LANE, *seeds]
        super().__init__(dependents(seeds, body, passes_on=self.passes_on, masks_matter=False))

    @staticmethod
    def passes_on(word: Word) -> bool:
        return word.op not in (Op.ACROSS, Op.LANE_OF, Op.LANE_BITS)


def defined_in(body: Sequence[Statement]) -> list[Word]:
    """The leaves to which these statements give values."""
    leaves = []
    for statement in nested(body):
        if isinstance(statement, Load):
            leaves.append(statement.word)
        elif isinstance(statement, Lanes):
            leaves += statement.results
        elif isinstance(statement, Loop):
            leaves += [word for x in statement.carried for word in (x.word, x.last)]
    return leaves
