"""One program gives the same bits however Numba is set up and wherever fxjit is installed."""

import os
import shutil
from pathlib import Path

import pytest

import fxjit

PROGRAM = """
    import numpy as np
    from numba import njit
    import fxjit as fx
    Q, F = fx.Q16_16, fx.Format(16, 16, overflow="flag")
    G = Q("-9.81")

    @njit(cache=True)
    def fall(y, v, dt):
        for i in range(len(y)):
            v[i] += G * dt
            y[i] += v[i] * dt
            if y[i] < 0:
                y[i], v[i] = -y[i], -v[i] * Q("0.8")
        return F(y.sum()) * 100000, fx.q16.div(y[0].raw, 3)

    y, v = Q.from_float(np.array([1.0, 0.0])), Q.zeros(2)
    with fx.watch_overflow() as watch:
        total, quotient = fall(y, v, Q("1/64"))
    k = np.full(9, 10)
    p, _ = fx.integrate(fx.forces.spring, Q.zeros(9), Q.zeros(9) + 1, Q("1/64"), 3, (k,))
    print(*y.raw, *v.raw, total.raw, quotient, watch.overflowed, p[8].raw, end=" ")
    print(*(y / 3).raw, Q.dot(y, y).raw)
"""
# Worked by hand: G dt = floor(-642908 / 64) = -10046, and so on.
EXPECTED = "65379 157 -10046 8036 2147483647 1428226048 True 3061 21793 52 65222"

COUNT_COMPILES = """
    from numba.core import event
    compiles = event.RecordingListener()
    event.register("numba:compile", compiles)
"""


@pytest.mark.parametrize(
    "environment",
    [
        {"NUMBA_DISABLE_JIT": "1"},
        {"NUMBA_CPU_NAME": "generic"},
        {"NUMBA_OPT": "0"},
        {"NUMBA_BOUNDSCHECK": "1"},
    ],
    ids=lambda environment: next(iter(environment)),
)
@pytest.mark.slow
def test_numbas_settings(python, tmp_path, environment):
    assert python(PROGRAM, NUMBA_CACHE_DIR=str(tmp_path), **environment) == EXPECTED


@pytest.fixture
def install(tmp_path):
    """A copy of fxjit that a program in the scratch folder imports."""
    ignore = shutil.ignore_patterns("__pycache__")
    return shutil.copytree(Path(fxjit.__file__).parent, tmp_path / "fxjit", ignore=ignore)


@pytest.mark.slow
def test_the_disk_cache_serves_until_fxjit_changes(python, install):
    program = COUNT_COMPILES + PROGRAM + "    print(len(compiles.buffer) > 0)"
    assert python(program) == f"{EXPECTED}\nTrue"
    assert python(program) == f"{EXPECTED}\nFalse"
    kernel = install / "_ops/additive.py"
    kernel.write_text(kernel.read_text().replace("fit(spec, a + b)", "fit(spec, a + b + 1)"))
    assert python(program).split()[2] == "-10045"


@pytest.mark.slow
def test_each_cpu_has_its_own_files_and_a_bad_one_costs_only_time(python, tmp_path):
    def run(**environment):
        program = "import fxjit as fx; print((fx.Q16_16.array([3] * 40) / 2)[39])"
        assert python(program, NUMBA_CACHE_DIR=str(tmp_path), **environment) == "1.5"
        return set(tmp_path.rglob("*.fxc"))

    own = run()
    both = run(NUMBA_CPU_NAME="generic")
    first, second = min(own), min(both - own)
    first.write_bytes(b"")
    second.unlink()
    second.mkdir()  # which no file can replace
    assert run() == run(NUMBA_CPU_NAME="generic") == both
    assert first.stat().st_size


def test_a_read_only_install(python, install):
    # Permissions do not bind root, so files stand where the cache folders would go.
    for folder in [install, *filter(Path.is_dir, install.iterdir())]:
        (folder / "__pycache__").touch()
    assert (
        python(PROGRAM, HOME=os.devnull, XDG_CACHE_HOME=os.devnull, NUMBA_CACHE_DIR="") == EXPECTED
    )
