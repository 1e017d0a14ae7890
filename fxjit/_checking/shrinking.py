"""Makes a failing input plainer."""

from collections.abc import Callable, Sequence
from time import monotonic

_SECONDS = 10


def shrink(
    numbers: Sequence[int], goals: Sequence[int], fails: Callable[[list[int]], bool]
) -> list[int]:
    """Moves each number as near to its goal as still fails."""
    best, deadline = list(numbers), monotonic() + _SECONDS

    def keep(n: int, number: int) -> bool:
        trial = [*best[:n], number, *best[n + 1 :]]
        if monotonic() > deadline or not fails(trial):
            return False
        best[n] = number
        return True

    before = None
    while before != best:
        before = list(best)
        for n, goal in enumerate(goals):
            if best[n] != goal and not keep(n, goal):
                passing = goal
                while abs(best[n] - passing) > 1:
                    middle = (best[n] + passing) // 2
                    if not keep(n, middle):
                        passing = middle
    return best
