"""One spring in every arithmetic, and an ensemble of them on the tuned path."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from time import perf_counter
from typing import Any, NamedTuple, Self

import numpy as np
from tqdm import tqdm

import fxref
from fxjit import forces
from fxjit._integrate import integrate
from fxjit._values import text
from fxjit._values.fixed import Fixed
from fxjit._values.format import Q16_16 as Q

Raws = tuple[int, int]

_MOST_SAMPLES = 20_000
_BODY_STEPS_A_TICK = 1 << 30  # of the progress bar


class Parameter(NamedTuple):
    text: str
    fixed: Fixed
    float: float

    @classmethod
    def from_text(cls, number: str) -> Self:
        numerator, denominator = text.parse(number)
        return cls(number.strip(), Q(number), numerator / denominator)


class Spring(NamedTuple):
    dt: Parameter
    k: Parameter
    damping: Parameter

    def integrate(self, p: Any, v: Any, steps: int, threads: int | None = None) -> tuple[Any, Any]:
        k, c = self.k.fixed, self.damping.fixed
        force, args = (forces.damped_spring, [k, c]) if c else (forces.spring, [k])
        return integrate(force, p, v, self.dt.fixed, steps, args, threads=threads)


@dataclass
class Comparison:
    times: list[float]
    trajectories: dict[str, list[tuple[float, float]]]  # p and v at each of `times`
    interpreted: Raws
    compiled: Raws
    oracle: Raws
    overflowed: bool

    @property
    def agrees(self) -> bool:
        return self.interpreted == self.compiled == self.oracle


class Ensemble(NamedTuple):
    rate: float
    digest: str
    first_body: Raws


def compare(spring: Spring, steps: int) -> Comparison:
    runs: dict[str, tuple[Any, ...]] = {  # p, v, dt, k, c
        "f64": (0.0, 1.0, *(x.float for x in spring)),
        "f32": tuple(map(np.float32, (0, 1, *(x.float for x in spring)))),
        "fixed": (Q(0), Q(1), *(x.fixed for x in spring)),
    }
    times, trajectories = [0.0], {name: [(0.0, 1.0)] for name in runs}
    oracle = _Oracle(spring)
    with np.errstate(all="ignore"):  # an unstable spring is the user's to see
        for done, count in _stretches("one body", steps, -(-steps // _MOST_SAMPLES)):
            times.append(done * spring.dt.float)
            oracle.advance(count)
            for name, state in runs.items():
                p, v, *_ = runs[name] = _advanced(count, *state)
                to_float: Callable[[Any], float] = Fixed.to_float if name == "fixed" else float
                trajectories[name].append((to_float(p), to_float(v)))
    return Comparison(
        times,
        trajectories,
        interpreted=_raws(*runs["fixed"][:2]),
        compiled=_raws(*spring.integrate(Q(0), Q(1), steps)),
        oracle=oracle.state,
        overflowed=oracle.overflowed,
    )


def ensemble(spring: Spring, steps: int, bodies: int, threads: int | None) -> Ensemble:
    """Body i starts from p = 0 and v = 1 + (i mod 65536) ulp."""
    p, v = Q.zeros(bodies), Q.from_raw(np.arange(bodies, dtype=Q.dtype) % 65536 + 65536)
    spring.integrate(p, v, 0)  # compiles, off the clock
    began = perf_counter()
    for _, count in _stretches("ensemble", steps, max(_BODY_STEPS_A_TICK // bodies, 64)):
        p, v = spring.integrate(p, v, count, threads)
    rate = bodies * steps / (perf_counter() - began)
    digest = hashlib.sha256(p.raw.astype("<i4").tobytes() + v.raw.astype("<i4").tobytes())
    return Ensemble(rate, digest.hexdigest()[:16], _raws(p[0], v[0]))


def _advanced(steps: int, p: Any, v: Any, dt: Any, k: Any, c: Any) -> tuple[Any, ...]:
    """The same source for every arithmetic, with each operation rounded."""
    for _ in range(steps):
        v = v + (-(k * p) - c * v if c else -(k * p)) * dt
        p = p + v * dt
    return p, v, dt, k, c


class _Oracle:
    FORMAT = fxref.Format(16, 16, overflow="modular")  # as under FXJIT_CHECK=0

    def __init__(self, spring: Spring) -> None:
        self.dt, self.k, self.c = (x.fixed.raw for x in spring)
        self.state = 0, self.FORMAT.load(1)
        self.overflowed = False

    def advance(self, steps: int) -> None:
        self.state = fxref.integrate(self.accel, self.FORMAT, *self.state, self.dt, steps)

    def accel(self, p: int, v: int) -> int:
        pull = self.apply("neg", self.apply("mul", self.k, p))
        return self.apply("sub", pull, self.apply("mul", self.c, v)) if self.c else pull

    def apply(self, name: str, *raws: int) -> int:
        raw, overflowed = fxref.evaluate(name, self.FORMAT, *map(self.FORMAT.value, raws))
        self.overflowed |= overflowed
        return raw


def _stretches(title: str, steps: int, length: int) -> Iterator[tuple[int, int]]:
    """The steps done after each stretch, and in it. Shows progress on a terminal."""
    with tqdm(desc=title, total=steps, unit="step", disable=None, delay=1, leave=False) as bar:
        for start in range(0, steps, max(length, 1)):
            count = min(length, steps - start)
            yield start + count, count
            bar.update(count)


def _raws(p: Fixed, v: Fixed) -> Raws:
    return p.raw, v.raw
