"""`prove`. Worst cases come from impulse responses in floats, and failures from runs in Python."""

import json
import random
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import strategies as st
from numba import njit

import fxjit as fx
from bench import controllers, filters
from fuzz import user_kernels
from fuzz.targets import proofs
from fxjit._analysis.prove import analysing, trials
from fxjit._cli import main
from fxjit._cli.kernels import argument_from
from fxjit.testing import arrays, check_kernel, profile, prove, values
from tests import shooter

Q, SAMPLE, R = fx.Q16_16, fx.Q1_15, fx.Format(6, 26)


def overflows(run):
    return any(x.overflowed for x in profile(run).lines)


def highest(proof):
    return float(max(x.high for x in proof.lines))


@pytest.fixture
def short_search(monkeypatch):
    monkeypatch.setattr(trials, "_FUEL", 10**7)


@pytest.mark.parametrize("name", sorted(user_kernels.PAIRS.keys() - {"newton_root"}))
def test_users_faults_fail_and_their_twins_are_safe(name):
    pair = user_kernels.PAIRS[name]
    arguments = [argument_from(x, user_kernels) for x in pair.args]
    assert prove(pair.sound, *arguments).verdict == "safe"
    proof = prove(pair.faulty, *arguments)
    assert (proof.verdict, [x.verdict for x in proof.lines].count("fails")) == ("fails", 1)
    assert overflows(lambda: pair.faulty(*proof.counterexample))


GUARDED = {
    "a test": lambda x, y: x * x if abs(x / 2) < 50 else y,
    "two tests": lambda x, y: x * y if -100 < x < 100 and 0 <= y <= 300 else x,
    "a divisor": lambda x, y: Q(0) / y if y != 0 else x,
    "an order": lambda x, y: Q.ulp / (y - x) if 0 <= x < y else x,
    "clamps": lambda x, y: fx.clamp(x, -9, 9) * min(max(y, Q(-9)), Q(9)),
    "a remainder": lambda x, y: (x % 100) ** 2,
    "functions": lambda x, y: fx.exp(fx.sin(x) * 10) + fx.sqrt(fx.atan2(x, y) + 4),
    "a direction": lambda x, y: fx.Vec2(x, y).normalized() * 32000,
    "a length": lambda x, y: x * y if fx.hypot(x / 2, y / 2) < 50 else x,
    "an index": lambda x, y: filters.SECTIONS[int(x) & 3, int(y) % 3],
}


@pytest.mark.parametrize("name", GUARDED)
def test_what_bounds_a_value(name):
    assert prove(GUARDED[name], values(Q), values(Q)).verdict == "safe"


@pytest.mark.parametrize(
    ("kernel", "error"),
    [
        (lambda x, n: Q(0) / (x - 3), ZeroDivisionError),
        (lambda x, n: 7 // (n - 2), ZeroDivisionError),
        (lambda x, n: fx.log(x), ValueError),
        (lambda x, n: filters.SECTIONS[n, 0], IndexError),
        (lambda x, n: Q(n * 10_000), OverflowError),
    ],
)
def test_errors(kernel, error):
    proof = prove(kernel, values(Q, 0, 9), st.integers(0, 4))
    assert (proof.verdict, error.__name__ in str(proof)) == ("fails", True)
    with pytest.raises(error):
        kernel(*proof.counterexample)


def test_an_assert_fails_on_the_worst_input():
    def check(xs, limit):
        assert Q.dot(weights, xs) < limit

    weights = filters.taps(64)
    worst = np.abs(weights.to_float()).sum()
    for share, verdict in (0.999, "fails"), (1.001, "safe"):
        proof = prove(check, arrays(Q, 64, -1, 1), Q.from_float(worst * share))
        assert (proof.verdict, proof.lines[0].line) == (verdict, check.__code__.co_firstlineno + 1)


def test_a_narrow_int_wraps_without_a_finding_and_allowed_formats_overflow():
    def kernel(counts, n, x):
        counts[0] = np.int8(n)
        return Q(counts[0]) * 200, x + x

    F = fx.Format(4, 4, overflow="saturate")
    arguments = np.zeros(1, np.int8), st.integers(0, 10**6), values(F)
    assert prove(kernel, *arguments).verdict == "fails"
    proof = prove(kernel, *arguments, allow_overflow=[F])
    assert (proof.verdict, proof.lines[0].low, proof.lines[0].high) == ("safe", -25600, 25400)


def test_a_transform_is_tight_and_check_kernel_finds_its_square_wave():
    fft, turns = filters.fft(64), np.fft.fft(np.eye(64))
    gain = (abs(turns.real) + abs(turns.imag)).mean(1).max()
    assert 1 <= highest(prove(fft, *[arrays(SAMPLE, 64, "-0.5", "0.5")] * 2)) / (gain / 2) < 1.005
    with pytest.raises(AssertionError, match="overflows"):
        check_kernel(fft, *[arrays(SAMPLE, 64, "-0.85", "0.85")] * 2, effort=0.01)


def resonate(past, x):
    y = R("0.55") * x + R("1.8") * past[0] - R("0.95") * past[1]
    past[0], past[1] = y, past[0]


def resonate_all(xs):
    y1 = y2 = R(0)
    for x in xs:
        y1, y2 = R("0.55") * x + R("1.8") * y1 - R("0.95") * y2, y1


def test_a_resonator_is_tight_over_an_array_and_forever():
    response = [0, 0.55]
    for _ in range(2000):
        response.append(1.8 * response[-1] - 0.95 * response[-2])
    up, down = (sum(max(sign * x, 0) for x in response) for sign in (1, -1))
    for low, worst in ("-0.25", (up + down) / 4), (0, up / 4):
        for proof in (
            prove(resonate, R.zeros(2), values(R, low, "0.25"), forever=True),
            prove(resonate_all, arrays(R, 10**6, low, "0.25")),
        ):
            assert proof.verdict == "safe"
            assert 1 <= highest(proof) / (1.8 * worst) < 1.02  # that product is the largest
    past = R.zeros(2)
    calls = prove(resonate, past, values(R, "-0.5", "0.5"), forever=True).counterexample
    assert past.tolist() == [0, 0]
    assert not overflows(lambda: [resonate(past, *x) for x in calls[:-1]])
    assert overflows(lambda: resonate(past, *calls[-1]))
    assert prove(resonate_all, arrays(R, 10**5, "-0.5", "0.5")).verdict == "fails"
    with pytest.raises(AssertionError, match="overflows"):
        check_kernel(resonate_all, arrays(R, 200, "-0.5", "0.5"), effort=0.01)


def test_four_biquads_and_a_delay_line_are_tight_forever():
    signal = np.eye(1, 3000)[0]
    for gain, first, second in filters.SECTIONS.to_float():
        signal = np.convolve(signal, [gain, 2 * gain, gain])[:3000]
        for n in range(1, 3000):
            signal[n] += first * signal[n - 1] + second * signal[n - 2] * (n > 1)
    proof = prove(filters.biquads, Q.zeros((4, 2)), values(Q, -100, 100), forever=True)
    assert 1 <= proof.lines[1].high / (100 * abs(signal).sum()) < 1.02
    proof = prove(filters.fir(100), Q.zeros(100), values(Q, -100, 100), forever=True)
    assert 1 <= highest(proof) / (100 * abs(filters.taps(100).to_float()).sum()) < 1.001


@pytest.mark.parametrize(("most", "verdict"), [(250, "safe"), (280, "fails")])
def test_a_clamped_state_beside_a_linear_one(most, verdict):
    """The slope reaches 120 times the input, and the demand ten times more, and 50."""
    P = controllers.P
    proof = prove(controllers.pid, P.zeros(3), *[values(P, -most, most)] * 2, forever=True)
    assert proof.verdict == verdict


def test_a_state_that_grows_fails_and_one_that_may_is_named(monkeypatch):
    def integrate(state, x):
        state[0] += x / 16

    proof = prove(integrate, Q.zeros(1), values(Q, 0, 1), forever=True)
    assert (len(proof.counterexample), set(proof.counterexample)) == (2**19, {(Q(1),)})
    monkeypatch.setattr(trials, "_FUEL", 10**7)
    M, (attitude, drift, *_) = controllers.M, controllers.EXAMPLES[controllers.mahony]

    def attend(attitude, drift, rates, felt):
        controllers.mahony(attitude, drift, fx.Vec3(*rates), fx.Vec3(*felt))

    sensor = (values(M, -9, 9),) * 3
    proof = prove(attend, attitude, drift, sensor, sensor, forever=True)
    assert (proof.verdict, "`drift[0]` has no bound" in str(proof)) == ("unknown", True)


class Ring(NamedTuple):
    samples: fx.FixedArray
    place: np.ndarray
    rng: fx.Rng


def test_a_ring_buffer_and_random_numbers():
    def push(ring, sample):
        x, is_noisy = sample
        ring.samples[ring.place[0]] = x + ring.rng.uniform(Q(0), 2) * is_noisy
        ring.place[0] += 1
        if ring.place[0] == len(ring.samples):
            ring.place[0] = 0
        return ring.samples.sum()

    ring = Ring(Q.zeros(100), np.zeros(1, int), fx.Rng(1))
    proof = prove(push, ring, (values(Q, -8, 8), st.booleans()), forever=True)
    assert (proof.verdict, proof.lines[-1].low, round(proof.lines[-1].high)) == ("safe", -800, 1000)


def test_a_million_items_are_as_tight_as_a_few():
    def twice(x, v, out):
        filters_move(x, v)
        count = 0
        for i in range(len(x)):
            if v[i] > 0:
                out[count], count = x[i] * v[i], count + 1

    filters_move = njit(filters.move)
    for n in 5, 10**6:
        proof = prove(twice, arrays(Q, n, -1, 1), arrays(Q, n, -99, 99), Q.zeros(n))
        assert (proof.verdict, [x.high for x in proof.lines]) == ("safe", [198, 6, 30])
    assert (
        prove(twice, arrays(Q, n, -1, 1), arrays(Q, n, -99, 99), Q.zeros(n - 1)).verdict == "fails"
    )


def test_arrays_that_share_memory_do_so_in_the_proof():
    def kernel(a, b):
        a[1] = 200
        return b[0] * b[0]

    a = Q.zeros(3)
    assert [prove(kernel, a, x).verdict for x in (a[1:], a[2:], a.copy()[1:])] == [
        "fails",
        "safe",
        "safe",
    ]


def test_it_ends_on_a_kernel_that_does_not(short_search, monkeypatch):
    def spin(x):
        while True:
            x = x * 1 if x.raw & 1 else x + 0
            if x > 5:
                return x * x * x * x * x * x

    assert prove(spin, values(Q, 0, 5)).verdict == "safe"
    monkeypatch.setattr(analysing.Subject.analysed, "__defaults__", (True, None, 5, 0, None))
    proof = prove(spin, values(Q, 0, 5))
    assert (proof.verdict, "too much work" in str(proof)) == ("unknown", True)


@pytest.mark.parametrize(
    ("kernel", "strategy", "words"),
    [
        (lambda x: x.to_float(), values(Q), r"floats \(.*test_prove.py, line"),
        (lambda x: x, values(Q).map(abs), "cannot read.*map"),
        (lambda x: x, (1, st.floats()), "cannot read floats"),
        (lambda: 0, values(Q), "cannot take 1"),
    ],
)
def test_what_it_cannot_read(kernel, strategy, words):
    with pytest.raises(TypeError, match=words):
        prove(kernel, strategy)


def test_the_command(capsys):
    target = "fuzz.user_kernels:parabola"
    assert main(["prove", f"{target}.sound", "--arg", "0:32"]) == 0
    assert "safe: nothing can overflow" in capsys.readouterr().out
    assert main(["prove", f"{target}.faulty", "--arg", "0:32", "--json"]) == 1
    found = json.loads(capsys.readouterr().out)
    (t,) = map(float, found["counterexample"])
    assert (found["verdict"], t * (31.6 - t) * 132 >= 32768) == ("fails", True)
    assert main(["prove", f"{target}.sound"]) == 2


@pytest.mark.parametrize(
    "seed", [*range(60, 70), *(pytest.param(x, marks=pytest.mark.slow) for x in range(20))]
)
def test_no_run_leaves_a_proved_bound(seed):
    proofs.check(*proofs.draw(random.Random(seed).randbytes(8), (16, 16, "floor", "wrap", True)))


def test_structs():
    def fly(world, speed):
        world.shots.append(shooter.Shot(speed=speed))
        for shot in world.shots:
            shot.fly()
            shot.size = shot.life + 100

    def land(world, speed):
        fly(world, speed)
        world.shots.clear()

    world, speeds = shooter.World(), values(shooter.Q, -9, 9)
    assert [prove(x, world, speeds).verdict for x in (fly, land)] == ["safe", "safe"]
    assert prove(land, world, speeds, forever=True).verdict == "safe"
    proof = prove(fly, world, speeds, forever=True)
    assert (proof.verdict, len(proof.counterexample), world) == ("fails", 9, shooter.World())
    (worlds := shooter.batch()).append(shooter.played())
    worlds[3].shots[1].position += fx.Vec2(shooter.Q(32767), 0) - worlds[3].shots[1].position
    worlds[3].shots[1].speed = 4
    assert [prove(fly, worlds[n], speeds).verdict for n in (2, 3)] == ["safe", "fails"]
