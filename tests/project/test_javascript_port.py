import itertools
import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import fxjit as fx
from fxjit import q16
from tests.support import edge_raws, random_array

PORT = Path(__file__).parents[2] / "ports/q16.mjs"
PROGRAM = f"""
    import * as q from {json.dumps(PORT.as_uri())};
    import {{ readFileSync }} from "node:fs";
    const {{ pairs, floats }} = JSON.parse(readFileSync(0));
    const operations = [q.add, q.sub, q.mul, q.div];
    const sums = pairs.map((pair) => operations.map((f) => f(...pair.map(BigInt))));
    const spring = q.spring(0n, q.ONE, 10n * q.ONE, q.ONE / 64n, 10000);
    const results = [sums, floats.map(q.fromFloat), spring];
    console.log(JSON.stringify(results, (_, x) => (typeof x === "bigint" ? Number(x) : x)));
"""


@pytest.mark.skipif(shutil.which("node") is None, reason="needs Node.js")
def test_node_gives_the_same_bits():
    Q = fx.Q16_16
    pairs = [*itertools.product(edge_raws(Q), repeat=2), *random_array(Q, (2000, 2)).raw.tolist()]
    pairs = [pair for pair in pairs if pair[1]]
    floats = [0.49999999999999994 / 65536, -0.5 / 65536, 32768.0, 1e304]
    floats += np.random.default_rng(0).normal(0, 1e5, 1000).tolist()
    output = subprocess.check_output(
        ["node", "--input-type=module", "-e", PROGRAM],
        input=json.dumps({"pairs": pairs, "floats": floats}).encode(),
    )
    sums, loaded, spring = json.loads(output)
    assert sums == [[f(*pair) for f in (q16.add, q16.sub, q16.mul, q16.div)] for pair in pairs]
    assert loaded == list(map(q16.from_float, floats))
    ends = fx.integrate(fx.forces.spring, Q(0), Q(1), Q("1/64"), 10_000, (Q(10),))
    assert spring == [x.raw for x in ends] == [-16573, -40505]
