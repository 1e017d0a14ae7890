import copy
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import njit

import fxjit as fx
import fxref
from tests.support import values

SEEDS = st.integers(0, 2**64 - 1)
COUNTS = st.integers(1, 2**63 - 1) | st.sampled_from([1, 6, 2**31 + 1, 2**32, 2**32 + 1, 2**62 + 1])


@njit
def draws(rng, n, low, high):
    return rng.next_u32(), rng.below(n), rng.uniform(low, high).raw, rng.below(n)


def test_the_published_sequence():
    for rng in fx.Rng(42, 54), fxref.Rng(42, 54), njit(lambda: fx.Rng(42, 54))():
        assert [rng.next_u32() for _ in range(3)] == [0xA15C02B7, 0x7B47F409, 0xBA1D3330]


@pytest.mark.parametrize("F", [fx.Q16_16, fx.Q32_32], ids=str)
@given(SEEDS, SEEDS, COUNTS, st.data())
def test_against_the_oracle(F, seed, stream, n, data):
    low, high = sorted(data.draw(st.sets(values(F), min_size=2, max_size=2)))
    oracle = fxref.Rng(seed, stream)
    wanted = oracle.next_u32(), oracle.below(n), oracle.uniform(low.raw, high.raw), oracle.below(n)
    following = oracle.below(2**64)
    for function in draws, draws.py_func:
        rng = fx.Rng(seed, stream)
        assert function(rng, n, low, high) == wanted
        assert rng.below(2**64) == following


def test_an_empty_range():
    Q = fx.Q16_16
    for function in draws, draws.py_func:
        for arguments in (0, Q(0), Q(1)), (-5, Q(0), Q(1)), (1, Q(1), Q(1)):
            with pytest.raises(ValueError, match="needs"):
                function(fx.Rng(1), *arguments)


def test_copies_go_their_own_way():
    rng = fx.Rng(7)
    twins = copy.copy(rng), pickle.loads(pickle.dumps(rng))
    first = rng.next_u32()
    assert twins[0] == twins[1] != rng
    assert [twin.next_u32() for twin in twins] == [first, first]


def test_compiled_code_refuses_a_count_beyond_int64():
    below = njit(lambda rng, n: rng.below(n))
    assert below(fx.Rng(1), np.uint64(2**63)) == fxref.Rng(1).below(2**63)
    with pytest.raises(OverflowError, match=r"at most 2\^63"):
        below(fx.Rng(1), np.uint64(2**64 - 1))
