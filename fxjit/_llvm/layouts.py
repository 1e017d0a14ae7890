"""Chooses, for each varying word, between 32-bit lanes and 64-bit ones.

A word is *packed* in 32-bit lanes, or *spread* over 64-bit ones, which takes twice the registers.
Products, quotients and wide words must be spread. Most other steps can be done either way, and each
connected group of those goes the way that costs least, counting the changes at its edges.
"""

from collections import Counter
from collections.abc import Iterator, Sequence

from fxjit._ir.demands import Demands
from fxjit._ir.flow import Varying
from fxjit._ir.listing import Rounds, Skip, Step
from fxjit._ir.program import Load, Packed, Run, Store
from fxjit._ir.word import Int, Op, Word, held_bits, is_boolean
from fxjit._llvm.target import target

_LOOP_WEIGHT = 16
_TO_CHANGE = {True: 1, False: 2}  # instructions for a register of packed lanes, by where it goes
_PACKED_STEPS = (Op.LT, Op.EQ, Op.BIT_LENGTH, Op.TABLE)


class Layouts:
    def __init__(self, steps: Sequence[Step], demands: Demands, is_varying: Varying) -> None:
        self.demands, self.is_varying = demands, is_varying
        self._fixed: dict[Word, bool] = {}
        self._groups: dict[Word, Word] = {}
        self._weights: dict[Word, int] = {}
        self._uses: list[tuple[Word | bool, Word]] = []  # a user or its layout, and an operand
        self._read(steps, 1)
        for user, operand in self._uses:
            if user in self._groups and operand in self._groups:
                self._groups[self._group(operand)] = self._group(user)  # type: ignore[arg-type]
        self._savings: Counter[Word] = Counter()  # of each group, if it is spread
        for group, saving in self._savings_if_spread():
            self._savings[group] += saving

    def is_spread(self, word: Word) -> bool:
        if word in self._groups:
            return self._savings[self._group(word)] > 0
        return self._fixed.get(word, False)

    def source(self, x: Int) -> Int:
        """The word whose register serves as that of `x`."""
        while isinstance(x, Word) and x.op in (Op.ASSUME, Op.WRAP) and self.is_varying(x):
            if self.demands.width(x) > 32 or self.demands.needed(x) > (x.detail or 32):
                break
            x = x.operands[0]
        return x

    def _read(self, steps: Sequence[Step], weight: int) -> None:
        for step in steps:
            if isinstance(step, Word) and self.is_varying(step) and self.source(step) is step:
                self._add(step, weight, self._only_layout(step), step.operands)
            elif isinstance(step, Skip):
                self._read(step.steps, weight)
            elif isinstance(step, Rounds):
                for x in step.loop.carried:
                    for word in filter(self.is_varying, (x.word, x.last)):
                        wide = self.demands.width(word) == 64 or None
                        self._add(word, weight * _LOOP_WEIGHT * (word is x.word), wide, [x.next])
                self._read(step.steps, weight * _LOOP_WEIGHT)
            elif isinstance(step, Load) and self.is_varying(step.word):
                self._add(step.word, weight, step.place.item.bits == 64, ())
            elif isinstance(step, Store) and isinstance(step.place, Run | Packed):
                self._use(step.place.item.bits == 64, step.values)

    def _only_layout(self, word: Word) -> bool | None:
        if self.demands.span(word) == 64 or (
            word.op == Op.BIT_LENGTH and not target().has_mask_registers
        ):
            return True
        is_by_lane = word.op in (Op.SHL, Op.SHR) and isinstance(word.operands[1], Word)
        return (
            False
            if is_by_lane or word.op in (*_PACKED_STEPS, Op.PARK, Op.SPARSELY, Op.RESULT)
            else None
        )

    def _add(self, word: Word, weight: int, layout: bool | None, operands: Sequence[Int]) -> None:
        self._weights[word] = weight
        if layout is None:
            self._groups[word] = word
        else:
            self._fixed[word] = layout
        if word.op in (Op.SPARSELY, Op.RESULT):
            for x in operands:
                self._use(held_bits(x) > 32, [x])
        else:
            self._use(word if layout is None else layout, operands)

    def _use(self, user: Word | bool, operands: Sequence[Int]) -> None:
        sources = (self.source(x) for x in operands if x in self.demands.bits)
        self._uses += [(user, x) for x in sources if isinstance(x, Word) and self.is_varying(x)]

    def _group(self, word: Word) -> Word:
        while self._groups[word] is not word:
            self._groups[word] = word = self._groups[self._groups[word]]
        return word

    def _savings_if_spread(self) -> Iterator[tuple[Word, int]]:
        for word in self._groups:
            if word.op != Op.LEAF:
                yield self._group(word), -self._weights[word]
        edges: set[tuple[Word, Word, bool, bool]] = set()  # each change is paid for once
        for user, operand in self._uses:
            if isinstance(user, Word) and operand not in self._groups:
                edges.add((self._group(user), operand, self._fixed.get(operand, False), True))
            elif isinstance(user, bool) and operand in self._groups:
                edges.add((self._group(operand), operand, user, False))
        for group, word, outside, is_inward in edges:
            cost = _TO_CHANGE[outside != is_inward] + is_boolean(word)
            yield group, cost * self._weights.get(word, 1) * (1 if outside else -1)
