"""The correctly rounded functions: Python = compiled = arrays = oracle."""

import csv
import itertools
import platform
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import njit

import fxjit as fx
from fxjit._ir import clip
from fxjit._numba.rules import on_nodes
from fxjit._ops.functions import (
    arcsine,
    arctangent,
    exponential,
    logarithm,
    nearest,
    power,
    precise,
    sine,
    tangent,
)
from tests.support import expected, filled, formats, observed, random_array, values

Q = fx.Format(16, 16, overflow="modular")  # since most products of random bits overflow
UFUNCS = {
    **{
        name: getattr(np, name)
        for name in ["sqrt", "sin", "cos", "tan", "exp", "exp2", "log", "log2", "log10", "hypot"]
    },
    **{
        "asin": np.arcsin,
        "acos": np.arccos,
        "atan": np.arctan,
        "atan2": np.arctan2,
        "pow": np.power,
    },
}
MODULES = [sine, tangent, arcsine, arctangent, exponential, logarithm, power]
ACCURATE = {
    name: getattr(module, f"accurate_{name}")
    for name, module in itertools.product(UFUNCS, MODULES)
    if hasattr(module, f"accurate_{name}")
}
EXACT = {name: getattr(mpmath, name, None) for name in UFUNCS} | {
    "exp2": partial(mpmath.power, 2),
    "log2": lambda x: mpmath.log(x, 2),
    "pow": mpmath.power,
}
each_function = pytest.mark.parametrize("name", UFUNCS)


def arguments(name, F):
    """Any values, and often ones for which the result is in range."""
    one = 1 << F.frac_bits
    within = [st.integers(max(-n * one, F.min.raw), min(n * one, F.max.raw)) for n in (1, 24)]
    value = values(F) | st.one_of(within).map(F.from_raw)
    whole = value.map(fx.floor)
    return st.tuples(value, value | whole) if UFUNCS[name].nin == 2 else st.tuples(value)


@each_function
@pytest.mark.parametrize("F", [Q, fx.Format(32, 32, rounding="ceil", overflow="flag")], ids=str)
@given(st.data())
def test_every_path(name, F, data):
    operands = data.draw(arguments(name, F))
    verdict = expected(name, F, *operands)
    assert observed(getattr(fx, name), *operands) == verdict
    assert observed(UFUNCS[name], *map(filled, operands)) == verdict


@each_function
@given(formats(), st.data())
def test_any_format_in_python(name, F, data):
    operands = data.draw(arguments(name, F))
    assert observed(getattr(fx, name), *operands) == expected(name, F, *operands)


def rows_of(file):
    with (Path(__file__).parents[1] / "data" / file).open() as lines:
        return list(csv.DictReader(lines))


HARD = rows_of("function_edges.csv") + rows_of("near_ties.csv")


@each_function
def test_edges_and_near_ties(name):
    for row in (row for row in HARD if row["op"] == name):
        F = fx.Format(int(row["int_bits"]), int(row["frac_bits"]), overflow="modular")
        operands = [F.from_raw(int(raw)) for raw in row["args"].split()]
        for verdict in (
            observed(getattr(fx, name), *operands),
            observed(getattr(fx, name), *map(filled, operands)),
            expected(name, F, *operands),
        ):
            assert (verdict.__name__ if isinstance(verdict, type) else str(verdict[0])) == row[
                "expected"
            ], row


@given(formats().filter(lambda F: F.signed and F.frac_bits and F.int_bits > 7), st.data())
def test_exact_powers_and_ties(F, data):
    """(odd / 2^k)^n lies exactly between two values if k·n is frac_bits + 1."""
    places = F.frac_bits + 1
    n = data.draw(st.sampled_from([n for n in range(2, places + 1) if places % n == 0]))
    odd = data.draw(st.sampled_from([1, -1, 3, -3, 5, -7]))
    base = F.from_raw(odd << (F.frac_bits - places // n))
    for exponent in n - 1, n:
        assert observed(fx.pow, base, exponent) == expected("pow", F, base, exponent)
    assert fx.exp2(F(-places)).raw == 1


def test_the_contracts_exact_cases():
    assert (fx.pow(Q("0.5"), 17).raw, fx.pow(Q("-0.5"), 17).raw, fx.exp2(Q(-17)).raw) == (1, 0, 1)
    assert (fx.log2(Q(8)), fx.pow(Q(-2), 3), fx.pow(Q(0), 0), fx.atan2(Q(0), 0)) == (3, -8, 1, 0)
    assert fx.pow(Q("0.25"), Q("8.5")).raw == 1
    assert f"{fx.hypot(Q(200), 200):.2f}" == "282.84"
    assert observed(fx.pow, fx.Format(16, 16, overflow="flag")(-2), 15) == (Q.min.raw, False)
    assert observed(fx.pow, fx.Format(16, 16, overflow="flag")(-2), 17) == (Q.min.raw, True)


def _accurate(name, spec, *raws):
    if name in ("asin", "acos"):
        raws = [clip(raws[0], -1 << spec.frac_bits, 1 << spec.frac_bits)]
    if name.startswith("log"):
        raws = [clip(raws[0], 1, spec.max)]
    return clip(ACCURATE[name](spec, *raws), spec.min, spec.max)


@cache
def _compiled_accurate(name, F):
    kernel = on_nodes(lambda *raws: _accurate(name, F._spec, *raws))
    return njit(lambda raws: kernel(*raws))


@pytest.mark.parametrize("name", ACCURATE)
@pytest.mark.parametrize("F", [Q, fx.Format(7, 57)], ids=str)
@given(st.data())
@pytest.mark.slow
def test_the_accurate_path_alone(name, F, data):
    """The functions themselves take this path too seldom to test it."""
    operands = data.draw(arguments(name, F))
    verdict = expected(name, F, *operands)
    if isinstance(verdict, tuple) and (name != "pow" or operands[0]):
        raws = [x.raw for x in operands]
        compiled = _compiled_accurate(name, F)(tuple(map(F.dtype.type, raws)))
        assert _accurate(name, F._spec, *raws) == compiled == verdict[0]


@pytest.mark.parametrize("name", ACCURATE)
@given(formats() | st.sampled_from([Q, fx.Q32_32]), st.data())
def test_the_fast_path_keeps_its_error_bound(name, F, data):
    """A bound that is too tight would show in only one result in millions."""
    claims = []

    def spy(estimate, tries, accurate, spec, *operands):
        claims.extend(estimate(spec, *operands, precision) for precision in tries)
        claims.append(estimate(replace(spec, is_compact=True), *operands, tries[0]))
        return nearest.nearest(estimate, tries, accurate, spec, *operands)

    operands = data.draw(arguments(name, F))
    with pytest.MonkeyPatch.context() as patch:
        for module in MODULES:
            patch.setattr(module, "nearest", spy)
        if isinstance(observed(getattr(fx, name), *operands), type) or (
            name == "pow" and not operands[0]
        ):
            return
    assert claims
    with mpmath.workprec(300):
        exact = EXACT[name](*(mpmath.ldexp(x.raw, -F.frac_bits) for x in operands))
        exact = mpmath.ldexp(exact, F.frac_bits)
        # The exponentials stop at a quarter of an ulp, and an error of an ulp is never trusted.
        floor = 0.25 if name in ("exp", "exp2", "pow") else 0
        for value, guard, error in claims:
            if floor <= abs(exact) <= F.max.raw and error < 2**guard:
                assert abs(mpmath.ldexp(exact, guard) - value) <= error


@pytest.mark.parametrize("name", [name for name in UFUNCS if UFUNCS[name].nin == 1])
def test_16_bit_formats_whole(name):
    """Three formats compiled; float64 settles all but the near-ties, which go to the oracle."""
    for frac_bits in 0, 8, 15:
        F = fx.Format(16 - frac_bits, frac_bits, overflow="modular")
        x = F.from_raw(np.arange(-(2**15), 2**15, dtype=np.int16))
        assert_all_right(name, F, x)


@pytest.mark.parametrize("name", ["atan2", "hypot", "pow"])
def test_every_8_bit_pair(name):
    for frac_bits in 0, 4:
        F = fx.Format(8 - frac_bits, frac_bits, overflow="saturate")
        x, y = np.mgrid[-128:128, -128:128].reshape(2, -1).astype(np.int8)
        assert_all_right(name, F, F.from_raw(x), F.from_raw(y))


def assert_all_right(name, F, *operands):
    with np.errstate(all="ignore"):
        floats = UFUNCS[name](*(x.to_float() for x in operands)) * 2.0**F.frac_bits
    valid = ~np.isnan(floats) & ~(np.isinf(floats) & (operands[0] == 0))
    operands, floats = [x[valid] for x in operands], np.clip(floats[valid], F.min.raw, F.max.raw)
    results = getattr(fx, name)(*operands).raw
    for n in np.nonzero(~(abs(floats - results) < 0.5 - 1e-6))[0]:
        case = [x[n] for x in operands]
        assert results[n] == expected(name, F, *case)[0], case


def _all_of_them(x, y):
    unit = fx.sin(x)
    inverse = fx.asin(unit), fx.acos(unit), fx.atan(x), fx.atan2(y, x)
    powers = fx.exp(x), fx.exp2(x), fx.log(y), fx.log2(y), fx.sqrt(y), fx.pow(y, x), fx.pow(x, 3)
    return unit, fx.cos(x), fx.tan(x), *inverse, *powers, fx.hypot(3, x), np.sin(x)


def test_in_compiled_code():
    compiled = njit(_all_of_them)
    for x, y in zip(
        random_array(Q, 200, bits=20), abs(random_array(Q, 200, 1, bits=20)) + 1, strict=True
    ):
        assert compiled(x, y) == _all_of_them(x, y)
    with pytest.raises(ValueError, match="logarithm"):
        compiled(Q(1), Q(0))


@njit
def _with_literals(x):
    ends = (
        fx.atan2(0, x),
        fx.atan2(x, 0),
        fx.hypot(0, x),
        fx.pow(x, 0),
        fx.pow(1, x),
        fx.pow(-2, 5 + 0 * x),
    )
    return *ends, fx.pow(0, abs(x) >> 1), fx.pow(2, x)


@given(values(Q))
def test_literal_arguments_are_folded_rightly(x):
    calls = [
        ("atan2", 0, x),
        ("atan2", x, 0),
        ("hypot", 0, x),
        ("pow", x, 0),
        ("pow", 1, x),
        ("pow", -2, 5),
    ]
    if x != Q.min:
        calls += [("pow", 0, abs(x) >> 1), ("pow", 2, x)]
        assert [y.raw for y in _with_literals(x)] == [expected(c[0], Q, *c[1:])[0] for c in calls]


def test_in_an_accel_with_a_near_tie_in_one_lane():
    angles = random_array(Q, 70, bits=20)
    angles[33] = Q.from_raw(487425461)
    _, v = fx.integrate(lambda p, v: fx.sin(p), angles, Q.zeros(70), Q(1), 1)
    assert v.raw.tolist() == [expected("sin", Q, x)[0] for x in angles]


@pytest.mark.parametrize(
    ("function", "bad", "error"),
    [
        (fx.sqrt, -1, ValueError),
        (fx.log, 0, ValueError),
        (fx.asin, 2, ValueError),
        (lambda x: fx.pow(x, Q("0.5")), -1, ValueError),
        (lambda x: fx.pow(x, Q(-1)), 0, ZeroDivisionError),
    ],
)
def test_the_first_bad_index_is_named(function, bad, error):
    a = Q.zeros((30, 40)) + 1
    a[17, 5] = a[20, 0] = bad
    with pytest.raises(error, match=r"at index \(17, 5\)$"):
        function(a)


@pytest.mark.skipif(
    (platform.system(), platform.machine()) != ("Linux", "x86_64"),
    reason="sets MXCSR through glibc",
)
def test_the_fpus_mode_changes_no_bit(python):
    program = """
        import ctypes, hashlib, math
        import numpy as np
        import fxjit as fx
        libm = ctypes.CDLL("libm.so.6")
        Q, W = (fx.Format(n, n, overflow="modular") for n in (16, 32))
        rng = np.random.default_rng(0)
        roots = rng.integers(1, 2**23, 20_000)
        # Whole quotients and roots, and their neighbours, are where a guess falls either way.
        raws = np.concatenate([rng.integers(1, 2**31, 20_000), roots**2 >> 16 | 1, roots * 49])
        floats = np.append((roots + 0.5) / 65536, [5e-324, -5e-324])

        def digest():
            x, y = Q.from_raw(raws.astype(np.int32)), W.from_raw(raws * raws)
            results = [x / Q(49), x / x[::-1], y / y[::-1], y / 49, Q.from_float(floats)]
            results += [f(x) for f in (fx.sqrt, fx.sin, fx.tan, fx.atan, fx.log)]
            results += [fx.asin(x >> 15), fx.exp(x >> 12), fx.hypot(x, x[::-1]), fx.sqrt(y)]
            results += [fx.hypot(y, y), Q.array([fx.sqrt(x[0]) / 3, Q.from_float(0.1)])]
            noise, ramp = x[:4096].reshape(-1, 64, 2), Q.from_raw(np.arange(64, dtype=np.int32))
            results += [F.fft(noise, "forward") for F in (Q, W, fx.Format(16, 48))]
            results += [Q.rfft(ramp, "forward")]
            return hashlib.sha256(b"".join(r.raw.tobytes() for r in results)).hexdigest()

        usual, tiny, ten = digest(), math.ulp(0), 10.0
        environment = (ctypes.c_uint32 * 8)()
        libm.fegetenv(environment)
        for bits in 0, 0x2000, 0x4000, 0x6000, 0x8040:  # nearest, down, up, to zero; FTZ and DAZ
            environment[7] = environment[7] & ~0xE040 | bits
            libm.fesetenv(environment)
            print(digest() == usual, np.array([1 / ten, -1 / ten, tiny * ten]).tobytes().hex())
    """
    same, float_results = zip(*map(str.split, python(program).splitlines()), strict=True)
    assert same == ("True",) * 5
    assert len(set(float_results)) == 5  # so each mode was really in force


@pytest.mark.parametrize("name", ACCURATE)
@given(formats(), st.booleans(), st.data())
def test_the_accurate_path_in_any_format(name, F, is_compact, data):
    operands = data.draw(arguments(name, F))
    verdict = expected(name, F, *operands)
    if isinstance(verdict, tuple) and (name != "pow" or operands[0]):
        spec = replace(F._spec, is_compact=is_compact)
        assert _accurate(name, spec, *(x.raw for x in operands)) == verdict[0]


@given(st.sampled_from([94, 124, 126, 216, 284]), st.integers(0, 2**300), st.integers(0, 300))
def test_the_long_polynomials_keep_their_error_bounds(bits, x, shift):
    x, angle = (x >> shift) % 2**bits, (x >> shift) % 2 ** (bits + 4) - 2 ** (bits + 3)
    with mpmath.workprec(400):
        one = mpmath.mpf(2) ** bits
        assert abs(precise.sin(angle, bits) - mpmath.sinpi(angle / one / 2) * one) <= 6
        assert abs(precise.exp2(x, bits) - 2 ** (x / one) * one) <= 11
        short = x % 2**63
        assert (
            abs(
                precise.log2(short, 63, bits)
                - mpmath.log(1 + short / one * 2 ** (bits - 63), 2) * one
            )
            <= 6
        )
