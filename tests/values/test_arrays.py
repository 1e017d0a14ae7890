"""Arrays, against ndarrays of the same raw values and against the oracle."""

import operator
import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import njit

import fxjit as fx
from tests.support import SAMPLE_FORMATS, expected, observed, random_array, values

Q = fx.Format(16, 16, overflow="modular")  # since most products of random bits overflow
RAISE = fx.Format(16, 16, overflow="raise")


# Their results depend on the format; test_functions checks them.
ROUNDING_UFUNCS = [
    "sqrt",
    "sin",
    "cos",
    "tan",
    "arcsin",
    "arccos",
    "arctan",
    "arctan2",
    "exp",
    "log",
    "log2",
    "log10",
    "hypot",
]


def product(a, b):
    return (a.raw.astype(np.int64) * b.raw >> 16).astype(np.int32)


def assert_holds(result, raw):
    assert result.format is Q
    assert isinstance(result, fx.FixedArray if np.ndim(raw) else fx.Fixed)
    assert np.array_equal(result.raw, raw)


MOVES = [
    *(operator.itemgetter(i) for i in (1, (1, -2), np.s_[::-1, 1:], np.s_[..., None], [2, 0, 2])),
    lambda a: a[a > 0],
    lambda a: a[[0, 1], [3, 2]],
    lambda a: a.reshape(2, -1),
    lambda a: a.reshape((6, 2), order="F"),
    lambda a: a.T.ravel(),
    lambda a: a.transpose(1, 0).copy(),
    lambda a: a.min(),
    lambda a: a.max(axis=0),
    lambda a: np.max(a, axis=1, keepdims=True),
    lambda a: np.where(a > 0, a, a[0]),
    lambda a: np.where(a > 0, a, 0),
    lambda a: np.concatenate([a, a], axis=1),
    lambda a: np.stack((a[0], a[1]), 1),
    lambda a: np.vstack([a, a[0]]),
    lambda a: np.sort(a, axis=None),
    lambda a: np.minimum(a, a[0]),
    lambda a: np.clip(a, a[0, 0], None),
    lambda a: np.roll(np.flip(a, 0), 1, axis=1),
    lambda a: np.tile(np.repeat(a, 2), 2),
    lambda a: np.abs(np.negative(a)),
    np.zeros_like,
]


@pytest.mark.parametrize("move", MOVES)
def test_elements_move_as_in_numpy(move):
    a = random_array(Q, (3, 4))
    assert_holds(move(a), move(a.raw))


def test_indices_are_numpys():
    a = random_array(Q, (3, 4))
    assert (a.argmin(), np.argmax(a)) == (a.raw.argmin(), a.raw.argmax())
    assert (a.shape, a.ndim, a.size, len(a), np.shape(a)) == ((3, 4), 2, 12, 3, (3, 4))
    assert [[x.raw for x in row] for row in a] == a.raw.tolist()
    assert a[1, 1] in a


def test_sorts_are_stable():
    a = random_array(Q, 1000, bits=3)
    stable = sorted(range(1000), key=a.raw.__getitem__)
    assert a.argsort().tolist() == np.argsort(a, kind="quicksort").tolist() == stable


def test_views_share_memory_and_loads_do_not():
    raw = np.zeros(4, np.int32)
    a = Q.from_raw(raw)
    a[::2][1] = 1
    Q(a)[0] = Q.array(a)[0] = a.copy()[0] = (+a)[0] = 5
    assert raw.tolist() == [0, 0, 65536, 0]
    assert a.raw is raw


def test_assignment():
    a = Q.zeros((3, 2))
    a[0], a[1], a[2] = [1, Q("0.5")], np.array([2, 3]), Q.array([4, 5])
    a[a > 4] = -1
    assert str(a) == "[[ 1.0  0.5]\n [ 2.0  3.0]\n [ 4.0 -1.0]]"
    before = a.copy()
    for bad, error in [
        (0.5, TypeError),
        ([1, 0.5], TypeError),
        (np.ones(2), TypeError),
        (RAISE(1), TypeError),
        (RAISE.array([1, 2]), TypeError),
        (100_000, OverflowError),
        (np.array([1, 100_000]), OverflowError),
    ]:
        with pytest.raises(error):
            a[0] = bad
    with pytest.raises(TypeError, match=r"int\(x\)"):
        a[Q(1)]
    assert np.array_equal(a, before)


def test_printing():
    Q = fx.Q16_16
    assert repr(Q.array(["1.5", -2])) == "Q16_16.array([ '1.5', '-2.0'])"
    assert str(Q.zeros(2000)) == "[0.0 0.0 0.0 ... 0.0 0.0 0.0]"


@pytest.mark.parametrize(
    "layout",
    [
        lambda a: a,
        lambda a: a.T,
        lambda a: a[::-1, ::-1],
        lambda a: a[3],
        lambda a: a[:, :1],
        lambda a: a[2, 2],
        lambda a: np.broadcast_to(a[0], a.shape),
        lambda a: Q.from_raw(
            np.frombuffer(b"x" + a.raw.tobytes(), np.int32, offset=1).reshape(a.shape)
        ),
    ],
)
def test_any_layout_broadcasts(layout):
    a = random_array(Q, (150, 150))
    b = layout(random_array(Q, (150, 150), seed=1))
    assert_holds(a * b, product(a, b))
    assert_holds(b * a.T, product(a.T, b))


@pytest.mark.parametrize("dtype", [bool, np.int8, np.uint8, np.uint32, ">i4", np.uint64])
def test_integer_arrays_are_whole_numbers(dtype):
    ints = np.array([0, 1, 200]).astype(dtype)
    a = Q.array(["0.5"] * 3)
    assert_holds(ints * a, ints.astype(int) * 32768)
    assert_holds(Q("0.5") * ints, ints.astype(int) * 32768)


def test_empty_and_mismatched():
    assert (Q.zeros((0, 3)) * Q.zeros(3)).shape == (0, 3)
    assert Q.zeros(0).sum() == 0
    with pytest.raises(ValueError, match=r"\(2,\).*\(3,\)"):
        Q.zeros(2) + Q.zeros(3)


def test_in_place_operators_may_overlap():
    a = Q.array([1, 2, 3, 4])
    view = a[1:]
    view += a[:-1]
    np.multiply(a, 2, out=a)
    assert a.tolist() == [2, 6, 10, 14]
    with pytest.raises(ValueError, match="shape"):
        a += Q.zeros((1, 4))


def test_an_error_names_the_first_index_in_c_order_and_changes_nothing():
    a, b = (RAISE.array(np.ones((200, 300), int)).T for _ in range(2))
    b[250, 7], a[40, 190], b[40, 190], b[40, 191] = 0, RAISE.max, RAISE.ulp, 0
    before = a.copy()
    with pytest.raises(OverflowError, match=r"at index \(40, 190\)$"):
        a /= b
    assert np.array_equal(a, before)
    with pytest.raises(ZeroDivisionError, match=r"^fixed-point divide by zero at index 7$"):
        a[0] / b[250]


_sum, _dot = njit(lambda a: a.sum()), njit(lambda F, a, b: F.dot(a, b))


@pytest.mark.parametrize("F", SAMPLE_FORMATS[:2] + SAMPLE_FORMATS[3:6], ids=str)
@given(st.data())
def test_sum_and_dot_round_once(F, data):
    a = F.array(data.draw(st.lists(values(F), max_size=40)))
    b = fx.Q32_32.array(data.draw(st.lists(values(fx.Q32_32), min_size=len(a), max_size=len(a))))
    assert observed(a.sum) == observed(_sum, a) == expected("sum", F, a)
    assert observed(F.dot, a, b) == observed(_dot, F, a, b) == expected("dot", F, a, b)


@pytest.mark.parametrize("F", [RAISE, fx.Format(1, 63, overflow="raise")], ids=str)
def test_long_sums_lose_no_carry(F):
    a = F.from_raw(np.repeat(np.array([F.max.raw, -F.max.raw, 5], F.dtype), [99_999, 99_999, 1]))
    assert a.sum().raw == _sum(a).raw == a[::-1].sum().raw == 5
    wide = fx.Format(64, 0)
    raw = (2 * 99_999 * F.max.raw**2 + 25) >> (2 * F.frac_bits)
    assert wide.dot(a, a).raw == _dot(wide, a, a).raw == raw


@pytest.mark.parametrize("axis", [None, 0, 1, -1, (0, 2), ()])
def test_sum_along_axes(axis):
    a = random_array(Q, (7, 600, 3))
    for view in a, a.T[::-1]:
        assert_holds(view.sum(axis), view.raw.sum(axis, np.int32))
    assert_holds(np.sum(a, axis, keepdims=True), a.raw.sum(axis, np.int32, keepdims=True))


def test_a_sum_that_overflows_names_its_index():
    with pytest.raises(OverflowError, match=r"at index 1$"):
        RAISE.array([[1, 30000], [1, 30000]]).sum(axis=0)


def test_array_equal():
    a = Q.array([1, 2])
    assert np.array_equal(a, a.copy())
    assert np.array_equal(a, np.array([1, 2]))
    assert not np.array_equal(a, a.raw)
    assert not np.array_equal(a, a[None])
    assert not np.array_equal(a, Q.zeros(3))


@pytest.mark.parametrize(
    "call",
    [
        np.median,
        np.cumprod,
        np.isfinite,
        np.add.reduce,
        lambda a: np.add(a, a, dtype=float),
        lambda a: np.add(a, a, out=np.zeros(2, np.int32)),
        lambda a: np.max(a, initial=5),
        lambda a: np.sum(a, None, float),
        lambda a: np.concatenate([a, a], dtype=float),
        lambda a: np.concatenate([a, np.ones(2)]),
        lambda a: np.where(a, a, a),
        lambda a: np.repeat(a, a),
        lambda a: np.zeros_like(a, float),
        lambda a: operator.iadd(np.zeros(2, int), a),
        lambda a: np.zeros(2).__setitem__(..., a),
        lambda a: a == [1, 2],
    ],
)
def test_other_numpy_calls_are_refused(call):
    with pytest.raises(TypeError):
        call(Q.array([1, 2]))


def test_no_numpy_function_computes_with_raw_values():
    """The same numbers in two formats must give the same numbers, whatever NumPy is asked."""

    def outcome(function, F, arity):
        try:
            with warnings.catch_warnings(action="ignore"):
                result = function(*[F.array([3, 1, 2])] * arity)
        except Exception:
            return None
        parts = result if isinstance(result, tuple) else [result]
        return [
            str(part)
            for part in parts
            if isinstance(part, fx.Fixed | fx.FixedArray | np.ndarray | np.generic)
        ]

    kinds = np.ufunc, type(np.sum)
    functions = [
        f for module in (np, np.linalg) for f in vars(module).values() if isinstance(f, kinds)
    ]
    assert len(functions) > 300
    functions = [f for f in functions if f.__name__ not in ROUNDING_UFUNCS]
    for function in set(functions) - {
        np.divide,
        np.linalg.norm,
        np.save,
        np.savez,
        np.savez_compressed,
        np.savetxt,
    }:
        for arity in 1, 2:
            assert outcome(function, Q, arity) == outcome(
                function, fx.Format(20, 12, overflow="modular"), arity
            ), function


@pytest.mark.parametrize(
    "index", [slice(None, None, 2), np.arange(8) % 2 == 0, np.arange(0, 8, 2), [0, 2, 4, 6]]
)
def test_an_assignment_reads_its_whole_source_first(index):
    def assign(a, index):
        a[index] = a[:4]

    for run in [assign] + [njit(assign)] * (not isinstance(index, list)):
        for a in fx.Q16_16.array(range(8)), fx.Q16_16.array(range(7, -1, -1))[::-1]:
            run(a, index)
            assert a.tolist() == [0, 1, 1, 3, 2, 5, 3, 7]
