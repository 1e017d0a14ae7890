"""Fourier transforms, of signals that put many components on a tie or next to one."""

import random
from functools import lru_cache
from typing import Any

import numpy as np

import fxref
from fuzz.targets.common import (
    Case,
    Layout,
    all_layouts,
    both,
    draw_raws,
    moved,
    oracles_whole_verdict,
    whole_verdict,
)
from fxjit._settings import mode
from fxref._transforms import TRANSFORMS, transform

SECONDS_A_FORMAT = 30.0
SHAPES = "noise", "sparse", "ramp", "mirrored", "periodic", "near a tie"


def draw(data: bytes, layout: Layout) -> Case:
    data = data.ljust(5, b"\0")
    name, source, norm = _variants(layout)[data[0] % 3]
    what = name, layout, source, norm, 2 << data[1] % 8, SHAPES[data[2] % len(SHAPES)], data[3]
    return what, draw_raws(data[4:], [source] * 3)


@lru_cache(4)
def _variants(layout: Layout) -> list[tuple[str, Layout, str]]:
    """Few, since each is compiled."""
    pick = random.Random(str(layout)).choice
    sources = layout, pick(all_layouts()), moved(pick(all_layouts()))
    return [(pick(TRANSFORMS), x, pick(["backward", "forward"])) for x in sources]


def signal(what: tuple[Any, ...], raws: list[int]) -> Any:
    name, layout, source, norm, length, shape, seed = what
    chance, (F, twin), (first, level, size) = random.Random(seed), both(source), raws
    rows, columns = length // 2 + 1 if name == "irfft" else length, 1 + (name != "rfft")
    a = np.array([chance.randint(-abs(size), abs(size)) for _ in range(rows * columns)], object)
    a = a.reshape(rows, columns)
    match shape:
        case "sparse":
            a[[chance.random() > 3 / rows for _ in a]] = level
        case "ramp":
            a[:] = np.arange(rows)[:, None] * (level // rows)
        case "mirrored":
            a[1:] += a[:0:-1] * [chance.choice([1, -1]) for _ in range(columns)]
        case "periodic":
            a = np.resize(a[: 1 << chance.randrange(4)], a.shape)
    a[0, 0] = first
    a = np.clip(a, twin.min, twin.max)
    if shape == "near a tie":  # the first sample moves every real part alike
        fine = fxref.Format(400, 200)
        bins = [chance.randrange(length // 2 + 1)]
        part = fine.value(transform(name, fine, _numbers(name, twin, a), norm, bins)[0].raw)
        gain = twin.value(1) / (length if (norm == "forward") != name.startswith("i") else 1)
        ulp = both(layout)[1].value(1)
        a[0, 0] = min(max(a[0, 0] + round((ulp / 2 - part % ulp) / gain), twin.min), twin.max)
    return F.from_raw(np.array(a[:, 0] if name == "rfft" else a, F.dtype))


def _numbers(name: str, twin: fxref.Format, raws: Any) -> list[Any]:
    rows = [list(map(twin.value, row)) for row in np.reshape(raws, (len(raws), -1)).tolist()]
    return [x for (x,) in rows] if name == "rfft" else rows


def check(what: tuple[Any, ...], raws: list[int]) -> None:
    (name, layout, source, norm, *_), a = what, signal(what, raws)
    Q, twin = both(layout)
    wanted = oracles_whole_verdict(name, twin, _numbers(name, both(source)[1], a.raw), norm)
    found = [whole_verdict(getattr(Q, name), a, norm)]
    mode.interpreting = True  # which takes the steps that exported code does
    try:
        found.append(whole_verdict(getattr(Q, name), a, norm))
    finally:
        mode.interpreting = False
    assert found == [wanted] * 2, f"oracle={wanted} compiled and on ints={found}"
