"""Makes a function ready for a back end: memory is released, elements become addresses, and what
nothing needs is dropped."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any
from weakref import WeakKeyDictionary

from fxjit._ir.function import Call, Edge, Function, Part, is_owner, passed_to_blocks, uses
from fxjit._ir.node import Int, Node
from fxjit._ir.program import Address, Element, Load, Store, nodes_in, offset_of
from fxjit._ir.verifier import verified
from fxjit._passes.lifetimes import with_releases
from fxjit._passes.pruning import needed_for

_lowered: WeakKeyDictionary[Function, Function] = WeakKeyDictionary()


def lowered(function: Function) -> Function:
    """It has only the inputs that it needs."""
    if function.external:
        return function
    if function not in _lowered:
        own = with_releases(function)
        blocks = tuple(replace(x, body=list(addressed(x.body))) for x in own.blocks)
        _lowered[function] = verified(_pruned(replace(own, blocks=blocks, arrays=())))
    return _lowered[function]


def addressed(body: Iterable[Any]) -> Iterator[Any]:
    for x in body:
        if isinstance(x, Load | Store) and isinstance(place := x.place, Element):
            offset = offset_of(place, range(len(place.indices)))
            yield replace(x, place=Address(place.item, place.array.address, offset))
        elif isinstance(x, Call):
            given, callee = (
                dict(zip(x.function.inputs, x.arguments, strict=True)),
                lowered(x.function),
            )
            arguments = tuple(given[node] for node in callee.inputs)
            yield replace(x, function=callee, arguments=arguments, arrays=())
        elif not isinstance(x, Part):
            yield x


def _pruned(function: Function) -> Function:
    live = _live(function)
    kept = [[x in live for x in block.parameters] for block in function.blocks]
    blocks = tuple(
        replace(
            block,
            parameters=tuple(compress(block.parameters, own)),
            body=[x for x in block.body if not isinstance(x, Load) or x.node in live],
            edges=tuple(
                Edge(x.target, tuple(compress(x.arguments, kept[x.target]))) for x in block.edges
            ),
        )
        for block, own in zip(function.blocks, kept, strict=True)
    )
    return replace(function, inputs=tuple(x for x in function.inputs if x in live), blocks=blocks)


def _live(function: Function) -> set[Node]:
    sources = passed_to_blocks(function)
    pending: list[Int] = list(function.outputs)
    for block in function.blocks:
        ends: Sequence[Int] = (block.header.start, block.header.count) if block.header else ()
        pending += nodes_in(block.condition, ends)
        pending += filter(is_owner, block.parameters)
        for statement in block.body:
            if isinstance(statement, Load):
                sources[statement.node] = list(uses(statement))
            else:
                pending += uses(statement)
    return needed_for(pending, sources)
