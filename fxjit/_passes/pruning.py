"""Drops the loads, carried nodes and loops that nothing needs."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from fxjit._ir.node import Int, Node, same
from fxjit._ir.program import Load, Loop, Statement, nested, nodes_in


def pruned(body: Sequence[Statement], outputs: Iterable[Int]) -> tuple[Statement, ...]:
    live = _live(body, outputs)

    def kept(body: Sequence[Statement]) -> Iterable[Statement]:
        for statement in body:
            if isinstance(statement, Loop):
                carried = tuple(x for x in statement.carried if x.node in live or x.last in live)
                if any(x.last in live for x in carried) or _has_effects(statement):
                    yield replace(statement, carried=carried, body=tuple(kept(statement.body)))
            elif statement.node in live if isinstance(statement, Load) else _has_effects(statement):
                yield statement

    return tuple(kept(body))


def _has_effects(statement: Statement) -> bool:
    if same(statement.mask, 0) or isinstance(statement, Load):
        return False
    return not isinstance(statement, Loop) or any(map(_has_effects, statement.body))


def _live(body: Sequence[Statement], outputs: Iterable[Int]) -> set[Node]:
    sources: dict[Node, Sequence[Int]] = {}
    pending = list(outputs)
    for statement in nested(body):
        if isinstance(statement, Load):
            sources[statement.node] = nodes_in(statement.mask, statement.place)
        elif isinstance(statement, Loop):
            control = statement.mask, statement.again
            pending += control if _has_effects(statement) else ()
            for x in statement.carried:
                sources[x.node] = sources[x.last] = x.first, x.next, *control
        elif _has_effects(statement):
            pending += nodes_in(statement)
    return needed_for(pending, sources)


def needed_for(roots: Iterable[Int], sources: Mapping[Node, Sequence[Int]]) -> set[Node]:
    """The backward slice of the roots, which goes on through each leaf to its `sources`."""
    live, pending = set[Node](), list(roots)
    while pending:
        if isinstance(node := pending.pop(), Node) and node not in live:
            live.add(node)
            pending += sources.get(node, node.operands)
    return live
