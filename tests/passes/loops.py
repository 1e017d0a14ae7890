"""Loops as users write them, each with the arguments to try and the loops that must get lanes.

In a function's source, `# lanes` marks such a loop. Every other loop must get none.
"""

import enum
import math
from typing import NamedTuple

import numpy as np
from numba import njit, prange
from numba.extending import register_jitable

import fxjit as fx
from fxjit import Vec2, Vec3, q16

Q = fx.Format(16, 16, overflow="modular")  # since most products of random bits overflow
WIDE = fx.Q32_32
DT, HALF = Q("1/64"), Q("0.5")
UP = Vec2(Q(0), 1)
CURVE = Q.array([n * n for n in range(16)])
OFFSETS = ((0, 1), (1, 0), (0, -1), (-1, 0))

CASES = {}


class Kind(enum.IntEnum):
    STILL = 0
    MOVING = 1


class Units(NamedTuple):
    position: fx.FixedArray
    health: np.ndarray
    alive: np.ndarray
    speed: fx.Fixed


class Maker:
    def __init__(self, n, F=Q):
        self.n, self.F, self.chance = n, F, np.random.default_rng(n)

    def values(self, *shape, low=-4, high=4):
        return self.F.from_float(self.chance.uniform(low, high, shape or self.n), clamp=True)

    def ints(self, low, high, *shape, dtype=np.int64):
        return self.chance.integers(low, high, shape or self.n).astype(dtype)

    def units(self):
        return Units(
            self.values(self.n, 2),
            self.ints(0, 99, dtype=np.int16),
            self.ints(0, 2, dtype=bool),
            HALF,
        )


def case(arguments):
    def add(function):
        CASES[function.__name__] = function, arguments
        return function

    return add


@case(lambda m: (m.values(), m.values(), Q("1.5")))
def axpy(y, x, a):
    for i in range(len(y)):  # lanes
        y[i] += a * x[i]


@case(lambda m: (m.values(), m.values()))
def in_prange(y, x):
    for i in prange(len(y)):  # lanes
        y[i] = x[i] / (abs(y[i]) + 1)


@case(lambda m: (m.values(), m.values()))
def ring(out, a):
    n = len(a)
    for i in range(n):  # lanes
        out[i] = a[i - 1] - 2 * a[i] + a[(i + 1) % n]


@case(lambda m: (m.values(), m.values()))
def backwards_and_by_twos(a, b):
    for i in range(len(a) - 1, -1, -1):  # lanes
        a[i] = b[i] * i
    for i in range(0, len(a) - 1, 2):  # lanes
        b[i], b[i + 1] = b[i + 1], b[i]
    for i in range(-len(a), 0):  # lanes
        a[i] += b[i]
    for i in range(len(a) // 2):  # lanes
        a[i], a[len(a) - 1 - i] = a[len(a) - 1 - i], a[i]


@case(lambda m: (m.values(), m.values(), m.ints(0, 3)))
def over_items(a, b, counts):
    total, top = Q(0), 0
    for x in a:  # lanes
        total += x * x
    for i, (x, count) in enumerate(zip(a, counts)):  # lanes  # noqa: B905
        b[i] = x * count
    for i, count in enumerate(counts, 7):  # lanes
        top = max(top, i * count)
    return total, top


@case(lambda m: (m.values(m.n, 3), m.values()))
def over_rows(rows, out):
    for i, row in enumerate(rows):  # lanes
        x, y, z = row
        row[0] = y * z
        out[i] = x + row[0]


@case(lambda m: (m.values(low=-2, high=1), m.values(low=-1, high=1), m.ints(0, 1)))
def mandelbrot(re, im, counts):
    for i in range(len(re)):  # lanes
        x = y = Q(0)
        n = 0
        while n < 40 and x * x + y * y <= 4:
            x, y = x * x - y * y + re[i], 2 * x * y + im[i]
            n += 1
        counts[i] = n


@njit
def newton(x):
    guess = x + 1
    for _ in range(30):
        better = (guess + x / guess) / 2
        if better >= guess:
            return guess
        guess = better
    return Q(-1)


@njit
def soft(x, limit=3):
    if x < 0:
        return -newton(-x + 1)
    return min(newton(x + 1), Q(limit))


@register_jitable
def twice(x):
    return x + x


@njit(inline="always")
def halved(x):
    return x >> 1 if x > 0 else x


@case(lambda m: (m.values(),))
def helpers_of_helpers(a):
    for i in range(len(a)):  # lanes
        a[i] = twice(soft(a[i])) + halved(soft(limit=2, x=a[i])) + fx.forces.spring(a[i], a[i], 2)


@case(lambda m: (m.values(), m.values(), m.ints(0, 9)))
def break_and_continue(a, b, counts):
    for i in range(len(a)):  # lanes
        if a[i] < -3:
            continue
        for j in range(counts[i]):
            if j == 2:
                continue
            b[i] += a[i] * j
            if b[i] > 6:
                break
        else:
            b[i] = -b[i]


@case(lambda m: (m.values(), m.values(), Q("3.9")))
def search(a, b, limit):
    for i in range(len(a)):  # lanes
        b[i] = a[i] * 2
        if a[i] > limit:
            return i
        a[i] = 0
    return -1


@case(lambda m: (m.values(), m.ints(0, 256, dtype=np.uint8)))
def reductions(a, octets):
    total, low, high, count, mixed, seen, every = Q(1), Q.max, Q.min, 0, 0, False, True
    for i in range(len(a)):  # lanes
        total -= a[i] * a[i]
        low = min(low, a[i])
        if a[i] > high:
            high = a[i]
        if a[i] > 0:
            count += 1
        mixed ^= int(octets[i]) << (i & 7)
        seen |= a[i] > 3
        every = every and a[i] < Q("3.99")
    return total, low, high, count, mixed, seen, every


@case(lambda m: (fx.round(m.values(m.n, 2)),))
def nearest_and_last(points):
    best, first, far, last, hit, i = Q.max, -1, Q.min, -1, Q(0), -5
    for i in range(len(points)):  # lanes
        distance = Vec2.at(points, i).length()
        if distance < best:
            best, first = distance, i
        if distance >= far:
            far, last = distance, i
        if points[i, 0] == 1:
            hit = points[i, 1]
    return best, first, far, last, hit, i


@case(lambda m: (m.values(), m.values(2 * m.n)))
def counters(a, out):
    k, t = 0, Q(1)
    for i in range(len(a)):  # lanes
        out[k], out[k + 1] = a[i] * t, t
        k += 2
        t += DT
    return k, t


@case(lambda m: (m.values(m.n, 3), m.values(m.n, 3)))
def vectors(p, v):
    centre = Vec3(Q(0), 0, 0)
    for i in range(len(p)):  # lanes
        here, speed = Vec3.at(p, i), Vec3.at(v, i)
        if here.dot(speed) > 0:
            v[i] = speed - here.normalized().cross(speed) * DT
        p[i] = here + speed / 3
        centre += here
    return centre


@case(lambda m: (m.units(), m.ints(0, 2, dtype=np.int8)))
def a_state(units, kinds):
    for i in range(len(kinds)):  # lanes
        if units.alive[i] and kinds[i] == Kind.MOVING:
            units.position[i] = Vec2.at(units.position, i) + UP.rotated(Q(i % 5)) * units.speed
            units.health[i] -= 7
            units.alive[i] = units.health[i] > 0


@case(lambda m: (m.values(low=0, high=15), m.values(9, 9), m.ints(1, 8, m.n, 2, dtype=np.int32)))
def gathers(a, grid, cells):
    for i in range(len(a)):  # lanes
        n = int(a[i])
        a[i] = fx.lerp(CURVE[n], CURVE[n + 1], a[i] - n)
        for dx, dy in OFFSETS:
            a[i] += grid[cells[i, 0] + dx, cells[i, 1] + dy] * (HALF, DT)[n & 1]


@case(lambda m: (m.values(), m.values(8), m.ints(0, 1, 8)))
def scatter_adds(a, sums, counts):
    for i in range(len(a)):  # lanes
        cell = math.floor(a[i])
        sums[cell] += fx.sqrt(a[i] * a[i] + 1)
        counts[cell + 4] += 1


@case(lambda m: (m.values(m.n + 9), m.values(10), m.values()))
def fir(x, taps, out):
    for i in range(len(out)):  # lanes
        total = WIDE(0)
        for k in range(len(taps)):
            total += WIDE.mul(taps[k], x[i + k])
        out[i] = Q(total)


@case(lambda m: (m.values(5, 6), m.values(6, m.n), m.values(5, m.n)))
def matrix_product(a, b, out):
    for i in range(a.shape[0]):
        for k in range(a.shape[1]):
            for j in range(b.shape[1]):  # lanes
                out[i, j] += a[i, k] * b[k, j]


@case(lambda m: (m.values(), m.values()))
def into_one_element(a, force):
    for i in range(len(a)):
        for j in range(i + 1, len(a)):  # lanes
            push = (a[j] - a[i]) * DT
            force[i] += push
            force[j] -= push


@case(lambda m: (m.values(7, m.n, low=1, high=2),))
def down_the_columns(a):
    for i in range(a.shape[1]):  # lanes
        above = Q(1)
        for t in range(a.shape[0]):
            above = fx.sqrt(above) / a[t, i]
            a[t, i] = above


@case(lambda m: (m.values(6, m.n), m.values(6, m.n)))
def heat(u, new):
    for _ in range(3):
        for y in range(1, u.shape[0] - 1):
            for x in range(1, u.shape[1] - 1):  # lanes
                new[y, x] = (u[y - 1, x] + u[y + 1, x] + u[y, x - 1] + u[y, x + 1]) / 4
        u, new = new, u


@case(lambda m: (m.values(low=0.1, high=0.9), m.values()))
def every_function(a, b):
    for i in range(len(a)):  # lanes
        x, y = a[i], b[i]
        b[i] = fx.sin(y) + fx.cos(y) + fx.tan(y) + fx.asin(x) + fx.acos(x) + fx.atan(y)
        a[i] = fx.exp(y) + fx.exp2(y) + fx.log(x) + fx.log2(x) + fx.pow(x, y) + fx.atan2(y, x)
        a[i] += fx.hypot(x, y) + fx.floor(y) + fx.ceil(y) + fx.round(y) + np.sqrt(x) + y // x
        b[i] += y % x + (y << 2) + y**2 + round(y) + fx.clamp(y, -1, 1) + divmod(y, 3)[1] + (not y)


@case(lambda m: tuple(m.ints(-100, 100, dtype=x) for x in ("i8", "i4", "i1", "u1", "u4", "u8")))
def int_arithmetic(a, b, c, d, e, f):
    for i in range(len(a)):  # lanes
        f[i] = (f[i] * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(7) ^ f[i] // np.uint64(11)
        a[i] = (a[i] << 50) // (abs(b[i]) + 1) + a[i] % -7 + np.int8(b[i] * 9) + d[i] ** 2
        b[i] = q16.mul(b[i] << 12, c[i]) + ~c[i] - d[i] + max(c[i], d[i], 3) + (c[i] in (1, 2))
        c[i], d[i] = divmod(c[i] * 5, 3)
        e[i] = e[i] - d[i] + (e[i] < c[i]) + bool(d[i])


@case(lambda m: (m.values(), m.values()))
def heavy_recurrence(a, out):
    level = Q(0)
    for i in range(len(a)):  # lanes
        level = level * HALF + fx.sin(a[i]) / (fx.exp(a[i]) + 1)
        out[i] = level


@case(lambda m: (m.values(3 * m.n + 70), m.n))
def delay_lines(a, delay):
    for i in range(delay, len(a)):  # lanes
        a[i] += a[i - delay] / 3
    for i in range(64, len(a)):  # lanes
        a[i] -= a[i - 64] * a[i]


@case(lambda m: (m.values(2 * m.n), m.values(3 * m.n + 1), m.values(2 * m.n), m.values(4 * m.n)))
def interleaved(a, b, pairs, quads):
    for i in range(len(a) // 2):  # lanes
        pairs[2 * i] = a[2 * i] * b[3 * i + 3] - a[2 * i + 1] * b[3 * i + 1]
        pairs[2 * i + 1] += a[2 * i - 1] * b[3 * i]
        quads[4 * i + 2] = a[2 * i + 1] / 3


@case(lambda m: (m.values(), m.values(), m.ints(0, 9), m.values()))
def appends(x, y, which, found):
    count = 0
    for i in range(len(x)):  # lanes
        if x[i] > abs(y[i]):
            which[count], found[count] = i, fx.atan2(y[i], x[i])
            count += 1
    return count


@case(lambda m: (m.values(), m.values()))
def work_after_a_recurrence(a, out):
    level = Q(0)
    for i in range(len(a)):  # lanes
        level += (abs(a[i]) - level) >> 3
        if level > 3:
            break
        out[i] = fx.sin(a[i] / (level + 1))
    return level
