"""All that fxjit changes in Numba for the whole process.

Each patch acts only on code that has one of fxjit's arrays. `tests/numba/test_patches.py` has a
test for each, which fails when Numba no longer needs it.
"""

from typing import Any

from numba import types
from numba.core import ir, ir_utils
from numba.core.rewrites import Rewrite, register_rewrite

from fxjit._numba.kinds import FixedArrayType


@register_rewrite("after-inference")
class _NoFusion(Rewrite):
    """Numba would merge two `prange` loops even if the second overwrites what the first reads."""

    def __init__(self, state: Any) -> None:
        super().__init__(state)
        if state.flags.auto_parallel.enabled and any(map(_is_fixed_array, state.typemap.values())):
            state.flags.auto_parallel.fusion = False


def _add_aliases(
    assignment: ir.Assign, args: Any, typemap: Any, function: Any, aliases: Any, arguments: Any
) -> None:
    """Numba drops a store as dead unless it knows who else can see the array, as the caller can
    through `state.field`, or an ndarray through `from_raw`."""
    if typemap is None or not isinstance(assignment.value, ir.Expr):
        return
    target, sources = assignment.target.name, [var.name for var in assignment.value.list_vars()]
    if any(_is_fixed_array(typemap.get(name)) for name in [target, *sources]):
        for source in sources:
            if all(isinstance(typemap.get(name), _HOLD_MEMORY) for name in (target, source)):
                ir_utils._add_alias(target, source, aliases, arguments)


_HOLD_MEMORY = (FixedArrayType, types.Array, types.BaseTuple)

ir_utils.alias_analysis_extensions[ir.Assign] = _add_aliases


def _is_fixed_array(kind: types.Type) -> bool:
    return isinstance(kind, FixedArrayType)
