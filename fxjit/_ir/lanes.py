"""The few steps that see more than one lane.

A node is uniform if it is the same in every lane, and else varying. Only `LANE` varies of itself.
"""

from fxjit._ir.node import Int, Node, Op, bounds, held_bits, leaf, same, step
from fxjit._ir.primitives import bit_count

COMBINERS = Op.ADD, Op.MIN, Op.MAX, Op.AND, Op.OR, Op.XOR

MOST_LANES = 64

LANE = leaf("lane", 0, MOST_LANES - 1)


def across(combiner: Op, x: Int) -> Int:
    """All the lanes of a varying node, combined. A sum wraps in the bits that hold `x`."""
    if not isinstance(x, Node):
        assert x == 0 or combiner not in (Op.ADD, Op.XOR)
        return x
    low, high = x.low, x.high
    if combiner not in (Op.MIN, Op.MAX):
        size = 1 << held_bits(x)
        low, high = (0, size - 1) if low >= 0 else (-size // 2, size // 2 - 1)
    return step(Op.ACROSS, low, high, x, detail=combiner)


def lane_of(x: Int, lane: Int) -> Int:
    """One lane of `x`. Parking is a step of its own, so that a loop over lanes does it once."""
    if held_bits(x) > 64:
        return (lane_of(x >> 32, lane) << 32) + lane_of(x & 0xFFFFFFFF, lane)
    return step(Op.LANE_OF, *bounds(x), step(Op.PARK, *bounds(x), x, LANE), lane)


def lane_bits(mask: Int) -> Int:
    """Bit k says whether it holds in lane k."""
    return 0 if same(mask, 0) else step(Op.LANE_BITS, 0, 2**64 - 1, mask)


def how_many(mask: Int) -> Int:
    return bit_count(lane_bits(mask))


def room(size: int) -> Node:
    """The address of so many bytes on the stack, which a program has to itself."""
    return Node(Op.ROOM, -(2**63), 2**63 - 1, size)
