"""Machine code agrees with Python's ints, on scalars and on lanes."""

import ctypes

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from fuzz.machine import compiled_together
from fxjit._ir import wrap
from fxjit._ir.program import Element
from fxjit._ir.recording import Recorder
from fxjit._passes.vectorize.independence import sharing
from fxjit._passes.vectorize.iterations import Iterations, new_index
from fxjit._passes.vectorize.lanes import lane_loop
from tests.ir.test_nodes import follow, recipes
from tests.support import ir_array

DTYPES = st.sampled_from(["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"])
COUNT = 37


def column(dtype, seed):
    chance, info = np.random.default_rng(seed), np.iinfo(dtype)
    items = chance.integers(info.min, info.max, COUNT, dtype, endpoint=True)
    items >>= chance.integers(0, info.bits, COUNT, dtype) * chance.integers(0, 2, COUNT, dtype)
    items[chance.integers(0, COUNT, 3)] = info.min, info.max, 0
    return items


@settings(max_examples=80)
@given(recipes, DTYPES, DTYPES, DTYPES, st.sampled_from([1, 8, 16]))
def test_any_steps(recipe, first, second, result, lanes):
    a, b, out = column(first, 1), column(second, 2), column(result, 3)
    i, recorder = new_index(), Recorder()
    value = follow(recipe, [recorder.item(ir_array(x), (i,)) for x in (a, b)])
    recorder.store(Element(ir_array(out), (i,)), wrap(value, 64))
    program = lane_loop(sharing(Iterations(i, COUNT, tuple(recorder.body))), lanes, ())
    done = (ctypes.c_int64 * 2)()
    compiled_together([program])[0](None, ctypes.addressof(done))
    size = 1 << 8 * out.itemsize
    wanted = [follow(recipe, pair) % size for pair in zip(a.tolist(), b.tolist(), strict=True)]
    assert (done[0], [x % size for x in out.tolist()]) == (COUNT, wanted)
