import gc
import math
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import njit
from numba.core import event

import fxjit as fx
import fxref
from fxjit._integrate import plans
from fxjit.forces import damped_spring, spring
from tests.support import SAMPLE_FORMATS, has_lanes, random_array, twin, values

SHORT = fx.Format(1, 15, overflow="modular")
Q = fx.Format(16, 16, overflow="modular")  # since most products of random bits overflow
DT, K, C = Q("1/64"), Q(10), Q("0.3")


def by_definition(accel, p, v, dt, steps, args=()):
    """The contract's loop on Python values, body by body."""
    p, v = p.copy(), v.copy()
    for i in range(len(p)):
        own = [x[i] if np.ndim(x) else x for x in args]
        for _ in range(steps):
            v[i] = v[i] + getattr(accel, "py_func", accel)(p[i], v[i], *own) * dt
            p[i] = p[i] + v[i] * dt
    return p, v


def raws(state):
    return [x.raw.tolist() for x in state]


def bodies(count, F=Q):
    return random_array(F, count, seed=1, bits=18), random_array(F, count, seed=2, bits=18)


def test_the_contracts_spring():
    p, v = fx.integrate(spring, Q(0), Q(1), DT, 10_000, (K,))
    assert (p.raw, v.raw) == (-16573, -40505)


@pytest.mark.parametrize("count", [0, 1, 7, 8, 63, 64, 65, 300])
def test_any_number_of_bodies(count):
    p, v = bodies(count)
    for steps in 0, 1, 70:
        wanted = by_definition(damped_spring, p, v, DT, steps, (K, C))
        assert raws(fx.integrate(damped_spring, p, v, DT, steps, (K, C))) == raws(wanted)
    assert raws((p, v)) == raws(bodies(count))


@pytest.mark.parametrize("F", SAMPLE_FORMATS, ids=str)
@given(st.data(), st.integers(0, 4))
def test_every_policy_against_the_oracle(F, data, steps):
    p, v, dt, k, c = (data.draw(values(F)) for _ in range(5))
    oracle = twin(F)

    def apply(name, *operands):
        return fxref.evaluate(name, oracle, *map(oracle.value, operands)).raw

    def accel(p, v):
        return apply("sub", apply("neg", apply("mul", k.raw, p)), apply("mul", c.raw, v))

    def run(count):
        return fx.integrate(
            damped_spring, F.array([p] * count), F.array([v] * count), dt, steps, (k, c)
        )

    try:
        wanted = fxref.integrate(accel, oracle, p.raw, v.raw, dt.raw, steps)
    except OverflowError:
        with pytest.raises(OverflowError):
            run(70)
    else:
        for count in 3, 70:
            assert raws(run(count)) == [[raw] * count for raw in wanted]


@njit
def drag(v, c):
    return c * v * abs(v)


def branching(p, v, k, n):
    if p < 0:
        return -(k * p) * n - v
    return G


G = Q("-9.81")
ACCELS = {
    "constant": lambda p, v, k, n: G,
    "ints": lambda p, v, k, n: 2 * v / 3 - p * n + 1,
    "helper": njit(lambda p, v, k, n: spring(p, v, k) - drag(v, Q("0.1"))),
    "extremes": lambda p, v, k, n: fx.clamp(min(p, v), -1, k) - max(p, k, G) + fx.round(v),
    "division": lambda p, v, k, n: k / (abs(p) + 1) - v % 3 + fx.lerp(p, v, k) // 2,
    "mixed formats": lambda p, v, k, n: Q.mul(SHORT(v), k) - Q(fx.Q32_32(p) ** 2),
    "raw": lambda p, v, k, n: Q.from_raw(p.raw & 0xFFFF),
    "int arithmetic": lambda p, v, k, n: v * (n * 100 // 7) >> 9,
    "branching": branching,
    "a truth as a factor": lambda p, v, k, n: p * (n * 2) * (p < 0),
    "functions": lambda p, v, k, n: fx.pow(abs(v), fx.sin(p)),
    "a choice": lambda p, v, k, n: G if n > 0 else -p,
}


def spying(function, results):
    return lambda *args: results.append(function(*args)) or results[-1]


@pytest.mark.parametrize("name", ACCELS)
def test_a_users_accel(name, monkeypatch):
    loops = []
    monkeypatch.setattr(plans, "_compiled", spying(plans._compiled, loops))
    p, v = (x[::-2] for x in bodies(2 * 133))
    per_body = random_array(Q, (133, 2), bits=20)[:, 0], np.arange(-60, 73, dtype=np.int8)
    for args in (K, -3), per_body:
        widened = [x.astype(int) if isinstance(x, np.ndarray) else x for x in args]
        wanted = by_definition(ACCELS[name], p, v, DT, 5, widened)
        assert raws(fx.integrate(ACCELS[name], p, v, DT, 5, args)) == raws(wanted)
    assert [has_lanes(x) for x in loops] == [True, True]


@pytest.mark.parametrize("dtype", [bool, np.uint8, ">i4", np.int64, np.uint64])
def test_int_arguments_of_any_dtype(dtype):
    p, v = bodies(70)
    args = [(np.arange(70) * 3).astype(dtype)]
    assert raws(fx.integrate(spring, p, v, DT, 3, args)) == raws(
        by_definition(spring, p, v, DT, 3, args)
    )


@pytest.mark.parametrize("threads", [None, 1, 2, 7])
def test_threads_change_no_bit(threads):
    p, v = bodies(20_011)
    wanted = p, v
    for _ in range(500):
        speed = wanted[1] + spring(*wanted, K) * DT
        wanted = wanted[0] + speed * DT, speed
    assert raws(fx.integrate(spring, p, v, DT, 500, (K,), threads=threads)) == raws(wanted)


def test_several_callers_at_once():
    p, v = bodies(5000)

    def run(k):
        return raws(fx.integrate(lambda p, v, k: -(k * p) - v, p, v, DT, 2000, (k,)))

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(run, range(8))) == list(map(run, range(8)))


def until_the_wall(p, v, wall):
    if p >= wall:
        raise ValueError("hit the wall", wall.raw)
    return Q(0)


@pytest.mark.parametrize("threads", [1, 4])
@pytest.mark.parametrize(("count", "steps"), [(20, 100), (30_000, 3000)])
def test_the_error_is_the_lowest_failing_bodys(threads, count, steps):
    p, v, walls = Q.zeros(count), Q.zeros(count) + 1, Q.zeros(count) + 1000
    lowest = count // 2 + 1
    walls[lowest], walls[lowest + 1], walls[-1] = Q("1.5"), Q("0.5"), 0
    with pytest.raises(ValueError, match="hit the wall") as caught:
        fx.integrate(until_the_wall, p, v, DT, steps, (walls,), threads=threads)
    assert caught.value.args[1] == 98304
    assert caught.value.__notes__ == [f"while integrating body {lowest}"]
    assert raws((p, v)) == [[0] * count, [65536] * count]


def test_faults_in_lanes():
    F = fx.Format(16, 16, overflow="raise")
    p, masses = F.zeros(65), F.zeros(65) + 1

    def run():
        return fx.integrate(lambda p, v, m: 1 / m, p, p, F(1), 200, (masses,))

    assert run()[0].tolist() == [200 * 201 // 2] * 65  # and no padding lane divided by zero
    masses[30], masses[31] = F("0.1"), 0
    with pytest.raises(OverflowError):
        run()
    masses[29] = 0
    with pytest.raises(ZeroDivisionError, match="fixed-point divide by zero"):
        run()


def test_a_watch_sees_the_workers():
    F = fx.Format(16, 16, overflow="flag")
    p, v = F.zeros(10_001), F.zeros(10_001)
    for speed, overflows in (1, False), (1000, True):
        v[-1] = speed
        with fx.watch_overflow() as watch:
            fx.integrate(spring, p, v, F(1), 1000, (0,), threads=2)
        assert watch.overflowed is overflows


def test_an_error_leaks_no_array():
    walls = Q.zeros(100)
    reference = weakref.ref(walls.raw)
    with pytest.raises(ValueError, match="wall"):
        fx.integrate(until_the_wall, Q.zeros(100), Q.zeros(100), DT, 1, (walls,))
    del walls
    gc.collect()
    assert reference() is None


def test_a_closure_gets_its_own_values_and_compiles_once():
    def speed(push):
        return fx.integrate(lambda p, v: push, Q(0), Q(0), Q(1), 1)[1]

    assert [speed(Q(1)), speed(Q(2))] == [1, 2]
    with event.install_recorder("numba:compile") as compiles:
        assert speed(Q(1)) == 1
    assert not compiles.buffer


def test_an_accel_may_print(capsys):
    def accel(p, v):
        print(p, fx.Vec2(p, 0))
        return v

    fx.integrate(accel, Q.array(range(9)), Q.zeros(9), DT, 1)
    assert capsys.readouterr().out.splitlines() == [f"{n}.0 ({n}.0, 0.0)" for n in range(9)]


P = Q.zeros(9)


@pytest.mark.parametrize(
    ("changes", "error", "advice"),
    [
        ({"dt": 0.01}, TypeError, r'Q\("1/64"\)'),
        ({"p": np.zeros(9)}, TypeError, "from_float"),
        ({"v": fx.Q32_32.zeros(9)}, TypeError, "one format"),
        ({"v": Q.zeros(8)}, ValueError, r"\(9,\) and \(8,\)"),
        ({"v": Q(0)}, ValueError, r"\(9,\) and \(\)"),
        ({"steps": -1}, ValueError, "0 or more"),
        ({"steps": 1e3}, TypeError, "must be an int"),
        ({"threads": 0}, ValueError, "1 or more"),
        ({"args": K}, TypeError, r"args=\(x,\)"),
        ({"args": (10.0,)}, TypeError, r"args\[0\].*from_float"),
        ({"args": (Q.zeros(8),)}, ValueError, r"args\[0\] has shape \(8,\)"),
        ({"args": (fx.Q32_32(1),)}, TypeError, "cannot mix"),
        ({"args": ()}, TypeError, "'k'"),
        ({"accel": math.sin}, TypeError, "def or lambda"),
        ({"accel": lambda p, v, k: 0.5}, TypeError, "computes with floats"),
        ({"accel": lambda p, v, k: fx.Vec2(p, v)}, TypeError, "must return a Q16.16 .*value"),
        ({"accel": lambda p, v, k: 0}, TypeError, r"Q\(0\)"),
        ({"accel": lambda p, v, k: fx.Q32_32(p)}, TypeError, "not a Q32.32 value"),
        ({"accel": lambda p, v, k: p * 0.5}, TypeError, "from_float"),
    ],
)
def test_bad_input_says_what_to_change(changes, error, advice):
    call = {"accel": spring, "p": P, "v": P, "dt": DT, "steps": 1, "args": (K,)} | changes
    with pytest.raises(error, match=advice):
        fx.integrate(**call)


def test_ctrl_c_stops_a_run_that_would_take_days(python):
    program = """
        import os, signal, threading, time
        import fxjit as fx
        Q = fx.Q16_16
        for bodies, threads in (1, 1), (5000, 1), (5000, 3):
            p, v = Q.zeros(bodies), Q.zeros(bodies) + 1
            fx.integrate(fx.forces.spring, p, v, Q("1/64"), 1, (Q(10),))
            signal.signal(signal.SIGINT, signal.default_int_handler)
            threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
            try:
                fx.integrate(fx.forces.spring, p, v, Q("1/64"), 10**15, (Q(10),), threads=threads)
            except KeyboardInterrupt:
                time.sleep(0.1)
                print((p == 0).all() and (v == 1).all(), _thread._count())
    """
    assert python(program.replace("import os", "import _thread, os")).split() == ["True", "0"] * 3


def test_after_fork(python):
    program = """
        import multiprocessing
        import fxjit as fx
        Q = fx.Q16_16
        def run(_):
            p, v = Q.zeros(4096), Q.zeros(4096) + 1
            with fx.watch_overflow():
                p, v = fx.integrate(fx.forces.spring, p, v, Q("1/64"), 10_000, (Q(10),), threads=2)
            return p[-1]
        before = run(0)
        with multiprocessing.get_context("fork").Pool(2) as pool:
            print(*(x.raw for x in [before, *pool.map(run, range(2))]))
    """
    assert python(program) == "-16573 -16573 -16573"


def test_no_stale_cache(python, tmp_path):
    program = """
        from numba import njit
        import fxjit as fx
        from physics import PUSH, helper
        Q = fx.Q16_16
        @njit(cache=True)
        def accel(p, v):
            return helper(PUSH)
        accel(Q(0), Q(0))
        print(*(fx.integrate(accel, Q.zeros(n), Q.zeros(n), Q(1), 1)[1][0] for n in (1, 64)))
    """
    physics = "import numba, fxjit\nPUSH = fxjit.Q16_16({})\nhelper = numba.njit(lambda x: x * {})"
    for push, factor in (2, 3), (5, 7):
        (tmp_path / "physics.py").write_text(physics.format(push, factor))
        assert python(program) == f"{push * factor}.0 {push * factor}.0"
