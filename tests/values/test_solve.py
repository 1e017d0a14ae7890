"""Q.solve, Q.eye, np.diag and np.correlate."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import njit

import fxjit as fx
from fuzz.targets.common import oracles_whole_verdict, whole_verdict
from tests.support import formats, number, plain, random_array, twin, values

Q = fx.Q16_16
compiled = cache(lambda F: fx.jit(lambda a, b: F.solve(a, b), strict=True))


def system(data, F, G):
    rows, columns = data.draw(st.integers(1, 4)), data.draw(st.integers(1, 3))
    return (
        H.array([data.draw(values(H)) for _ in range(rows * n)]).reshape(rows, n)
        for H, n in ((F, rows), (G, columns))
    )


@given(formats(), formats(), formats(), st.data())
def test_any_formats(F, G, H, data):
    a, b = system(data, F, G)
    wanted = oracles_whole_verdict("solve", twin(H), number(a), number(b))
    assert whole_verdict(H.solve, a, b) == wanted


@pytest.mark.parametrize(
    "F", [Q, fx.Format(32, 32, rounding="half_even", overflow="raise")], ids=str
)
@given(st.data())
def test_compiled(F, data):
    a, b = system(data, F, F)
    wanted = oracles_whole_verdict("solve", twin(F), number(a), number(b))
    assert whole_verdict(compiled(F), a, b) == wanted


def test_numpys_names():
    def all_of_them(a, v):
        return np.linalg.inv(a), np.linalg.solve(a, v), Q.solve(a, Q.eye(2)), np.diag(v, -1)

    a, v = Q.array([[4, 7], [2, 6]]), Q.array([1, 2])
    inverse = Q.from_raw(np.int32([[39321, -45876], [-13108, 26214]]))  # 0.6, −0.7, −0.2, 0.4
    below = Q.array([[0, 0, 0], [1, 0, 0], [0, 2, 0]])
    wanted = inverse, Q.from_raw(np.int32([-52429, 39321])), inverse, below
    assert plain(all_of_them(a, v)) == plain(njit(all_of_them)(a, v)) == plain(wanted)
    assert np.linalg.inv(fx.Q1_15.array([["-1"]]))[0, 0] == -1  # whose format has no 1


def test_diag_copies():
    a, diag = random_array(Q, (3, 5)), njit(lambda a, k: np.diag(a, k))
    for k in range(-4, 7):
        assert np.diag(a, k).raw.tolist() == diag(a, k).raw.tolist() == np.diag(a.raw, k).tolist()
    np.diag(a)[0] = 0
    assert a[0, 0] != 0


@pytest.mark.parametrize("run", [Q.solve, compiled(Q)])
def test_bad_systems(run):
    for columns in 0, 1:
        with pytest.raises(ZeroDivisionError, match=r"singular.*diagonal"):
            run(Q.array([[1, 2], [2, 4]]), Q.zeros((2, columns)))
    with pytest.raises(ValueError, match="into blocks"):
        run(Q.eye(5), Q.eye(5))
    with pytest.raises(ValueError, match=r"\(2, 2\) and \(3, 3\)"):
        run(Q.eye(2), Q.eye(3))
    with pytest.raises(ValueError, match="into blocks"):
        np.linalg.inv(np.broadcast_to(Q.zeros(1), (10**6, 10**6)))
    with pytest.raises(OverflowError, match=r"1 does not fit Q1\.15"):
        fx.Q1_15.eye(2)


@pytest.mark.parametrize("mode", ["valid", "same", "full"])
def test_correlate_is_numpys_on_whole_numbers(mode):
    compiled = fx.jit(lambda a, v: np.correlate(a, v, mode))
    for m, n in np.ndindex(5, 5):
        a, v = np.arange(m + 1) ** 2 - 3, 5 - 3 * np.arange(n + 1)
        wanted = plain(Q.array(np.correlate(a, v, mode)))
        assert plain(np.correlate(Q.array(a), Q.array(v), mode)) == wanted
        assert plain(compiled(Q.array(a), Q.array(v))) == wanted
