"""Integrate a spring in float64, float32 and fixed point, then an ensemble at full speed."""

from __future__ import annotations

import argparse
import sys
import warnings
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from fxjit._cli.arguments import UsageError, whole_number

if TYPE_CHECKING:
    from fxjit._spring.runs import Comparison, Parameter


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--steps", type=whole_number(0, 10**9), default=10_000, help="default: 10,000")
    add("--dt", default="1/64", help="the time step, as 0.01 or 1/64 (the default)")
    add("--k", default="10", help="the stiffness (default: 10)")
    add("--damping", default="0", metavar="C", help="adds the force -C*v (default: 0)")
    add("--bodies", type=whole_number(1, 10**8), default=65_536, help="default: 65,536")
    add("--threads", type=whole_number(1, 1024), help="default: every core that helps")
    add("--plot", type=Path, metavar="FILE.png", help="draw the trajectories and their errors")


def run(options: argparse.Namespace) -> int:
    if options.plot:
        _check_plot(options.plot)
    from fxjit._spring import runs

    spring = runs.Spring(*(_parameter(options, name) for name in ("dt", "k", "damping")))
    damping = f" - {spring.damping.text}*v" if spring.damping.fixed else ""
    print(
        f"p'' = -k*p{damping} from p = 0, v = 1, with k = {spring.k.text}, "
        f"dt = {spring.dt.text}, {options.steps:,} steps\n",
        flush=True,
    )
    try:
        comparison = runs.compare(spring, options.steps)
        _print_comparison(comparison)
        ensemble = runs.ensemble(spring, options.steps, options.bodies, options.threads)
    except OverflowError as error:
        cause = str(error).partition(". Use")[0]
        print(f"fxjit: {cause}: try a smaller --dt or --k", file=sys.stderr)
        return 1
    print(
        f"\nensemble of {options.bodies:,} bodies: {ensemble.rate:,.0f} body-steps a second\n"
        f"digest {ensemble.digest}"
    )
    agrees = ensemble.first_body == comparison.oracle
    if not agrees:
        print(f"the ensemble DIFFERS from the oracle: its first body is raw {ensemble.first_body}")
    if options.plot:
        from fxjit._spring.plot import draw

        try:
            draw(comparison, options.plot)
        except OSError as error:
            raise UsageError(f"cannot write {options.plot}: {error.strerror}") from None
        print(f"wrote {options.plot}")
    return 0 if agrees and comparison.agrees else 1


def _check_plot(path: Path) -> None:
    if find_spec("matplotlib") is None:
        raise UsageError("--plot needs matplotlib: pip install matplotlib")
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise UsageError(f"--plot takes a .png, .svg or .pdf file, not {path}")
    if not path.parent.is_dir():
        raise UsageError(f"cannot write {path}: there is no folder {path.parent}")


def _parameter(options: argparse.Namespace, name: str) -> Parameter:
    from fxjit._spring.runs import Parameter

    try:
        with warnings.catch_warnings(action="error", category=RuntimeWarning):
            return Parameter.from_text(getattr(options, name))
    except (ValueError, OverflowError, RuntimeWarning) as error:
        raise UsageError(f"--{name}: {error}") from None


def _print_comparison(comparison: Comparison) -> None:
    ends = {name: samples[-1] for name, samples in comparison.trajectories.items()}
    print(f"{'':7}{'p':<25}v")
    for name, (p, v) in ends.items():
        print(f"{name:7}{p!r:<25}{v!r}")
    print(f"\n|f64-f32|   in p: {abs(ends['f64'][0] - ends['f32'][0])!r}")
    print(f"|fixed-f64| in p: {abs(ends['fixed'][0] - ends['f64'][0])!r}")
    if comparison.agrees:
        p, v = comparison.oracle
        print(f"the two fixed runs (Python, compiled) and the oracle agree: raw {p}, {v}")
    else:
        print(
            f"the fixed runs DIFFER: Python {comparison.interpreted}, "
            f"compiled {comparison.compiled}, oracle {comparison.oracle}"
        )
    if comparison.overflowed:
        print("the force overflowed Q16.16 and wrapped: try a smaller --dt or --k")
    sys.stdout.flush()
