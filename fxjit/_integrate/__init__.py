"""`fxjit.integrate`: checks the call, picks the loop and hands it to the scheduler."""

import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from fxjit._integrate import schedule
from fxjit._integrate.plans import plan_for
from fxjit._ops.build import mode
from fxjit._values.array import FixedArray
from fxjit._values.base import Scaled
from fxjit._values.fixed import Fixed
from fxjit._values.format import Format
from fxjit._values.operands import mixed_formats, split

T = TypeVar("T", Fixed, FixedArray)


def integrate(
    accel: Callable[..., Any],
    p: T,
    v: T,
    dt: Fixed,
    steps: int,
    args: Sequence[Any] = (),
    *,
    threads: int | None = None,
) -> tuple[T, T]:
    """New positions and velocities after `steps` steps. For each independent body, each step is

        v = v + accel(p, v, *args) * dt
        p = p + v * dt

    `p` and `v` are values, or arrays of shape (n,). Each of `args` is a value or an int, or an
    array of n of them. `accel` is any function that Numba can compile, with or without `@njit`.
    `threads=None` uses every core that helps; neither the bits nor an error depend on it.
    """
    format = _common_format(p, v, dt)
    steps = _count("steps", steps, 0)
    threads = None if threads is None else _count("threads", threads, 1)
    single = isinstance(p, Fixed)
    p_start: Any = np.array([p._raw], format.dtype) if single else p._raw
    v_start: Any = np.array([v._raw], format.dtype) if single else v._raw
    if not isinstance(args, (tuple, list)):
        raise TypeError(f"args is a tuple: write args=(x,), not a bare {type(args).__name__}")
    args = tuple([_argument(x, n, None if single else len(p_start)) for n, x in enumerate(args)])
    p_now, v_now = format._array(p_start.copy()), format._array(v_start.copy())
    loop, granule = plan_for(accel, p_now, dt, args)

    def advance(start: int, stop: int, count: int) -> None:
        loop(p_now, v_now, dt, args, start, stop, count)

    def rewind(start: int, stop: int) -> None:
        p_now._raw[start:stop], v_now._raw[start:stop] = p_start[start:stop], v_start[start:stop]

    schedule.run(advance, rewind, len(p_start), steps, granule, 1 if mode.interpreting else threads)
    return (p_now[0], v_now[0]) if single else (p_now, v_now)  # type: ignore[return-value]


integrate.__module__ = "fxjit"


def _common_format(p: Any, v: Any, dt: Any) -> Format:
    if type(dt) is not Fixed:
        raise TypeError(
            f'dt must be a fixed-point value such as Q("1/64"), not {type(dt).__name__}'
        )
    format = dt._format
    for name, x in ("p", p), ("v", v):
        if not isinstance(x, Scaled):
            raise TypeError(
                f"{name} must be a fixed-point value or array, not {type(x).__name__}: "
                "load it with Q(...), Q.array(...) or Q.from_float(...)"
            )
        if x._format is not format:
            raise TypeError(f"{name} and dt share one format; {mixed_formats(x._format, format)}")
    if type(p) is not type(v) or (
        type(p) is FixedArray and (p._raw.ndim != 1 or p._raw.shape != v._raw.shape)
    ):
        raise ValueError(
            "p and v must be two values, or two arrays of the same shape (n,); "
            f"their shapes are {np.shape(p)} and {np.shape(v)}"
        )
    return format


def _count(name: str, given: Any, least: int) -> int:
    try:
        count = operator.index(given)
    except TypeError:
        raise TypeError(f"{name} must be an int, not {type(given).__name__}") from None
    if count < least:
        raise ValueError(f"{name} must be {least} or more, not {count}")
    return count


def _argument(given: Any, position: int, bodies: int | None) -> Any:
    if isinstance(given, Fixed):
        return given
    try:
        raw, format = split(given)
    except TypeError as error:
        raise TypeError(f"args[{position}]: {error}") from None
    if isinstance(raw, int):
        if not -(2**63) <= raw < 2**63:
            raise OverflowError(f"args[{position}]: an int must fit in int64")
        return raw
    if raw.shape != (bodies,):
        wanted = "p is one value" if bodies is None else f"p has shape ({bodies},)"
        raise ValueError(
            f"args[{position}] has shape {raw.shape}, but {wanted}: "
            "give one value, or one for each body"
        )
    return given if format else np.require(raw, raw.dtype.newbyteorder("="), "A")
