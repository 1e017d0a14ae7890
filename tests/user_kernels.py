"""Kernels with faults of the kinds that users write."""

import ctypes

from numba import njit, typeof
from numba.experimental import jitclass

import fxjit as fx

Q = fx.Q16_16
SAMPLE = fx.Format(1, 15, overflow="saturate")
ACCUMULATOR = fx.Format(2, 30)


@njit
def squared(x):
    return x * x


@njit
def energy(x):
    return squared(x) / 2


@njit
def total_energy(x):
    return energy(x) + 1


@njit
def fir(samples):
    total = ACCUMULATOR(0)
    for x in samples:
        total += ACCUMULATOR.mul(x, SAMPLE("0.75"))
    return SAMPLE(total)


@njit
def rarely_overflows(x, y):
    if Q("123.4561") < x < Q("123.4562") and abs(y + 77) < Q("0.001"):
        return x * 1000
    return y


@jitclass([("level", typeof(Q(0)))])
class Tank:
    def __init__(self, level):
        self.level = level

    def filled(self, x):
        self.level = self.level * x
        return self.level


@njit
def endless_in_python(n):
    while n:  # until it wraps, which Python's never does
        n = n << 1
    return n


def crashing_port(x):
    if x > 7:
        ctypes.string_at(0)
    return x * x


@njit
def opens(code, dials):
    if code == 0xDEADBEEF and dials[1] == 5:
        raise ValueError("open")
