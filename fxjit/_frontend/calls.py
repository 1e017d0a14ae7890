"""Calls. A helper becomes a function of the IR for each set of its arguments' types. One that
takes a list or a function, or needs to know a constant, is interpreted where it is called."""

import ast
import inspect
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from itertools import compress
from types import FunctionType, MethodType
from typing import Any, NamedTuple

import numpy as np

from fxjit._frontend.attributes import users_member
from fxjit._frontend.builtins import BUILTINS, IN_PRELUDE, Builtins
from fxjit._frontend.context import Frame, Unreachable, sentence
from fxjit._frontend.flow import RESULT
from fxjit._frontend.objects import (
    Bound,
    Definition,
    Foreign,
    Helper,
    Lazy,
    LocalList,
    Mapping,
    Native,
    Opaque,
    is_frozen_dataclass,
    named,
    parts_in,
    understood,
)
from fxjit._frontend.operators import BINARY, UNARY
from fxjit._frontend.options import Options
from fxjit._frontend.refusals import FLOAT_ADVICE, FLOATS, Refusal
from fxjit._frontend.scopes import RETURNS, Scope
from fxjit._frontend.source import Source, source_of
from fxjit._ir.function import Call, Function, is_owner
from fxjit._ir.node import bounds, leaf
from fxjit._ir.program import Array
from fxjit._ir.verifier import verified
from fxjit._passes.inlining import inline, is_small
from fxjit._passes.lowering import with_used_inputs
from fxjit._routines import library
from fxjit._routines.generators import Generator
from fxjit._routines.integers import Integer, cast, integer
from fxjit._routines.lists import Known
from fxjit._routines.operations import forced, is_elementwise
from fxjit._routines.types import HasNoType, Type, type_of
from fxjit._routines.views import View
from fxjit._settings import PACKAGE, digest
from fxjit._values.format import Format
from fxjit._values.operands import NotAnOperand
from fxjit._values.records import Record

MOST_NESTED = 400  # calls
_LIBRARIES = {*sys.stdlib_module_names, "numpy", "numba", "scipy"}
NO_SOURCE = "Define it in a file or a notebook, and restart Python after you edit that file."


class Specialization(NamedTuple):
    """It has no `result` if it never returns."""

    function: Function
    result: Type | None
    used_inputs: Sequence[bool] = ()
    used_arrays: Sequence[bool] = ()
    is_small: bool = False


def signature_of(
    tree: ast.arguments, defaults: Sequence[Any], keywords: dict[str, Any]
) -> inspect.Signature:
    P = inspect.Parameter
    groups = tree.posonlyargs, tree.args, [tree.vararg], tree.kwonlyargs, [tree.kwarg]
    kinds = (
        P.POSITIONAL_ONLY,
        P.POSITIONAL_OR_KEYWORD,
        P.VAR_POSITIONAL,
        P.KEYWORD_ONLY,
        P.VAR_KEYWORD,
    )
    positional = [x.arg for x in (*tree.posonlyargs, *tree.args)]
    given = keywords | dict(zip(reversed(positional), reversed(defaults), strict=False))
    pairs = ((x.arg, kind) for group, kind in zip(groups, kinds, strict=True) for x in group if x)
    return inspect.Signature(
        [P(name, kind, default=given.get(name, P.empty)) for name, kind in pairs]
    )


def arrays_in(value: Any) -> list[Array]:
    views = (x.view if isinstance(x, Generator) else x for x in parts_in(value))
    return [x.array for x in views if isinstance(x, View)]


def is_hashable(x: Any) -> bool:
    return (
        callable(x)
        and type(x).__hash__ is not None
        and not isinstance(x, tuple)
        and not is_frozen_dataclass(x)
    )


def takes_expressions(callee: Any) -> bool:
    """Whether a call of it may join an operation on arrays that is not done yet."""
    if isinstance(callee, MethodType) and isinstance(callee.__self__, Format):
        return callee.__name__ in ("mul", "div")
    return isinstance(callee, Format) or (
        is_hashable(callee) and callee not in BUILTINS and is_elementwise(callee)
    )


@lru_cache(4096)
def _scope(source: Source) -> Scope:
    return Scope(source.tree, source)


class Calls(Builtins):
    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self.definitions: dict[Any, Definition] = {}
        self.specializations: dict[Any, Specialization | None] = {}

    def call(self, callee: Any, args: Sequence[Any], keywords: dict[str, Any] | None = None) -> Any:
        """The result may be an `Expression`, and so may the arguments if it `takes_expressions`."""
        callee, keywords = (
            understood(self.present(callee, message="None is not callable")),
            keywords or {},
        )
        match callee:
            case Bound():
                return self.call(callee.function, [callee.owner, *args], keywords)
            case Definition():
                return self.expanded(callee, self.bound(callee, args, keywords))
            case Foreign():
                self.refuse(callee.cause, callee.advice)
            case Helper():
                return self._helper(callee, args, keywords)
            case Native():
                return self._native(callee.name, callee.run, args, keywords)
            case Format():
                return self._native(str(callee), partial(library.convert, callee), args, keywords)
            case MethodType():
                return self._method(callee, args, keywords)
            case partial():
                given = {name: self.constant(x) for name, x in callee.keywords.items()}
                return self.call(
                    callee.func, [*self.constant(callee.args), *args], given | keywords
                )
        if method := users_member(callee, "__call__"):
            return self.call(method, [callee, *args], keywords)
        if (
            is_hashable(callee)
            and (result := self._library(callee, args, keywords)) is not NotImplemented
        ):
            return result
        name, module = (
            getattr(callee, "__name__", named(callee)),
            str(getattr(callee, "__module__", None)),
        )
        if (
            isinstance(callee, FunctionType)
            and callee.__globals__.get("_tuple_new") == tuple.__new__
        ):
            given = self.bound_by(inspect.signature(callee), args[0].__name__, args, keywords)
            return tuple.__new__(args[0], list(given.values())[1:])
        if isinstance(callee, FunctionType) and module.partition(".")[0] not in _LIBRARIES:
            return self._helper(Helper(callee), args, keywords)
        self._refuse_call(callee, name, module, args)

    def _refuse_call(self, callee: Any, name: str, module: str, args: Sequence[Any]) -> None:
        self.require_portable(callee, *args)
        if module in ("math", "cmath") and name not in ("gcd", "lcm", "isqrt", "comb", "factorial"):
            self.refuse(FLOATS, FLOAT_ADVICE)
        if "random" in f"{module} {type(getattr(callee, '__self__', None)).__module__}":
            self.refuse(
                f"calls `{'np.' * ('numpy' in module or module == 'None')}random.{name}`, which is not portable",
                "Use an fx.Rng.",
            )
        if callee in (set, frozenset, dict):
            self.refuse(f"uses a {name}", "Use an array that ints or enum members index.")
        if callee in (str, repr, format, chr):
            self.refuse("uses text", "Portable code has f-strings, to print or to raise.")
        if isinstance(callee, type) and module.partition(".")[0] not in _LIBRARIES:
            self.refuse(f"makes a {name}", "Use a NamedTuple.")
        self.refuse(f"calls `{name}`, which is not portable")

    def _library(self, callee: Any, args: Sequence[Any], keywords: dict[str, Any]) -> Any:
        name = getattr(callee, "__name__", "")
        if callee in IN_PRELUDE:
            return self.call(IN_PRELUDE[callee], args, keywords)
        if callee in BUILTINS:
            self.bound_by(_signature(BUILTINS[callee]), name, [self, *args], keywords)
            return BUILTINS[callee](self, *args, **keywords)
        if callee is np.where and len(args) == 1:
            return self._native(name, library.METHODS["nonzero"], list(map(forced, args)), keywords)
        if callee in library.FUNCTIONS:
            return self._native(name, library.FUNCTIONS[callee], args, keywords)
        if isinstance(callee, type):
            return self.construct(callee, args, keywords)
        if not (is_elementwise(callee) or callee is pow):
            return NotImplemented
        if keywords and not hasattr(callee, "__signature__"):
            self.refuse(f"gives keywords to `{name}`")
        if hasattr(callee, "__signature__") and isinstance(callee, FunctionType):
            args = list(self.bound_by(callee.__signature__, name, args, keywords).values())
        if callee in BINARY or callee in UNARY:
            self.bound_by(_signature(callee), name, args, keywords)
            return (self.binary if callee in BINARY else self.unary)(callee, *args)
        return self.operated(callee, *args)

    def _native(
        self, name: str, run: Callable[..., Any], args: Sequence[Any], keywords: dict[str, Any]
    ) -> Any:
        args, keywords = (
            list(map(self.for_routine, args)),
            {x: self.for_routine(y) for x, y in keywords.items()},
        )
        given = list(parts_in((*args, *keywords.values())))
        try:
            return run(*args, **keywords)
        except NotAnOperand as error:
            self.require_portable(*given)
            if any(
                x in (float, complex) or (isinstance(x, type) and issubclass(x, np.inexact))
                for x in given
                if isinstance(x, type)
            ) or "hold floats" in str(error):
                self.refuse(FLOATS, sentence(str(error)) or FLOAT_ADVICE)
            self.refuse(f"calls `{name}` in a way that is not portable", sentence(str(error)))

    def _method(self, method: MethodType, args: Sequence[Any], keywords: dict[str, Any]) -> Any:
        owner, name = method.__self__, method.__name__
        if owner is self:
            return method(*args, **keywords)
        if isinstance(owner, Format):
            if name not in library.FORMAT_METHODS:
                self.refuse(
                    *(FLOATS, FLOAT_ADVICE)
                    if name == "from_float"
                    else (
                        f"calls `{name}`, which is not portable",
                        "Call it in Python, and pass the result.",
                    )
                )
            return self._native(name, partial(library.FORMAT_METHODS[name], owner), args, keywords)
        if isinstance(owner, type) and issubclass(owner, Record):
            run = partial(library.record_at, owner) if name == "at" else method
            return self._native(name, library.typed(run), args, keywords)
        if isinstance(owner, type) and name == "_make" and method.__module__ == "collections":
            return self.call(tuple.__new__, [owner, *args], keywords)
        return self.call(method.__func__, [self.constant(owner), *args], keywords)

    def bound_by(
        self, signature: inspect.Signature, name: str, args: Sequence[Any], keywords: dict[str, Any]
    ) -> dict[str, Any]:
        try:
            given = signature.bind(*args, **keywords).arguments
        except TypeError as error:
            shown = [
                x.replace(default=x.empty, annotation=x.empty)
                for x in signature.parameters.values()
                if x.name not in ("self", "_cls")
            ]
            self.reject(
                f"{name}(): {error}", f"It takes {', '.join(map(str, shown)) or 'no arguments'}."
            )
        own = {}
        for key, x in signature.parameters.items():
            if x.kind is x.VAR_KEYWORD:
                own[key] = Mapping(given.get(key, {}))
            else:
                own[key] = (
                    given[key]
                    if key in given
                    else ()
                    if x.kind is x.VAR_POSITIONAL
                    else self.default(x.default, key)
                )
        return own

    def default(self, x: Any, name: str) -> Any:
        return x[0] if type(x) is Evaluated else self.constant(x, name)

    def bound(
        self, definition: Definition, args: Sequence[Any], keywords: dict[str, Any]
    ) -> dict[str, Any]:
        return self.bound_by(definition.signature, definition.scope.name, args, keywords)

    def definition(self, helper: Helper) -> Definition | None:
        """None if its source cannot be had."""
        function = helper.function
        if helper not in self.definitions:
            if (source := source_of(function)) is None:
                return None
            scope = _scope(source)
            signature = signature_of(
                source.tree.args, function.__defaults__ or (), function.__kwdefaults__ or {}
            )
            self.definitions[helper] = Definition(
                scope, function, signature, None, helper.raises_on_zero, born=0
            )
        return self.definitions[helper]

    def _helper(self, helper: Helper, args: Sequence[Any], keywords: dict[str, Any]) -> Any:
        if (definition := self.definition(helper)) is None:
            self.refuse(
                f"calls `{helper.function.__name__}`, whose source cannot be found", NO_SOURCE
            )
        given, result_dtype = self.bound(definition, args, keywords), None
        if helper.casts:
            *dtypes, result_dtype = helper.casts(list(map(type_of, given.values())))
            given = dict(zip(given, map(_cast, given.values(), dtypes), strict=True))
        own = self._specialization(definition, given, self.options.for_helper(helper.threads))
        result = (
            self._called(own, tuple(given.values())) if own else self.expanded(definition, given)
        )
        return _cast(result, result_dtype)

    def _specialization(
        self, definition: Definition, given: dict[str, Any], options: Options
    ) -> Specialization | None:
        values = tuple(given.values())
        if definition.scope.source.file.startswith(PACKAGE) or _has_a_list(values):
            return None
        try:
            kinds = tuple(map(type_of, values))
        except HasNoType:
            return None
        self.require_no_recursion(definition, values)
        if (key := (definition, kinds, options.threads)) not in self.specializations:
            try:
                self.specializations[key] = _trimmed(
                    self.specialize(definition, dict(zip(given, kinds, strict=True)), options)
                )
            except Refusal:  # which is met again in place, unless the arguments' values avoid it
                self.specializations[key] = None
        return self.specializations[key]

    def specialize(
        self,
        definition: Definition,
        kinds: dict[str, Type],
        options: Options,
        run: Callable[[dict[str, Any]], Any] | None = None,
    ) -> Specialization:
        with self.new_function(options) as recorder:
            fresh = {name: kind.fresh(name) for name, kind in kinds.items()}
            given, inputs = (
                {x: y for x, (y, _) in fresh.items()},
                tuple(x for _, y in fresh.values() for x in y),
            )
            kind, result, outputs = None, None, []
            with suppress(Unreachable):
                result = run(given) if run else self.expanded(definition, given)
                try:
                    outputs = (kind := type_of(result)).flatten(result)
                except HasNoType:
                    raise Refusal("", "", ()) from None
                recorder.blocks[-1].returns = True
            function = Function(
                definition.scope.name,
                inputs,
                tuple(recorder.blocks),
                tuple(outputs),
                arrays=(*arrays_in(tuple(given.values())), *arrays_in(result)),
                threads=options.threads,
                keeps_order=options.checks.indices or options.watcher is not None,
                origin=digest(
                    f"{definition.scope.source.file} {definition.function.__qualname__} {list(map(str, kinds.values()))}".encode()
                ),
                marks=recorder.marks,
            )
        return Specialization(verified(function), kind)

    def _called(self, own: Specialization, args: tuple[Any, ...]) -> Any:
        function, kind = own.function, own.result
        arguments = tuple(compress(type_of(args).flatten(args), own.used_inputs))
        arrays = tuple(compress(arrays_in(args), own.used_arrays))
        if own.is_small and not self.options.stands_alone:
            outputs = inline(function, arguments, arrays)
            if outputs is None or kind is None:
                raise Unreachable
            return kind.build(iter(outputs))
        results = kind.leaves(f"{function.name}(...)") if kind else []
        if not any(map(is_owner, results)):
            results = [
                leaf(x.detail, *bounds(y)) for x, y in zip(results, function.outputs, strict=True)
            ]
        result = kind and kind.build(x.low if x.low == x.high else x for x in results)
        self.recorder.add(
            Call(
                function,
                arguments,
                tuple(results),
                (*arrays, *arrays_in(result)),
                self.recorder.line,
            )
        )
        if kind is None:
            raise Unreachable
        return result

    def require_no_recursion(self, definition: Definition, args: Sequence[Any]) -> None:
        """A function may be met again inside itself if it was given other functions to call."""
        frame: Frame | None = self.frame
        depth, given = 0, _functions_in(args)
        while frame:
            if (
                frame.scope is definition.scope
                and frame.functions == given
                and not frame.is_prelude
            ):
                self.refuse(
                    "calls a function that calls itself", "Write a loop, with a list as its stack."
                )
            frame, depth = frame.caller, depth + 1
        if depth > MOST_NESTED:
            self.reject(f"calls are nested more than {MOST_NESTED} deep")

    def expanded(
        self,
        definition: Definition,
        given: dict[str, Any],
        consumer: Callable[[Any], None] | None = None,
    ) -> Any:
        """Interprets the body here. A generator's waits until it has a consumer."""
        scope, caller, recorder = definition.scope, self.frame, self.recorder
        frame = Frame(
            definition,
            caller,
            recorder.loop,
            scope.tree,
            consumer=consumer,
            functions=_functions_in(given.values()),
        )
        if scope.yields and not consumer and (scope.is_comprehension or frame.is_prelude):
            return self.begun(Lazy(definition, given))
        self.require_no_recursion(definition, list(given.values()))
        self.state.update({(frame, name): x for name, x in given.items()})
        self.frame, is_holding, self.is_holding, result = frame, self.is_holding, False, None
        try:
            self.follow(self.leave(), partial(self._run, scope))
            self.enter(self.arrived_at(frame), RETURNS)
            return (result := self.result())
        finally:
            self.frame, self.is_holding, frame.live = caller, is_holding, 0
            if not any(
                isinstance(x, Opaque) and type(x) is not LocalList for x in parts_in(result)
            ):
                frame.captured = 0
            if caller:
                self.at(caller.node)

    def _run(self, scope: Scope) -> None:
        self.block(scope.body)
        self.give_back(None)

    def give_back(self, value: Any) -> None:
        self.state[RESULT] = value
        self.leave_for(self.frame)


class Evaluated(NamedTuple):
    """The default of an inner function's parameter, which is no object of Python's."""

    value: Any


_signature = lru_cache(None)(inspect.signature)


def _functions_in(args: Any) -> list[Any]:
    found = (getattr(x, "definition", x) for x in args)
    return [
        x.scope if isinstance(x, Definition) else x
        for x in found
        if isinstance(x, Definition) or callable(x)
    ]


def _has_a_list(x: Any) -> bool:
    return isinstance(x, tuple) and (type(x) is Known or any(map(_has_a_list, tuple.__iter__(x))))


def _cast(x: Any, dtype: np.dtype[Any] | None) -> Any:
    own = None if dtype is None else integer(x)
    return Integer(cast(own.node, dtype), dtype, "numpy") if own and dtype else x


def _trimmed(own: Specialization) -> Specialization:
    whole, function = own.function, with_used_inputs(own.function)
    inputs, arrays = set(function.inputs), set(function.arrays)
    used = [x in inputs for x in whole.inputs], [x in arrays for x in whole.arrays]
    return Specialization(function, own.result, *used, is_small(function))
