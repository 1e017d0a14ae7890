"""Puts a program's words and statements in the order in which to run them.

A word is computed just before the first statement that needs it, but outside any loop that does not
change it. Words that matter only if some condition holds, and are costly together, are skipped when
it holds in no lane. What they then hold can reach only the side of a select that is not taken.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from fxjit._ir.flow import Varying, defined_in
from fxjit._ir.function import Instruction, defines, uses
from fxjit._ir.lanes import LANE
from fxjit._ir.program import (
    Leave,
    Loop,
    Program,
    Statement,
    nested,
    words_in,
)
from fxjit._ir.word import Int, Op, Word, cone, is_boolean, negated

Condition: TypeAlias = tuple[Word, bool]  # a word, and whether it is to be 1
Guards: TypeAlias = dict[Word, frozenset[Condition]]
IsVarying: TypeAlias = Callable[[Int], bool]

_STEP_COSTS = {
    Op.DIVIDE: 10,
    Op.REMAINDER: 10,
    Op.WRAP: 0,
    Op.ASSUME: 0,
    Op.MUL: 2,
    Op.QUOTIENT: 10,
    Op.ROOT: 16,
    Op.TABLE: 6,
    Op.SPARSELY: 16,
}
_VECTOR_COST = 12  # of a step on all lanes, in scalar steps
_WORTH_A_TEST_OF_LANES = 16  # vector steps
_WORTH_A_BRANCH = 40  # scalar steps
_DEEPEST = 8  # that a condition is taken apart
_LONG_RUN = 1000  # of words, which take time in the square of their number to arrange


@dataclass(eq=False)
class Skip:
    """`steps` are needed only if the condition holds in some lane. `kept` are used afterwards."""

    condition: Condition
    steps: list[Step]
    kept: list[Word]


@dataclass(eq=False)
class Rounds:
    loop: Loop
    steps: list[Step]


Step: TypeAlias = Word | Instruction | Leave | Skip | Rounds


def listing(program: Program, needed: Container[Word] | None = None) -> list[Step]:
    """With `needed`, the other words are left out."""
    roots = {*_needs(program.body), *words_in(program.outputs)}
    words = cone(roots)
    lister = _Lister(words, roots, Varying(program.body))
    lister.done |= {LANE, *program.inputs}
    lister.done |= {x for x in words if needed is not None and x not in needed}
    return lister.block(program.body, program.outputs)


def block_listing(body: Sequence[Instruction], words: list[Word], kept: list[Word]) -> list[Step]:
    """For a block of a function, which computes `words`. Those in `kept` are used after it."""
    roots, own = {*_operands(*body), *kept}, set(words)
    lister = _Lister(words, roots, lambda x: False)
    lister.done |= {x for x in words_in(list(roots), [x.operands for x in words]) if x not in own}
    return lister.block(body, kept)


def _operands(*parts: object) -> list[Word]:
    """What must be at hand to begin these statements."""
    found = []
    for part in parts:
        is_loop = isinstance(part, Loop)
        found += words_in(part.mask, [x.first for x in part.carried]) if is_loop else uses(part)  # type: ignore[attr-defined]
    return found


def _endings(loop: Loop) -> list[Int]:
    return [*(x.next for x in loop.carried), loop.again]


def _needs(body: Sequence[Statement]) -> list[Word]:
    statements = list(nested(body))
    return _operands(*statements, *(_endings(x) for x in statements if isinstance(x, Loop)))


class _Lister:
    def __init__(self, words: list[Word], roots: set[Word], is_varying: IsVarying) -> None:
        self.roots = roots
        self.done: set[Word] = set()
        self.users: dict[Int, list[Word]] = {}
        for word in words:
            for operand in word.operands:
                self.users.setdefault(operand, []).append(word)
        guards = guards_of(words, dict.fromkeys(roots, frozenset()))
        worthwhile = _worth_testing({x: guards[x] for x in words}, is_varying)
        self.roots |= {word for word, _ in worthwhile}  # a test is a use
        self.guards = {x: sorted(guards[x] & worthwhile, key=_age) for x in words}

    def block(self, body: Sequence[Any], endings: Iterable[Int]) -> list[Step]:
        steps: list[Step] = []
        waiting: list[Any] = []  # so that one skip can serve them all
        for statement in body:
            if not isinstance(statement, Loop) and not defines(statement):
                waiting.append(statement)
                continue
            steps += [*self.words(_operands(*waiting)), *waiting]
            steps += self.words(_operands(statement))
            waiting = []
            if not isinstance(statement, Loop):
                steps.append(statement)
            else:
                steps += self.words(self.invariants(statement))
                self.done.update(x.word for x in statement.carried)
                steps.append(Rounds(statement, self.block(statement.body, _endings(statement))))
            self.done.update(defined_in([statement]), defines(statement))
        return [*steps, *self.words([*_operands(*waiting), *endings]), *waiting]

    def invariants(self, loop: Loop) -> list[Word]:
        ready: dict[Int, None] = {}
        for word in cone(_needs([loop]), self.done):
            operands = [x for x in word.operands if isinstance(x, Word) and x not in self.done]
            if word.op != Op.LEAF and all(x in ready for x in operands):
                ready[word] = None
        return words_in(list(ready))

    def words(self, roots: Iterable[Int]) -> list[Step]:
        words = cone(roots, self.done)
        assert all(word.op != Op.LEAF for word in words), "a leaf is used before it has a value"
        steps: list[Step] = []
        start = 0
        for end, word in enumerate(words, 1):
            is_long = len(words) > 4 * _LONG_RUN and end - start >= _LONG_RUN
            if end == len(words) or (is_long and not self.guards[word]):
                run, start = words[start:end], end
                conditions, own = {x for y in run for x in self.guards[y]}, set(run)
                untestable = {x for x in conditions if x[0] not in self.done and x[0] not in own}
                steps += self.arranged(run, untestable)
        return steps

    def arranged(self, words: list[Word], settled: set[Condition]) -> list[Step]:
        """`settled` are the conditions that need no further test here."""
        steps: list[Step] = []
        while words:
            tests = {
                word: {x: None for x in self.guards[word] if x not in settled} for word in words
            }
            plain = self.ready([word for word in words if not tests[word]])
            self.done.update(plain)
            steps += plain
            free = self.ready([x for x in words if x not in self.done])
            condition = next((x for y in free for x in tests[y] if x[0] in self.done), None)
            if condition and (inside := self.ready([x for x in free if condition in tests[x]])):
                members = set(inside)
                kept = [x for x in inside if x in self.roots or set(self.users[x]) - members]
                steps.append(Skip(condition, self.arranged(inside, settled | {condition}), kept))
            elif not plain:  # its condition comes later, so the first word is not skipped
                settled = settled | set(tests[words[0]])
            words = [word for word in words if word not in self.done]
        return steps

    def ready(self, words: list[Word]) -> list[Word]:
        """Those that need nothing but each other and what is done."""
        found: dict[Word, None] = {}
        for word in words:
            if all(not isinstance(x, Word) or x in self.done or x in found for x in word.operands):
                found[word] = None
        return list(found)


def guards_of(words: list[Word], roots: Guards) -> Guards:
    """For each word, the conditions without which nothing uses it."""
    guards = dict(roots)
    for word in reversed(words):
        extra: list[Sequence[Condition]] = [()] * len(word.operands)
        first = word.operands[0] if word.operands else 0
        if word.op == Op.SELECT:
            extra[1:] = implied(first, True), implied(first, False)
        elif word.op in (Op.AND, Op.OR) and all(map(is_boolean, word.operands)):
            extra[1] = implied(first, word.op == Op.AND)
        for operand, more in zip(word.operands, extra, strict=True):
            if isinstance(operand, Word):
                conditions = guards[word].union(more) if more else guards[word]
                guards[operand] = guards.get(operand, conditions) & conditions
    return guards


def _worth_testing(guards: Guards, is_varying: IsVarying) -> set[Condition]:
    guarded: dict[Condition, list[Word]] = {}
    for word, conditions in guards.items():
        for condition in conditions:
            guarded.setdefault(condition, []).append(word)
    # Of several that guard the same words, the latest is made from the others or under them.
    strictest = {frozenset(guarded[x]): x for x in sorted(guarded, key=_age)}

    def cost(words: Iterable[Word]) -> int:
        return sum(_STEP_COSTS.get(x.op, 1) for x in words)

    def is_worth_it(condition: Condition, words: Iterable[Word]) -> bool:
        if any(x is LANE for x in condition[0].operands):  # some lane is always at work
            return False
        if is_varying(condition[0]):
            return cost(words) >= _WORTH_A_TEST_OF_LANES
        on_lanes = [x for x in words if is_varying(x) or x.op == Op.ACROSS]
        return cost(words) + (_VECTOR_COST - 1) * cost(on_lanes) >= _WORTH_A_BRANCH

    return {condition for words, condition in strictest.items() if is_worth_it(condition, words)}


def _age(condition: Condition) -> tuple[int, bool]:
    return condition[0].serial, condition[1]


def implied(x: Int, holds: bool, depth: int = 0) -> list[Condition]:
    if not isinstance(x, Word):
        return []
    if (opposite := negated(x)) is not None:
        return implied(opposite, not holds, depth)
    splits = x.op == (Op.AND if holds else Op.OR) and all(map(is_boolean, x.operands))
    parts = x.operands if splits and depth < _DEEPEST else ()
    return [(x, holds), *(y for operand in parts for y in implied(operand, holds, depth + 1))]
