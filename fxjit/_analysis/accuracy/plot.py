"""The picture for `fxjit accuracy --plot`."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from fxjit._analysis.accuracy.report import Report

_MOST_OUTPUTS = 8


def draw(report: Report, path: Path) -> None:
    outputs = sorted(report.outputs.items(), key=lambda x: x[1].snr)[:_MOST_OUTPUTS]
    figure = Figure(figsize=(9, 0.6 + 2 * max(len(outputs), 1)), layout="constrained")
    for n, (name, output) in enumerate(outputs, 1):
        axes, errors = figure.add_subplot(len(outputs), 1, n), np.ravel(output.errors)
        axes.plot(errors, "o" if len(errors) < 50 else "-", color="#0072b2", linewidth=0.6)
        axes.axhline(0, color="black", linewidth=0.8)
        axes.set_title(f"{name}: {output.snr:.1f} dB", loc="left", parse_math=False)
        axes.set(xlabel="element", ylabel=f"error, in steps of {output.format}")
    figure.savefig(path, dpi=110)
