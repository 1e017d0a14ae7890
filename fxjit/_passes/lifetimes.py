"""How long the memory of each new array must live.

An owner that gets its value inside a function holds a reference of its own. That is given up by a
`Release`, when the owner gets another value, and when the function ends, by an error too. An input
is only borrowed, and the caller gets a reference for each owner among the outputs.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from fxjit._ir.function import (
    Call,
    Function,
    New,
    Release,
    ending,
    is_owner,
    leaves_of,
    uses,
)
from fxjit._ir.graph import Graph
from fxjit._ir.node import Int, Node, Op


def with_releases(function: Function) -> Function:
    """Each owner is released as a block begins from which no way leads to a use of it."""
    homes = {x: n for n, y in enumerate(function.blocks) for x in leaves_of(y) if is_owner(x)}
    if not homes:
        return function
    users: dict[Node, list[int]] = {x: [] for x in homes}
    for n, block in enumerate(function.blocks):
        used = [x for statement in block.body for x in uses(statement)]
        for owner in set(owners_in([*used, *ending(function, block)])) & homes.keys():
            users[owner].append(n)
    graph = Graph(function.blocks)
    releases: list[list[Release]] = [[] for _ in function.blocks]
    for owner, home in homes.items():
        alive, pending = {home}, users[owner]
        while pending:
            if (n := pending.pop()) not in alive:
                alive.add(n)
                pending += graph.predecessors[n]
        for dead in {x.target for n in alive for x in function.blocks[n].edges} - alive:
            releases[dead].append(Release(owner))
    blocks = (
        replace(x, body=[*y, *x.body]) for x, y in zip(function.blocks, releases, strict=True)
    )
    return replace(function, blocks=tuple(blocks))


def confined(function: Function) -> set[Node]:
    """The owners of the new arrays that nothing can reach once the same `New` runs again, or the
    function has ended. So one place on the stack can serve each."""
    passed = list(function.outputs)
    made: set[Node] = set()
    for block in function.blocks:
        passed += [x for edge in block.edges for x in edge.arguments]
        for statement in block.body:
            if isinstance(statement, New):
                made.add(statement.owner)
            elif isinstance(statement, Call) and any(map(is_owner, statement.results)):
                passed += statement.arguments
    return made - set(owners_in(passed))


def owners_in(nodes: Iterable[Int]) -> Iterator[Node]:
    """Those among the nodes, and those that any of them chooses between."""
    pending, seen = list(nodes), set()
    while pending:
        if isinstance(x := pending.pop(), Node) and x not in seen:
            seen.add(x)
            if is_owner(x):
                yield x
            elif x.op == Op.SELECT:
                pending += x.operands[1:]
