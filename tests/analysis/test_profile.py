"""`profile` and `fxjit profile`. Figures come from Fractions."""

import inspect
import json
import math
from fractions import Fraction

import numpy as np
import pytest
from numba import njit

import fxjit as fx
from fxjit._cli import main
from fxjit.testing import profile
from tests.support import plain, random_array

Q, WIDE = fx.Q16_16, fx.Q32_32


def line_of(function, text):
    source, first = inspect.getsourcelines(getattr(function, "py_func", function))
    return next(n for n, line in enumerate(source, first) if text in line)


def figures(report):
    return {x.line: (x.count, x.low, x.high, x.overflowed, x.vanished) for x in report.lines}


def wanted(exact, F):
    raws = [math.floor(x * 2**F.frac_bits) for x in exact]
    low, high = (Fraction(x, 2**F.frac_bits) for x in (min(raws), max(raws)))
    overflowed = sum(not F.min.raw <= x <= F.max.raw for x in raws)
    return (
        len(raws),
        low,
        high,
        overflowed,
        sum(x != 0 == y for x, y in zip(exact, raws, strict=True)),
    )


@njit
def squared(x):
    return x * x


def in_a_loop(a, out):
    for i in range(len(a)):
        if a[i] > 0:
            out[i] = squared(a[i])
        else:
            out[i] = a[i] / 1000


def as_arrays(a, out):
    out[a > 0] = squared(a[a > 0])
    out[a <= 0] = a[a <= 0] / 1000


def in_python(a, out):
    {}.get(id(object))  # which Numba cannot compile
    for i in range(len(a)):
        out[i] = squared.py_func(a[i]) if a[i] > 0 else a[i] / 1000


def arrays_in_python(a, out):
    {}.get(id(object))
    out[a > 0] = squared.py_func(a[a > 0])
    out[a <= 0] = a[a <= 0] / 1000


@pytest.mark.parametrize("F", [Q, WIDE], ids=str)
@pytest.mark.parametrize(
    "function",
    [in_a_loop, njit(in_a_loop), fx.jit(in_a_loop), as_arrays, in_python, arrays_in_python],
    ids=["plain", "njit", "fx.jit", "arrays", "Python", "Python's arrays"],
)
def test_figures_and_bits(function, F):
    a = random_array(F, 500) >> np.arange(500) % (F.frac_bits + 8) + F.int_bits // 2
    a[400:403] = F.max, F.min, F.max / 3
    numbers, out, plain_out = (
        [Fraction(x.raw, 2**F.frac_bits) for x in a],
        F.zeros(500),
        F.zeros(500),
    )
    for _ in range(2):  # nothing is left over from the first
        report = profile(function, a, out)
    assert figures(report) == {
        line_of(squared, "x * x"): wanted([x * x for x in numbers if x > 0], F),
        line_of(function, "/ 1000"): wanted([x / 1000 for x in numbers if x <= 0], F),
    }
    fx.jit(checks=False)(in_a_loop)(a, plain_out)
    assert plain(out) == plain(plain_out)
    assert (report.lines[0].int_bits, report.lines[0].format) == (2 * F.int_bits - 1, F)


def extremes(x, v):
    grown = fx.exp(x)
    huge = fx.exp(x * 10)
    gone = fx.exp(-x)
    return grown, huge, gone, v.dot(v), WIDE.dot(v, v)


@pytest.mark.parametrize("jit", [njit, lambda f: lambda *args: f(*args)], ids=["njit", "Python"])
def test_functions_and_vectors(jit):
    report = profile(jit(extremes), Q(20), fx.Vec2(Q(600), 800))
    grown, huge, gone, wrapped, wide = report.lines
    assert abs(grown.high - Fraction(math.exp(20))) <= Fraction(1, 2**17)
    assert (huge.high, huge.count, gone.vanished) == (2 ** (128 - 16), 2, 1)
    assert [(x.high, x.overflowed) for x in (wrapped, wide)] == [(10**6, 1), (10**6, 0)]
    assert report.result == fx.jit(checks=False)(extremes)(Q(20), fx.Vec2(Q(600), 800))


def test_an_accel_inside_integrate_and_a_sum():
    def accel(p, v):
        return p * 3

    def run():
        p, _ = fx.integrate(accel, Q.full(100, 1), Q.zeros(100), Q(1), 2)
        return p.sum()

    assert figures(report := profile(run)) == {
        line_of(accel, "p * 3"): (200, 3, 12, 0, 0),
        line_of(run, "integrate"): (800, 3, 19, 0, 0),
        line_of(run, "sum"): (1, 1900, 1900, 0, 0),
    }
    assert report.suggest(32) == fx.Format(12, 20)


def test_an_error_has_the_profile_so_far():
    @fx.jit
    def invert(a):
        for i in range(len(a)):
            a[i] = 1 / (a[i] + 1)

    a = Q.full(200, 1)
    a[150] = -1
    with pytest.raises(ZeroDivisionError) as caught:
        profile(invert, a)
    assert list(figures(caught.value.profile).values()) == [(301, 0, 2, 0, 0)]


def test_nothing_in_fixed_point():
    report = profile(lambda: 1.5 * 2)
    assert (report.result, str(report)) == (3.0, "<lambda> computed nothing in fixed point")
    with pytest.raises(ValueError, match="nothing in fixed point"):
        report.suggest(32)


def test_the_command(tmp_path, monkeypatch, capsys):
    (tmp_path / "profiled.py").write_text(
        "import fxjit as fx\nQ, M = fx.Q16_16, fx.Format(8, 0, overflow='modular')\n"
        "def wraps():\n    print('$')\n    small = Q.ulp * Q.ulp\n"
        "    return Q(200) * Q(200)  # $x\n"
        "def meant():\n    return M(100) + 100\n"
    )
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    assert main(["profile", "profiled:wraps", "--plot", "bits.png"]) == 1
    _, _, worst, _, _, *advice = capsys.readouterr().out.splitlines()
    assert worst.split()[:8] == ["profiled.py:6", "Q16.16", "1", "40000", "40000", "17", "1", "0"]
    assert "needs 17 integer bits" in advice[0]
    assert "profiled.py:5 rounds 1 of 1 results to zero" in advice[2]
    assert (tmp_path / "bits.png").read_bytes().startswith(b"\x89PNG")
    assert main(["profile", "profiled:wraps", "--json"]) == 1
    assert json.loads(capsys.readouterr().out)["lines"][1]["high"] == "40000"
    assert [main(["profile", f"profiled:{x}"]) for x in ("meant", "M", "nothing")] == [0, 2, 2]


def _stored_in_a_row(x):
    row = Q.zeros(40)
    row[7] = x
    return row


@pytest.mark.parametrize("is_compiled", [False, True])
@pytest.mark.parametrize(
    ("function", "argument"),
    [
        (lambda x: x * Q("1/4096"), Q(4000)),
        (lambda x: x / Q(4000), Q(1)),
        (lambda x: x / 30_000 if x < Q(4000) else x, Q(1)),
        (lambda x: min(x, Q(1)) * 1, Q(4000)),
        (lambda a: a * Q("1/4096"), _stored_in_a_row(4000)),
        (lambda a: Q.dot(a[:20], a[20:]), _stored_in_a_row(4000)),
        (lambda a: a.sum(), Q.array([4000, -3999])),
        (lambda m: m @ fx.Vec3(Q(0), 1, 1), fx.Mat3(*[fx.Vec3(Q(4000), 0, 0)] * 3)),
    ],
)
def test_the_advice_holds_the_operands_too(function, argument, is_compiled):
    in_python = profile(lambda listed: function(*listed), [argument])
    report = profile(fx.jit(function), argument) if is_compiled else in_python
    assert report.suggest(32) == fx.Format(13, 19)  # 4000 needs 12 bits and a sign
    assert str(report).endswith("Q14.18 or Q14.50.")
