"""Runs a sample of operations in each way that this machine can, against pinned digests."""

import json
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from fxjit import _api as fx
from fxjit import forces
from fxjit._backends.llvm.engine import engine
from fxjit._numba.keeping import keep_on_disk
from fxjit._numba.tools import njit
from fxjit._selftest import cases
from fxjit._selftest.cases import Layout, title
from fxjit._selftest.loops import algebra, signals, swarm

DIGESTS = Path(__file__).with_name("digests.json")

Check = Callable[[], Iterator[tuple[str, list[Any]]]]  # each way's name and outcomes
Others = Sequence[tuple[str, Callable[..., Any]]]


def checks(others: Others = ()) -> dict[str, Check]:
    """Each of the `others` makes one more way, from a portable function and example arguments."""
    found: dict[str, Check] = {}
    for layout in cases.FAMILIES:
        found[title("scalars", layout)] = partial(_scalars, layout, others)
        found[title("text", layout)] = partial(_text, layout)
    for layout in cases.Q16_16, cases.Q32_32:
        for name in cases.ARRAY_OPERATIONS:
            found[title(name, layout)] = partial(_arrays, name, layout, others)
    for layout in cases.LOOP_LAYOUTS:
        found[title("loops", layout)] = partial(_loops, layout, others)
    found[title("algebra", cases.ALGEBRA)] = partial(
        _whole, algebra, cases.ALGEBRA, cases.algebra_operands, others
    )
    found[title("signals", cases.Q16_16)] = partial(
        _whole, signals, cases.Q16_16, cases.signal_operands, others
    )
    return found | {
        title(name, cases.Q16_16): partial(_integrator, method)
        for name, method in cases.METHODS.items()
    }


def failing_ways(name: str, check: Check) -> list[str]:
    pinned = json.loads(DIGESTS.read_text())[name]
    return [way for way, outcomes in check() if cases.digest(outcomes) != pinned]


def _format(layout: Layout) -> fx.Format:
    return fx.Format(
        layout[0], layout[1], rounding=layout[2], overflow=layout[3], signed=not layout[4:]
    )


def _made(others: Others, function: Any, *examples: Any) -> Iterator[tuple[str, Any]]:
    return ((way, make(function, *examples)) for way, make in others)


def _portable(others: Others, function: Any, *examples: Any) -> list[tuple[str, Any]]:
    compiled = fx.jit(cache=True)(function)
    return [("Python", function), ("fx.jit", compiled), *_made(others, function, *examples)]


def _scalars(layout: Layout, others: Others) -> Iterator[tuple[str, list[Any]]]:
    Q, other = _format(layout), _format(cases.FAMILIES[layout])

    def operation(n: int, a: Any, b: Any, c: Any) -> Any:
        """The nth of SCALAR_OPERATIONS."""
        # fmt: off
        return (
            (a + b).raw if n == 0 else (a - b).raw if n == 1 else (a * b).raw if n == 2
            else (a / b).raw if n == 3 else (a // b).raw if n == 4 else (a % b).raw if n == 5
            else (a << b.raw % 70).raw if n == 6 else (a >> b.raw % 70).raw if n == 7
            else (-a).raw if n == 8 else abs(a).raw if n == 9 else fx.floor(a).raw if n == 10
            else fx.ceil(a).raw if n == 11 else fx.round(a).raw if n == 12
            else min(a, b).raw if n == 13 else max(a, b).raw if n == 14
            else fx.clamp(a, b, c).raw if n == 15 else fx.lerp(a, b, c).raw if n == 16
            else other.mul(a, b).raw if n == 17 else other.div(a, b).raw if n == 18
            else other(a).raw
        )
        # fmt: on

    def outcome(run: Callable[..., int], n: int, raws: tuple[int, ...]) -> str:
        try:
            with fx.watch_overflow() as watch:
                raw = run(n, *map(Q.from_raw, raws))
        except ArithmeticError as error:
            return type(error).__name__
        return f"{raw}{'!' * watch.overflowed}"

    compiled = njit(operation)
    if not engine().is_disabled:
        keep_on_disk(compiled, lambda args: (f"selftest {other}{args}", ""))
    more = _made(others, operation, 0, Q.ulp, Q.ulp, Q.ulp)
    operands, count = cases.scalar_operands(layout), len(cases.SCALAR_OPERATIONS)
    for way, run in ("Python", operation), ("compiled", compiled), *more:
        yield way, [outcome(run, n, raws) for n in range(count) for raws in operands]


def _text(layout: Layout) -> Iterator[tuple[str, list[Any]]]:
    Q = _format(layout)
    texts = [str(Q.from_raw(a)) for a, _, _ in cases.scalar_operands(layout)]
    yield "Python", [*texts, *Q.array(texts).raw]


def _arrays(name: str, layout: Layout, others: Others) -> Iterator[tuple[str, list[Any]]]:
    Q = _format(layout)
    arrays = tuple(Q.from_raw(x) for x in np.array(cases.array_operands(name, layout), Q.dtype).T)
    own: Any = np.sum if name == "sum" else getattr(Q, name, None) or getattr(fx, name)

    def of_arrays(operands: Any) -> Any:
        return own(*operands)

    if name not in ("sum", "dot"):
        yield "Python", [x.raw for x in map(own, *arrays)]
    for way, run in ("arrays", of_arrays), *_made(others, of_arrays, arrays):
        yield way, np.ravel(run(arrays).raw).tolist()


def _loops(layout: Layout, others: Others) -> Iterator[tuple[str, list[Any]]]:
    Q, program = _format(layout), swarm(fx.sqrt, fx.sin)

    def arguments() -> tuple[Any, ...]:
        *columns, picks = cases.loop_operands(layout)
        p, v, sums = (Q.from_raw(np.array(x, Q.dtype)) for x in (*columns, [0] * 7))
        return p, v, np.array(picks), sums, Q.ulp

    for way, run in _portable(others, program, *arguments()):
        p, v, _, sums, _ = given = arguments()
        yield way, [*run(*given), *p.raw, *v.raw, *sums.raw]


def _whole(
    program: Any, layout: Layout, raws: Callable[[], Any], others: Others
) -> Iterator[tuple[str, list[Any]]]:
    Q = _format(layout)
    operand = Q.from_raw(np.array(raws(), Q.dtype))
    for way, run in _portable(others, program, operand):
        yield way, [raw for x in run(operand) for raw in x.raw.ravel()]


def _integrator(method: Any) -> Iterator[tuple[str, list[Any]]]:
    Q, spring = fx.Format(16, 16, overflow="modular"), cases.Spring()
    dt, *args = map(Q.from_raw, (spring.dt, spring.k, spring.c))
    many = 1 if engine().is_disabled else 20_000
    for way, copies, threads in (
        ("few bodies", 1, 1),
        ("one thread", many, 1),
        ("two threads", many, 2),
    ):
        p, v = map(Q.from_raw, np.array(spring.starts * copies, Q.dtype).T)
        ends = fx.integrate(
            forces.damped_spring, p, v, dt, spring.steps, args, threads=threads, method=method
        )
        by_start = [x.raw.reshape(copies, -1) for x in ends]
        yield way, [raw for x in by_start for column in x.T for raw in np.unique(column)]
