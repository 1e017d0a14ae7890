"""Branches and loops for code that runs on nodes, as functions that take their bodies."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from fxjit._ir.function import Function, Header
from fxjit._ir.node import Int, Node, bounds, leaf
from fxjit._ir.program import Array, Element, Item, Load, nodes_in
from fxjit._ir.recording import Recorder, active, aim, current

MOST_COUNT = 2**63 - 1

Values = Sequence[Int] | None  # None for no values


class State(NamedTuple):
    """One thing that a loop carries. It must stay within `low..high`."""

    first: Int
    low: int = 0
    high: int = MOST_COUNT

    def node(self) -> Node:
        return leaf("a value", self.low, self.high)


def counted_up(count: Int, more: Int) -> Int:
    """For a `State` that counts."""
    return count + more & MOST_COUNT


def either(
    condition: Int,
    then: Callable[[], Values],
    otherwise: Callable[[], Values] = lambda: None,
    is_rare: bool = False,
) -> Sequence[Int]:
    """`then() if condition else otherwise()`, of which only one is run. Neither gives an owner."""
    if not isinstance(condition, Node):
        return (then() if condition else otherwise()) or ()
    recorder, arrivals = active(), []
    for edge, side in zip(recorder.branch(condition), (then, otherwise), strict=True):
        recorder.blocks[recorder.begin([(edge, ())])].is_rare = is_rare and side is then
        values = side() or ()
        arrivals.append((recorder.jump(), values))
    return recorder.join(arrivals)


def keep_alive(*owners: Int) -> None:
    """Until here. That takes a load that never happens."""
    for owner in nodes_in(owners):
        nowhere = Array("", Item(8, False), owner, (), (), True, owner=owner)
        active().body.append(Load(0, Element(nowhere, ()), leaf("", 0, 255)))


def new_index(count: Int) -> Node:
    return leaf("round", 0, max(bounds(count)[1] - 1, 1))


def repeat(
    count: Int, advance: Callable[..., Values], *state: State, **traits: Any
) -> Sequence[Int]:
    """`state = advance(i, *state)` for each i below `count`. With no recorder, it just runs.

    `traits` are those of a `Header`, such as `is_independent`.
    """
    firsts: Sequence[Int] = [x.first for x in state]
    if isinstance(count, int) and (count <= 1 or current.get() is None):
        for i in range(count):
            firsts = advance(i, *firsts) or ()
        return firsts
    recorder = active()
    recorder.spend(count)
    index, nodes = new_index(count), [x.node() for x in state]
    header = Header(recorder.line, recorder.loop, index, count, **traits)
    position = recorder.begin_loop(header, nodes, firsts)
    goes_on, ends = recorder.branch(1)
    recorder.begin([(goes_on, ())])
    nexts = advance(index, *nodes) or ()
    aim((recorder.jump(), nexts), position)
    recorder.loop = header.outer
    return recorder.join([(ends, nodes)], [x.node() for x in state])


def repeat_until(advance: Callable[..., tuple[Int, Sequence[Int]]], *state: State) -> Sequence[Int]:
    """`is_done, state = advance(*state)`, at least once."""
    recorder, nodes = active(), [x.node() for x in state]
    header = Header(recorder.line, recorder.loop)
    position = recorder.begin_loop(header, nodes, [x.first for x in state])
    is_done, nexts = advance(*nodes)
    ends, goes_on = recorder.branch(is_done)
    aim((goes_on, nexts), position)
    recorder.loop = header.outer
    return recorder.join([(ends, nexts)], [x.node() for x in state])


def finished(
    recorder: Recorder, name: str, inputs: Sequence[Node], outputs: Sequence[Int], **more: Any
) -> Function:
    """The function that returns from the block at hand."""
    recorder.blocks[-1].returns = True
    return Function(name, tuple(inputs), tuple(recorder.blocks), tuple(outputs), **more)
