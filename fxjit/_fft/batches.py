"""The transforms of many signals, as a function of the IR."""

from collections.abc import Sequence
from functools import cache

from fxjit._fft import cosines, short
from fxjit._fft.deciding import NOWHERE, Decider
from fxjit._fft.memory import Stored
from fxjit._fft.signals import Transform
from fxjit._ir import Int, bit_length, clip, minimum
from fxjit._ir.function import Extent, Function, new_owner
from fxjit._ir.node import leaf
from fxjit._ir.program import INT64, Item
from fxjit._ir.recording import recording
from fxjit._ir.structure import MOST_COUNT, State, finished, repeat

_LONGEST_TABLE = 12  # levels, of the cosines that exported code holds and need not compute


@cache
def batch(
    transform: Transform,
    items: tuple[Item, Item],
    uses_floats: bool,
    reports: bool,
    known_levels: int = 0,
) -> Function:
    """It takes the addresses of signals and of their results, both in C order, how many there are,
    their length, and the two owners. It gives what `Decider.run` does, among all the results."""
    addresses = [leaf(x, *INT64) for x in ("signals", "results")]
    count, length = leaf(Extent("count"), 0, MOST_COUNT), leaf(Extent("length"), 0, MOST_COUNT)
    with recording() as recorder:
        levels = known_levels or clip(bit_length(length) - 1, 1, cosines.MOST_LEVELS)
        kind = short.ShortDecider if short.suits(transform, known_levels) else Decider
        decider = kind(transform, levels, uses_floats, reports)
        shapes = transform.shapes(1 << levels)

        def advance(row: Int, first: Int) -> Sequence[Int]:
            source, out = (
                Stored.at(address + row * (shape[0] * shape[1] * item.size), item, shape)
                for address, item, shape in zip(addresses, items, shapes, strict=True)
            )
            own, before = decider.run(source, out), row * (decider.bins * decider.width)
            return [minimum(first, minimum(before + own, NOWHERE))]

        outputs = repeat(count, advance, State(NOWHERE))
    inputs = *addresses, count, length, new_owner(), new_owner()

    def remade(ranges: Sequence[tuple[int, int]]) -> Function:
        shortest, longest = (x.bit_length() - 1 for x in ranges[3])
        is_known = cosines.FEWEST_LEVELS <= shortest == longest <= _LONGEST_TABLE
        return batch(transform, items, uses_floats, reports, longest * is_known)

    return finished(recorder, transform.kind, inputs, outputs, remade=remade)
