"""Branches and loops, as masks and selects.

Blocks are run once each, in order. Whether control comes to a block, and what a variable then
holds, are both read off the blocks before it as one would read a decision diagram.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from numba import types
from numba.core import ir

from fxjit._ir.primitives import select
from fxjit._ir.program import Carried, Leave, Loop
from fxjit._ir.recording import Recorder
from fxjit._ir.word import Int, Word, bounds, leaf, same
from fxjit._loops.iterations import HeldBack
from fxjit._numba.symbols import Opaque, fresh, is_plain, value_of, words_of
from fxjit._numba.translation.expressions import Evaluator, Variables, cast, chosen, described
from fxjit._numba.translation.frames import Frame, line_of, users_name
from fxjit._numba.translation.sequences import Items

T = TypeVar("T")

RETURN = -1  # as a label

_MOST_UNROLLED = 4  # rounds of one loop
_MOST_COPIES = 32  # of the innermost of several
_MOST_STATEMENTS = 20_000


class Edge(NamedTuple):
    target: int
    variables: Variables


Ways = list[tuple[Int, Edge]]  # the first whose condition holds is taken; the last, if none does


class Region:
    """The ways out of each block that has been run, from `entry` on."""

    def __init__(self, entry: int) -> None:
        self.entry = entry
        self.ways: dict[int, Ways] = {}

    def open_edges(self) -> list[Edge]:
        edges = (edge for ways in self.ways.values() for _, edge in ways)
        return [edge for edge in edges if edge.target == self.entry or edge.target not in self.ways]

    def decide(self, at: Callable[[Edge], T | None], choose: Callable[[Int, T, T], T]) -> T | None:
        """`at` gives the outcome at each open edge, or None where it does not matter."""
        found: dict[int, T | None] = {}
        for label in reversed(self.ways):
            outcome = None
            for condition, edge in reversed(self.ways[label]):
                taken = found[edge.target] if edge.target in found else at(edge)
                if taken is not None:
                    outcome = taken if outcome is None else choose(condition, taken, outcome)
            found[label] = outcome
        return found[self.entry]

    def comes_to(self, label: int) -> Int:
        outcome: Int | None = self.decide(lambda edge: int(edge.target == label), select)
        return 0 if outcome is None else outcome

    def variables_at(
        self, label: int, kinds: dict[str, types.Type], names: Iterable[str]
    ) -> Variables:
        arrivals = [edge.variables for edge in self.open_edges() if edge.target == label]
        merged = {}
        for name in sorted(names):
            values = [variables[name] for variables in arrivals if name in variables]
            if any(x is not values[0] for x in values):

                def at(edge: Edge, name: str = name) -> tuple[Any] | None:
                    return (
                        (edge.variables[name],)
                        if edge.target == label and name in edge.variables
                        else None
                    )

                def choose(condition: Int, a: Any, b: Any, kind: Any = kinds[name]) -> tuple[Any]:
                    return (chosen(kind, condition, a[0], b[0]),)

                (merged[name],) = self.decide(at, choose)  # type: ignore[misc]
            elif values:
                merged[name] = values[0]
        return merged


@dataclass
class Shared:
    """What the functions that one loop calls have in common."""

    recorder: Recorder
    constants: dict[int, Any]
    helpers: list[Frame]
    statements: int = 0
    copies: int = 1


class Walker:
    """Runs the blocks of one call of one function."""

    def __init__(self, frame: Frame, shared: Shared, args: Sequence[Any] = ()) -> None:
        self.frame, self.shared, self.recorder = frame, shared, shared.recorder
        self.evaluator = Evaluator(frame, shared.recorder, self.inline, shared.constants, args)
        self.only: set[int] | None = (
            None  # the blocks of the lane loop, if they are this function's
        )

    def inline(self, frame: Frame, args: Sequence[Any]) -> Any:
        self.shared.helpers.append(frame)
        line, entry = self.recorder.line, min(frame.blocks)
        region = Walker(frame, self.shared, args).region(entry, set(frame.blocks), {})
        self.recorder.line = line
        results = region.variables_at(RETURN, {"result": frame.result}, ["result"])
        return results.get("result", Opaque(frame.result))

    def region(
        self, entry: int, members: set[int], variables: Variables, item: Any = None
    ) -> Region:
        """A loop's body, in which a `for` gets `item`; or a whole function."""
        region, outer, frame = Region(entry), self.recorder.mask, self.frame
        head = frame.head(entry) if item else []
        region.ways[entry] = self.block(entry, variables, item)
        for label in frame.order:
            if label in members - {entry} and any(x.target == label for x in region.open_edges()):
                self.recorder.mask = outer & region.comes_to(label)
                variables = region.variables_at(label, frame.types, frame.live[label])
                if label in frame.loops:
                    region.ways[label] = self.loop(label, variables)
                else:
                    region.ways[label] = self.block(
                        label, variables, item if label in head else None
                    )
        self.recorder.mask = outer
        return region

    def block(self, label: int, variables: Variables, item: Any = None) -> Ways:
        """`item` is what a `for` loop's header gets from its iterator: a value and a truth."""
        *statements, end = self.frame.blocks[label].body
        evaluator, recorder = self.evaluator, self.recorder
        evaluator.variables = variables = dict(variables)
        self.shared.statements += len(statements)
        if self.shared.statements > _MOST_STATEMENTS:
            raise HeldBack("is part of a body too long for lanes, with its helpers", recorder.line)
        for statement in statements:
            if not isinstance(statement, ir.Del):
                recorder.line = line_of(statement)
            if (
                isinstance(getattr(statement, "value", None), ir.Expr)
                and statement.value.op == "iternext"
            ):
                if item is None:
                    raise HeldBack("begins a loop that never goes round again", recorder.line)
                variables[statement.target.name] = item()
            else:
                recorder.checks_indices = self.frame.checks_indices
                evaluator.run(statement)
        recorder.line = line_of(end)
        if isinstance(end, ir.Return):
            return [(1, Edge(RETURN, {"result": evaluator.value(end.value)}))]
        if isinstance(end, ir.Branch):
            test = evaluator.known(cast(evaluator.value(end.cond), types.boolean))
            targets = [(test, end.truebr), (test ^ 1, end.falsebr)]
        elif isinstance(end, ir.Jump):
            targets = [(1, end.target)]
        else:
            recorder.raise_if(1, None)
            return []
        return [
            (test, Edge(to, variables))
            for test, to in targets
            if not same(test, 0) and self.goes_on(test, to)
        ]

    def goes_on(self, test: Int, label: int) -> bool:
        """If not, the lane is not heard of again, so nothing after needs a mask for it."""
        recorder = self.recorder
        if label in self.frame.doomed:
            line, recorder.line = recorder.line, line_of(self.frame.blocks[label].terminator)
            recorder.raise_if(test, self.frame.error_of(label))
            recorder.line = line
        elif self.only is not None and label not in self.only:
            recorder.add(Leave(recorder.mask & test, recorder.line))
        else:
            return True
        return False

    def loop(self, header: int, variables: Variables) -> Ways:
        self.recorder.line = self.frame.line(header)
        name = self.frame.iterator_of(header)
        if name is None:
            return self.rounds(header, variables, None)
        items = variables.get(name)
        if not isinstance(items, Items) or items.is_used or items.made_in is not self.recorder.body:
            raise HeldBack("goes on with an iterator that was begun elsewhere", self.recorder.line)
        items.is_used = True
        count = items.count
        if isinstance(count, int) and (
            items.is_literal
            or (count <= _MOST_UNROLLED and count * self.shared.copies <= _MOST_COPIES)
        ):
            return self.unrolled(header, variables, items, count)
        if items.is_literal:
            raise HeldBack("zips a tuple with something of unknown length", self.recorder.line)
        return self.rounds(header, variables, items)

    def unrolled(self, header: int, variables: Variables, items: Items, count: int) -> Ways:
        frame, outer, copies, ways = self.frame, self.recorder.mask, self.shared.copies, []
        self.shared.copies *= max(count, 1)
        for n in range(count):
            region = self.region(
                header, frame.loops[header], variables, lambda n=n: (items.item(n), 1)
            )
            for label in sorted({edge.target for edge in region.open_edges()} - {header}):
                left = region.variables_at(label, frame.types, frame.live[label])
                ways.append((region.comes_to(label), Edge(label, left)))
            self.recorder.mask &= region.comes_to(header)
            if same(self.recorder.mask, 0):
                break
            variables = region.variables_at(header, frame.types, frame.live[header])
        else:
            ways += self.exhausted(header, variables)
        self.recorder.mask, self.shared.copies = outer, copies
        return ways

    def exhausted(self, header: int, variables: Variables) -> Ways:
        for label in self.frame.head(header):
            ways = self.block(label, variables, lambda: (Opaque(types.none), 0))
            variables = ways[0][1].variables if ways else {}
        return ways

    def rounds(self, header: int, variables: Variables, items: Items | None) -> Ways:
        frame, recorder, line = self.frame, self.recorder, self.recorder.line
        body, mask = recorder.body, recorder.mask
        recorder.body, recorder.mask = [], 1
        n = leaf("round", 0, max(bounds(items.count)[1] - 1, 1) if items else 1)
        carrier = Carrier(frame, header, variables)
        region = self.region(
            header, frame.loops[header], carrier.variables, items and (lambda: (items.item(n), 1))
        )
        again, carried = region.comes_to(header), carrier.close(region)
        after = variables | carrier.lasts
        ways: Ways = []
        changed = frame.assigned_in(header)
        for label in sorted({edge.target for edge in region.open_edges()} - {header}):
            carried.append(is_taken := Carried.of(leaf("exit", 0, 1), 0, region.comes_to(label)))
            left = region.variables_at(label, frame.types, frame.live[label] & changed)
            ways.append((is_taken.last, Edge(label, variables | carrier.exported(left, carried))))
        if items:
            carried.append(Carried.of(n, 0, n + 1))
            again, mask_in = again & (n + 1 < items.count), mask & (items.count > 0)
        loop = Loop(
            mask_in if items else mask,
            tuple(carried),
            tuple(recorder.body),
            again,
            items.count if items else None,
            line,
        )
        recorder.body, recorder.mask = body, mask
        body.append(loop)
        if items:
            for taken, _ in ways:
                recorder.mask &= taken ^ 1
            ways += self.exhausted(header, after)
            recorder.mask = mask
        return ways


class Carrier:
    """The variables that a loop changes and that matter when a round begins."""

    def __init__(self, frame: Frame, header: int, variables: Variables) -> None:
        self.frame, self.header, self.firsts = frame, header, variables
        self.names = sorted(frame.live[header] & frame.assigned_in(header))
        self.variables = dict(variables)
        self.lasts: Variables = {}
        self.words: dict[str, list[Word]] = {}
        self.carried: dict[str, list[Carried]] = {}
        for name in self.names:
            if is_plain(frame.types[name]) and not isinstance(variables.get(name), Opaque):
                self.variables[name], self.words[name] = fresh(frame.types[name], users_name(name))

    def close(self, region: Region) -> list[Carried]:
        nexts = region.variables_at(self.header, self.frame.types, self.names)
        for name in self.names:
            kind, value = self.frame.types[name], nexts.get(name, self.variables.get(name))
            if name not in self.words or isinstance(value, Opaque):
                if value is not self.variables.get(name) or isinstance(value, Opaque):
                    raise HeldBack(described(kind), self.line_that_sets(name))
                continue
            words = self.words[name]
            firsts = words_of(kind, self.firsts[name]) if name in self.firsts else [0] * len(words)
            self.carried[name] = list(map(Carried.of, words, firsts, words_of(kind, value)))
            self.lasts[name] = value_of(kind, (x.last for x in self.carried[name]))
        return [x for parts in self.carried.values() for x in parts]

    def exported(self, left: Variables, carried: list[Carried]) -> Variables:
        """What a `break` leaves in variables, as words that outlive the loop."""
        after = {}
        for name, value in left.items():
            kind = self.frame.types[name]
            if not is_plain(kind) or isinstance(value, Opaque):
                after[name] = value if value is self.firsts.get(name) else Opaque(kind)
                continue
            words = fresh(kind, users_name(name))[1]
            # Any first value would do. That of the same variable lets a sum be seen as one.
            twins = (
                x
                for x in self.carried
                if users_name(x) == users_name(name) and self.frame.types[x] == kind
            )
            firsts = next(([y.first for y in self.carried[x]] for x in twins), [0] * len(words))
            parts = list(map(Carried.of, words, firsts, words_of(kind, value)))
            carried += parts
            after[name] = value_of(kind, (x.last for x in parts))
        return after

    def line_that_sets(self, name: str) -> Any:
        """The user's own assignment, and not the copy that joins two of them."""
        frame, base = self.frame, users_name(name)
        blocks = (frame.blocks[label] for label in sorted(frame.loops[self.header]))
        own = [
            x
            for block in blocks
            for x in block.find_insts(ir.Assign)
            if users_name(x.target.name) == base
        ]
        written = [
            x for x in own if not isinstance(x.value, ir.Var) or users_name(x.value.name) != base
        ]
        return line_of((written or own)[0])
