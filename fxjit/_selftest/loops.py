"""The self-test's programs for `fx.jit`. The oracle runs the very source of `swarm`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fxjit._values.complex_numbers import Complex
from fxjit._values.format import Format
from fxjit._values.rotations import Mat3, Quat
from fxjit._values.vectors import Vec3

Q16_16 = Format(16, 16, overflow="modular")
_FINE = Format(16, 48)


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


def algebra(a: Any) -> Any:
    """Products, an expression on whole arrays, and rotations."""
    turned, inverse = a[:, :3].copy(), a.format.zeros((1, 3, 3))
    turn = Quat(a[0, 0], a[0, 1], a[0, 2], a[0, 3]).normalized()
    for i in range(len(turned)):
        turned[i] = turn.rotate(Vec3.at(turned, i))
    inverse[0] = Mat3(Vec3.at(turned, 0), Vec3.at(turned, 1), Vec3.at(turned, 2)).inverse()
    return a @ a, np.convolve(a[0], a[1]), a[0] ** 3 * a[1] + a[2], turned, inverse


def signals(a: Any) -> Any:
    """Transforms with the quick estimate and the precise one, complex numbers, and `solve`."""
    mixed = a[0].copy()
    for i in range(len(mixed)):
        mixed[i] = Complex.at(a[0], i) * Q16_16.cis(a[0, i, 0]) / Complex.at(a[0], 0)
    spectra = Q16_16.fft(a, "forward"), _FINE.irfft(a[0, :33])
    return spectra[0], spectra[1], mixed, Q16_16.solve(a[0].reshape(-1, 4)[:4], a[0, 8:12])
