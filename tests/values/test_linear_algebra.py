"""Products, running sums and NumPy's makers, against the oracle and outside facts."""

import pickle
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numba import njit

import fxjit as fx
import fxref
from tests.support import expected, number, observed, plain, random_array, twin, values

Q = fx.Q16_16
# Compiling is by format, so these stand for all: each kind of sum, and of ending.
FORMATS = [
    Q,
    fx.Format(1, 15, rounding="half_away", overflow="saturate"),
    fx.Format(4, 20, rounding="half_even", overflow="raise"),
    fx.Format(32, 32, rounding="trunc", overflow="flag"),
    fx.Format(64, 0, overflow="modular", signed=False),
]


def verdict(name, F, *operands):
    try:
        outcomes = fxref.evaluate_vector(name, twin(F), *operands)
    except ArithmeticError as error:
        return type(error)
    return [x.raw for x in outcomes], F.overflow == "flag" and any(x.overflowed for x in outcomes)


def outcome(function, *operands):
    try:
        with fx.watch_overflow() as watch:
            result = function(*operands)
    except ArithmeticError as error:
        return type(error)
    parts = (
        result.ravel() if isinstance(result, fx.FixedArray) else getattr(result, "_parts", [result])
    )
    return [x.raw for x in parts], watch.overflowed


@st.composite
def arrays(draw, F, *shape):
    bits = draw(st.sampled_from([None, max(F.frac_bits - 2, 3)]))
    array = random_array(F, shape, draw(st.integers(0, 999)), bits)
    array.ravel()[:: draw(st.integers(1, 40))] = draw(values(F))
    return array


def _matmul(a, b):
    return a @ b


def _convolve(a, b):
    return np.convolve(a, b)


def _cumsum(a):
    return a.cumsum()


COMPILED = {function: njit(function) for function in (_matmul, _convolve, _cumsum)}


@pytest.mark.parametrize("F", FORMATS, ids=str)
@settings(max_examples=25)
@given(st.data())
def test_each_element_is_rounded_once(F, data):
    m, k, n = (data.draw(st.sampled_from([1, 3, 9, 35])) for _ in range(3))
    a, b, order = (
        data.draw(arrays(F, m, k)),
        data.draw(arrays(F, k, n)),
        data.draw(st.integers(0, 3)),
    )
    is_compiled = F in (Q, FORMATS[3])
    for function, operands in (_matmul, [a, b]), (_convolve, [a[0], b[0]]), (_cumsum, [b[0]]):
        wanted = verdict(function.__name__[1:], F, *map(number, operands))
        assert outcome(function, *operands) == wanted
        assert not is_compiled or outcome(COMPILED[function], *operands) == wanted
    assert outcome(np.diff, b[0], order) == verdict("diff", F, number(b[0]), order)
    assert outcome(np.outer, a[0], b[0]) == verdict("outer", F, number(a[0]), number(b[0]))
    assert observed(np.mean, a) == expected("mean", F, a.ravel())
    assert observed(np.sign, a[0, 0]) == expected("sign", F, a[0, 0])
    assert observed(pow, a[0, 0], order + 1) == expected("power", F, a[0, 0], order + 1)


@pytest.mark.parametrize(
    "shapes",
    [
        ((3,), (3,)),
        ((2, 3), (3,)),
        ((3,), (3, 20)),
        ((40, 9), (9, 2)),
        ((5, 2, 3), (3, 4)),
        ((2, 0), (0, 9)),
    ],
    ids=str,
)
def test_shapes_are_numpys(shapes):
    a, b = (np.random.default_rng(1).integers(-9, 9, x) for x in shapes)
    assert np.array_equal(Q.array(a) @ Q.array(b), Q.array(a @ b))
    assert np.array_equal(a @ Q.array(b), Q.array(a @ b))


@pytest.mark.parametrize("mode", ["full", "same", "valid"])
def test_modes_are_numpys(mode):
    for m, n in (1, 1), (4, 90), (90, 5), (6, 6):
        a, b = np.arange(m) - 2, np.arange(n) % 7
        assert np.array_equal(np.convolve(Q.array(a), Q.array(b), mode), np.convolve(a, b, mode))


def test_a_sum_of_products_is_exact_at_the_extremes():
    F = fx.Format(64, 0, overflow="raise")
    a, b = F.full(100_001, F.min), F.array([F.max] * 50_000 + [-F.max] * 50_000 + [1])
    assert a @ b == njit(_matmul)(a, b) == F.min


def test_makers_and_numpys_names():
    assert Q.array([2, 5, -9, 3]).cumsum().tolist() == [2, 7, -2, 1]
    assert Q.linspace(0, 1, 4).raw.tolist() == [twin(Q).load(Fraction(n, 3)) for n in range(4)]
    assert Q.full((2, 2), "0.5").raw.tolist() == [[32768] * 2] * 2
    a = Q.array([1, 2])
    assert np.pad(a, 1, constant_values=7).tolist() == [7, 1, 2, 7]
    assert np.pad(a, (0, 2), "wrap").tolist() == [1, 2, 1, 2]
    assert [np.ones_like(a).tolist(), np.full_like(a, 3).tolist()] == [[1, 1], [3, 3]]
    samples = fx.Q1_15.array([-1, "0.5"])
    assert plain(np.clip(samples, -1, 1)) == plain(samples)


def test_many_strings_load_as_each_does():
    odd = ["1/3", " 2 ", "-.5", "7.", "1e-3", "+2E+2", "0." + "3" * 40, "-0", "0.00000762939453125"]
    texts = [repr(x) for x in np.random.default_rng(1).normal(0, 99, 5000).tolist()] + odd
    assert Q.array(texts).raw.tolist() == [twin(Q).load(Fraction(x)) for x in texts]
    for bad, error in (
        ("1e", ValueError),
        ("1.5e", ValueError),
        ("", ValueError),
        ("4e4", OverflowError),
        ("1\x002", ValueError),
    ):
        with pytest.raises(error, match="index 5000"):
            Q.array([*texts[:5000], bad])


def test_any_width_and_unsigned():
    phase, audio = (
        fx.Format(0, 32, overflow="modular", signed=False),
        fx.Format(1, 23, overflow="modular"),
    )
    assert (str(phase), phase.dtype, audio.dtype) == ("UQ0.32 (modular)", np.uint32, np.int32)
    assert phase("0.75") + phase("0.5") == phase("0.25")
    assert (audio.max + audio.ulp, pickle.loads(pickle.dumps(phase))) == (-1, phase)
    assert njit(lambda x: x.raw)(fx.Format(64, 0, signed=False).max) == 2**64 - 1


def test_spare_bits_give_some_value_of_the_format():
    audio = fx.Format(1, 23)
    a = audio.zeros(70)
    a.raw[:] = 2**30 + 5
    for found in a[0], njit(lambda a: a[0])(a), njit(lambda a: max(list(a)))(a), fx.sin(a)[0]:
        assert audio.min <= found <= audio.max


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: Q.zeros((2, 3)) @ Q.zeros((2, 3)), ValueError, r"\(2, 3\) and \(2, 3\)"),
        (
            lambda: COMPILED[_matmul](Q.zeros((2, 3)), Q.zeros((2, 3))),
            ValueError,
            "do not multiply",
        ),
        (lambda: Q.convolve(Q.zeros(0), Q.zeros(2)), ValueError, "not empty"),
        (lambda: Q.zeros(0).mean(), ZeroDivisionError, "no elements"),
        (lambda: fx.Format(8, 8, signed=False)("-0.5"), OverflowError, r"does not fit UQ8\.8"),
        (lambda: fx.Format(1, 23).from_raw(np.int32([0, 2**23])), OverflowError, "index 1"),
        (
            lambda: njit(lambda F, x: F.from_raw(x))(fx.Format(1, 23), np.int32([2**23])),
            OverflowError,
            "index 0",
        ),
        (lambda: np.pad(Q.zeros(2), 1, "mean"), TypeError, "not supported"),
        (lambda: np.median(Q.zeros(2)), TypeError, r"np\.median is not supported"),
    ],
)
def test_bad_input(call, error, words):
    with pytest.raises(error, match=words):
        call()
