"""The two kinds of control flow that a kernel may have: a counted loop and a rare detour."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache

from fxjit._ir.node import Int, Node, Op, bounds, leaf, step
from fxjit._ir.primitives import assume, clip


@dataclass(frozen=True, eq=False, repr=False)
class Routine:
    """A pure function, recorded. Two with one name are the same function."""

    name: str
    parameters: tuple[Node, ...]
    results: tuple[Int, ...]
    title: str = ""  # for a reader
    # Of a detour: gives the whole function, usual way included, for where that is best out of line.
    whole: Callable[[], "Routine"] | None = None
    compact: "Routine | None" = None  # the same function, with smaller tables

    def __repr__(self) -> str:
        return self.name


def iterate(
    count: int, advance: Callable[..., Sequence[Int]], state: Sequence[Int], bits: int
) -> Sequence[Int]:
    """`state = advance(i, *state)` for each i below `count`. For use in a detour only.

    Every part of the state stays within `bits` signed bits, and `advance` closes over no node.
    """
    low, high = -(1 << (bits - 1)), (1 << (bits - 1)) - 1
    if not any(isinstance(x, Node) for x in state):
        for i in range(count):
            state = [assume(x, low, high) for x in advance(i, *state)]
        return state
    parameters = leaf("i", 0, count - 1), *(leaf("state", low, high) for _ in state)
    routine = Routine(f"{count} rounds", parameters, tuple(advance(*parameters)))
    return [step(Op.ITERATE, low, high, *state, detail=(routine, n)) for n in range(len(state))]


def rarely(
    condition: Int,
    usual: Int,
    limit: int,
    detour: Callable[..., Int],
    context: Hashable,
    *operands: Int,
    wholes: tuple[Callable[..., Int], ...] = (),
) -> Int:
    """`detour(context, *operands)`, clamped to ±limit, if `condition`; else `usual`.

    Compiled, the detour is a scalar function out of line, called for just the lanes that need it.
    Its operands fit in 64 bits. `wholes` take what it does, and do without `usual`: the first is
    quick and the second compact.
    """
    if not isinstance(condition, Node) and not condition:
        return usual
    if not any(isinstance(x, Node) for x in (condition, *operands)):
        return clip(detour(context, *operands), -limit, limit)
    routine = _recorded(detour, context, limit, tuple(map(bounds, operands)), wholes)
    if not isinstance(condition, Node):  # so that nothing computes it in vain
        usual = bounds(routine.results[0])[0]
    return call_rarely(routine, condition, usual, *operands)


def call_rarely(routine: Routine, condition: Int, usual: Int, *operands: Int) -> Int:
    ends = *bounds(usual), *bounds(routine.results[0])
    return step(Op.RARELY, min(ends), max(ends), condition, usual, *operands, detail=routine)


@lru_cache(256)
def _recorded(
    detour: Callable[..., Int],
    context: Hashable,
    limit: int,
    ranges: tuple[tuple[int, int], ...],
    wholes: tuple[Callable[..., Int], ...] = (),
) -> Routine:
    @cache
    def whole() -> Routine:
        quick, compact = (_recorded(x, context, limit, ranges) for x in wholes)
        return replace(quick, compact=compact)

    parameters = tuple(leaf("operand", *ends) for ends in ranges)
    operands = (x.low if x.low == x.high else x for x in parameters)
    result = clip(detour(context, *operands), -limit, limit)
    name = f"{detour.__name__}({context!r}, {ranges}, {limit})"
    title = f"{detour.__name__.split()[0]} {context}"
    return Routine(name, parameters, (result,), title, whole if wholes else None)
