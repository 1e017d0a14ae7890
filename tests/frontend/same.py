"""Compares portable code with CPython: its result or its kind of error, and what it writes."""

import copy
import enum

import numpy as np
import pytest

import fxjit as fx
from tests.support import plain


def comparable(x):
    if isinstance(x, tuple | list):
        return type(x), [comparable(y) for y in (tuple.__iter__(x) if isinstance(x, tuple) else x)]
    if isinstance(x, np.ndarray):
        return str(x.dtype), x.shape, x.tolist()
    if isinstance(x, fx.Fixed):  # an int that shares a result with values is loaded as one
        return x.raw / 2**x.format.frac_bits
    return (type(x), x) if isinstance(x, enum.Enum) else plain(x)


def outcome(function, args):
    args = copy.deepcopy(args)
    try:
        return comparable(function(*args)), comparable(args)
    except Exception as error:
        if "numba" in str(type(error).__mro__):
            raise
        return type(error)


def same_as_python(*calls):
    """Makes a test of a function. Each call is a tuple of arguments, or the only one."""

    def as_test(function):
        def test():
            compiled = fx.jit(strict=True)(function)
            for call in calls or [()]:
                args = call if type(call) is tuple else (call,)
                assert outcome(compiled, args) == outcome(function, args), args

        return pytest.mark.filterwarnings("ignore::RuntimeWarning")(test)

    return as_test
