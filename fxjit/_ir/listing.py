"""Puts a program's words and statements in the order in which to run them.

A word is computed just before the first statement that needs it, but outside any loop that does not
change it. Words that matter only if some condition holds, and are costly together, are skipped when
it holds in no lane. What they then hold can reach only the side of a select that is not taken.
"""

from __future__ import annotations

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from fxjit._ir.flow import Varying, defined_in
from fxjit._ir.lanes import LANE
from fxjit._ir.program import (
    Flag,
    Leave,
    Load,
    Loop,
    Program,
    Raise,
    Statement,
    Store,
    nested,
    words_in,
)
from fxjit._ir.word import Int, Op, Word, cone, is_boolean, negated

Condition: TypeAlias = tuple[Word, bool]  # a word, and whether it is to be 1

_STEP_COSTS = {Op.WRAP: 0, Op.ASSUME: 0, Op.MUL: 2, Op.QUOTIENT: 10, Op.ROOT: 16, Op.TABLE: 6}
_VECTOR_COST = 12  # of a step on all lanes, in scalar steps
_WORTH_A_TEST_OF_LANES = 16  # vector steps
_WORTH_A_BRANCH = 40  # scalar steps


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


Step: TypeAlias = Word | Load | Store | Flag | Raise | Leave | Skip | Rounds


def listing(program: Program, needed: Container[Word] | None = None) -> list[Step]:
    """With `needed`, the other words are left out."""
    return _Lister(program, needed).block(program.body, program.outputs)


def _operands(*parts: object) -> list[Word]:
    """What must be at hand to begin these statements."""
    found = []
    for part in parts:
        if isinstance(part, Loop):
            found += words_in(part.mask, [x.first for x in part.carried])
        else:
            found += words_in((part.mask, part.place) if isinstance(part, Load) else part)
    return found


def _endings(loop: Loop) -> list[Int]:
    return [*(x.next for x in loop.carried), loop.again]


def _needs(body: Sequence[Statement]) -> list[Word]:
    statements = list(nested(body))
    return _operands(*statements, *(_endings(x) for x in statements if isinstance(x, Loop)))


class _Lister:
    def __init__(self, program: Program, needed: Container[Word] | None) -> None:
        self.roots = {*_needs(program.body), *words_in(program.outputs)}
        words = cone(self.roots)
        self.done = {LANE, *program.inputs}
        self.done |= {x for x in words if needed is not None and x not in needed}
        self.users: dict[Int, list[Word]] = {}
        for word in words:
            for operand in word.operands:
                self.users.setdefault(operand, []).append(word)
        guards = _guards(words, self.roots)
        worthwhile = _worth_testing(guards, Varying(program.body))
        self.roots |= {word for word, _ in worthwhile}  # a test is a use
        self.guards = {x: sorted(guards[x] & worthwhile, key=_age) for x in words}

    def block(self, body: Sequence[Statement], endings: Iterable[Int]) -> list[Step]:
        steps: list[Step] = []
        waiting: list[Store | Flag | Raise | Leave] = []  # so that one skip can serve them all
        for statement in body:
            if not isinstance(statement, Load | Loop):
                waiting.append(statement)
                continue
            steps += [*self.words(_operands(*waiting)), *waiting]
            steps += self.words(_operands(statement))
            waiting = []
            if isinstance(statement, Load):
                steps.append(statement)
            else:
                steps += self.words(self.invariants(statement))
                self.done.update(x.word for x in statement.carried)
                steps.append(Rounds(statement, self.block(statement.body, _endings(statement))))
            self.done.update(defined_in([statement]))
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
        assert all(word.operands for word in words), "a leaf is used before it has a value"
        at_hand = self.done | set(words)
        untestable = {x for word in words for x in self.guards[word] if x[0] not in at_hand}
        return self.arranged(words, untestable)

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


def _guards(words: list[Word], roots: Iterable[Word]) -> dict[Word, frozenset[Condition]]:
    """For each word, the conditions without which nothing uses it."""
    guards: dict[Word, frozenset[Condition]] = dict.fromkeys(roots, frozenset())
    for word in reversed(words):
        extra: list[Sequence[Condition]] = [()] * len(word.operands)
        first = word.operands[0] if word.operands else 0
        if word.op == Op.SELECT:
            extra[1:] = _implied(first, True), _implied(first, False)
        elif word.op in (Op.AND, Op.OR) and all(map(is_boolean, word.operands)):
            extra[1] = _implied(first, word.op == Op.AND)
        for operand, more in zip(word.operands, extra, strict=True):
            if isinstance(operand, Word):
                conditions = guards[word].union(more)
                guards[operand] = guards.get(operand, conditions) & conditions
    return guards


def _worth_testing(guards: dict[Word, frozenset[Condition]], is_varying: Varying) -> set[Condition]:
    guarded: dict[Condition, list[Word]] = {}
    for word, conditions in guards.items():
        for condition in conditions:
            guarded.setdefault(condition, []).append(word)
    # Of several that guard the same words, the latest is made from the others or under them.
    strictest = {frozenset(guarded[x]): x for x in sorted(guarded, key=_age)}

    def is_worth_it(condition: Condition, words: Iterable[Word]) -> bool:
        if any(x is LANE for x in condition[0].operands):  # some lane is always at work
            return False
        if is_varying(condition[0]):
            return sum(_STEP_COSTS.get(x.op, 1) for x in words) >= _WORTH_A_TEST_OF_LANES
        costs = (_STEP_COSTS.get(x.op, 1) * (_VECTOR_COST if is_varying(x) else 1) for x in words)
        return sum(costs) >= _WORTH_A_BRANCH

    return {condition for words, condition in strictest.items() if is_worth_it(condition, words)}


def _age(condition: Condition) -> tuple[int, bool]:
    return condition[0].serial, condition[1]


def _implied(x: Int, holds: bool) -> list[Condition]:
    if not isinstance(x, Word):
        return []
    if (opposite := negated(x)) is not None:
        return _implied(opposite, not holds)
    splits = x.op == (Op.AND if holds else Op.OR) and all(map(is_boolean, x.operands))
    return [(x, holds), *(y for operand in x.operands if splits for y in _implied(operand, holds))]
