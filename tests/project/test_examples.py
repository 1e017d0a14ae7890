import math
import re
import subprocess
import sys
from pathlib import Path

import pytest

from fxjit._cli import main

ROOT = Path(__file__).parents[2]


def run(*command):
    done = subprocess.run(
        [sys.executable, "-m", *command], cwd=ROOT, capture_output=True, text=True, timeout=280
    )
    return done.returncode, done.stdout + done.stderr


@pytest.mark.slow
def test_the_game_ends_in_sync_though_a_player_is_killed_unless_a_desync_is_planted(
    tmp_path, capsys
):
    options = "examples.skirmish", "--ticks", "150", "--loss", "0.3", "--out", tmp_path
    status, output = run(*options, "--kill", "40", "--draw", tmp_path / "match.png")
    assert (status, output.endswith("in sync\n")) == (0, True), output
    assert (output.count("dropped, player 2"), output.count("joined, player 2")) == (2, 3)
    assert "a spectator checked" in output
    assert (tmp_path / "match.png").read_bytes().startswith(b"\x89PNG")
    status, output = run(*options, "--desync", "40")
    assert (status, "player 0 sees: desync, player 1 at tick 40, in position\n" in output) == (
        1,
        True,
    )
    assert main(["diff", str(tmp_path / "player0.fxr"), str(tmp_path / "player1.fxr")]) == 1
    assert (
        "STATES parted first, on the same inputs: tick 40, in position" in capsys.readouterr().out
    )


@pytest.mark.skipif(not Path("/usr/include/libfixmath").exists(), reason="needs libfixmath-dev")
@pytest.mark.slow
def test_libfixmath_is_judged():
    status, output = run("examples.check_libfixmath")
    lines = output.splitlines()
    assert (status, lines[0]) == (0, "mul: no error found"), output
    assert any(line.startswith("sin(") and "off by" in line for line in lines)


def figures(module, tmp_path):
    status, output = run(module, "--plot", tmp_path / "plot.png")
    assert status == 0, output
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")
    return [float(x) for x in re.findall(r"(?:at|,|:) (-?\d\S*)", output)]


@pytest.mark.slow
def test_the_receiver_hears_both_stations_in_its_band(tmp_path):
    found = figures("examples.signal_chain", tmp_path)
    assert (found[0], found[2]) == (12_375, 11_250)
    assert found[1] == pytest.approx(20 * math.log10(0.5 / 2), abs=0.1)
    assert found[3] == pytest.approx(20 * math.log10(0.005 / 2), abs=0.2)
    assert found[-1] < 1.5  # steps of a sample, after two roundings


@pytest.mark.slow
def test_the_box_flips_and_keeps_its_energy(tmp_path):
    flips, drift = figures("examples.tumbling", tmp_path)
    assert flips >= 3
    assert drift < 1e-5
