"""Lanes that read at computed indices before the earlier lanes have written.

What they read is right unless an earlier lane writes that very element. So the stores take turns,
each marks the later lanes that it clashes with, and the group ends at the first such lane.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from fxjit._ir.node import Int, same
from fxjit._ir.operations import Substitution
from fxjit._ir.primitives import conjuncts, wrap
from fxjit._ir.program import Element, Load, Loop, Statement, Store, from_start, mapped
from fxjit._passes.vectorize.iterations import Iterations, element, slope


class Clash(NamedTuple):
    """The load and the store may meet where their keys are equal."""

    load_mask: Int
    load_key: Int
    store_mask: Int
    store_key: Int


def without_repeated_loads(iterations: Iterations) -> Iterations:
    """In each body, up to its first store or inner loop."""
    new = Substitution()

    def block(statements: Sequence[Statement]) -> Iterator[Statement]:
        loads, is_over = list[Load](), False
        for x in statements:
            is_over |= isinstance(x, Store | Loop)
            if isinstance(x, Load) and not is_over:
                own = mapped(x, new)
                if twins := [y for y in loads if _serves_for(y, own)]:
                    new.new[x.node] = twins[0].node
                    continue
                loads.append(own)
            yield replace(x, body=tuple(block(x.body))) if isinstance(x, Loop) else x

    return mapped(replace(iterations, body=tuple(block(iterations.body))), new)


def _serves_for(first: Load, second: Load) -> bool:
    a, b = element(first), element(second)
    is_same = same(a.array.address, b.array.address) and all(map(same, a.indices, b.indices))
    return is_same and {*conjuncts(first.mask)} <= {*conjuncts(second.mask)}


def early_loads(iterations: Iterations, tangled: set[Int]) -> list[Load]:
    """Those that come before any store to their array, if only the data can make them meet one."""
    changes, found = iterations.changes(), []

    def is_regular(place: Element) -> bool:
        return all(slope(x, iterations.index, changes) is not None for x in place.indices)

    for array, accesses in iterations.by_array().items():
        rows = {element(x).indices[:1] for x in accesses if is_regular(element(x))}
        if array in tangled and len(rows) <= 1:
            for access in accesses:
                if not isinstance(access, Load) or access not in iterations.body:
                    break
                found.append(access)
    return found


def clashes(side_by_side: Sequence[Statement], in_turn: Sequence[Statement]) -> list[Clash]:
    found: dict[tuple[Int, ...], Clash] = {}
    for load in (x for x in side_by_side if isinstance(x, Load)):
        for store in (x for x in in_turn if isinstance(x, Store)):
            a, b = element(load), element(store)
            if same(a.array.address, b.array.address) and (keys := _keys(a, b)):
                clash = Clash(load.mask, keys[0], store.mask, keys[1])
                found[clash] = clash
    return list(found.values())


def _keys(a: Element, b: Element) -> tuple[Int, Int] | None:
    """None if they are never one element. Two that differ may still have one key."""
    p: Int = 0
    q: Int = 0
    for x, y, length in zip(a.indices, b.indices, a.array.shape, strict=True):
        if isinstance(x, int) and isinstance(y, int):
            if x != y and (x < 0) == (y < 0):
                return None
        else:
            short = length & (2**31 - 1)
            p, q = (
                wrap(key * short + wrap(from_start(wrap(index, 32), short), 32), 32)
                for key, index in ((p, x), (q, y))
            )
    return p, q
