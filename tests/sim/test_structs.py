"""Structs and `List`s as states."""

import pickle
from collections import namedtuple
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

import fxjit as fx
from fxjit import sim
from fxjit._cli import main
from tests.shooter import Kind, Q, Shot, World, batch, played, step, step_all

FIRE = np.ones((1, 1), int)


def named(**fields):
    return namedtuple("State", fields)(**fields)


def test_a_struct_is_a_named_tuple_of_its_arrays():
    @fx.struct
    class Small:
        at: fx.Vec2 = fx.Vec2(Q(1), 2)
        marks: fx.List[Shot] = fx.List(Shot, 2)
        rng: fx.Rng = fx.Rng(4)

    (small := Small()).marks.append(Shot(life=3))
    items = named(
        position=Q.zeros((2, 2)), is_hot=np.zeros(2, bool), life=np.array([3, 0]),
        speed=Q.array([2, 0]), kind=np.array([1, 0]), size=np.array([1, 0], np.uint8),
    )  # fmt: skip
    arrays = named(at=Q.array([1, 2]), marks=named(len=np.array(1), items=items), rng=fx.Rng(4))
    assert (sim.checksum(small), sim.dumps(small)) == (sim.checksum(arrays), sim.dumps(arrays))


def test_what_is_written_past_the_end_does_not_count():
    (worlds := batch()).append(played())
    wanted = sim.copy(worlds)
    gone, column = worlds[3].shots[-1], worlds[3].shots.columns.life
    for own in worlds, wanted:
        own[3].shots.pop()
    for part in lambda x: x, lambda x: x[3]:
        gone.size, column[-1] = 9, 9
        assert sim.checksum(part(worlds)) == sim.checksum(part(wanted))


def test_a_desync_names_the_entity_and_the_field(tmp_path, capsys):
    def faulty(world: World, inputs):
        step(world, inputs)
        if world.tick == 4:
            world.shots[2].speed += 1

    for name, own in {"a": step, "b": faulty}.items():
        with sim.Recorder(tmp_path / name, world := World(), checkpoint_every=4) as recorder:
            for _ in range(6):
                own(world, FIRE)
                recorder.record(FIRE)
    assert sim.verify(tmp_path / "a", step, fresh=True).ok
    report = sim.verify(tmp_path / "a", faulty)
    assert (report.tick, report.fields, report.differences[0].index) == (
        4,
        ["shots.items.speed"],
        (2,),
    )
    assert main(["diff", str(tmp_path / "a"), str(tmp_path / "b")]) == 1
    assert "shots.items.speed[2]" in capsys.readouterr().out
    assert sim.load(tmp_path / "a", 5, step=step) == played(5)


def test_rollback_and_its_audience():
    game = sim.Rollback(World(), step, players=1, input_shape=1)
    stream, spectator = game.broadcast(), sim.Spectator(step)
    for _ in range(7):
        assert game.advance()
    for tick in range(7):
        game.add_input(0, tick, [1])
    assert game.state == game.confirmed_state == played()
    spectator.receive(stream.read())
    while spectator.advance():
        pass
    assert spectator.state == played() and sim.sync_test(World(), step, [FIRE] * 9).ok


def test_a_batch_and_any_world_of_it(tmp_path):
    worlds, rows = batch(), np.array([[1], [0], [1]])
    with (
        sim.Recorder(tmp_path / "all", worlds) as whole,
        sim.Recorder(tmp_path / "one", worlds[2]) as one,
    ):
        for _ in range(9):
            step_all(worlds, rows)
            whole.record(rows)
            one.record(rows[2:])
    assert sim.verify(tmp_path / "all", step_all).ok and sim.verify(tmp_path / "one", step).ok
    assert [(tmp_path / x).read_bytes()[14] for x in ("all", "one")] == [4, 2]
    plain = sim.load(tmp_path / "all")
    assert sim.checksum(plain) == sim.checksum(worlds) and plain.items.rng[2] == worlds[2].rng


def test_a_save_outlives_new_fields():
    @fx.struct
    class NewShot(Shot):
        _spin: int = 6

    @fx.struct
    class NewWorld(World):
        shots: fx.List[NewShot] = fx.List(NewShot, 99)
        best: NewShot = NewShot(_spin=1)
        extra: fx.List[Kind] = fx.List(Kind.BOLT, 2)

    new = sim.loads(sim.dumps(old := played()), state_type=NewWorld)
    assert [(x.life, x._spin) for x in new.shots] == [(x.life, 6) for x in old.shots]
    assert (new.best._spin, new.best.position, new.shots.capacity) == (1, old.best.position, 8)
    data = sim.dumps(new)
    assert sim.loads(data).shots.items._spin.tolist() == [6] * 4 + [0] * 4
    with pytest.raises(sim.ReplayError, match=r"_spin|extra"):
        sim.loads(data, state_type=World)


class Match(NamedTuple):
    world: World
    places: fx.List[fx.Vec2]
    round: np.ndarray


def test_structs_inside_a_named_tuple():
    match = Match(played(), fx.List(fx.Vec2(Q(0), 0), 3), np.arange(2))
    match.places.append(fx.Vec2(Q(3), 4))
    assert sim.loads(sim.dumps(match), state_type=Match)[:2] == sim.copy(match)[:2] == match[:2]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda x: x.shots.len.fill(9), "shots.len is 9, but the capacity is 8"),
        (lambda x: x.scores.len.fill(-1), "scores.len is -1"),
        (lambda x: x._replace(tick=np.zeros(2, int)), "field tick is int64"),
        (lambda x: x._replace(tick=Q.zeros(())), "field tick is Q16.16"),
        (lambda x: x._replace(rng=np.ones(2, int)), "field rng is not an Rng"),
        (lambda x: x._replace(shots=np.ones(2, int)), "shots"),
    ],
)
def test_a_file_that_does_not_suit(change, cause):
    plain = sim.loads(sim.dumps(played()))
    with pytest.raises(sim.ReplayError, match=cause):
        sim.loads(sim.dumps(change(plain) or plain), state_type=World)


def test_stored_structs_open():
    """A release must go on reading these: add files, and never change one."""
    data = Path(__file__).parents[1] / "data"
    (worlds := batch()).append(played())
    assert pickle.loads((data / "structs.pickle").read_bytes()) == worlds
    assert sim.load(data / "version_4.fxr", state_type=fx.List[World]) == worlds
