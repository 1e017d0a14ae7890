"""Times contenders against each other, and checks that they agree on the bits."""

import statistics
import tracemalloc
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from time import perf_counter
from typing import Any, Literal

import numpy as np

Contender = Callable[[], Any]
Target = tuple[Literal["at most", "at least"], float]

ROUNDS = 21
_SHORTEST_SAMPLE = 0.004  # seconds
_LONGEST_RACE = 8.0


@dataclass
class Row:
    """One ratio: the peer's time over fxjit's, or the reverse if the target is an "at most"."""

    title: str
    peer: str
    target: Target | None
    ratio: float | None  # None: the peer is missing
    spread: tuple[float, float] | None = None  # the quartiles over the rounds
    note: str = ""
    measure: str = "time"

    @property
    def is_speedup(self) -> bool:
        return self.target is None or self.target[0] == "at least"

    @property
    def missed(self) -> bool:
        if self.target is None or self.ratio is None:
            return False
        return self.ratio < self.target[1] if self.is_speedup else self.ratio > self.target[1]


class Race:
    """Contenders take turns in each round, so that a noisy machine slows them all alike."""

    def __init__(
        self,
        contenders: Mapping[str, Contender | None],
        items: int | Mapping[str, int],
        same_bits: bool = True,
    ) -> None:
        present = {name: run for name, run in contenders.items() if run is not None}
        results = {name: run() for name, run in present.items()}  # compiles, too
        if same_bits:
            require_same_bits(results)
        once = {name: _seconds(run, 1) for name, run in present.items()}
        calls = {name: max(1, int(_SHORTEST_SAMPLE / time)) for name, time in once.items()}
        rounds = max(5, min(ROUNDS, int(_LONGEST_RACE / sum(once.values()))))
        self.times: dict[str, list[float]] = {name: [] for name in present}
        for _ in range(rounds):
            for name, run in present.items():
                count = items if isinstance(items, int) else items[name]
                self.times[name].append(_seconds(run, calls[name]) / count)

    def row(
        self, title: str, ours: str, peer: str, target: Target | None = None, note: str = ""
    ) -> Row:
        row = Row(title, peer, target, None)
        if peer in self.times:
            pairs = zip(self.times[ours], self.times[peer], strict=True)
            ratios = [b / a if row.is_speedup else a / b for a, b in pairs]
            low, row.ratio, high = statistics.quantiles(ratios)
            row.spread = low, high
            row.note = f"{self.nanoseconds(ours):.3g} vs {self.nanoseconds(peer):.3g} ns{note}"
        return row

    def speedup(self, ours: str, peer: str) -> float:
        pairs = zip(self.times[ours], self.times[peer], strict=True)
        return statistics.median(b / a for a, b in pairs)

    def nanoseconds(self, name: str) -> float:
        return statistics.median(self.times[name]) * 1e9


def require_same_bits(results: Mapping[str, Any]) -> None:
    (first, expected), *others = results.items()
    for name, result in others:
        if not np.array_equal(_bits(result), _bits(expected)):
            raise AssertionError(f"{name} and {first} give different bits")


def peak_bytes(run: Contender) -> int:
    """The most memory that a call holds at once, its result included."""
    run()
    tracemalloc.start()
    try:
        run()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def _bits(result: Any) -> Any:
    if isinstance(result, tuple):
        return [_bits(part) for part in result]
    return getattr(result, "raw", result)


def _seconds(run: Contender, calls: int) -> float:
    """A contender that works in place has a `reset`, which is not timed."""
    if reset := getattr(run, "reset", None):
        total = 0.0
        for _ in range(calls):
            reset()
            total += _seconds(run.__call__, 1)  # type: ignore[operator]
        return total / calls
    began = perf_counter()
    for _ in range(calls):
        run()
    return (perf_counter() - began) / calls
