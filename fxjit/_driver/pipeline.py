"""Numba's pipeline, with the front end after its typing and another lowering."""

import secrets
from collections.abc import Sequence
from functools import cache, partial
from typing import Any, ClassVar

from numba import types
from numba.core import compiler, typed_passes, untyped_passes
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.errors import TypingError
from numba.core.ir_utils import build_definitions
from numba.core.typing import signature

from fxjit._backends.llvm import Builder, Value
from fxjit._backends.llvm.numba_values import Context, assembled, flattened
from fxjit._backends.llvm.optimizing import optimize_once
from fxjit._driver import errors
from fxjit._driver.helpers import frame_of, use_twins
from fxjit._driver.inference import TypingContext
from fxjit._driver.lowering import LocatingLowering, Lowering, run_whole
from fxjit._frontend.frames import METADATA, Frame
from fxjit._frontend.functions import translate
from fxjit._frontend.fusion import fuse
from fxjit._frontend.outlining import outlined
from fxjit._ir.recording import Watcher
from fxjit._numba import registration  # noqa: F401
from fxjit._settings import Checks


@register_pass(mutates_CFG=False, analysis_only=False)
class _UseTwins(FunctionPass):
    _name = "fxjit_use_twins"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        use_twins(state.func_ir, type(state.pipeline))
        return True


@register_pass(mutates_CFG=True, analysis_only=False)
class _Infer(typed_passes.NopythonTypeInference):
    _name = "fxjit_infer"

    def run_pass(self, state: Any) -> Any:
        numbas, state.typingctx = state.typingctx, TypingContext(state.typingctx)
        try:
            return super().run_pass(state)
        finally:
            state.typingctx = numbas


@register_pass(mutates_CFG=True, analysis_only=False)
class _Translate(FunctionPass):
    _name = "fxjit_translate"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        fuse(state)
        frame = state.metadata[METADATA] = _frame(state)
        translate(frame, partial(_call_numbas, state.metadata))
        if frame.obstacle and (state.pipeline.is_strict or state.pipeline.reader):
            who = state.pipeline.reader or f"`{frame.name}` has strict=True, which"
            raise errors.not_portable(frame.obstacle, who)
        if frame.whole and not frame.whole.external:
            frame.parts.append(frame.whole)
            if state.flags.no_cpython_wrapper:
                raise compiler._EarlyPipelineCompletion(_without_code(state, frame))
            if state.library is None:
                state.library = state.targetctx.codegen().create_library(frame.name)
                state.library.enable_object_caching()
                optimize_once(state.library)
            state.func_ir.blocks = {label: x.copy() for label, x in frame.blocks.items()}
        else:
            state.func_ir.blocks = outlined(frame)
            state.func_ir._definitions = build_definitions(state.func_ir.blocks)
        return True


def _frame(state: Any) -> Frame:
    pipeline = type(state.pipeline)
    return Frame(
        state.func_id.func_name,
        dict(zip(state.func_ir.arg_names, state.args, strict=True)),
        state.func_ir.blocks,
        state.typemap,
        state.calltypes,
        state.return_type,
        pipeline.checks,
        state.flags.error_model == "python",
        pipeline.threads,
        pipeline.watcher,
        pipeline.stands_alone,
        partial(frame_of, pipeline),
    )


def _without_code(state: Any, frame: Frame) -> Any:
    """For a portable helper. A caller that Numba lowers takes it into its own code."""
    own, entry = signature(state.return_type, *state.args), object()
    lower = partial(run_whole, frame, state.pipeline.lowering.lowering_class.locate)
    state.targetctx.insert_func_defn([(lower, entry, own.args)])
    return compiler.compile_result(
        typing_context=state.typingctx,
        target_context=state.targetctx,
        entry_point=entry,
        signature=own,
        objectmode=False,
        metadata=state.metadata,
    )


def _call_numbas(
    metadata: Any, context: Context, builder: Builder, nodes: Sequence[Value]
) -> list[Value]:
    """The `external` of a helper that Numba has lowered."""
    result, rest = metadata[_RESULT], iter(nodes)
    args = [assembled(context, builder, kind, rest) for kind in result.signature.args]
    context.add_linking_libs([result.library])
    value = context.call_internal(builder, result.fndesc, result.signature, args)
    return flattened(context, builder, result.signature.return_type, value)


_RESULT = "fxjit result"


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

    lowering: ClassVar[Any] = _LowerAndLocate
    threads: ClassVar[int | None] = None
    is_strict: ClassVar[bool] = False
    watcher: ClassVar[Watcher | None] = None  # with one, Python calls the twins too
    reader: ClassVar[str] = ""  # what takes the IR in place of LLVM, as users call it
    stands_alone: ClassVar[bool] = False
    checks: ClassVar[Checks] = Checks().in_this_process()

    def __init__(
        self,
        typing_context: Any,
        target: Any,
        library: Any,
        args: Sequence[types.Type],
        result: Any,
        flags: Any,
        locals: Any,
    ) -> None:
        flags.boundscheck = self.checks.indices
        super().__init__(typing_context, target, library, args, result, flags, locals)

    @classmethod
    def like(cls, helper: Any) -> type:
        """A helper has the threads of its caller, or fewer if it asks; and its own `strict`."""
        own = getattr(helper, "threads", None)
        threads = cls.threads if own is None else min(own, cls.threads or own)
        return variant(cls.base(), threads, getattr(helper, "is_strict", False), cls.checks)

    @classmethod
    def base(cls) -> type:
        return cls.__base__ if "is_strict" in vars(cls) and cls is not Pipeline else cls  # type: ignore[return-value]

    def define_pipelines(self) -> list[Any]:
        # A symbol's name has a serial number, which code from a disk cache may have too.
        self.state.func_id.unique_id = secrets.randbits(62)
        passes = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.add_pass_after(_UseTwins, untyped_passes.InlineInlinables)
        passes.add_pass_after(_Translate, typed_passes.NopythonRewrites)
        own = {
            typed_passes.NopythonTypeInference: _Infer,
            typed_passes.NativeLowering: self.lowering,
        }
        passes.passes = [(own.get(x, x), text) for x, text in passes.passes]
        passes.finalize()
        return [passes]

    def _compile_core(self) -> Any:
        try:
            result = super()._compile_core()
        except TypingError as error:
            raise errors.cause_first(error) from None
        result.metadata[_RESULT] = result
        return result


class PlainPipeline(Pipeline):
    """For `integrate`, whose errors read as Python's do."""

    lowering = _Lower
    threads = 1


@cache
def variant(base: type, threads: int | None, is_strict: bool, checks: Checks) -> type:
    own = {"threads": threads, "is_strict": is_strict, "checks": checks}
    return type(base.__name__, (base,), own)
