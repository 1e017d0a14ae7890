"""All the states of a stable linear recurrence, z' = A z + b + N e, for any noises e within ±1.

After k steps, a weighted sum c·z is c·A^k z0 plus, for each earlier step j, c·A^j (b + N e). The
worst noises take the signs of c·A^j N, so the bound is exact but for rounding.

The powers P_j of A are computed in floats, and taken for 0 from some K on. Then they are checked.
With S the norm of the sum of the residuals |P_(j+1) − A P_j|, and W that of the sum of the |P_j|,
the true powers differ from them by at most W S / (1 − S) in all, if S < 1.
"""

from typing import Any, NamedTuple

import numpy as np

from fxjit._analysis.prove.forms import ROUNDING

_MOST_FLOATS = 1 << 23
_NEGLIGIBLE = 2.0**-44


class Recurrence(NamedTuple):
    A: Any
    b: Any
    N: Any
    start: Any  # z0 is within `spread` of this
    spread: Any
    noises: Any  # the symbol of each of the first columns of N


def stable_rows(A: Any) -> Any:
    """Whether each is in no loop of dependences, or in one that seems to decay."""
    reaches = (A != 0) | np.eye(len(A), dtype=bool)
    for _ in range(len(A).bit_length()):
        reaches = reaches.astype(float) @ reaches > 0
    is_stable = np.ones(len(A), bool)
    for members in np.unique(reaches & reaches.T, axis=0):
        is_stable[members] = np.abs(np.linalg.eigvals(A[members][:, members])).max() < 1 - 2.0**-19
    return is_stable


class Reach:
    """A region of the symbols from `first` on. It says nothing unless it `is_bounded`."""

    first = 0

    def __init__(self, recurrence: Recurrence) -> None:
        A, b, N, start, spread, _ = self.recurrence = recurrence
        self.count, self.work = len(A), 0
        powers, last = np.eye(self.count)[None], A
        with np.errstate(all="ignore"):
            room = _MOST_FLOATS // (self.count * max(self.count, N.shape[1]))
            while _norm(last) > _NEGLIGIBLE and 2 * len(powers) <= room:
                powers, last = np.concatenate((powers, powers @ last)), last @ last
            residuals = np.abs(A @ powers - np.concatenate((powers[1:], 0 * powers[:1]))).sum(0)
            sizes, terms = np.abs(powers).sum(0), len(powers) + sum(N.shape) + 8
            missed = _norm(residuals + self.count * ROUNDING * (np.abs(A) @ sizes + sizes))
            drive = (np.abs(b) + np.abs(N).sum(1) + np.abs(start) + spread).max()
        self.powers, self.is_bounded = powers, bool(missed < 0.25)
        # For weights whose sizes add up to 1. Doubling covers 1 − S, and the rounding of all this.
        self.error = 2 * _norm(sizes) * (missed + terms * ROUNDING) * drive
        self.work += powers.size // 100

    def span(self, places: Any, weights: Any) -> tuple[float, float]:
        if not len(places):
            return 0, 0
        middle, width, _ = self._history(places, weights)
        error = self.error * float(np.abs(weights).sum())
        return float((middle - width).min()) - error, float((middle + width).max()) + error

    def worst_noises(self, places: Any, weights: Any) -> Any:
        """A row for each step, first to last, that brings the sum very near to its highest."""
        middle, width, effects = self._history(places, weights)
        highs = middle + width
        steps = int(np.argmax(highs >= highs.max() - 1e-9 * np.ptp(highs)))
        return np.sign(effects[:steps][::-1, : len(self.recurrence.noises)])

    def _history(self, places: Any, weights: Any) -> tuple[Any, Any, Any]:
        """The sum's middle and half its width after each number of steps."""
        _, b, N, start, spread, _ = self.recurrence
        rows = np.concatenate((weights @ self.powers[:, places], np.zeros((1, self.count))))
        effects = rows @ N
        self.work += effects.size // 200

        def before(x: Any) -> Any:
            return np.concatenate(([0], np.cumsum(x[:-1])))

        middle = rows @ start + before(rows @ b)
        return middle, np.abs(rows) @ spread + before(np.abs(effects).sum(1)), effects


def _norm(matrix: Any) -> float:
    return float(np.abs(matrix).sum(1).max())
