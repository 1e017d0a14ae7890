"""The few steps that see more than one lane.

A word is uniform if it is the same in every lane, and else varying. Only `LANE` varies of itself.
"""

from fxjit._ir.word import Int, Op, Word, bounds, held_bits, leaf, step

COMBINERS = Op.ADD, Op.MIN, Op.MAX, Op.AND, Op.OR, Op.XOR

MOST_LANES = 64

LANE = leaf("lane", 0, MOST_LANES - 1)


def across(combiner: Op, x: Int) -> Int:
    """All the lanes of a varying word, combined. A sum wraps in the bits that hold `x`."""
    if not isinstance(x, Word):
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
