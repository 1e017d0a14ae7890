"""The README's chart."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from bench.harness import Row

_SHOWN = {
    **{f"Q16.16 {name}": ["float64, @njit"] for name in ("particles", "steer", "wave", "cloth")},
    **{f"Q16.16 {name}": ["float64, @njit", "C, intrinsics"] for name in ("nbody", "orbits")},
    "Q32.32 six loops, mean": ["float64, @njit"],
    "integrate, your own accel": ["C, intrinsics", "NumPy"],
    "Q16.16 256 × 256 @": ["C, plain loop"],
    "Q16.16 array *": ["NumPy int32 +", "APyTypes"],
    "Q16.16 array /": ["C, 64-bit /"],
    "Q16.16 sin": ["float64, @njit", "libfixmath"],
    "Q16.16 exp": ["float64, @njit", "NumPy float64", "crfix"],
    "Q16.16 sqrt": ["float64, @njit"],
}


def draw(rows: Sequence[Row], machine: str, path: Path) -> None:
    speedups = {
        f"{row.title}  vs  {row.peer}": row.ratio if row.is_speedup else 1 / row.ratio
        for row in rows
        if row.ratio and row.peer in _SHOWN.get(row.title, ())
    }
    figure = Figure(figsize=(8.5, 1.2 + 0.28 * len(speedups)), layout="constrained")
    axes = figure.subplots()
    colours = ["#0072b2" if x >= 1 else "#d55e00" for x in speedups.values()]
    bars = axes.barh(list(speedups), [x - 1 for x in speedups.values()], left=1, color=colours)
    axes.bar_label(
        bars, [f"{x:.2g}×" if x < 10 else f"{x:.0f}×" for x in speedups.values()], padding=3
    )
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set(xscale="log", xlim=(0.15, 200), xlabel=f"one thread; {machine}")
    axes.set_xticks([0.25, 1, 4, 16, 64], ["0.25×", "1×", "4×", "16×", "64×"])
    axes.minorticks_off()
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    figure.suptitle("fxjit's speed as a multiple of each peer's")
    figure.savefig(path, dpi=100)
