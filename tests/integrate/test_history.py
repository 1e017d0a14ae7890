"""No result depends on what ran before, nor on the CPU."""

import types

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule
from numba import int8, njit
from numba.core import event

import fxjit as fx
import fxref
from fxjit._integrate import plans
from fxjit._numba import arguments
from fxjit._values import operands
from fxjit._values.loops import elementwise
from tests.support import number, random_array, twin

Q = fx.Format(16, 16, overflow="modular")  # since most products of random bits overflow
formats = st.sampled_from([Q, fx.Format(7, 1, rounding="trunc", overflow="saturate")])
shapes = st.tuples(st.sampled_from([0, 1, 3, 70]), st.sampled_from([(), (2,)]))
layouts = st.sampled_from(["C", "F", "reversed", "strided", "read-only"])


def laid_out(F, shape, layout, seed):
    raw = random_array(F, (shape[0], *shape[1]), seed).raw
    if layout == "read-only":
        raw.flags.writeable = False
    changed = {
        "F": np.asfortranarray(raw),
        "reversed": raw[::-1].copy()[::-1],
        "strided": raw.repeat(2, 0)[::2],
    }
    return F.from_raw(changed.get(layout, raw))


def by_the_oracle(name, F, *arrays):
    rows = zip(*(number(x.ravel()) for x in arrays), strict=True)
    return [fxref.evaluate(name, twin(F), *row).raw for row in rows]


@fx.jit
def subtract(state):
    for i in range(len(state[0])):
        state[2][i] = state[0][i] - state[1][i]


class AnyOrderOfCalls(RuleBasedStateMachine):
    @initialize()
    def empty_the_caches(self):
        for function in plans._compiled, operands._prepared, elementwise.mapper:
            function.cache_clear()
        arguments._latest.clear()

    @rule(F=formats, shape=shapes, layout=layouts, other=layouts, each=st.booleans())
    def integrate(self, F, shape, layout, other, each):
        p, v = laid_out(F, shape, layout, 1), laid_out(F, shape, other, 2)
        k = F.from_raw(np.full(2 * shape[0], 3, F.dtype))[::2] if each else F.from_raw(3)
        ends = fx.integrate(fx.forces.spring, p, v, F(1), 2, (k,))

        def accel(x, u):
            pull = fxref.evaluate("mul", twin(F), twin(F).value(x), twin(F).value(3)).raw
            return fxref.evaluate("neg", twin(F), twin(F).value(pull)).raw

        starts = zip(p.raw.ravel().tolist(), v.raw.ravel().tolist(), strict=True)
        wanted = [fxref.integrate(accel, twin(F), *x, F(1).raw, 2) for x in starts]
        assert list(zip(*(x.raw.ravel().tolist() for x in ends), strict=True)) == wanted

    @rule(F=formats, shape=shapes, layout=layouts, other=layouts)
    def multiply(self, F, shape, layout, other):
        a, b = laid_out(F, shape, layout, 3), laid_out(F, shape, other, 4)
        assert (a * b).raw.ravel().tolist() == by_the_oracle("mul", F, a, b)

    @rule(F=formats, count=st.sampled_from([0, 1, 70]), layout=st.sampled_from(["C", "strided"]))
    def call(self, F, count, layout):
        a, b, out = (laid_out(F, (count, ()), layout, seed) for seed in range(3))
        subtract((a, b, out))
        assert out.raw.tolist() == by_the_oracle("sub", F, a, b)


TestAnyOrderOfCalls = AnyOrderOfCalls.TestCase
TestAnyOrderOfCalls.settings = settings(max_examples=15, stateful_step_count=20)


def test_one_vector_and_then_several():
    def accel(p, v):
        return -p

    one, p = fx.Vec2(Q(1), 2), Q.array([[1, 2], [3, 4], [5, 6]])
    for first in one, p[:0], p[:1], p.T.copy().T:
        fx.integrate(accel, first, first, Q(1), 1)
        assert fx.integrate(accel, p, p * 0, Q(1), 1)[1].tolist() == (-p).tolist()


@pytest.mark.parametrize("bodies", [1, 8, 70])
def test_a_sum_halved_toward_zero(bodies):
    F = fx.Format(7, 1, rounding="trunc", overflow="saturate")
    _, v = fx.integrate(lambda p, v: v + v, F.zeros(bodies), F.zeros(bodies) + 1, F(1), 1)
    assert v.tolist() == [3] * bodies


@pytest.mark.parametrize("jit", [njit, fx.jit])
def test_a_product_of_short_factors_keeps_its_sign(jit):
    F = fx.Format(12, 20)

    @jit
    def products(a, b, out):
        for i in range(len(a)):
            out[i] = fx.Q1_15(F.from_raw(a[i]) * F.from_raw(b[i]))

    a, out = np.full(256, 30_000, np.int16), fx.Q1_15.zeros(256)
    products(a, -a, out)
    assert set(out.raw.tolist()) == {-(30_000**2) >> 25}


def pull(accel, bodies=8):
    return set(fx.integrate(accel, Q.zeros(bodies), Q.zeros(bodies), Q(1), 1)[1].tolist())


def test_all_that_an_accel_reads_is_seen_as_it_is_now():
    cfg, scope = types.ModuleType("cfg"), {"njit": njit}
    exec("@njit\ndef helper(): return SHIFT", scope)
    helper = scope["helper"]

    def accel(p, v):
        return cfg.G * helper()[0]

    for g, shift in (1, 2), (3, 2), (3, 5):
        cfg.G, scope["SHIFT"] = Q(g), (shift, 0)
        assert pull(accel, 1) == pull(accel) == {g * shift}
    scope["SHIFT"] = tuple([5, 0])  # noqa: C409
    with event.install_recorder("numba:compile") as compiles:
        assert (pull(accel), compiles.buffer) == ({15}, [])


def test_a_dispatchers_options_count():
    def accel(p, v):
        n = 300 + int(p)
        return Q(n + 7 // int(p))

    assert pull(njit(error_model="numpy")(accel)) == {300}
    assert pull(njit(error_model="numpy", locals={"n": int8})(accel)) == {300 - 256}
    with pytest.raises(ZeroDivisionError):
        pull(njit(accel))


def test_a_thread_that_cannot_start_costs_only_time(monkeypatch):
    def refuse(*args):
        refusals.append(args)
        raise RuntimeError("can't start new thread")

    refusals = []
    monkeypatch.setattr("_thread.start_new_thread", refuse)
    p, v = Q.zeros(10_000), Q.zeros(10_000) + 1
    p, v = fx.integrate(fx.forces.spring, p, v, Q("1/64"), 10_000, (Q(10),), threads=2)
    assert (set(p.raw), set(v.raw), len(refusals)) == ({-16573}, {-40505}, 1)
