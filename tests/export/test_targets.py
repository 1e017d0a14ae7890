"""One source gives the same bits with every compiler, and on every target."""

import json
import random
import shutil
import sys
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
import xxhash

import fxjit as fx
from examples.skirmish import game
from fuzz.targets import exported
from fuzz.toolchains import TOOLCHAINS, Toolchain, build, loaded_with
from fxjit import _selftest, sim
from fxjit._ir import control
from fxjit._numba import rules
from fxjit._ops.functions import nearest
from fxjit._values.functions import FUNCTIONS
from tests import toy
from tests.export.conftest import output, require, toolchain
from tests.support import SAMPLE_FORMATS, edge_raws, expected, observed, random_array

ROOT, TICKS = Path(__file__).parents[2], 60
CHECKS = [x for x in _selftest.checks() if not x.startswith(("text", "integrate", "leapfrog"))]


def but_first(cases, count=1):
    return [
        x if n < count else pytest.param(x, marks=pytest.mark.slow) for n, x in enumerate(cases)
    ]


@pytest.fixture(scope="module")
def match(tmp_path_factory):
    """A folder with the export and a replay; the inputs; and each tick's state."""
    from examples.skirmish.exported import skirmish

    skirmish.write(folder := tmp_path_factory.mktemp("match"), wasm=bool(find_spec("ziglang")))
    inputs = np.stack([game.orders(n, 150 + TICKS) for n in range(game.PLAYERS)], 1)
    world, states = game.new_world(), []
    for rows in inputs[:150]:  # until they fight
        game.step(world, rows)
    with sim.Recorder(folder / "match.fxr", world, tick=150) as recorder:
        for rows in inputs[150:]:
            game.step(world, rows)
            recorder.record(rows)
            states.append(sim.copy(world))
    return folder, inputs[150:], states


@pytest.mark.parametrize("name", but_first(TOOLCHAINS))
def test_a_replays_checksums(match, name, tmp_path):
    folder, inputs, states = match
    sources = f"-I{folder}", str(folder / "skirmish.c"), str(Path(__file__).with_name("states.c"))
    command = build(toolchain(name), tmp_path, *sources)
    printed = output(*command, folder / "match.fxr", input=" ".join(map(str, inputs.flat)))
    rng = xxhash.xxh3_64_intdigest(states[-1].rng._raw, xxhash.xxh3_64_intdigest(b"rng:pcg32:2"))
    wanted = [*map(sim.checksum, states), xxhash.xxh3_64_intdigest(sim.dumps(states[-1])), rng]
    assert list(map(int, printed.split())) == wanted


def test_a_replays_checksums_in_web_assembly(match):
    require(shutil.which("node") and find_spec("ziglang"), "Node.js and ziglang")
    folder, inputs, states = match
    program = f"""import {{ readFileSync }} from "node:fs";
        import {{ load }} from "./skirmish.mjs";
        const game = await load(readFileSync("skirmish.wasm"));
        const world = game.World.load(readFileSync("match.fxr"));
        for (const rows of {json.dumps(inputs.tolist())})
            game.step(world, rows.flat()), console.log(`${{world.checksum()}}`);"""
    printed = output("node", "--input-type=module", input=program, cwd=folder)
    assert list(map(int, printed.split())) == list(map(sim.checksum, states))


@pytest.mark.parametrize("check", but_first(CHECKS, 3))
def test_the_self_tests_digests(check):
    """The toolchains take turns."""
    name = list(TOOLCHAINS)[CHECKS.index(check) % len(TOOLCHAINS)]
    with ExitStack() as stack:

        def make(function, *examples):
            (export := fx.Export("x")).add(function, *examples, name="f")
            return stack.enter_context(loaded_with(export, toolchain(name))).f

        ways = dict(_selftest.checks([(name, make)])[check]())
    assert _selftest.cases.digest(ways[name]) == json.loads(_selftest.DIGESTS.read_text())[check]


def forget_detours():
    for module in control, rules:
        module._recorded.cache_clear()


@pytest.mark.parametrize("n", but_first(range(len(SAMPLE_FORMATS))))
def test_the_accurate_paths(n, monkeypatch):
    """They seldom run, so here every input takes them."""
    right, Q, export = nearest.rarely, SAMPLE_FORMATS[n], fx.Export("x")
    forget_detours()
    monkeypatch.setattr(nearest, "rarely", lambda _, *rest, **named: right(1, *rest, **named))
    names = {x: FUNCTIONS[x] for x in ("sin", "tan", "acos", "atan2", "exp", "log", "pow", "hypot")}
    counts = {x: 2 if x in ("atan2", "pow", "hypot") else 1 for x in names}
    for name, function in names.items():
        export.add((lambda f: lambda xs: f(*xs))(function), (Q.ulp,) * counts[name], name=name)
    export._program()
    monkeypatch.undo()
    forget_detours()
    values = [
        *random_array(Q, 10),
        *random_array(Q, 10, bits=Q.frac_bits or 4),
        *map(Q.from_raw, edge_raws(Q)),
    ]
    with loaded_with(export, toolchain(list(TOOLCHAINS)[(n + 3) % len(TOOLCHAINS)])) as c:
        for name, count in counts.items():
            for xs in zip(values, values[3:] + values, strict=False):
                assert observed(getattr(c, name), xs[:count]) == expected(name, Q, *xs[:count]), (
                    name
                )


@pytest.mark.parametrize("seed", but_first(range(20), 3))
def test_random_programs(seed):
    exported.check(
        *exported.draw(random.Random(seed).randbytes(8), (16, 16, "floor", "wrap", True))
    )


@pytest.mark.slow
def test_load_survives_any_bytes(tmp_path):
    require(shutil.which("clang"), "clang")
    (export := fx.Export("x")).add(toy.step, toy.new_toy(), toy.inputs_of(0))
    export.write(tmp_path)
    (corpus := tmp_path / "corpus").mkdir()
    for n, metadata in enumerate([None, {"a": 1}, {"a": 12}]):
        sim.save(corpus / str(n), toy.new_toy(), metadata=metadata)
    fuzzer = Toolchain(
        "clang -O1 -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all -I."
    )
    command = build(fuzzer, tmp_path, "x.c", str(ROOT / "fuzz/load.c"))
    output(*command, "-runs=1000000", "-seed=1", corpus, cwd=tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("example", "tools"),
    [("csharp", ["mcs", "mono"]), ("cortex_m", ["arm-none-eabi-gcc", "qemu-system-arm"])],
)
def test_examples(example, tools):
    require(all(map(shutil.which, tools)), " and ".join(tools))
    output(sys.executable, "-m", f"examples.{example}", cwd=ROOT)
