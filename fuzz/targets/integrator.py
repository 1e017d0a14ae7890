"""`fx.integrate` on the damped spring, with one odd body among still ones."""

from dataclasses import replace
from typing import Any

import numpy as np

import fxjit as fx
import fxref
from fuzz.targets.common import Case, Layout, both, draw_raws

SECONDS_A_FORMAT = 6.0


def draw(data: bytes, layout: Layout) -> Case:
    data = data.ljust(3, b"\0")
    bodies = data[1] % 140 + 1
    return (
        layout,
        data[0] % 6,
        bodies,
        data[2] % bodies,
        *["leapfrog"][data[0] & 64 :],
    ), draw_raws(data[3:], [layout] * 5)


def check(what: tuple[Any, ...], raws: list[int]) -> None:
    layout, steps, bodies, odd_one, *named = what
    method: Any = named[0] if named else "euler"
    Q, twin = both(layout)
    p, v, dt, k, c = map(Q.from_raw, raws)

    def in_python() -> tuple[int, int]:
        x, u, h = p, v, dt / 2 if method == "leapfrog" else dt
        for _ in range(steps):
            x = x + u * h if method == "leapfrog" else x
            u = u + fx.forces.damped_spring(x, u, k, c) * dt
            x = x + u * h
        return x.raw, u.raw

    def compiled() -> tuple[int, int]:
        start = Q.zeros((2, bodies))
        start[:, odd_one] = [p, v]
        moved = fx.integrate(
            fx.forces.damped_spring, start[0], start[1], dt, steps, (k, c), method=method
        )
        ends = np.stack([x.raw for x in moved])
        assert not np.delete(ends, odd_one, axis=1).any(), "a still body moved"
        return int(ends[0, odd_one]), int(ends[1, odd_one])

    def apply(name: str, *operands: int) -> int:
        return fxref.evaluate(name, twin, *map(twin.value, operands)).raw

    def accel(x: int, u: int) -> int:
        return apply("sub", apply("neg", apply("mul", k.raw, x)), apply("mul", c.raw, u))

    oracle, _ = _verdict(
        lambda: fxref.integrate(accel, twin, p.raw, v.raw, dt.raw, steps, method=method)
    )
    twin = replace(twin, overflow="raise")  # which raises just when `flag` would flag
    overflows = (
        _verdict(lambda: fxref.integrate(accel, twin, p.raw, v.raw, dt.raw, steps, method=method))[
            0
        ]
        is OverflowError
    )
    wanted = oracle, overflows and Q.overflow == "flag"
    python, machine = _verdict(in_python), _verdict(compiled)
    assert wanted == python == machine, f"oracle={wanted} {python=} compiled={machine}"


def _verdict(run: Any) -> tuple[Any, bool]:
    try:
        with fx.watch_overflow() as watch:
            return run(), watch.overflowed
    except OverflowError:
        return OverflowError, False
