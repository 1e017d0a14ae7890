"""The header, the JavaScript module and the command."""

import json
import shutil
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
import xxhash

import fxjit as fx
from fuzz.toolchains import WARNINGS
from fxjit import sim
from fxjit._cli import main
from tests import toy
from tests.export.conftest import output, require

Q, FLAGGING = fx.Q16_16, fx.Format(4, 4, overflow="flag")
FOLLOW = Path(__file__).parents[2] / "ports/follow.mjs"


class Awkward(NamedTuple):
    """It ends */ and begins /* comments, has a trigraph ??/ and a \0, and ends in \\"""

    int: np.ndarray
    int_: np.ndarray
    default: fx.FixedArray
    θ: np.ndarray
    速度: np.ndarray
    X_SCRATCH: np.ndarray
    linux: np.ndarray


def awkward():
    ints = [np.arange(2, dtype=x) for x in ("i8", "u1", "i2", "u8")]
    return Awkward(*ints[:2], Q.zeros((2, 3)), *ints[2:], np.zeros((0, 2), bool), np.array(True))


def tést(this: Awkward, scratch, result, new, pair):
    """`${danger}` */ </script>"""
    if result == 3:
        raise ValueError('a "quote", a \\, ??/ %s, μ and a\nline')
    this.default[1, 2] += new.y
    scratch[0] = pair[1] * 2**40
    return this.θ[1] > 0, new * 2, pair[0] + pair[0], scratch + 1


def awkward_export():
    export = fx.Export("x")
    export.add(tést, awkward(), np.arange(2), 0, fx.Vec2(Q(1), 2), (FLAGGING(0), np.uint32(1)))
    export.add(toy.step, toy.new_toy(), toy.inputs_of(0))
    return export


def test_users_text_stays_text_and_the_header_works_from_cpp(tmp_path):
    require(shutil.which("g++"), "g++")
    awkward_export().write(tmp_path)
    (tmp_path / "main.cpp").write_text(
        """#include <cstdio>
        #include "x.h"
        static x_Awkward state;
        static uint64_t scratch[X_SCRATCH / 8];
        int main() {
            int64_t cells[X_TEST_SCRATCH_2_LEN] = {};
            const x_Vec2 vector = {0, 7};
            const x_test_pair pair = {0, 1};
            x_test_result result;
            for (int n = 2; n < 4; n++)
                std::puts(x_error(x_test(&state, cells, n, &vector, &pair, &result, scratch)));
            int sum = state.default_[1][2] + state.theta[0] + state.int_[1];
            std::printf("%d %d", sum, int(result._1.y));
        }"""
    )
    output("gcc", *WARNINGS.split(), "-c", "x.c", cwd=tmp_path)
    output("g++", *WARNINGS.split()[1:], "main.cpp", "x.o", cwd=tmp_path)
    message = 'ValueError: a "quote", a \\, ??/ %s, μ and a\nline (test_files.py, line '
    printed = output("./a.out", cwd=tmp_path)
    assert (printed.startswith(f"no error\n{message}"), printed.endswith("\n7 14")) == (True, True)
    header = (tmp_path / "x.h").read_text("utf-8")
    assert "int x_step(x_Toy *state, const int64_t *inputs, void *scratch);" in header
    assert ("/* default, Q16.16 */" in header, "/* 速度 */" in header) == (True, True)
    symbols = {tuple(x.split()[-2:]) for x in output("nm", "x.o", cwd=tmp_path).splitlines()}
    assert {x for x in symbols if x[0] not in "TtRr"} <= {
        ("U", f"mem{x}") for x in ("set", "cpy", "move")
    }


SAME_TEXT = """
import gc, hashlib, os, sys
sys.path.insert(0, os.environ["ROOT"])
gc.set_threshold(int(os.environ["PYTHONHASHSEED"]))
from examples.skirmish.exported import skirmish
skirmish.write(".")
print(hashlib.sha256(open("skirmish.c", "rb").read() + open("skirmish.h", "rb").read()).hexdigest())
"""


def test_one_source_gives_one_text(python):
    root = str(Path(__file__).parents[2])
    first = python(SAME_TEXT, ROOT=root, PYTHONHASHSEED="0")
    assert python(SAME_TEXT, ROOT=root, PYTHONHASHSEED="200", NUMBA_CPU_NAME="generic") == first


def test_the_command(tmp_path, monkeypatch, capsys):
    (tmp_path / "shipped.py").write_text(
        "import fxjit as fx\ne = fx.Export('lib')\ne.add(lambda x: x, 1, name='f')"
    )
    (tmp_path / "floating.py").write_text(
        "import fxjit as fx\ne = fx.Export('lib')\ne.add(lambda x: x / 2, 1, name='f')"
    )
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    for target, words in ("floating:e", "floating.py, line 3"), ("shipped:fx", "not an fx.Export"):
        assert main(["export", target, "-o", "a/b"]) == 2
        (line,) = capsys.readouterr().err.splitlines()
        assert (words in line, (tmp_path / "a").exists()) == (True, False)
    assert main(["export", "shipped:e", "-o", "a/b"]) == 0
    assert sorted(x.name for x in (tmp_path / "a/b").iterdir()) == ["lib.c", "lib.h"]


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    require(shutil.which("node") and find_spec("ziglang"), "Node.js and ziglang")
    awkward_export().write(folder := tmp_path_factory.mktemp("wasm"), wasm=True)
    sim.save(folder / "awkward.fxr", awkward())
    toy.record(folder / "toy.fxr")

    def run(source):
        (folder / "main.mjs").write_text(
            f"""import {{ readFileSync as read }} from "node:fs";
            import {{ load }} from "./x.mjs";
            import {{ Predictor, Spectator }} from {json.dumps(FOLLOW.as_uri())};
            const x = await load(), found = [];
            const plain = (_, y) =>
              typeof y === "bigint" ? String(y) : ArrayBuffer.isView(y) ? [...y] : y;
            const note = (...more) => found.push(...more.map((y) => JSON.stringify(y, plain)));
            const failure = (run) => {{ try {{ run(); }} catch (e) {{ return e.message; }} }};
            {source}
            console.log(`[${{found}}]`);""",
            "utf-8",
        )
        return json.loads(output("node", "main.mjs", cwd=folder))

    run.folder = folder
    return run


def test_javascript_calls(node):
    found = node(
        """const state = x.Awkward.load(read("awkward.fxr")), before = state.copy();
        const { fields } = state, cells = [0, 5n];
        const call = (...more) => x["tést"](state, cells, ...more);
        x.hash(new Uint8Array(9e6));
        note(call(0, { x: 1, y: -2 }, [16, 2 ** 20]), x.overflowed, cells);
        note(fields.default, fields["θ"], state.checksum(), before.checksum(), state.save());
        note(call(0, [0, 0], [100, 0])[2], x.overflowed);
        note(failure(() => call(3n, [0, 0], [0, 0])), failure(() => call(0.5, [0, 0], [0, 0])));
        note(failure(() => call(0, [2 ** 31, 0], [0, 0])), failure(() => x.step(state, [0, 0])));
        before.free();
        note(failure(() => x.Toy.load(read("awkward.fxr"))), failure(() => before.copy()));
        const bytes = (n) => Uint8Array.from({ length: n }, (_, k) => k * n);
        note(Array.from({ length: 1100 }, (_, n) => x.hash(bytes(n), 7n ** BigInt(n % 23))));"""
    )
    (state := awkward()).default[1, 2] = Q.from_raw(-2)
    result = [True, {"x": 2, "y": -4}, 32, [str(2**60 + 1), "6"]]
    assert found[:5] == [result, False, [str(2**60), "5"], [0, 0, 0, 0, 0, -2], [0, 1]]
    sums = [str(sim.checksum(x)) for x in (state, awkward())]
    assert found[5:10] == [*sums, list(sim.dumps(state)), 127, True]
    causes = (
        "μ and a\nline",
        "raw integer",
        "cannot hold",
        "must be a Toy",
        "fields are not",
        "freed",
    )
    assert [cause in x for cause, x in zip(causes, found[10:16], strict=True)] == [True] * 6
    inputs = ((bytes(k * n % 256 for k in range(n)), 7 ** (n % 23)) for n in range(1100))
    assert found[16] == [str(xxhash.xxh3_64_intdigest(*x)) for x in inputs]


def test_javascript_follows_a_stream_and_predicts(node):
    states = toy.record(node.folder / "wide.fxr", inputs_of=lambda n: toy.inputs_of(n // 4))
    toy.record(node.folder / "faulty.fxr", step=toy.faulty_step)
    found = node(
        """const bytes = read("wide.fxr"), watcher = () => new Spectator(x, x.Toy, x.step);
        const spectator = watcher(), predictor = new Predictor(spectator, 0, 2, 1);
        for (const byte of bytes) {
          spectator.receive(Uint8Array.of(byte));
          predictor.confirm();
          while (predictor.state && predictor.tick < Math.min(spectator.tick + 3, 12))
            predictor.advance([Math.floor(predictor.tick / 4)]);
        }
        note(spectator.finished, spectator.state.checksum(), predictor.state.checksum());
        const play = (bytes) => failure(() => {
          const own = watcher();
          for (own.receive(bytes); own.advance(); );
        });
        const flipped = [...bytes.keys()].map((n) => play(bytes.map((y, k) => y ^ (k === n))));
        note(predictor.rollbacks, play(read("faulty.fxr")));
        note([...new Set(flipped.map((y) => y.split(/[:,]/)[0]))]);"""
    )
    last = str(sim.checksum(states[-1]))
    assert found[:5] == [True, last, last, 3, "desync at tick 7, in position"]
    assert sorted(found[5]) == ["damaged", "not a fxjit replay"]


def test_javascript_waits_out_an_error_in_a_predicted_tick(node):
    states = toy.record(node.folder / "errors.fxr", inputs_of=lambda n: np.array([[n], [n // 2]]))
    found = node(
        """const bytes = read("errors.fxr"), shown = new Set();
        const fussy = (isWrong) => (state, inputs) => {
          x.step(state, inputs);
          if (isWrong(...inputs)) throw new Error("overflow");
        };
        // These guesses fail in a new tick, and when earlier ones are run again.
        for (const isWrong of [(a, b) => a / 2n - b > 1n, (a, b) => b === 1n && a > 3n]) {
          const spectator = new Spectator(x, x.Toy, fussy(isWrong));
          const predictor = new Predictor(spectator, 0, 2, 1), refused = new Set();
          for (const byte of bytes) {
            spectator.receive(Uint8Array.of(byte));
            predictor.confirm();
            while (predictor.state && predictor.tick < Math.min(spectator.tick + 4, 12)) {
              const hasRun = predictor.advance([predictor.tick]);
              shown.add(predictor.state.fields.score[0] - predictor.tick);
              if (!hasRun && refused.add(predictor.tick)) break;
            }
          }
          note([...refused], predictor.state.checksum());
        }
        const spectator = new Spectator(x, x.Toy, fussy((a) => a === 5n));
        const predictor = new Predictor(spectator, 0, 2, 1);
        spectator.receive(bytes);
        note([...shown], [0, 1].map(() => failure(() => predictor.confirm())), spectator.tick);"""
    )
    last = str(sim.checksum(states[-1]))
    assert found == [[4, 6, 8, 10], last, [6], last, [0], ["overflow"] * 2, 5]


def test_javascript_lengths_and_overlaps(tmp_path):
    require(shutil.which("node") and find_spec("ziglang"), "Node.js and ziglang")

    def bump(state, more):
        more[0] += state.score[0] + 1

    def triangle(n):
        total = 0
        for i in range(n):  # which the C compiler turns into a product of 65 bits
            total += i
        return total

    export, state = fx.Export("x"), toy.new_toy()
    export.add(bump, state, state.score.copy())
    export.add(lambda a, b: (a * b).sum(), np.arange(4), np.arange(4), name="dot", sized=("a", "b"))
    export.add(triangle, 0)
    export.write(tmp_path, wasm=True)
    sim.save(tmp_path / "toy.fxr", state)
    program = """import { readFileSync } from "node:fs";
        import { load } from "./x.mjs";
        const x = await load(), state = x.Toy.load(readFileSync("toy.fxr")), v = [3, 4];
        console.log(`${x.dot(v, v)} ${x.dot([], [])} ${x.triangle(1000)}`);
        for (const run of [() => x.bump(state, state.fields.score), () => x.dot(Array(5), v)])
          try { run(); } catch (error) { console.log(error.message); }"""
    results, shared, long = output(
        "node", "--input-type=module", input=program, cwd=tmp_path
    ).splitlines()
    assert (results, "state and more share memory" in shared, "up to 4" in long) == (
        "25 0 499500",
        True,
        True,
    )
    assert 'new URL("./x.wasm", import.meta.url)' in (tmp_path / "x.mjs").read_text("utf-8")
