"""Makes a failing input plainer."""

from collections.abc import Callable, Sequence


def shrink(
    numbers: Sequence[int],
    goals: Sequence[int],
    fails: Callable[[list[int]], bool],
    is_over: Callable[[], bool],
) -> list[int]:
    """Moves each number as near to its goal as still fails."""
    best = list(numbers)

    def keep(n: int, number: int) -> bool:
        trial = [*best[:n], number, *best[n + 1 :]]
        if is_over() or not fails(trial):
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
