"""`fxjit.integrate`: checks the call, picks the loop and hands it to the scheduler."""

import operator
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, Literal, TypeVar, get_args, overload

import numpy as np

from fxjit._integrate import schedule
from fxjit._integrate.loops import Scheme
from fxjit._integrate.plans import loop_for
from fxjit._settings import mode
from fxjit._values.array import FixedArray, changed_dtype
from fxjit._values.base import Components, FixedPoint
from fxjit._values.fixed import Fixed, Integer
from fxjit._values.format import Format
from fxjit._values.loops.chunks import Array
from fxjit._values.operands import mixed_formats, split
from fxjit._values.records import in_format_of

T = TypeVar("T", bound=Fixed | FixedArray | Components)


Method = Literal["euler", "leapfrog"]

_EULER = Scheme()


@overload
def integrate(
    accel: Callable[..., Any],
    p: T,
    v: T,
    dt: Fixed,
    steps: int,
    args: Sequence[Any] = (),
    *,
    threads: int | None = None,
    method: Method = "euler",
    time: Fixed | Integer | None = None,
    every: None = None,
    checks: bool = True,
) -> tuple[T, T]: ...
@overload
def integrate(
    accel: Callable[..., Any],
    p: T,
    v: T,
    dt: Fixed,
    steps: int,
    args: Sequence[Any] = (),
    *,
    threads: int | None = None,
    method: Method = "euler",
    time: Fixed | Integer | None = None,
    every: int,
    checks: bool = True,
) -> tuple[FixedArray, FixedArray]: ...
def integrate(
    accel: Callable[..., Any],
    p: Any,
    v: Any,
    dt: Fixed,
    steps: int,
    args: Sequence[Any] = (),
    *,
    threads: int | None = None,
    method: Method = "euler",
    time: Fixed | Integer | None = None,
    every: int | None = None,
    checks: bool = True,
) -> tuple[Any, Any]:
    """New positions and velocities after `steps` steps. For each independent body, each step is

        "euler"                             "leapfrog", where h = dt / 2
                                            p = p + v * h
        v = v + accel(p, v, *args) * dt     v = v + accel(p, v, *args) * dt
        p = p + v * dt                      p = p + v * h

    `p` and `v` are values, or arrays of shape (n,). If they are vectors, or have shape (n, 2) or
    (n, 3), `accel` takes and returns vectors. Each of `args` is a value, a vector or an int, or an
    array of n of them. `accel` is any function that `fx.jit` can compile. It needs no decorator.

    With `time=t0` the call is `accel(p, v, t, *args)`: t is t0 + n * dt in step n, plus h for
    leapfrog. With `every=k` the results gain a first axis: the states after 0, k, 2k, ... steps.
    `threads=None` uses every core that helps; neither the bits nor an error depend on it.
    `checks=False` lets an overflow wrap, and takes the indices in `accel` on trust.
    """
    if type(dt) is not Fixed:
        raise TypeError(
            f'dt must be a fixed-point value such as Q("1/64"), not {type(dt).__name__}'
        )
    format, p_start, v_start = dt._format, _raws("p", p, dt._format), _raws("v", v, dt._format)
    if type(p) is not type(v) or p_start.shape != v_start.shape or not _has_bodies(p_start):
        raise ValueError(
            "p and v must be two values, or two arrays of one shape: (n,), (n, 2) or (n, 3); "
            f"their shapes are {getattr(p, 'shape', ())} and {getattr(v, 'shape', ())}"
        )
    if type(steps) is not int or steps < 0:
        steps = _count("steps", steps, 0)
    threads = 1 if mode.interpreting else None if threads is None else _count("threads", threads, 1)
    if not isinstance(args, (tuple, list)):
        raise TypeError(f"args is a tuple: write args=(x,), not a bare {type(args).__name__}")
    bodies, single = len(p_start), type(p) is not FixedArray
    args = tuple([_argument(x, n, None if single else bodies) for n, x in enumerate(args)])
    is_brief = schedule.is_brief(bodies, steps)
    make = np.ndarray.copy if is_brief else _empty_like
    p_end, v_end = format._array(make(p_start)), format._array(make(v_start))
    scheme = _EULER
    spans: tuple[Fixed, ...] = (dt,)
    frames: Any = ()
    if method != "euler" or time is not None or every is not None:
        scheme, spans = _scheme(method, time, every), _spans(dt, method, time)
        frames = () if every is None else _frames(format, every, steps, p_start, v_start)
    loop = loop_for(accel, p_end, args, scheme, bool(checks))

    def advance(start: int, stop: int, done: int, more: int) -> None:
        if not done:  # by the thread that goes on with them, while they are in its cache
            p_end._raw[start:stop] = p_start[start:stop]
            v_end._raw[start:stop] = v_start[start:stop]
        loop(p_end, v_end, args, spans, frames, start, stop, done, more)

    if mode.profiler:  # which must see each step once, whatever fails
        mode.profiler.at_callers_line(advance, 0, bodies, 0, steps)
        bodies = 0
    elif is_brief:
        with suppress(Exception):  # the scheduler will meet it again, and name the body
            loop(p_end, v_end, args, spans, frames, 0, bodies, 0, steps)
            bodies = 0
    if bodies:
        schedule.run(advance, range(bodies), steps, threads)
    if frames:
        return (frames[1][:, 0], frames[2][:, 0]) if single else frames[1:]
    if not single:
        return p_end, v_end
    return (p_end[0], v_end[0]) if type(p) is Fixed else (p.at(p_end, 0), p.at(v_end, 0))


integrate.__module__ = "fxjit"


def _scheme(method: object, time: object, every: object) -> Scheme:
    if method not in get_args(Method):
        raise ValueError(f"method is 'euler' or 'leapfrog', not {method!r}")
    return Scheme(method == "leapfrog", time is not None, every is not None)


def _spans(dt: Fixed, method: Method, time: Any) -> tuple[Fixed, ...]:
    spans = (dt, dt / 2) if method == "leapfrog" else (dt,)
    if time is None:
        return spans
    if not isinstance(time, Fixed | int | np.integer):
        raise TypeError(
            f'time must be a value such as Q("0.5"), or an int, not {type(time).__name__}'
        )
    return *spans, in_format_of(dt, time)


def _frames(format: Format, every: Any, steps: int, *starts: Array) -> tuple[Any, ...]:
    every = _count("every", every, 1)
    if steps % every:
        raise ValueError(f"every must divide steps, but {every} does not divide {steps}")
    histories = [np.empty((steps // every + 1, *x.shape), x.dtype) for x in starts]
    for history, start in zip(histories, starts, strict=True):
        history[0] = start
    return min(every, 2**63 - 1), *map(format._array, histories)


def _raws(name: str, x: Any, format: Format) -> Array:
    """A row for each body."""
    if type(x) is FixedArray and x._format is format:
        if x._raw.dtype != format.dtype:
            raise TypeError(changed_dtype(x))
        return x._raw
    if isinstance(x, Components):
        return np.stack([_raws(name, part, format) for part in x._parts], axis=1)
    if not isinstance(x, FixedPoint):
        raise TypeError(
            f"{name} must be a fixed-point value or array, not {type(x).__name__}: "
            "load it with Q(...), Q.array(...) or Q.from_float(...)"
        )
    if x._format is not format:
        raise TypeError(f"{name} and dt share one format; {mixed_formats(x._format, format)}")
    return np.array([x._raw], format.dtype)


def _empty_like(raw: Array) -> Array:
    return np.empty(raw.shape, raw.dtype)


def _has_bodies(raw: Array) -> bool:
    return raw.ndim == 1 or raw.shape[1:] in ((2,), (3,))


def _count(name: str, given: Any, least: int) -> int:
    try:
        count = operator.index(given)
    except TypeError:
        raise TypeError(f"{name} must be an int, not {type(given).__name__}") from None
    if count < least:
        raise ValueError(f"{name} must be {least} or more, not {count}")
    return count


def _argument(given: Any, position: int, bodies: int | None) -> Any:
    if isinstance(given, (Fixed, Components)):
        return given
    try:
        raw, format = split(given)
    except TypeError as error:
        raise TypeError(f"args[{position}]: {error}") from None
    if isinstance(raw, int):
        if not -(2**63) <= raw < 2**63:
            raise OverflowError(f"args[{position}]: an int must fit in int64")
        return raw
    if raw.shape[:1] != (bodies,) or not (_has_bodies(raw) if format else raw.ndim == 1):
        wanted = "p is one value" if bodies is None else f"p has {bodies} bodies"
        raise ValueError(
            f"args[{position}] has shape {raw.shape}, but {wanted}: "
            "give one value, or one for each body"
        )
    return given if format else np.require(raw, raw.dtype.newbyteorder("="), "A")
