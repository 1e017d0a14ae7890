"""Gives each node of a function a block: the last that all its uses come through, but outside any
loop that does not change it."""

from collections.abc import Container
from typing import NamedTuple

from fxjit._ir.function import Function, ending
from fxjit._ir.graph import Graph, earliest, needs
from fxjit._ir.node import Node, Op, backward_slice
from fxjit._ir.program import nodes_in


class Placed(NamedTuple):
    nodes: list[Node]  # operands first
    kept: list[Node]  # those that are needed once the block's statements have run


def placed(function: Function, needed: Container[Node]) -> list[Placed]:
    graph, homes = Graph(function.blocks), dict[Node, int]()
    users: dict[Node, set[int]] = {}
    for n, nodes in enumerate(needs(function, graph)):
        for node in nodes:
            users.setdefault(node, set()).add(n)
    first = earliest(function, nodes := backward_slice(users))
    for node in reversed(nodes):
        if node.op != Op.LEAF and node in needed and node in users:
            home, *others = users[node]
            for n in others:
                home = graph.common(home, n)
            while (loop := function.blocks[home].loop) is not None and first[node] < loop:
                home = graph.dominator[loop]
            homes[node] = home
            for x in nodes_in(node.operands):
                users.setdefault(x, set()).add(home)
    found = [Placed([], []) for _ in function.blocks]
    for node in reversed(homes):
        found[homes[node]].nodes.append(node)
        if users[node] != {homes[node]}:
            found[homes[node]].kept.append(node)
    for n, block in enumerate(function.blocks):
        starts = [own.start for y in block.edges if (own := function.blocks[y.target].header)]
        found[n].kept.extend(
            x for x in nodes_in(ending(function, block), starts) if homes.get(x) == n
        )
    return found
