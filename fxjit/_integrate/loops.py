"""The integration loop, in two shapes that give the same bits."""

from collections.abc import Callable
from typing import Any

from fxjit._integrate.bodies import body_of, local_tile, set_body
from fxjit._integrate.groups import load_lanes, store_lanes

Loop = Callable[..., None]

TILE = 256


def in_lanes(accel: Callable[..., Any], lanes: int) -> Loop:
    """Holds a group of bodies in vector registers through all the steps. It allows no branch."""

    def lanes_loop(p: Any, v: Any, dt: Any, args: Any, start: int, stop: int, steps: int) -> None:
        for first in range(start, stop, lanes):
            x, u = load_lanes((p, v), first, stop, lanes)
            extra = load_lanes(args, first, stop, lanes)
            for _ in range(steps):
                u = u + accel(x, u, *extra) * dt
                x = x + u * dt
            store_lanes((p, v), (x, u), first, stop)

    return lanes_loop


def in_tiles(accel: Callable[..., Any]) -> Loop:
    """Takes a tile of bodies through all the steps in L1 cache, and lets LLVM vectorise that."""

    def tiles_loop(p: Any, v: Any, dt: Any, args: Any, start: int, stop: int, steps: int) -> None:
        tile = local_tile(p, TILE), local_tile(v, TILE)
        for first in range(start, stop, TILE):
            count = min(TILE, stop - first)
            for i in range(count):
                set_body(tile, i, body_of((p, v), first + i))
            for _ in range(steps):
                for i in range(count):
                    x, u = body_of(tile, i)
                    u = u + accel(x, u, *body_of(args, first + i)) * dt
                    set_body(tile, i, (x + u * dt, u))
            for i in range(count):
                set_body((p, v), first + i, body_of(tile, i))

    return tiles_loop
