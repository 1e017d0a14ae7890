"""Structs and `List`s, alike in Python, under `fx.jit` and as C."""

import copy
import dataclasses
import gc
import pickle
from functools import cached_property
from typing import ClassVar

import numpy as np
import pytest
from numba import njit

import fxjit as fx
from fxjit import sim
from fxref._structs import plain
from tests.export.conftest import toolchain
from tests.shooter import Kind, Q, Shot, World, batch, played
from tests.support import defined


@pytest.fixture(params=["Python", "fx.jit", pytest.param("C", marks=pytest.mark.slow)])
def run(request):
    def run(function, *args):
        if request.param == "C":
            toolchain("gcc")
            (export := fx.Export("x")).add(function, *args, name="f")
            return export.load().f(*args)
        return (fx.jit(strict=True)(function) if request.param == "fx.jit" else function)(*args)

    return run


def with_lives(*lives):
    world = World()
    for life in lives:
        world.shots.append(Shot(life=life))
    return world


def lives(world):
    return [x.life for x in world.shots]


def test_reading_refers_and_storing_copies(run):
    def change(world):
        first, new = world.shots[0], Shot(life=9)
        first.life += 10
        world.shots.append(new)
        world.best = new
        new.life = 0
        world.shots.swap(0, 1)
        popped = world.shots.pop(1)
        popped.life += 100
        places = first is world.shots[0], first is world.shots[-1], world.best is new
        return first.life, popped.life, world.best.life, places

    assert run(change, world := with_lives(1, 2)) == (2, 111, 9, (True, False, False))
    assert lives(world) == [2, 9]


def test_keep_and_sort_keep_the_order(run):
    def tidy(world):
        for n, shot in enumerate(world.shots):
            shot.size = n
        world.shots.keep(lambda x: x.life != world.shots[0].life)
        world.shots.sort(key=lambda x: x.life % 3, reverse=True)

    run(tidy, world := with_lives(4, 3, 4, 5, 6, 2, 7, 9))
    assert [(x.life, x.size) for x in world.shots] == [
        (5, 3),
        (2, 5),
        (7, 6),
        (3, 1),
        (6, 4),
        (9, 7),
    ]


def test_a_loop_sees_its_list_change_as_pythons_does(run):
    def grow(items, item):
        items.append(item)

    def visit(world):
        seen = 0
        for shot in world.shots:
            seen = 10 * seen + shot.life
            if shot.life == 1:
                grow(world.shots, Shot(life=7))
            elif shot.life == 2:
                world.shots.pop(0)
        return seen

    assert run(visit, with_lives(1, 2, 3, 4)) == 1247


def test_columns_are_the_same_memory(run):
    def age(world):
        columns = world.shots.columns
        columns.life -= 1
        columns.position[:, 1] = columns.speed
        columns.kind[0] = Kind.BOLT.value
        world.scores.append(4)
        world.scores.columns[:] *= 3
        return columns.position.shape, world.scores[0]

    assert run(age, world := with_lives(4, 8)) == ((2, 2), 12)
    assert [(x.life, x.position.y, x.kind) for x in world.shots] == [
        (3, 2, Kind.BOLT),
        (7, 2, Kind.ARROW),
    ]


@fx.struct
class Ship:
    MOST: ClassVar[int] = 50
    _hull: int = 30
    hold: fx.FixedArray = dataclasses.field(default_factory=lambda: Q.full(2, 3))
    turn: fx.Mat3 = fx.Mat3(*Q.eye(3))

    def __post_init__(self):
        self.hull += 1

    @property
    def hull(self):
        return self._hull

    @hull.setter
    def hull(self, amount):
        self._hull = min(amount, self.MOST)

    def __lt__(self, other):
        return self.hull < other.hull


@fx.struct
class Tug(Ship):
    lines: fx.List[fx.Vec2] = fx.List(fx.Vec2(Q(0), 0), 2)

    def __lt__(self, other):
        return not super().__lt__(other)


FLAGSHIP = Ship(44)


def test_classes_as_people_write_them(run):
    def build(n):
        fleet = fx.List(Tug, 3)
        for hull in n, 90, 7:
            fleet.append(Tug(hull, turn=FLAGSHIP.turn * 2))
        fleet[1].lines.append(fx.Vec2(Q(1), 2))
        match max(fleet):
            case Tug(hull, lines=lines) if not lines:
                n = hull
        return fleet, n, Ship(hold=Q.zeros(5)), FLAGSHIP.hold[n % 2], fleet[0] == fleet[0].copy()

    fleet, n, ship, item, is_equal = run(build, 20)
    assert [x.hull for x in fleet] + [n, item, is_equal] == [21, 50, 8, 8, 3, True]
    assert (fleet[1].lines[0], fleet[2].turn.rows[1].y, ship.hold.shape) == (
        fx.Vec2(Q(1), 2),
        2,
        (5,),
    )


def test_places_of_several_kinds_meet(run):
    def hit(worlds, n):
        target = None
        for world in worlds:
            target = world.shots[0] if n > 1 else world.best if n else Shot()
        target.life = 77
        return target is worlds[-1].best, next(iter([x for x in worlds if x.tick])).tick

    for n in range(3):
        (worlds := batch(0)).append(World())
        worlds[0].shots.append(Shot())
        worlds.append(played(2))
        assert run(hit, worlds, n) == (n == 1, 2)
        assert (worlds[1].best.life == 77, worlds[1].shots[0].life == 77) == (n == 1, n == 2)


WRONG = {
    "world.shots.append(Shot())": (IndexError, "World.shots is full: its capacity is 8"),
    "world.scores.pop()": (IndexError, "World.scores, which is empty"),
    "world.shots[n].life = 1": (IndexError, "out of range for World.shots"),
    "world.shots.swap(0, -n - 1)": (IndexError, "World.shots"),
    "world.best.speed = fx.Q32_32(1)": (TypeError, "Shot.speed holds a Q16.16 value, .*Q32.32"),
    "world.best.position = fx.Vec3(Q(1), 2, 3)": (TypeError, "Shot.position holds a Vec2"),
    "world.best.life = Q(1)": (TypeError, "Shot.life holds an int"),
    "world.best.life = 1.5": (TypeError, "Shot.life holds an int"),
    "world.best.kind = 1": (TypeError, "Shot.kind holds a Kind"),
    "world.best.is_hot = n": (TypeError, "Shot.is_hot holds a bool"),
    "world.best = None": (TypeError, "World.best holds a Shot"),
    "world.best.size = 32 * n": (OverflowError, "not fit Shot.size, which holds uint8"),
    "world.best.speed = n << 12": (OverflowError, "not fit Shot.speed"),
    "world.scores.append(n << 12)": (OverflowError, "not fit an item of World.scores"),
    "world.shots[0] = Shot(size=-n)": (OverflowError, "Shot.size"),
    "world.walls = np.zeros((3, n), np.bool_)": (TypeError, "World.walls"),
    "world.walls = np.zeros((3, 5), np.int8)": (TypeError, "World.walls"),
    "world.shots = fx.List(Shot, 9)": (TypeError, "World.shots holds a List of up to 8"),
    "world.shots[0], world.shots[1] = world.shots[1], world.shots[0]": (
        TypeError,
        r"World.shots.*copy\(\).*swap",
    ),
    "world.best = world.shots[0]": (TypeError, r"World.best.*copy\(\)"),
    "world.walls = world.walls[::-1]": (TypeError, r"World.walls.*copy\(\)"),
    "world.shots.keep(lambda x: x.life // (x.life - 5))": (ZeroDivisionError, "zero"),
    "world.best.lfie = 3": ((AttributeError, TypeError), "Shot has no field 'lfie'"),
}


@pytest.mark.parametrize("line", WRONG)
def test_an_error_names_the_field_and_changes_nothing(run, line):
    world = with_lives(*range(8))
    before = plain(world)
    with pytest.raises(WRONG[line][0], match=WRONG[line][1]):
        run(defined(line, "world, n", globals()), world, 8)
    assert plain(world) == before


def test_results_are_the_places_themselves():
    world, pick = with_lives(3, 1, 2), fx.jit(lambda x: (min(x.shots, key=lambda y: y.life), x))
    assert list(map(id, pick(world))) == [id(kept := world.shots[1]), id(world)]
    made, part = fx.jit(lambda: (world := World(), world.best))()
    assert made.best is part
    del made, world
    gc.collect()
    assert (part.life, kept.life) == (0, 1)


def test_a_global_is_frozen():
    with pytest.raises(TypeError, match="global is frozen"):
        fx.jit(lambda: FLAGSHIP.__post_init__())()


def test_numba_says_what_takes_structs():
    with pytest.raises(TypeError, match=r"compile the function with @fx.jit"):
        njit(lambda x: x.tick)(World())
    with pytest.raises(
        TypeError, match=r"(?s)floats.*given a struct or a List takes only portable"
    ):
        fx.jit(lambda x: x.tick / 2)(World())


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ({"__annotations__": {"hp": int}}, "Bad.hp needs a default"),
        ({"__annotations__": {"hp": float}, "hp": 1.5}, r"Bad.hp is a float: write Q"),
        (
            {"__annotations__": {"hp": np.ndarray}, "hp": np.zeros(2)},
            "Bad.hp is an array of float64",
        ),
        ({"__annotations__": {"hp": list}, "hp": []}, "Bad.hp is a list: a field is"),
        ({"__annotations__": {"copy": int}, "copy": 0}, "Bad.copy has a name"),
        ({"hp": 0}, "Bad has no fields"),
        ({"hp": cached_property(id)}, "outside the state"),
    ],
)
def test_a_class_that_cannot_be_a_struct(members, cause):
    with pytest.raises(TypeError, match=cause):
        fx.struct(type("Bad", (), members))


def test_a_list_that_cannot_be():
    for item, capacity, cause in (
        (int, 3, "example"),
        (0.5, 3, "not a float"),
        (0, -1, "capacity"),
        (0, 2**50, "2\\^40"),
    ):
        with pytest.raises((TypeError, ValueError), match=cause):
            fx.List(item, capacity)


def test_each_instance_has_its_own_copy():
    walls, shots = np.ones((2, 2), bool), fx.List(Shot, 2)
    world, other = World(walls=walls, shots=shots), World()
    walls[0, 0] = other.walls[0, 0] = other.best.life = False
    shots.append(Shot())
    assert (world.walls.tolist(), len(world.shots), world.shots.capacity) == (
        [[1, 1], [1, 1]],
        0,
        2,
    )
    assert World() == other != world and World.tick == 0
    assert repr(Shot(size=3)).endswith("life=5, speed=Q16_16('2.0'), kind=<Kind.ARROW: 1>, size=3)")


@pytest.mark.parametrize(
    "way", [copy.copy, copy.deepcopy, sim.copy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_copies_and_pickles(way):
    (worlds := batch()).append(played())
    (tugs := fx.List(fx.List(Tug(hold=Q.zeros(4)), 2), 3)).append(fx.List(Tug(hold=Q.zeros(4)), 2))
    for original in (
        worlds,
        worlds[3],
        worlds[3].shots,
        worlds[3].scores,
        Tug(hold=Q.zeros(4)),
        tugs,
    ):
        own = way(original)
        assert (own, type(own), sim.checksum(own)) == (
            original,
            type(original),
            sim.checksum(original),
        )
        assert not np.shares_memory(own._place.memory, original._place.memory)
