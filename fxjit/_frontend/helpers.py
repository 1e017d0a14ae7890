"""Users' functions. A helper becomes a function of the IR for each set of its arguments' types. One
that takes a list or a function, or needs to know a constant, is interpreted where it is called."""

import ast
import inspect
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from inspect import Parameter
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from fxjit._frontend.context import Frame, Unreachable
from fxjit._frontend.flow import RESULT
from fxjit._frontend.frozen import Frozen
from fxjit._frontend.objects import (
    Definition,
    Helper,
    Lazy,
    LocalList,
    Mapping,
    Opaque,
    parts_in,
)
from fxjit._frontend.options import Options
from fxjit._frontend.refusals import Refusal
from fxjit._frontend.scopes import RETURNS, Scope
from fxjit._frontend.source import source_of
from fxjit._frontend.structs import Structs
from fxjit._ir.function import Call, Function, is_owner
from fxjit._ir.node import Int, Node, bounds, leaf
from fxjit._ir.operations import Substitution
from fxjit._ir.program import Array
from fxjit._ir.verifier import verified
from fxjit._passes.checks import without_idle_checks
from fxjit._passes.inlining import inline, is_small
from fxjit._passes.lowering import with_used_inputs
from fxjit._routines.generators import Generator
from fxjit._routines.integers import Integer, cast, integer
from fxjit._routines.lists import Known
from fxjit._routines.types import HasNoType, Type, type_of
from fxjit._routines.views import View
from fxjit._settings import PACKAGE

NO_SOURCE = "Define it in a file or a notebook, and restart Python after you edit that file."

_MOST_NESTED = 400  # calls


@dataclass(frozen=True)
class Evaluated:
    """The default of an inner function's parameter, which is no object of Python's."""

    value: Any


class Specialization(NamedTuple):
    function: Function
    result: Type | None  # None if it never returns
    resized: Callable[[Sequence[Int]], list[Any]]  # as a `Recorder` has them, for such arguments
    used_inputs: Sequence[bool] = ()
    used_arrays: Sequence[bool] = ()
    is_small: bool = False

    def trimmed(self) -> "Specialization":
        whole, function = self.function, with_used_inputs(self.function)
        inputs, arrays = set(function.inputs), set(function.arrays)
        used = [x in inputs for x in whole.inputs], [x in arrays for x in whole.arrays]
        return Specialization(function, self.result, self.resized, *used, is_small(function))


class _NoType(Exception):
    """A helper gives something that cannot be passed from one function of the IR to another."""


def signature_of(
    tree: ast.arguments, defaults: Sequence[Any], keywords: dict[str, Any]
) -> inspect.Signature:
    groups: dict[Any, Any] = {
        Parameter.POSITIONAL_ONLY: tree.posonlyargs,
        Parameter.POSITIONAL_OR_KEYWORD: tree.args,
        Parameter.VAR_POSITIONAL: [tree.vararg],
        Parameter.KEYWORD_ONLY: tree.kwonlyargs,
        Parameter.VAR_KEYWORD: [tree.kwarg],
    }
    positional = [x.arg for x in (*tree.posonlyargs, *tree.args)]
    given = keywords | dict(zip(reversed(positional), reversed(defaults), strict=False))
    pairs = ((x.arg, kind) for kind, group in groups.items() for x in group if x)
    return inspect.Signature(
        [Parameter(x, kind, default=given.get(x, Parameter.empty)) for x, kind in pairs]
    )


def arrays_in(value: Any) -> list[Array]:
    views = (x.view if isinstance(x, Generator) else x for x in parts_in(value))
    return [x.array for x in views if isinstance(x, View)]


_scope = lru_cache(4096)(lambda source: Scope(source.tree, source))


class Helpers(Structs):
    def __init__(self, options: Options, frozen: Frozen) -> None:
        super().__init__(options, frozen)
        self.definitions: dict[Any, Definition] = {}
        self.specializations: dict[Any, Specialization | None] = {}

    def bound(
        self, signature: inspect.Signature, name: str, args: Sequence[Any], keywords: dict[str, Any]
    ) -> dict[str, Any]:
        """A value for each parameter."""
        try:
            given = signature.bind(*args, **keywords).arguments
        except TypeError as error:
            names = [x for x in signature.parameters if x not in ("self", "_cls")]
            self.reject(f"{name}(): {error}", f"It takes {', '.join(names) or 'no arguments'}.")

        def value(x: Parameter) -> Any:
            if x.kind is x.VAR_KEYWORD:
                return Mapping(given.get(x.name, {}))
            if x.name in given or x.kind is x.VAR_POSITIONAL:
                return given.get(x.name, ())
            return (
                x.default.value
                if type(x.default) is Evaluated
                else self.constant(x.default, x.name)
            )

        return {name: value(x) for name, x in signature.parameters.items()}

    def definition(self, helper: Helper) -> Definition | None:
        """None if its source cannot be had."""
        function = helper.function
        if helper not in self.definitions and (source := source_of(function)):
            own = function.__defaults__ or (), dict(function.__kwdefaults__ or {})
            defaults = self.frozen.read(function, "its defaults", lambda: own)
            signature = signature_of(source.tree.args, *defaults)
            self.definitions[helper] = Definition(
                _scope(source), function, signature, None, helper.raises_on_zero, born=0
            )
        return self.definitions.get(helper)

    def call_helper(self, helper: Helper, args: Sequence[Any], keywords: dict[str, Any]) -> Any:
        name = helper.function.__name__
        if (definition := self.definition(helper)) is None:
            self.refuse(f"calls `{name}`, whose source cannot be found", NO_SOURCE)
        given, result_dtype = self.bound(definition.signature, name, args, keywords), None
        if helper.casts:
            *dtypes, result_dtype = helper.casts(list(map(type_of, given.values())))
            given = dict(zip(given, map(_cast, given.values(), dtypes), strict=True))
        if own := self._specialization(definition, given, self.options.for_helper(helper.threads)):
            return _cast(self._called(own, tuple(given.values())), result_dtype)
        return _cast(self.expanded(definition, given), result_dtype)

    def _specialization(
        self, definition: Definition, given: dict[str, Any], options: Options
    ) -> Specialization | None:
        if definition.scope.source.file.startswith(PACKAGE) or _has_a_list(tuple(given.values())):
            return None
        try:
            kinds = {name: type_of(x) for name, x in given.items()}
        except HasNoType:
            return None
        self._require_no_recursion(definition, given)
        if (key := (definition, options.threads, *kinds.values())) not in self.specializations:
            self.specializations[key] = None
            # A refusal is met again in place, unless the arguments' values avoid it.
            with suppress(Refusal, _NoType):
                run = partial(self.expanded, definition)
                self.specializations[key] = self.specialize(
                    definition, kinds, options, run
                ).trimmed()
        return self.specializations[key]

    def specialize(
        self,
        definition: Definition,
        kinds: dict[str, Type],
        options: Options,
        run: Callable[[dict[str, Any]], Any],
    ) -> Specialization:
        given, inputs, kind, result, outputs = {}, list[Node](), None, None, []
        with self.new_function(options) as recorder:
            for name, own in kinds.items():
                given[name], nodes = own.fresh(name)
                inputs += nodes
            with suppress(Unreachable):
                result = run(given)
                if any(isinstance(x, Opaque) for x in parts_in(result)):
                    raise _NoType
                outputs = (kind := type_of(result)).flatten(result)
                recorder.blocks[-1].returns = True
        origin = definition.scope.source.file, definition.function.__qualname__, *kinds.values()
        function = Function(
            definition.scope.name,
            tuple(inputs),
            tuple(recorder.blocks),
            tuple(outputs),
            arrays=(*arrays_in(tuple(given.values())), *arrays_in(result)),
            threads=options.threads,
            keeps_order=options.watcher is not None,
            origin=" ".join(map(str, origin)),
            marks=recorder.marks,
            names=recorder.names,
        )
        own_lists = tuple(dict.fromkeys(recorder.resized))

        def resized(arguments: Sequence[Int]) -> list[Any]:
            new = Substitution(dict(zip(inputs, arguments, strict=True)))
            return [(layout, new(address)) for layout, address in own_lists]

        return Specialization(verified(without_idle_checks(function)), kind, resized)

    def _called(self, own: Specialization, args: tuple[Any, ...]) -> Any:
        function, kind = own.function, own.result
        nodes = type_of(args).flatten(args)
        self.recorder.resized += own.resized(nodes)
        arguments = tuple(compress(nodes, own.used_inputs))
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

    def _require_no_recursion(self, definition: Definition, given: dict[str, Any]) -> None:
        """A function may be met again inside itself if it was given other functions to call."""
        frame: Frame | None = self.frame
        depth, functions = 0, _functions_in(given)
        while frame:
            if (
                frame.scope is definition.scope
                and frame.functions == functions
                and not frame.is_prelude
            ):
                advice = "Write a loop, with a list as its stack."
                self.refuse("calls a function that calls itself", advice)
            frame, depth = frame.caller, depth + 1
        if depth > _MOST_NESTED:
            self.reject(f"calls are nested more than {_MOST_NESTED} deep")

    def expanded(
        self,
        definition: Definition,
        given: dict[str, Any],
        consumer: Callable[[Any], None] | None = None,
    ) -> Any:
        """Interprets the body here. A generator's waits until it has a consumer."""
        scope, caller = definition.scope, self.frame
        frame = Frame(definition, caller, self.recorder.loop, scope.tree)
        frame.consumer, frame.functions = consumer, _functions_in(given)
        if scope.yields and not consumer and (scope.is_comprehension or frame.is_prelude):
            return self.begun(Lazy(definition, given))
        self._require_no_recursion(definition, given)
        self.state.update({(frame, name): x for name, x in given.items()})
        self.frame, is_holding, self.is_holding, result = frame, self.is_holding, False, None
        try:
            self.follow(self.leave(), partial(self._run, scope))
            self.enter(self.arrived_at(frame), RETURNS)
            return (result := self.result())
        finally:
            self.frame, self.is_holding, frame.live = caller, is_holding, 0
            escapes = (isinstance(x, Opaque) and type(x) is not LocalList for x in parts_in(result))
            frame.captured *= any(escapes)  # which may read its variables later
            if caller:
                self.at(caller.node)

    def _run(self, scope: Scope) -> None:
        self.block(scope.body)
        self.give_back(None)

    def give_back(self, value: Any) -> None:
        self.state[RESULT] = value
        self.leave_for(self.frame)


def _functions_in(given: dict[str, Any]) -> list[Any]:
    found = (getattr(x, "definition", x) for x in given.values())
    return [getattr(x, "scope", x) for x in found if isinstance(x, Definition) or callable(x)]


def _has_a_list(x: Any) -> bool:
    return isinstance(x, tuple) and (type(x) is Known or any(map(_has_a_list, tuple.__iter__(x))))


def _cast(x: Any, dtype: np.dtype[Any] | None) -> Any:
    own = None if dtype is None else integer(x)
    return Integer(cast(own.node, dtype), dtype, "numpy") if own and dtype else x
