"""Loops that are not tidy maps, in one source for fixed point and for float64."""

from functools import partial
from typing import Any

import numpy as np

from bench.programs import Decorator, Program, drawn_for

ITEMS, SIDE = 16_384, 24


def untidy_programs(Q: Any, maths: Any, jit: Decorator) -> dict[str, Program]:
    """As `programs`."""
    ZERO, ONE, HALF, RELEASE, FLOOR = map(Q, ["0", "1", "0.5", "0.984375", "0.0625"])

    @jit
    def grains(x: Any, y: Any, firsts: Any, members: Any, push: Any) -> None:
        """Each grain pushes away the later ones that touch it, which it finds in a grid."""
        for i in range(len(x)):
            cell = int(y[i]) * SIDE + int(x[i])
            for row in range(cell - SIDE, cell + SIDE + 1, SIDE):
                for k in range(firsts[row - 1], firsts[row + 2]):
                    j = members[k]
                    dx, dy = x[j] - x[i], y[j] - y[i]
                    if j > i and dx * dx + dy * dy < HALF:
                        strength = ONE / (dx * dx + dy * dy + FLOOR)
                        push[i] -= dx * strength
                        push[j] += dx * strength

    @jit
    def lights(x: Any, lamps: Any, brightness: Any) -> None:
        """Few lamps are near enough to count."""
        for i in range(len(x)):
            total = ZERO
            for j in range(len(lamps)):
                gap = abs(x[i] - lamps[j])
                if gap < ONE:
                    total += ONE / maths.sqrt(gap + FLOOR)
            brightness[i] = total

    @jit
    def stereo(samples: Any, pan: Any, out: Any) -> None:
        """Left and right take turns in memory."""
        for i in range(len(pan)):
            left, right = samples[2 * i], samples[2 * i + 1]
            out[2 * i] = left + (right - left) * pan[i]
            out[2 * i + 1] = right * (ONE - pan[i])

    @jit
    def culling(x: Any, depth: Any, shown: Any, screen: Any) -> None:
        """Appends what is in view."""
        count = 0
        for i in range(len(x)):
            if depth[i] > ONE and abs(x[i]) < depth[i]:
                shown[count], screen[count] = i, x[i] / depth[i]
                count += 1

    @jit
    def rods(x: Any, ends: Any, weight: Any) -> None:
        """Each constraint sees what the earlier ones did."""
        for k in range(len(ends)):
            a, b = ends[k, 0], ends[k, 1]
            shift = (x[b] - x[a] - ONE) / (weight[a] + weight[b])
            x[a] += shift * weight[a]
            x[b] -= shift * weight[b]

    @jit
    def limiter(signal: Any, out: Any) -> None:
        """The peak needs the one before, and the gain only needs the peak."""
        peak = ZERO
        for i in range(len(signal)):
            peak = max(abs(signal[i]), peak * RELEASE)
            out[i] = signal[i] / maths.sqrt(peak + ONE)

    @jit
    def impacts(speed: Any, ends: Any) -> None:
        """Contacts again, with more work to each."""
        for k in range(len(ends)):
            a, b = ends[k, 0], ends[k, 1]
            u, v = speed[a, 0] - speed[b, 0], speed[a, 1] - speed[b, 1]
            if u > ZERO:
                share = HALF / maths.sqrt(u * u + v * v + ONE)
                speed[a, 0] -= u * share
                speed[a, 1] -= v * share
                speed[b, 0] += u * share
                speed[b, 1] += v * share

    @jit
    def nearest(x: Any, y: Any, found: Any) -> None:
        for i in range(len(x)):
            least, found[i] = FAR, -1
            for j in range(len(x)):
                dx, dy = x[j] - x[i], y[j] - y[i]
                if j != i and dx * dx + dy * dy < least:
                    least, found[i] = dx * dx + dy * dy, j

    @jit
    def windows(signal: Any, taps: Any, out: Any) -> None:
        for i in range(len(out)):
            out[i] = dots.dot(signal[i : i + len(taps)], taps)

    dots, FAR = np if Q is float else Q, Q("30000")
    drawn, n, chance = partial(drawn_for, Q), ITEMS, np.random.default_rng(11)
    places = chance.integers(256, (SIDE - 1) * 256, (2, 2048)) / 256
    cells = places[1].astype(int) * SIDE + places[0].astype(int)
    grid = np.searchsorted(np.sort(cells), np.arange(SIDE * SIDE + 1)), cells.argsort(kind="stable")
    load, pushes = getattr(Q, "from_float", np.copy), drawn((2048, 0, 0))
    return {
        "grains": Program(grains, lambda: [*map(load, places), *grid, *pushes()], 2048),
        "lights": Program(lights, drawn((1024, 0, 60), (64, 0, 60), (1024, 0, 0)), 1024 * 64),
        "stereo": Program(stereo, drawn((2 * n, -1, 1), (n, 0, 1), (2 * n, 0, 0)), n),
        "culling": Program(
            culling, drawn((n, -60, 60), (n, -60, 60), np.zeros(n, np.int32), (n, 0, 0)), n
        ),
        "rods": Program(rods, drawn((n, -9, 9), chance.integers(0, n, (n, 2)), (n, 1, 2)), n),
        "limiter": Program(limiter, drawn((n, -3, 3), (n, 0, 0)), n),
        "impacts": Program(impacts, drawn(((n, 2), -3, 3), chance.integers(0, n, (n, 2))), n),
        "nearest": Program(nearest, drawn(*[(512, 0, 90)] * 2, np.zeros(512, np.int32)), 512**2),
        "windows": Program(windows, drawn((n + 31, -1, 1), (32, -1, 1), (n, 0, 0)), n),
    }
