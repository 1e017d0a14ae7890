"""Structs and `List`s in C and in JavaScript."""

import json
import shutil
from importlib.util import find_spec

import numpy as np
import pytest

import fxjit as fx
from fuzz.toolchains import TOOLCHAINS, build
from fxjit import sim
from tests.export.conftest import output, require, toolchain
from tests.shooter import Kind, Shot, World, batch, played, step, step_all

PRIZES = Shot(life=11, size=200), Shot(life=12, kind=Kind.BOLT)


def oldest(world, kind):
    return min((x for x in world.shots if x.kind is kind), key=lambda x: x.life, default=None)


def reward(shot, n):
    shot.life += PRIZES[n].life + PRIZES[n].size


@pytest.fixture(scope="module")
def export():
    export = fx.Export("x")
    export.add(step, World(), np.zeros((1, 1), int))
    export.add(step_all, batch(), np.zeros((3, 1), int))
    export.add(oldest, World(), Kind.BOLT)
    export.add(reward, Shot(), 0)
    export.add(lambda: World(), name="new_world")
    return export


PROGRAM = r"""
#include <stdio.h>
#include "x.h"

static x_World world;
static x_World_List worlds;
static uint64_t scratch[X_SCRATCH / 8];
static uint8_t bytes[9000];

static int load(const char *name)
{
    FILE *file = fopen(name, "rb");
    size_t size = fread(bytes, 1, sizeof bytes, file);
    fclose(file);
    return x_World_List_load(&worlds, bytes, size);
}

int main(void)
{
    int64_t fire = 1;
    x_Kind kind;
    x_new_world(&world, scratch);
    for (int n = 0; n < 7; n++) x_step(&world, &fire, scratch);
    kind = world.shots.items.kind[3];
    printf("%llu %d %d\n", (unsigned long long)x_World_checksum(&world), kind == X_KIND_BOLT,
           X_SHOT_LIST_CAPACITY);
    world.shots.len = 2;
    printf("%llu %d\n", (unsigned long long)x_World_checksum(&world),
           (int)world.shots.items.position[0][0]);
    world.shots.len = -1;
    x_step(&world, &fire, scratch);
    x_reward(&world.best, 0, scratch);
    printf("%d %d\n", (int)world.best.life, load("batch.fxr"));
    worlds.items.shots.len[3] = 1;
    worlds.items.shots.len[4] = worlds.items.shots.items.size[4][0] = 1;
    printf("%llu\n", (unsigned long long)x_World_List_checksum(&worlds));
    printf("%s\n", x_error(load("long.fxr")));
    return 0;
}
"""


@pytest.mark.parametrize(
    "name",
    [
        "gcc, sanitized",
        *(pytest.param(x, marks=pytest.mark.slow) for x in TOOLCHAINS if x != "gcc, sanitized"),
    ],
)
def test_c(export, name, tmp_path):
    export.write(tmp_path)
    (worlds := batch()).append(world := played())
    sim.save(tmp_path / "batch.fxr", worlds)
    (plain := sim.load(tmp_path / "batch.fxr")).items.shots.len[1] = 9
    sim.save(tmp_path / "long.fxr", plain)
    (tmp_path / "main.c").write_text(PROGRAM)
    found = output(*build(toolchain(name), tmp_path, "main.c", "x.c"), cwd=tmp_path).splitlines()
    whole = sim.checksum(world)
    for shots, length in (world.shots, 2), (worlds[3].shots, 1):
        while len(shots) > length:
            shots.pop()
    assert found[:4] == [
        f"{whole} 1 8", f"{sim.checksum(world)} {world.shots[0].position.x.raw}",
        f"{world.best.life + 211} 0", str(sim.checksum(worlds)),
    ]  # fmt: skip
    assert "ReplayError" in found[4] and "too long" in found[4]


def test_javascript(export, tmp_path):
    require(shutil.which("node") and find_spec("ziglang"), "Node.js and ziglang")
    export.write(tmp_path, wasm=True)
    sim.save(tmp_path / "start.fxr", World())
    (tmp_path / "main.mjs").write_text(
        """import { readFileSync } from "node:fs";
        import { load } from "./x.mjs";
        const x = await load(), state = x.World.load(readFileSync("start.fxr"));
        const plain = x.new_world();
        for (let n = 0; n < 7; n++) for (const own of [state, plain]) x.step(own, [1]);
        const shot = x.oldest(state, x.Kind.BOLT), { shots, tick } = state.fields;
        x.reward(shot, 1);
        const found = [state.checksum(), tick[0], plain.tick, shots.items.life[3], shot.life];
        console.log(JSON.stringify([...found, x.oldest(plain, x.Kind.ARROW)].map(String)));"""
    )
    wanted = [str(sim.checksum(played())), "7", "7", "4", "14", "null"]
    assert json.loads(output("node", "main.mjs", cwd=tmp_path)) == wanted
    types = (tmp_path / "x.d.mts").read_text()
    assert "export type x_Kind = 1n | 2n;" in types and '"shots": x_Shot_List;' in types


def test_two_new_structs_are_never_the_same_one():
    @fx.struct
    class Cell:
        n: int = 0

    def f(cells, n):
        return cells.pop(n) is (Cell(n) if n else Cell(9))

    for make in (
        fx.jit,
        lambda f: (e := fx.Export("x"), e.add(f, fx.List(Cell, 4), 0), e.load().f)[2],
    ):
        cells = fx.List(Cell, 4)
        cells.append(Cell())
        assert make(f)(cells, 0) is False
