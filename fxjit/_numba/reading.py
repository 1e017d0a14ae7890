"""The IR of a portable function, for those that read it in place of LLVM."""

import inspect
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

from numba.core import ir
from numba.core.compiler_lock import global_compiler_lock
from numba.core.dispatcher import Dispatcher

from fxjit._frontend import Translation, translate
from fxjit._frontend.objects import Helper, understood
from fxjit._frontend.options import Options
from fxjit._frontend.refusals import Refusal
from fxjit._numba.dispatcher import JitFunction
from fxjit._numba.errors import refused
from fxjit._numba.versions import argument_type, refusal_of_argument
from fxjit._routines.references import StructType
from fxjit._routines.types import ArrayType, HasNoType, TupleType, Type


def python_function(function: Any) -> Any:
    own = getattr(function, "py_func", function)
    if not inspect.isfunction(own):
        raise TypeError(f"a function is needed, not a {type(function).__name__}")
    return own


def portable(
    function: Any, args: Sequence[Any], options: Options, reader: str, in_c_order: bool = False
) -> Translation:
    """For arguments like these. `reader` is what takes the IR, as users call it."""
    own = python_function(function)
    try:
        inspect.signature(own).bind(*args)
    except TypeError as error:
        raise TypeError(f"{own.__name__} cannot take {len(args)} arguments: {error}") from None
    _require_its_constants(function, set())
    helper = found if isinstance(found := understood(function), Helper) else Helper(own)
    try:
        given = list(map(argument_type, args))
        kinds = list(map(_in_c_order, given)) if in_c_order else given
        constants = function.frozen(given) if isinstance(function, JitFunction) else nullcontext()
        with global_compiler_lock, constants as frozen:
            return translate(helper, kinds, options, frozen=frozen)
    except HasNoType as error:
        raise refused(refusal_of_argument(own, *error.args), reader) from None
    except Refusal as refusal:
        raise refused(refusal, reader) from None


def _require_its_constants(function: Any, seen: set[Any]) -> None:
    """`@njit` keeps the globals of its first call, and the IR would have those of today."""
    if (
        isinstance(function, JitFunction)
        or not isinstance(function, Dispatcher)
        or function in seen
    ):
        return
    seen.add(function)
    now = inspect.getclosurevars(function.py_func)
    for version in function.overloads.values():
        blocks = getattr(version.type_annotation, "blocks", {})  # a cached one has none
        for x in (y.value for block in blocks.values() for y in block.find_insts(ir.Assign)):
            if isinstance(x, ir.Global | ir.FreeVar):
                if {**now.globals, **now.nonlocals}.get(x.name, x.value) is not x.value:
                    raise ValueError(
                        f"`{x.name}` has changed since @njit compiled {function.py_func.__name__}, "
                        "which still uses the old value: recompile it and its callers first"
                    )
                _require_its_constants(x.value, seen)


def _in_c_order(kind: Type) -> Type:
    if isinstance(kind, TupleType):
        return replace(kind, parts=tuple(map(_in_c_order, kind.parts)))
    if isinstance(kind, StructType):
        return replace(kind, shape=(), is_part=False)
    return replace(kind, layout="C") if isinstance(kind, ArrayType) else kind
