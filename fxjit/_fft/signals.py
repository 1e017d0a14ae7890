"""The four transforms, each as the forward one of a complex signal."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

from fxjit._fft.memory import ON_LANES, WORD, Grid, new_grid
from fxjit._ir import Int, assume, bit_length, select, wrap
from fxjit._ir.program import INT64, Item
from fxjit._ir.structure import State, repeat
from fxjit._ops import total
from fxjit._ops.overflow import wrapped
from fxjit._ops.spec import Spec

Kind: TypeAlias = Literal["fft", "ifft", "rfft", "irfft"]

PIECE_BITS = 32
_MOST_WHOLE = 42  # bits, so that a sum of 2^20 samples fits an int64


class Transform(NamedTuple):
    """All that is known of one when it is compiled. Its results are clamped to `limits`."""

    kind: Kind
    source: Spec
    frac_bits: int
    limits: tuple[int, int]
    divides: bool  # by the length

    @property
    def columns(self) -> Sequence[tuple[int, int]]:
        """Each part of the spectrum that is wanted, with its column in the result. An inverse
        swaps the real and the imaginary parts, before and after."""
        return {"ifft": ((1, 0), (0, 1)), "irfft": ((1, 0),)}.get(self.kind, ((0, 0), (1, 1)))

    def shapes(self, length: Any) -> tuple[tuple[Any, int], tuple[Any, int]]:
        """Of one signal, and of its result."""
        whole, half, real = (length, 2), ((length >> 1) + 1, 2), (length, 1)
        return {"rfft": (real, half), "irfft": (half, real)}.get(self.kind, (whole, whole))

    def shift(self, levels: Any) -> Any:
        """How many bits lower than the samples' ulp the results' lies."""
        return self.frac_bits - self.source.frac_bits - (levels if self.divides else 0)


class Signal:
    """Its grid has a row for each part, and two more for the upper pieces of wide samples."""

    def __init__(self, transform: Transform, levels: Int, item: Item = WORD) -> None:
        self.transform, self.levels, self.length = transform, levels, 1 << levels
        self.item = item
        self.pieces = 1 + (transform.source.signed_bits > _MOST_WHOLE)
        self.grid = new_grid(2 * self.pieces, self.length, item)

    def at(self, part: Int, n: Int, spare_bits: int = 0) -> Int:
        """After sums, it may have so many bits more."""
        bits = self.transform.source.signed_bits + spare_bits
        whole = sum(self.grid[part + 2 * k, n] << PIECE_BITS * k for k in range(self.pieces))
        return assume(whole, -1 << bits - 1, 1 << bits - 1)

    def load(self, source: Grid) -> tuple[Int, Int]:
        """It gives the bits that hold each part's magnitude, and the sum of those magnitudes."""
        kind, spec, half = self.transform.kind, self.transform.source, self.length >> 1

        def read(n: Int, column: int) -> Int:
            return wrapped(spec, source[n, column])  # whatever was written through `.raw`

        def sample(n: Int) -> Sequence[Int]:
            if kind == "rfft":
                return read(n, 0), 0
            real, imag = read(n, 0), read(n, 1)
            imag = select(n & half - 1 == 0, 0, imag) if kind == "irfft" else imag
            return (real, imag) if kind == "fft" else (imag, real)

        count = self.transform.shapes(self.length)[0][0]
        mask, *limbs = self._fill(count, sample)
        weight = total.joined(limbs)
        if kind == "irfft":
            repeat(half - 1, lambda n: self._mirror(half + 1 + n), is_independent=True)
            weight <<= 1
        return assume(bit_length(mask), 0, spec.bits), assume(weight, 0, 1 << spec.bits + 22)

    def _fill(self, count: Int, sample: Callable[[Int], Sequence[Int]]) -> Sequence[Int]:
        bits = self.transform.source.bits

        def advance(n: Int, mask: Int, *limbs: Int) -> Sequence[Int]:
            real, imag = sample(n)
            for part, x in enumerate((real, imag)):
                self._put(part, n, x)
            sizes, low = (abs(real), abs(imag)), (1 << total.LIMB_BITS) - 1
            more = (
                [sizes[0] + sizes[1]]
                if bits <= 32
                else [sum(x & low for x in sizes), sum(x >> total.LIMB_BITS for x in sizes)]
            )
            added = (wrap(x + y, 64) for x, y in zip(limbs, more, strict=True))
            return [mask | (sizes[0] | sizes[1]), *added]

        state = State(0, 0, (1 << bits) - 1), *[State(0, *INT64)] * (1 + (bits > 32))
        return repeat(count, advance, *state, **ON_LANES)

    def _put(self, part: int, n: Int, x: Int) -> None:
        if self.pieces == 1:
            self.grid[part, n] = x
        else:
            self.grid[part, n], self.grid[part + 2, n] = x & (1 << PIECE_BITS) - 1, x >> PIECE_BITS

    def _mirror(self, n: Int) -> None:
        """The upper half of a real signal's spectrum is the conjugate of the lower."""
        for row in range(2 * self.pieces):
            x = self.grid[row, self.length - n]
            self.grid[row, n] = x if row & 1 else wrap(-x, 64)
