"""The lane loop, run by the interpreter, against the same loop in Python."""

from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.lib.stride_tricks import as_strided

from fxjit._ir import maximum, wrap
from fxjit._ir.interpreter import interpret
from fxjit._ir.node import leaf
from fxjit._ir.program import Carried, Element, Loop
from fxjit._ir.recording import Recorder
from fxjit._passes.vectorize.independence import sharing
from fxjit._passes.vectorize.iterations import Iterations, NotVectorizable, new_index
from fxjit._passes.vectorize.lanes import lane_loop
from tests.support import ir_array

LENGTH = 40
INT64 = -(2**63), 2**63 - 1


class Walk(NamedTuple):
    """Element `start + step * i` of a view of the memory."""

    start: int = 0
    step: int = 1
    offset: int = 0
    stride: int = 1

    def at(self, i):
        return self.start + self.step * i

    def view(self, memory):
        return as_strided(memory[self.offset :], (LENGTH,), (self.stride * memory.itemsize,))


walks = st.builds(
    Walk,
    st.sampled_from([0, 0, 1, 2, -1, -9, -LENGTH, LENGTH - 1]),
    st.sampled_from([1, 1, 1, 2, -1, 0, 4]),
    st.sampled_from([0, 0, 1, 100]),
    st.sampled_from([1, 1, 1, 2, 0]),
)


def in_python(out, a, written, read, iterations, total, most):
    for i in iterations:
        x = int(a[read.at(i)])
        rounds = 1
        while (x := x >> 1) > 5:
            rounds += 1
        if a[read.at(i)] & 3:
            out[written.at(i)] = (int(out[written.at(i)]) * 3 + rounds + i) & 127
        total, most = total + rounds, max(most, x)
    return total, most


def recorded(out, a, written, read, count):
    i, recorder = new_index(), Recorder()
    item, x, rounds = recorder.item(a, (read.at(i),)), leaf("x", -128, 127), leaf("n", 0, 15)
    inner = Carried.of(x, item, x >> 1), Carried.of(rounds, 0, rounds + 1 & 15)
    recorder.add(Loop(1, inner, (), x >> 1 > 5))
    recorder.mask = item & 3 != 0
    old = recorder.item(out, (written.at(i),))
    recorder.store(Element(out, (written.at(i),)), (old * 3 + inner[1].last + i) & 127)
    total, most = leaf("total", *INT64), leaf("most", -128, 127)
    carried = (
        Carried.of(total, 0, wrap(total + inner[1].last, 64)),
        Carried.of(most, 0, maximum(most, inner[0].last)),
    )
    return Iterations(i, count, tuple(recorder.body), carried)


def on_lanes(memory, written, read, count, lanes, moves_back):
    """How many iterations the lanes did, and the totals once Python has done the rest."""
    out, a = written.view(memory), read.view(memory)
    given, arrays = {}, []
    for view in [out] if written[2:] == read[2:] else [out, a]:
        given[address := leaf("address", *INT64)] = view.ctypes.data
        arrays.append(ir_array(view, address))
    iterations = recorded(arrays[0], arrays[-1], written, read, count)
    lasts = [x.last for x in iterations.carried]
    done, totals = 0, (0, 0)
    if not (shared := sharing_or_none(iterations)):
        return 0, in_python(out, a, written, read, range(count), *totals)
    program = lane_loop(shared, lanes, lasts, moves_back=moves_back)
    done, _, *totals = interpret(program, [given[x] for x in program.inputs]).outputs
    return done, in_python(out, a, written, read, range(done, count), *totals)


def sharing_or_none(iterations):
    try:
        return sharing(iterations)
    except NotVectorizable:
        return None


def new_memory():
    return np.random.default_rng(0).integers(0, 128, 200, np.int8)


@settings(max_examples=150)
@given(walks, walks, st.integers(0, 2 * LENGTH), st.sampled_from([1, 4, 8]), st.booleans())
@example(Walk(1), Walk(0), 30, 8, False)
@example(Walk(-LENGTH, 10), Walk(0, 1, 100), 8, 8, False)
@example(Walk(0, 1, 1), Walk(0), 30, 8, False)
@example(Walk(0, 1, 0, 0), Walk(0, 1, 100), 30, 8, False)
@example(Walk(), Walk(0, 1, 100), 30, 8, True)
def test_hazards(written, read, count, lanes, moves_back):
    while count and not all(-LENGTH <= x.at(count - 1) < LENGTH for x in (written, read)):
        count -= 1
    wanted, found = new_memory(), new_memory()
    totals = in_python(written.view(wanted), read.view(wanted), written, read, range(count), 0, 0)
    assert on_lanes(found, written, read, count, lanes, moves_back)[1] == totals
    assert found.tolist() == wanted.tolist()


@pytest.mark.parametrize(
    ("written", "read", "done"),
    [
        (Walk(), Walk(), 19),
        (Walk(0, 2), Walk(1, 2), 19),
        (Walk(-1, -1), Walk(0, 1, 100, 2), 19),
        (Walk(0, 1, 0, 2), Walk(0, 1, 1, 2), 19),
        (Walk(1), Walk(), 0),
        (Walk(0, 1, 1), Walk(), 0),
    ],
)
def test_lanes_do_all_that_is_independent(written, read, done):
    assert on_lanes(new_memory(), written, read, 19, 8, False)[0] == done
