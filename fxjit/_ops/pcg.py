"""PCG32 (XSH RR), on a 64-bit state and increment that are held as int64s."""

from fxjit._ir import Int, divide_magnitudes, wrap
from fxjit._ir.division import machine_divide

_MULTIPLIER = 6364136223846793005
_MASK_32, _MASK_64 = 2**32 - 1, 2**64 - 1


def seeded(seed: Int, stream: Int) -> tuple[Int, Int]:
    """The first state, and the increment."""
    increment = wrap(stream << 1 | 1, 64)
    return advance(wrap(increment + seed, 64), increment)[0], increment


def advance(state: Int, increment: Int) -> tuple[Int, Int]:
    """The next state, and this one's output. Even on the zeros past the end of a `List`, the
    state moves on, so that no search for a fair draw hangs."""
    old = state & _MASK_64
    mixed = ((old >> 18) ^ old) >> 27 & _MASK_32
    rotated = (mixed << 32 | mixed) >> (old >> 59) & _MASK_32
    return wrap(state * _MULTIPLIER + (increment | 1), 64), rotated


def needs_one_draw(last: Int) -> Int:
    return (last >= 0) & (last <= _MASK_32)


def one_draw_below(draw: Int, last: Int) -> tuple[Int, Int]:
    """Whether an output is fair for a number from 0 to `last`, and that number."""
    count = (last & _MASK_32) + 1
    return draw >= machine_divide(2**32, count)[1], machine_divide(draw, count)[1]


def two_draws_below(high: Int, low: Int, last: Int) -> tuple[Int, Int]:
    """The same for two outputs, and a `last` that is unsigned."""
    draw, count = (high & _MASK_32) << 32 | (low & _MASK_32), (last & _MASK_64) + 1
    is_fair = draw >= divide_magnitudes(2**64, count)[1]
    return is_fair, wrap(divide_magnitudes(draw, count)[1], 64)


def last_below(start: Int, stop: Int) -> Int:
    """How far it is from `start` to the last number before `stop`: unsigned, held as an int64."""
    return wrap(stop - 1 - start, 64)
