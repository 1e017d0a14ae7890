"""What users stored with a release opens in this one, and its machine code never runs."""

import os
import pickle
import subprocess
import sys
import tarfile
from pathlib import Path
from typing import NamedTuple

import pytest

import fxjit as fx
from fxjit import sim

DATA = Path(__file__).parents[1] / "data"
Q = fx.Q16_16


class State(NamedTuple):
    position: fx.FixedArray
    rng: fx.Rng


@pytest.fixture
def stored(release, tmp_path):
    with tarfile.open(DATA / f"stored_by_{release}.tar.xz") as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            (path := tmp_path / member.name).parent.mkdir(exist_ok=True)
            archive.makefile(member, path)
            archive.utime(member, path)
    return tmp_path


class Anything:
    def __init__(self, *args): ...
    def __setstate__(self, state): ...


class OnlyData(pickle.Unpickler):
    """Those pickles hold compiled functions and reports too, which are not users' data."""

    def find_class(self, module, name):
        if name == "State":
            return State
        is_data = not module.startswith(("fxjit.", "numba")) or module.startswith("fxjit._values")
        return super().find_class(module, name) if is_data else Anything


@pytest.mark.parametrize("release", ["4aeac8e", "8e47594", "edaa275"])
def test_pickles_open_as_checked(release, stored):
    with open(stored / "things.pickle", "rb") as file:
        things = OnlyData(file).load()
    format, other, value, array, *rest = things[0] if release == "8e47594" else things
    assert (format, format.overflow, value, value.format) == (Q, "checked", Q("0.1"), Q)
    assert (other.rounding, array.format, array.tolist()) == ("half_even", other, [[1], [2]])
    (state,) = (x for x in rest if type(x) is State)
    assert sim.diff(state, State(Q.array([1, "2.5"]), fx.Rng(42, 54))) == []


@pytest.mark.parametrize("release", ["4aeac8e", "8e47594", "edaa275"])
def test_numbas_caches_are_compiled_again(release, stored):
    """Each program prints, last, how many of its two functions it found on disk."""
    runs = [
        subprocess.check_output(
            [sys.executable, "-B", "program.py", "write"],
            cwd=stored,
            env=os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": ""},
            text=True,
        ).splitlines()
        for _ in range(2)
    ]
    assert (runs[0].pop(), runs[1].pop()[-1]) == ("0 0", "1")
    assert runs[0] == runs[1]
    if (then := stored / "printed.txt").exists():
        assert runs[0] == then.read_text().splitlines()


@pytest.mark.parametrize("release", ["edaa275"])
def test_replays_snapshots_and_checksums_have_not_changed(release, stored):
    def step(state, inputs):
        state.position[0] += state.rng.uniform(Q(0), 1) * inputs[0]

    assert sim.verify(stored / "match.fxr", step, state_type=State).ok
    state = sim.load(stored / "snapshot.fxr", state_type=State)
    assert state.position.format is Q
    assert str(sim.checksum(state)) == (stored / "checksum.txt").read_text()
    assert sim.dumps(state) == (stored / "snapshot.fxr").read_bytes()
