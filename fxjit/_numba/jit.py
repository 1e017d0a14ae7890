"""`fxjit.jit`."""

import inspect
import operator
import uuid
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, ParamSpec, Protocol, TypeVar, overload

import numba
from numba import types
from numba.core.registry import CPUDispatcher

from fxjit._llvm.cache import keep_on_disk
from fxjit._numba.explanation import Explanation
from fxjit._numba.frozen import as_text, fingerprint, helpers_of
from fxjit._numba.helpers import has_older_globals
from fxjit._numba.pipeline import with_threads
from fxjit._numba.translation.frames import METADATA, Frame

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
    *, threads: int | None = None, cache: bool = False, **options: Any
) -> Callable[[Callable[P, R]], Compiled[P, R]]: ...
def jit(
    function: Any = None, /, *, threads: int | None = None, cache: bool = False, **options: Any
) -> Any:
    """Compiles whatever `numba.njit` does, to the same bits, and runs loops on vector lanes.

    `function.explain(*args)` tells which loops have lanes, and what holds the others back.
    `threads=None` uses every core that helps. `cache=True` keeps the code on disk, and is never
    stale. Of Numba's options it takes `nogil`, `inline` and `boundscheck`.
    """
    for name, value in options.items():
        if name in _REFUSED and value:
            raise TypeError(f"fx.jit does not take {name}={value!r}: {_REFUSED[name]}")
        if name not in _TAKEN and name not in _REFUSED:
            raise TypeError(
                f"fx.jit has no option {name!r}: it takes threads, cache, {', '.join(_TAKEN)}"
            )
    if threads is not None and operator.index(threads) < 1:
        raise ValueError(f"threads must be 1 or more, not {threads}")
    if function is None:
        return partial(jit, threads=threads, cache=cache, **options)
    if not inspect.isfunction(function):
        advice = (
            "pass its .py_func"
            if hasattr(function, "py_func")
            else "it finds the types from each call"
        )
        raise TypeError(
            f"fx.jit takes a Python function, not a {type(function).__name__}: {advice}"
        )
    if numba.config.DISABLE_JIT:
        function.explain = lambda *args, **kwargs: Explanation(function.__name__, ())  # type: ignore[attr-defined]
        return function
    options = {name: value for name, value in options.items() if name in _TAKEN}
    compiled = JitFunction(
        function, {}, {"nopython": True, **options}, threads and operator.index(threads)
    )
    if cache:
        compiled.enable_caching()
    return compiled


jit.__module__ = "fxjit"


class JitFunction(CPUDispatcher):
    def __init__(
        self, function: Any, locals: Any, options: Any, threads: int | None = None
    ) -> None:
        super().__init__(function, locals, options, with_threads(threads))
        self.threads = threads

    def _reduce_states(self) -> dict[str, Any]:
        return {**super()._reduce_states(), "threads": self.threads}

    @classmethod
    def _rebuild(cls, threads: int | None, **states: Any) -> Any:
        maker: Any = partial(cls, threads=threads)
        maker._memo = cls._memo
        return CPUDispatcher._rebuild.__func__(maker, **states)

    def enable_caching(self) -> None:
        function = self.py_func

        def describe(args: tuple[types.Type, ...]) -> tuple[str, str]:
            cells = [x.cell_contents for x in function.__closure__ or ()]
            entry = (
                function.__module__,
                function.__code__.co_filename,
                function.__qualname__,
                args,
                as_text(fingerprint(cells)),
            )
            code = self, *map(_classes_in, args)
            # Such a helper keeps a value that no other process would give it.
            is_own = any(x is not self and has_older_globals(x) for x in helpers_of(code))
            return repr(entry), uuid.uuid4().hex if is_own else as_text(fingerprint(code))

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
        frames = list(dict.fromkeys(_with_helpers(result.metadata[METADATA])))
        lines = {line for _, _, line in _all_lines(self.py_func.__code__)}
        own = [
            x for x in frames[0].reports if x.file == self.__code__.co_filename and x.line in lines
        ]
        others = dict.fromkeys(x for frame in frames for x in frame.reports if x not in own)
        return Explanation(self.py_func.__name__, own, list(others))


def _all_lines(code: Any) -> Iterator[Any]:
    yield from code.co_lines()
    for inner in filter(inspect.iscode, code.co_consts):
        yield from _all_lines(inner)


def _with_helpers(frame: Frame) -> Iterator[Frame]:
    yield frame
    for signature_of, signature in frame.signatures.items():
        callee = (
            frame.types[signature_of.func.name]
            if getattr(signature_of, "op", None) == "call"
            else None
        )
        if isinstance(callee, types.Dispatcher):
            result = callee.dispatcher.overloads.get(signature.args)
            if result and result.metadata and METADATA in result.metadata:
                yield from _with_helpers(result.metadata[METADATA])


def _classes_in(kind: types.Type) -> Any:
    """What a type's name leaves out: a NamedTuple's fields, or the code of a function."""
    if isinstance(kind, types.Dispatcher):
        return kind.dispatcher
    parts = tuple(map(_classes_in, kind)) if isinstance(kind, types.BaseTuple) else ()
    return getattr(kind, "instance_class", None), parts
