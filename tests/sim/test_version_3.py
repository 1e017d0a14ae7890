"""Short rows, and saves that outlive a patch, a kill or a power cut."""

import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

import fxjit as fx
from fxjit import sim
from tests.toy import Q, Toy, inputs_of, new_toy, record, step

STORED = Path(__file__).parents[1] / "data/version_3.fxr"


def rows_of(width):
    def wide_inputs(tick):
        inputs = np.zeros((2, width), np.int64)
        inputs[:, :1], inputs[1, 1] = inputs_of(tick), -(2**63) if tick == 4 else 300
        return inputs

    return wide_inputs


def test_the_stored_file_opens_whole_and_is_what_is_written_today(tmp_path):
    assert STORED.read_bytes()[14] == 3
    assert sim.verify(STORED, step) == sim.Report(12)
    assert [x.tolist() for _, x in sim.Replay(STORED).inputs()] == [
        rows_of(1024)(n).tolist() for n in range(12)
    ]
    record(tmp_path / "again", inputs_of=rows_of(1024))
    assert (tmp_path / "again").read_bytes() == STORED.read_bytes()


def test_zeros_at_the_end_of_a_row_take_no_room_and_narrow_rows_need_no_new_version(tmp_path):
    record(tmp_path / "narrow", inputs_of=rows_of(2))
    assert (tmp_path / "narrow").read_bytes()[14] == 1
    assert STORED.stat().st_size <= (tmp_path / "narrow").stat().st_size


class Weather(NamedTuple):
    wind: fx.FixedArray = Q.array([1, 2])
    rng: fx.Rng = fx.Rng(7)


class Old(NamedTuple):
    toy: Toy
    gold: np.ndarray


class PatchedToy(NamedTuple):
    position: fx.FixedArray
    score: np.ndarray
    alive: np.ndarray
    rng: fx.Rng
    ammo: np.ndarray = np.full(2, 9)


class Patched(NamedTuple):
    toy: PatchedToy
    weather: Weather = Weather()
    gold: np.ndarray = np.zeros(1, int)


def test_a_field_that_the_file_lacks_is_a_copy_of_its_default(tmp_path):
    sim.save(path := tmp_path / "save", Old(new_toy(), np.full(1, 5)), metadata={"patch": 1})
    expected = Patched(PatchedToy(*new_toy()), gold=np.full(1, 5))
    for _ in range(2):
        for state in (
            sim.load(path, state_type=Patched),
            sim.loads(path.read_bytes(), state_type=Patched),
        ):
            assert sim.diff(state, expected) == []
            state.toy.ammo[0], state.weather.wind[0] = state.weather.rng.below(5), 7
    assert (Patched._field_defaults["weather"].wind[0], expected.toy.ammo[0]) == (1, 9)
    assert sim.Replay(path).metadata == {"patch": 1}
    with pytest.raises(sim.ReplayError, match="Patched"):  # a step could not give the old ticks
        sim.load(path, step=lambda state, inputs: None, state_type=Patched)
    with pytest.raises(sim.ReplayError, match="gold has no default"):
        sim.loads(sim.dumps(NamedTuple("Older", [("toy", Toy)])(new_toy())), state_type=Old)


def test_a_tail_of_zeros_is_a_cut(tmp_path):
    record(path := tmp_path / "game", ticks=3, checkpoint_every=2)
    good = path.read_bytes()
    for length in range(good.index(b"\xa4tick") - 12, len(good)):
        reports = []
        for tail in b"", bytes(len(good) - length), bytes(5000):
            path.write_bytes(good[:length] + tail)
            reports.append(sim.verify(path, step))
        assert all(x.ok and x.ticks == reports[0].ticks for x in reports)
    path.write_bytes(good[:-100] + bytes(500) + b"\1")
    with pytest.raises(sim.ReplayError, match="damaged"):
        sim.verify(path, step)


KILLED_SAVE = """
import os, sys
from fxjit import sim
from tests.toy import new_toy
os.fsync = lambda file: os._exit(9)
sim.save(sys.argv[1], new_toy())
"""


def test_a_save_clears_up_after_a_killed_one_of_that_file_alone(tmp_path):
    for name in "a[1]", "b":
        command = [sys.executable, "-c", KILLED_SAVE, tmp_path / name]
        assert subprocess.run(command, cwd=STORED.parents[2]).returncode == 9
    for name, left in ("a[1]", 1), ("b", 0):
        sim.save(tmp_path / name, new_toy())
        assert sum(x.endswith(".part") for x in os.listdir(tmp_path)) == left
