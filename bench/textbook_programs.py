"""Twelve textbook algorithms of games, physics and signals.

They were written after the compiler was tuned. To keep them a fair sample, never tune it on them.
"""

from functools import partial
from typing import Any

import numpy as np

from bench.programs import Decorator, Program, drawn_for


def textbook_programs(Q: Any, maths: Any, jit: Decorator) -> dict[str, Program]:
    """As `programs`."""
    drawn = partial(drawn_for, Q)
    return _games(Q, maths, jit, drawn) | _physics(Q, maths, jit, drawn) | _signals(Q, jit, drawn)


def _games(Q: Any, maths: Any, jit: Decorator, drawn: Any) -> dict[str, Program]:
    ZERO, ONE, SIGHT, FAR, COHESION, ALIGNMENT = map(Q, ["0", "1", "25", "1000", "0.01", "0.125"])

    @jit
    def boids(position: Any, velocity: Any, steering: Any) -> None:
        """Each steers for the centre and the mean velocity of those that it can see."""
        for i in range(len(position)):
            x, y, u, v, seen = ZERO, ZERO, ZERO, ZERO, 0
            for j in range(len(position)):
                dx, dy = position[j, 0] - position[i, 0], position[j, 1] - position[i, 1]
                if j != i and dx * dx + dy * dy < SIGHT:
                    x, y, u, v = x + dx, y + dy, u + velocity[j, 0], v + velocity[j, 1]
                    seen += 1
            if seen:
                steering[i, 0] = x / seen * COHESION + (u / seen - velocity[i, 0]) * ALIGNMENT
                steering[i, 1] = y / seen * COHESION + (v / seen - velocity[i, 1]) * ALIGNMENT

    @jit
    def ray_casts(rays: Any, spheres: Any, depth: Any) -> None:
        """The first sphere that each ray from the origin hits."""
        for i in range(len(rays)):
            x, y, z = rays[i, 0], rays[i, 1], rays[i, 2]
            a, nearest = x * x + y * y + z * z, FAR
            for k in range(len(spheres)):
                cx, cy, cz, radius = spheres[k, 0], spheres[k, 1], spheres[k, 2], spheres[k, 3]
                b = x * cx + y * cy + z * cz
                discriminant = b * b - a * (cx * cx + cy * cy + cz * cz - radius * radius)
                if discriminant > 0:
                    t = (b - maths.sqrt(discriminant)) / a
                    if 0 < t < nearest:
                        nearest = t
            depth[i] = nearest

    @jit
    def skinning(rest: Any, bones: Any, weight: Any, matrices: Any, posed: Any) -> None:
        """Each vertex blends the transforms of two bones."""
        for i in range(len(rest)):
            for axis in range(3):
                total = ZERO
                for n in range(2):
                    row = matrices[bones[i, n], axis]
                    moved = row[0] * rest[i, 0] + row[1] * rest[i, 1] + row[2] * rest[i, 2] + row[3]
                    total += moved * (ONE - weight[i] if n else weight[i])
                posed[i, axis] = total

    @jit
    def terrain(lattice: Any, heights: Any) -> None:
        """Three octaves of value noise."""
        for i in range(heights.shape[0]):
            for j in range(heights.shape[1]):
                x, y, height, strength = ONE * i / 32, ONE * j / 32, ZERO, ONE
                for _ in range(3):
                    a, b = int(x), int(y)
                    s, t = x - a, y - b
                    s, t = s * s * (3 - 2 * s), t * t * (3 - 2 * t)
                    low = lattice[a, b] + (lattice[a + 1, b] - lattice[a, b]) * s
                    high = lattice[a, b + 1] + (lattice[a + 1, b + 1] - lattice[a, b + 1]) * s
                    height += (low + (high - low) * t) * strength
                    x, y, strength = x * 2, y * 2, strength / 2
                heights[i, j] = height

    flock, n, joints = (512, 2), 4096, np.random.default_rng(12).integers(0, 24, (4096, 2))
    mesh = ((n, 3), -2, 2), joints, (n, 0, 1), ((24, 3, 4), -1, 1), ((n, 3), 0, 0)
    return {
        "boids": Program(boids, drawn((flock, 0, 60), (flock, -2, 2), (flock, 0, 0)), 512**2),
        "ray_casts": Program(
            ray_casts, drawn(((n, 3), 0.1, 1), ((16, 4), 1, (20, 20, 20, 3)), (n, 0, 0)), n * 16
        ),
        "skinning": Program(skinning, drawn(*mesh), n),
        "terrain": Program(terrain, drawn(((17, 17), -1, 1), ((128, 128), 0, 0)), 128**2),
    }


def _physics(Q: Any, maths: Any, jit: Decorator, drawn: Any) -> dict[str, Program]:
    ZERO, ONE, QUARTER, DT, DRAG, POLY6 = map(Q, ["0", "1", "0.25", "0.015625", "0.1", "1.5667"])

    @jit
    def fluid_density(x: Any, y: Any, z: Any, mass: Any, density: Any) -> None:
        """Of smoothed particles, each pair once."""
        for i in range(len(x)):
            for j in range(i + 1, len(x)):
                dx, dy, dz = x[i] - x[j], y[i] - y[j], z[i] - z[j]
                overlap = ONE - (dx * dx + dy * dy + dz * dz)
                if overlap > 0:
                    kernel = POLY6 * overlap * overlap * overlap
                    density[i] += mass[j] * kernel
                    density[j] += mass[i] * kernel

    @jit
    def poisson(pressure: Any, source: Any, out: Any, residual: Any) -> None:
        """One of Jacobi's iterations, and the most that it changes."""
        worst = ZERO
        for i in range(1, pressure.shape[0] - 1):
            for j in range(1, pressure.shape[1] - 1):
                around = pressure[i - 1, j] + pressure[i + 1, j]
                around += pressure[i, j - 1] + pressure[i, j + 1]
                out[i, j] = (around - source[i, j]) * QUARTER
                worst = max(worst, abs(out[i, j] - pressure[i, j]))
        residual[0] = worst

    @jit
    def pendulums(angle: Any, spin: Any) -> None:
        """A step of the classic Runge-Kutta method."""
        for i in range(len(angle)):
            a, w1 = angle[i], spin[i]
            k1 = -maths.sin(a) - DRAG * w1
            w2 = w1 + k1 * DT / 2
            k2 = -maths.sin(a + w1 * DT / 2) - DRAG * w2
            w3 = w1 + k2 * DT / 2
            k3 = -maths.sin(a + w2 * DT / 2) - DRAG * w3
            w4 = w1 + k3 * DT
            k4 = -maths.sin(a + w3 * DT) - DRAG * w4
            angle[i] += (w1 + 2 * w2 + 2 * w3 + w4) * DT / 6
            spin[i] += (k1 + 2 * k2 + 2 * k3 + k4) * DT / 6

    @jit
    def tridiagonal(below: Any, diagonal: Any, above: Any, x: Any) -> None:
        """Thomas's algorithm, in place."""
        for i in range(1, len(x)):
            factor = below[i] / diagonal[i - 1]
            diagonal[i] -= factor * above[i - 1]
            x[i] -= factor * x[i - 1]
        x[-1] /= diagonal[-1]
        for i in range(len(x) - 2, -1, -1):
            x[i] = (x[i] - above[i] * x[i + 1]) / diagonal[i]

    n, sheet, cloud = 4096, ((130, 130), -1, 1), [(512, 0, 6)] * 3
    return {
        "fluid_density": Program(fluid_density, drawn(*cloud, (512, 1, 2), (512, 0, 0)), 512 * 256),
        "poisson": Program(poisson, drawn(sheet, sheet, sheet, (1, 0, 0)), 128**2),
        "pendulums": Program(pendulums, drawn((n, -3, 3), (n, -2, 2)), n),
        "tridiagonal": Program(
            tridiagonal, drawn((n, -1, 1), (n, 3, 4), (n, -1, 1), (n, -9, 9)), n
        ),
    }


def _signals(Q: Any, jit: Decorator, drawn: Any) -> dict[str, Program]:
    ZERO, RATE, PITCH = map(Q, ["0", "0.015625", "0.91875"])

    @jit
    def goertzel(signal: Any, cosines: Any, power: Any) -> None:
        """The power at each of a few frequencies."""
        for k in range(len(cosines)):
            coefficient, last, before = 2 * cosines[k], ZERO, ZERO
            for sample in signal:
                last, before = sample + coefficient * last - before, last
            power[k] = last * last + before * before - coefficient * last * before

    @jit
    def echo_canceller(far: Any, near: Any, weights: Any, out: Any) -> None:
        """A filter that adapts by least mean squares."""
        for t in range(len(weights), len(far)):
            echo = ZERO
            for k in range(len(weights)):
                echo += weights[k] * far[t - k]
            out[t] = near[t] - echo
            for k in range(len(weights)):
                weights[k] += RATE * out[t] * far[t - k]

    @jit
    def resampler(signal: Any, out: Any) -> None:
        """Linear interpolation, from 44.1 kHz to 48."""
        place = ZERO
        for i in range(len(out)):
            k = int(place)
            out[i] = signal[k] + (signal[k + 1] - signal[k]) * (place - k)
            place += PITCH

    @jit
    def cosine_transform(blocks: Any, basis: Any, out: Any) -> None:
        """Of each row of 8, by its definition."""
        for row in range(len(blocks)):
            for k in range(8):
                total = ZERO
                for n in range(8):
                    total += blocks[row, n] * basis[k, n]
                out[row, k] = total

    n, rows = 4096, (2048, 8)
    sounds = (n, -1, 1), (n, -1, 1), (32, 0, 0), (n, 0, 0)
    return {
        "goertzel": Program(
            goertzel, drawn((256, -0.5, 0.5), (64, -0.9, 0.9), (64, 0, 0)), 256 * 64
        ),
        "echo_canceller": Program(echo_canceller, drawn(*sounds), n),
        "resampler": Program(resampler, drawn((4 * n, -1, 1), (4 * n, 0, 0)), 4 * n),
        "cosine_transform": Program(
            cosine_transform, drawn((rows, -128, 128), ((8, 8), -0.5, 0.5), (rows, 0, 0)), 2048
        ),
    }
