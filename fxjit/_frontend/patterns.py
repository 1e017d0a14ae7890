"""The cases of a `match`."""

import ast
import operator
from collections.abc import Iterator
from functools import partial
from typing import Any

from fxjit._frontend.context import Path
from fxjit._frontend.expressions import Expressions
from fxjit._ir.node import Int

Ways = tuple[list[Path], list[Path]]  # on which it matches, and on which it does not

_MATCH_THEMSELVES = int, bool, tuple, list


class Patterns(Expressions):
    def case(self, case: ast.match_case, subject: Any) -> Ways:
        """No name is bound unless the whole pattern matches. Until then it has another key."""
        names = {
            x.name
            for x in ast.walk(case.pattern)
            if isinstance(x, ast.MatchAs | ast.MatchStar) and x.name
        }

        def guarded() -> Ways:
            for name in sorted(names):
                self.bind(name, self.readable(self.state.pop(f"<{name}>"), f"`{name}`"))
            return self.test(case.guard) if case.guard else (self.leave(), [])

        yes, no = self._matches(case.pattern, subject)
        for path in no:
            for name in names:
                path.state.pop(f"<{name}>", None)
        yes, other = self.within(yes, guarded) or ([], [])
        return yes, no + other

    def _matches(self, pattern: Any, subject: Any) -> Ways:
        self.at(pattern)
        if isinstance(pattern, ast.MatchOr):
            yes, no = list[Path](), self.leave()
            for choice in pattern.patterns:
                own, no = self.within(no, partial(self._matches, choice, subject)) or ([], [])
                yes += own
            return yes, no
        no = list[Path]()
        for step in self._steps(pattern, subject):
            yes, other = self._matches(*step) if isinstance(step, tuple) else self.fork(step)
            no += other
            if not yes:
                return [], no
            self.enter(yes)
        return self.leave(), no

    def _steps(self, pattern: Any, subject: Any) -> Iterator[Int | tuple[Any, Any]]:
        """Conditions, and inner patterns with their subjects. Each needs the last to hold."""
        match pattern:
            case ast.MatchValue():
                yield self.truth(self.binary(operator.eq, subject, self.evaluate(pattern.value)))
            case ast.MatchSingleton():
                yield self.is_same(subject, pattern.value)
            case ast.MatchAs() | ast.MatchStar():
                if inner := getattr(pattern, "pattern", None):
                    yield inner, subject
                if pattern.name:
                    self.state[f"<{pattern.name}>"] = self.narrowed(subject)
            case ast.MatchClass():
                yield self.is_instance(subject, kind := self.evaluate(pattern.cls))
                yield from self._of_class(pattern, kind, self.present(subject))
            case ast.MatchSequence():
                yield self.is_instance(subject, (tuple, list, range))
                yield from self._of_sequence(pattern.patterns, self.present(subject))
            case _:
                self.refuse("matches a dict")

    def _of_class(self, pattern: ast.MatchClass, kind: Any, subject: Any) -> Iterator[Any]:
        names = getattr(kind, "__match_args__", ())[: len(pattern.patterns)]
        if kind in _MATCH_THEMSELVES and len(pattern.patterns) == 1:
            yield pattern.patterns[0], subject
        elif len(names) < len(pattern.patterns):
            self.reject(f"{kind.__name__}() takes {len(names)} patterns without keywords")
        for name, inner in zip(
            (*names, *pattern.kwd_attrs),
            (*pattern.patterns[: len(names)], *pattern.kwd_patterns),
            strict=True,
        ):
            yield inner, self.attribute(subject, name)

    def _of_sequence(self, patterns: list[Any], subject: Any) -> Iterator[Any]:
        length = self.length(subject)
        star = next((n for n, x in enumerate(patterns) if isinstance(x, ast.MatchStar)), None)
        yield length == len(patterns) if star is None else length >= len(patterns) - 1
        for n, inner in enumerate(patterns):
            if n != star:
                yield (
                    inner,
                    self.item(subject, n if star is None or n < star else n - len(patterns)),
                )
            elif inner.name:
                yield (
                    inner,
                    self.call(list, [self.item(subject, slice(n, n + 1 - len(patterns) or None))]),
                )
