"""Numba's blocks as the IR's. A variable that differs where edges meet becomes parameters."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from numba import types
from numba.core import ir

from fxjit._backends.llvm.inputs import leaves
from fxjit._frontend.expressions import Evaluator, Variables, cast
from fxjit._frontend.frames import line_of, users_name
from fxjit._frontend.portability import NotPortable, described
from fxjit._frontend.sequences import Items
from fxjit._ir.function import Edge, Header, is_owner
from fxjit._ir.node import Int, Node, next_serial, same
from fxjit._ir.program import Error
from fxjit._ir.recording import aim
from fxjit._ir.structure import new_index
from fxjit._numba.symbols import HasNoNodes, Opaque, fresh, is_plain, nodes_of, value_of

RETURN = -1  # as a label
RESULT = "$result"  # the variable that comes to it

Changing = set[tuple[int, str]]  # the variables, other than plain ones, that each loop changes


class Arrival(NamedTuple):
    edge: Edge
    variables: Variables
    loop: int | None  # that it comes from


class Changed(Exception):
    """A loop has changed what it was taken to leave alone, so the walk must begin again."""


@dataclass
class _Loop:
    label: int
    position: int
    age: int  # the serial number of its first node
    carried: list[str]
    kept: Variables  # that it assigns, but is taken to leave as they are


class Walker:
    """Runs some blocks of one function, each once, and in order."""

    def __init__(self, evaluator: Evaluator, changing: Changing, may_give_up: bool = False) -> None:
        self.evaluator, self.frame, self.recorder = evaluator, evaluator.frame, evaluator.recorder
        self.changing = changing
        self.may_give_up = may_give_up  # on a block that is sure to raise
        self.given_up: NotPortable | None = None
        self.arrivals: dict[int, list[Arrival]] = {}
        self.loops: dict[int, _Loop] = {}  # by position
        self.heads: dict[int, Callable[[], Any]] = {}  # what the `for` in each block gets

    def walk(self, entry: int, members: Collection[int], variables: Variables) -> None:
        """What leaves those blocks stays in `arrivals`."""
        frame, recorder = self.frame, self.recorder
        self.arrivals[entry] = [Arrival(recorder.jump(), variables, None)]
        for label in frame.order:
            if label in members and label in self.arrivals:
                around = [x.position for x in self.loops.values() if label in frame.loops[x.label]]
                recorder.loop = max(around, default=None)
                variables = self.merged(self.arrivals.pop(label), frame.live[label], frame.types)
                recorder.blocks[-1].is_rare |= label in frame.doomed
                if label in frame.loops:
                    variables = self.begin_loop(label, variables)
                self.block(label, variables, self.heads.get(label))

    def merged(self, arrivals: Sequence[Arrival], names: Iterable[str], kinds: Any) -> Variables:
        """Goes on where they meet."""
        left = [x for arrival in arrivals for x in self.loops_left(arrival.loop)]
        age = min((x.age for x in left), default=None)
        variables: Variables = {}
        columns: dict[str, list[list[Int]]] = {}
        models: list[Node | None] = []
        for name in sorted(names):
            values = [x.variables[name] for x in arrivals if name in x.variables]
            if not values:
                continue
            variables[name] = first = values[0]
            is_one = len(values) == len(arrivals) and all(x is first for x in values)
            if is_one and (age is None or isinstance(first, Items)):
                continue
            if (rows := _rows(kinds[name], name, arrivals)) is None:
                is_set = any(name in self.frame.assigned_in(x.label) for x in left)
                variables[name] = first if is_one and not is_set else Opaque(kinds[name])
                continue
            own = [
                _model(x, column, age)
                for x, *column in zip(leaves(kinds[name], users_name(name)), *rows, strict=True)
            ]
            if not is_one or any(x is not None for x in own):
                columns[name] = rows
                models += own
        brought = [
            (x.edge, [y for rows in columns.values() for y in rows[n]])
            for n, x in enumerate(arrivals)
        ]
        nodes = iter(self.recorder.join(brought, models))
        return variables | {name: value_of(kinds[name], nodes) for name in columns}

    def loops_left(self, position: int | None) -> Iterable[_Loop]:
        while position is not None and position != self.recorder.loop:
            yield self.loops[position]
            position = self.recorder.blocks[position].header.outer  # type: ignore[union-attr]

    def begin_loop(self, label: int, variables: Variables) -> Variables:
        frame, recorder = self.frame, self.recorder
        recorder.line, outer = frame.line(label), recorder.loop
        items = (
            None if (name := frame.iterator_of(label)) is None else self.taken(variables.get(name))
        )
        loop, inside = (
            _Loop(label, len(recorder.blocks), next_serial(), [], {}),
            dict(variables),
        )
        parameters, firsts, lines, setters = [], [], dict[Node, Any](), frame.lines_that_set(label)
        for name in sorted(frame.live[label] & frame.assigned_in(label)):
            kind = frame.types[name]
            if name in variables and not is_plain(kind) and (label, name) not in self.changing:
                loop.kept[name] = variables[name]
            elif (rows := _rows(kind, name, [Arrival(Edge(), variables, None)])) is None:
                inside[name] = Opaque(kind)
            else:
                inside[name], nodes = fresh(kind, users_name(name))
                loop.carried.append(name)
                parameters += nodes
                firsts += rows[0]
                lines |= dict.fromkeys(nodes, setters[users_name(name)])
        header = Header(recorder.line, outer, is_written=True, lines=lines)
        if items:
            header = replace(
                header,
                index=new_index(items.count),
                count=items.count,
                is_over_tuple=items.is_over_tuple,
            )
        self.loops[recorder.begin_loop(header, parameters, firsts)] = loop
        if items:
            goes_on, ends = recorder.branch(1)
            recorder.loop = outer
            self.exhausted(label, Arrival(ends, inside, loop.position))
            recorder.loop = loop.position
            recorder.begin([(goes_on, ())])
            self.heads |= dict.fromkeys(frame.head(label), lambda: (items.item(header.index), 1))  # type: ignore[arg-type]
        recorder.spend(1)
        return inside

    def taken(self, items: Any) -> Items:
        if isinstance(items, Opaque):
            self.evaluator.refuse(described(items.kind))
        if not (isinstance(items, Items) and items.taken()):
            self.evaluator.refuse("goes on with an iterator that was begun elsewhere")
        return items

    def exhausted(self, header: int, arrival: Arrival) -> None:
        *copies, last = self.frame.head(header)
        variables = self.merged([arrival], self.frame.live[header], self.frame.types)
        for label in copies:
            variables = self.statements(label, variables, None)
        self.block(last, variables, lambda: (Opaque(types.none), 0))

    def statements(
        self, label: int, variables: Variables, item: Callable[[], Any] | None
    ) -> Variables:
        evaluator, recorder = self.evaluator, self.recorder
        evaluator.variables = variables = dict(variables)
        for statement in self.frame.blocks[label].body[:-1]:
            if getattr(getattr(statement, "value", None), "op", None) != "iternext":
                evaluator.run(statement)
                continue
            recorder.line = line_of(statement)
            try:
                variables[statement.target.name] = (
                    item() if item else self.first_of(statement.value.value)
                )
            except HasNoNodes as error:
                evaluator.refuse(described(error.kind))
        return variables

    def first_of(self, iterator: ir.Var) -> tuple[Any, Int]:
        """For a `for` that never goes round again, and so is no loop to Numba."""
        items = self.taken(self.evaluator.value(iterator))
        self.recorder.mask = has_one = items.count > 0
        first, self.recorder.mask = items.item(0), 1
        return first, has_one

    def block(self, label: int, variables: Variables, item: Callable[[], Any] | None) -> None:
        try:
            self.end(label, self.statements(label, variables, item))
        except NotPortable as obstacle:
            if not (self.may_give_up and label in self.frame.doomed):
                raise
            self.given_up = self.given_up or obstacle
            self.recorder.raise_if(1, None)

    def end(self, label: int, variables: Variables) -> None:
        evaluator, recorder, end = (
            self.evaluator,
            self.recorder,
            self.frame.blocks[label].terminator,
        )
        recorder.line = line_of(end)
        if isinstance(end, ir.Return):
            result = cast(evaluator.value(end.value), self.frame.result)
            self.go(recorder.jump(), RETURN, {RESULT: result})
        elif isinstance(end, ir.Jump):
            self.go(recorder.jump(), end.target, variables)
        elif isinstance(end, ir.Branch):
            test = evaluator.known(cast(evaluator.value(end.cond), types.boolean))
            if isinstance(test, Node):
                for edge, target in zip(recorder.branch(test), end.get_targets(), strict=True):
                    self.go(edge, target, variables)
            else:
                self.go(recorder.jump(), end.truebr if test else end.falsebr, variables)
        elif isinstance(end, ir.StaticRaise) and end.exc_class:
            recorder.raise_if(1, Error(end.exc_class, tuple(end.exc_args or ())))
        else:
            evaluator.refuse("raises an error whose arguments are not constants")

    def go(self, edge: Edge, label: int, variables: Variables) -> None:
        arrival = Arrival(edge, variables, self.recorder.loop)
        loop = next((x for x in self.loops.values() if x.label == label), None)
        if loop is None:
            self.arrivals.setdefault(label, []).append(arrival)
            return
        for name, first in loop.kept.items():
            if variables.get(name, first) is not first and not isinstance(first, Opaque):
                self.changing.add((label, name))
                raise Changed
        nexts: list[Int] = []
        for name in loop.carried:
            if (rows := _rows(self.frame.types[name], name, [arrival])) is None:
                self.evaluator.refuse(described(self.frame.types[name]))
            nexts += rows[0]
        aim((edge, nexts), loop.position)


def _rows(kind: types.Type, name: str, arrivals: Sequence[Arrival]) -> list[list[Int]] | None:
    """The nodes of a variable on each edge, which are zeros where it is not set."""
    if isinstance(kind, types.IteratorType | types.Pair):
        return None
    zeros: list[Int] = [0] * len(leaves(kind, name))
    try:
        return [
            nodes_of(kind, x.variables[name]) if name in x.variables else zeros for x in arrivals
        ]
    except HasNoNodes:
        return None


def _model(node: Node, column: Sequence[Int], age: int | None) -> Node | None:
    """The parameter for these values, unless the join can choose."""
    differ = not all(same(x, column[0]) for x in column)
    is_from_loop = age is not None and any(isinstance(x, Node) and x.serial > age for x in column)
    return node if is_from_loop or (differ and (age is not None or is_owner(node))) else None
