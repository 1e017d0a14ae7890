"""The README's chart."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from bench.harness import Row

_SETS = {
    "Tidy loops": ["nbody", "particles", "steer", "wave", "cloth", "orbits", "six loops, mean"],
    "Untidy loops": [
        *("grains", "lights", "stereo", "culling", "rods", "limiter"),
        "six untidy loops, mean",
    ],
}
_FORMATS = {"Q16.16": "#0072b2", "Q32.32": "#e69f00"}
_THICKNESS = 0.4


def draw(rows: Sequence[Row], machine: str, path: Path) -> None:
    speedups = {row.title: row.ratio or 0 for row in rows if row.peer == "float64, @njit"}
    figure = Figure(figsize=(9, 4.4), layout="constrained")
    for axes, (title, names) in zip(figure.subplots(1, 2), _SETS.items(), strict=True):
        for n, (format, colour) in enumerate(_FORMATS.items()):
            own = [speedups[f"{format} {name}"] for name in names]
            places = [k + (n - 0.5) * _THICKNESS for k in range(len(names))]
            bars = axes.barh(
                places, [x - 1 for x in own], _THICKNESS, 1, color=colour, label=format
            )
            axes.bar_label(bars, [f"{x:.2g}×" if x < 10 else f"{x:.0f}×" for x in own], padding=3)
        axes.axvline(1, color="black", linewidth=0.8)
        axes.set(xscale="log", xlim=(0.1, 40), title=title)
        axes.set_xticks([0.25, 1, 4, 16], ["0.25×", "1×", "4×", "16×"])
        axes.set_yticks(range(len(names)), [*names[:-1], "geometric mean"])
        axes.minorticks_off()
        axes.invert_yaxis()
        axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="lower right")
    figure.suptitle("fx.jit's speed as a multiple of the same source in float64 under @njit")
    figure.supxlabel(f"one thread; {machine}", fontsize="small")
    figure.savefig(path, dpi=100)
