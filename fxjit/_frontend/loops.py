"""Loops. A body is read again until the types of what it carries round stop changing."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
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
from fxjit._routines.types import Type, flattened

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
            return self.loop(statement, counted, count, is_over_tuple=items.is_over_tuple)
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
        self, statement: Any, body: Round, count: Int | None = None, **traits: Any
    ) -> list[Path]:
        """With a `count`, it gives the path that has done so many rounds."""
        frame, recorder, is_outermost = self.frame, self.recorder, self.postponed is None
        frame.live = frame.scope.at_header[statement]
        self.state = {key: x for key, x in self.state.items() if is_live(key)}
        assigned = {(frame, x): n for x, n in frame.scope.assigned_in(statement).items()}
        kinds = frame.learned.setdefault(statement, {})
        for key in assigned.keys() & self.state.keys() - kinds.keys():  # a guess, to save a pass
            leaves = (kind := kind_of(self.state[key])).leaves("")
            if leaves and not any(map(is_owner, leaves)):
                kinds[key] = kind
        header = Header(
            recorder.line, recorder.loop, is_written=True, statement=statement, **traits
        )
        if count is not None:
            header = replace(header, index=new_index(count), count=count)
        self.postponed = [] if self.postponed is None else self.postponed
        try:
            done = self._settled(header, kinds, {} if frame.is_prelude else assigned, body)
            if is_outermost and self.postponed:
                raise self.postponed[0]
            return done
        finally:
            self.postponed = None if is_outermost else self.postponed

    def _settled(
        self, header: Header, kinds: dict[Any, Type], assigned: dict[Any, int], body: Round
    ) -> list[Path]:
        roll_back, widenings = self.checkpoint(), Counter[Any]()
        buffers: dict[Any, Type] = {}  # lists to convert first, which may then stay as they are

        def one_round() -> list[Path]:
            self.recorder.spend(1)
            return body(header.index)

        while True:
            for key, kind in buffers.items():
                self.state[key] = kind.build(iter(kind.flatten(self.state[key])))
            position, carried = self._begin(header, kinds, assigned)
            (age, before), inside = self.entered[position], dict(self.state)
            paths, done = (self.leave(), []) if header.index is None else self.ways(1, 1)
            again = self.within(paths, one_round) or []
            nexts = [
                [moved_out(x.state.get(key, UNSET), x.state) for key in carried] for x in again
            ]
            if not (changes := _changes(carried, before, inside, again, nexts, age)):
                for path, values in zip(again, nexts, strict=True):
                    aim(self.converted(path, carried, values), position)
                return done
            for key, kind in changes.items():
                widenings[key] += 1
                is_new_list = type(key) is LocalList and key not in kinds
                found = buffers if is_new_list and kind != kind_of(before[key]) else kinds
                found[key] = _NESTS if widenings[key] > _MOST_WIDENINGS else kind
            roll_back()

    def _begin(
        self, header: Header, kinds: dict[Any, Type], assigned: dict[Any, int]
    ) -> tuple[int, dict[Any, Type]]:
        """Gives the position of the header, and the keys that it carries, in their order."""
        state, file = self.state, self.frame.scope.source.file
        variables = sorted((x for x in kinds if type(x) is tuple), key=lambda x: (x[0].born, x[1]))
        values = {key: moved_out(state.get(key, UNSET), state) for key in variables}
        values |= {key: x for key, x in state.items() if key in kinds and type(key) is not tuple}
        carried = {key: joined([kinds[key], kind_of(x)]) for key, x in values.items()}
        kinds |= carried
        firsts = flattened(list(carried.values()), list(values.values()))
        age = next_serial() if header.index is None else header.index.serial - 1
        before, parameters, lines = dict(state), list[Node](), dict[Node, Line]()
        for key, kind in carried.items():
            value, nodes = kind.fresh(name_of(key))
            state[key] = moved_in(value, state)
            if type(key) is tuple:
                self.name(value, key[1])
            parameters += nodes
            lines |= {x: Line(file, assigned[key]) for x in nodes if key in assigned}
        position = self.recorder.begin_loop(replace(header, lines=lines), parameters, firsts)
        self.entered[position] = age, before
        return position, carried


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
