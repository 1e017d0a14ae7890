"""Random programs in all of portable Python: `fx.jit` against CPython itself."""

import copy
import io
import random
from collections.abc import Iterator
from contextlib import redirect_stdout
from enum import Enum
from functools import lru_cache
from typing import Any

import numpy as np

import fxjit as fx
from fuzz.programs import writing
from fuzz.programs.language import HEADER, LanguageWriter
from fuzz.programs.running import run_source
from fuzz.targets.common import Case, Layout
from fxjit._numba.errors import CannotCompile

SECONDS_A_FORMAT = 60.0  # it has one format

_INPUTS = 24
MAY_REFUSE = "has another name on some paths only", "renamed in an earlier round"


def draw(data: bytes, layout: Layout) -> Case:
    chance = random.Random(data + str(layout).encode())
    source = LanguageWriter(chance.getrandbits(64)).program().removeprefix(HEADER)
    return (source,), [chance.getrandbits(32) for _ in range(_INPUTS)]


def check(what: tuple[str], seeds: list[int]) -> None:
    names, compiled = _defined(*what)
    for seed in seeds:
        try:
            found = outcome(compiled, arguments(names, seed))
        except CannotCompile as error:
            assert any(x in str(error) for x in MAY_REFUSE), error
            return
        wanted = outcome(names["program"], arguments(names, seed))
        assert found == wanted, f"fx.jit gives {found}, and CPython {wanted}"


def simpler(what: tuple[str]) -> Iterator[tuple[str]]:
    return ((source,) for source in writing.shorter(what[0]))


@lru_cache(1)
def _defined(source: str) -> tuple[dict[str, Any], Any]:
    names: dict[str, Any] = {"__name__": __name__}
    run_source(HEADER + source, names)
    return names, fx.jit(strict=True)(names["program"])


def arguments(names: dict[str, Any], seed: int, length: int = 0) -> list[Any]:
    chance, Q = random.Random(seed), fx.Q16_16
    length = length or chance.choice([1, 3, 8, 40])
    a = Q.from_raw(np.array([chance.randint(-(2**16), 2**18) for _ in range(length)], Q.dtype))
    k = np.array([chance.randint(-3, 9) for _ in range(length)], np.int32)
    return [a, k, chance.randint(-2, 6), a[0], chance.choice(list(names["Mode"]))]


def outcome(function: Any, args: list[Any]) -> Any:
    """What it prints; and its result and what it has written, or else its error."""
    args = copy.deepcopy(args)
    with redirect_stdout(io.StringIO()) as printed:
        try:
            result = _plain([function(*args), args])
        except CannotCompile:
            raise
        except Exception as error:
            is_builtin = type(error).__name__ != "Failure"
            result = NameError if isinstance(error, NameError) else type(error)
            result = result if is_builtin else _plain(error.args)
    return printed.getvalue(), result


def _plain(x: Any) -> Any:
    if isinstance(x, tuple | list | np.ndarray | fx.FixedArray):
        return [_plain(y) for y in x]
    if isinstance(x, fx.Fixed):  # which may stand for an int
        return x.raw / 2**16
    return repr(x) if isinstance(x, Enum) else x
