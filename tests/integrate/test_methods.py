"""Leapfrog, `time` and `every`."""

import numpy as np
import pytest

import fxjit as fx
import fxref
from fxjit._integrate import plans
from tests.integrate.test_integrate import spying
from tests.support import has_lanes, plain, random_array, twin

Q = fx.Q16_16
SYMMETRIC = fx.Format(16, 16, rounding="half_even")


def driven(p, v, t, k):
    return fx.sin(t) - k * p


def pendulum(p, v):
    return -fx.sin(p)


@pytest.mark.parametrize("method", ["euler", "leapfrog"])
def test_time_and_frames_against_the_oracle(method, monkeypatch):
    F, loops = SYMMETRIC, []
    monkeypatch.setattr(plans, "_compiled", spying(plans._compiled, loops))
    p, v, dt, t0, k = random_array(F, 70, bits=18), F.zeros(70), F.from_raw(1027), F("0.3"), F(3)

    def apply(name, *raws):
        return fxref.evaluate(name, twin(F), *map(twin(F).value, raws)).raw

    def accel(p, v, t):
        return apply("sub", apply("sin", t), apply("mul", k.raw, p))

    # Enough steps for several slices, whose ends fall between frames.
    ps, vs = fx.integrate(driven, p, v, dt, 91, (k,), method=method, time=t0, every=13)
    assert ps.shape == vs.shape == (8, 70)
    for frame, i in (0, 0), (1, 69), (4, 33), (7, 0), (7, 69):
        wanted = fxref.integrate(
            accel, twin(F), p[i].raw, 0, dt.raw, 13 * frame, method=method, time=t0.raw
        )
        assert (ps[frame, i].raw, vs[frame, i].raw) == wanted
    assert has_lanes(loops[0])


def test_frames_of_vectors_and_of_one_body():
    def pull(p, v):
        return -p

    p, v, dt = random_array(Q, (40, 3), bits=18), random_array(Q, (40, 3), 1, bits=18), Q("0.01")
    ps, vs = fx.integrate(pull, p, v, dt, 6, every=2, method="leapfrog")
    assert plain([ps[2], vs[2]]) == plain(fx.integrate(pull, p, v, dt, 4, method="leapfrog"))
    one = fx.integrate(pull, fx.Vec3.at(p, 7), fx.Vec3.at(v, 7), dt, 6, every=2, method="leapfrog")
    assert plain(one) == plain([ps[:, 7], vs[:, 7]])
    assert plain(fx.integrate(pull, Q(1), Q(2), dt, 0, every=5)) == plain(
        [Q.array([1]), Q.array([2])]
    )


def test_a_million_leapfrog_steps_run_backwards_to_the_first_bits_which_floats_do_not():
    F, steps = SYMMETRIC, 1_000_000
    start, dt = (F.linspace(0, 3, 8), F.linspace("0.1", 1, 8)), F("0.013")
    there = fx.integrate(pendulum, *start, dt, steps, method="leapfrog")
    assert not np.any(there[0] == start[0])
    assert plain(fx.integrate(pendulum, *there, -dt, steps, method="leapfrog")) == plain(start)

    p, v = 3.0, 1.0
    for h in 0.0065, -0.0065:
        for _ in range(1000):
            p += v * h
            v -= np.sin(p) * (2 * h)
            p += v * h
    assert (p, v) != (3.0, 1.0)


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"every": 3}, ValueError, "3 does not divide 10"),
        ({"every": 0}, ValueError, "every must be 1 or more"),
        ({"method": "rk4"}, ValueError, "'euler' or 'leapfrog'"),
        ({"time": 0.5}, TypeError, "time must be a value"),
        ({"time": fx.Q32_32(0)}, TypeError, "cannot mix"),
        ({"time": 0}, TypeError, "accel gets p, v, t"),
    ],
)
def test_bad_options(options, error, words):
    with pytest.raises(error, match=words):
        fx.integrate(pendulum, Q(0), Q(0), Q(1), 10, **options)
