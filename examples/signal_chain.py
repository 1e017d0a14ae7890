"""An oscillator, a 64-tap FIR and a biquad on 16-bit samples, compared with float64.

python -m examples.signal_chain [--plot FILE.png]
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np

import fxjit as fx

PHASE = fx.Format(0, 32, overflow="modular", signed=False)  # in turns, so it is meant to wrap
SAMPLE = fx.Format(1, 15, rounding="half_even", overflow="saturate")
WIDE = fx.Format(4, 28, rounding="half_even")  # for angles and coefficients
ACCUMULATOR = fx.Format(8, 56, overflow="raise")

RATE, COUNT, TAPS = 48_000, 4800, 64
TONES = {440: "0.5", 9000: "0.25"}  # hertz, and loudness
CUTOFF = 3000


@fx.jit
def add_tone(out: fx.FixedArray, step: fx.Fixed, loudness: fx.Fixed) -> None:
    phase = PHASE(0)
    for i in range(len(out)):
        out[i] += SAMPLE.mul(fx.sin(WIDE.mul(phase, 2 * WIDE.pi)), loudness)
        phase += step


def low_pass_taps() -> fx.FixedArray:
    """A sinc under a Hann window. Designed in fixed point, it is the same on every machine."""
    Q = fx.Q32_32
    offsets = Q.linspace(f"-{TAPS - 1}/2", f"{TAPS - 1}/2", TAPS)
    window = 1 + fx.cos(offsets * Q.pi / (TAPS // 2))
    taps = fx.sin(offsets * Q.pi * (2 * CUTOFF) / RATE) / offsets * window
    return SAMPLE.div(taps, taps.sum())


def resonator() -> fx.FixedArray:
    """b0, b1, b2, a1 and a2 of a two-pole low-pass filter whose Q is 1."""
    Q = fx.Q32_32
    angle = 2 * Q.pi * CUTOFF / RATE
    cos, damping = fx.cos(angle), fx.sin(angle) / 2
    parts = Q.array([(1 - cos) / 2, 1 - cos, (1 - cos) / 2, -2 * cos, 1 - damping])
    return WIDE.div(parts, 1 + damping)


@fx.jit
def biquad(samples: fx.FixedArray, coefficients: fx.FixedArray) -> fx.FixedArray:
    """Its feedback is kept wide, or the poles would amplify the samples' rounding."""
    b0, b1, b2, a1, a2 = coefficients
    out, mul = SAMPLE.zeros(len(samples)), ACCUMULATOR.mul
    x1 = x2 = SAMPLE(0)
    y1 = y2 = WIDE(0)
    for i, x in enumerate(samples):
        y = WIDE(mul(b0, x) + mul(b1, x1) + mul(b2, x2) - mul(a1, y1) - mul(a2, y2))
        out[i], x1, x2, y1, y2 = SAMPLE(y), x, x1, y, y1
    return out


def in_fixed_point() -> fx.FixedArray:
    samples = SAMPLE.zeros(COUNT)
    for hertz, loudness in TONES.items():
        add_tone(samples, PHASE(f"{hertz}/{RATE}"), SAMPLE(loudness))
    return biquad(SAMPLE.convolve(samples, low_pass_taps())[:COUNT], resonator())


def in_float64() -> Any:
    times = np.arange(COUNT) / RATE
    tones: Any = sum(float(x) * np.sin(2 * np.pi * hertz * times) for hertz, x in TONES.items())
    xs, ys = [0.0, 0.0, *np.convolve(tones, low_pass_taps().to_float())[:COUNT]], [0.0, 0.0]
    b0, b1, b2, a1, a2 = resonator().to_float()
    for n in range(2, len(xs)):
        ys.append(b0 * xs[n] + b1 * xs[n - 1] + b2 * xs[n - 2] - a1 * ys[-1] - a2 * ys[-2])
    return np.array(ys[2:])


def draw(output: Any, error: Any, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 4), layout="constrained")
    axes, window = figure.subplots(), np.hanning(COUNT) * 4 / COUNT
    for label, signal in ("output", output), ("its difference from float64", error):
        level = 20 * np.log10(abs(np.fft.rfft(signal * window)) + 1e-10)
        axes.plot(np.fft.rfftfreq(COUNT, 1 / RATE), level, label=label, linewidth=0.8)
    axes.set(xlabel="Hz", ylabel="dB of full scale")
    axes.legend()
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plot", type=Path, metavar="FILE")
    options = parser.parse_args()
    output, wanted = in_fixed_point().to_float(), in_float64()
    error = output - wanted
    print(f"signal to noise: {10 * np.log10((wanted**2).sum() / (error**2).sum()):.1f} dB")
    print(f"largest error: {abs(error).max() * 2**15:.2f} steps of a sample")
    if options.plot:
        draw(output, error, options.plot)


if __name__ == "__main__":
    main()
