"""Statements, each by the method that is named after its class in `ast`."""

import ast
import operator
import sys
from collections.abc import Sequence
from functools import partial
from typing import Any

from fxjit._frontend.context import Path
from fxjit._frontend.expressions import OPERATORS
from fxjit._frontend.objects import Lazy, Opaque, named, parts_in
from fxjit._frontend.patterns import Patterns
from fxjit._frontend.scopes import RETURNS
from fxjit._frontend.text import Deferred
from fxjit._routines import library
from fxjit._routines.lists import Known
from fxjit._routines.operations import forced
from fxjit._routines.references import Reference
from fxjit._routines.structs import copy_of
from fxjit._routines.types import Maybe, parts_of, type_of
from fxjit._routines.views import View


class Interpreter(Patterns):
    def block(self, statements: Sequence[Any]) -> None:
        frame = self.frame
        for node in statements:
            frame.live = frame.scope.during[node]
            self.visit(node)

    def arm(self, paths: list[Path], statements: Sequence[Any]) -> list[Path]:
        if not statements:
            return paths
        return self.follow(
            paths, partial(self.block, statements), self.frame.scope.before[statements[0]]
        )

    def _Pass(self, node: Any) -> None:
        pass

    _Global = _Nonlocal = _Pass

    def _Expr(self, node: ast.Expr) -> None:
        self.evaluate(node.value)

    def _Assign(self, node: Any) -> None:
        targets = getattr(node, "targets", None) or [node.target]
        if len(targets) == 1 and isinstance(target := targets[0], ast.Subscript):
            steps = partial(self.visit, node.value), partial(self._destination, target)
            value, (owner, index) = self.in_turn(steps)
            self.at(target)
            self.set_item(owner, index, value if isinstance(owner, View) else forced(value))
            return
        value = self.evaluate(node.value)
        for target in targets:
            self.assign(target, value)

    def _AnnAssign(self, node: ast.AnnAssign) -> None:
        if node.value:
            self._Assign(node)

    def _destination(self, target: ast.Subscript) -> tuple[Any, Any]:
        """If an operation on arrays is waiting, a bad index must show before that goes in."""
        owner, index = self.evaluate(target.value), self.evaluate(target.slice)
        if (
            self.is_holding
            and isinstance(owner, View)
            and library.is_part(owner, own := self.array_index(index))
        ):
            return library.item(owner, own), ...
        return owner, index

    def assign(self, target: Any, value: Any) -> None:
        self.at(target)
        match target:
            case ast.Name():
                self.bind(target.id, value)
            case ast.Subscript():
                self.set_item(self.evaluate(target.value), self.evaluate(target.slice), value)
            case ast.Attribute():
                self.set_attribute(self.evaluate(target.value), target.attr, value)
            case _:
                for part, item in zip(target.elts, self._spread(target.elts, value), strict=True):
                    self.assign(part.value if isinstance(part, ast.Starred) else part, item)

    def _spread(self, targets: Sequence[Any], value: Any) -> list[Any]:
        if (
            star := next((n for n, x in enumerate(targets) if isinstance(x, ast.Starred)), None)
        ) is None:
            return self.unpacked(value, len(targets))
        items = self.unpacked(value)
        if (stop := len(items) - len(targets) + star + 1) < star:
            self.fail(ValueError, f"expected at least {len(targets) - 1} values to unpack")
        return [*items[:star], self.new_list(Known(items[star:stop])), *items[stop:]]

    def _AugAssign(self, node: ast.AugAssign) -> None:
        target: Any = node.target
        function = getattr(operator, f"i{OPERATORS[type(node.op)].__name__.strip('_')}")
        if isinstance(target, ast.Name):
            old, store = self.visit(target), partial(self.bind, target.id)
        elif isinstance(target, ast.Attribute):
            owner = self.evaluate(target.value)
            old, store = (
                self.attribute(owner, target.attr),
                partial(self.set_attribute, owner, target.attr),
            )
        else:
            owner, index = self.evaluate(target.value), self.evaluate(target.slice)
            old, store = self.item(owner, index), partial(self.set_item, owner, index)
        store(forced(self.binary(function, old, self.visit(node.value))))

    def _Delete(self, node: ast.Delete) -> None:
        for target in node.targets:
            if not isinstance(target, ast.Name):
                self.refuse("deletes a part of something", "Use `pop` for an item of a list.")
            self.visit(target)
            del self.state[self._holder(target.id), target.id]

    def _FunctionDef(self, node: ast.FunctionDef) -> None:
        decorators = list(map(self.evaluate, node.decorator_list))
        function: Any = self.closure(node)
        for decorator in reversed(decorators):
            function = self.call(decorator, [function])
        self.bind(node.name, function)

    def _Return(self, node: ast.Return) -> None:
        self.require_portable(value := node.value and self.evaluate(node.value))
        self.give_back(value if self.frame.caller else self.for_python(value))

    def for_python(self, result: Any) -> Any:
        own = self.with_contents(result)
        for part in parts_in(own):
            self.require_portable(part)
            if isinstance(part, Deferred | Opaque):
                self.refuse(f"returns {named(part)}")
        type_of(own)  # which refuses what else has no type
        return self._with_whole_structs(own) if self.options.stands_alone else own

    def _with_whole_structs(self, x: Any) -> Any:
        """So that C can copy each in one piece."""
        if isinstance(x, tuple):
            return tuple.__new__(type(x), list(map(self._with_whole_structs, parts_of(x))))
        if not any(isinstance(y, Reference) and y.shape for y in parts_in(x)):
            return x
        if type(x) is Maybe:
            return self.choose(x.is_there, partial(self._with_whole_structs, x.value), lambda: None)
        return copy_of(x)

    def _Raise(self, node: ast.Raise) -> None:
        error = node.exc and self.evaluate(node.exc)
        if error is None or (node.cause and self.evaluate(node.cause) is not None):
            self.refuse("raises an error that was caught", "Raise a new one.")
        if isinstance(error, type):
            error = self.call(error, [])
        if not (isinstance(error, Deferred) and isinstance(error.function, type)):
            self.refuse(f"raises {named(error)}", "Write raise ValueError(message).")
        self.raise_if(1, error)

    def _Assert(self, node: ast.Assert) -> None:
        def fail() -> None:
            self.raise_if(
                1, self.deferred(AssertionError, [self.evaluate(node.msg)] if node.msg else [], {})
            )

        if not sys.flags.optimize:
            yes, no = self.test(node.test)
            self.follow(no, fail, self.frame.live & ~RETURNS)
            self.enter(yes)

    def _If(self, node: Any) -> None:
        scope, ends = self.frame.scope, list[Path]()
        after, (yes, no) = scope.after[node], self.test(node.test)
        while True:  # over each `elif`
            ends += self.arm(yes, node.body)
            if len(node.orelse) != 1 or not isinstance(node.orelse[0], ast.If):
                break
            node = node.orelse[0]
            yes, no = self.tested(no, node.test, scope.during[node])
        self.enter(ends + self.arm(no, node.orelse), after)

    def _Break(self, node: Any) -> None:
        self.leave_for((self.frame, self.frame.loops[-1][0], type(node)))

    _Continue = _Break

    def _round(self, node: Any) -> list[Path]:
        """Runs a loop's body, and gives the paths that go round again."""
        frame = self.frame
        frame.loops.append((node, self.recorder.loop))
        ends = self.arm(self.leave(), node.body) + self.arrived_at((frame, node, ast.Continue))
        if isinstance(node, ast.While):
            ends, done = self.tested(ends, node.test, frame.scope.at_test[node])
            self.waiting += [((frame, node), x) for x in done]
        frame.loops.pop()
        frame.live = frame.scope.at_header[node]
        return ends

    def _end_loop(self, node: Any, done: list[Path]) -> None:
        frame = self.frame
        ends = self.arm(done, node.orelse) + self.arrived_at((frame, node, ast.Break))
        self.enter(ends, frame.scope.after[node])

    def _While(self, node: ast.While) -> None:
        """The test is read twice: before the loop, and at the end of its body."""
        yes, no = self.test(node.test)
        self.within(yes, partial(self.loop, node, lambda _: self._round(node)))
        self._end_loop(node, no + self.arrived_at((self.frame, node)))

    def _For(self, node: ast.For) -> None:
        frame, items = self.frame, self.iterator(self.evaluate(node.iter))

        def body(item: Any) -> list[Path]:
            frame.live = frame.scope.at_test[node]
            self.assign(node.target, item)
            return self._round(node)

        def consume(item: Any) -> None:
            generator, self.frame = self.frame, frame
            paths = self.within(self.leave(), partial(body, item)) or []
            frame.live = frame.scope.at_header[node]
            self.frame = generator
            self.at(generator.node)
            self.enter(paths)

        if isinstance(items, Lazy):
            frame.live = frame.scope.at_header[node]
            done = self.follow(
                self.leave(), partial(self.expanded, items.definition, items.arguments, consume)
            )
        else:
            done = self.over(node, items, body)
        self._end_loop(node, done)

    def _Match(self, node: ast.Match) -> None:
        subject, ends = self.evaluate(node.subject), list[Path]()
        paths = self.leave()
        for case in node.cases:
            yes, paths = self.within(paths, partial(self.case, case, subject)) or ([], [])
            ends += self.arm(yes, case.body)
        self.enter(ends + paths, self.frame.scope.after[node])
