"""`accuracy`, against the same source run on `Fraction`s and floats."""

import json
import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np
import pytest
from numba.core.errors import TypingError

import fxjit as fx
from fxjit._cli import main
from fxjit.testing import accuracy
from tests.passes.test_jit_errors import at

Q = fx.Q16_16


def exactly(x):
    raws = np.array(x.raw, object)
    return raws * Fraction(1, 2**x.format.frac_bits)


def biquad(c, state, signal, out):
    for n in range(len(signal)):
        y = c[0] * signal[n] + state[0]
        state[0] = c[1] * signal[n] - c[3] * y + state[1]
        state[1] = (c[2] * signal[n] - c[4] * y) / 3
        out[n] = max(y, -y / 2)
    return state.sum() / 7, 5


@pytest.mark.parametrize("F", [fx.Format(3, 13), fx.Format(32, 32, rounding="half_even")], ids=str)
def test_against_fractions(F):
    noise = F.from_float(np.random.default_rng(0).uniform(-1, 1, 60))
    args = F.array(["0.1", "0.2", "0.1", "-1.1", "0.9"]), F.zeros(2), noise, F.zeros(60)
    report = accuracy(biquad, *args)
    assert not args[3].raw.any() and report.diverged is None
    ideal = [exactly(x) for x in args]
    pairs = {"result[0]": (biquad(*args)[0], biquad(*ideal)[0])}
    pairs |= {"state": (args[1], ideal[1]), "out": (args[3], ideal[3])}
    assert list(report.outputs) == list(pairs)
    for name, (actual, wanted) in pairs.items():
        errors = np.ravel((exactly(actual) - wanted) * 2**F.frac_bits).astype(float)
        found, steps = report.outputs[name], np.ravel(wanted * 2**F.frac_bits).astype(float)
        assert found.ideal == pytest.approx(np.array(wanted, float), rel=1e-13)
        assert (found.worst, found.mean) == pytest.approx((max(errors, key=abs), errors.mean()))
        assert found.snr == pytest.approx(10 * math.log10(steps @ steps / (errors @ errors)))


def two_errors(x):
    small = x / 3
    large = x / 7
    return small + 100 * large + x * 2


def test_each_lines_share():
    report, first = accuracy(two_errors, Q.ulp), two_errors.__code__.co_firstlineno
    small, large = 1 / 3, 100 / 7  # as both quotients round to 0
    shares = [1 - (x / (small + large)) ** 2 for x in (small, large)]
    assert [(x.line - first, x.share) for x in report.lines] == [
        (2, pytest.approx(shares[0])),
        (1, pytest.approx(shares[1])),
    ]
    assert "large = x / 7" in repr(report)


@fx.struct
class Body:
    at: fx.Vec2 = fx.Vec2(Q(3), 1)
    mass: fx.Fixed = Q(2)


class World(NamedTuple):
    bodies: fx.List
    rng: fx.Rng


TURNS = Q.array(["0.1", "0.7"])


def helper(angle):
    return Q.full(3, fx.sin(angle) / 3)


def everything(world, signal):
    for n, body in enumerate(world.bodies):
        body.at = body.at.normalized() * fx.exp(TURNS[n] / 3)
    world.rng.below(5)
    return (
        helper(TURNS[1] / 3),
        Q.rfft(signal / 3),
        Q.dot(signal / 3, signal),
        np.linalg.norm(signal / 7),
    )


def test_structs_helpers_functions_and_transforms():
    world, signal = World(fx.List(Body, 2), fx.Rng(1)), Q.array(np.arange(16))[::-2]
    world.bodies.append(Body())
    world.bodies.append(Body())
    outputs, x, turns = (
        accuracy(everything, world, signal).outputs,
        signal.to_float(),
        TURNS.to_float(),
    )
    wanted = {
        "result[0]": [math.sin(turns[1] / 3) / 3] * 3,
        "result[1]": np.fft.rfft(x / 3).view(float).reshape(-1, 2),
        "result[2]": x @ x / 3,
        "result[3]": np.linalg.norm(x / 7),
        "world.bodies.at": np.outer(np.exp(turns / 3), [3, 1]) / math.sqrt(10),
    }
    assert list(outputs) == list(wanted)
    for name, ideal in wanted.items():
        assert outputs[name].ideal == pytest.approx(np.array(ideal), abs=1e-12), name


def test_saturation_and_wrapping_stay():
    S, M = (fx.Format(4, 4, overflow=x) for x in ("saturate", "modular"))
    outputs = accuracy(lambda a, b: (a * a / 3, b * b / 3), S(5), M(5)).outputs
    assert [float(x.ideal) for x in outputs.values()] == pytest.approx([7.9375 / 3, -7 / 3])


def counts_thirds(total, rounds):
    for n in range(rounds):
        if n % 3:
            total += Q(n % 2) / 3
        if total > Q("4999.95"):  # 15,000 thirds are, unless each is rounded down
            return total
    return total


def test_the_first_branch_that_goes_another_way():
    assert accuracy(counts_thirds, Q(0), 40_000).diverged is None
    diverged = accuracy(counts_thirds, Q(0), 50_000).diverged
    assert str(diverged.line) in at(counts_thirds, "if total > ")


def test_what_it_refuses():
    with pytest.raises(OverflowError):
        accuracy(lambda x: x * x, Q(200))
    with pytest.raises(TypingError, match="floats"):
        accuracy(lambda x: x.to_float(), Q(1))


def test_the_command(tmp_path, monkeypatch, capsys):
    (tmp_path / "thirds.py").write_text(
        "import fxjit as fx\nX = fx.Q16_16.array([1, 2])\ndef run():\n    return X / 3\n"
    )
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    assert main(["accuracy", "thirds:run", "--json", "--plot", "a.png"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert found["outputs"]["result"]["worst"] == pytest.approx(-2 / 3)
    assert (found["lines"][0]["line"], (tmp_path / "a.png").exists()) == (4, True)
