"""Kernels with the faults that users write, each beside a sound twin. Random inputs miss most."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import njit

import fxjit as fx

Q, SAMPLE, WIDE = fx.Q16_16, fx.Q1_15, fx.Q32_32
ACCUMULATOR = fx.Format(2, 30)


class Pair(NamedTuple):
    faulty: Callable[..., Any]
    sound: Callable[..., Any]
    args: tuple[str, ...]  # as `fxjit fuzz` takes them


PAIRS: dict[str, Pair] = {}


def pair(faulty: Any, sound: Any, *args: str) -> Callable[[Callable[[Any], Any]], Pair]:
    """Decorates a function that makes a kernel from one of those two settings."""

    def add(make: Callable[[Any], Any]) -> Pair:
        PAIRS[make.__name__] = Pair(njit(make(faulty)), njit(make(sound)), args)
        return PAIRS[make.__name__]

    return add


def _fir(count: int, share: float) -> Any:
    """Its worst case is that share of the accumulator's range."""
    shape = np.sinc(np.linspace(-3.3, 3.3, count) * count**0.5 / 2.8)
    taps = SAMPLE.from_float(shape * 2 * share / abs(shape).sum())

    def fir(samples: Any) -> Any:
        total = ACCUMULATOR(0)
        for n in range(len(taps)):
            total += ACCUMULATOR.mul(taps[n], samples[-1 - n])
        return total

    return fir


@pair(1.02, 0.98, "-1:1:Q1.15:8")
def fir8(share: float) -> Any:
    return _fir(8, share)


@pair(1.02, 0.98, "-1:1:Q1.15:64")
def fir64(share: float) -> Any:
    return _fir(64, share)


@pair(1.02, 0.98, "-1:1:Q1.15:48")
def biquad(share: float) -> Any:
    response = [0.0, 0.0]
    for n in range(48):
        response.append((n == 0) + 1.2 * response[-1] - 0.9 * response[-2])
    gain, a1, a2 = Q.from_float([2 * share / sum(map(abs, response)), -1.2, 0.9])

    def resonate(samples: Any) -> Any:
        y1 = y2 = ACCUMULATOR(0)
        for x in samples:
            y = WIDE.mul(gain, x) - WIDE.mul(a1, y1) - WIDE.mul(a2, y2)
            y1, y2 = ACCUMULATOR(y), y1
        return y1

    return resonate


@pair(False, True, "-100:100:Q16.16:40", "-100:100")
def pid_integral(is_clamped: bool) -> Any:
    def control(readings: Any, goal: Any) -> Any:
        integral = drive = Q(0)
        for reading in readings:
            integral += (goal - reading) * Q("4.2")
            if is_clamped:
                integral = fx.clamp(integral, -30_000, 30_000)
            drive = (goal - reading) * 3 + integral / 16
        return drive

    return control


@pair(Q, WIDE, *["-53:53:Q16.16:3"] * 2)
def squared_distance(F: fx.Format) -> Any:
    def between(a: Any, b: Any) -> Any:
        x, y, z = a[0] - b[0], a[1] - b[1], a[2] - b[2]
        return F.mul(x, x) + F.mul(y, y) + F.mul(z, z)

    return between


@pair(Q, WIDE, "0:91.5:Q16.16:16")
def variance(F: fx.Format) -> Any:
    def spread(xs: Any) -> Any:
        mean, total = xs.mean(), F(0)
        for x in xs:
            total += F.mul(x - mean, x - mean)
        return Q.div(total, len(xs))

    return spread


@pair(Q, WIDE, "0:1000", "0:33", "33:100")
def product_before_division(F: fx.Format) -> Any:
    return lambda amount, part, whole: Q.div(F.mul(amount, part), whole)


@pair(Q, WIDE, *["-129:129:Q16.16:2"] * 2)
def cross_product(F: fx.Format) -> Any:
    return lambda a, b: F.mul(a[0], b[1]) - F.mul(a[1], b[0])


@pair(Q, WIDE, "-2100:2100:Q16.16:16")
def walsh_transform(F: fx.Format) -> Any:
    def one_bin(xs: Any) -> Any:
        total = F(0)
        for n in range(16):
            total += F(xs[n]) if (n ^ n >> 1 ^ n >> 3) & 1 else -F(xs[n])
        return total

    return one_bin


@pair(Q("0.003"), Q("0.0031"), "-100:100", "-100:100")
def inverse_square(softening: fx.Fixed) -> Any:
    return lambda x, y: 100 / (x * x + y * y + softening)


@pair(Q(132), Q(130), "0:32")
def parabola(gain: fx.Fixed) -> Any:
    """Its peak lies inside the range."""
    return lambda t: t * (Q("31.6") - t) * gain


@pair(3000, 300, "-1000:1000", "0:7:int")
def magic_number(factor: int) -> Any:
    def decode(x: Any, channel: int) -> Any:
        if x.raw == 0x0BADF0 and channel == 5:
            return x * factor
        return x

    return decode


@pair(False, True, "0:30000")
def newton_root(stops_if_it_rises: bool) -> Any:
    def root(x: Any) -> Any:
        if x == 0:
            return x
        guess = x / 2 + 1
        while True:
            better = (guess + x / guess) / 2
            if better == guess or (stops_if_it_rises and better > guess):
                return guess
            guess = better

    return root
