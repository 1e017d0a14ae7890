"""What `fx.jit` makes of a function: one of Numba's dispatchers, with fxjit's front end first.

Each portable version has its own machine code, and an entry that tests the arguments and calls it.
One entry leads on to the next, and the last to Python, or to Numba's own dispatch.
"""

import inspect
import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from types import FunctionType
from typing import TYPE_CHECKING, Any

from numba import types
from numba.core import event, typing
from numba.core.compiler_lock import global_compiler_lock
from numba.core.dispatcher import OmittedArg
from numba.core.registry import CPUDispatcher

from fxjit._backends.llvm.engine import engine
from fxjit._backends.llvm.linking import Linker
from fxjit._frontend import Translation, compiling, first_line, translate
from fxjit._frontend.frozen import Frozen
from fxjit._frontend.objects import Foreign, parts_in, understood
from fxjit._frontend.options import Options
from fxjit._frontend.refusals import OWN_FAULTS, REPORT_IT, Refusal, own_fault
from fxjit._frontend.source import remember
from fxjit._numba import explanation, helpers, misreadings
from fxjit._numba.conversion import from_numba, to_numba, unliteral
from fxjit._numba.errors import refused, wrong_at
from fxjit._numba.keeping import described, keep_on_disk
from fxjit._numba.pipeline import Pipeline
from fxjit._numba.running import run_function
from fxjit._numba.versions import Version, argument_type, refusal_of_argument
from fxjit._routines.types import HasNoType, Type
from fxjit._settings import Checks

Key = tuple[
    tuple[Type, ...], tuple[str, ...]
]  # the types of the arguments, and the last ones' keywords

_numbas_call = CPUDispatcher.__call__


class JitFunction(CPUDispatcher):
    if not TYPE_CHECKING:  # which cannot tell that its base has a `__dict__`
        __slots__ = ("entry",)

    def __init__(
        self, function: FunctionType, options: Options, asked: Checks | None = None, **numbas: Any
    ) -> None:
        """`asked` is what the user wrote, where the environment has overridden that."""
        self.options, self._asked, self._numbas = options, asked, numbas
        own = {"nopython": True, "nogil": options.nogil, "no_cfunc_wrapper": False, **numbas}
        super().__init__(function, own.pop("locals", {}), own, partial(Pipeline, self))
        remember(function)
        self.twins: list[JitFunction] = []  # of the helpers that Numba's versions call
        self._reset()
        if options.cache:
            self.enable_caching()

    def twin(self) -> "JitFunction":
        return JitFunction(self.py_func, self.options, **self._numbas)

    def _reset(self) -> None:
        self._translations: dict[Key, Translation | Refusal] = {}
        self._frozen: dict[Key, Frozen] = {}
        self._versions: dict[Key, Version] = {}
        self._entries: dict[
            tuple[str, ...], list[Callable[[Any], Any]]
        ] = {}  # by keywords; each takes the next
        self._by_keywords: dict[tuple[str, ...], Callable[..., Any]] = {}
        self._for_numba: dict[Any, Any] = {}
        self._last: Callable[..., Any] = self._dispatch
        self.entry = self._dispatch
        self.refusal: Refusal | None = None  # the latest that has sent it to Numba

    def _relink(self, keywords: tuple[str, ...]) -> None:
        last = partial(self._slowly, keywords) if keywords else self._last
        for link in self._entries.get(keywords, ()):
            last = link(last)
        if keywords:
            self._by_keywords[keywords] = last
        else:
            self.entry = last

    def _dispatch(self, /, *args: Any, **named: Any) -> Any:
        entry = self._by_keywords.get(keywords := tuple(named)) or partial(self._slowly, keywords)
        return entry(*args, *named.values())

    def _slowly(self, keywords: tuple[str, ...], *args: Any) -> Any:
        version = self._version(args, keywords)
        if version is None:
            return self._by_numba(args, keywords)
        if link := version.new_link(args):
            self._entries.setdefault(keywords, []).append(link)
            self._relink(keywords)
        return version.call(args)

    def _by_numba(self, args: Sequence[Any], keywords: tuple[str, ...]) -> Any:
        own, positional = (
            [helpers.twin_of(x, self.options) or x for x in args],
            len(args) - len(keywords),
        )
        if (
            self._last == self._dispatch
            and all(map(operator.is_, own, args))
            and not self.__code__.co_flags & inspect.CO_VARARGS
        ):
            self._last = partial(_numbas_call, self)  # which is quicker than to look here first
            self._relink(())
        return _numbas_call(
            self, *own[:positional], **dict(zip(keywords, own[positional:], strict=True))
        )

    def _compile_for_args(self, *args: Any) -> Any:
        """Numba has no version for these. It has put them in the order of the parameters."""
        if self._last != self._dispatch:
            given = {
                x: y
                for x, y in zip(self._compiler.pysig.parameters, args, strict=True)
                if type(y) is not OmittedArg
            }
            bound = inspect.BoundArguments(self._compiler.pysig, given)
            if self._version(
                own := (*bound.args, *bound.kwargs.values()), keywords := tuple(bound.kwargs)
            ):
                return lambda *_: self._slowly(keywords, *own)
        return super()._compile_for_args(*args)

    def translation(
        self, kinds: Sequence[Type], keywords: tuple[str, ...] = ()
    ) -> Translation | Refusal:
        """It raises unless Numba may have what is refused."""
        with global_compiler_lock:
            if (key := (tuple(kinds), keywords)) not in self._translations:
                try:
                    if isinstance(helper := understood(self), Foreign):
                        raise Refusal(helper.cause, helper.advice, [first_line(self.py_func)])
                    frozen = self._frozen.get(key) or Frozen()
                    own = translate(helper, kinds, self.options, keywords, frozen)
                    self._translations[key], self._frozen[key] = own, frozen
                except Refusal as refusal:
                    self._translations[key] = self._for_fallback(refusal.with_traceback(None))
        if isinstance(found := self._translations[key], Refusal):
            self.refusal = found
        return found

    @contextmanager
    def frozen(self, kinds: Sequence[Type]) -> Iterator[Frozen]:
        """The constants that a call with such arguments has, or from now on will have. Without a
        version for those, they are the latest one's."""
        key = tuple(kinds), ()
        own = self._frozen.get(key) or next(reversed(self._frozen.values()), None) or Frozen()
        yield own
        self._frozen.setdefault(key, own)

    def share_constants(self, other: "JitFunction") -> None:
        self._frozen = dict(other._frozen)

    def _for_fallback(self, refusal: Refusal) -> Refusal:
        if refusal.is_final or self.options.strict:
            raise refused(refusal, f"`{self.__name__}` has strict=True, which") from None
        misreadings.check_function(self.py_func)
        self.refusal = refusal
        return refusal

    def _version(self, args: Sequence[Any], keywords: tuple[str, ...]) -> Version | None:
        """None if it is Numba's to compile."""
        try:
            key = tuple(map(argument_type, args)), keywords
        except HasNoType as error:
            self._for_fallback(refusal_of_argument(self.py_func, *error.args))
            return None
        if key not in self._versions:
            with global_compiler_lock, compiling():
                if isinstance(translation := self.translation(*key), Refusal):
                    if any(hasattr(type(x), "_place") for x in parts_in(tuple(args))):
                        raise refused(translation, "A function that is given a struct or a List")
                    return None
                if key not in self._versions:
                    self._versions[key] = self.linked(translation)
        return self._versions[key]

    def linked(self, translation: Translation) -> Version:
        if not self._can_compile:
            raise TypeError(
                f"`{self.__name__}` may not compile, and has no version for those types"
            )
        folder = engine().cache_folder(self.py_func) if self.options.cache else None
        linker = Linker(folder, self.options.located_errors)
        version = Version(translation, self.options.nogil, linker)
        details = {"dispatcher": self, "args": version.signature, "return_type": None}
        try:
            version.link(partial(event.trigger_event, "numba:compile", data=details))
        except OWN_FAULTS as error:
            raise wrong_at(first_line(self.py_func).line, own_fault(error), REPORT_IT) from error
        (self._cache_hits if folder and not linker.has_compiled else self._cache_misses)[
            version.signature
        ] += 1
        return version

    def compile_for(self, args: Sequence[Any], keywords: tuple[str, ...] = ()) -> Version | None:
        """It gives the version, if that is portable."""
        if not (version := self._version(args, keywords)):
            kinds, count = list(map(self.typeof_pyval, args)), len(args) - len(keywords)
            self.compile(
                self.fold_argument_types(
                    kinds[:count], dict(zip(keywords, kinds[count:], strict=True))
                )[1]
            )
        return version

    def explain(self, /, *args: Any, **named: Any) -> explanation.Explanation:
        """Compiles for these arguments without running, and reports on each loop."""
        with global_compiler_lock, compiling():
            if version := self.compile_for((*args, *named.values()), tuple(named)):
                return explanation.of_portable(version.translation)
            assert self.refusal
            return explanation.of_refused(self.py_func, self.refusal, self._portable_helpers([]))

    def _portable_helpers(self, seen: list[Any]) -> list[Any]:
        twins = [x for x in dict.fromkeys(self.twins) if x not in seen]
        own = [
            y.function
            for x in twins
            for y in x._translations.values()
            if isinstance(y, Translation)
        ]
        return own + [y for x in twins for y in x._portable_helpers([*seen, self, *twins])]

    def callable_by_numba(self, kinds: Sequence[types.Type], keywords: tuple[str, ...] = ()) -> Any:
        """The signature of a portable version, or None."""
        kinds = tuple(map(unliteral, kinds))
        try:
            translation = self.translation(list(map(from_numba, kinds)), keywords)
        except HasNoType as error:
            translation = self._for_fallback(refusal_of_argument(self.py_func, *error.args))
        try:
            result = None if isinstance(translation, Refusal) else to_numba(translation.result)
        except HasNoType:  # such as a list, which Numba must make in its own way
            return None
        if result is None or isinstance(translation, Refusal):
            return None
        # With these parameters, Numba passes the arguments as they were written.
        names = [*(f"_{n}" for n in range(len(kinds) - len(keywords))), *keywords]
        pysig = inspect.Signature(
            [inspect.Parameter(x, inspect.Parameter.POSITIONAL_OR_KEYWORD) for x in names]
        )
        if kinds not in self._for_numba:
            self._for_numba[kinds] = lower = partial(self._lower, {})
            self.targetctx.insert_func_defn([(lower, lower, kinds)])
        self._for_numba[kinds].args[0][tuple(names)] = translation
        return typing.signature(result, *kinds).replace(pysig=pysig)

    def _lower(self, by_names: Any, context: Any, builder: Any, signature: Any, args: Any) -> Any:
        translation = by_names[tuple(signature.pysig.parameters)]
        with compiling():
            return run_function(
                context,
                builder,
                translation.function,
                signature.args,
                args,
                signature.return_type,
                self.options.located_errors,
            )

    def get_call_template(self, args: Any, named: Any) -> Any:
        signature = self.callable_by_numba([*args, *named.values()], tuple(named))
        if signature is None:
            return super().get_call_template(args, named)
        template = typing.make_concrete_template(self.__name__, self.__name__, [signature])
        return template, signature.pysig, signature.args, {}

    def get_overload(self, signature: Any) -> Any:
        return self._for_numba.get(signature) or super().get_overload(signature)

    @property
    def signatures(self) -> list[Any]:
        return list(
            dict.fromkeys([*(x.signature for x in self._versions.values()), *self.overloads])
        )

    def inspect_llvm(self, signature: Any = None) -> Any:
        return self._inspected(signature, Version.llvm, super().inspect_llvm)

    def inspect_asm(self, signature: Any = None) -> Any:
        return self._inspected(signature, Version.assembly, super().inspect_asm)

    def _inspected(self, signature: Any, text_of: Any, numbas: Any) -> Any:
        if signature is None:
            return {x: self._inspected(x, text_of, numbas) for x in self.signatures}
        own = next((x for x in self._versions.values() if x.signature == signature), None)
        with global_compiler_lock, compiling():
            return text_of(own) if own else numbas(signature)

    def enable_caching(self) -> None:
        self.options = replace(self.options, cache=True)
        keep_on_disk(self, partial(described, self))

    def recompile(self) -> None:
        self._reset()
        super().recompile()

    def _reduce_class(self) -> type:
        return JitFunction

    def _reduce_states(self) -> dict[str, Any]:
        return {**super()._reduce_states(), "own": (self.options, self._asked, self._numbas)}

    @classmethod
    def _rebuild(cls, own: Any, **states: Any) -> Any:
        options, asked, numbas = own
        options = replace(options, checks=asked.in_this_process()) if asked else options
        maker: Any = partial(lambda function, *_: cls(function, options, asked, **numbas))
        maker._memo = cls._memo
        return CPUDispatcher._rebuild.__func__(maker, **states)


JitFunction.__call__ = vars(JitFunction)["entry"]  # so that a call runs no Python code
helpers.twin_classes.append(JitFunction)
