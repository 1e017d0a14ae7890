"""Cuts a loop off from the function around it, which then computes its inputs."""

from dataclasses import replace
from typing import Any

from fxjit._ir.linear import based
from fxjit._ir.node import Int, Node, Op, held_bits, leaf
from fxjit._ir.operations import Substitution
from fxjit._ir.primitives import wrap
from fxjit._ir.program import INT64, Array, Element, Load, Loop, Store, mapped, nodes_in
from fxjit._passes.vectorize.iterations import Iterations, NotVectorizable

_SEEN_THROUGH = Op.ADD, Op.SUB, Op.MUL, Op.SHL, Op.WRAP, Op.ASSUME, Op.SELECT, Op.OUTSIDE
_MOST_ARRAYS = 64


def isolated(iterations: Iterations) -> tuple[Iterations, dict[Node, Int]]:
    """Also gives what each new leaf stands for. Each distinct array gets an address of its own."""
    changes, given = iterations.changes(), dict[Node, Int]()
    arrays: dict[tuple[Any, ...], Array] = {}
    bases: dict[Node, Node] = {}

    def own_address(array: Array) -> Int:
        """The fields of a struct keep their distances."""
        base, offset = based(array.address)
        if not isinstance(base, Node):
            return array.address
        taken = {x.address for x in arrays.values()}
        if base not in bases or wrap(bases[base] + offset, 64) in taken:
            bases[base] = leaf(array.name, *INT64)
            given[bases[base]] = wrap(base, 64)
        return wrap(bases[base] + offset, 64)

    def with_own_arrays(x: Any) -> Any:
        if isinstance(x, Loop):
            return replace(x, body=tuple(map(with_own_arrays, x.body)))
        if not isinstance(x, Load | Store) or not isinstance(x.place, Element):
            return x
        array = x.place.array
        if (key := (array.item, array.address, *array.shape, *array.strides)) not in arrays:
            if changes.touches(array):
                raise NotVectorizable(
                    "uses an array that is made or chosen inside the loop", x.line
                )
            if len(arrays) == _MOST_ARRAYS:
                raise NotVectorizable(f"uses more than {_MOST_ARRAYS} arrays in one loop", x.line)
            arrays[key] = replace(array, address=own_address(array))
        return replace(x, place=Element(arrays[key], x.place.indices))

    iterations = replace(iterations, body=tuple(map(with_own_arrays, iterations.body)))
    cuts: dict[Node, Int] = {}
    pending, seen = nodes_in(iterations), set()
    while pending:
        if (node := pending.pop()) not in seen and node.op != Op.LEAF:
            seen.add(node)
            if changes(node) or node.op in _SEEN_THROUGH or held_bits(node) > 64:
                pending += nodes_in(node.operands)
            else:
                cuts[node] = own = leaf("a value", node.low, node.high)
                given[own] = node
    return mapped(iterations, Substitution(cuts)), given
