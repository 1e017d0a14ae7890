"""The self-test's program for `fx.jit`. The oracle runs this very source to make its digests."""

from collections.abc import Callable
from typing import Any


def swarm(sqrt: Callable[..., Any], sin: Callable[..., Any]) -> Callable[..., Any]:
    def program(p: Any, v: Any, picks: Any, sums: Any, ulp: Any) -> Any:
        for i in range(len(p)):  # an inner loop that each lane leaves when it will
            x, u, rounds = p[i], v[i], 0
            while rounds < picks[i] and x != u:
                u -= x / max(sqrt(abs(x >> 1)), ulp)
                x, rounds = x + u * (u + u), rounds + 1
            p[i], v[i] = x, u
        nearest, where, total = p[0], 0, 0
        for i in range(len(p)):  # a branch, a gather and totals
            if v[i] < 0:
                v[i] = sin(p[picks[i]] * v[i])
            total += v[i].raw & 255
            if p[i] < nearest:
                nearest, where = p[i], i
        for i in range(len(p)):  # sums at computed indices
            sums[picks[i]] += p[i] / max(v[i], ulp)
        return nearest.raw, where, total

    return program
