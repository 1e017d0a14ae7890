"""`fxjit.jit`."""

import inspect
import operator
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, ParamSpec, Protocol, TypeVar, overload

import numba
from numba import types
from numba.core.errors import NumbaError
from numba.core.registry import CPUDispatcher

from fxjit._backends.llvm.cache import keep_on_disk
from fxjit._driver import redirecting
from fxjit._driver.explanation import Explanation, explained
from fxjit._driver.keeping import described
from fxjit._driver.pipeline import Pipeline, variant
from fxjit._frontend.frames import METADATA
from fxjit._numba.arguments import MISREAD, Reader, reader_of, type_of
from fxjit._numba.kinds import is_or_holds_ours
from fxjit._settings import Checks, python_checking

P = ParamSpec("P")
R = TypeVar("R", covariant=True)

_EXPLAINED = "fxjit explanation"  # in the metadata of what came from the disk
_TAKEN = "nogil", "inline", "boundscheck"
_REFUSED = {
    "parallel": "it finds the loops that can run side by side by itself, with the same bits",
    "fastmath": "that lets results differ from one machine to another",
}


class Compiled(Protocol[P, R]):
    @property
    def py_func(self) -> Callable[P, R]: ...
    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R: ...
    def explain(self, *args: P.args, **kwargs: P.kwargs) -> Explanation: ...


@overload
def jit(function: Callable[P, R], /) -> Compiled[P, R]: ...
@overload
def jit(
    *,
    threads: int | None = None,
    cache: bool = False,
    strict: bool = False,
    checks: bool = True,
    **options: Any,
) -> Callable[[Callable[P, R]], Compiled[P, R]]: ...
def jit(
    function: Any = None,
    /,
    *,
    threads: int | None = None,
    cache: bool = False,
    strict: bool = False,
    checks: bool = True,
    **options: Any,
) -> Any:
    """Compiles whatever `numba.njit` does, to the same bits, and runs loops on vector lanes.

    `function.explain(*args)` tells which loops have lanes, and what holds the others back.
    `threads=None` uses every core that helps. `cache=True` keeps the code on disk, and is never
    stale. `strict=True` refuses all but portable code, in which nothing can depend on the machine.
    `checks=False` lets an overflow wrap and takes indices on trust, in its helpers too.
    Of Numba's options it takes `nogil`, `inline` and `boundscheck`.
    """
    for name, value in options.items():
        if name in _REFUSED and value:
            raise TypeError(f"fx.jit does not take {name}={value!r}: {_REFUSED[name]}")
        if name not in _TAKEN and name not in _REFUSED:
            raise TypeError(
                f"fx.jit has no option {name!r}: "
                f"it takes threads, cache, strict, checks, {', '.join(_TAKEN)}"
            )
    if threads is not None and operator.index(threads) < 1:
        raise ValueError(f"threads must be 1 or more, not {threads}")
    if function is None:
        return partial(jit, threads=threads, cache=cache, strict=strict, checks=checks, **options)
    if not inspect.isfunction(function):
        advice = (
            "pass its .py_func"
            if hasattr(function, "py_func")
            else "it finds the types from each call"
        )
        raise TypeError(
            f"fx.jit takes a Python function, not a {type(function).__name__}: {advice}"
        )
    own = Checks.of(checks, options.pop("boundscheck", None))
    if numba.config.DISABLE_JIT:
        return _in_python(function, own)
    options = {name: value for name, value in options.items() if name in _TAKEN}
    compiled = JitFunction(
        function,
        {},
        {"nopython": True, **options},
        threads and operator.index(threads),
        bool(strict),
        own,
    )
    if cache:
        compiled.enable_caching()
    return compiled


jit.__module__ = "fxjit"


def _in_python(function: Any, checks: Checks) -> Any:
    own = python_checking(checks.in_this_process().overflow)(function)
    own.py_func, own.checks = function, checks.in_this_process()
    own.explain = lambda *args, **kwargs: Explanation(function.__name__, ())
    return own


class JitFunction(CPUDispatcher):
    def __init__(
        self,
        function: Any,
        locals: Any,
        options: Any,
        threads: int | None,
        is_strict: bool,
        checks: Checks,
    ) -> None:
        self._checks_asked, self.checks = checks, checks.in_this_process()
        super().__init__(
            function, locals, options, variant(Pipeline, threads, is_strict, self.checks)
        )
        self.threads, self.is_strict = threads, is_strict
        self._all_entries: dict[Reader, dict[Any, Any]] = {}
        self._quick: tuple[Reader, dict[Any, Any]] = len, {}
        self._misses = 0

    def add_overload(self, result: Any) -> None:
        super().add_overload(result)
        self._misses = 0
        if any(map(is_or_holds_ours, result.signature.args)):
            self.__class__ = _QuickToCall

    def recompile(self) -> None:
        self._all_entries, self._quick = {}, (len, {})
        super().recompile()

    def _reduce_class(self) -> type:
        return JitFunction

    def _reduce_states(self) -> dict[str, Any]:
        own = {"threads": self.threads, "is_strict": self.is_strict, "checks": self._checks_asked}
        return {**super()._reduce_states(), "own": own}

    @classmethod
    def _rebuild(cls, own: dict[str, Any], **states: Any) -> Any:
        maker: Any = partial(cls, **own)
        maker._memo = cls._memo
        return CPUDispatcher._rebuild.__func__(maker, **states)

    def enable_caching(self) -> None:
        describe = partial(described, self)
        keep_on_disk(self, describe, lambda result: {_EXPLAINED: self._explained(result)})

    def explain(self, *args: Any, **kwargs: Any) -> Explanation:
        """Compiles for these arguments without running, and reports on each loop."""
        self._compiler.pysig.bind(*args, **kwargs)
        named = {name: self.typeof_pyval(x) for name, x in kwargs.items()}
        _, kinds = self._compiler.fold_argument_types(list(map(self.typeof_pyval, args)), named)
        kinds = tuple(
            types.Tuple(x.types) if isinstance(x, types.BaseAnonymousTuple) else x for x in kinds
        )
        self.compile(kinds)
        result = self.overloads[kinds]
        return result.metadata.get(_EXPLAINED) or self._explained(result)

    def _explained(self, result: Any) -> Explanation:
        return explained(result.metadata[METADATA], self.py_func.__code__)


class _QuickToCall(JitFunction):
    """What a `JitFunction` becomes once it has had fxjit's objects as arguments. Numba's quick way
    to the machine code knows none of those, and its slow one takes a microsecond for each."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if kwargs or redirecting.is_on:
            return super().__call__(*args, **kwargs)
        read, entries = self._quick
        try:
            entry = entries[read(args)]
        except MISREAD:
            entry = self._other_entry(args) or super().__call__
        return entry(*args)

    def _other_entry(self, args: tuple[Any, ...]) -> Any:
        for read, entries in list(self._all_entries.items()):
            with suppress(*MISREAD):
                entry, self._quick = entries[read(args)], (read, entries)
                return entry
        self._misses += 1
        is_plain = len(args) == self.__code__.co_argcount == len(self._compiler.pysig.parameters)
        # To learn is slow, and some calls cannot be learned. So it is tried ever less often.
        if is_plain and self._misses.bit_count() == 1 and (new := reader_of(args)):
            with suppress(*MISREAD, NumbaError):
                entry = self.overloads[tuple(map(type_of, args))].entry_point
                self._all_entries.setdefault(new, {})[new(args)] = entry
                self._misses = 0
        return None
