"""The picture for `fxjit spring --plot`."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from fxjit._spring.runs import Comparison

_STYLES = {
    "f64": ("float64", "#999999", 2.5),
    "f32": ("float32", "#e69f00", 1.3),
    "fixed": ("Q16.16", "#0072b2", 0.6),
}


def draw(comparison: Comparison, path: Path) -> None:
    figure = Figure(figsize=(11, 6), layout="constrained")
    above, below = figure.subplots(2, sharex=True)
    # An unstable float run reaches infinity, which no axis can hold.
    positions = {
        name: np.ma.masked_outside(np.ma.masked_invalid(np.array(samples)[:, 0]), -1e30, 1e30)
        for name, samples in comparison.trajectories.items()
    }
    for name, (label, colour, width) in _STYLES.items():
        above.plot(comparison.times, positions[name], label=label, color=colour, linewidth=width)
        if name != "f64":
            error = np.ma.masked_equal(abs(positions[name] - positions["f64"]), 0)
            below.plot(comparison.times, error, label=label, color=colour, linewidth=0.6)
    above.set(title="Trajectories", ylabel="p")
    below.set(title="Error against float64", xlabel="time", ylabel="|error in p|", yscale="log")
    for axes in above, below:
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    figure.savefig(path, dpi=120)
