"""The loop over one group's lanes, for what needs an earlier iteration."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from fxjit._ir.flow import Taint
from fxjit._ir.lanes import LANE, across, lane_of
from fxjit._ir.operations import Substitution
from fxjit._ir.primitives import assume, bit_length, conjuncts, maximum, select
from fxjit._ir.program import Carried, Load, Loop, Statement, mapped, words_in
from fxjit._ir.word import Int, Op, Word, cone, leaf
from fxjit._loops.groups import Group

SPARSE = 3  # for the costs: one lane in so many is taken to want a turn that not all do


@dataclass(frozen=True)
class Turns:
    """Each method also gives what the groups carry for its loop."""

    group: Group
    is_varying: Taint
    is_serial: Taint
    serial: Sequence[Carried]

    def taken(self, body: Sequence[Statement]) -> tuple[list[Carried], Loop]:
        """By the lanes that have something to do, so that no branch has to guess which."""
        wanted = self._wanted(body)
        if not self.is_varying(wanted):
            return self._loop(body, *self._every_lane())
        bits = across(Op.OR, select(wanted & self.group.present, 1 << LANE, 0))
        left = leaf("turns", 0, 2**64 - 1)
        rest = left & maximum(left, 1) - 1
        lane = assume(bit_length((left ^ rest) >> 1), LANE.low, LANE.high)
        rounds = self.group.lanes // SPARSE
        loop = Loop(bits != 0, (Carried.of(left, bits, rest),), (), rest != 0, rounds)
        return self._loop(body, lane, loop, conjuncts(wanted))

    def scan(self) -> tuple[list[Carried], Loop, dict[Word, Word]]:
        """Runs the recurrences alone. Also gives what each carried word is in every lane."""
        lane, loop = self._every_lane()
        outer, loop = self._loop((), lane, loop)
        spread = []
        for x, inner in zip(self.serial, loop.carried[1:], strict=True):
            so_far = leaf(x.word.detail, x.word.low, x.word.high)
            spread.append(Carried.of(so_far, x.word, select(lane == LANE, inner.word, so_far)))
        values = {x.word: y.last for x, y in zip(self.serial, spread, strict=True)}
        return outer, replace(loop, carried=(*loop.carried, *spread)), values

    def _every_lane(self) -> tuple[Int, Loop]:
        lane, group = leaf("turn", LANE.low, LANE.high), self.group
        counter = Carried.of(lane, group.done, lane + 1 & LANE.high)
        return lane, Loop(1, (counter,), (), lane + 1 < group.count, group.count)

    def _loop(
        self, body: Sequence[Statement], lane: Int, loop: Loop, holding: Iterable[Int] = ()
    ) -> tuple[list[Carried], Loop]:
        serial, is_serial = self.serial, self.is_serial
        own = {x.word: leaf(x.word.detail, x.word.low, x.word.high) for x in serial}
        roots = words_in(tuple(body), [x.next for x in serial])
        used = [*roots, *(x for word in filter(is_serial, cone(roots)) for x in word.operands)]
        parallel = [x for x in words_in(used) if self.is_varying(x) and not is_serial(x)]
        holding = set(holding)
        for_one = Substitution({x: 1 if x in holding else lane_of(x, lane) for x in parallel} | own)
        inner = [Carried.of(own[x.word], x.word, for_one(x.next)) for x in serial]
        loop = replace(loop, carried=(*loop.carried, *inner), body=mapped(tuple(body), for_one))
        return [replace(x, next=y.last) for x, y in zip(serial, inner, strict=True)], loop

    def _wanted(self, body: Sequence[Statement]) -> Int:
        """Whether a lane's turn may change anything, as far as can be told before the turns."""
        wanted: Int = 0
        for x in self.serial:
            changes: dict[Int, Int] = {x.word: 0}
            for word in filter(self.is_serial, cone([x.next])):
                if word.op == Op.SELECT:
                    test, a, b = word.operands[0], *(changes.get(y, 1) for y in word.operands[1:])
                    is_known = not self.is_serial(test)
                    changes[word] = select(test, a, b) if is_known else a & self._may_hold(test) | b
            wanted |= changes.get(x.next, 1)
        for statement in (x for x in body if not isinstance(x, Load)):
            wanted |= self._may_hold(statement.mask)
        return wanted

    def _may_hold(self, condition: Int) -> Int:
        known: Int = 1
        for x in conjuncts(condition):
            known &= 1 if self.is_serial(x) else x
        return known
