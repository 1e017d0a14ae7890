"""Linear kernels, as people write them by hand."""

from typing import Any

import numpy as np

import fxjit as fx

Q, SAMPLE = fx.Q16_16, fx.Q1_15


def fft(size: int) -> Any:
    """In place, on input in bit-reversed order, halving at each stage."""
    turns = np.exp(-2j * np.pi * np.arange(size // 2) / size)
    cos, sin = (SAMPLE.from_float(x, clamp=True) for x in (turns.real, turns.imag))

    def transform(re: Any, im: Any) -> None:
        half = 1
        while half < size:
            for start in range(0, size, 2 * half):
                for k in range(half):
                    a, b, turn = start + k, start + k + half, k * (size // 2 // half)
                    x, y, u, v = re[b] >> 1, im[b] >> 1, re[a] >> 1, im[a] >> 1
                    x, y = x * cos[turn] - y * sin[turn], x * sin[turn] + y * cos[turn]
                    re[a], im[a], re[b], im[b] = u + x, v + y, u - x, v - y
            half *= 2

    return transform


def taps(count: int) -> Any:
    return Q.from_float(np.sinc(np.linspace(-12, 12, count)) * np.hanning(count) / 8)


def fir(count: int) -> Any:
    weights = taps(count)

    def filtered(line: Any, x: Any) -> Any:
        total = Q(0)
        for n in range(count - 1, -1, -1):
            line[n] = line[n - 1] if n else x
            total += weights[n] * line[n]
        return total

    return filtered


# Each is a gain and two feedbacks, of a low pass with two zeros at the Nyquist frequency.
SECTIONS = Q.array(
    [
        ["0.019", "1.46", "-0.535"],
        ["0.0195", "1.513", "-0.591"],
        ["0.021", "1.623", "-0.707"],
        ["0.023", "1.794", "-0.886"],
    ]
)


def biquads(memory: Any, x: Any) -> Any:
    for n, (gain, first, second) in enumerate(SECTIONS):
        scaled = gain * x
        x = scaled + memory[n, 0]
        memory[n, 0] = 2 * scaled + first * x + memory[n, 1]
        memory[n, 1] = scaled + second * x
    return x


def move(x: Any, v: Any) -> None:
    for i in range(len(x)):
        v[i] = fx.clamp(v[i] * 2, -5, 5)
        x[i] += v[i]


def cascade(signal: Any, out: Any) -> None:
    memory = Q.zeros((3, 2))
    for i, x in enumerate(signal):
        for n, (gain, first, second) in enumerate(SECTIONS[:3]):
            scaled = gain * x
            x = scaled + memory[n, 0]
            memory[n, 0] = 2 * scaled + first * x + memory[n, 1]
            memory[n, 1] = scaled + second * x
        out[i] = x


def moving_average(ring: Any, place: Any, total: Any, x: Any) -> Any:
    total[0] += x - ring[place[0]]
    ring[place[0]] = x
    place[0] = (place[0] + 1) % len(ring)
    return total[0] / len(ring)


def slew_limiter(y: Any, x: Any) -> None:
    y[0] += fx.clamp(x - y[0], Q("-0.01"), Q("0.01"))


def one_pole(y: Any, x: Any, gain: Any) -> None:
    y[0] += gain * (x - y[0])


def block_filter(memory: Any, signal: Any, count: int, out: Any) -> None:
    gain, first, second = SECTIONS[3]
    for i in range(count):
        scaled = gain * signal[i]
        out[i] = y = scaled + memory[0]
        memory[0] = 2 * scaled + first * y + memory[1]
        memory[1] = scaled + second * y
