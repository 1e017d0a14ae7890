"""Exported code on a Cortex-M4 at -O2: its flash, and the instructions that it takes."""

from collections.abc import Iterator
from importlib.util import find_spec
from statistics import median
from typing import Any
from unittest import mock

import numpy as np

import fxjit as fx
from bench.chip import Chip, exported
from bench.harness import Row, Target
from fxjit._ir import control
from fxjit._ops.functions import nearest

Q, SAMPLE = fx.Q16_16, fx.Format(1, 15, rounding="half_up", overflow="saturate")
PHASE = fx.Format(0, 32, signed=False, overflow="modular")
_OTHER_FORMATS = fx.Format(8, 8), fx.Format(2, 30), fx.Format(24, 8)
_DOMAINS = {
    **dict.fromkeys(["sin", "cos", "tan", "atan", "atan2", "hypot"], (-100, 100)),
    **dict.fromkeys(["asin", "acos"], (-1, 1)),
    **dict.fromkeys(["exp", "exp2"], (-10, 5)),
    **dict.fromkeys(["sqrt", "log", "log2", "log10"], (0.01, 100)),
    "pow": (0.1, 3),
}

_BIQUAD = """
#include <stdint.h>
int chip_run(const int32_t *c, int32_t *past, int32_t *signal)
{
    int32_t x1 = past[1], x2 = past[2], y1 = past[3], y2 = past[4];
    for (int n = 0; n < 64; n++) {
        int64_t sum = (int64_t)c[0] * signal[n] + (int64_t)c[1] * x1 + (int64_t)c[2] * x2;
        sum += (int64_t)c[3] * y1 + (int64_t)c[4] * y2;
        x2 = x1, x1 = signal[n], y2 = y1;
        signal[n] = y1 = (int32_t)(sum >> 16);
    }
    past[0] = past[1] = x1, past[2] = x2, past[3] = y1, past[4] = y2;
    return 0;
}
"""


def rows() -> Iterator[Row]:
    if not all(map(find_spec, ["ziglang", "unicorn", "elftools"])):
        yield Row("firmware", "ziglang, unicorn", None, None)
        return
    for name in _DOMAINS:
        is_wave = name in ("sin", "cos")
        yield from _limits(f"{Q} {name}", _function(name, Q), is_wave)
        others = zip(*(_function(name, x) for x in _OTHER_FORMATS), strict=True)
        yield from _limits(
            f"{name}, the most of three other formats", list(map(max, others)), False
        )
    phases = PHASE.from_raw(np.random.default_rng(1).integers(0, 2**32, (20, 2), np.uint32))
    yield from _limits(
        "cis into Q1.15", _measured(lambda x: SAMPLE.cis(x[0]), phases, (1, 2)), True
    )
    yield from _spectrum()
    yield _biquad()


def _limits(title: str, found: list[float], is_wave: bool) -> Iterator[Row]:
    flash, usual, worst = found
    yield Row(title, "1 KB", ("at most", 4 if is_wave else 6), flash / 1000, measure="flash")
    limit: Target = "at most", 2000 if is_wave else 5000
    yield Row(
        f"{title}, at worst", "1", limit, worst, note=f"{usual:.0f} as a rule", measure="steps"
    )


def _function(name: str, F: fx.Format) -> list[float]:
    function, (low, high) = getattr(fx, name), _DOMAINS[name]
    most = F.max.to_float()
    inputs = F.from_float(
        np.random.default_rng(1).uniform(max(low, -most), min(high, most), (20, 2))
    )
    if name in ("atan2", "hypot", "pow"):
        return _measured(lambda x: function(x[0], x[1]), inputs, (1,))
    return _measured(lambda x: function(x[0]), inputs, (1,))


def _measured(function: Any, inputs: Any, shape: tuple[int, ...]) -> list[float]:
    """The flash; the usual instructions; and the most, with each input taken for a near tie."""

    def run(x: Any, out: Any) -> None:
        out[0] = function(x)

    def counts() -> tuple[int, list[int]]:
        control._recorded.cache_clear()
        chip, scratch = exported(run, inputs[0], out, checks=False)
        return chip.flash, [chip.run(x, out, scratch)[1] for x in inputs]

    out, usual = (SAMPLE if shape[1:] else inputs.format).zeros(shape), nearest.rarely  # type: ignore[attr-defined]
    flash, typical = counts()

    def always(undecided: Any, estimate: Any, *rest: Any, **named: Any) -> Any:
        """The test cannot be folded, so the estimate is still made."""
        return usual(undecided | (estimate & 1023 != 777), estimate, *rest, **named)

    with mock.patch.object(nearest, "rarely", always):
        worst = max(counts()[1])
    control._recorded.cache_clear()
    return [flash, median(typical), worst]


def _spectrum() -> Iterator[Row]:
    def run(x: Any, out: Any) -> None:
        out[:] = SAMPLE.rfft(x, norm="forward")

    noise = SAMPLE.from_float(np.random.default_rng(2).uniform(-0.9, 0.9, (20, 256)))
    chip, scratch = exported(run, noise[0], out := SAMPLE.zeros((129, 2)))
    counts = [chip.run(x, out, scratch)[1] for x in noise]
    assert np.array_equal(out.raw, SAMPLE.rfft(noise[-1], norm="forward").raw)
    title, note = (
        "rfft of 256 Q1.15 samples",
        f"{median(counts):,.0f} steps, and up to {max(counts):,}",
    )
    yield Row(title, "1 KB", ("at most", 12), chip.flash / 1000, note=note, measure="flash")
    yield Row(title, "1 KB", ("at most", 4), len(scratch) / 1000, measure="scratch")


def _biquad() -> Row:
    def run(c: Any, past: Any, signal: Any) -> None:
        for n in range(len(signal)):
            past[0] = signal[n]
            signal[n] = Q.dot(c, past)
            past[1], past[2], past[3], past[4] = past[0], past[1], signal[n], past[3]

    noise = Q.from_float(np.random.default_rng(3).uniform(-1, 1, 64))
    start = Q.array(["0.2", "0.4", "0.2", "0.5", "-0.3"]), Q.zeros(5), noise
    ours, theirs = ([x.copy() for x in start] for _ in range(2))
    chip, scratch = exported(run, *ours, checks=False)
    ratio = chip.run(*ours, scratch)[1] / Chip(_BIQUAD).run(*theirs)[1]
    assert np.array_equal(ours[2].raw, theirs[2].raw)
    return Row(
        "a biquad with Q.dot, unchecked", "C by hand", ("at most", 1.3), ratio, measure="steps"
    )
