"""The picture for `fxjit profile --plot`."""

from pathlib import Path

from matplotlib.figure import Figure

from fxjit._analysis.profile.report import Report, bits_used, is_finding, place, source


def draw(report: Report, path: Path) -> None:
    lines = report.lines
    figure = Figure(figsize=(11, 1.6 + 0.3 * len(lines)), layout="constrained")
    axes, rows = figure.subplots(), range(len(lines))
    lowest = [-x.format.frac_bits for x in lines]
    has = [x.format.max.raw.bit_length() for x in lines]
    axes.barh(rows, has, left=lowest, color="#dddddd", label="the format has")
    for label, colour, test in (
        ("used", "#0072b2", lambda x: not (is_finding(x) or x.vanished)),
        ("used, and some results vanished", "#e69f00", lambda x: x.vanished and not is_finding(x)),
        ("needed: it overflows", "#d55e00", is_finding),
    ):
        widths = [bits_used(x) * bool(test(x)) for x in lines]
        axes.barh(rows, widths, 0.45, lowest, color=colour, label=label)
    labels = [f"{place(x)}  {source(x)[:56]}" for x in lines]
    axes.set_yticks(rows, labels, family="monospace", fontsize=8, parse_math=False)
    axes.axvline(0, color="black", linewidth=0.8)
    axes.set_xlabel("bits, from the binary point")
    axes.invert_yaxis()
    figure.legend(loc="outside upper right", ncols=4, frameon=False)
    figure.savefig(path, dpi=110)
