"""`fxjit.testing` and `fxjit fuzz`."""

import os
import re
import shutil
from contextlib import closing, suppress
from importlib.util import find_spec
from pathlib import Path

import pytest
from hypothesis import find, given
from hypothesis import strategies as st
from numba import njit

import fxjit as fx
from fuzz import users
from fuzz.user_kernels import PAIRS
from fxjit._analysis.check.guards import TimedOut, Watchdog
from fxjit._cli import main
from fxjit.testing import arrays, check_kernel, values
from tests.user_kernels import (
    SAMPLE,
    Q,
    Tank,
    crashing_port,
    endless_in_python,
    fir,
    squared,
    total_energy,
)

needs_atheris = pytest.mark.skipif(find_spec("atheris") is None, reason="Linux x86-64 only")


@given(values(Q, "-2.5", 7), arrays(fx.Q1_15, (2, 3), "0.5", 1))
def test_strategies_keep_to_their_range(x, a):
    assert Q("-2.5") <= x <= 7
    assert (a.shape, a.min() >= fx.Q1_15("0.5")) == ((2, 3), True)


@pytest.mark.parametrize("edge", [Q.min, Q.max, Q.ulp, Q("0.5")], ids=str)
def test_strategies_reach_the_edges(edge):
    assert find(values(Q), lambda x: x == edge) == edge


@pytest.mark.parametrize("kernel", [squared, total_energy, squared.py_func])
def test_a_silent_wrap_is_found_and_shrunk(kernel):
    with pytest.raises(AssertionError) as caught:
        check_kernel(kernel, values(Q, 0, 200))
    report = str(caught.value)
    assert "(Q16_16('181.01935')) overflows Q16.16" in report
    assert re.search(r'user_kernels.py", line \d+, in squared\n +return x \* x$', report)
    check_kernel(kernel, values(Q, 0, 181))
    assert squared(Q(100)) == 10_000  # and all is compiled again


def test_one_formats_overflow_may_be_allowed():
    with pytest.raises(AssertionError, match=r"overflows Q1\.15"):
        check_kernel(fir, arrays(SAMPLE, 2))
    check_kernel(fir, arrays(SAMPLE, 2), allow_overflow=[SAMPLE])
    with pytest.raises(AssertionError, match=r"(?s)overflows Q2\.30.*total \+="):
        check_kernel(fir, arrays(SAMPLE, 4), allow_overflow=[SAMPLE])


@pytest.mark.parametrize(
    ("kernel", "strategy", "problem"),
    [
        (njit(lambda x: 1 / (x - 1)), values(Q, 1, 5), "raises ZeroDivisionError"),
        (njit(lambda n: n * n), st.integers(0, 2**40), r"\(3037000500\) gives .* in Python but -"),
        (njit(lambda a: a[3]), arrays(Q, 3), "raises IndexError"),
        (njit(lambda a: a.sum()), arrays(Q, 3), "overflows"),
        (lambda a: a * a, arrays(Q, 3), "overflows"),
        (njit(lambda x: fx.exp(x)), values(Q), r"10\.3972.* overflows"),
        (lambda v: fx.integrate(lambda p, v: Q(0), Q(0), v, Q(1), 3), values(Q), "overflows"),
    ],
)
def test_other_problems(kernel, strategy, problem):
    with pytest.raises(AssertionError, match=problem):
        check_kernel(kernel, strategy)


@pytest.fixture
def fuzz(capsys, monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[1])
    return lambda command: (
        main(["fuzz", *f"user_kernels:{command}".split()]),
        *capsys.readouterr(),
    )


@needs_atheris
def test_fuzz_gets_behind_a_narrow_if(fuzz):
    status, out, _ = fuzz("rarely_overflows --arg -1000:1000 --arg -1000:1000 --seconds 40")
    assert (status, "Q16_16('123.4561" in out, "return x * 1000" in out) == (1, True, True)


@needs_atheris
def test_fuzz_takes_formats_and_lengths(fuzz):
    status, out, _ = fuzz("fir --arg -1:1:SAMPLE:2 --allow-overflow SAMPLE --seconds 1")
    assert (status, out.startswith("no finding")) == (0, True)
    assert fuzz("fir --arg 0:1:Q1.15:4")[0] == 1
    status, _, err = fuzz("squared --arg 1:0")
    assert (status, err) == (2, "fxjit: --arg 1:0: low is above high: 1.0 > 0.0\n")


def test_fuzz_without_atheris(fuzz, monkeypatch):
    monkeypatch.setattr("fxjit._cli.fuzz.find_spec", lambda name: None)
    status, _, err = fuzz("squared --arg 0:1")
    assert (status, err.count("\n"), "pip install atheris" in err) == (2, 1, True)


@pytest.mark.parametrize("name", ["fir64", "biquad", "variance", "magic_number"])
@pytest.mark.slow
def test_steering_finds_what_random_inputs_miss(name):
    assert users.by_check_kernel(name, "faulty")


@pytest.mark.slow
def test_a_twin_just_inside_the_range_passes():
    assert not users.by_check_kernel("fir8", "sound")


def test_same_as():
    def port(x):
        return Q.from_raw(int(x.raw * x.raw / 65536) + (x.raw > 99_999))

    check_kernel(squared, values(Q, 0, 1), same_as=port)
    with pytest.raises(AssertionError, match=r"'1\.52588'\)\) gives .*2\.3283.* in port"):
        check_kernel(squared, values(Q, 0, 9), same_as=port)


def test_the_methods_of_a_jitclass():
    check_kernel(Tank(Q(100)).filled, values(Q, 0, 300))
    with pytest.raises(AssertionError, match=r"(?s)'327\.68001'.* overflows.*self\.level \* x"):
        check_kernel(Tank(Q(100)).filled, values(Q, 0, 400))
    with pytest.raises(AssertionError, match=r"(?s)overflows.*self\.level \* x"):
        check_kernel(njit(lambda x: Tank(x).filled(x)), values(Q, 0, 400))


def test_a_kernel_that_never_returns():
    with pytest.raises(AssertionError, match=r"(?s)'1\.00003'.*not return within 0\.3 s.*in root"):
        check_kernel(PAIRS["newton_root"].faulty, st.just(Q.from_raw(65538)), timeout=0.3)
    with pytest.raises(AssertionError, match=r"\(1\) does not return"):
        check_kernel(endless_in_python, st.just(1), timeout=0.3)


def test_a_timeout_that_is_swallowed_comes_again():
    def swallowing():
        with suppress(TimedOut):
            endless_in_python.py_func(1)
        endless_in_python.py_func(1)

    with closing(Watchdog()) as watchdog, pytest.raises(TimedOut), watchdog.within(0.1):
        swallowing()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_crash_is_shrunk():
    with pytest.raises(AssertionError, match=r"'7\.00002'\)\) crashes the process: Segm"):
        check_kernel(squared, values(Q, 0, 100), same_as=crashing_port)


@needs_atheris
def test_fuzz_keeps_the_input_of_a_crash(fuzz, tmp_path, monkeypatch):
    shutil.copy("user_kernels.py", tmp_path)
    monkeypatch.chdir(tmp_path)
    status, out, _ = fuzz("squared --arg 0:100:UQ16.16 --same-as user_kernels:crashing_port")
    assert (status, "crashes the process" in out) == (1, True)
    (kept,) = tmp_path.glob("fxjit-finding-*.txt")
    assert kept.read_text() == "squared(Format(16, 16, signed=False)('7.00002'))\n"


@needs_atheris
def test_fuzz_takes_ints_and_knows_the_kernels_constants(fuzz):
    status, out, _ = fuzz("opens --arg 0:4000000000:int --arg 0:7:int:2")
    assert (status, out.startswith("opens(3735928559, array([0, 5])) raises")) == (1, True)
