"""Numba's pipeline, for the functions of `fx.jit` that are not portable."""

import secrets
from functools import cache
from types import FunctionType
from typing import Any

from numba import types
from numba.core import compiler, typed_passes, typing, untyped_passes
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.errors import NumbaError, UnsupportedBytecodeError

from fxjit._numba import errors, misreadings
from fxjit._numba.helpers import use_twins
from fxjit._numba.lowering import Lowering, int_rule


def _pass(name: str, run: Any) -> type:
    class Pass(FunctionPass):
        _name = f"fxjit_{name}"

        def __init__(self) -> None:
            super().__init__()

        def run_pass(self, state: Any) -> bool:
            run(state)
            return True

    return register_pass(mutates_CFG=False, analysis_only=False)(Pass)  # type: ignore[no-any-return]


_UseTwins = _pass("use_twins", lambda state: use_twins(state.func_ir, state.pipeline.owner))
_CheckCalls = _pass("check_calls", lambda state: misreadings.check_inner_calls(state.func_ir))
_GuardNames = _pass("guard_names", lambda state: misreadings.guard_names(state.func_ir))
_CheckTyped = _pass(
    "check_typed", lambda state: misreadings.check_typed(state.func_ir, state.typemap)
)


class _TypingContext:
    """Numba's, but with fxjit's rules for arithmetic on ints."""

    def __init__(self, numbas: Any) -> None:
        self._numbas = numbas

    def __getattr__(self, name: str) -> Any:
        return getattr(self._numbas, name)

    def resolve_function_type(self, callee: Any, args: Any, kws: Any) -> Any:
        if not kws and (rule := int_rule(callee, args, True)) and (typed := rule.typer(*args)):
            return typing.signature(typed[0], *args)
        return self._numbas.resolve_function_type(callee, args, kws)


@register_pass(mutates_CFG=True, analysis_only=False)
class _Infer(typed_passes.NopythonTypeInference):
    _name = "fxjit_infer"

    def run_pass(self, state: Any) -> Any:
        numbas, state.typingctx = state.typingctx, _TypingContext(state.typingctx)
        try:
            return super().run_pass(state)
        finally:
            state.typingctx = numbas


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lower(typed_passes.NativeLowering):
    _name = "fxjit_lower"
    lowering_class = Lowering


class Pipeline(compiler.CompilerBase):
    def __init__(self, owner: Any, *args: Any) -> None:
        super().__init__(*args)
        self.owner, self.state.metadata["fxjit"] = owner, owner.options
        self.state.flags.boundscheck = owner.options.checks.indices
        self.state.targetctx.enable_boundscheck = owner.options.checks.indices

    def compile_extra(self, function: Any) -> Any:
        """Numba may need its own version of a portable function. That just calls fxjit's."""
        kinds = self.state.args
        if self.owner.callable_by_numba(
            given := [x for x in kinds if not isinstance(x, types.Omitted)]
        ):
            if list(kinds[: len(given)]) == given and not function.__code__.co_flags & 4:
                function = FunctionType(
                    _caller(len(kinds), len(given)),
                    {"callee": self.owner.twin(), "__name__": __name__},
                )
        try:
            return super().compile_extra(function)
        except (NumbaError, UnsupportedBytecodeError) as error:
            if type(error).__name__ == "ForceLiteralArg":
                raise
            raise errors.cause_first(error, self.owner.refusal) from None

    def define_pipelines(self) -> list[Any]:
        # A symbol's name has a serial number, which code from a disk cache may have too.
        self.state.func_id.unique_id = secrets.randbits(62)
        passes = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.add_pass_after(_CheckCalls, untyped_passes.IRProcessing)
        passes.add_pass_after(_UseTwins, untyped_passes.InlineClosureLikes)
        passes.add_pass_after(_GuardNames, untyped_passes.LiteralUnroll)
        passes.add_pass_after(_CheckTyped, typed_passes.NopythonTypeInference)
        own = {typed_passes.NopythonTypeInference: _Infer, typed_passes.NativeLowering: _Lower}
        passes.passes = [(own.get(x, x), text) for x, text in passes.passes]
        passes.finalize()
        return [passes]


@cache
def _caller(count: int, passed: int) -> Any:
    names = [f"x{n}" for n in range(count)]
    return eval(f"lambda {', '.join(names)}: callee({', '.join(names[:passed])})").__code__
