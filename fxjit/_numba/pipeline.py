"""Numba's pipeline, with three passes more and another lowering."""

import secrets
from functools import cache
from typing import Any, ClassVar

from numba.core import compiler, typed_passes, untyped_passes
from numba.core.compiler_machinery import AnalysisPass, FunctionPass, register_pass

from fxjit._numba import lessons  # noqa: F401
from fxjit._numba.fusion import fuse
from fxjit._numba.helpers import use_twins
from fxjit._numba.locating import LocatingLowering
from fxjit._numba.lowering import PLANS, Lowering
from fxjit._numba.planning import plans
from fxjit._numba.translation.frames import METADATA, Frame
from fxjit._numba.watching import Watcher
from fxjit._settings import CHECKED


@register_pass(mutates_CFG=False, analysis_only=False)
class _UseTwins(FunctionPass):
    _name = "fxjit_use_twins"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        use_twins(state.func_ir, type(state.pipeline))
        return True


@register_pass(mutates_CFG=False, analysis_only=False)
class _Fuse(FunctionPass):
    _name = "fxjit_fuse"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        fuse(state, state.pipeline.threads)
        return True


@register_pass(mutates_CFG=False, analysis_only=True)
class _PlanLanes(AnalysisPass):
    _name = "fxjit_plan_lanes"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        checks_indices, raises = (
            state.targetctx.enable_boundscheck,
            state.flags.error_model == "python",
        )
        frame = Frame(
            state.func_ir.blocks,
            state.typemap,
            state.calltypes,
            state.return_type,
            bool(checks_indices),
            raises,
            state.pipeline.threads,
            state.pipeline.watcher,
        )
        state.metadata[METADATA], state.metadata[PLANS] = frame, plans(frame)
        return False


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lower(typed_passes.NativeLowering):
    _name = "fxjit_lower"
    lowering_class = Lowering


@register_pass(mutates_CFG=True, analysis_only=False)
class _LowerAndLocate(typed_passes.NativeLowering):
    _name = "fxjit_lower_and_locate"
    lowering_class = LocatingLowering


class Pipeline(compiler.CompilerBase):
    """For `fx.jit`, and the twins of its helpers."""

    follows_njit: ClassVar[bool] = True  # in seeing the globals with which a helper was compiled
    lowering: ClassVar[type] = _LowerAndLocate
    threads: ClassVar[int | None] = None
    watcher: ClassVar[Watcher | None] = None  # with one, Python calls the twins too

    def __init__(
        self,
        typing_context: Any,
        target: Any,
        library: Any,
        args: Any,
        result: Any,
        flags: Any,
        locals: Any,
    ) -> None:
        if CHECKED:
            flags.boundscheck = True
        super().__init__(typing_context, target, library, args, result, flags, locals)

    @classmethod
    def like(cls, helper: Any) -> type:
        """A helper has the threads of its caller, unless it asks for fewer."""
        own = getattr(helper, "threads", None)
        return (
            cls
            if own is None or cls.threads == 1 or (cls.threads or own + 1) <= own
            else with_threads(own)
        )

    def define_pipelines(self) -> list[Any]:
        # A symbol's name has a serial number, which code from a disk cache may have too.
        self.state.func_id.unique_id = secrets.randbits(62)
        passes = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.add_pass_after(_UseTwins, untyped_passes.InlineInlinables)
        passes.add_pass_after(_Fuse, typed_passes.NopythonRewrites)
        passes.add_pass_after(_PlanLanes, typed_passes.AnnotateTypes)
        passes.passes = [
            (self.lowering if x is typed_passes.NativeLowering else x, text)
            for x, text in passes.passes
        ]
        passes.finalize()
        return [passes]


class PlainPipeline(Pipeline):
    """For `integrate`, whose errors read as Python's do, and which always sees today's globals."""

    follows_njit = False
    lowering = _Lower
    threads = 1


@cache
def with_threads(threads: int | None) -> type:
    return type(Pipeline.__name__, (Pipeline,), {"threads": threads})
