"""Numba's objects, as the front end sees them; and helpers, as Numba's versions call them.

Such a version calls a twin of each helper: a `JitFunction` with the caller's options.
"""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from types import FunctionType, ModuleType
from typing import Any
from weakref import WeakKeyDictionary

import numba
import numpy as np
from numba import types
from numba.core import compiler, ir, typeinfer
from numba.core.ir_utils import build_definitions
from numba.core.registry import CPUDispatcher, cpu_target
from numba.core.typing.templates import builtin_registry
from numba.np.numpy_support import as_dtype

from fxjit._frontend.objects import Foreign, Helper, Native, Operator, understood
from fxjit._frontend.options import Options
from fxjit._numba.conversion import to_numba
from fxjit._numba.frozen import fingerprint, is_library
from fxjit._numba.keeping import is_jitable
from fxjit._numba.native_values import is_integer
from fxjit._routines.types import HasNoType, Type

twin_classes: list[Any] = []  # `JitFunction`, whose module imports this one

_OWN_WAY = "Write it as a plain function, or with `fx.jit`."
_twins: WeakKeyDictionary[Any, dict[Options, tuple[Hashable, Any]]] = WeakKeyDictionary()


def helper_of(dispatcher: Any) -> Helper:
    threads = getattr(getattr(dispatcher, "options", None), "threads", None)
    raises_on_zero = dispatcher.targetoptions.get("error_model", "python") == "python"
    casts = None if dispatcher._can_compile or not dispatcher.overloads else _Casts(dispatcher)
    return Helper(dispatcher.py_func, threads, raises_on_zero, casts)


class _Casts:
    """Those of a helper that has only the signatures that its decorator names."""

    def __init__(self, dispatcher: Any) -> None:
        self.dispatcher = dispatcher

    def __call__(self, kinds: Sequence[Type]) -> list[Any]:
        signatures = self.dispatcher.nopython_signatures
        found = cpu_target.typing_context.resolve_overload(
            "", signatures, tuple(map(to_numba, kinds)), {}
        )
        if found is None:
            raise TypeError(f"no signature of `{self.dispatcher.__name__}` takes those arguments")
        if any(
            isinstance(x, types.Float | types.Complex) for x in (*found.args, found.return_type)
        ):
            raise HasNoType(0.0)
        return [as_dtype(x) if is_integer(x) else None for x in (*found.args, found.return_type)]


def _is_usual(dispatcher: Any) -> bool:
    is_numbas = dispatcher._compiler.pipeline_class is compiler.Compiler
    return (is_numbas or hasattr(dispatcher, "options")) and not dispatcher.targetoptions.get(
        "forceobj"
    )


@understood.register
def _(callee: CPUDispatcher) -> Any:
    if _is_usual(callee) and not (callee.locals or callee.targetoptions.get("parallel")):
        return helper_of(callee)
    return Foreign(f"calls `{callee.__name__}`, which is compiled in a way of its own", _OWN_WAY)


def _templates(function: Any) -> list[Any]:
    return [
        y
        for key, x in builtin_registry.globals
        if key is function
        for y in getattr(x, "templates", ())
    ]


@understood.register
def _(callee: FunctionType) -> Any:
    if callee is numba.literal_unroll:
        return Native(lambda x: x)
    if not is_library(callee) and not all(map(is_jitable, _templates(callee))):
        return Foreign(f"uses `{callee.__name__}` as an `@overload` defines it", _OWN_WAY)
    return callee


@understood.register
def _(x: Operator) -> Any:
    for template in _templates(x.function):
        define = getattr(template, "_overload_func", None)
        if define and not is_library(define) and define(*map(to_numba, x.kinds)):
            return Foreign(f"uses `{x.function.__name__}` as an `@overload` defines it", _OWN_WAY)
    return x


understood.register(type, lambda x: range if x is numba.prange else x)
for _kind in types.Number, types.Boolean:
    understood.register(_kind, lambda x: np.dtype(x.name).type)


def use_twins(function: ir.FunctionIR, caller: Any) -> None:
    modules: dict[str, ModuleType] = {}
    for block in function.blocks.values():
        for assignment in block.find_insts(ir.Assign):
            source = assignment.value
            if isinstance(source, ir.Global | ir.FreeVar):
                name, value = source.name, source.value
            elif getattr(source, "op", None) == "getattr" and source.value.name in modules:
                name, value = source.attr, getattr(modules[source.value.name], source.attr, None)
            else:
                continue
            if isinstance(value, ModuleType) and assignment.target.is_temp:
                modules[assignment.target.name] = value
            elif (twin := twin_of(value, caller.options)) is not None:
                assignment.value = ir.Global(name, twin, source.loc)
                caller.twins.append(twin)
    function._definitions = build_definitions(function.blocks)


def twin_of(helper: Any, options: Options) -> Any:
    """None if it is no helper, or must be called as it is."""
    numbas = _numbas_options(helper, options)
    if numbas is None:
        return None
    own = getattr(helper, "options", Options())
    options = replace(options.for_helper(own.threads, own.strict), cache=False, nogil=False)
    known, now = _twins.setdefault(helper, {}), fingerprint(helper)
    if options not in known or known[options][0] != now:
        twin = twin_classes[0](getattr(helper, "py_func", helper), options, **numbas)
        known[options] = now, twin
        if not getattr(helper, "_can_compile", True) and helper.overloads:
            with typeinfer.register_dispatcher(twin):
                for signature in helper.nopython_signatures:
                    twin.compile(signature)
            twin.disable_compile()
    return known[options][1]


def _numbas_options(helper: Any, options: Options) -> dict[str, Any] | None:
    if isinstance(helper, CPUDispatcher):
        own = {**helper.targetoptions, "locals": helper.locals, "inline": "never"}
        is_parallel = own.pop("parallel", False) and not options.watcher
        return own if _is_usual(helper) and not (is_parallel or helper.is_compiling) else None
    if isinstance(helper, FunctionType) and not is_library(helper) and understood(helper) is helper:
        return next((x._jit_options for x in _templates(helper)), {})
    return None
