"""Each correctly rounded function."""

from functools import lru_cache

import fxjit as fx
from fuzz.machine import Compiled, compile_all
from fuzz.targets.common import (
    Case,
    Layout,
    both,
    compare,
    draw_raws,
    oracles_verdict,
    pythons_verdict,
)
from fxjit._ops.operation import Call
from fxjit._ops.table import OPERATIONS
from fxref._functions import FUNCTIONS

SECONDS_A_FORMAT = 12.0


def draw(data: bytes, layout: Layout) -> Case:
    name = FUNCTIONS[data[0] % len(FUNCTIONS)]
    return (name, layout), draw_raws(data[1:], [layout] * len(OPERATIONS[name].operands))


def check(what: tuple[str, Layout], raws: list[int]) -> None:
    name, layout = what
    Q, oracle = both(layout)
    compare(
        oracles_verdict(name, oracle, list(map(oracle.value, raws))),
        pythons_verdict(getattr(fx, name), list(map(Q.from_raw, raws))),
        _compiled(name, layout),
        raws,
    )


@lru_cache(256)
def _compiled(name: str, layout: Layout) -> Compiled:
    spec, operation = both(layout)[0]._spec, OPERATIONS[name]
    count = len(operation.operands)
    kernel = Call(operation, spec, (spec.frac_bits,) * count), (spec,) * count
    return compile_all([kernel])[kernel]
