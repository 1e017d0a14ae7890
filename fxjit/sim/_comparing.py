"""Where two machines' recordings part."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from fxjit.sim._differences import Difference, first_differences
from fxjit.sim._frames import ReplayError
from fxjit.sim._records import Checkpoint, Path, Recording, Tick, opened
from fxjit.sim._state import Field, Flat, differing


@dataclass
class Parting:
    """`tick` is that of the first inputs, or the first state, that differ."""

    cause: Literal["inputs", "states"] | None = None
    tick: int | None = None
    fields: list[str] = field(default_factory=list)
    inputs: list[Difference] = field(default_factory=list)
    checkpoint: int | None = None
    differences: list[Difference] = field(default_factory=list)
    ticks: tuple[int, int] = (0, 0)
    finished: tuple[bool, bool] = (False, False)
    first_tick: int = 0  # that both have


def compare(left: Path, right: Path) -> Parting:
    with opened(left) as a, opened(right) as b:
        parting = _first_parting(a, b)
        a.skip_to_end()
        b.skip_to_end()
    parting.ticks, parting.finished = (a.tick, b.tick), (a.finished, b.finished)
    parting.first_tick = max(a.first_tick, b.first_tick)
    return parting


def _first_parting(a: Recording, b: Recording) -> Parting:
    if parting := _at_the_start(a, b):
        return parting
    ticks = [(x for x in side.events if isinstance(x, Tick)) for side in (a, b)]
    for x, y in zip(*ticks, strict=False):
        if not np.array_equal(x.inputs, y.inputs):
            rows = (Flat([Field("inputs", "int64", z.inputs.shape)], [z.inputs]) for z in (x, y))
            parting = Parting("inputs", x.tick - 1, inputs=first_differences(*rows))
        elif x.checksums != y.checksums:
            parting = Parting("states", x.tick)
        else:
            continue
        parting.fields = differing(a.fields, x.checksums, y.checksums)
        return _with_elements(parting, a, b)
    return Parting()


def _at_the_start(a: Recording, b: Recording) -> Parting | None:
    """Of the one that begins later."""
    starts, tick = [x.take_start().flat for x in (a, b)], max(a.tick, b.tick)
    checksums = [x.checksums() for x in starts]
    for n, side in enumerate((a, b)):
        while side.tick < tick:
            if (event := next(side.events, None)) is None:
                raise ReplayError(f"{side.name} ends at tick {side.tick}, before the other begins")
            checksums[n] = event.checksums if isinstance(event, Tick) else checksums[n]
    if a.fields == b.fields and checksums[0] == checksums[1]:
        return None
    lefts, rights = (
        {(field, sums[8 * n : 8 * n + 8]) for n, field in enumerate(side.fields)}
        for side, sums in zip((a, b), checksums, strict=True)
    )
    names = dict.fromkeys(x.name for x in (*a.fields, *b.fields))
    changed = {field.name for field, _ in lefts ^ rights} or names
    parting = Parting("states", tick, [name for name in names if name in changed])
    if a.first_tick != b.first_tick:
        return _with_elements(parting, a, b)
    parting.checkpoint, parting.differences = tick, first_differences(*starts)
    return parting


def _with_elements(parting: Parting, a: Recording, b: Recording) -> Parting:
    """Those that differ at the next checkpoint that both have."""
    lefts, rights = ((x for x in side.events if isinstance(x, Checkpoint)) for side in (a, b))
    x, y = next(lefts, None), next(rights, None)
    while x and y and x.tick != y.tick:
        x, y = (next(lefts, None), y) if x.tick < y.tick else (x, next(rights, None))
    if x and y:
        parting.checkpoint, parting.differences = x.tick, first_differences(x.flat, y.flat)
    return parting
