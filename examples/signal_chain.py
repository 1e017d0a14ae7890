"""A small radio receiver on 16-bit samples: oscillator, mixer, decimator and spectrum.

python -m examples.signal_chain [--plot FILE.png]
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np

import fxjit as fx
from fxjit import Complex

PHASE = fx.Format(0, 32, overflow="modular", signed=False)  # in turns, so it is meant to wrap
SAMPLE = fx.Format(1, 15, rounding="half_even", overflow="saturate")
WAVE = fx.Format(2, 30)  # which holds 1, as a cosine needs
TAP = fx.Format(-2, 18, rounding="half_even")  # every tap is below 1/8, so 16 bits go further
WIDE = fx.Q32_32

RATE, TAPS, DECIMATION, POINTS = 48_000, 96, 8, 1024
COUNT = POINTS * DECIMATION + TAPS
STATIONS = {12_375: "0.5", 11_250: "0.005", 3_000: "0.4"}  # hertz, and loudness
TUNED, CUTOFF = 12_000, 2000


def on_the_air() -> fx.FixedArray:
    ticks = np.arange(COUNT)
    waves = (WAVE.cis(PHASE(f"{x}/{RATE}") * ticks)[:, 0] * WAVE(y) for x, y in STATIONS.items())
    return SAMPLE(sum(waves, WAVE.zeros(COUNT)))


@fx.jit(strict=True)
def mixed(samples: fx.FixedArray, step: fx.Fixed) -> fx.FixedArray:
    """Moves the tuned frequency down to 0."""
    out = SAMPLE.zeros((len(samples), 2))
    for i in range(len(samples)):
        out[i] = SAMPLE.mul(WAVE.cis(-step * i), samples[i])
    return out


@fx.jit(strict=True)
def decimated(signal: fx.FixedArray, taps: fx.FixedArray) -> fx.FixedArray:
    """Filters, and computes only the samples that it keeps."""
    out = SAMPLE.zeros((POINTS, 2))
    for i in range(POINTS):
        window = signal[i * DECIMATION : i * DECIMATION + TAPS]
        out[i] = Complex(SAMPLE.dot(window[:, 0], taps), SAMPLE.dot(window[:, 1], taps))
    return out


def low_pass_taps() -> fx.FixedArray:
    """A sinc under a Hann window. Designed in fixed point, it is the same on every machine."""
    offsets = WIDE.linspace(f"-{TAPS - 1}/2", f"{TAPS - 1}/2", TAPS)
    window = 1 + WIDE.cis(offsets / TAPS)[:, 0]
    taps = WIDE.cis(offsets * CUTOFF / RATE)[:, 1] / offsets * window
    scaled: fx.FixedArray = TAP.div(taps, taps.sum())
    return scaled


def decibels(signal: fx.FixedArray) -> fx.FixedArray:
    """Of full scale, from the lowest frequency to the highest."""
    bins = WIDE.fft(signal, norm="forward")[np.arange(POINTS) - POINTS // 2]
    sizes: fx.FixedArray = fx.hypot(bins[:, 0], bins[:, 1])
    return 20 * fx.log10(sizes + WIDE.ulp)


def in_float64(samples: fx.FixedArray) -> Any:
    moved = samples.to_float() * np.exp(-2j * np.pi * TUNED / RATE * np.arange(COUNT))
    return np.correlate(moved, low_pass_taps().to_float())[::DECIMATION][:POINTS]


def draw(hertz: Any, levels: Any, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 4), layout="constrained")
    axes = figure.subplots()
    axes.plot(hertz, levels, linewidth=0.8)
    axes.set(xlabel="Hz", ylabel="dB of full scale", ylim=(-140, 0))
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plot", type=Path, metavar="FILE")
    options, samples = parser.parse_args(), on_the_air()
    received = decimated(mixed(samples, PHASE(f"{TUNED}/{RATE}")), low_pass_taps())
    levels = decibels(received).to_float()
    hertz = TUNED + (np.arange(POINTS) - POINTS // 2) * RATE / DECIMATION / POINTS
    for n in np.argsort(-levels)[:2]:
        print(f"a station at {hertz[n]:.0f} Hz, {levels[n]:.1f} dB")
    error = abs(received.to_float().view(complex)[:, 0] - in_float64(samples)).max()
    print(f"largest difference from float64: {error * 2**15:.2f} steps of a sample")
    if options.plot:
        draw(hertz, levels, options.plot)


if __name__ == "__main__":
    main()
