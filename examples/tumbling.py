"""A box that spins about its middle axis, and so flips over again and again.

python -m examples.tumbling [--plot FILE.png]
"""

import argparse
from pathlib import Path

import numpy as np

import fxjit as fx
from fxjit import Mat3, Quat, Vec3

Q = fx.Format(24, 40, rounding="half_even", overflow="raise")
DT, STEPS = Q("1/1024"), 20_480

INERTIA = Mat3((Q(1), 0, 0), (0, 2, 0), (0, 0, 3))
MOMENTUM = Vec3(Q("0.05"), 8, 0)  # in the world's frame, where nothing changes it


@fx.jit
def spin_of(turn: Quat, inverse_inertia: Mat3) -> Vec3:
    """The angular velocity, in the box's own frame."""
    return inverse_inertia @ turn.conjugate().rotate(MOMENTUM)


@fx.jit
def turned(turn: Quat, spin: Vec3, dt: fx.Fixed) -> Quat:
    return (turn * Quat.from_axis_angle(spin, spin.length() * dt)).normalized()


@fx.jit
def tumble(middle_axes: fx.FixedArray, energies: fx.FixedArray) -> None:
    """By the midpoint rule."""
    turn, inverse = Quat(Q(1), 0, 0, 0), INERTIA.inverse()
    for n in range(len(energies)):
        spin = spin_of(turn, inverse)
        middle_axes[n], energies[n] = turn.rotate(Vec3(Q(0), 1, 0)), spin.dot(INERTIA @ spin) / 2
        turn = turned(turn, spin_of(turned(turn, spin, DT / 2), inverse), DT)


def draw(middle_axes: fx.FixedArray, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 3.5), layout="constrained")
    axes = figure.subplots()
    axes.plot((DT * np.arange(STEPS)).to_float(), middle_axes.to_float(), label=list("xyz"))
    axes.set(xlabel="seconds", title="Where the box's middle axis points")
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plot", type=Path, metavar="FILE")
    options = parser.parse_args()
    middle_axes, energies = Q.zeros((STEPS, 3)), Q.zeros(STEPS)
    tumble(middle_axes, energies)
    print(f"flips: {np.count_nonzero(np.diff(middle_axes[:, 1] > 0))}")
    print(f"energy drift: {abs(energies / energies[0] - 1).max():.1e}")
    if options.plot:
        draw(middle_axes, options.plot)


if __name__ == "__main__":
    main()
