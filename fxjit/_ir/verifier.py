"""Checks that a function keeps the rules of the IR. It runs after each pass."""

from collections.abc import Iterable, Sequence

from fxjit._ir.flow import Varying, defined_in
from fxjit._ir.function import Block, Call, Function, defines, leaves_of, uses
from fxjit._ir.graph import Graph, earliest, needs
from fxjit._ir.lanes import LANE
from fxjit._ir.node import Int, Node, Op, backward_slice, bounds, is_boolean
from fxjit._ir.operations import OPERATIONS
from fxjit._ir.program import Lanes, Load, Loop, Store, nested, nodes_in


class Malformed(AssertionError):
    """A fault of fxjit's own, whatever the user wrote."""


def verified(function: Function) -> Function:
    graph, blocks = Graph(function.blocks), function.blocks
    leaves = [*function.inputs, *(x for block in blocks for x in leaves_of(block))]
    wanted = needs(function, graph)
    nodes = backward_slice(x for own in wanted for x in own)
    _require(len(leaves) == len(set(leaves)), "a leaf gets its value in two places")
    _require(sum(x.returns for x in blocks) <= 1, "several blocks return")
    _check_nodes(nodes, set(leaves))
    _require(not any(OPERATIONS[x.op].sees_lanes for x in nodes), "a function sees lanes")
    first = earliest(function, nodes)
    for node in nodes:
        for x in nodes_in(node.operands):
            _require(
                _reaches(function, graph, first[x], first[node]), "operands come from two branches"
            )
    seen: set[Node] = set()
    for n, block in enumerate(blocks):
        _require(n == 0 or any(x < n for x in graph.predecessors[n]), "no edge leads to a block")
        for home in {first[x] for x in wanted[n]}:
            _require(
                _reaches(function, graph, home, n), "a node is used where it may have no value"
            )
        _check_statements(block, seen)
        _check_edges(function, graph, n)
    return function


def _require(holds: object, fault: str) -> None:
    if not holds:
        raise Malformed(fault)


def _reaches(function: Function, graph: Graph, home: int, user: int) -> bool:
    if home in (0, user):
        return True
    loop = function.blocks[home].loop
    return graph.common(home, user) == home and (loop is None or user in graph.loops[loop])


def _check_nodes(nodes: Iterable[Node], leaves: set[Node]) -> None:
    for node in nodes:
        _require(OPERATIONS[node.op].takes(*node.operands), f"{node.op} has unfit operands")
        _require(node.op != Op.LEAF or node in leaves, f"nothing gives {node.detail} a value")


def _check_statements(block: Block, seen: set[Node]) -> None:
    waiting = {x for statement in block.body for x in defines(statement)}
    for statement in block.body:
        seen.update(used := backward_slice(uses(statement), seen))
        _require(waiting.isdisjoint(used), "a leaf is used before its statement")
        waiting.difference_update(defines(statement))
        _require(is_boolean(getattr(statement, "mask", 1)), "a mask is not 0 or 1")
        if isinstance(statement, Call):
            _check_fit(statement.function.inputs, statement.arguments)
            _check_fit(statement.results, statement.function.outputs)
        elif isinstance(statement, Lanes):
            _check_lanes(statement)


def _check_edges(function: Function, graph: Graph, n: int) -> None:
    block = function.blocks[n]
    _require(is_boolean(block.condition), "a condition is not 0 or 1")
    _require(len(block.edges) <= 2 * (not block.returns), "a block has too many edges")
    for edge in block.edges:
        _require(edge.target > n or n in graph.loops.get(edge.target, ()), "an edge leads back")
        _check_fit(function.blocks[edge.target].parameters, edge.arguments)
    if block.header:
        _require(sum(x < n for x in graph.predecessors[n]) == 1, "a loop has two ways in")


def _check_fit(nodes: Sequence[Node], values: Sequence[Int]) -> None:
    _require(len(nodes) == len(values), "too many or too few values are passed")
    for node, (low, high) in zip(nodes, map(bounds, values), strict=True):
        _require(node.low <= low <= high <= node.high, f"{node.detail} may be out of its range")


def _check_lanes(lanes: Lanes) -> None:
    program = lanes.program
    _check_fit(program.inputs, lanes.arguments)
    _check_nodes(
        backward_slice(nodes_in(program)), {LANE, *program.inputs, *defined_in(program.body)}
    )
    is_varying = Varying(program.body)
    _require(not any(map(is_varying, program.outputs)), "an output differs from lane to lane")
    for x in nested(program.body):
        controls = (x.mask, x.again) if isinstance(x, Loop) else (x.mask,)
        is_uniform = isinstance(x, Load | Store) or not any(map(is_varying, controls))
        _require(is_uniform, "control differs from lane to lane")
        if isinstance(x, Lanes):
            _check_lanes(x)
