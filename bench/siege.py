"""A whole game, to time a first call: raiders march on a keep, and four players build towers.

`define` takes a format and `fxjit`, or `float` and `math`, and a decorator. A player's inputs are
an order and a tile.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import njit

import fxjit

PLAYERS, RAIDERS, TOWERS, BOLTS, SIDE = 4, 2048, 256, 1024, 64
WAIT, BUILD, UPGRADE, SELL = range(4)
UNREACHED, KEEP = 9999, SIDE // 2
WAYS = (1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (-1, 1), (-1, -1), (1, -1)
PRICES = 20, 45, 100


class Raiders(NamedTuple):
    x: Any
    y: Any
    vx: Any
    vy: Any
    facing: Any
    health: Any
    chilled: Any


class Towers(NamedTuple):
    x: Any
    y: Any
    level: Any  # -1 where none stands
    owner: Any
    wait: Any
    aim: Any


class Bolts(NamedTuple):
    x: Any
    y: Any
    quarry: Any
    tower: Any
    count: Any


class World(NamedTuple):
    raiders: Raiders
    towers: Towers
    bolts: Bolts
    tiles: Any  # the tower on each, or -1
    distance: Any  # from the keep
    gold: Any
    clock: Any
    rng: Any


def new_world(Q: Any) -> World:
    def values(count: int, length: int) -> list[Any]:
        return [(np if Q is float else Q).zeros(length) for _ in range(count)]

    def ints(count: int, shape: Any, value: int = 0) -> list[Any]:
        return [np.full(shape, value, np.int32) for _ in range(count)]

    return World(
        Raiders(*values(5, RAIDERS), *ints(2, RAIDERS)),
        Towers(*values(2, TOWERS), *ints(4, TOWERS, -1)),
        Bolts(*values(2, BOLTS), *ints(2, BOLTS), *ints(1, 1)),
        *ints(2, (SIDE, SIDE), -1),
        *ints(1, PLAYERS, 500),
        *ints(1, 1),
        *[fxjit.Rng(7)],
    )


def define(Q: Any, fx: Any, jit: Callable[[Any], Any]) -> Any:
    if Q is float:
        PI, length = math.pi, njit(inline="always")(lambda x, y: math.sqrt(x * x + y * y))
    else:
        PI, length = Q.pi, fx.hypot
    ZERO, HALF, DT, PACE, TURN, DRAG = map(Q, ["0", "0.5", "0.05", "0.6", "0.3", "0.8"])
    ROOM, FLIGHT, LAST = Q("0.6"), Q("0.9"), Q(SIDE) - Q("0.01")
    RANGES = Q("3"), Q("4.5"), Q("6")

    @jit
    def is_open(tiles: Any, x: Any, y: Any) -> Any:
        return 0 <= x < SIDE and 0 <= y < SIDE and tiles[y, x] < 0

    @jit
    def survey(tiles: Any, distance: Any) -> None:
        distance[:, :] = UNREACHED
        queue, head, tail = np.empty(SIDE * SIDE, np.int32), 0, 1
        queue[0], distance[KEEP, KEEP] = KEEP * SIDE + KEEP, 0
        while head < tail:
            y, x = divmod(queue[head], SIDE)
            head += 1
            for dx, dy in WAYS:
                if is_open(tiles, x + dx, y + dy) and distance[y + dy, x + dx] == UNREACHED:
                    distance[y + dy, x + dx] = distance[y, x] + 1
                    queue[tail] = (y + dy) * SIDE + x + dx
                    tail += 1

    @jit
    def build(w: Any, player: Any, x: Any, y: Any) -> Any:
        towers = w.towers
        for t in range(TOWERS):
            if towers.level[t] < 0:
                towers.x[t], towers.y[t] = Q(x) + HALF, Q(y) + HALF
                towers.level[t], towers.owner[t], towers.wait[t] = 0, player, 0
                w.tiles[y, x] = t
                return PRICES[0]
        return 0

    @jit
    def obey(w: Any, inputs: Any) -> None:
        towers, is_changed = w.towers, w.clock[0] == 0
        for player in range(PLAYERS):
            order, x, y = inputs[player, 0], inputs[player, 1] % SIDE, inputs[player, 2] % SIDE
            t = w.tiles[y, x]
            if order == BUILD and t < 0 and w.gold[player] >= PRICES[0] and x != KEEP:
                w.gold[player] -= build(w, player, x, y)
                is_changed = True
            elif order in (UPGRADE, SELL) and t >= 0 and towers.owner[t] == player:
                if order == SELL:
                    w.gold[player] += PRICES[towers.level[t]] // 2
                    towers.level[t] = w.tiles[y, x] = -1
                    is_changed = True
                elif towers.level[t] < 2 and w.gold[player] >= PRICES[towers.level[t] + 1]:
                    towers.level[t] += 1
                    w.gold[player] -= PRICES[towers.level[t]]
        if is_changed:
            survey(w.tiles, w.distance)

    @jit
    def muster(w: Any) -> None:
        r = w.raiders
        for i in np.flatnonzero(r.health <= 0)[:16]:
            along, edge = Q(w.rng.below(SIDE * 8)) / 8, LAST if w.rng.below(2) else ZERO
            r.x[i], r.y[i] = (along, edge) if i & 1 else (edge, along)
            r.vx[i] = r.vy[i] = r.facing[i] = ZERO
            r.health[i], r.chilled[i] = 40 + w.clock[0] // 50, 0

    @jit
    def by_row(r: Any) -> Any:
        """The living, sorted by their row of tiles, and where each row begins."""
        rows, starts = np.empty(RAIDERS, np.int32), np.zeros(SIDE + 2, np.int32)
        for i in range(RAIDERS):
            rows[i] = int(r.y[i]) if r.health[i] > 0 else SIDE
        for row in rows:
            starts[row + 1] += 1
        for n in range(SIDE):
            starts[n + 1] += starts[n]
        order, places = np.empty(RAIDERS, np.int32), starts.copy()
        for i in range(RAIDERS):
            order[places[rows[i]]] = i
            places[rows[i]] += 1
        return order, starts, r.x[order], r.y[order]

    @jit
    def near(starts: Any, y: Any, reach: Any) -> Any:
        return starts[max(int(y - reach), 0)], starts[min(int(y + reach), SIDE - 1) + 1]

    @jit
    def jostle(r: Any, order: Any, starts: Any, xs: Any, ys: Any) -> None:
        for k in range(starts[SIDE]):
            first, last = near(starts, ys[k], ROOM)
            across = down = ZERO
            for j in range(first, last):
                dx, dy = xs[k] - xs[j], ys[k] - ys[j]
                gap = length(dx, dy)
                if ZERO < gap < ROOM:
                    across += dx * (ROOM - gap) / gap
                    down += dy * (ROOM - gap) / gap
            r.vx[order[k]] += across
            r.vy[order[k]] += down

    @jit
    def downhill(distance: Any, x: Any, y: Any) -> Any:
        best, lowest = 0, UNREACHED
        for n, (dx, dy) in enumerate(WAYS):
            if 0 <= x + dx < SIDE and 0 <= y + dy < SIDE and distance[y + dy, x + dx] < lowest:
                best, lowest = n, distance[y + dy, x + dx]
        return best

    @jit
    def face(r: Any, distance: Any) -> None:
        ways = np.empty(RAIDERS, np.int8)
        for i in range(RAIDERS):
            ways[i] = downhill(distance, int(r.x[i]), int(r.y[i]))
        for i in range(RAIDERS):
            if r.health[i] > 0:
                dx, dy = WAYS[ways[i]]
                error = (fx.atan2(Q(dy), Q(dx)) - r.facing[i] + PI) % (PI * 2) - PI
                r.facing[i] = (r.facing[i] + min(max(error, -TURN), TURN)) % (PI * 2)
                pace = PACE * HALF if r.chilled[i] > 0 else PACE
                r.vx[i] += fx.cos(r.facing[i]) * pace
                r.vy[i] += fx.sin(r.facing[i]) * pace

    @jit
    def march(r: Any, tiles: Any) -> None:
        for i in range(RAIDERS):
            x = min(max(r.x[i] + r.vx[i] * DT, ZERO), LAST)
            y = min(max(r.y[i] + r.vy[i] * DT, ZERO), LAST)
            if tiles[int(y), int(x)] < 0:
                r.x[i], r.y[i] = x, y
            r.vx[i] *= DRAG
            r.vy[i] *= DRAG
            r.chilled[i] = max(r.chilled[i] - 1, 0)

    @jit
    def aim(towers: Any, order: Any, starts: Any, xs: Any, ys: Any) -> None:
        for t in np.flatnonzero(towers.level >= 0):
            reach = RANGES[towers.level[t]]
            first, last = near(starts, towers.y[t], reach)
            nearest, least = -1, reach * reach
            for j in range(first, last):
                dx, dy = xs[j] - towers.x[t], ys[j] - towers.y[t]
                if dx * dx + dy * dy < least:
                    nearest, least = j, dx * dx + dy * dy
            towers.aim[t] = order[nearest] if nearest >= 0 else -1

    @jit
    def shoot(towers: Any, bolts: Any, rng: Any) -> None:
        for t in range(TOWERS):
            towers.wait[t] -= 1
            is_ready = towers.level[t] >= 0 and towers.wait[t] < 0 and towers.aim[t] >= 0
            if is_ready and bolts.count[0] < BOLTS:
                b = bolts.count[0]
                bolts.x[b], bolts.y[b] = towers.x[t], towers.y[t]
                bolts.quarry[b], bolts.tower[b], bolts.count[0] = towers.aim[t], t, b + 1
                towers.wait[t] = 6 - towers.level[t] + rng.below(3)

    @jit
    def strike(w: Any, b: Any) -> None:
        r, i, t = w.raiders, w.bolts.quarry[b], w.bolts.tower[b]
        if r.health[i] > 0:
            r.health[i] -= 15 + 10 * w.towers.level[t]
            r.chilled[i] = 10
            w.gold[w.towers.owner[t]] += r.health[i] <= 0

    @jit
    def fly(w: Any) -> None:
        r, bolts, kept = w.raiders, w.bolts, 0
        has_hit = np.zeros(bolts.count[0], np.bool_)
        for b in range(len(has_hit)):
            dx, dy = r.x[bolts.quarry[b]] - bolts.x[b], r.y[bolts.quarry[b]] - bolts.y[b]
            gap = length(dx, dy)
            if gap <= FLIGHT:
                has_hit[b] = True
            else:
                bolts.x[b] += dx * FLIGHT / gap
                bolts.y[b] += dy * FLIGHT / gap
        for b in range(len(has_hit)):
            if has_hit[b]:
                strike(w, b)
            else:
                bolts.x[kept], bolts.y[kept] = bolts.x[b], bolts.y[b]
                bolts.quarry[kept], bolts.tower[kept] = bolts.quarry[b], bolts.tower[b]
                kept += 1
        bolts.count[0] = kept

    @jit
    def plunder(w: Any) -> None:
        r, arrived = w.raiders, 0
        for i in range(RAIDERS):
            if r.health[i] > 0 and int(r.x[i]) == KEEP and int(r.y[i]) == KEEP:
                r.health[i] = 0
                arrived += 1
        w.gold[w.gold.argmax()] -= arrived

    @jit
    def step(w: Any, inputs: Any) -> None:
        obey(w, inputs)
        muster(w)
        order, starts, xs, ys = by_row(w.raiders)
        jostle(w.raiders, order, starts, xs, ys)
        aim(w.towers, order, starts, xs, ys)
        face(w.raiders, w.distance)
        march(w.raiders, w.tiles)
        shoot(w.towers, w.bolts, w.rng)
        fly(w)
        plunder(w)
        w.clock[0] += 1

    return step
