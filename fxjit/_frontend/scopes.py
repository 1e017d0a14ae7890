"""A function's local names, and which of them are live at each statement.

A set of names is a bit mask. It also has a bit for each loop that control can still go round, and
`RETURNS` unless every way on ends in a `raise`.
"""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from typing import Any

from fxjit._frontend.source import Source

RETURNS = 1
ITERABLE = ".0"  # the parameter of a comprehension

_COMPREHENSIONS = ast.GeneratorExp | ast.ListComp
_FUNCTIONS = ast.FunctionDef | ast.Lambda | _COMPREHENSIONS
_LAZY = "enumerate", "filter", "iter", "map", "zip"


class Scope:
    """A lambda is a function that returns its body, and a comprehension is one that yields."""

    def __init__(self, tree: Any, source: Source) -> None:
        self.tree, self.source = tree, source
        self.is_comprehension = isinstance(tree, _COMPREHENSIONS)
        self.name: str = getattr(tree, "name", "lambda")
        self.body = _body(tree)
        nodes = list(_walk(self.body))
        self.inner = {x: Scope(x, source) for x in nodes if isinstance(x, _FUNCTIONS)}
        self.yields = any(isinstance(x, ast.Yield | ast.YieldFrom) for x in nodes)
        self.globals = {y for x in nodes if isinstance(x, ast.Global) for y in x.names}
        outer = {y for x in nodes if isinstance(x, ast.Nonlocal) for y in x.names}
        # The targets of `:=` in a comprehension belong to the function around it.
        self.exported: set[str] = set().union(*(x.exported for x in self.inner.values()))
        stored = [*_stored(nodes), *sorted(self.exported)]
        if self.is_comprehension:
            outer = self.exported = self.exported | {
                x.target.id for x in nodes if isinstance(x, ast.NamedExpr)
            }
        else:
            self.exported = set()
        parameters = (
            [ITERABLE]
            if self.is_comprehension
            else [x.arg for x in ast.iter_child_nodes(tree.args) if isinstance(x, ast.arg)]
        )
        names = [x for x in dict.fromkeys([*parameters, *stored]) if x not in outer | self.globals]
        self.loops = [x for x in nodes if isinstance(x, ast.For | ast.While)]
        self.bits: dict[Any, int] = {x: 2 << n for n, x in enumerate([*names, *self.loops])}
        used = {x.id for x in nodes if isinstance(x, ast.Name)}.union(
            *(x.free for x in self.inner.values())
        )
        self.free: set[str] = used - self.bits.keys()
        # An inner function may run at any time, unless it is made for one call that is not lazy.
        iterated = {y for x in self.loops if isinstance(x, ast.For) for y in ast.walk(x.iter)}
        passed = {
            getattr(y, "value", y)
            for x in nodes
            if isinstance(x, ast.Call)
            and x not in iterated
            and getattr(x.func, "id", "") not in _LAZY
            for y in (*x.args, *x.keywords)
        }
        kept = (
            y for x, y in self.inner.items() if not (x in passed or isinstance(x, ast.ListComp))
        )
        self.captured = self.mask(name for x in kept for name in x.free)
        self.before: dict[ast.AST, int] = {}
        self.during: dict[ast.AST, int] = {}
        self.after: dict[ast.AST, int] = {}
        self.at_header: dict[ast.AST, int] = {}
        self.at_test: dict[ast.AST, int] = {}  # where `continue` leads
        _Liveness(self).block(self.body, RETURNS)

    def mask(self, names: Iterable[str]) -> int:
        return reduce(int.__or__, (self.bits.get(x, 0) for x in names), 0)

    def assigned_in(self, loop: ast.AST) -> dict[str, int]:
        """With the last line that assigns each."""
        return {name: x.lineno for x in _walk([loop]) for name in _stored([x]) if name in self.bits}


def _body(tree: Any) -> list[Any]:
    if isinstance(tree, ast.FunctionDef):
        return tree.body
    if isinstance(tree, ast.Lambda):
        return [ast.copy_location(ast.Return(tree.body), tree.body)]
    body: Any = ast.copy_location(
        ast.Expr(ast.copy_location(ast.Yield(tree.elt), tree.elt)), tree.elt
    )
    for part in reversed(tree.generators):
        for test in reversed(part.ifs):
            body = ast.copy_location(ast.If(test, [body], []), test)
        items = ast.Name(ITERABLE, ast.Load()) if part is tree.generators[0] else part.iter
        loop = ast.For(part.target, ast.copy_location(items, part.iter), [body], [])
        body = ast.copy_location(loop, part.target)
    return [body]


def _children(node: Any) -> Sequence[Any]:
    """Those in the same scope, in the order in which they are evaluated."""
    match node:
        case ast.FunctionDef() | ast.Lambda():
            defaults = filter(None, (*node.args.defaults, *node.args.kw_defaults))
            return [*getattr(node, "decorator_list", ()), *defaults]
        case ast.GeneratorExp() | ast.ListComp():
            return [node.generators[0].iter]
        case ast.Assign():
            return [node.value, *node.targets]
        case ast.AnnAssign() | ast.NamedExpr():
            return [node.value, node.target] if node.value else []
        case ast.Dict():
            return [x for pair in zip(node.keys, node.values, strict=True) for x in pair if x]
    return list(ast.iter_child_nodes(node))


def _walk(nodes: Sequence[Any]) -> Iterator[Any]:
    pending = list(reversed(nodes))
    while pending:
        yield (node := pending.pop())
        pending += reversed(_children(node))


def _stored(nodes: Iterable[Any]) -> Iterator[str]:
    for node in nodes:
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            yield node.id
        elif isinstance(node, ast.FunctionDef | ast.MatchAs | ast.MatchStar) and node.name:
            yield node.name


class _Liveness:
    """Each method takes what is live after its node, and gives what is live before it."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.on_break = self.on_continue = self.seen = 0
        self.is_last_pass = True

    def block(self, statements: Sequence[Any], live: int) -> int:
        scope = self.scope
        for node in reversed(statements):
            scope.after[node], outer, self.seen = live, self.seen, 0
            scope.before[node] = live = self.statement(node, live)
            scope.during[node], self.seen = live | self.seen, outer
        return live

    def statement(self, node: Any, live: int) -> int:
        match node:
            case ast.If():
                return self.test(
                    node.test, self.block(node.body, live), self.block(node.orelse, live)
                )
            case ast.For() | ast.While():
                return self.loop(node, live)
            case ast.Match():
                return self.expression(node.subject, self.cases(node.cases, live))
            case ast.Assert():
                return self.test(node.test, live, self.expression(node.msg, 0) if node.msg else 0)
            case ast.Break() | ast.Continue():
                return self.on_break if isinstance(node, ast.Break) else self.on_continue
            case ast.Return() | ast.Raise():
                live = RETURNS * isinstance(node, ast.Return)
            case ast.AugAssign(target=ast.Name(id=name)):
                return self.expression(node.value, live) | self.scope.mask([name])
            case ast.FunctionDef():
                live &= ~self.scope.mask([node.name])
        return self.expression(node, live)

    def loop(self, node: Any, after: int) -> int:
        """One pass finds what is live at the header. Only the statements inside need another."""
        scope, own = self.scope, self.scope.bits[node] | RETURNS
        done = self.block(node.orelse, after)
        outer, self.on_break = (self.on_break, self.on_continue, self.is_last_pass), after
        at_test = own | done
        for self.is_last_pass in [False, True][: 1 + outer[2]]:
            self.on_continue = at_test
            inside = self.block(node.body, at_test)
            if isinstance(node, ast.For):
                at_test = inside = own | done | self.expression(node.target, inside)
            else:
                at_test = own | self.test(node.test, inside, done)
        scope.at_header[node], scope.at_test[node] = inside | own, at_test | self.seen
        self.on_break, self.on_continue, self.is_last_pass = outer
        live = at_test & ~scope.bits[node]
        return self.expression(node.iter, live) if isinstance(node, ast.For) else live

    def cases(self, cases: Sequence[ast.match_case], after: int) -> int:
        live = after
        for case in reversed(cases):
            inside, parts = self.block(case.body, after), list(_walk([case.pattern]))
            inside = self.test(case.guard, inside, live) if case.guard else inside
            can_fail = not (isinstance(case.pattern, ast.MatchAs) and case.pattern.pattern is None)
            self.seen |= inside
            live = self.expression(
                case.pattern, inside & ~self.scope.mask(_stored(parts)) | live * can_fail
            )
        return live

    def test(self, node: Any, if_true: int, if_false: int) -> int:
        match node:
            case ast.BoolOp(op=ast.And()):
                return reduce(
                    lambda live, x: self.test(x, live, if_false), reversed(node.values), if_true
                )
            case ast.BoolOp():
                return reduce(
                    lambda live, x: self.test(x, if_true, live), reversed(node.values), if_false
                )
            case ast.UnaryOp(op=ast.Not()):
                return self.test(node.operand, if_false, if_true)
            case ast.Constant():
                return if_true if node.value else if_false
        return self.expression(node, if_true | if_false)

    def expression(self, node: Any, live: int) -> int:
        self.seen |= live
        match node:
            case ast.Name():
                bit = self.scope.bits.get(node.id, 0)
                return live & ~bit if isinstance(node.ctx, ast.Store) else live | bit
            case ast.BoolOp():
                return self.test(node, live, live)
            case ast.IfExp():
                return self.test(
                    node.test, self.expression(node.body, live), self.expression(node.orelse, live)
                )
            case ast.Compare() if len(node.ops) > 1:
                rest = reduce(
                    lambda x, y: self.expression(y, x) | live, reversed(node.comparators[1:]), live
                )
                return self.expression(node.left, self.expression(node.comparators[0], rest))
        if node in self.scope.inner:
            live |= self.scope.mask(self.scope.inner[node].free)
        for child in reversed(_children(node)):
            live = self.expression(child, live)
        return live
