"""From Python's syntax tree to the IR.

It is an interpreter in which a name holds one of Python's own objects, or a value made of nodes.
What is known while compiling is simply evaluated, and the rest is recorded. Each module's class
adds to that of the one before: `context`, `flow`, `loops`, `attributes`, `containers`, `operators`,
`builtins`, `structs`, `helpers`, `calls`, `expressions`, `patterns` and `statements`.
"""

import gc
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from fxjit._frontend.context import Frame
from fxjit._frontend.frozen import Frozen
from fxjit._frontend.helpers import NO_SOURCE
from fxjit._frontend.objects import Helper
from fxjit._frontend.options import Options
from fxjit._frontend.refusals import Place, Refusal
from fxjit._frontend.scopes import Scope
from fxjit._frontend.statements import Interpreter
from fxjit._ir.function import Function
from fxjit._ir.program import Line
from fxjit._routines.types import NONE, Type

_MOST_FRAMES = 50_000  # of Python's, for the deepest calls and expressions that are taken


class Translation(NamedTuple):
    function: Function
    parameters: dict[str, Type]
    result: Type
    scope: Scope


@contextmanager
def compiling() -> Iterator[None]:
    """A compiler recurs deeply, and makes many objects that all live until it ends."""
    limit, collects = sys.getrecursionlimit(), gc.isenabled()
    sys.setrecursionlimit(max(limit, _MOST_FRAMES))
    gc.disable()
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)
        if collects:
            gc.enable()


def first_line(function: Any) -> Place:
    code = function.__code__
    return Place(function.__name__, Line(code.co_filename, code.co_firstlineno), "")


@compiling()
def translate(
    helper: Helper,
    kinds: Sequence[Type],
    options: Options,
    keywords: Sequence[str] = (),
    frozen: Frozen | None = None,
) -> Translation:
    """For a call whose last arguments have those keywords. It raises a `Refusal`."""
    interpreter, positional = Interpreter(options, frozen or Frozen()), len(kinds) - len(keywords)
    if (definition := interpreter.definition(helper)) is None:
        cause = f"begins `{helper.function.__name__}`, whose source cannot be found"
        raise Refusal(cause, NO_SOURCE, [first_line(helper.function)])
    own = [
        x.name
        for x in definition.signature.parameters.values()
        if x.kind <= x.POSITIONAL_OR_KEYWORD
    ]
    names = [*own, *(f"args[{n}]" for n in range(positional))][:positional] + list(keywords)

    def run(given: dict[str, Any]) -> Any:
        values = list(given.values())
        interpreter.frame = Frame(definition, None, None, definition.scope.tree)
        bound = interpreter.bound(
            definition.signature,
            definition.scope.name,
            values[:positional],
            dict(zip(keywords, values[positional:], strict=True)),
        )
        interpreter.frame = None  # type: ignore[assignment]
        return interpreter.expanded(definition, bound)

    parameters = dict(zip(names, kinds, strict=True))
    function, result, *_ = interpreter.specialize(definition, parameters, options, run)
    return Translation(function, parameters, result or NONE, definition.scope)
