"""Every operator in one format, on values and on ints."""

import operator
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

import fxjit as fx
from fuzz.machine import INT64, Compiled, compile_all
from fuzz.targets.common import (
    Case,
    Layout,
    both,
    compare,
    draw_raws,
    moved,
    oracles_verdict,
    pythons_verdict,
)
from fxjit._ops.operation import Call
from fxjit._ops.table import OPERATIONS

SECONDS_A_FORMAT = 20.0

_INT: Layout = 64, 0, "floor", "modular"
_BINARY: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": operator.truediv,
    "floordiv": operator.floordiv,
    "mod": operator.mod,
}

# A name, and a letter for each operand: v for a value, i for an int.
_FORMS: dict[tuple[str, str], Callable[..., Any]] = {
    **{(name, kinds): run for name, run in _BINARY.items() for kinds in ("vv", "vi", "iv")},
    ("lshift", "vi"): operator.lshift,
    ("rshift", "vi"): operator.rshift,
    ("power", "vi"): operator.pow,
    ("sign", "v"): np.sign,
    ("neg", "v"): operator.neg,
    ("abs", "v"): abs,
    ("floor", "v"): fx.floor,
    ("ceil", "v"): fx.ceil,
    ("round", "v"): fx.round,
    ("min", "vv"): np.minimum,
    ("max", "vv"): np.maximum,
    ("clamp", "vvv"): fx.clamp,
    ("lerp", "vvv"): fx.lerp,
}
_CHOICES = [*_FORMS, *[("mul", "vv"), ("div", "vv")] * 2]


def draw(data: bytes, layout: Layout) -> Case:
    name, kinds = _CHOICES[data[0] % len(_CHOICES)]
    layout = moved(layout) if data[0] >= 192 else layout
    return (name, kinds, layout), draw_raws(data[1:], [layout if x == "v" else _INT for x in kinds])


def check(what: tuple[str, str, Layout], raws: list[int]) -> None:
    name, kinds, layout = what
    Q, oracle = both(layout)
    raws = [raws[0], raws[1] % 5] if name == "power" else raws
    numbers: list[Any] = list(raws)
    operands: list[Any] = list(raws)
    for n, kind in enumerate(kinds):
        if kind == "v":
            numbers[n], operands[n] = oracle.value(raws[n]), Q._value(raws[n])
    python = pythons_verdict(_FORMS[name, kinds], operands)
    compare(oracles_verdict(name, oracle, numbers), python, _compiled(layout)[name, kinds], raws)


@lru_cache(16)
def _compiled(layout: Layout) -> dict[tuple[str, str], Compiled]:
    spec = both(layout)[0]._spec
    kernels = [
        (
            Call(
                OPERATIONS[name],
                spec,
                tuple(spec.frac_bits if x == "v" else None for x in kinds),
            ),
            tuple(spec if x == "v" else INT64 for x in kinds),
        )
        for name, kinds in _FORMS
    ]
    return dict(zip(_FORMS, compile_all(kernels).values(), strict=True))
