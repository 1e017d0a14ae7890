"""`prove`, against the kernel's first call under `@njit`. Each is timed once, as a user waits."""

from collections.abc import Callable, Iterator
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np
from numba import njit

from bench import filters
from bench.filters import SAMPLE, Q
from bench.harness import Row
from fuzz import user_kernels
from fxjit._analysis.check.space import INTS, Argument
from fxjit._analysis.prove.inputs import Draw, Inputs
from fxjit._cli.kernels import argument_from
from fxjit.testing import prove


def rows() -> Iterator[Row]:
    wave, x = Argument(SAMPLE, -24000, 24000, (256,)), Argument(Q, -(100 << 16), 100 << 16, None)
    _against_njit("", filters.fir(2), Q.zeros(2), x)  # what any first function pays for
    yield _against_njit("a 256-point FFT", filters.fft(256), wave, wave, forever=False)
    yield _against_njit("a 256-tap FIR, forever", filters.fir(256), Q.zeros(256), x)
    yield _against_njit("four biquads, forever", filters.biquads, Q.zeros((4, 2)), x)
    ring = Q.zeros(16), np.zeros(1, int), Q.zeros(1)
    yield _against_njit("a moving average, forever", filters.moving_average, *ring, x)
    yield _against_njit("a slew limiter, forever", filters.slew_limiter, Q.zeros(1), x)
    gain = Argument(Q, Q("0.01").raw, Q("0.5").raw, None)
    yield _against_njit("a one-pole filter, forever", filters.one_pole, Q.zeros(1), x, gain)
    block = Q.zeros(2), x._replace(shape=(256,)), Argument(INTS, 1, 256, None, True), Q.zeros(256)
    yield _against_njit("blocks of any length, forever", filters.block_filter, *block)
    _, few, many = (
        _seconds(partial(_proved, filters.move, *[x._replace(shape=(n,))] * 2))
        for n in (1, 1000, 10**6)
    )
    note = f"{many:.3f} vs {few:.3f} s"
    yield Row("prove 1,000,000 items", "1,000 items", ("at most", 1), many / few, note=note)
    verdicts = [
        prove(pair.sound, *(argument_from(x, user_kernels) for x in pair.args)).verdict
        for pair in user_kernels.PAIRS.values()
    ]
    title = f"sound twins proved, of {len(verdicts)}"
    yield Row(title, "one", ("at least", 10), verdicts.count("safe"))


def _seconds(run: Callable[[], object]) -> float:
    began = perf_counter()
    run()
    return perf_counter() - began


def _proved(kernel: Any, *arguments: Any, forever: bool = False) -> None:
    assert prove(kernel, *arguments, forever=forever).verdict == "safe"


def _against_njit(title: str, kernel: Any, *arguments: Any, forever: bool = True) -> Row:
    inputs = Inputs(arguments)
    examples = inputs.built(inputs.own_copy(), Draw((0,) * len(inputs.draws)))
    theirs = _seconds(partial(njit(kernel), *examples))
    ours = _seconds(partial(_proved, kernel, *arguments, forever=forever))
    note = f"{ours:.2f} vs {theirs:.2f} s"
    return Row(f"prove {title}", "@njit's first call", ("at most", 5), ours / theirs, note=note)
