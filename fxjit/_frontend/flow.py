"""Branches. Where paths meet, each variable that differs becomes parameters of the new block."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from fxjit._frontend.context import Context, Path, State, Unreachable
from fxjit._frontend.objects import LocalList, Opaque, parts_in, why_foreign, with_parts
from fxjit._frontend.refusals import Refusal
from fxjit._frontend.scopes import RETURNS
from fxjit._ir.function import is_owner
from fxjit._ir.node import Int, Node, Op, negated, same
from fxjit._ir.primitives import conjuncts, select
from fxjit._ir.program import Error
from fxjit._routines.types import (
    Constant,
    HasNoType,
    Maybe,
    Mismatch,
    OptionalType,
    Type,
    flatten_if,
    join,
    type_of,
)

RESULT = "the result"  # the key of what a branch or a call gives
UNSET = object()


class Unsure(Maybe):
    """A variable that some paths have not set."""


@dataclass(frozen=True)
class UnsureType(Type):
    inner: Type | None  # None if no path has set it

    def leaves(self, name: str) -> list[Node]:
        return OptionalType(self.inner).leaves(name) if self.inner else []

    def build(self, nodes: Iterator[Int]) -> Any:
        return Unsure(next(nodes), self.inner.build(nodes)) if self.inner else UNSET

    def flatten(self, value: Any) -> list[Int]:
        if value is UNSET or not self.inner:
            return [0] * len(self.leaves(""))
        is_set, value = (value.is_there, value.value) if type(value) is Unsure else (1, value)
        return [is_set, *flatten_if(is_set, self.inner, value)]


@dataclass(frozen=True)
class Conflict(Type):
    """Both the type and the value of a variable that has no one type. To read it is refused."""

    cause: str  # follows the variable's name
    advice: str = ""
    is_final: bool = False

    def leaves(self, name: str) -> list[Node]:
        return []

    def build(self, nodes: Iterator[Int]) -> Any:
        return self

    def flatten(self, value: Any) -> list[Int]:
        return []


SHARED_LIST = Conflict("is a list that has another name on some paths only", "Copy the list.")


@dataclass(frozen=True, eq=False)
class _Moved:
    """The contents of a list, on their way to a variable that holds another list on other paths."""

    contents: Any


@dataclass(frozen=True)
class _MovedType(Type):
    contents: Type

    def __str__(self) -> str:
        return str(self.contents)

    def leaves(self, name: str) -> list[Node]:
        return self.contents.leaves(name)

    def build(self, nodes: Iterator[Int]) -> Any:
        return _Moved(self.contents.build(nodes))

    def flatten(self, value: Any) -> list[Int]:
        return self.contents.flatten(value.contents)

    def joined(self, other: Type) -> Type | None:
        return (
            _MovedType(join(self.contents, other.contents)) if type(other) is _MovedType else None
        )


type_of.register(_Moved)(lambda x: _MovedType(type_of(x.contents)))
type_of.register(Unsure)(lambda x: UnsureType(type_of(x.value)))
type_of.register(Conflict)(lambda x: x)


def moved_out(value: Any, state: State) -> Any:
    """Takes its lists out of the state. Any other name for them is then refused."""
    lists = [x for x in parts_in(value) if type(x) is LocalList]
    if len(state.keys() & lists) < len(lists):
        return SHARED_LIST
    return (
        with_parts(value, lambda x: _Moved(state.pop(x)) if type(x) is LocalList else x)
        if lists
        else value
    )


def moved_in(value: Any, state: State) -> Any:
    def placed(x: Any) -> Any:
        if type(x) is not _Moved:
            return x
        state[own := LocalList()] = x.contents
        return own

    return with_parts(value, placed)


def kind_of(value: Any) -> Type:
    try:
        return UnsureType(None) if value is UNSET else type_of(value)
    except HasNoType as error:
        (part,) = error.args
        if foreign := why_foreign(part):
            return Conflict(*foreign)
        return Conflict(f"is {getattr(part, 'what', 'an object')} that is chosen at run time")


def joined(kinds: Sequence[Type]) -> Type:
    if conflict := next((x for x in kinds if type(x) is Conflict), None):
        return conflict
    inner = [x.inner if type(x) is UnsureType else x for x in kinds]
    try:
        kind = join(*filter(None, inner)) if any(inner) else None
    except Mismatch as error:
        is_data = not any(type(x) is Constant for x in error.args)
        cause = " on one path, and ".join(map(str, error.args)) + " on another" * (
            len(error.args) - 1
        )
        return Conflict(f"is {cause}", "Give it one type, or use two names.", is_data)
    return UnsureType(kind) if kind is None or UnsureType in map(type, kinds) else kind


def is_live(key: Any) -> Any:
    return type(key) is not tuple or key[0].is_live(key[1])


def name_of(key: Any) -> str:
    return key[1] if type(key) is tuple else "a value"


class Flow(Context):
    def leave(self) -> list[Path]:
        return [Path(self.recorder.jump(), self.state, self.facts, self.recorder.loop)]

    def leave_for(self, target: object) -> Any:
        self.waiting.append((target, *self.leave()))  # type: ignore[arg-type]
        raise Unreachable

    def arrived_at(self, target: object) -> list[Path]:
        paths = [path for own, path in self.waiting if own == target]
        self.waiting[:] = [x for x in self.waiting if x[0] != target]
        return paths

    def fork(self, condition: Int) -> tuple[list[Path], list[Path]]:
        if not isinstance(condition, Node):
            return (self.leave(), []) if condition else ([], self.leave())
        return self.ways(condition, condition ^ 1)

    def ways(self, *conditions: Int) -> tuple[list[Path], list[Path]]:
        """Branches on the first. Each holds on its own way."""
        yes, no = (
            [Path(edge, dict(self.state), self.facts | _flags_in(x), self.recorder.loop)]
            for edge, x in zip(self.recorder.branch(conditions[0]), conditions, strict=True)
        )
        return yes, no

    def within(
        self, paths: Sequence[Path], action: Callable[[], Any], live: int | None = None
    ) -> Any:
        """What the action gives where the paths meet, or None if it does not end."""
        frame, before = self.frame, (self.frame.live, self.frame.node, len(self.frame.loops))
        try:
            self.enter(paths, live)
            return action()
        except Unreachable:
            return None
        except Refusal as refusal:
            if self.postponed is None:
                raise
            self.postponed.append(refusal)
            return None
        finally:
            self.frame, (frame.live, node, depth) = frame, before
            del frame.loops[depth:]
            self.at(node)

    def follow(
        self, paths: Sequence[Path], action: Callable[[], Any], live: int | None = None
    ) -> list[Path]:
        """The path that goes on after the action, if any does."""
        return self.within(paths, lambda: (action(), self.leave())[1], live) or []

    def choose(self, condition: Int, *sides: Callable[[], Any]) -> Any:
        """`sides[0]() if condition else sides[1]()`."""
        if not isinstance(condition, Node):
            return sides[not condition]()
        return self.either(self.fork(condition), sides)

    def either(self, ways: Sequence[list[Path]], sides: Sequence[Callable[[], Any]]) -> Any:
        def give(side: Callable[[], Any]) -> None:
            value = side()
            self.state[RESULT] = value

        ends = [self.follow(x, partial(give, side)) for x, side in zip(ways, sides, strict=True)]
        self.enter([x for paths in ends for x in paths])
        return self.result()

    def result(self) -> Any:
        return self.readable(self.state.pop(RESULT), RESULT)

    def selected(self, condition: Int, a: Any, b: Any) -> Any:
        """As `choose`, for values that are there already."""
        kind = join(type_of(a), type_of(b))
        rows = flatten_if(condition, kind, a), flatten_if(condition ^ 1, kind, b)
        return (
            kind.build(map(partial(select, condition), *rows))
            if isinstance(condition, Node)
            else a
            if condition
            else b
        )

    def readable(self, value: Any, name: str) -> Any:
        if type(value) is Conflict:
            cause = (
                value.cause
                if not value.cause.startswith("is ")
                else f"uses {name}, which {value.cause}"
            )
            if value.is_final:
                self.reject(f"{name} {value.cause}", value.advice)
            self.refuse(cause, value.advice)
        return value

    def narrowed(self, x: Any) -> Any:
        """Without the doubt that a test has removed."""
        if type(x) is not Maybe:
            return x
        return x.value if x.is_there in self.facts else None if x.is_there ^ 1 in self.facts else x

    def required(self, x: Maybe, error: Error) -> Any:
        if x.is_there not in self.facts:
            self.recorder.raise_if(x.is_there ^ 1, error)
            self.facts |= {x.is_there}
        return x.value

    def present(
        self, x: Any, kind: type[Exception] = TypeError, message: str = "the value is None"
    ) -> Any:
        if (x := self.narrowed(x)) is None:
            self.fail(kind, message)
        return self.required(x, Error(kind, (message,))) if type(x) is Maybe else x

    def enter(self, paths: Sequence[Path], live: int | None = None) -> None:
        """Goes on where the paths meet. At a statement, `live` tells which loops that is in."""
        if not paths:
            raise Unreachable
        recorder, frame, loops = self.recorder, self.frame, {x.loop for x in paths}
        if live is not None:
            frame.live, is_doomed = live, not live & RETURNS
            around = (
                y for x, y in reversed(frame.loops) if is_doomed or live & frame.scope.bits[x]
            )
            loops.add(next(around, frame.base))
        left = None  # the outermost loop that a path leaves
        while len(loops) > 1:
            loops.remove(left := max(loops - {None}))  # type: ignore[type-var]
            loops.add(recorder.blocks[left].header.outer)  # type: ignore[index,union-attr]
        (loop,) = loops
        if len(paths) == 1 and left is None:
            recorder.loop, self.state = loop, paths[0].state
            recorder.join([(paths[0].edge, ())])
        else:
            self._merge(paths, loop, None if left is None else self.entered[left])
        self.facts = frozenset.intersection(*(x.facts for x in paths))
        recorder.blocks[-1].is_rare |= live is not None and not live & RETURNS

    def _merge(
        self, paths: Sequence[Path], loop: int | None, left: tuple[int, State] | None
    ) -> None:
        """What a loop has computed leaves it only as the argument of an edge."""
        state: State = {}
        columns: dict[Any, list[Any]] = {}
        keys = list(dict.fromkeys(x for path in paths for x in path.state if is_live(x)))
        for key in sorted(keys, key=lambda x: isinstance(x, Opaque)):  # lists may move to variables
            values = [x.state.get(key, UNSET) for x in paths]
            if isinstance(key, Opaque) and any(x is UNSET for x in values):
                continue
            first = state[key] = values[0]
            if not all(x is first for x in values) or (left and _is_young(first, key, *left)):
                columns[key] = [moved_out(x, y.state) for x, y in zip(values, paths, strict=True)]
        kinds = {key: joined(list(map(kind_of, x))) for key, x in columns.items()}
        arrivals = [
            self.converted(x, kinds, [y[n] for y in columns.values()]) for n, x in enumerate(paths)
        ]
        leaves = [x for key, kind in kinds.items() for x in kind.leaves(name_of(key))]
        age = left and left[0]
        models = list(
            map(partial(_model, age), leaves, zip(*(x for _, x in arrivals), strict=True))
        )
        self.recorder.loop, self.state = loop, state
        nodes = iter(self.recorder.join(arrivals, models))
        for key, kind in kinds.items():
            state[key] = moved_in(kind.build(nodes), state)
            if type(key) is tuple:
                self.name(state[key], key[1])

    def converted(
        self, path: Path, kinds: dict[Any, Type], values: Sequence[Any]
    ) -> tuple[Any, list[Int]]:
        """An edge, and what it brings. A conversion that may raise or allocate gets a block."""
        recorder, count = self.recorder, len(self.recorder.blocks)
        recorder.loop = path.loop
        block = recorder.blocks[recorder.begin([(path.edge, ())])]
        line, recorder.line = recorder.line, path.edge.line
        nodes = [
            x
            for kind, value in zip(kinds.values(), values, strict=True)
            for x in kind.flatten(value)
        ]
        edge = recorder.jump() if block.body or len(recorder.blocks) > count + 1 else path.edge
        recorder.line = line
        if edge is path.edge:
            recorder.blocks.pop()
        return edge, nodes


def _flags_in(condition: Int) -> set[Int]:
    """Those of its parts that may tell whether a value is there."""
    leaves = ((x, x if negated(x) is None else negated(x)) for x in conjuncts(condition))
    return {x for x, own in leaves if getattr(own, "op", None) == Op.LEAF}


def _is_young(value: Any, key: Any, age: int, before: State) -> bool:
    """Whether it may be made of what a loop has computed."""
    if value is before.get(key, UNSET):
        return False
    parts = [x for x in parts_in(value) if isinstance(x, Opaque)]
    if any(x.born > age and type(x) is not LocalList for x in parts):
        return True
    with suppress(HasNoType):
        rest = with_parts(value, lambda x: None if isinstance(x, Opaque) else x)
        return any(isinstance(x, Node) and x.serial > age for x in type_of(rest).flatten(rest))
    return True


def _model(age: int | None, leaf: Node, column: Sequence[Int]) -> Node | None:
    """The parameter for these values, unless the recorder can choose."""
    differ = not all(same(x, column[0]) for x in column)
    is_young = age is not None and any(isinstance(x, Node) and x.serial > age for x in column)
    return leaf if is_young or (differ and (age is not None or is_owner(leaf))) else None
