"""Compiles an `accel` into the fastest loop that it allows, once."""

import dis
import inspect
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import cache
from types import CodeType, FunctionType
from typing import Any, NamedTuple

import numba
from numba import types
from numba.core.errors import NumbaError, TypingError, UnsupportedBytecodeError
from numba.core.registry import cpu_target

from fxjit import _jit, forces  # noqa: F401
from fxjit._integrate.bodies import body_type
from fxjit._integrate.loops import Loop, in_lanes, in_tiles
from fxjit._jit.kinds import FixedType, VectorType
from fxjit._ops.build import compile_loop, mode
from fxjit._ops.lanes import lanes_in_a_register
from fxjit._values.base import Components
from fxjit._values.fixed import Fixed

_FEWEST_FOR_LANES = 8  # below this, the padding lanes cost more than vectors save
_TILE_GRANULE = 64


class Plan(NamedTuple):
    loop: Loop
    granule: int  # bodies are best handed out in multiples of this


class AccelError(TypingError, TypeError):
    """The one error for a wrong `accel`, whether Numba or Python found it."""


_plans: dict[Hashable, tuple[Plan, object]] = {}


def plan_for(
    accel: Callable[..., Any], bodies: int, p: Any, dt: Fixed, args: tuple[Any, ...]
) -> Plan:
    """`p` and `args` are columns, as in `bodies`."""
    # Never the user's own dispatcher, which may have a stale disk cache or a fixed signature.
    function = getattr(accel, "py_func", accel)
    if not isinstance(function, FunctionType):
        raise AccelError(
            f"accel must be a function of (p, v, *args), not a {type(accel).__name__}: "
            "write it with def or lambda, and pass its parameters in args"
        )
    if mode.interpreting:
        return Plan(in_tiles(_checking(function, body_type(_type_of(p)))), 1)
    try_lanes = bodies >= _FEWEST_FOR_LANES and dt._format._spec.bits <= 32
    key: list[object] = [function.__code__, dt._format, type(p) is tuple and len(p), try_lanes]
    for x in args:
        key.append(x._format if type(x) is Fixed else _type_of(x).name)
    frozen = _frozen_values(function)
    key += map(_identity, frozen)
    known = _plans.get(tuple(key))
    if known is None:
        plan = _compile(accel, function, tuple(map(_type_of, (p, dt, *args))), try_lanes)
        known = _plans[tuple(key)] = plan, frozen  # kept alive, so that their ids stay theirs
    return known[0]


def _type_of(x: Any) -> types.Type:
    if type(x) is tuple:
        return types.UniTuple(_type_of(x[0]), len(x))
    return types.int64 if type(x) is int else getattr(x, "_numba_type_", None) or numba.typeof(x)


def _frozen_values(function: FunctionType) -> list[Any]:
    """What Numba freezes into the code. With these in the key, a lambda that is made anew for
    each call compiles once, and rebinding a global takes effect."""
    frozen = list(function.__defaults__ or ())
    for name in _names(function.__code__):
        frozen.append(function.__globals__.get(name))
    for cell in function.__closure__ or ():
        frozen.append(cell.cell_contents)
    return frozen


@cache
def _names(code: CodeType) -> tuple[str, ...]:
    inner = (name for x in code.co_consts if isinstance(x, CodeType) for name in _names(x))
    loads = (x.argval for x in dis.get_instructions(code) if x.opname == "LOAD_GLOBAL")
    return tuple(dict.fromkeys([*loads, *inner]))


def _identity(x: object) -> object:
    if isinstance(x, Fixed):
        return x._format, x._raw
    if isinstance(x, Components):
        return tuple(map(_identity, x._parts))
    return (type(x), x) if isinstance(x, int | str) else id(x)


def _compile(
    accel: Callable[..., Any], function: FunctionType, kinds: tuple[Any, ...], try_lanes: bool
) -> Plan:
    column, value, *args = kinds
    body = body_type(column)
    try:
        inspect.signature(function).bind(*kinds)
    except TypeError as error:
        raise AccelError(
            f"accel gets p, v and the {len(args)} in args, which "
            f"{function.__name__}{inspect.signature(function)} cannot take: {error}"
        ) from None
    if numba.config.DISABLE_JIT:
        return Plan(in_tiles(_checking(function, body)), 1)
    signature = [column, column, value, types.Tuple(args), types.int64, types.int64, types.int64]
    if function.__module__ == forces.__name__:
        callee, cache_as = function, function.__name__
    else:
        options = {**getattr(accel, "targetoptions", {}), "nopython": True, "forceinline": True}
        callee, cache_as = numba.jit(function, locals=getattr(accel, "locals", {}), **options), None
        _check_types(callee, body, (body, body, *map(body_type, args)))
    try:
        if try_lanes:
            # Enough chains of work to hide the multiplier's latency, and few enough for registers.
            lanes = {1: 8, 2: 4, 3: 2}[getattr(body, "size", 1)] * lanes_in_a_register()
            # Whatever has no meaning on lanes, a branch above all, fails to compile.
            with suppress(NumbaError):
                name = cache_as and f"{cache_as} in {lanes}"
                return Plan(compile_loop(in_lanes(callee, lanes), signature, name), lanes)
        return Plan(compile_loop(in_tiles(callee), signature, cache_as), _TILE_GRANULE)
    except NumbaError as error:
        raise _does_not_compile(error) from None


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
        if (kind := getattr(result, "_numba_type_", type(result).__name__)) != body:
            raise _wrong_result(body, kind)
        return result

    return checked


def _wrong_result(body: types.Type, found: object) -> AccelError:
    def described(kind: object) -> str:
        if isinstance(kind, VectorType):
            return f"a Vec{kind.size} of {kind.element.format}"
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
