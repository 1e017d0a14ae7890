"""Q.mul, Q.div and Q(x), with operands of other formats."""

import random
from functools import lru_cache

from fuzz.machine import Compiled, compile_all
from fuzz.targets.common import (
    Case,
    Layout,
    all_layouts,
    both,
    compare,
    draw_raws,
    moved,
    oracles_verdict,
    pythons_verdict,
)
from fxjit._ops.operation import Call
from fxjit._ops.table import OPERATIONS

SECONDS_A_FORMAT = 1.0

_NAMES = "mul", "div", "convert"


def draw(data: bytes, layout: Layout) -> Case:
    name, layout = _NAMES[data[0] % 3], moved(layout) if data[0] >= 192 else layout
    sources = _partners(layout)[data[0] // 3 % 4][: 1 if name == "convert" else 2]
    return (name, layout, sources), draw_raws(data[1:], sources)


def check(what: tuple[str, Layout, tuple[Layout, ...]], raws: list[int]) -> None:
    name, layout, sources = what
    (Q, oracle), pairs = both(layout), list(zip(map(both, sources), raws, strict=True))
    compare(
        oracles_verdict(name, oracle, [twin.value(raw) for (_, twin), raw in pairs]),
        pythons_verdict(
            Q if name == "convert" else getattr(Q, name), [F.from_raw(raw) for (F, _), raw in pairs]
        ),
        _compiled(what),
        raws,
    )


@lru_cache(16)
def _partners(layout: Layout) -> list[tuple[Layout, ...]]:
    choose = random.Random(str(layout)).choices
    pairs = [tuple(choose(all_layouts(), k=2)) for _ in range(4)]
    return [*pairs[1:], tuple(map(moved, pairs[0]))]


@lru_cache(256)
def _compiled(what: tuple[str, Layout, tuple[Layout, ...]]) -> Compiled:
    name, layout, sources = what
    call = Call(OPERATIONS[name], both(layout)[0]._spec, tuple(x[1] for x in sources))
    kernel = call, tuple(both(x)[0]._spec for x in sources)
    return compile_all([kernel])[kernel]
