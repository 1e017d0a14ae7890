"""From an estimate with `guard` more bits than its result to the nearest value, if it is sure."""

from typing import NamedTuple

from fxjit._fft.estimates import Estimator
from fxjit._ir import Int, clip, maximum, minimum, select

Pieces = tuple[Int, Int]


class Rounded(NamedTuple):
    raw: Int  # within the limits, unless the mark is negative
    mark: Int  # negative if a tie lies within the error
    overflows: Int


class Rounding:
    def __init__(self, estimator: Estimator, guard: Int, limits: tuple[int, int]) -> None:
        """More guard bits than the estimate has all round to 0. With none, a tie is always near."""
        self.estimator, self.limits, self.far = estimator, limits, 4 << estimator.bits
        self.guard = clip(guard, 1, estimator.bits + 2)
        self.bias = estimator.error + (1 << self.guard - 1)
        self.reach = 2 * estimator.error + 1

    def scaled(self, raw: int) -> Int:
        return clip(raw << self.guard, -self.far, self.far - 1)

    def of_close(self, pieces: Pieces, reports: bool) -> Rounded:
        """For an estimate of one piece, whose error is below half an ulp."""
        low, high = self.limits
        lowest, highest = self.scaled(low - reports), self.scaled(high + reports)
        # Lanes shift quicker where nothing is negative.
        raised = minimum(maximum(pieces[0], lowest), highest) + (self.bias + self.far)
        raised &= 2 * self.far - 1
        whole = (raised >> self.guard) - (self.far >> self.guard)
        raw = clip(whole, low, high) if reports else whole
        return Rounded(raw, (raised & (1 << self.guard) - 1) - self.reach, raw != whole)

    def of_any(self, pieces: Pieces) -> Rounded:
        """Lanes are slow on wide nodes, so the two pieces are kept apart."""
        (low, high), split = self.limits, self.estimator.low_bits
        upper_guard, lower_guard = maximum(self.guard - split, 0), minimum(self.guard, split)
        is_under = self._plus(pieces, self.bias - self.scaled(low))[0] < 0
        is_over = self._plus(pieces, self.bias - self.scaled(high + 1) - self.reach)[0] >= 0
        upper, lower = self._plus(pieces, self.bias)
        whole = (upper >> upper_guard << split - lower_guard) + (lower >> lower_guard)
        past = select(upper & (1 << upper_guard) - 1 == 0, lower & (1 << lower_guard) - 1, 2**62)
        is_out = is_over | is_under
        raw = select(is_over, high, select(is_under, low, whole))
        return Rounded(raw, select(is_out, 0, past - self.reach), is_out)

    def _plus(self, pieces: Pieces, uniform: Int) -> Pieces:
        """With the carry made."""
        split = self.estimator.low_bits
        lower = pieces[1] + (uniform & (1 << split) - 1)
        return pieces[0] + (uniform >> split) + (lower >> split), lower & (1 << split) - 1
