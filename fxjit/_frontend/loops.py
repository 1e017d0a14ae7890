"""Loops. A body is read again until the types of what it carries round stop changing."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

from fxjit._frontend.context import Path, State
from fxjit._frontend.flow import (
    UNSET,
    Conflict,
    Flow,
    is_live,
    joined,
    kind_of,
    moved_in,
    moved_out,
    name_of,
)
from fxjit._frontend.objects import Indexed, LocalList, Opaque
from fxjit._ir.function import Header, is_owner
from fxjit._ir.node import Int, Node, next_serial, same
from fxjit._ir.program import Line
from fxjit._ir.recording import aim
from fxjit._ir.structure import counted_up, new_index
from fxjit._routines.integers import Integer
from fxjit._routines.types import Type

Round = Callable[[Any], list[Path]]  # from the index or the item, to the paths that go round again

_MOST_WIDENINGS = 8
_NESTS = Conflict("is nested more deeply in each round of a loop", "Keep the items in a list.")
_LOST = Conflict("is used up or renamed in an earlier round of a loop")


class _Resized(Exception):
    """A loop changes the length of the list that it runs over."""


class Loops(Flow):
    def over(self, statement: Any, items: Indexed, body: Round) -> list[Path]:
        """Gives the paths on which the items have run out."""
        count, roll_back = items.count(0), self.checkpoint()
        if items.is_mixed:
            return self._unrolled(count, items, body)

        def counted(index: Int) -> list[Path]:
            paths = body(items.item(index))
            for path in paths:
                self.state = path.state
                if not same(items.count(0), count):
                    raise _Resized
            return paths

        def uncounted(_: None) -> list[Path]:
            n = counted_up(self.state[position].node, 0)
            goes_on, ends = self.fork(n < items.count(n))
            self.waiting += [(position, x) for x in ends]
            self.enter(goes_on)
            self.state[position] = Integer(counted_up(n, 1))
            return body(items.item(n))

        try:
            return self.loop(statement, counted, count, items.is_over_tuple)
        except _Resized:
            roll_back()
        self.state[position := Opaque()] = Integer(0)
        self.loop(statement, uncounted)
        return self.arrived_at(position)

    def _unrolled(self, count: Int, items: Indexed, body: Round) -> list[Path]:
        paths, done = self.leave(), list[Path]()
        for n in range(count if isinstance(count, int) else count.high):
            goes_on, ends = self.within(paths, partial(self.fork, n < count)) or ([], [])
            self.frame.learned.clear()
            paths = self.within(goes_on, partial(lambda n: body(items.item(n)), n)) or []
            done += ends
        return done + paths

    def loop(
        self, statement: Any, body: Round, count: Int | None = None, is_over_tuple: bool = False
    ) -> list[Path]:
        """With a `count`, it gives the path that has done so many rounds."""
        frame, outermost = self.frame, self.postponed is None
        frame.live = frame.scope.at_header[statement]
        self.state = {key: x for key, x in self.state.items() if is_live(key)}
        assigned = {(frame, x): n for x, n in frame.scope.assigned_in(statement).items()}
        kinds = frame.learned.setdefault(statement, {})
        for key in assigned.keys() & self.state.keys() - kinds.keys():
            leaves = (kind := kind_of(self.state[key])).leaves("")
            if leaves and not any(map(is_owner, leaves)):
                kinds[key] = kind
        self.postponed = [] if self.postponed is None else self.postponed
        try:
            done = self._settled(statement, kinds, assigned, body, count, is_over_tuple)
            if outermost and self.postponed:
                raise self.postponed[0]
            return done
        finally:
            self.postponed = None if outermost else self.postponed

    def _settled(
        self,
        statement: Any,
        kinds: dict[Any, Type],
        assigned: dict[Any, int],
        body: Round,
        count: Int | None,
        is_over_tuple: bool,
    ) -> list[Path]:
        recorder, roll_back, widenings = self.recorder, self.checkpoint(), Counter[Any]()
        buffers: dict[Any, Type] = {}  # lists to convert first, which may then stay as they are
        while True:
            state = self.state
            for key, kind in buffers.items():
                state[key] = kind.build(iter(kind.flatten(state[key])))
            variables = sorted(
                (x for x in kinds if type(x) is tuple), key=lambda x: (x[0].born, x[1])
            )
            values = [moved_out(state.get(key, UNSET), state) for key in variables]
            lists = [x for x in state if x in kinds and type(x) is not tuple]
            carried = {x: kinds[x] for x in (*variables, *lists)}
            values += map(state.get, lists)
            for key, value in zip(carried, values, strict=True):
                carried[key] = kinds[key] = joined([kinds[key], kind_of(value)])
            firsts = [
                y for kind, x in zip(carried.values(), values, strict=True) for y in kind.flatten(x)
            ]
            age, before, parameters, lines = (
                next_serial(),
                dict(state),
                list[Node](),
                dict[Node, Any](),
            )
            for key, kind in carried.items():
                value, nodes = kind.fresh(name_of(key))
                state[key] = moved_in(value, state)
                parameters += nodes
                if key in assigned and not self.frame.is_prelude:
                    lines |= dict.fromkeys(nodes, Line(self.frame.scope.source.file, assigned[key]))
            index = None if count is None else new_index(count)
            header = Header(
                recorder.line,
                recorder.loop,
                index,
                0 if count is None else count,
                is_written=True,
                is_over_tuple=is_over_tuple,
                lines=lines,
                statement=statement,
            )
            position = recorder.begin_loop(header, parameters, firsts)
            self.entered[position], inside = (age, before), dict(state)
            paths, done = self.leave(), list[Path]()
            if index is not None:
                goes_on, ends = recorder.branch(1)
                paths, done = (
                    [paths[0]._replace(edge=goes_on)],
                    [Path(ends, inside, self.facts, position)],
                )
            again = self.within(paths, lambda: (recorder.spend(1), body(index))[1]) or []  # noqa: B023
            nexts = [
                [moved_out(x.state.get(key, UNSET), x.state) for key in carried] for x in again
            ]
            changes = _changes(carried, before, inside, again, nexts, age)
            if not changes:
                for path, values in zip(again, nexts, strict=True):
                    aim(self.converted(path, carried, values), position)
                return done
            for key, kind in changes.items():
                widenings[key] += 1
                is_buffer = (
                    type(key) is LocalList and key not in kinds and kind != kind_of(before[key])
                )
                (buffers if is_buffer else kinds)[key] = (
                    _NESTS if widenings[key] > _MOST_WIDENINGS else kind
                )
            roll_back()


def _changes(
    carried: dict[Any, Type], before: State, inside: State, paths: list[Path], nexts: Any, age: int
) -> dict[Any, Type]:
    """The keys that must be carried, or with a wider type."""
    found: dict[Any, Type] = {}
    for path, values in zip(paths, nexts, strict=True):
        own = dict(zip(carried, values, strict=True))
        for key in {**before, **path.state, **own}:
            is_old = key[0].born < age and is_live(key) if type(key) is tuple else key in before
            value = own[key] if key in own else path.state.get(key, UNSET)
            if is_old and (key in own or value is not inside.get(key, UNSET)):
                so_far = (
                    found.get(key) or carried.get(key) or _kind_in(before, before.get(key, UNSET))
                )
                is_lost = value is UNSET and type(key) is not tuple
                kind = joined([so_far, _LOST if is_lost else _kind_in(path.state, value)])
                if kind != carried.get(key):
                    found[key] = kind
    return found


def _kind_in(state: State, value: Any) -> Type:
    return kind_of(moved_out(value, dict(state)))
