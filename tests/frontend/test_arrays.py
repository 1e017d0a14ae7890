"""Whole arrays mean what they do in NumPy, where Numba's would not."""

import numpy as np

import fxjit as fx
from tests.frontend.same import same_as_python

Q = fx.Q16_16


@same_as_python(np.arange(9), Q.array(range(9)))
def test_the_source_is_read_first(a):
    a[2:] += a[:-2]
    a[::-1] = a * 2


@same_as_python(np.array([1, 2, 0]))
def test_the_index_is_read_first(p):
    p[p] = np.arange(3)


@same_as_python(np.zeros((3, 3), np.int32), Q.zeros((3, 3)))
def test_ravel_is_a_view_where_numpys_is(a):
    a[:1, :2].ravel()[0] = 5
    a[1:, :2].ravel()[0] = 6
    a[:, ::2].reshape(3, 2, 1)[2, 1] = 7
    return a.T.reshape(9)


@same_as_python(np.array([200, 100, 3], np.uint8), np.array([200, -100, 3], np.int16))
def test_whole_arrays_keep_their_types(a):
    return (
        a * a + 1,
        a > 100,
        ~(a > 100),
        np.where(a > 5, a, 7),
        np.clip(a, 4, 150),
        a.astype(np.int8) >> 1,
        a // 7,
    )


@same_as_python((Q.array([100, 200]), 0), (Q.array([100, 200]), 5), (Q.array([1, 2]), 5))
def test_the_first_error_of_an_expression(a, i):
    return a * a + a[i]


def cleared(a):
    a[:] = 0
    return 1


@same_as_python(Q.array([1, 2]))
def test_an_operation_is_done_before_a_later_write(a):
    return (a + a) * cleared(a)


@same_as_python((Q.full((2, 2), 200), 0), (Q.full((2, 2), 200), 2), (Q.full((2, 2), 3), 1))
def test_the_source_fails_before_the_target(a, i):
    a[i] = a[0] * a[1]
