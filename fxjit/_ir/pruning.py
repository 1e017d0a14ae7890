"""Drops the loads, carried words and loops that nothing needs."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from fxjit._ir.program import Load, Loop, Statement, nested, words_in
from fxjit._ir.word import Int, Word, same


def pruned(body: Sequence[Statement], outputs: Iterable[Int]) -> tuple[Statement, ...]:
    live = _live(body, outputs)

    def kept(body: Sequence[Statement]) -> Iterable[Statement]:
        for statement in body:
            if isinstance(statement, Loop):
                carried = tuple(x for x in statement.carried if x.word in live or x.last in live)
                if any(x.last in live for x in carried) or _has_effects(statement):
                    yield replace(statement, carried=carried, body=tuple(kept(statement.body)))
            elif statement.word in live if isinstance(statement, Load) else _has_effects(statement):
                yield statement

    return tuple(kept(body))


def _has_effects(statement: Statement) -> bool:
    if same(statement.mask, 0) or isinstance(statement, Load):
        return False
    return not isinstance(statement, Loop) or any(map(_has_effects, statement.body))


def _live(body: Sequence[Statement], outputs: Iterable[Int]) -> set[Word]:
    sources: dict[Word, Sequence[Int]] = {}
    pending = list(outputs)
    for statement in nested(body):
        if isinstance(statement, Load):
            sources[statement.word] = words_in(statement.mask, statement.place)
        elif isinstance(statement, Loop):
            control = statement.mask, statement.again
            pending += control if _has_effects(statement) else ()
            for x in statement.carried:
                sources[x.word] = sources[x.last] = x.first, x.next, *control
        elif _has_effects(statement):
            pending += words_in(statement)
    return needed_for(pending, sources)


def needed_for(roots: Iterable[Int], sources: Mapping[Word, Sequence[Int]]) -> set[Word]:
    """The cone of the roots, which goes on through each leaf to its `sources`."""
    live, pending = set[Word](), list(roots)
    while pending:
        if isinstance(word := pending.pop(), Word) and word not in live:
            live.add(word)
            pending += sources.get(word, word.operands)
    return live
