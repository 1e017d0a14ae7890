"""Complex, Q.cis, and complex floats."""

import operator
import pickle
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import njit

import fxjit as fx
import fxref
from fuzz.targets.common import oracles_whole_verdict, whole_verdict
from fxjit import Complex
from fxjit._ops.functions import sine
from fxjit.testing import prove
from fxjit.testing import values as within
from tests.support import formats, number, plain, random_array, twin, values

Q, PHASE = fx.Q16_16, fx.Format(0, 32, overflow="modular", signed=False)


def complexes(F):
    return st.builds(Complex, values(F), values(F))


def parts(z):
    return list(map(number, z))


@given(formats(), formats(), formats(), st.data())
def test_products_and_quotients_round_once(F, G, H, data):
    z, w, other = (data.draw(complexes(x)) for x in (F, F, G))
    for name, own, across in (
        ("product", operator.mul, H.mul),
        ("quotient", operator.truediv, H.div),
    ):
        for into, run, second in (F, own, w), (H, across, other):
            wanted = oracles_whole_verdict(f"complex_{name}", twin(into), parts(z), parts(second))
            assert whole_verdict(run, z, second) == wanted


def test_what_a_complex_does():
    z = Complex(Q(3), -4)
    assert (z * z).raw == (-7 << 16, -24 << 16)
    assert (z / Complex(Q(0), 1), z.conjugate(), 2 * z / Q(2)) == (
        Complex(Q(-4), -3),
        Complex(Q(3), 4),
        z,
    )
    assert (abs(z), z.angle().raw, (z.real, z.imag)) == (5, -60771, (3, -4))
    assert fx.Q32_32(z) == fx.Q32_32.mul(z, Q(1)) == Complex(fx.Q32_32(3), -4)
    assert pickle.loads(pickle.dumps(z)) == z != fx.Vec2(Q(3), -4)
    with pytest.raises(TypeError, match="cannot mix"):
        z * fx.Q32_32(z)


def test_a_loop_of_products_has_lanes_and_pythons_bits():
    def mix(out, a, phase):
        for i in range(len(a)):
            z = Complex.at(a, i)
            out[i] = Q.mul(z, fx.Q1_15.cis(phase[i])) * z.conjugate()
            out[i] += Complex(abs(z), z.angle()) / (z + Complex(Q.ulp, 0))
        return out

    a, phase = random_array(Q, (70, 2), bits=22), random_array(PHASE, 70)
    wanted = plain(mix(Q.zeros((70, 2)), a, phase))
    for compiled in njit(mix), fx.jit(mix, strict=True):
        assert plain(compiled(Q.zeros((70, 2)), a, phase)) == wanted
    assert compiled.explain(a.copy(), a, phase).loops[0].lanes > 1


@given(formats(), formats(), st.integers(-32, 32), st.data())
def test_cis_is_the_nearest(F, G, shift, data):
    raw = data.draw(values(G)).raw
    turns = fx.Format(G.int_bits + shift, G.frac_bits - shift, signed=G.signed).from_raw(raw)
    wanted = oracles_whole_verdict("cis", twin(F), [number(turns)])
    assert whole_verdict(F.cis, turns) == wanted
    wide = fx.Format(64 - F.frac_bits, F.frac_bits, signed=F.frac_bits < 64)._spec
    accurate = [sine.accurate_of_turns(wide, raw, turns.format.frac_bits, x) for x in (1, 0)]
    roomy = fxref.Format(3, F.frac_bits)
    assert accurate == [x.raw for x in fxref.evaluate_vector("cis", roomy, [number(turns)])]


@pytest.mark.parametrize("F", [Q, fx.Format(2, 62)], ids=str)
def test_cis_of_arrays(F):
    turns = random_array(PHASE, (2, 150))
    wanted = [fxref.evaluate_vector("cis", twin(F), [x]) for x in number(turns.ravel())]
    for run in F.cis, fx.jit(lambda x: F.cis(x)):
        assert run(turns).shape == (2, 150, 2)
        assert run(turns).raw.reshape(-1, 2).tolist() == [[x.raw for x in z] for z in wanted]


def test_a_proof_knows_the_peaks_of_cis():
    (line,) = prove(lambda x: Q.cis(x), within(PHASE, "0.1", "0.3")).lines
    assert (line.low, line.high) == (Fraction(-20252, 65536), 1)  # cos(0.6π), and sin(π/2)


def test_complex_floats():
    assert Q.from_float(1.5 - 2j) == Q.from_float(np.complex64(1.5 - 2j)) == Complex(Q("1.5"), -2)
    wanted = [[[1 << 16, 2 << 16], [1 << 15, 0]]]
    for given_as in list, np.array, lambda x: np.array(x, np.complex64):
        assert Q.from_float(given_as([[1 + 2j, 0.5]])).raw.tolist() == wanted
    assert Q.from_float(np.zeros(0, complex)).shape == (0, 2)
    assert Q.from_float(1e9j, clamp=True).imag == Q.max
    with pytest.raises(OverflowError, match=r"\(1, 1\)"):
        Q.from_float([0j, 1e9j])
    for load in Q, Q.array, lambda z: Q.array(np.array([z])), Q(1).__mul__:
        with pytest.raises(TypeError, match="from_float"):
            load(1j)
