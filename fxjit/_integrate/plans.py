"""Compiles an `accel` into its loop, once for each kind of call."""

import inspect
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cache, lru_cache
from types import FunctionType
from typing import Any

import numba
from numba import types
from numba.core.errors import NumbaError, TypingError, UnsupportedBytecodeError
from numba.core.registry import CPUDispatcher, cpu_target

from fxjit import forces
from fxjit._backends.llvm.cache import keep_on_disk
from fxjit._driver.helpers import new_twin
from fxjit._driver.pipeline import PlainPipeline, variant
from fxjit._integrate.loops import Loop, Scheme, sharer, stepping
from fxjit._numba.arguments import type_of
from fxjit._numba.frozen import fingerprint
from fxjit._numba.kinds import FixedArrayType, FixedType, RecordType, fixed_type, record_type
from fxjit._settings import Checks, mode, python_checking
from fxjit._values.base import Components
from fxjit._values.fixed import Fixed
from fxjit._values.vectors import VECTORS

_MOST_PLANS = 256


class AccelError(TypingError, TypeError):
    """The one error for a wrong `accel`, whether Numba or Python found it."""


@dataclass(frozen=True)
class _Call:
    """All that a compiled loop depends on. It trusts its arguments to be of these types."""

    code: Hashable
    kinds: tuple[types.Type, ...]  # of p, dt and each of args
    sizes: tuple[int, ...]  # as `sharer` takes them
    scheme: Scheme
    pipeline: type
    accel: Any = field(compare=False)


def loop_for(
    accel: Callable[..., Any], p: Any, dt: Any, args: tuple[Any, ...], scheme: Scheme, checks: bool
) -> Loop:
    """`p` is a new array, as the loop's `v` and its frames must be."""
    function = getattr(accel, "py_func", accel)
    if not isinstance(function, FunctionType):
        raise AccelError(
            f"accel must be a function of (p, v, *args), not a {type(accel).__name__}: "
            "write it with def or lambda, and pass its parameters in args"
        )
    kinds, sizes = tuple(map(_type_of, (p, dt, *args))), tuple(map(_size_of, (p, p, *args)))
    if mode.interpreting or numba.config.DISABLE_JIT:
        _check_count(function, len(args), scheme)
        loop = stepping(_checking(function, _body_type(kinds[0], sizes[0])), sharer(sizes), scheme)
        return python_checking(_pipeline(checks).checks.overflow)(loop)
    pipeline = mode.profiler.integrating if mode.profiler else _pipeline(checks)
    return _cached(_Call(fingerprint(accel), kinds, sizes, scheme, pipeline, accel)).entry_point  # type: ignore[no-any-return]


@cache
def _pipeline(checks: bool) -> Any:
    return variant(PlainPipeline, 1, False, Checks.of(checks).in_this_process())


def _type_of(x: Any) -> types.Type:
    return types.int64 if type(x) is int else getattr(x, "_numba_type_", None) or type_of(x)


def _size_of(x: Any) -> int:
    shape: Any = getattr(x, "shape", ())
    return shape[1] if shape[1:] else len(shape)


def _body_type(column: types.Type, size: int) -> types.Type:
    if isinstance(column, types.Array):  # widened, as a Python int would be
        return types.uint64 if column.dtype == types.uint64 else types.int64
    if size == 0:
        return column
    return fixed_type(column.format) if size == 1 else record_type(VECTORS[size], column.format)


@lru_cache(_MOST_PLANS)
def _cached(call: _Call) -> Any:
    return compiled(call.accel, call.kinds, call.sizes, call.scheme, call.pipeline)


def compiled(
    accel: Any,
    kinds: tuple[types.Type, ...],
    sizes: tuple[int, ...],
    scheme: Scheme,
    pipeline: Any,
) -> Any:
    """Numba's result of compiling the loop."""
    function, (column, value, *args) = getattr(accel, "py_func", accel), kinds
    _check_count(function, len(args), scheme)
    callee, is_own = function, function.__module__ == forces.__name__
    if not is_own:
        # Never the user's own dispatcher, which may have a stale disk cache or a fixed signature.
        options = {**getattr(accel, "targetoptions", {}), "_nrt": True}
        callee = new_twin(accel, options, pipeline)
        bodies = tuple(map(_body_type, (column, column, *args), sizes))
        _check_types(callee, bodies[0], bodies[:2] + (value,) * scheme.has_time + bodies[2:])
    # Uncounted references cannot leak.
    options = {"nopython": True, "nogil": True, "_nrt": False, "no_cfunc_wrapper": True}
    loop = CPUDispatcher(stepping(callee, sharer(sizes), scheme), {}, options, pipeline)
    if is_own and not pipeline.watcher:
        name = f"{function.__name__}{sizes}{scheme}{pipeline.checks}"
        keep_on_disk(loop, lambda args: (f"{name}{args}", ""))
    spans = types.UniTuple(value, 1 + scheme.is_leapfrog + scheme.has_time)
    history = FixedArrayType(column.format, column.raw.copy(ndim=column.raw.ndim + 1))
    frames = types.Tuple([types.int64, history, history] * scheme.has_frames)
    signature = column, column, types.Tuple(args), spans, frames, *[types.int64] * 4
    try:
        loop.compile(signature)
    except NumbaError as error:
        raise _does_not_compile(error) from None
    return loop.overloads[signature]


def _check_count(function: FunctionType, count: int, scheme: Scheme) -> None:
    try:
        inspect.signature(function).bind(*range(2 + scheme.has_time + count))
    except TypeError as error:
        raise AccelError(
            f"accel gets p, v{', t' * scheme.has_time} and the {count} in args, which "
            f"{function.__name__}{inspect.signature(function)} cannot take: {error}"
        ) from None


def _check_types(callee: Any, body: types.Type, kinds: tuple[types.Type, ...]) -> None:
    try:
        context = cpu_target.typing_context
        result = numba.typeof(callee).get_call_type(context, kinds, {}).return_type
    except (NumbaError, UnsupportedBytecodeError) as error:
        raise _does_not_compile(error) from None
    if result != body:
        raise _wrong_result(body, types.unliteral(result))


def _checking(function: FunctionType, body: types.Type) -> Callable[..., Any]:
    def checked(*args: Any) -> Any:
        result = function(*args)
        is_ours = isinstance(result, Fixed | Components)
        if (kind := numba.typeof(result) if is_ours else type(result).__name__) != body:
            raise _wrong_result(body, kind)
        return result

    return checked


def _wrong_result(body: types.Type, found: object) -> AccelError:
    def described(kind: object) -> str:
        if isinstance(kind, RecordType):
            return f"a {kind.record.__name__} of {kind.format}"
        return f"a value of {kind.format}" if isinstance(kind, FixedType) else str(kind)

    return AccelError(
        f"accel must return {described(body)} on every path, not {described(found)}: "
        'write constants as Q(0) or Q("0.5"), convert other formats with Q(x), and use no floats'
    )


def _does_not_compile(error: Exception) -> AccelError:
    return AccelError(
        "Numba cannot compile accel. It may use only fixed-point and int arithmetic, and every "
        f"function that it calls needs @numba.njit. Numba says:\n\n{error}"
    )
