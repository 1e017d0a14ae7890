"""From rows of int64s to estimates in others, which the IR rounds."""

from collections.abc import Sequence

from llvmlite import ir

from fxjit._backends.llvm.basics import I64
from fxjit._fft.native.numbers import INTS, Complex, Real
from fxjit._fft.native.passes import Passes

BITS = 50  # of a result, below the length times 2^size
LOW_BITS = 44  # more, from a second float


class OnGrids(Passes):
    def __init__(self, build: ir.IRBuilder, pieces: int, limbs: int) -> None:
        super().__init__(build, limbs)
        self.pieces = pieces

    def write(self, *arguments: ir.Value) -> ir.Value:
        """Rows are `stride` nodes long, and `spare` is as large as the result."""
        self.source, spare, self.result, self.stride, twiddles, levels, size = arguments
        first = self.build.sub(size, I64(BITS))
        last = self.build.add(first, levels)
        self.first_bias = self.bias(first)
        self.last_biases = self.bias(last), self.bias(self.build.sub(last, I64(LOW_BITS)))
        self.run((spare, self.result), twiddles, levels, first)
        return I64(0)

    def sample(self, n: ir.Value) -> Complex:
        def part(row: int) -> Real:
            places = (self.in_row(self.source, row + 2 * k, n) for k in range(self.pieces))
            return self.from_pieces([self.build.load(x, align=8) for x in places], self.first_bias)

        return Complex(part(0), part(1))

    def put(self, places: Sequence[ir.Value], results: Sequence[Complex]) -> None:
        for place, z in zip(places, results, strict=True):
            for part, x in enumerate(z):
                nodes = map(self.steps, self.coarsened(x, self.last_biases[0]), self.last_biases)
                for k, node in enumerate(reversed(list(nodes))):
                    self.build.store(node, self.in_row(self.result, part + 2 * k, place), align=8)

    def in_row(self, rows: ir.Value, row: int, n: ir.Value) -> ir.Value:
        return self.at(rows, self.build.add(self.build.mul(self.stride, I64(row)), n), INTS)
