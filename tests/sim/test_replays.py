import gc
import os
import subprocess
import sys
from collections import namedtuple
from pathlib import Path

import msgpack
import numpy as np
import pytest

from fxjit import sim
from fxjit.sim._frames import FrameWriter
from fxjit.sim._records import Recording
from tests.toy import Q, Toy, endless_step, faulty_step, inputs_of, new_toy, record, step

ROOT = Path(__file__).parents[2]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "game.fxr"


def test_a_version_1_file_opens():
    """Every later release must pass this on the same file."""
    path = ROOT / "tests/data/version_1.fxr"
    report = sim.verify(path, step)
    assert (report.ok, report.finished, report.ticks) == (True, True, 12)
    assert sim.diff(sim.load(path, 0), new_toy()) == []
    assert sim.load(path).score[0] == 12


def test_it_is_plain_messagepack(path):
    record(path, ticks=1)
    with path.open("rb") as file:
        signature, *frames = msgpack.Unpacker(file)
    assert signature == ["fxjit replay", 1]
    kinds = [msgpack.unpackb(payload)[0] for _, payload, _ in frames]
    assert kinds == ["fields", "state", "tick", "state", "end"]


def test_snapshots(path):
    state = new_toy()._replace(score=np.array(5, ">u8"), alive=np.zeros((0, 3), bool))
    sim.save(path, new_toy())
    sim.save(str(path), state)
    loaded = sim.load(path, state_type=Toy)
    assert (type(loaded), sim.diff(loaded, state), sim.checksum(loaded)) == (
        Toy,
        [],
        sim.checksum(state),
    )
    assert os.listdir(path.parent) == [path.name]


@pytest.mark.parametrize("names", [["class", "x", "x"], ["\N{MICRO SIGN}", "größe"], []])
def test_what_is_written_opens(path, names):
    state = namedtuple("State", names, rename=True)._make(np.zeros((1,) * 40, int) for _ in names)
    with sim.Recorder(path, state) as recorder:
        recorder.record(np.zeros((1,) * 33, int))
    assert sim.load(path)._fields == state._fields
    assert sim.verify(path, lambda state, inputs: None).ticks == 1


@pytest.mark.skipif(os.name != "posix", reason="modes")
def test_saving_keeps_the_mode_and_syncs_the_folder(path, monkeypatch):
    synced = []
    monkeypatch.setattr(os, "fsync", lambda file: synced.append(os.fstat(file).st_ino))
    for mode in 0o600, 0o664:
        path.touch()
        path.chmod(mode)
        sim.save(path, new_toy())
        assert path.stat().st_mode & 0o777 == mode
    assert synced[-2:] == [path.stat().st_ino, path.parent.stat().st_ino]


def test_a_large_state_and_what_reading_it_leaves_behind(path):
    state = new_toy()._replace(score=np.arange(300_000)[::-1])
    with sim.Recorder(path, state) as recorder:
        for _ in range(2):
            recorder.record([])
    gc.collect()
    gc.disable()
    try:
        assert sim.diff(sim.load(path, 1, step=lambda state, inputs: None), state) == []
        assert not any(type(x) is Recording for x in gc.get_objects())
    finally:
        gc.enable()
    report = sim.verify(path, lambda state, inputs: state.score[200_000:].fill(-1))
    assert (len(report.differences), report.differences[0]) == (
        100,
        ("score", (200_000,), 99_999, -1),
    )


def test_loading_any_tick(path):
    states = record(path)
    for tick, state in enumerate(states):
        loaded = sim.load(path, tick, step=step)
        assert (type(loaded), sim.diff(loaded, state)) == (Toy, [])
    assert sim.diff(sim.load(path), states[12]) == sim.diff(sim.load(path, 5), states[5]) == []
    for arguments, cause in [
        ({"tick": 7}, "load tick 5, or pass step"),
        ({"tick": 13, "step": step}, "ends at tick 12"),
        ({"tick": 8, "step": faulty_step}, "at tick 7, in position"),
    ]:
        with pytest.raises(ValueError, match=cause):
            sim.load(path, **arguments)


def test_verify_names_the_tick_the_field_and_the_element(path):
    record(path)
    report = sim.verify(path, faulty_step)
    assert (report.ok, report.tick, report.fields, report.finished) == (
        False,
        7,
        ["position"],
        True,
    )
    assert (report.checkpoint, report.differences) == (10, [("position", (1, 1), 4, 4 + Q.ulp)])


def test_no_flipped_bit_passes_or_looks_like_a_desync(path):
    record(path, ticks=3, checkpoint_every=2)
    good = path.read_bytes()
    for bit in range(8 * len(good)):
        data = bytearray(good)
        data[bit // 8] ^= 1 << bit % 8
        path.write_bytes(data)
        with pytest.raises(sim.ReplayError, match=r"damaged|not a fxjit"):
            sim.verify(path, step)


def test_every_truncation_is_unfinished(path):
    record(path, ticks=3, checkpoint_every=2)
    good, ticks = path.read_bytes(), []
    for length in range(1, len(good)):
        path.write_bytes(good[:length])
        if length < good.index(b"\xa4tick") - 12:
            with pytest.raises(sim.ReplayError, match="cut short before"):
                sim.verify(path, step)
        else:
            report = sim.verify(path, step)
            assert (report.ok, report.finished) == (True, False)
            ticks.append(report.ticks)
    assert list(dict.fromkeys(ticks)) == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda data: b"", "empty"),
        (lambda data: b"\x89PNG" + data, "not a fxjit"),
        (lambda data: data[:14] + b"\5" + data[15:], "version 5.*upgrade"),
        (lambda data: data + b"\0\1", "after its end"),
        (
            lambda data: data[:15] + b"\x93\xce\xff\xff\xff\xff\xc6\xff\xff\xff\xff",
            "limit is 1 GiB",
        ),
    ],
)
def test_unreadable_files(path, change, cause):
    record(path)
    path.write_bytes(change(path.read_bytes()))
    with pytest.raises(sim.ReplayError, match=rf"game\.fxr: .*{cause}"):
        sim.load(path)


@pytest.mark.parametrize(
    ("field", "value", "cause"),
    [
        (["x", "int8", [2**40]], b"", "at most 1,023 MiB"),
        (["x", "int8", [0, 2**62]], b"", "at most 1,023 MiB"),
        (["x", "object", [1]], b"12345678", "no type"),
        (["x=1", "int8", [1]], b"1", "not a name"),
        (["x", "int8", [2]], b"1", "wrong size"),
        (["x", "pcg32", [2]], bytes(16), "no pcg32 can"),
    ],
)
def test_a_forged_file(path, field, value, cause):
    with path.open("wb") as file:
        frames = FrameWriter(file, 1)
        frames.add("fields", [field])
        frames.add("state", 0, [value])
    with pytest.raises(sim.ReplayError, match=cause):
        sim.load(path)


def test_a_recorder_keeps_what_is_there_unless_told(path):
    record(path)
    with pytest.raises(FileExistsError, match="overwrite=True"):
        sim.Recorder(path, new_toy())
    with pytest.raises(TypeError, match="field 'score'"):
        sim.Recorder(path, new_toy()._replace(score=0), overwrite=True)
    assert sim.verify(path, step).ticks == 12


def test_an_error_leaves_a_replay_unfinished(path):
    def crash():
        with sim.Recorder(path, state := new_toy()) as recorder:
            step(state, inputs_of(0))
            recorder.record(inputs_of(0))
            recorder.record([0.5])

    with pytest.raises(TypeError, match="inputs are ints"):
        crash()
    assert sim.verify(path, step) == sim.Report(ticks=1, finished=False)


def test_a_killed_recorder(path):
    program = f"""
from tests.toy import *
def announced(tick):
    print(tick, flush=True)
    return inputs_of(tick)
record({str(path)!r}, 10**9, endless_step, announced)
"""
    with subprocess.Popen(
        [sys.executable, "-c", program], cwd=ROOT, stdout=subprocess.PIPE
    ) as recorder:
        while int(recorder.stdout.readline()) < 300:
            pass
        recorder.kill()
    report = sim.verify(path, endless_step)
    assert (report.ok, report.finished, report.ticks >= 300) == (True, False, True)


def test_a_full_disk(python, tmp_path):
    sim.save(tmp_path / "old", new_toy())
    program = """
        import resource
        from tests.toy import endless_step
        from tests.toy import *
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))
        big = new_toy()._replace(score=np.zeros(5000, int))
        for write in lambda: sim.save("old", big), lambda: record("new", 100, step.py_func):
            try:
                write()
            except OSError as error:
                print(error.strerror)
    """
    assert python(program, PYTHONPATH=str(ROOT)).splitlines() == ["File too large"] * 2
    assert sorted(os.listdir(tmp_path)) == ["new", "old", "program.py"]
    assert sim.diff(sim.load(tmp_path / "old"), new_toy()) == []
    report = sim.verify(tmp_path / "new", step)
    assert (report.ok, report.finished) == (True, False)
