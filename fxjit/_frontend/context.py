"""Where the interpreter is: its frames, its variables, and the line at hand."""

from __future__ import annotations

import ast
import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple, NoReturn

from fxjit._frontend.objects import Definition, why_foreign
from fxjit._frontend.options import Options
from fxjit._frontend.refusals import Place, Refusal
from fxjit._ir.function import Edge
from fxjit._ir.node import Int, Node, next_serial
from fxjit._ir.program import Array, Error, Line
from fxjit._ir.recording import Recorder, recording
from fxjit._routines.references import Reference
from fxjit._routines.types import HasNoType, Mismatch, bare
from fxjit._routines.views import View
from fxjit._settings import PACKAGE
from fxjit._values.fixed import Fixed
from fxjit._values.operands import NotAnOperand
from fxjit._values.records import Record

# A variable's key is its frame and its name. A list or an iterator is its own key.
State = dict[Any, Any]


class Unreachable(Exception):
    """Control does not go on from here."""


class Path(NamedTuple):
    """An edge that has no target yet."""

    edge: Edge
    state: State
    facts: frozenset[Int]
    loop: int | None  # that it comes from


@dataclass(eq=False)
class Frame:
    definition: Definition
    caller: Frame | None
    base: int | None  # the loop of the IR that it is called in
    node: Any  # that is being run
    live: int = -1  # a mask of `scopes`
    loops: list[tuple[ast.AST, int | None]] = field(default_factory=list)  # and the IR's for each
    learned: dict[ast.AST, dict[Any, Any]] = field(default_factory=dict)  # what each loop carries
    consumer: Callable[[Any], None] | None = None  # of what it yields
    functions: Sequence[Any] = ()  # among its arguments
    born: int = field(default_factory=next_serial)

    def __post_init__(self) -> None:
        self.scope, self.captured = self.definition.scope, self.definition.scope.captured
        self.is_prelude = self.caller is not None and self.scope.source.file.startswith(PACKAGE)

    def is_live(self, name: str) -> int:
        return (self.live | self.captured) & self.scope.bits[name]


class Context:
    def __init__(self, options: Options) -> None:
        self.options = options
        self.frame: Frame = None  # type: ignore[assignment]
        self.recorder = Recorder()
        self.state: State = {}
        self.facts: frozenset[Int] = frozenset()  # conditions that are known to hold
        self.waiting: list[tuple[object, Path]] = []  # after `break` or `return`, by their targets
        self.entered: dict[int, tuple[int, State]] = {}  # the age of each loop, and its first state
        # Inside a loop, a refusal may be due to types that have not settled yet.
        self.postponed: list[Refusal] | None = None

    def call(self, callee: Any, args: Sequence[Any], keywords: dict[str, Any] | None = None) -> Any:
        raise NotImplementedError

    def bound(
        self, signature: Any, name: str, args: Sequence[Any], keywords: dict[str, Any]
    ) -> dict[str, Any]:
        raise NotImplementedError

    def evaluate(self, node: Any) -> Any:
        raise NotImplementedError

    def block(self, statements: Sequence[Any]) -> None:
        raise NotImplementedError

    @contextmanager
    def new_function(self, options: Options) -> Iterator[Recorder]:
        names = "options", "frame", "recorder", "state", "facts", "waiting", "entered", "postponed"
        outer = {x: getattr(self, x) for x in names}
        with recording() as recorder:
            Context.__init__(self, options)
            self.recorder, self.frame = recorder, outer["frame"]
            recorder.checks, recorder.watcher = options.checks, options.watcher
            recorder.stands_alone = options.stands_alone
            try:
                yield recorder
            finally:
                vars(self).update(outer)

    def at(self, node: Any) -> None:
        frame, recorder = self.frame, self.recorder
        frame.node, line = node, (frame.scope.source.file, node.lineno)
        if not frame.is_prelude and line != recorder.line:
            recorder.line = Line(*line)
            if recorder.stands_alone:
                recorder.marks.append((next_serial(), recorder.line))

    def name(self, value: Any, name: str, is_constant: bool = False) -> None:
        """Tells a reader of exported code what its numbers are."""
        if not self.recorder.stands_alone or self.frame is None or self.frame.is_prelude:
            return
        parts: dict[str, Any]
        match bare(value):
            case View(array=Array(address=address)) | Reference(address=address):
                parts = {name: address}
            case Record() as record:
                names = inspect.signature(type(record)).parameters
                parts = {f"{name}.{x}": y for x, y in zip(names, record._parts, strict=False)}
            case Fixed() | Node() | int() as number:
                parts = {name: number}
            case _:
                return
        for own, x in parts.items():
            if isinstance(x := getattr(x, "_raw", x), Node):
                self.recorder.names.setdefault(x, own)
            elif is_constant and isinstance(x, int):
                self.recorder.names.setdefault((self.recorder.line, int(x)), own)

    def checkpoint(self) -> Callable[[], None]:
        """Gives a function that undoes all that is recorded from now on."""
        recorder, frame, block = self.recorder, self.frame, self.recorder.blocks[-1]
        lists: list[Any] = [recorder.blocks, block.body, self.waiting]
        lists += [] if self.postponed is None else [self.postponed]
        lengths = list(map(len, lists))
        before = dict(self.state), self.facts, recorder.loop, block.is_rare, frame.live, frame.node

        def roll_back() -> None:
            for items, length in zip(lists, lengths, strict=True):
                del items[length:]
            state, self.facts, recorder.loop, block.is_rare, frame.live, node = before
            self.state, self.frame, block.edges, block.condition = dict(state), frame, (), 1
            self.at(node)

        return roll_back

    def fail(self, kind: type[BaseException], *args: Any) -> NoReturn:
        """At run time."""
        self.recorder.raise_if(1, Error(kind, args))
        raise Unreachable

    def places(self) -> list[Place]:
        found: list[Place] = []
        frame: Frame | None = self.frame
        while frame:
            file, lines, number = (
                frame.scope.source.file,
                frame.scope.source.lines,
                frame.node.lineno,
            )
            is_repeat = found and found[-1].line == (file, number)
            if not (frame.is_prelude or is_repeat):
                found.append(
                    Place(frame.scope.name, Line(file, number), lines[number - 1], frame.node)
                )
            frame = frame.caller
        return [x for x in found if not x.line.file.startswith(PACKAGE)] or found

    def refuse(self, cause: str, advice: str = "") -> NoReturn:
        """For code that is not portable."""
        raise Refusal(cause, advice, self.places())

    def reject(self, cause: str, advice: str = "") -> NoReturn:
        """For code that is wrong."""
        raise Refusal(cause, advice, self.places(), is_final=True)

    def require_portable(self, *values: Any) -> None:
        for found in filter(None, map(why_foreign, values)):
            self.refuse(*found)

    def refuse_for(self, error: Exception) -> NoReturn:
        """For what a routine has raised."""
        if isinstance(error, HasNoType):
            self.require_portable(x := error.args[0])
            what = getattr(x, "what", f"a {type(x).__name__}")
            self.refuse(f"uses {what} where the compiler cannot follow it")
        if isinstance(error, Mismatch):
            if len(error.args) == 1:
                self.refuse(f"puts {error.args[0]} in a list", "A list's items must be immutable.")
            self.refuse("needs one type for {} and {}".format(*error.args))
        if isinstance(error, NotAnOperand):
            self.refuse("computes in a way that is not portable", sentence(str(error)))
        self.reject(str(error))


def sentence(text: str) -> str:
    return text and f"{text[0].upper()}{text[1:]}."
