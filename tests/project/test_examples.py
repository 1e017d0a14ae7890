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


def test_the_game_ends_in_sync_unless_a_desync_is_planted(tmp_path, capsys):
    options = "examples.skirmish", "--ticks", "90", "--loss", "0.4", "--out", tmp_path
    status, output = run(*options, "--draw", tmp_path / "match.png")
    assert (status, output.endswith("in sync\n")) == (0, True), output
    assert (tmp_path / "match.png").read_bytes().startswith(b"\x89PNG")
    assert run(*options, "--desync", "40")[0] == 1
    assert main(["diff", str(tmp_path / "player0.fxr"), str(tmp_path / "player1.fxr")]) == 1
    assert (
        "STATES parted first, on the same inputs: tick 40, in position" in capsys.readouterr().out
    )


@pytest.mark.skipif(not Path("/usr/include/libfixmath").exists(), reason="needs libfixmath-dev")
def test_libfixmath_is_judged():
    status, output = run("examples.check_libfixmath")
    lines = output.splitlines()
    assert (status, lines[0]) == (0, "mul: no error found"), output
    assert any(line.startswith("sin(") and "off by" in line for line in lines)
