"""Where two machines' recordings part."""

from dataclasses import dataclass, field
from itertools import islice
from typing import Literal, NamedTuple

import numpy as np

from fxjit._arrays.chunks import Array
from fxjit.sim._checking import MOST_DIFFERENCES
from fxjit.sim._differences import Difference, differences
from fxjit.sim._records import Checkpoint, Path, Recording, Tick, opened
from fxjit.sim._state import differing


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


def compare(left: Path, right: Path) -> Parting:
    with opened(left) as a, opened(right) as b:
        parting = _first_parting(a, b)
        a.skip_to_end()
        b.skip_to_end()
    parting.ticks, parting.finished = (a.tick, b.tick), (a.finished, b.finished)
    return parting


def _first_parting(a: Recording, b: Recording) -> Parting:
    if a.fields != b.fields or a.start != b.start:
        names = [x.name for x in (*a.fields, *b.fields)]
        values = [dict(zip(x.fields, x.start.values, strict=True)) for x in (a, b)]
        changed = {x.name for x, _ in values[0].items() ^ values[1].items()} or set(names)
        fields = [name for name in dict.fromkeys(names) if name in changed]
        return Parting("states", 0, fields, [], 0, _elements(a, a.start, b, b.start))
    ticks = [(x for x in side.events if isinstance(x, Tick)) for side in (a, b)]
    for x, y in zip(*ticks, strict=False):
        if not np.array_equal(x.inputs, y.inputs):
            rows = differences(_Inputs(x.inputs), _Inputs(y.inputs))
            parting = Parting("inputs", x.tick - 1, inputs=list(islice(rows, MOST_DIFFERENCES)))
        elif x.checksums != y.checksums:
            parting = Parting("states", x.tick)
        else:
            continue
        parting.fields = differing(a.fields, x.checksums, y.checksums)
        if pair := _next_common_checkpoint(a, b):
            parting.checkpoint, parting.differences = (
                pair[0].tick,
                _elements(a, pair[0], b, pair[1]),
            )
        return parting
    return Parting()


class _Inputs(NamedTuple):
    inputs: Array


def _next_common_checkpoint(a: Recording, b: Recording) -> tuple[Checkpoint, Checkpoint] | None:
    lefts, rights = ((x for x in side.events if isinstance(x, Checkpoint)) for side in (a, b))
    x, y = next(lefts, None), next(rights, None)
    while x and y and x.tick != y.tick:
        x, y = (next(lefts, None), y) if x.tick < y.tick else (x, next(rights, None))
    return (x, y) if x and y else None


def _elements(a: Recording, x: Checkpoint, b: Recording, y: Checkpoint) -> list[Difference]:
    return list(islice(differences(a.state(x), b.state(y)), MOST_DIFFERENCES))
