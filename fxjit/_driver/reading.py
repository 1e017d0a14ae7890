"""The IR of a portable function, for those that read it in place of LLVM."""

import inspect
from collections.abc import Sequence
from typing import Any

from numba import types
from numba.core.errors import NumbaError, TypingError, UnsupportedBytecodeError
from numba.core.registry import CPUDispatcher, cpu_target

from fxjit._driver.helpers import frame_of, twin_of
from fxjit._driver.pipeline import Pipeline
from fxjit._frontend.frames import Frame
from fxjit._numba.arguments import type_of
from fxjit._numba.kinds import FixedArrayType


class Reading(Pipeline):
    """It makes no machine code."""

    threads = 1
    stands_alone = True


class CannotRead(TypingError, TypeError):  # type: ignore[misc,unused-ignore]
    """The code is not portable, or does not compile for these arguments."""


def python_function(function: Any) -> Any:
    own = getattr(function, "py_func", function)
    if not inspect.isfunction(own):
        raise TypeError(f"a function is needed, not a {type(function).__name__}")
    return own


def portable_frame(
    function: Any, args: Sequence[Any], pipeline: type[Reading], in_c_order: bool = True
) -> Frame:
    """For arguments like these."""
    own = python_function(function)
    try:
        inspect.signature(own).bind(*args)
    except TypeError as error:
        raise TypeError(f"{own.__name__} cannot take {len(args)} arguments: {error}") from None
    twin = twin_of(function, pipeline) or twin_of(CPUDispatcher(own), pipeline)
    try:
        kinds = [_in_c_order(x) if in_c_order else x for x in map(type_of, args)]
        call = types.Dispatcher(twin).get_call_type(cpu_target.typing_context, kinds, {})
    except (NumbaError, UnsupportedBytecodeError, ValueError) as error:
        raise CannotRead(str(error), highlighting=False) from None
    if not (frame := call and frame_of(pipeline, twin, call.args)):
        raise CannotRead(f"no signature of {own.__name__} takes those arguments")
    return frame


def _in_c_order(kind: types.Type) -> types.Type:
    if isinstance(kind, types.BaseTuple):
        parts = list(map(_in_c_order, kind))
        return types.BaseTuple.from_types(parts, getattr(kind, "instance_class", None))
    if isinstance(kind, FixedArrayType):
        return FixedArrayType(kind.format, _in_c_order(kind.raw))
    if isinstance(kind, types.Array):
        return types.Array(kind.dtype, kind.ndim, "C", readonly=not kind.mutable)
    return kind
