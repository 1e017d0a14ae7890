"""The IR of a portable function, for those that read it in place of LLVM."""

import inspect
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

from numba.core.compiler_lock import global_compiler_lock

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


def _in_c_order(kind: Type) -> Type:
    if isinstance(kind, TupleType):
        return replace(kind, parts=tuple(map(_in_c_order, kind.parts)))
    if isinstance(kind, StructType):
        return replace(kind, shape=(), is_part=False)
    return replace(kind, layout="C") if isinstance(kind, ArrayType) else kind
