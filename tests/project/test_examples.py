import math
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import fxjit as fx
from fxjit import sim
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
    assert (
        status,
        "player 0 sees: desync, player 1 at tick 40, in units.items.position\n" in output,
    ) == (
        1,
        True,
    )
    assert main(["diff", str(tmp_path / "player0.fxr"), str(tmp_path / "player1.fxr")]) == 1
    assert (
        "STATES parted first, on the same inputs: tick 40, in units.items.position"
        in capsys.readouterr().out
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


@pytest.mark.slow
def test_the_arena_has_one_checksum_and_its_picture(tmp_path):
    status, output = run("examples.arena", "--out", tmp_path)
    assert (status, len(set(re.findall(r"checksum (\d+)", output))), output.count("checksum")) == (
        0,
        1,
        2,
    )
    assert (tmp_path / "match.svg").read_text() == (ROOT / "examples/arena/match.svg").read_text()


@pytest.mark.slow
def test_the_arenas_pile_stands():
    from examples.arena import game, physics

    world, advance = game.new_world(), fx.jit(physics.advance)
    crates = world.bodies.columns.position[7:62]
    start = crates.to_float()
    for _ in range(1200):
        advance(world.bodies, world.contacts)
    assert abs(crates.to_float() - start).max() < 0.15


def test_cartpoles_follow_gymnasiums_own(tmp_path):
    import gymnasium as gym
    from gymnasium.utils.env_checker import check_env

    from examples.cartpole import env, world

    check_env(gym.make(env.NAME).unwrapped)
    ours, theirs = gym.make_vec(env.NAME, 50), gym.make_vec("CartPole-v1", 50)
    ours.action_space.seed(1), theirs.reset()
    observations, has_ended = ours.reset(seed=3)[0], np.zeros(50, bool)
    for _ in range(60):
        theirs.state, theirs.prev_done = observations.T.astype(float), has_ended
        actions = ours.action_space.sample()
        (observations, rewards, fallen, cut, _), wanted = ours.step(actions), theirs.step(actions)
        assert observations in ours.observation_space and (rewards == wanted[1]).all()
        assert abs(observations - wanted[0])[~has_ended].max() < 3e-4
        assert (
            abs(observations[has_ended]).max(initial=0) <= 0.0501
            and (fallen != wanted[2]).sum() < 2
        )
        has_ended = fallen | cut
    ours.save_episode(7, path := tmp_path / "episode.fxr")
    assert (
        sim.verify(path, world.step_one).ok
        and sim.load(path, step=world.step_one) == ours.worlds[7]
    )
