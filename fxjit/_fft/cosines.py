"""The contract's cosines, each the nearest multiple of 2^-126, and the floats made from them.

A quarter wave comes from repeated turns by one step, at 188 bits. The 2^17 turns of the longest
lose under 20 of those, and no cosine of its angles lies that near to a tie: a test checks them all.
"""

from collections.abc import Sequence
from contextvars import Context
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from fxjit._fft.memory import WORD, Grid, Stored, constant_grid, natively, new_grid
from fxjit._fft.native import calling
from fxjit._fft.native.numbers import LANES
from fxjit._ir import Int, Table, assume, minimum, negate_if, select, wrap
from fxjit._ir.function import HostCall
from fxjit._ir.recording import active
from fxjit._ir.structure import State, repeat
from fxjit._ops.functions import series

BITS = 126
FEWEST_LEVELS, MOST_LEVELS = 4, 20  # of a table: its whole turn has 2^levels steps

_FINE = 188
_LINE = 8  # nodes, of the cache
_kept: dict[int, Any] = {}  # what `calling.tables` points to


class Cosines(NamedTuple):
    """A quarter wave, in two rows: the upper bits, and the lower 64."""

    grid: Grid
    levels: Int

    def at(self, step: Int, levels: Int, bits: int = BITS) -> Int:
        """cos(2π × step / 2^levels), cut to so many fraction bits."""
        turn = 1 << self.levels
        place = step << assume(self.levels - levels, 0, MOST_LEVELS) & turn - 1
        place = minimum(place, turn - place)
        is_negative = place > turn >> 2
        place = select(is_negative, (turn >> 1) - place, place)
        whole = assume(self.grid[0, place], 0, 1 << BITS - 64) << 64
        whole |= self.grid[1, place] & 2**64 - 1 if bits > BITS - 64 else 0
        return negate_if(is_negative, whole >> BITS - bits)


@cache
def _steps() -> Table:
    angles = (series.pi(_FINE + 1) >> levels for levels in range(MOST_LEVELS + 1))
    return Table([series.sin_cos(x, _FINE) for x in angles])


def computed(levels: Int) -> Cosines:
    quarter, (step_sin, step_cos) = 1 << levels >> 2, _steps()[levels]
    grid, most = new_grid(2, quarter + 1), 2 << _FINE

    def turn(n: Int, sin: Int, cos: Int) -> Sequence[Int]:
        for place, x in (n, cos), (quarter - n, sin):
            nearest = (x >> _FINE - BITS - 1) + 1 >> 1
            grid[0, place], grid[1, place] = nearest >> 64, wrap(nearest, 64)
        turned = sin * step_cos + cos * step_sin, cos * step_cos - sin * step_sin
        return [assume(x >> _FINE, -most, most) for x in turned]

    repeat((quarter >> 1) + 1, turn, State(0, -most, most), State(1 << _FINE, -most, most))
    return Cosines(grid, levels)


@cache
def on_ints(levels: int) -> Cosines:
    return Context().run(computed, levels)  # where nothing is being recorded


def constant(levels: int) -> Cosines:
    cells, columns = on_ints(levels).grid, range((1 << levels >> 2) + 1)
    return Cosines(
        constant_grid([[cells[x, n] for n in columns] for x in (0, 1)], np.int64), levels
    )


def of_this_process(levels: Int) -> tuple[Cosines, Int]:
    """Made once, by Python; and the address of the floats that `_fft/native` takes."""
    (address,) = natively("tables", calling.find_tables, 1, levels)
    active().add(HostCall(address == 0, _prepare, (levels,), active().line))
    (address,), columns = natively("tables", calling.find_tables, 1, levels), _columns(levels)
    grid = Stored.at(address, WORD, (2, columns))
    return Cosines(grid, levels), wrap(address + 2 * WORD.size * columns, 64)


def _columns(levels: Any) -> Any:
    return (1 << levels >> 2) + _LINE


def _prepare(levels: int) -> None:
    cells: Any = Context().run(computed, levels).grid  # where nothing is being recorded
    exact, quarter = np.zeros((2, _columns(levels)), np.int64), 1 << levels >> 2
    exact[:, : quarter + 1] = [[cells[row, n] for n in range(quarter + 1)] for row in (0, 1)]
    # Each conversion is exact, so the FPU's mode has no say.
    upper, lower = exact[0, : quarter + 1], (exact[1, : quarter + 1] >> 20) & (1 << 44) - 1
    nearest = upper + 256 >> 9
    wave = np.stack([nearest * 2.0**-53, ((upper - (nearest << 9) << 44) + lower) * 2.0**-106])
    wave = np.concatenate([wave[:, :-1], -wave[:, :0:-1]], 1)
    wave = np.concatenate([wave, -wave], 1)
    steps = np.arange(quarter).reshape(-1, 1, 1, LANES) * np.arange(1, 4)[:, None, None]
    twiddles = wave[:, steps + np.array([[0], [quarter]])]  # cos, and −sin
    nodes = np.concatenate([exact.ravel(), twiddles.ravel().view(np.int64)])
    room = np.empty(len(nodes) + _LINE, np.int64)
    aligned = room[-room.ctypes.data // 8 % _LINE :][: len(nodes)]
    aligned[:] = nodes
    calling.tables[levels] = _kept.setdefault(levels, aligned).ctypes.data
