"""Nested states, new formats, metadata and a first tick; and `verify(fresh=True)`."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

import fxjit as fx
from fxjit import sim
from fxjit._cli import main
from tests import toy

STORED = Path(__file__).parents[1] / "data/version_2.fxr"
PHASE = fx.Format(0, 24, overflow="modular", signed=False)
METADATA = {"map": "Île", "players": ["a\x1b[2J", "b\x9b"], "seed": 2**70}


class Radio(NamedTuple):
    phase: fx.FixedArray
    game: toy.Toy


def new_radio():
    return Radio(PHASE.array(["0.75"]), toy.new_toy())


def step(state: Radio, inputs):
    toy.step(state.game, inputs)
    state.phase[0] += PHASE("0.375")


def record(path):
    state = new_radio()
    with sim.Recorder(path, state, checkpoint_every=4, tick=1001, metadata=METADATA) as recorder:
        for tick in range(9):
            step(state, toy.inputs_of(tick))
            recorder.record(toy.inputs_of(tick))


def test_the_stored_file_opens_whole_and_is_what_is_written_today(tmp_path):
    replay, state = sim.Replay(STORED), sim.load(STORED, 1006, step=step)
    assert (replay.metadata, replay.first_tick, replay.last_tick, replay.finished) == (
        METADATA,
        1001,
        1010,
        True,
    )
    assert [(n, x.tolist()) for n, x in replay.inputs()] == [
        (1001 + n, toy.inputs_of(n).tolist()) for n in range(9)
    ]
    assert (type(state.game), state.game.score[0], state.phase[0]) == (toy.Toy, 5, PHASE("0.625"))
    assert sim.verify(STORED, step) == sim.Report(9)
    record(tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == STORED.read_bytes()


def test_nested_states_as_bytes():
    state, other = new_radio(), new_radio()
    assert sim.diff(sim.loads(sim.dumps(state), state_type=Radio), state) == []
    other.game.score[0] = 3
    assert sim.diff(sim.loads(sim.dumps(other)), state) == [("game.score", (0,), 3, 0)]
    with pytest.raises(sim.ReplayError, match="the data"):
        sim.loads(sim.dumps(state)[:40])
    with pytest.raises(TypeError, match=r"game\.score"):
        sim.dumps(state._replace(game=state.game._replace(score=np.zeros(1))))


def test_info_shows_metadata_that_cannot_drive_a_terminal(capsys):
    assert main(["info", str(STORED)]) == 0
    out = capsys.readouterr().out
    assert ("Île" in out, all(x.isprintable() or x == "\n" for x in out)) == (True, True)
    main(["info", str(STORED), "--json"])
    assert json.loads(capsys.readouterr().out)["metadata"] == METADATA


@pytest.mark.parametrize("metadata", [{"x": "y" * 70_000}, {"x": float("nan")}, {"x": {1}}, []])
def test_bad_metadata_is_refused_before_anything_is_written(tmp_path, metadata):
    (path := tmp_path / "old").write_bytes(b"old")
    with pytest.raises((ValueError, TypeError), match="metadata"):
        sim.Recorder(path, new_radio(), overwrite=True, metadata=metadata)
    assert path.read_bytes() == b"old"


CACHING = """
import numpy as np
remembered = []

def step(state, inputs):
    remembered.append(remembered[0] if remembered else int(state.n[0]))
    state.n[0] += 1 + remembered[0]
"""


def test_only_fresh_processes_catch_a_cache_that_the_first_call_fills(
    tmp_path, monkeypatch, capsys, cluster
):
    (tmp_path / "caching.py").write_text(CACHING)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    import caching

    state = NamedTuple("Counter", [("n", object)])(np.zeros(1, int))
    with sim.Recorder("x.fxr", state, checkpoint_every=4) as recorder:
        for _ in range(8):
            caching.step(state, [])
            recorder.record([])
    assert sim.verify("x.fxr", caching.step).ok
    report = sim.verify("x.fxr", caching.step, fresh=True)
    assert (report.tick, report.fields, report.ticks) == (5, ["n"], 8)
    assert (
        main(["verify", "x.fxr", "--step", "caching:step", "--fresh", "--scheduler", cluster]) == 1
    )
    assert "DESYNC at tick 5" in capsys.readouterr().out
