"""The fast transforms. Each gives the sums on a finer grid, within a known error."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from fxjit._fft.cosines import MOST_LEVELS, Cosines
from fxjit._fft.memory import Grid, natively, new_grid, padded
from fxjit._fft.native import calling
from fxjit._fft.native.grids import BITS, LOW_BITS, OnGrids
from fxjit._fft.signals import Signal
from fxjit._ir import Int, assume, minimum
from fxjit._ir.structure import repeat


class Estimator(NamedTuple):
    """Its unit is 2^-bits of the length times 2^size, where `size` bits hold each sample.

    `run` fills a row for each part; or if there are `low_bits`, two more with the bits above.
    """

    bits: int
    low_bits: int
    error: Int  # in units
    run: Callable[[Grid], None]

    @property
    def rows(self) -> int:
        return 4 if self.low_bits else 2

    def pieces(self, grid: Grid, part: int, n: Int) -> tuple[Int, Int]:
        """The upper and the lower. The lower may be negative, or run into the upper."""
        most = 3 << self.bits - self.low_bits - 1
        upper = assume(grid[part + self.rows - 2, n], -most, most)
        return upper, assume(grid[part, n], -(2**62), 2**62) if self.low_bits else 0

    def at(self, grid: Grid, part: int, n: Int) -> Int:
        upper, lower = self.pieces(grid, part, n)
        return (upper << self.low_bits) + lower


def by_floats(signal: Signal, size: Int, weight: Int, twiddles: Int, limbs: int) -> Estimator:
    """With one float64 a number, or two. `_fft/native` derives the errors."""
    levels = signal.levels

    def run(grid: Any) -> None:
        grids = signal.grid, new_grid(2 * limbs, signal.length), grid
        arrays = [x.array for x in grids]
        natively(
            "transform",
            calling.transform(OnGrids, signal.pieces, limbs),
            1,
            *(x.address for x in arrays),
            *(padded(signal.length), twiddles, levels, size),
            *(x.owner for x in arrays),
        )

    if limbs == 2:
        return Estimator(BITS + LOW_BITS, LOW_BITS, levels + 4, run)
    lost = weight * (11 * levels + 4) >> size + levels >> 52 + 2 - BITS
    return Estimator(BITS, 0, assume(lost, 0, 8 * MOST_LEVELS) + 2, run)


def by_integers(signal: Signal, size: Int, cosines: Cosines, limbs: int) -> Estimator:
    """In place, halving at each level. One of those loses under 2 units: √2 in rounding down, and
    1/2 by the cosines. So does the start, with the contract's own rounding of its cosines."""
    levels, low_bits = signal.levels, 62 * (limbs - 1)
    bits = 61 + low_bits

    def put(grid: Grid, n: Int, parts: Sequence[Int]) -> None:
        for part, x in enumerate(parts):
            whole = assume(x, -3 << bits - 1, 3 << bits - 1)
            if low_bits:
                grid[part + 2, n], whole = whole >> low_bits, whole & (1 << low_bits) - 1
            grid[part, n] = whole

    def start(grid: Grid, n: Int) -> None:
        put(grid, _reversed(n, levels), [signal.at(part, n) << bits >> size for part in (0, 1)])

    def butterfly(grid: Grid, level: Int, n: Int) -> None:
        level = minimum(level, MOST_LEVELS - 1)
        step, scale = n & (1 << level) - 1, bits + 1
        places = 2 * n - step, 2 * n - step + (1 << level)
        (a, b), (c, d) = ([own.at(grid, part, x) for part in (0, 1)] for x in places)
        angle = step << assume(levels - 1 - level, 0, MOST_LEVELS)
        cos, sin = (cosines.at(x, levels, scale) for x in (angle, angle - (signal.length >> 2)))
        turned = c * cos + d * sin, d * cos - c * sin
        for place, sign in zip(places, (1, -1), strict=True):
            pairs = zip((a, b), turned, strict=True)
            put(grid, place, [(x << scale) + sign * y >> scale + 1 for x, y in pairs])

    def run(grid: Grid) -> None:
        repeat(signal.length, partial(start, grid))
        repeat(levels, lambda x: repeat(signal.length >> 1, partial(butterfly, grid, x)))

    own = Estimator(bits, low_bits, 2 * levels + 2, run)
    return own


def _reversed(n: Int, bits: Int) -> Int:
    for width in 1, 2, 4, 8, 16:
        mask = (2**32 - 1) // ((1 << width) + 1)
        n = (n & mask) << width | n >> width & mask
    return n >> 32 - bits
