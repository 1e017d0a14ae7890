"""A twin of each `@njit` helper, compiled by fxjit's pipeline.

A portable helper's twin is only typed and translated. It gets no machine code of its own, since
each caller takes its function of the IR.
"""

from collections.abc import Hashable
from contextlib import suppress
from types import FunctionType, ModuleType
from typing import Any
from weakref import WeakKeyDictionary

from numba import types
from numba.core import compiler, ir, typeinfer
from numba.core.errors import NumbaError
from numba.core.ir_utils import build_definitions
from numba.core.registry import CPUDispatcher, cpu_target

from fxjit._frontend.frames import METADATA, Frame
from fxjit._numba.frozen import fingerprint, is_library

_LITERAL_NUMBER = types.IntegerLiteral | types.BooleanLiteral
_twins: WeakKeyDictionary[Any, dict[type, tuple[Hashable, CPUDispatcher]]] = WeakKeyDictionary()


def use_twins(function: ir.FunctionIR, pipeline: Any) -> None:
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
            elif (twin := twin_of(value, pipeline)) is not None:
                assignment.value = ir.Global(name, twin, source.loc)
    function._definitions = build_definitions(function.blocks)


def frame_of(pipeline: Any, dispatcher: Any, kinds: tuple[types.Type, ...]) -> Frame | None:
    """Of the twin. A helper that is passed as an argument has not been given one yet."""
    twin = dispatcher if isinstance(dispatcher, Twin) else twin_of(dispatcher, pipeline)
    if twin is None:
        return None
    if twin._can_compile and kinds not in twin.overloads:
        twin.compile(kinds)
    result = twin.overloads.get(kinds)
    return result and result.metadata[METADATA]  # type: ignore[no-any-return]


class Twin(CPUDispatcher):
    def get_call_template(self, args: Any, named: Any) -> Any:
        """Numba makes a version for each literal. Where it types, one will do for all."""
        if self._compiler.pipeline_class.stands_alone:
            with suppress(NumbaError):
                plain = [types.unliteral(x) if isinstance(x, _LITERAL_NUMBER) else x for x in args]
                return super().get_call_template(plain, named)
        return super().get_call_template(args, named)

    def add_overload(self, result: Any) -> None:
        if result.library is None:  # so Python cannot call it
            self.overloads[tuple(result.signature.args)] = result
        else:
            super().add_overload(result)


def twin_of(helper: Any, pipeline: Any) -> CPUDispatcher | None:
    """None if it is no helper, or must be called as it is."""
    options = _options(helper, pipeline)
    if options is None:
        return None
    pipeline = pipeline.like(helper)
    known, now = _twins.setdefault(helper, {}), fingerprint(helper)
    if pipeline not in known or known[pipeline][0] != now:
        twin = new_twin(helper, options, pipeline)
        known[pipeline] = now, twin
        if not getattr(helper, "_can_compile", True):
            with typeinfer.register_dispatcher(twin):
                for signature in helper.nopython_signatures:
                    twin.compile(signature)
            twin.disable_compile()
    return known[pipeline][1]


def new_twin(helper: Any, options: dict[str, Any], pipeline: Any) -> CPUDispatcher:
    options = {**options, "nopython": True, "parallel": False, "no_cfunc_wrapper": True}
    options["no_cpython_wrapper"] = pipeline.watcher is None or bool(pipeline.reader)
    function, locals = getattr(helper, "py_func", helper), getattr(helper, "locals", {})
    return Twin(function, options.pop("locals", locals), options, pipeline)


def _options(helper: Any, pipeline: Any) -> dict[str, Any] | None:
    if isinstance(helper, CPUDispatcher):
        own = helper._compiler.pipeline_class
        is_usual = own is compiler.Compiler or hasattr(own, "like")
        options = helper.targetoptions
        is_parallel = options.get("parallel") and not (pipeline.watcher or pipeline.reader)
        is_special = options.get("forceobj") or is_parallel
        usable = is_usual and not (is_special or helper.is_compiling)
        return helper.targetoptions if usable else None
    if isinstance(helper, FunctionType) and not is_library(helper):
        kind = cpu_target.typing_context._lookup_global(helper)
        for template in kind.templates if isinstance(kind, types.Function) else ():
            if is_jitable(template):
                return template._jit_options  # type: ignore[no-any-return]
    return None


def is_jitable(template: Any) -> bool:
    function = getattr(template, "_overload_func", None)
    return function is not None and function.__qualname__.startswith("register_jitable.")
