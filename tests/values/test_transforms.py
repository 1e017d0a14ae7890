"""Q.fft and its kin: every component is the exact sum, rounded once."""

import random
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import njit
from numba.core.errors import TypingError

import fxjit as fx
from fuzz.targets import transforms as target
from fxjit._fft import cosines
from fxjit.testing import arrays, check_kernel, profile, prove
from fxref._transforms import TRANSFORMS, transform
from tests.support import number, plain, random_array, twin

Q, S = fx.Q16_16, fx.Q1_15
FLAG, RAISE = (fx.Format(1, 15, overflow=x) for x in ("flag", "raise"))
Q16, Q32, Q15 = (16, 16, "floor", "wrap"), (32, 32, "ceil", "flag"), (1, 15, "trunc", "raise")


@pytest.mark.parametrize(
    ("name", "layout", "source", "norm"),
    [
        ("fft", Q16, Q16, "forward"),
        ("fft", Q32, Q32, "backward"),
        ("ifft", Q15, (1, 63, "floor", "wrap"), "backward"),
        (
            "rfft",
            (0, 64, "floor", "saturate", False),
            (96, -32, "floor", "wrap", False),
            "backward",
        ),
        ("rfft", Q16, Q15, "backward"),
        ("irfft", Q32, (-4, 60, "floor", "wrap"), "backward"),
        ("irfft", Q16, Q16, "forward"),
    ],
)
@given(st.sampled_from(target.SHAPES), st.integers(0, 6), st.binary(min_size=28, max_size=28))
def test_against_the_oracle(name, layout, source, norm, shape, levels, data):
    what = name, layout, source, norm, 2 << levels, shape, data[0]
    target.check(what, target.draw_raws(data[1:], [source] * 3))


@pytest.mark.parametrize("name", TRANSFORMS)
@pytest.mark.parametrize("norm", ["backward", "forward"])
def test_the_oracle_means_what_numpy_does(name, norm):
    a = random_array(Q, {"rfft": (16,), "irfft": (9, 2)}.get(name, (16, 2)), bits=20)
    floats = a.to_float() if name == "rfft" else a.to_float() @ [1, 1j]
    wanted = getattr(np.fft, name)(floats, norm=norm).view(float) * 2**16
    assert abs([x.raw for x in transform(name, twin(Q), number(a), norm)] - wanted).max() < 0.501


@pytest.mark.parametrize("F", [Q, fx.Q32_32], ids=str)
@pytest.mark.parametrize("levels", [9, 10, 13, pytest.param(17, marks=pytest.mark.slow)])
def test_long_noise(F, levels):
    a, bins = random_array(F, (1 << levels, 2)), random.Random(0).sample(range(1 << levels), 3)
    wanted = transform("fft", twin(F), number(a), "forward", bins)
    found = F.fft(a, "forward")
    assert found.raw[bins].ravel().tolist() == [x.raw for x in wanted]
    floats = np.fft.fft(a.to_float() @ [1, 1j], norm="forward").view(float)
    assert abs(found.to_float().ravel() - floats).max() < 2.0**-F.frac_bits * 0.5001 + 2.0**-20


@pytest.mark.parametrize("shape", [lambda t: np.cos(5 * t), lambda t: np.sin(t / 2) ** 2])
def test_a_loud_pure_signal_is_estimated_again(shape):
    F, bins = fx.Format(16, 48, overflow="saturate"), [0, 1, 2, 5, *range(7, 2049, 97), 2048]
    a = fx.Q32_32.from_float(2e9 * shape(np.arange(4096) * (np.pi / 2048)))
    wanted = transform("rfft", twin(F), number(a), "backward", bins)
    assert F.rfft(a).raw[bins].ravel().tolist() == [x.raw for x in wanted]


def test_a_million_ties_all_round_up():
    """Off its first bin, a ramp's real parts are −1/2 ulp and a constant's are 0."""
    a = Q.zeros((n := 1 << 20, 2))
    a.raw[:, 0] = np.arange(n)
    assert not Q.fft(a, "forward").raw[1:, 0].any()
    a.raw[:] = 77
    a.raw[0] += n // 2, -3 * n // 2
    assert (Q.fft(a, "forward").raw[1:] == [1, -1]).all()


@pytest.mark.parametrize("levels", [4, 11, pytest.param(20, marks=pytest.mark.slow)])
def test_each_cosine_is_the_nearest_and_far_from_a_tie(levels):
    table = cosines.computed(levels)
    with mpmath.workprec(200):
        for step in range((1 << levels - 2) + 1):
            exact = mpmath.ldexp(mpmath.cospi(mpmath.ldexp(step, 1 - levels)), 126)
            assert abs(exact - table.at(step, levels)) < 0.5 - 2.0**-30


def test_batches_views_and_compiled_code():
    def spectra(a):
        return Q.fft(a, "forward"), Q.fft(a[:, ::-2], norm="forward"), Q.fft(a[:0], "forward")

    a = random_array(Q, (3, 32, 2))
    rows = [[x.raw for x in transform("fft", twin(Q), number(row), "forward")] for row in a]
    assert Q.fft(a, "forward").raw.reshape(3, -1).tolist() == rows
    assert plain(Q.fft(a[:, ::-2], "forward")) == plain(Q.fft(a[:, ::-2].copy(), "forward"))
    for compiled in njit(spectra), fx.jit(spectra, strict=True):
        assert plain(compiled(a)) == plain(spectra(a))


def test_an_overflow_follows_the_policy():
    a = S.zeros((2, 32))
    a[1] = S("-0.5")
    assert fx.jit(checks=False)(lambda a: S.rfft(a))(a)[1, 0, 0] == S.min
    with fx.watch_overflow() as watch:
        FLAG.rfft(a[0])
        assert not watch.overflowed
        assert FLAG.rfft(a)[1, 0, 0] == FLAG.min
    assert watch.overflowed
    for run in RAISE.rfft, S.rfft, fx.jit(lambda a: S.rfft(a)), fx.jit(lambda a: RAISE.rfft(a)):
        with pytest.raises(OverflowError, match=r"Q1.15, in rfft.*\(1, 0, 0\)"):
            run(a)


@pytest.mark.parametrize(
    ("call", "error", "advice"),
    [
        (lambda: Q.fft(Q.zeros((12, 2))), ValueError, "pad the signal"),
        (lambda: Q.fft(Q.zeros((1, 2))), ValueError, "from 2 to 2"),
        (lambda: Q.rfft(np.broadcast_to(Q.zeros(1), 2**40)), ValueError, "from 2 to 2"),
        (lambda: Q.irfft(Q.zeros((8, 2))), ValueError, "half of that plus 1"),
        (lambda: Q.fft(Q.zeros(8)), ValueError, "Q.rfft"),
        (lambda: Q.ifft(Q.zeros((8, 3))), ValueError, r"\(8, 3\)"),
        (lambda: Q.fft(Q.zeros((8, 2)), "ortho"), ValueError, "'backward' or 'forward'"),
        (lambda: Q.fft(np.zeros(8, complex)), TypeError, "from_float"),
        (lambda: fx.Format(0, 16).rfft(Q.zeros(8)), TypeError, "convert"),
        (lambda: np.fft.fft(Q.zeros(8)), TypeError, r"Q\.fft"),
        (lambda: njit(lambda a: Q.fft(a))(Q.zeros(8)), TypingError, "Q.rfft"),
        (lambda: fx.jit(lambda a: Q.rfft(a))(Q.zeros(12)), ValueError, "has 12 samples"),
    ],
)
def test_bad_input_says_what_to_do(call, error, advice):
    with pytest.raises(error, match=advice):
        call()


def test_a_profile_sees_the_sums_before_they_overflow():
    (line,) = profile(lambda a: S.rfft(a), S.full(16, "0.75")).lines
    assert (line.count, line.high, line.overflowed, line.vanished) == (18, 12, 1, 0)
    (line,) = profile(lambda a: S.rfft(a, "forward"), S.from_raw(np.int16([1, 0, 0, 0]))).lines
    assert (line.high, line.vanished) == (0, 3)


def spectrum(a):
    return S.fft(a, "forward")


def test_a_proof_is_tight_and_finds_the_square_wave():
    angles = 2 * np.pi * np.arange(64) / 64
    best = max((abs(np.cos(k * angles)) + abs(np.sin(k * angles))).mean() for k in range(64))
    proof = prove(spectrum, arrays(S, (64, 2), "-0.75", "0.75"))
    assert proof.verdict == "safe"
    assert 0.75 * best - 2**-16 <= proof.lines[0].high <= 0.75 * best + 2**-14
    assert prove(spectrum, arrays(S, (64, 2), "-0.8", "0.8")).verdict == "fails"
    assert prove(spectrum, arrays(S, (5, 4096, 2), "-0.7", "0.7")).verdict == "safe"
    with pytest.raises(AssertionError, match="overflow"):
        check_kernel(spectrum, arrays(S, (16, 2), "-0.85", "0.85"))


@pytest.mark.parametrize("name", TRANSFORMS)
def test_a_proof_of_known_samples_brackets_their_transform(name):
    a = random_array(Q, {"rfft": (16,), "irfft": (9, 2)}.get(name, (16, 2)), bits=20)
    run, place = getattr(Q, name), (3,) if name == "irfft" else (3, 1)

    def kernel(a):
        return fx.Q32_32(run(a)[place])

    (line,) = (x for x in prove(kernel, a).lines if x.format == fx.Q32_32)
    assert line.high - Fraction(1, 2**16) <= line.low <= number(run(a)[place]) <= line.high
