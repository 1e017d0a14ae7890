"""Gives each word of a function a block: the last that all its uses come through, but outside any
loop that does not change it."""

from collections.abc import Container
from typing import NamedTuple

from fxjit._ir.function import Function, ending, leaves_of, uses
from fxjit._ir.graph import Graph
from fxjit._ir.program import words_in
from fxjit._ir.word import Op, Word, cone


class Placed(NamedTuple):
    words: list[Word]  # operands first
    kept: list[Word]  # those that are needed once the block's statements have run


def needs(function: Function, graph: Graph) -> list[list[Word]]:
    """For each block, the words that its statements and its edges take."""
    found = [
        [*(x for statement in block.body for x in uses(statement)), *ending(function, block)]
        for block in function.blocks
    ]
    for n in graph.loops:
        found[graph.dominator[n]] += words_in(function.blocks[n].header.start)  # type: ignore[union-attr]
    return found


def earliest(function: Function, words: list[Word]) -> dict[Word, int]:
    """The first block in which each of a cone of words can have its value."""
    first = {x: n for n, block in enumerate(function.blocks) for x in leaves_of(block)}
    first |= dict.fromkeys(function.inputs, 0)
    for word in words:
        if word.op != Op.LEAF:
            first[word] = max((first[x] for x in word.operands if isinstance(x, Word)), default=0)
    return first


def placed(function: Function, needed: Container[Word]) -> list[Placed]:
    graph, homes = Graph(function.blocks), dict[Word, int]()
    users: dict[Word, set[int]] = {}
    for n, words in enumerate(needs(function, graph)):
        for word in words:
            users.setdefault(word, set()).add(n)
    first = earliest(function, words := cone(users))
    for word in reversed(words):
        if word.op != Op.LEAF and word in needed and word in users:
            home, *others = users[word]
            for n in others:
                home = graph.common(home, n)
            while (loop := function.blocks[home].loop) is not None and first[word] < loop:
                home = graph.dominator[loop]
            homes[word] = home
            for x in words_in(word.operands):
                users.setdefault(x, set()).add(home)
    found = [Placed([], []) for _ in function.blocks]
    for word in reversed(homes):
        found[homes[word]].words.append(word)
        if users[word] != {homes[word]}:
            found[homes[word]].kept.append(word)
    for n, block in enumerate(function.blocks):
        starts = [own.start for y in block.edges if (own := function.blocks[y.target].header)]
        found[n].kept.extend(
            x for x in words_in(ending(function, block), starts) if homes.get(x) == n
        )
    return found
