"""A counted loop as it was written, and the reason if it cannot have lanes."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from fxjit._ir.flow import Taint, defined_in
from fxjit._ir.operations import Substitution
from fxjit._ir.primitives import wrap
from fxjit._ir.program import Carried, Line, Load, Statement, Store, nested
from fxjit._ir.word import Int, Op, Word, cone, leaf, same

MOST_ITERATIONS = 1 << 47  # on lanes, so that float64 divides an index exactly


class HeldBack(Exception):
    """`what` is in the user's terms, and follows the words "line 12"."""

    def __init__(self, what: str, line: Line | None) -> None:
        self.what, self.line = what, line


def new_index() -> Word:
    return leaf("iteration", 0, MOST_ITERATIONS - 1)


@dataclass(frozen=True, eq=False)
class Iterations:
    """`for index in range(count): body`. Every place is an `Element`."""

    index: Word
    count: Int
    body: tuple[Statement, ...]
    carried: tuple[Carried, ...] = ()
    lines: Mapping[Word, Line | None] = field(default_factory=dict)  # where each of those is set

    def changes(self) -> Taint:
        """Tells whether a word may differ from one iteration, or inner round, to another."""
        return Taint([self.index, *(x.word for x in self.carried), *defined_in(self.body)])

    def accesses(self) -> list[Load | Store]:
        return [x for x in nested(self.body) if isinstance(x, Load | Store)]


def slope(x: Int, index: Word, changes: Taint) -> Int | None:
    """What `x` gains, modulo 2^64, as `index` gains 1; None if that is not always the same."""

    gains: dict[Word, Int] = {index: 1}
    for word in filter(changes, cone([x], gains)):
        if any(changes(y) and y not in gains for y in word.operands):
            return None
        match word.op, word.operands, [gains.get(y, 0) for y in word.operands]:  # type: ignore[arg-type]
            case Op.ADD, _, (a, b):
                gains[word] = a + b
            case Op.SUB, _, (a, b):
                gains[word] = a - b
            case Op.MUL, (p, q), (a, b) if not (changes(p) and changes(q)):
                gains[word] = a * q if changes(p) else b * p
            case Op.SHL, (_, int(count)), (a, _):
                gains[word] = a << count
            case Op.WRAP, _, (a,) if word.detail >= 64:
                gains[word] = a
            case Op.AND, (_, mask), (a, _) if same(mask, 2**64 - 1):
                gains[word] = a
            case _:
                return None
    return wrap(gains.get(x, 0), 64)  # type: ignore[arg-type]


def at_iteration(x: Int, index: Word, n: Int) -> Int:
    """An index that has a slope, as an int64, in iteration `n`."""
    return wrap(Substitution({index: n})(x), 64)
