"""What is not portable code, and how to say so."""

import inspect
from functools import cache
from typing import Any

from numba import types
from numba.core.errors import NumbaError
from numba.core.registry import cpu_target

from fxjit._backends.llvm.numba_values import held_as, is_integer
from fxjit._ir.program import Line
from fxjit._numba.kinds import FixedArrayIterator

_NAMES = {
    "unicode": "text",
    "stringliteral": "text",
    "classinstance": "a jitclass",
    "literallist": "a list",
    "literalstrkeydict": "a dict",
    "enummember": "an enum whose values are not ints",
    "numpyrandomgenerator": "`np.random`",
}
_WITHOUT_DATA = (
    types.Callable | types.Module | types.DType | types.EnumClass | types.StringLiteral
    | types.NoneType | types.EllipsisType | types.Omitted | types.ExceptionInstance
)  # fmt: skip
_STEPPING = (
    types.RangeType | types.SliceType | types.RangeIteratorType | types.UniTupleIter | types.Pair
    | types.ArrayIterator | FixedArrayIterator | types.EnumerateType | types.ZipType
)  # fmt: skip


class NotPortable(Exception):
    """`what` is in the user's terms, and follows the words "line 12"."""

    def __init__(self, what: str, line: Line | None) -> None:
        self.what, self.line = what, line


def foreign_part(kind: types.Type) -> types.Type | None:
    """What portable code cannot hold of something of this type."""
    raw = held_as(kind)
    if isinstance(raw, types.BaseTuple):
        return next((x for x in map(foreign_part, raw) if x is not None), None)
    if isinstance(raw, types.Array):
        return None if is_integer(raw.dtype) else raw
    if isinstance(raw, types.ClassType | types.FunctionType | types.ClassInstanceType):
        return raw
    return None if is_integer(raw) or isinstance(raw, _WITHOUT_DATA | _STEPPING) else kind


def described(kind: types.Type) -> str:
    """What code does that uses something of this type."""
    kind = foreign_part(kind) or kind
    item = getattr(kind, "dtype", kind)
    if isinstance(item, types.Float | types.Complex):
        return "computes with floats"
    if isinstance(kind, types.Array):
        return f"uses an array of {item}"
    if isinstance(kind, types.Optional):
        return "uses something that may be None"
    if isinstance(kind, _STEPPING):
        return "keeps an iterator for later"
    name = type(kind).__name__.removesuffix("Type").removesuffix("Iter").lower()
    return f"uses {_NAMES.get(name, f'a {name}')}"


def is_redefined(function: Any, kinds: tuple[types.Type, ...]) -> bool:
    """Whether code outside Numba and fxjit has told Numba what it means for these types."""
    context = cpu_target.typing_context
    for template in filter(_is_foreign, getattr(context._lookup_global(function), "templates", ())):
        if hasattr(template, "_compiled_overloads"):
            if kinds in template._compiled_overloads:
                return True
        else:
            try:
                if template(context).apply(kinds, {}):
                    return True
            except NumbaError:
                pass
    return False


def is_attribute_redefined(kind: types.Type, name: str) -> bool:
    found = cpu_target.typing_context.find_matching_getattr_template(kind, name)
    return bool(found and _is_foreign(found["template"].__class__))


@cache
def _is_foreign(template: Any) -> bool:
    author = getattr(template, "_overload_func", None) or getattr(template, "generic", template)
    if getattr(author, "__qualname__", "").startswith("type_callable."):
        author = inspect.getclosurevars(author).nonlocals["typing_func"]
    return str(getattr(author, "__module__", "")).partition(".")[0] not in ("numba", "fxjit")
