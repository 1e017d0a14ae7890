"""All that fxjit changes in Numba for the whole process, but for `_numba/stale_caches.py`.

None changes what code without fxjit's types does. `tests/numba/test_patches.py` has a test for
each, which fails when Numba no longer needs it.
"""

import os
from typing import Any

import numpy as np
from llvmlite.binding import ffi
from numba import types
from numba.core import boxing, ir, ir_utils, pythonapi
from numba.core.codegen import CPUCodeLibrary
from numba.core.compiler_lock import global_compiler_lock
from numba.core.dispatcher import _DispatcherBase
from numba.core.errors import TypingError
from numba.core.lowering import BaseLower
from numba.core.rewrites import Rewrite, register_rewrite
from numba.np.ufunc.array_exprs import RewriteArrayExprs
from numba.parfors import parfor_lowering

from fxjit._backends.llvm import folds
from fxjit._numba import objects, parallel_errors
from fxjit._numba.arguments import typeof_argument
from fxjit._numba.define import Refusal
from fxjit._numba.frozen import Reading
from fxjit._numba.kinds import FixedArrayType, RngType, is_or_holds_ours

_numbas_optimize = CPUCodeLibrary._optimize_final_module


def _optimize_and_fence(library: Any) -> None:
    """LLVM would give wrong bits for some products."""
    _numbas_optimize(library)
    library._final_module = folds.fenced(library._final_module)


CPUCodeLibrary._optimize_final_module = _optimize_and_fence


# Numba's quick path does not know fxjit's arrays, and its slow one takes microseconds for each.
_DispatcherBase.typeof_pyval = typeof_argument  # type: ignore[method-assign, assignment]


_numbas_call_type = types.Function.get_call_type


def _call_type(function: Any, context: Any, args: Any, kws: Any) -> Any:
    """Numba's forms of NumPy's functions fail in their own ways on types that they do not know."""
    key = function.typing_key
    is_numpy = isinstance(key, np.ufunc) or str(getattr(key, "__module__", "")).startswith("numpy")
    is_numpy = is_numpy and key not in (np.isscalar, np.iscomplexobj)  # which take anything
    if not any(map(is_or_holds_ours, (*args, *dict(kws).values()))):
        return _numbas_call_type(function, context, args, kws)
    if not is_numpy:
        return _with_our_advice(function, context, args, kws)
    ours = object.__new__(type(function))  # `copy` would give the very same, interned object
    vars(ours).update(vars(function))
    ours.templates = tuple(x for x in function.templates if _is_own(x))
    if not ours.templates:
        raise Refusal(
            f"np.{key.__name__} is not supported on fixed point in compiled code: "
            "write a loop, or pass x.raw or x.to_float()"
        )
    return _with_our_advice(ours, context, args, kws)


def _with_our_advice(function: Any, context: Any, args: Any, kws: Any) -> Any:
    """Numba would put it at the end of a list of all that it has tried."""
    try:
        return _numbas_call_type(function, context, args, kws)
    except TypingError:
        for template in filter(_is_own, function.templates):
            try:
                template(context).apply(args, kws)
            except Refusal as refusal:
                raise refusal from None
        raise


def _is_own(template: Any) -> bool:
    return str(getattr(template, "_overload_func", template).__module__).startswith("fxjit.")


types.Function.get_call_type = _call_type

_numbas_match = RewriteArrayExprs._match_array_expr


def _match_array_expr(rewrite: Any, instruction: Any, expression: Any, name: str) -> None:
    """Numba would take `np.less(a, b)` for its own ufunc, since the result is an ndarray."""
    if not any(is_or_holds_ours(rewrite.typemap[x.name]) for x in expression.list_vars()):
        _numbas_match(rewrite, instruction, expression, name)


RewriteArrayExprs._match_array_expr = _match_array_expr


def _box_tuple(kind: types.BaseTuple, value: Any, c: Any) -> Any:
    """Numba unpickles a class to make a NamedTuple or an ndarray, and crashes if Ctrl-C comes."""
    is_named = isinstance(kind, types.BaseNamedTuple)
    if not is_or_holds_ours(kind):
        return (boxing.box_namedtuple if is_named else boxing.box_tuple)(kind, value, c)
    with objects.without_unpickling(c):
        items = boxing.box_tuple(kind, value, c)
    return objects.named(c, kind.instance_class, items) if is_named else items


for _kind in types.Tuple, types.UniTuple, types.NamedTuple, types.NamedUniTuple:
    pythonapi._boxers.functions[_kind] = _box_tuple

# A child that is forked while another thread compiles would wait for these locks for ever.
for _lock in (ffi.lib._lock._lock, global_compiler_lock._lock) if hasattr(os, "fork") else ():
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


@register_rewrite("after-inference")
class _NoFusion(Rewrite):
    """Numba would merge two `prange` loops even if the second overwrites what the first reads."""

    def __init__(self, state: Any) -> None:
        super().__init__(state)
        if state.flags.auto_parallel.enabled and _uses_fxjit(state.typemap):
            state.flags.auto_parallel.fusion = False


def _add_aliases(
    assignment: ir.Assign, args: Any, typemap: Any, function: Any, aliases: Any, arguments: Any
) -> None:
    """Numba drops a store as dead unless it knows who else can see the array, as the caller can
    through `state.field`, or an ndarray through `from_raw`."""
    if typemap is None or not isinstance(assignment.value, ir.Expr):
        return
    target = assignment.target.name
    for source in (x.name for x in assignment.value.list_vars()):
        if all(isinstance(typemap.get(name), _HOLD_MEMORY) for name in (target, source)):
            if _uses_fxjit(typemap):
                ir_utils._add_alias(target, source, aliases, arguments)


_HOLD_MEMORY = (FixedArrayType, RngType, types.Array, types.BaseTuple)
ir_utils.alias_analysis_extensions[ir.Assign] = _add_aliases


_numbas_pre_lower = BaseLower.pre_lower


def _pre_lower(lowering: Any) -> None:
    """Numba tells the code for an operator nothing of its line, which an overflow must name."""
    lowering.builder.fxjit_lowering = lowering
    _numbas_pre_lower(lowering)


BaseLower.pre_lower = _pre_lower

_numbas_parallel_call = parfor_lowering.call_parallel_gufunc


def _call_parallel(lowering: Any, *args: Any) -> None:
    """An error in a `prange` loop would end its thread's share, and be lost."""
    if not Reading(lowering.func_ir.func_id.func).uses_fxjit:
        if not _uses_fxjit(lowering.fndesc.typemap):
            return _numbas_parallel_call(lowering, *args)  # type: ignore[no-any-return]
    with parallel_errors.passed_on(lowering.context, lowering.builder):
        return _numbas_parallel_call(lowering, *args)  # type: ignore[no-any-return]


parfor_lowering.call_parallel_gufunc = _call_parallel


def _uses_fxjit(typemap: dict[str, types.Type]) -> bool:
    return any(map(is_or_holds_ours, typemap.values()))
