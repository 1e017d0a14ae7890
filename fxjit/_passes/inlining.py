"""Copies a small function into the one that is being recorded, in place of a call."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from fxjit._ir.function import Call, Function, Part, defines, ending, is_owner, uses
from fxjit._ir.node import Int, Node, backward_slice, twin
from fxjit._ir.operations import Substitution
from fxjit._ir.program import Array, Element, Load, Store, mapped
from fxjit._ir.recording import Arrival, active

_MOST_NODES = 300


def is_small(function: Function) -> bool:
    """It has no loop either, and makes and gives no array."""
    blocks = function.blocks
    statements = [x for block in blocks for x in block.body]
    if any(x.header for x in blocks) or any(
        map(is_owner, (y for x in statements for y in defines(x)))
    ):
        return False
    if any(x.address not in set(function.inputs) for x in function.arrays) or any(
        map(is_owner, function.outputs)
    ):
        return False
    roots = [
        *(y for x in statements for y in uses(x)),
        *(y for x in blocks for y in ending(function, x)),
    ]
    return len(statements) + len(backward_slice(roots)) <= _MOST_NODES


def inline(
    function: Function, arguments: Sequence[Int], arrays: Sequence[Array]
) -> Sequence[Int] | None:
    """Gives the outputs, or None if it does not return. The arguments may decide a branch."""
    recorder, copy = active(), _Copy(function, arguments, arrays)
    arrivals: dict[int, list[Arrival]] = {0: [(recorder.jump(), ())]}
    returned: list[Arrival] = []
    for position, block in enumerate(function.blocks):
        if position not in arrivals:
            continue
        models = [twin(x) if is_owner(x) else None for x in block.parameters]
        copy.new.update(
            zip(block.parameters, recorder.join(arrivals[position], models), strict=True)
        )
        recorder.blocks[-1].is_rare |= block.is_rare
        for statement in block.body:
            copy.add(statement)
        test, edges = copy(block.condition), block.edges
        if block.returns:
            returned.append((recorder.jump(), list(map(copy, function.outputs))))
        elif edges:
            is_branch = len(edges) == 2 and isinstance(test, Node)
            edges = edges if is_branch else (edges[len(edges) == 2 and not test],)
            for edge, own in zip(
                edges, recorder.branch(test) if is_branch else [recorder.jump()], strict=True
            ):
                own.line = edge.line
                arrivals.setdefault(edge.target, []).append((own, list(map(copy, edge.arguments))))
    return recorder.join(returned) if returned else None


class _Copy(Substitution):
    """An array keeps its identity, by which a view is traced to its parent."""

    def __init__(
        self, function: Function, arguments: Sequence[Int], arrays: Sequence[Array]
    ) -> None:
        super().__init__(dict(zip(function.inputs, arguments, strict=True)))
        self.arrays = dict(zip(function.arrays, arrays, strict=True))

    def array(self, array: Array) -> Array:
        if array not in self.arrays:
            self.arrays[array] = mapped(array, self)
        return self.arrays[array]

    def add(self, x: Any) -> None:
        self.new.update((y, twin(y)) for y in defines(x))
        if isinstance(x, Load | Store):
            assert isinstance(x.place, Element)
            place = Element(self.array(x.place.array), tuple(map(self, x.place.indices)))
            x = replace(mapped(replace(x, place=None), self), place=place)  # type: ignore[arg-type]
        elif isinstance(x, Part):
            x = Part(self.array(x.array), self.array(x.parent), *mapped((x.starts, x.axes), self))
        elif isinstance(x, Call):
            x = Call(
                x.function,
                *mapped((x.arguments, x.results), self),
                tuple(map(self.array, x.arrays)),
                x.line,
            )
        else:
            x = mapped(x, self)
        active().body.append(x) if isinstance(x, Load) else active().add(x)
