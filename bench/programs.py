"""Six loops as users write them, in one source for fixed point and for float64."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numba import njit

Decorator = Callable[[Any], Any]

ORBIT_STEPS = 64


class Program(NamedTuple):
    function: Callable[..., None]  # changes its arguments in place
    arguments: Callable[[], list[Any]]  # new ones, with the same numbers in every format
    items: int


def programs(Q: Any, maths: Any, jit: Decorator, size: int | None = None) -> dict[str, Program]:
    """`Q` is a format or `float`, and `maths` is `fxjit` or `math`. `size` is about how many items
    each has; by default, as many as stay in the cache."""
    ZERO, ONE, SOFTENING, DT = Q("0"), Q("1"), Q("0.25"), Q("0.015625")
    GRAVITY, RESTITUTION, FASTEST = Q("-9.81"), Q("0.8"), Q("20")
    PI, SHARPEST, COURANT = Q("3.14159265"), Q("0.05"), Q("0.25")

    @jit
    def nbody(position: Any, mass: Any, acceleration: Any) -> None:
        """Every body pulls on every other."""
        for i in range(len(mass)):
            ax, ay, az = ZERO, ZERO, ZERO
            for j in range(len(mass)):
                x = position[0, j] - position[0, i]
                y = position[1, j] - position[1, i]
                z = position[2, j] - position[2, i]
                squared = x * x + y * y + z * z + SOFTENING
                pull = mass[j] / (squared * maths.sqrt(squared))
                ax, ay, az = ax + x * pull, ay + y * pull, az + z * pull
            acceleration[0, i], acceleration[1, i], acceleration[2, i] = ax, ay, az

    @jit
    def particles(x: Any, y: Any, u: Any, v: Any) -> None:
        """They fall, keep to a top speed, and bounce."""
        for i in range(len(x)):
            v[i] += GRAVITY * DT
            speed = maths.sqrt(u[i] * u[i] + v[i] * v[i])
            if speed > FASTEST:
                u[i], v[i] = u[i] * FASTEST / speed, v[i] * FASTEST / speed
            x[i] += u[i] * DT
            y[i] += v[i] * DT
            if y[i] < 0:
                y[i] = -y[i]
                v[i] = -v[i] * RESTITUTION

    @njit
    def within_half_a_turn(angle: Any) -> Any:
        if angle < -PI:
            return angle + 2 * PI
        if angle > PI:
            return angle - 2 * PI
        return angle

    @jit
    def steer(position: Any, heading: Any, target: Any) -> None:
        """Units turn toward their targets, and move on."""
        for i in range(len(heading)):
            bearing = maths.atan2(target[i, 1] - position[i, 1], target[i, 0] - position[i, 0])
            turn = min(max(within_half_a_turn(bearing - heading[i]), -SHARPEST), SHARPEST)
            heading[i] = within_half_a_turn(heading[i] + turn)
            position[i, 0] += DT * maths.cos(heading[i])
            position[i, 1] += DT * maths.sin(heading[i])

    @jit
    def wave(now: Any, other: Any) -> None:
        """`other` has the last step's heights, and gets the next one's."""
        rows, columns = now.shape
        for i in range(1, rows - 1):
            for j in range(1, columns - 1):
                neighbours = now[i - 1, j] + now[i + 1, j] + now[i, j - 1] + now[i, j + 1]
                other[i, j] = 2 * now[i, j] - other[i, j] + COURANT * (neighbours - 4 * now[i, j])

    @jit
    def cloth(position: Any, springs: Any, force: Any) -> None:
        """Each spring adds to the force on both of its ends."""
        for n in range(len(springs)):
            a, b = springs[n, 0], springs[n, 1]
            x, y = position[b, 0] - position[a, 0], position[b, 1] - position[a, 1]
            length = maths.sqrt(x * x + y * y)
            if length > 0:
                strain = (length - ONE) / length
                force[a, 0] += x * strain
                force[a, 1] += y * strain
                force[b, 0] -= x * strain
                force[b, 1] -= y * strain

    @jit
    def orbits(xs: Any, ys: Any, us: Any, vs: Any) -> None:
        """Each body takes many steps around a fixed sun."""
        for i in range(len(xs)):
            x, y, u, v = xs[i], ys[i], us[i], vs[i]
            for _ in range(ORBIT_STEPS):
                squared = x * x + y * y + SOFTENING
                pull = 4 / (squared * maths.sqrt(squared))
                u, v = u - x * pull * DT, v - y * pull * DT
                x, y = x + u * DT, y + v * DT
            xs[i], ys[i], us[i], vs[i] = x, y, u, v

    drawn = partial(drawn_for, Q)
    n = size or 16_384
    bodies, planets = (
        (max(round(size**0.5) // 32 * 32, 8), max(size // ORBIT_STEPS, 8)) if size else (512, 4096)
    )
    side, knots = round((size or 65_536) ** 0.5) + 2, round((n / 2) ** 0.5) + 1
    grid = np.arange(knots * knots).reshape(knots, knots)
    pairs = (grid[:, :-1], grid[:, 1:]), (grid[:-1], grid[1:])
    springs = np.concatenate([np.stack(pair, -1).reshape(-1, 2) for pair in pairs])
    sheet = grid.size, 2
    return {
        "nbody": Program(
            nbody, drawn(((3, bodies), -6, 6), (bodies, 1, 4), ((3, bodies), 0, 0)), bodies**2
        ),
        "particles": Program(
            particles, drawn((n, -50, 50), (n, 0, 2), (n, -20, 20), (n, -20, 20)), n
        ),
        "steer": Program(steer, drawn(((n, 2), -50, 50), (n, -3, 3), ((n, 2), -50, 50)), n),
        "wave": Program(wave, drawn(*[((side, side), -1, 1)] * 2), (side - 2) ** 2),
        "cloth": Program(cloth, drawn((sheet, -3, 3), springs, (sheet, 0, 0)), len(springs)),
        "orbits": Program(
            orbits,
            drawn((planets, 3, 5), (planets, -1, 1), (planets, 0, 0), (planets, 0.8, 1.2)),
            planets * ORBIT_STEPS,
        ),
    }


def drawn_for(Q: Any, *arrays: Any) -> Callable[[], list[Any]]:
    return partial(_drawn, getattr(Q, "from_float", np.copy), arrays)


def _drawn(load: Callable[[Any], Any], arrays: Sequence[Any]) -> list[Any]:
    """Each is an ndarray, or a shape with the ends of a range."""
    chance = np.random.default_rng(10)
    return [
        x.copy()
        if isinstance(x, np.ndarray)
        else load(np.floor(chance.uniform(x[1], x[2], x[0]) * 2**16) / 2**16)
        for x in arrays
    ]
