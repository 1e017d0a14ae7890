import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from fxjit._cli import main
from tests.toy import faulty_step, inputs_of, record

ROOT = Path(__file__).parents[2]


@pytest.fixture
def fxjit(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(ROOT)
    record("good")
    record("desynced", step=faulty_step, checkpoint_every=4)
    record("other_inputs", inputs_of=lambda tick: inputs_of(tick) + (tick == 3))
    Path("cut").write_bytes(Path("good").read_bytes()[:-300])
    Path("foreign").write_text("hello")
    return lambda command: (main(command.split()), *capsys.readouterr())


def test_verify(fxjit):
    status, out, err = fxjit("verify good desynced cut foreign missing --step tests.toy:step")
    assert status == 2
    assert "good: 12 ticks verified\n" in out
    assert "desynced: DESYNC at tick 7, in position" in out
    assert "position[1, 1]: 4.00002 (raw 262145) vs 4.0 (raw 262144)" in out
    assert "UNFINISHED" in out
    assert sorted(err.splitlines()) == [
        "fxjit: foreign: not a fxjit snapshot or replay",
        "fxjit: missing: No such file or directory",
    ]
    status, out, _ = fxjit("verify desynced good --step tests.toy:step --json --jobs 1")
    assert (status, [(x["ok"], x["tick"]) for x in json.loads(out)]) == (
        1,
        [(False, 7), (True, None)],
    )
    status, _, err = fxjit("verify good --step nowhere:step")
    assert (status, err.count("\n"), "cannot import nowhere" in err) == (2, 1, True)


@pytest.mark.slow
def test_verify_trusts_no_cache_here_or_on_dask(fxjit, cluster):
    Path("game.py").write_text(
        "from numba import njit\nfrom rules import BONUS\nfrom tests import toy\n"
        "@njit(cache=True)\ndef step(state: toy.Toy, inputs):\n"
        "    toy.step(state, inputs)\n    state.score[0] += BONUS\n"
    )
    Path("rules.py").write_text("BONUS = 0")
    warm = "import game; game.toy.record('x', step=game.step)"
    subprocess.run([sys.executable, "-c", warm], check=True, env=os.environ | {"PYTHONPATH": ROOT})
    assert fxjit(f"verify good --step game:step --scheduler {cluster}")[0] == 0
    Path("rules.py").write_text("BONUS = 100")
    for where in "", f"--scheduler {cluster}":
        assert "DESYNC at tick 1, in score" in fxjit(f"verify good --step game.py:step {where}")[1]


def test_diff(fxjit):
    assert fxjit("diff good good") == (0, "the recordings agree through tick 12\n", "")
    status, out, _ = fxjit("diff good desynced")
    assert status == 1
    assert "STATES parted first, on the same inputs: tick 7, in position" in out
    assert "tick 12 (good vs desynced):\n    position[1, 1]: 4.0 (raw 262144) vs 4.00002" in out
    facts = json.loads(fxjit("diff good other_inputs --json")[1])
    assert (facts["cause"], facts["tick"], facts["inputs"][0]["right"]["raw"]) == ("inputs", 3, "1")
    status, out, _ = fxjit("diff good cut")
    assert (status, "cut is UNFINISHED" in out) == (1, True)
    assert fxjit("diff good foreign")[0] == 2


def test_info(fxjit):
    status, out, _ = fxjit("info good")
    assert (status, "position  Q16.16 floor wrap (2, 2)" in out) == (0, True)
    facts = json.loads(fxjit("info good --json")[1])
    assert (facts["ticks"], facts["checkpoints"], facts["finished"]) == (12, [0, 5, 10, 12], True)
    assert (fxjit("info cut")[0], fxjit("info foreign")[0]) == (1, 2)


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_reader_that_leaves_early_is_not_a_desync(fxjit, unbuffered):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe:
        run = subprocess.run(
            [sys.executable, "-m", "fxjit", "info", "good"],
            stdout=pipe,
            stderr=subprocess.PIPE,
            env={**os.environ, "PYTHONPATH": str(ROOT), "PYTHONUNBUFFERED": unbuffered},
            check=False,
        )
    assert (run.returncode, run.stderr) == (141, b"")
