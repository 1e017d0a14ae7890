"""Checksums, replays and rollback. Times are a call, or a tick of the example game."""

import tempfile
from collections import namedtuple
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xxhash
from numba import njit

import fxjit as fx
from bench.harness import Race, Row, peak_bytes
from examples.skirmish import game
from fxjit import sim

Q = fx.Q16_16
TICKS = 300
BARE = "the bare simulation"


class Eight(NamedTuple):
    a: Any
    b: Any
    c: Any
    d: Any
    e: Any
    f: Any
    g: Any
    h: Any


def rows() -> Iterator[Row]:
    yield _checksum()
    yield _call()
    inputs = np.stack([game.orders(player, TICKS) for player in range(game.PLAYERS)], axis=1)
    with tempfile.TemporaryDirectory() as folder:
        yield from _replays(inputs, Path(folder, "replay"))
        yield _rollback(inputs)
        yield from _memory(Path(folder, "replay"))
        yield from _large_state(Path(folder, "replay"))


def _checksum() -> Row:
    raw = np.random.default_rng(4).integers(-(2**31), 2**31, (8, 2**15), np.int32)
    state = Eight(*Q.from_raw(raw))
    contenders = {
        "fxjit": lambda: sim.checksum(state),
        "bare XXH3": lambda: xxhash.xxh3_64_intdigest(raw.data),
    }
    race = Race(contenders, 1, same_bits=False)
    return race.row("checksum of 1 MB in 8 fields", "fxjit", "bare XXH3", ("at most", 1.5))


@njit
def _touch(state: Any, inputs: Any) -> None:
    state.a[0] = state.h[inputs[0]]


def _call() -> Row:
    inputs, plain = np.zeros(1, np.int64), namedtuple("plain", Eight._fields)
    contenders = {
        "fxjit": partial(_touch, Eight(*Q.zeros((8, 10))), inputs),
        "plain ndarrays": partial(_touch, plain(*np.zeros((8, 10), np.int32)), inputs),
    }
    return Race(contenders, 1).row(
        "calling a step on 8 fields", "fxjit", "plain ndarrays", ("at most", 2)
    )


def _replays(inputs: Any, path: Path) -> Iterator[Row]:
    start = game.new_world()

    def bare() -> int:
        world = sim.copy(start)
        for row in inputs:
            game.step(world, row)
        return sim.checksum(world)

    def recorded() -> int:
        with sim.Recorder(path, world := sim.copy(start), overwrite=True) as recorder:
            for row in inputs:
                game.step(world, row)
                recorder.record(row)
        return sim.checksum(world)

    def verified() -> int:
        assert sim.verify(path, game.step).ok
        return final

    final = bare()
    race = Race({BARE: bare, "recorded": recorded, "verified": verified}, TICKS)
    yield race.row("the example game, recorded", "recorded", BARE, ("at most", 1.15))
    yield race.row("the example game, verified", "verified", BARE, ("at most", 1.2))


def _rollback(inputs: Any) -> Row:
    """Player 1 is always 8 ticks late and mispredicted, so a frame is 8 ticks again and 1 anew."""
    start, frames, late = game.new_world(), 24, inputs[:, 1] - np.arange(1, TICKS + 1)[:, None]

    def rolled_back(step: Any = game.step) -> None:
        rollback = sim.Rollback(start, step, game.PLAYERS, game.INPUT_SHAPE, window=8)
        for tick in range(8 + frames):
            for player in 0, 2:
                rollback.add_input(player, tick, inputs[tick, player])
            if tick >= 8:
                rollback.add_input(1, tick - 8, late[tick - 8])
            assert rollback.advance()

    def recording_step(world: game.World, row: Any) -> None:
        calls.append((sim.copy(world), row))
        game.step(world, row)

    calls: list[Any] = []
    rolled_back(recording_step)

    def same_ticks() -> None:
        world = sim.copy(start)
        for before, row in calls:
            if before.tick != world.tick:
                world = sim.copy(before)
            game.step(world, row)

    race = Race({"fxjit": rolled_back, "those ticks": same_ticks}, len(calls))
    return race.row(
        "the example game, rolled back 8 ticks", "fxjit", "those ticks", ("at most", 1.2)
    )


def _memory(path: Path) -> Iterator[Row]:
    state, inputs = Eight(*Q.zeros((8, 100))), np.zeros(1, np.int64)

    def record(ticks: int) -> None:
        with sim.Recorder(path, state, overwrite=True) as recorder:
            for _ in range(ticks):
                recorder.record(inputs)

    short, long = (
        (peak_bytes(partial(record, ticks)), peak_bytes(lambda: sim.verify(path, _touch)))
        for ticks in (10_000, 100_000)
    )
    for verb, before, after in zip(("recording", "verifying"), short, long, strict=True):
        note = f"{after / 1024:.0f} vs {before / 1024:.0f} KiB"
        yield Row(
            f"{verb} 100,000 ticks",
            "10,000 ticks",
            ("at most", 1.1),
            after / before,
            note=note,
            measure="memory",
        )


def _large_state(path: Path) -> Iterator[Row]:
    """What is needed beyond the caller's own state."""
    state = Eight(Q.zeros(50_000_000), *Q.zeros((7, 1)))
    size, title = state.a.raw.nbytes, "a state of 200 MB"
    saving = peak_bytes(lambda: sim.save(path, state))
    yield Row(f"{title}, saved", "the state", ("at most", 1.1), saving / size, measure="memory")
    with sim.Recorder(path, state, checkpoint_every=1, overwrite=True) as recorder:
        for _ in range(2):
            recorder.record([0])
    steps = {"verified": _touch, "with a desync": lambda state, inputs: state.a.raw.fill(1)}
    for name, step in steps.items():
        peak = peak_bytes(partial(sim.verify, path, step))
        yield Row(f"{title}, {name}", "the state", ("at most", 3), peak / size, measure="memory")
