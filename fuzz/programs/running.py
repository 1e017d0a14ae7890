"""Runs a program in several ways on the same inputs, and compares all that it does."""

import linecache
import random
import re
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from enum import IntEnum
from functools import partial
from typing import Any, NamedTuple
from unittest import mock

import numba
import numpy as np

import fxjit as fx
import fxref
from fuzz.programs import oracle
from fuzz.programs.interpreting import interpreted
from fuzz.targets.common import Layout, both
from fxjit._analysis.check.edges import edges
from fxjit._backends.llvm import linking, threads, timing
from fxjit._frontend import Translation
from fxjit._numba.conversion import to_numba
from fxjit._numba.explanation import of_portable
from fxjit._passes.vectorize import nests, plans, queues
from fxjit._routines.types import type_of

FILE = "<random program>"

_LENGTHS = [n + step for n in (4, 8, 16, 32, 64, 128) for step in (-1, 0, 1)] + [0, 1, 45, 100, 270]
_INTERPRETED = 33  # the longest
_quiet = partial(np.errstate, all="ignore")  # since NumPy warns when an int wraps
_INT_TYPES = "int64", "int32", "int16", "int8"


class Program(NamedTuple):
    source: str
    layout: Layout
    other: Layout  # of `W`
    seed: int  # of the constants, and of the arguments' types
    checks_indices: bool
    is_for_njit: bool = True  # or its ints do what Numba leaves undefined
    is_portable: bool = True
    checks: bool = True


class Outcome(NamedTuple):
    error: tuple[type, int] | None  # and its line
    results: Any = None
    memory: Any = None
    flagged: bool = False


class _Side(NamedTuple):
    """How one implementation makes a program's globals and arguments."""

    Q: Any
    W: Any
    fx: Any
    Vec2: Any
    Rng: Any
    np: Any
    njit: Callable[..., Any]
    array: Callable[[Any], Any]  # from raw values
    view: Callable[[Any], Any]  # of a part of that


class Runner:
    length, may_overlap = 0, True  # of the arguments. A length of 0 stands for any
    planted = 0  # a raw value to put among small ones, in some lane

    def __init__(self, program: Program, as_shipped: bool = False) -> None:
        """Unless `as_shipped`, it may have threads, and the compiler lower thresholds."""
        self.program, self.flags = program, list[None]()
        (self.Q, twin), (W, other) = both(program.layout), both(program.other)
        twin, other = (x if program.checks else _unchecked(x) for x in (twin, other))
        chance = random.Random(program.seed)
        self.is_strided, self.int_type = chance.random() < 0.35, chance.choice(_INT_TYPES)
        self.constants = [int(self.raws(chance, chance.randrange(3), 1)[0]) for _ in range(4)]
        exact = oracle.Format(twin, self.flags)
        numbers = np.frompyfunc(lambda raw: exact.from_raw(int(raw)), 1, 1)
        self.oracle = _Side(
            exact,
            oracle.Format(other, self.flags),
            oracle.functions,
            oracle.Vec2,
            oracle.Rng,
            oracle.numpy,
            lambda f: f,
            lambda raws: numbers(raws).view(oracle.Array),
            lambda x: x,
        )
        self.fxjit = _Side(
            self.Q,
            W,
            fx,
            fx.Vec2,
            fx.Rng,
            np,
            numba.njit(boundscheck=program.checks_indices),
            np.copy,
            self.Q.from_raw,
        )
        self.as_written = self.define(self.oracle)
        self.compile(chance, as_shipped)

    def compile(self, chance: random.Random, as_shipped: bool) -> None:
        program = self.program
        self.njit: Any = numba.njit(self.define(self.fxjit), boundscheck=program.checks_indices)
        self.threads = 1 if as_shipped else chance.choice([1, None, 3])
        options = {"checks": program.checks, "boundscheck": program.checks_indices}
        jit: Any = fx.jit
        self.jit = jit(threads=self.threads, strict=program.is_portable, **options)(
            self.define(self.fxjit)
        )
        self.ways = {"njit": self.njit} if program.is_for_njit and program.checks else {}
        is_eager, changes_often = chance.random() < 0.7 and not as_shipped, chance.random() < 0.3
        with eager_threads(self.threads == 3), eager_plans(is_eager, changes_often):
            self.translation = self.jit.translation(list(map(self.type_of, self.examples())))
            if isinstance(self.translation, Translation):
                version = self.jit.linked(self.translation)
                jit = lambda *args: version.call(args)  # noqa: E731
            else:
                jit = self.jit.compile(self.signature())
            for function in self.ways.values():
                function.compile(self.signature())
                function.disable_compile()
        self.ways["jit"] = jit

    def define(self, side: _Side) -> Any:
        Q, is_small = side.Q, "Rng(" not in self.program.source
        names = {f"K{n}": Q.from_raw(raw) for n, raw in enumerate(self.constants)}
        names |= {
            "ULP": Q.from_raw(1),
            "ALMOST_ONE": Q.from_raw(max((1 << self.Q.frac_bits) - 1, 1)),
        }
        names |= side._asdict() | {
            "int64": int if is_small and side is self.oracle else np.int64,
            "helper": side.njit,
            "NamedTuple": NamedTuple,
            "IntEnum": IntEnum,
            "__name__": "program",
        }
        run_source(self.program.source, names)
        return names["program"]

    def examples(self) -> list[Any]:
        return self.arguments(self.fxjit, 0)[0]

    def type_of(self, x: Any) -> Any:
        kind: Any = type_of(x)
        return (
            replace(kind, layout="A") if self.is_strided and isinstance(x, fx.FixedArray) else kind
        )

    def signature(self) -> tuple[Any, ...]:
        return tuple(to_numba(self.type_of(x)) for x in self.examples())

    def raws(self, chance: random.Random, kind: int, count: int) -> Any:
        """Small, any, on the edges, or zero but for a few."""
        low, high, frac_bits = self.Q.min.raw, self.Q.max.raw, self.Q.frac_bits
        small = min(1 << max(frac_bits + chance.randint(-2, 2), 2), high)
        draw: Callable[[], int] = [
            lambda: chance.randint(-small, small),
            lambda: chance.randint(low, high) >> chance.randrange(high.bit_length()),
            lambda: chance.choice(edges(self.Q, low, high)),
            lambda: chance.randint(low, high) if chance.random() < 0.004 else chance.randint(1, 2),
            lambda: chance.randint(small // 8 + 1, small // 2 or 1),
        ][kind]
        return np.array([min(max(draw(), low), high) for _ in range(count)], self.Q.dtype)

    def arguments(self, side: _Side, seed: int, length: int = 0) -> tuple[list[Any], list[Any]]:
        """And the memory that they lie in. The arrays may overlap, as parts of one buffer."""
        chance = random.Random(seed)
        n, kind = chance.choice(_LENGTHS), chance.randrange(5)
        n = (
            length
            or self.length
            or (4 * n + n % 3 if "range(n // 4)" in self.program.source else n)
        )
        raws = self.raws(chance, kind, 40 * n + 30)
        raws[chance.randrange(len(raws)) :: 211] = self.constants[0]
        if self.planted:
            raws = self.raws(chance, chance.choice([0, 4, 4]), len(raws))
            spot = 3 * n * chance.randrange(4) + chance.randrange(max(n, 1))  # in the first arrays
            raws[spot :: chance.choice([len(raws), len(raws), 1, 5])] = self.planted
        buffer, used = side.array(raws), 0
        may_overlap = chance.random() < 0.25 and self.may_overlap

        def part(*shape: int) -> Any:
            nonlocal used
            size, step = int(np.prod(shape)), chance.choice([1, 2, -1, 3]) if self.is_strided else 1
            start = chance.choice([0, 0, 1, 2, used]) if may_overlap else used
            used += 3 * size
            flat = buffer[start : start + abs(step) * size][::step]
            if self.is_strided and may_overlap and size and chance.random() < 0.1:
                flat = np.lib.stride_tricks.as_strided(flat, flat.shape, (0,), subok=True)
            return side.view(
                flat.reshape(shape[::-1]).T
                if self.is_strided and chance.random() < 0.3
                else flat.reshape(shape)
            )

        arrays = [part(n), part(n), part(n), part(n, 3), part(n, 2), part(4, n), part(7)]
        density, is_oracle = chance.choice([0, 0.03, 0.5, 0.97, 1]), side is self.oracle
        plain = [
            np.array(
                [chance.randint(-7, 6) for _ in range(n)], object if is_oracle else self.int_type
            ),
            np.array([chance.randint(0, 5) for _ in range(n)], object if is_oracle else "uint8"),
            np.array([chance.random() < density for _ in range(n)], object if is_oracle else bool),
        ]
        if self.program.checks_indices and n and chance.random() < 0.15:
            plain[0][chance.randrange(n)] = chance.choice([7, -8, 127, -128])
        s = side.Q.from_raw(int(self.raws(chance, kind, 1)[0]))
        return [*arrays, *plain, s, chance.randint(0, 5), n], [buffer, *plain]

    def outcome(self, function: Any, side: _Side, seed: int) -> Outcome:
        arguments, memory = self.arguments(side, seed)
        self.flags.clear()
        oracle.Array.format = self.oracle.Q
        try:
            with fx.watch_overflow() as watch, _quiet():
                results = function(*arguments)
        except (ArithmeticError, ValueError, IndexError, AssertionError) as error:
            line = _line_of(error, function is self.as_written)
            if not line and function is not self.ways.get("njit"):
                raise  # one of fxjit's own
            return Outcome((type(error), line))
        flagged = watch.overflowed or bool(self.flags)
        return Outcome(None, _plain(results), [_plain(x.tolist()) for x in memory], flagged)

    def check(self, seed: int) -> Outcome:
        wanted = self.outcome(self.as_written, self.oracle, seed)
        ways = dict(self.ways)
        is_short = self.arguments(self.fxjit, seed)[0][-1] <= _INTERPRETED
        if self.program.is_portable and is_short and "jit" in ways:
            with_lanes = seed % 2 == 0
            ways["the interpreter"] = partial(interpreted, self.translation, with_lanes=with_lanes)
        for name, function in ways.items():
            found = self.outcome(function, self.fxjit, seed)
            if name == "njit" and found.error and wanted.error:
                found = Outcome((found.error[0], wanted.error[1]))  # it names no line
            for part, a, b in zip(Outcome._fields, found, wanted, strict=True):
                assert a == b, (
                    f"{name} differs from the oracle in {part}: {_first_difference(a, b)}"
                )
        return wanted

    def check_at_the_limit(self, seed: int) -> None:
        """With the largest planted value that raises no error, and with the next."""

        def raises(raw: int) -> bool:
            self.planted = raw
            return bool(self.outcome(self.as_written, self.oracle, seed).error)

        sign = -1 if seed & 1 and self.Q.signed else 1
        try:
            low, high = 1, 1 if raises(sign) else self.Q.max.raw
            while high - low > 1:
                middle = (low + high) // 2
                low, high = (low, middle) if raises(sign * middle) else (middle, high)
            for size in low, high:
                self.planted = sign * size
                self.check(seed)
        finally:
            self.planted = 0

    def has_lanes(self) -> bool:
        is_portable = isinstance(self.translation, Translation)
        return is_portable and any(x.lanes > 1 for x in of_portable(self.translation).loops)


def run_source(source: str, names: dict[str, Any], file: str = FILE) -> None:
    """As a notebook runs a cell, so that the source can be found."""
    linecache.cache[file] = len(source), None, source.splitlines(keepends=True), file
    exec(compile(source, file, "exec"), names)


@contextmanager
def eager_threads(is_on: bool = True) -> Iterator[None]:
    """Loops that are compiled in the block take threads, however short they are."""
    with _patched(is_on, {threads: {"WORTH_A_THREAD": 1}, plans: {"WORTH_TIMING_FOR_THREADS": 0}}):
        yield


@contextmanager
def eager_plans(is_on: bool = True, changes_often: bool = False) -> Iterator[None]:
    """Loops that are compiled in the block take any plan that they can, and short queues. They
    keep to their first plan, unless they are to change every few iterations."""
    changes: dict[Any, Any] = {
        plans: {"is_worth_trying": lambda cost: True, "STRIP": 16},
        nests.Nest: {"may_gain": lambda nest: True},
        nests: {"STRIP": 16},
        queues: {"BATCH": 8, "CAPACITY": 48},
        timing: {"SAMPLE_NANOSECONDS": 300 if changes_often else 10**11, "PATIENCE": 0},
    }
    with _patched(is_on, changes):
        yield


def _patched(is_on: bool, changes: dict[Any, Any]) -> ExitStack:
    """Machine code that was made under other thresholds must not be found."""
    stack = ExitStack()
    changes = changes | {linking: {"_compiled": {}}} if is_on else {}
    for owner, values in changes.items():
        stack.enter_context(mock.patch.multiple(owner, **values))
    return stack


def _unchecked(format: fxref.Format) -> fxref.Format:
    return replace(format, overflow="modular") if format.overflow == "checked" else format


def _plain(items: Iterable[Any]) -> list[Any]:
    raws = (getattr(x, "raw", x) for x in items)
    return [_plain(x) if isinstance(x, np.ndarray) else int(x) for x in raws]


def _first_difference(found: Any, wanted: Any) -> str:
    if isinstance(found, list) and isinstance(wanted, list) and len(found) == len(wanted):
        n = next(n for n, x in enumerate(found) if x != wanted[n])
        return f"[{n}] {_first_difference(found[n], wanted[n])}"
    return f"{str(found)[:300]} for {str(wanted)[:300]}"


def _line_of(error: Exception, is_python: bool) -> int:
    if is_python:
        return [
            n
            for frame, n in traceback.walk_tb(error.__traceback__)
            if frame.f_code.co_filename == FILE
        ][-1]
    found = re.search(rf"\({FILE}, line (\d+)\)$", str(error))
    return int(found[1]) if found else 0
