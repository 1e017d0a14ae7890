"""Makes a function ready for a back end: memory is released, elements become addresses, and what
nothing needs is dropped."""

import builtins
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any
from weakref import WeakKeyDictionary

from fxjit._ir.function import Call, Edge, Function, Part, is_owner, passed_to_blocks, uses
from fxjit._ir.node import Int, Node, Op, bounds, signed_bits
from fxjit._ir.primitives import outside, seldom, wrap
from fxjit._ir.program import Address, Element, Error, Load, Raise, Store, from_start, nodes_in
from fxjit._ir.verifier import verified
from fxjit._passes.lifetimes import with_releases
from fxjit._passes.pruning import needed_for

_ALL = 2**64 - 1

_lowered: WeakKeyDictionary[Function, Function] = WeakKeyDictionary()


def lowered(function: Function) -> Function:
    own = with_releases(function)
    tested = {y.mask for x in own.blocks for y in x.body if isinstance(y, Raise)}
    blocks = tuple(replace(x, body=list(addressed(x.body, tested))) for x in own.blocks)
    return replace(_pruned(replace(own, blocks=blocks, arrays=())), inputs=function.inputs)


def lowered_with_callees(function: Function) -> Function:
    """Each has only the inputs that it needs."""

    def trimmed(x: Any) -> Any:
        if not isinstance(x, Call):
            return x
        given = dict(zip(x.function.inputs, x.arguments, strict=True))
        callee = lowered_with_callees(x.function)
        return replace(x, function=callee, arguments=tuple(given[y] for y in callee.inputs))

    if function not in _lowered:
        blocks = tuple(replace(x, body=list(map(trimmed, x.body))) for x in function.blocks)
        _lowered[function] = verified(_pruned(lowered(replace(function, blocks=blocks))))
    return _lowered[function]


def addressed(body: Iterable[Any], tested: Container[Int] = ()) -> Iterator[Any]:
    """An index that is among the `tested` takes one comparison, unless it counts from the end."""

    def position(index: Int, length: Int) -> Int:
        if bounds(index)[0] >= 0 or signed_bits(index) > 64:
            return from_start(index, length)
        is_odd = index & _ALL >= length if outside(index, length) in tested else index < 0
        return seldom(is_odd, wrap(index + length, 64), index)

    for x in body:
        match x:
            case Load(place=Element(array, indices)) | Store(place=Element(array, indices)):
                axes = zip(map(position, indices, array.shape), array.strides, strict=True)
                offset = wrap(sum(n * stride for n, stride in axes), 64)
                yield replace(x, place=Address(array.item, array.address, offset))
            case Raise(
                mask=Node(op=Op.OUTSIDE, operands=(index, length)),
                error=Error(kind=builtins.IndexError),
            ) if x.mask in tested and signed_bits(index) <= 64:
                yield replace(x, mask=position(index, length) & _ALL >= length)
            case Call():
                yield replace(x, arrays=())
            case _ if not isinstance(x, Part):
                yield x


def with_used_inputs(function: Function) -> Function:
    """An array that is indexed at all counts whole, since a vectorized loop tests its shape."""
    used = _live(function, keeps_all=True)
    inputs = tuple(x for x in function.inputs if x in used)
    unused = set(function.inputs) - used
    arrays = tuple(x for x in function.arrays if x.address not in unused)
    return replace(function, inputs=inputs, arrays=arrays)


def _pruned(function: Function) -> Function:
    live = _live(function)
    kept = [[x in live for x in block.parameters] for block in function.blocks]
    blocks = tuple(
        replace(
            block,
            parameters=tuple(compress(block.parameters, own)),
            body=[x for x in block.body if not isinstance(x, Load) or x.node in live],
            edges=tuple(
                Edge(x.target, tuple(compress(x.arguments, kept[x.target])), x.line)
                for x in block.edges
            ),
        )
        for block, own in zip(function.blocks, kept, strict=True)
    )
    return replace(function, inputs=tuple(x for x in function.inputs if x in live), blocks=blocks)


def _live(function: Function, keeps_all: bool = False) -> set[Node]:
    sources = passed_to_blocks(function)
    pending: list[Int] = list(function.outputs)
    for block in function.blocks:
        ends: Sequence[Int] = (block.header.start, block.header.count) if block.header else ()
        pending += nodes_in(block.condition, ends)
        pending += block.parameters if keeps_all else filter(is_owner, block.parameters)
        for statement in block.body:
            if keeps_all:
                pending += nodes_in(
                    statement.arguments if isinstance(statement, Call) else statement
                )
            elif isinstance(statement, Load):
                sources[statement.node] = list(uses(statement))
            else:
                pending += uses(statement)
    return needed_for(pending, sources)
