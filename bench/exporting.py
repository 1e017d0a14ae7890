"""Exported code: a game's tick in C and in WebAssembly, and controllers on a Cortex-M4."""

import re
import shutil
import subprocess
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import numpy as np
from numba import njit

import fxjit as fx
from bench import controllers, siege
from bench.harness import Row
from fxjit import sim

_TICKS, _ROUNDS = 300, 5
_MOST_FLASH = {"pid": 1, "kalman": 16, "mahony": 16}  # KB

# Each plays the orders twice, and prints the second time's seconds and the checksum.
_C = """
#include <stdio.h>
#include <time.h>
#include "siege.h"
static siege_World world;
static uint8_t start[1 << 20];
static int64_t orders[TICKS][12];
static uint64_t scratch[SIEGE_SCRATCH / 8];
int main(void) {
    size_t size = fread(start, 1, sizeof start, fopen("start.fxr", "rb"));
    clock_t began = fread(orders, 1, sizeof orders, fopen("orders", "rb"));
    for (int n = 0; n < 2 * TICKS; n++) {
        if (n % TICKS == 0) siege_World_load(&world, start, size), began = clock();
        siege_step(&world, orders[n % TICKS], scratch);
    }
    printf("%f ", (double)(clock() - began) / CLOCKS_PER_SEC);
    printf("%llu", (unsigned long long)siege_World_checksum(&world));
}
"""
_JAVASCRIPT = """
import { readFileSync } from "node:fs";
import { load } from "./siege.mjs";
const siege = await load();
const orders = new BigInt64Array(new Uint8Array(readFileSync("orders")).buffer);
let world, began;
for (const _ of [1, 2]) {
    [world, began] = [siege.World.load(readFileSync("start.fxr")), performance.now()];
    for (let at = 0; at < orders.length; at += 12) siege.step(world, orders.subarray(at, at + 12));
}
console.log((performance.now() - began) / 1000, `${world.checksum()}`);
"""


def rows() -> Iterator[Row]:
    if not (shutil.which("cc") and shutil.which("node") and find_spec("ziglang")):
        yield Row("exported code", "cc, Node.js, ziglang", None, None)
        return
    for Q in fx.Q16_16, fx.Q32_32:
        with TemporaryDirectory() as folder:
            yield from _game(Q, Path(folder))
    for function, examples in controllers.EXAMPLES.items():
        with TemporaryDirectory() as folder:
            yield _controller(function, examples, Path(folder))


def _output(folder: Path, command: str) -> str:
    return subprocess.check_output(command.split(), cwd=folder, text=True)


def _game(Q: fx.Format, folder: Path) -> Iterator[Row]:
    orders = np.random.default_rng(3).integers(0, 64, (_TICKS, siege.PLAYERS, 3))
    orders[:, :, 0] %= 16
    step, plain = siege.define(Q, fx, fx.jit), siege.define(Q, fx, njit)
    began, export = perf_counter(), fx.Export("siege")
    export.add(step, siege.new_world(Q), orders[0])
    export.write(folder, wasm=True)
    exported = perf_counter()
    step(siege.new_world(Q), orders[0])
    ratio = (exported - began) / (perf_counter() - exported)
    yield Row(f"{Q} a whole game, exporting", "its first call", ("at most", 2), ratio)
    size = (folder / "siege.wasm").stat().st_size / 1000
    yield Row(f"{Q} its .wasm", "1 KB", ("at most", 150), size, measure="size")
    sim.save(folder / "start.fxr", siege.new_world(Q))
    orders.tofile(folder / "orders")
    (folder / "main.c").write_text(_C)
    (folder / "main.mjs").write_text(_JAVASCRIPT)
    _output(folder, f"cc -O2 -DTICKS={_TICKS} main.c siege.c -o main")
    plain(siege.new_world(Q), orders[0])
    times = np.array([_round(plain, siege.new_world(Q), orders, folder) for _ in range(_ROUNDS)])
    for n, (name, peer, most) in enumerate([("C", "@njit", 1.2), ("WebAssembly", "C", 2)]):
        note = "{:.3g} vs {:.3g} ms".format(*np.median(times, 0)[[n + 1, n]] / _TICKS * 1000)
        ratio = median(times[:, n + 1] / times[:, n])
        yield Row(f"{Q} a tick in {name}", peer, ("at most", most), ratio, note=note)


def _round(step: Any, world: Any, orders: Any, folder: Path) -> list[float]:
    began = perf_counter()
    for inputs in orders:
        step(world, inputs)
    times = [perf_counter() - began]
    for command in "./main", "node main.mjs":
        seconds, checksum = _output(folder, command).split()
        assert int(checksum) == sim.checksum(world), command
        times.append(float(seconds))
    return times


def _controller(function: Any, examples: tuple[Any, ...], folder: Path) -> Row:
    name = function.__name__
    row = Row(
        f"{name}, on a Cortex-M4", "1 KB", ("at most", _MOST_FLASH[name]), None, measure="size"
    )
    if shutil.which("arm-none-eabi-gcc"):
        (export := fx.Export("x", checks=False)).add(function, *examples, name="f")
        export.write(folder)
        flags = "-mcpu=cortex-m4 -mthumb -Os -fstack-usage -nostdlib -Wl,-e,x_f,--defsym=memset=0"
        flags += ",--defsym=memcpy=0,--defsym=memmove=0"
        _output(folder, f"arm-none-eabi-gcc {flags} x.c -lgcc -o x.elf")
        assert not re.search(r"__aeabi_([df]|\w+2[df])", _output(folder, "arm-none-eabi-nm x.elf"))
        row.ratio = int(_output(folder, "arm-none-eabi-size x.elf").split()[6]) / 1000
        frames = re.findall(r"\t(\d+)\t", next(folder.glob("*.su")).read_text())
        row.note = f"its frames on the stack add up to {sum(map(int, frames))} bytes"
    return row
