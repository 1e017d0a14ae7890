"""The README's chart."""

import math
from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from bench.harness import Row
from bench.loops import CHECKED, FLOATS, SETS, UNCHECKED

_TITLES = {"tidy": "Tidy loops", "untidy": "Untidy loops", "textbook": "Textbook loops, untuned"}
_BARS = {CHECKED: ("default", "#0072b2"), UNCHECKED: ("checks=False", "#b8c4cc")}
_THICKNESS = 0.42


def draw(rows: Sequence[Row], machine: str, path: Path) -> None:
    speedups = {row.title: row.ratio or 0 for row in rows if row.peer == FLOATS}
    figure = Figure(figsize=(11, 5.4), layout="constrained")
    for axes, (kind, define) in zip(figure.subplots(1, len(SETS)), SETS.items(), strict=True):
        names = [*define(float, math, lambda x: x), f"{kind} mean"]
        for n, (side, (label, colour)) in enumerate(_BARS.items()):
            own = [speedups[f"Q16.16 {name}, {side}"] for name in names]
            places = [k + (n - 0.5) * _THICKNESS for k in range(len(names))]
            bars = axes.barh(places, [x - 1 for x in own], _THICKNESS, 1, color=colour, label=label)
            labels = [f"{x:.2f}×" if x < 2 else f"{x:.1f}×" for x in own]
            axes.bar_label(bars, labels, padding=3, fontsize="small")
        axes.axvline(1, color="black", linewidth=0.8)
        axes.set(xscale="log", xlim=(0.08, 70), title=_TITLES[kind])
        axes.set_xticks([0.25, 1, 4, 16], ["0.25×", "1×", "4×", "16×"])
        axes.set_yticks(range(len(names)), [*names[:-1], "geometric mean"])
        axes.minorticks_off()
        axes.invert_yaxis()
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(*axes.get_legend_handles_labels(), frameon=False, loc="upper left", ncols=2)
    figure.suptitle("Q16.16 under fx.jit: speed as a multiple of the same source in float64")
    figure.supxlabel(f"one thread; {machine}", fontsize="small")
    figure.savefig(path, dpi=100)
