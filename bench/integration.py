"""The spring ensemble, 65,536 bodies for 500 steps, and users' own loops. Times are a body-step."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from threading import Thread
from typing import Any

import numpy as np
from numba import njit

import fxjit as fx
from bench.harness import Contender, Race, Row, peak_bytes
from bench.loops import modular
from bench.native import c_function

Q = fx.Q16_16
BODIES, STEPS = 65_536, 500
K, DT, GRAVITY, BOUNCE = Q(10), Q("1/64"), Q("-9.81"), Q("0.8")


def rows() -> Iterator[Row]:
    p, v = _bodies(BODIES)
    yield from _against_c(p, v)
    yield _branching(p, v)
    yield from _scaling(p, v)
    yield from _users_loops(p, v)
    yield _overhead()
    yield _second_start()


def _bodies(count: int) -> tuple[fx.FixedArray, fx.FixedArray]:
    p, v = np.random.default_rng(1).integers(-65536, 65536, (2, count), np.int32)
    return Q.from_raw(p), Q.from_raw(v)


def _ours(accel: Callable[..., Any], p: Any, v: Any, threads: int = 1) -> Contender:
    dt, k = p.format(DT), p.format(K)
    return lambda: fx.integrate(accel, p, v, dt, STEPS, (k,), threads=threads)


def _on_copies(loop: Callable[..., None] | None, p: Any, v: Any, *args: Any) -> Contender | None:
    def run() -> tuple[Any, Any]:
        state = p.copy(), v.copy()
        loop(*state, *args)  # type: ignore[misc]
        return state

    return loop and run


def _numpy(p: Any, v: Any) -> None:
    scratch, narrow = np.empty(len(p), np.int64), np.empty_like(p)

    def times(a: Any, b: int) -> Any:
        np.multiply(a, b, out=scratch, dtype=np.int64)
        return np.right_shift(scratch, 16, out=narrow, casting="unsafe")

    for _ in range(STEPS):
        v += times(np.negative(times(p, K.raw), out=narrow), DT.raw)
        p += times(v, DT.raw)


def _against_c(p: Any, v: Any) -> Iterator[Row]:
    def c(name: str) -> Contender | None:
        return _on_copies(c_function("spring.c", name), p.raw, v.raw, BODIES, STEPS, K.raw, DT.raw)

    race = Race(
        {
            "forces.spring": _ours(fx.forces.spring, p, v),
            "modular": _ours(fx.forces.spring, modular(Q)(p), modular(Q)(v)),
            "C, intrinsics": c("spring_intrinsics"),
            "your own accel": _ours(lambda p, v, k: -(k * p), p, v),
            "C, plain loop": c("spring_plain"),
            "NumPy": _on_copies(_numpy, p.raw, v.raw),
        },
        BODIES * STEPS,
    )
    yield race.row("integrate, a modular spring", "modular", "C, intrinsics", ("at most", 1.1))
    for ours in "forces.spring", "your own accel":
        row = partial(race.row, f"integrate, {ours}", ours)
        yield row("C, intrinsics", ("at most", 1.5))
        yield row("C, plain loop")
        yield row("NumPy")


@njit
def _times(a: Any, b: Any) -> Any:
    return np.int32((np.int64(a) * np.int64(b)) >> 16)


def _branching(p: Any, v: Any) -> Row:
    def accel(p: Any, v: Any, k: Any) -> Any:
        if p < 0:
            return -(k * p) - v
        return -(k * p)

    @njit
    def by_hand(p: Any, v: Any, k: Any, dt: Any, steps: int) -> None:
        for _ in range(steps):
            for i in range(len(p)):
                a = -_times(k, p[i]) - v[i] if p[i] < 0 else -_times(k, p[i])
                v[i] += _times(np.int32(a), dt)
                p[i] += _times(v[i], dt)

    hand = _on_copies(by_hand, p.raw, v.raw, np.int32(K.raw), np.int32(DT.raw), STEPS)
    race = Race({"fxjit": _ours(accel, p, v), "Numba by hand": hand}, BODIES * STEPS)
    return race.row("integrate, an accel that branches", "fxjit", "Numba by hand", ("at least", 1))


def _scaling(p: Any, v: Any) -> Iterator[Row]:
    one, two = (_ours(fx.forces.spring, p, v, threads) for threads in (1, 2))
    intrinsics = c_function("spring.c", "spring_intrinsics")

    def c_on_two_threads(p: Any, v: Any) -> None:
        halves = [
            (*x, BODIES // 2, STEPS, K.raw, DT.raw)
            for x in zip(np.split(p, 2), np.split(v, 2), strict=True)
        ]
        helper = Thread(target=intrinsics, args=halves[0])
        helper.start()
        intrinsics(*halves[1])  # type: ignore[misc]
        helper.join()

    # A virtual machine's two cores can be two hyperthreads, and then C gains nothing either.
    control = _on_copies(intrinsics and c_on_two_threads, p.raw, v.raw)
    race = Race({"two": two, "one thread": one, "C, two threads": control}, BODIES * STEPS)
    yield race.row("integrate, two threads", "two", "one thread", ("at least", 1.7))
    yield race.row("integrate, two threads", "two", "C, two threads")
    many = _ours(fx.forces.spring, *_bodies(10 * BODIES))
    items = {"many": 10 * BODIES * STEPS, "65,536 bodies": BODIES * STEPS}
    race = Race({"many": many, "65,536 bodies": one}, items, same_bits=False)
    title = "integrate, 655,360 bodies"
    yield race.row(title, "many", "65,536 bodies", ("at most", 1.2))
    outputs = 10 * (p.raw.nbytes + v.raw.nbytes)
    yield Row(title, "its outputs", ("at most", 1.1), peak_bytes(many) / outputs, measure="memory")


def _users_loops(p: Any, v: Any) -> Iterator[Row]:
    """In a modular format, as raw ints are."""
    M = modular(Q)
    p, v, pull = M(p), M(v), M(GRAVITY)
    gravity, bounce = np.int32(GRAVITY.raw), np.int32(BOUNCE.raw)

    @njit
    def fall(y: Any, v: Any, dt: Any, steps: int) -> None:
        for _ in range(steps):
            for i in range(len(y)):
                v[i] += pull * dt
                y[i] += v[i] * dt
                if y[i] < 0:
                    y[i], v[i] = -y[i], -v[i] * M("0.8")

    @njit
    def raw_fall(y: Any, v: Any, dt: Any, steps: int) -> None:
        for _ in range(steps):
            for i in range(len(y)):
                v[i] += _times(gravity, dt)
                y[i] += _times(v[i], dt)
                if y[i] < 0:
                    y[i], v[i] = -y[i], _times(np.int32(-v[i]), bounce)

    @njit
    def drift(p: Any, v: Any, dt: Any, steps: int) -> None:
        for _ in range(steps):
            for i in range(len(p)):
                p[i] += v[i] * dt

    @njit
    def raw_drift(p: Any, v: Any, dt: Any, steps: int) -> None:
        for _ in range(steps):
            for i in range(len(p)):
                p[i] += _times(v[i], dt)

    steps = 100
    for title, ours, raw in ("bouncing", fall, raw_fall), ("p += v * dt", drift, raw_drift):
        contenders = {
            "fxjit": _on_copies(ours, p, v, M(DT), steps),
            "raw int32": _on_copies(raw, p.raw, v.raw, np.int32(DT.raw), steps),
        }
        race = Race(contenders, BODIES * steps)
        yield race.row(f"your @njit loop, {title}", "fxjit", "raw int32", ("at most", 1.1))


def _overhead() -> Row:
    p, v = _bodies(64)
    race = Race({"fxjit": lambda: fx.integrate(fx.forces.spring, p, v, DT, 1, (K,))}, 1)
    microseconds = race.nanoseconds("fxjit") / 1000
    return Row("integrate, 64 bodies, 1 step", "1 µs", ("at most", 25), microseconds)


def _second_start() -> Row:
    count_compiles = (
        "from numba.core import event; from fxjit._cli import main\n"
        "with event.install_recorder('numba:compile') as seen: main(['spring'])\n"
        "print(len(seen.buffer) // 2)"
    )
    for _ in range(2):
        output = subprocess.check_output([sys.executable, "-c", count_compiles])
    compiles = int(output.split()[-1])
    return Row(
        "a second fxjit spring", "one function", ("at most", 0), compiles, measure="compiles"
    )
