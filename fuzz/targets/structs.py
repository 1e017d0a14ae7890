"""Random programs on structs and `List`s: in Python, under `fx.jit` and as C, against the oracle's
dataclasses and Python lists."""

import random
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import fxjit as fx
from fuzz.programs import writing
from fuzz.programs.running import run_source
from fuzz.programs.structs import StructWriter
from fuzz.targets import language
from fuzz.targets.common import Case, Layout
from fxjit._numba.errors import CannotCompile
from fxjit.sim._state import Flat
from fxref import _structs as model

SECONDS_A_FORMAT = 60.0  # it has one format

_INPUTS = 16


def draw(data: bytes, layout: Layout) -> Case:
    chance = random.Random(data + str(layout).encode())
    source = StructWriter(chance.getrandbits(64)).program().removeprefix(StructWriter.header)
    return (source,), [chance.getrandbits(32) for _ in range(_INPUTS)]


def check(what: tuple[str], seeds: list[int]) -> None:
    try:
        ours, oracles, runs = _defined(*what)
    except CannotCompile as error:
        assert any(x in str(error) for x in language.MAY_REFUSE), error
        return
    for seed in seeds:
        model.forget()
        *args, world = arguments(oracles, seed)
        wanted = _outcome(oracles["program"], [*args, world]), dict(model.columns(world))
        for name, run in runs.items():
            *args, world = arguments(ours, seed)
            result, flat = _outcome(run, [*args, world]), Flat.of(world)
            state = {x.name: y.tolist() for x, y in zip(flat.fields, flat.arrays, strict=True)}
            assert result == wanted[0], f"{name} gives {result}, and the oracle {wanted[0]}"
            if name == "Python" or isinstance(result, list):  # or a loop has failed midway
                wrong = [x for x in wanted[1] if state[x] != wanted[1][x]]
                assert list(state) == list(wanted[1]) and not wrong, f"{name} is wrong in {wrong}"


def simpler(what: tuple[str]) -> Iterator[tuple[str]]:
    return ((source,) for source in writing.shorter(what[0]))


@lru_cache(1)
def _defined(source: str) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
    ours, oracles = (
        {"__name__": __name__, "struct": x.struct, "List": x.List} for x in (fx, model)
    )
    for names in ours, oracles:
        run_source(StructWriter.header + source, names)
    export = fx.Export("x")
    export.add(program := ours["program"], *arguments(ours, 0))
    runs = {"Python": program, "fx.jit": fx.jit(strict=True)(program), "C": export.load().program}
    return ours, oracles, runs


def arguments(names: dict[str, Any], seed: int) -> list[Any]:
    chance, world = random.Random(seed), names["World"]()
    for bodies in world.bodies, world.spare:
        for _ in range(chance.choice([0, 3, 4, 6, 9])):
            bodies.append(names["Body"](chance.randrange(20), mass=chance.randrange(5)))
            bodies[-1].marks.append(chance.randrange(9))
    for _ in range(chance.choice([2, 11])):
        world.scores.append(chance.randrange(-9, 9))
    return [*language.arguments(names, seed, length=8), world]


def _outcome(function: Any, args: list[Any]) -> Any:
    try:
        return list(map(model.plain, [*function(*args), *args[:2]]))
    except CannotCompile:
        raise
    except Exception as error:
        return "NameError" if isinstance(error, NameError) else type(error).__name__
