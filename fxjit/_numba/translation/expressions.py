"""One statement of Numba's, other than a jump."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import replace
from enum import Enum
from functools import reduce
from typing import Any, NoReturn

import numba
from numba import types
from numba.core import ir
from numba.core.typing import fold_arguments

from fxjit._ir import nonzero
from fxjit._ir.primitives import select, wrap
from fxjit._ir.program import Error, from_start, is_out_of_range
from fxjit._ir.recording import Recorder
from fxjit._ir.word import Int, Word
from fxjit._llvm.numba_values import held_as, is_integer
from fxjit._loops.iterations import HeldBack
from fxjit._numba.fusion import Fused
from fxjit._numba.kinds import FixedArrayType, FixedType, RngType
from fxjit._numba.recorded import RULES
from fxjit._numba.symbols import Opaque, Range, View, fresh, is_plain, value_of, words_of
from fxjit._numba.translation import integers
from fxjit._numba.translation.frames import METADATA, Frame
from fxjit._numba.translation.sequences import items_of, numbered, zipped
from fxjit._values.fixed import Fixed
from fxjit._values.loading import loaded
from fxjit._values.records import Record, Row

Variables = dict[str, Any]
Inline = Callable[[Frame, Sequence[Any]], Any]


def cast(value: Any, kind: types.Type) -> Any:
    if isinstance(value, tuple) and isinstance(kind, types.BaseTuple):
        return tuple(map(cast, value, kind))
    if isinstance(value, int | Word):
        return integers.cast(value, kind) if is_integer(held_as(kind)) else Opaque(kind)
    if isinstance(value, Fixed) and kind == types.boolean:
        return value._raw != 0
    return Opaque(kind) if isinstance(kind, types.Optional) else value


def chosen(kind: types.Type, condition: Int, a: Any, b: Any) -> Any:
    if a is b or not isinstance(condition, Word):
        return a if a is b or condition else b
    if isinstance(a, Opaque) or isinstance(b, Opaque) or not is_plain(kind):
        return Opaque(kind)
    pairs = zip(words_of(kind, a), words_of(kind, b), strict=True)
    return value_of(kind, (select(condition, p, q) for p, q in pairs))


def described(kind: types.Type) -> str:
    """What code does that uses something of this type."""
    item = getattr(kind, "dtype", kind)
    if isinstance(item, types.Float | types.Complex):
        return "computes with floats"
    if isinstance(kind, RngType):
        return "draws random numbers, which must come in order"
    if isinstance(held_as(kind), types.Array):
        return "uses an array that is made or chosen inside the loop"
    if isinstance(kind, types.Optional):
        return "uses something that may be None"
    name = type(kind).__name__.removesuffix("Type").removesuffix("Iter").lower()
    return f"uses {_NAMES.get(name, f'a {name}')}"


_NAMES = {"unicode": "text", "stringliteral": "text", "classinstance": "a jitclass"}


class Evaluator:
    """For one function. `constants` gathers the global arrays, which the lane loop is given."""

    def __init__(
        self,
        frame: Frame,
        recorder: Recorder,
        inline: Inline,
        constants: dict[int, Any],
        args: Sequence[Any] = (),
    ) -> None:
        self.frame, self.recorder, self.inline, self.constants = frame, recorder, inline, constants
        self.args = args
        self.variables: Variables = {}

    def refuse(self, what: str) -> NoReturn:
        raise HeldBack(what, self.recorder.line)

    def kind(self, variable: ir.Var) -> types.Type:
        return self.frame.types[variable.name]

    def value(self, variable: ir.Var) -> Any:
        return self.variables.get(variable.name, Opaque(self.kind(variable)))

    def known(self, value: Any) -> Any:
        for part in value if isinstance(value, tuple) else ():
            self.known(part)
        if isinstance(value, Opaque):
            self.refuse(described(value.kind))
        return value

    def run(self, statement: ir.Stmt) -> None:
        if isinstance(statement, ir.Assign):
            kind = self.kind(statement.target)
            self.variables[statement.target.name] = cast(self.evaluate(statement.value, kind), kind)
        elif isinstance(statement, ir.SetItem | ir.StaticSetItem):
            signature = self.frame.signatures[statement]
            is_static = isinstance(statement, ir.StaticSetItem)
            index = statement.index if is_static else self.value(statement.index)
            args = [self.value(statement.target), index, self.value(statement.value)]
            self.apply(operator.setitem, signature, args)
        elif isinstance(statement, ir.Print):
            self.refuse("prints")
        elif isinstance(statement, ir.SetAttr | ir.DelItem | ir.StoreMap):
            self.refuse(described(self.kind(statement.list_vars()[0])))
        elif not isinstance(statement, ir.Del | ir.PopBlock):
            self.refuse("is in a `try` block")

    def evaluate(self, node: Any, kind: types.Type) -> Any:
        if isinstance(node, ir.Const | ir.Global | ir.FreeVar):
            return self.constant(node.value, kind)
        if isinstance(node, ir.Var):
            return self.value(node)
        if isinstance(node, ir.Arg):
            given = self.frame.types[f"arg.{node.name}"]
            is_omitted = isinstance(given, types.Omitted)
            return self.constant(given.value, kind) if is_omitted else self.args[node.index]
        if isinstance(node, ir.Yield):
            self.refuse("yields")
        return self.expression(node, kind)

    def constant(self, value: Any, kind: types.Type) -> Any:
        if isinstance(kind, types.BaseTuple):
            return tuple(map(self.constant, value, kind))
        if isinstance(kind, FixedArrayType | types.Array):
            if id(value) not in self.constants:
                self.constants[id(value)] = value, kind, *fresh(kind, "a global array")
            return self.constants[id(value)][2]
        if is_integer(held_as(kind)) and not isinstance(kind, FixedType):
            return int(value.value if isinstance(value, Enum) else value)
        return Opaque(kind) if isinstance(kind, types.Number | RngType) else value

    def expression(self, node: ir.Expr, kind: types.Type) -> Any:
        signature = self.frame.signatures.get(node)
        match node.op:
            case "binop" | "inplace_binop":
                return self.apply(node.fn, signature, [self.value(node.lhs), self.value(node.rhs)])
            case "unary":
                return self.apply(node.fn, signature, [self.value(node.value)])
            case "call":
                return self.call(node, signature)
            case "getattr":
                return self.attribute(
                    self.value(node.value), self.kind(node.value), node.attr, kind
                )
            case "static_getitem" if isinstance(self.value(node.value), tuple):
                return self.value(node.value)[node.index]
            case "static_getitem" | "getitem" | "typed_getitem":
                index = node.index if node.op == "static_getitem" else self.value(node.index)
                if signature is None:
                    self.refuse(described(self.kind(node.value)))
                return self.apply(operator.getitem, signature, [self.value(node.value), index])
            case "build_tuple":
                return tuple(map(self.value, node.items))
            case "cast":
                return self.value(node.value)
            case "null" | "undef":
                return value_of(kind, iter(int, 1)) if is_plain(kind) else Opaque(kind)
            case "getiter":
                return items_of(self.value(node.value)) or self.refuse(
                    described(self.kind(node.value))
                )
            case "pair_first" | "pair_second":
                return self.value(node.value)[node.op == "pair_second"]
            case "exhaust_iter":
                items = items_of(self.value(node.value)) or self.refuse(
                    described(self.kind(node.value))
                )
                self.recorder.raise_if(items.count != node.count, Error(ValueError, ()))
                return tuple(map(items.item, range(node.count)))
        self.refuse("works on whole arrays" if node.op == "arrayexpr" else described(kind))

    def attribute(self, owner: Any, owner_kind: types.Type, name: str, kind: types.Type) -> Any:
        if isinstance(kind, types.BoundFunction):
            return owner
        if isinstance(kind, types.Callable) and not hasattr(kind, "constant"):
            return Opaque(kind)  # its type is all that a call needs
        if isinstance(owner_kind, types.BaseNamedTuple):
            return (
                self.known(owner if isinstance(owner, Opaque) else None)
                or owner[owner_kind.fields.index(name)]
            )
        if isinstance(owner_kind, types.EnumMember):
            return owner
        if isinstance(owner_kind, types.EnumClass):
            return self.constant(getattr(owner_kind.instance_class, name), kind)
        if isinstance(self.known(owner), View):
            return self.view_attribute(owner, name)
        if isinstance(owner, Fixed | Record | Range):
            return getattr(owner, name)
        if isinstance(owner_kind, types.Module) or hasattr(owner_kind, "constant"):
            return self.constant(getattr(owner, name), kind)
        self.refuse(described(owner_kind))

    def view_attribute(self, view: View, name: str) -> Any:
        match name:
            case "shape" | "format":
                return getattr(view, name)
            case "ndim":
                return len(view.axes)
            case "size":
                return wrap(reduce(operator.mul, view.shape, 1), 64)
            case "raw":
                return replace(view, format=None)
            case "T":
                return replace(view, axes=view.axes[::-1])
        self.refuse(f"uses an array's `{name}`")

    def call(self, node: ir.Expr, signature: Any) -> Any:
        callee, args = self.kind(node.func), list(map(self.value, node.args))
        if node.vararg:
            rest = self.value(node.vararg)
            args += rest if isinstance(rest, tuple) else self.known(rest)
        if signature.pysig is not None:
            named = {name: self.value(x) for name, x in node.kws}
            handlers = (
                (lambda n, _, x: x),
                (lambda n, _, x: self.constant(x, numba.typeof(x))),
                (lambda n, _, xs: tuple(xs)),
            )
            args = list(fold_arguments(signature.pysig, args, named, *handlers))
        if isinstance(callee, types.Dispatcher):
            result = callee.dispatcher.overloads.get(signature.args)
            frame = result and result.metadata and result.metadata.get(METADATA)
            if not frame:
                self.refuse(
                    f"calls `{callee.dispatcher.__name__}`, which is compiled in a way of its own"
                )
            return self.inline(frame, list(map(cast, args, signature.args)))
        if signature.args and isinstance(
            signature.args[-1], types.StarArgTuple | types.StarArgUniTuple
        ):
            *kinds, rest = signature.args
            args, signature = (
                [*args[:-1], *args[-1]],
                signature.replace(args=(*kinds, *rest), pysig=None),
            )
        if isinstance(callee, types.BoundFunction):
            args, signature = [self.value(node.func), *args], signature.as_function()
        if (rule := getattr(callee, "rule", None)) and rule.applies(*signature.args):
            return rule.run(*map(self.known, args))
        if isinstance(callee, types.NamedTupleClass):
            return tuple(args)
        if isinstance(callee, types.NumberClass) and isinstance(args[0], int | Word):
            return args[0]
        if isinstance(callee, Fused):
            self.refuse("works on whole arrays")
        if isinstance(callee, types.RecursiveCall):
            self.refuse("calls a function that calls itself")
        return self.apply(getattr(callee, "typing_key", callee), signature, args)

    def apply(self, function: Any, signature: Any, args: list[Any]) -> Any:
        kinds, args = signature.args, list(map(cast, args, signature.args))
        if function in (operator.is_, operator.is_not) and types.none in kinds:
            return int(all(self.known(x) is None for x in args) == (function is operator.is_))
        if getattr(function, "__module__", "") == "numba.core.unsafe.eh":
            self.refuse("is in a `try` block")
        if function is operator.getitem and isinstance(args[0], tuple):
            return self.tuple_item(kinds[0], *args)
        args = list(map(self.known, args))
        for rule in RULES.get(function, ()):
            if rule.applies(*kinds):
                return rule.run(*args)
        if args and isinstance(args[0], View) and function in (operator.getitem, operator.setitem):
            return self.element(kinds[0], *args)
        result = signature.return_type
        are_ints = all(isinstance(x, int | Word) for x in args) and args
        if are_ints and is_plain(result):
            found = integers.apply(
                function, signature, args, self.recorder, self.frame.raises_on_zero
            )
            if found is not None:
                return found
        return self.builtin(function, result, args)

    def builtin(self, function: Any, result: types.Type, args: list[Any]) -> Any:
        sources = list(map(items_of, args))
        if function in (range, numba.prange):
            start, stop, step = (0, *args, 1) if len(args) == 1 else (*args, 1)[:3]
            self.recorder.raise_if(
                step == 0, Error(ValueError, ("range() arg 3 must not be zero",))
            )
            return Range(result.dtype, start, stop, nonzero(step))
        if function in (tuple, operator.add) and all(type(x) is tuple for x in args):
            return sum(args, ())
        if function is slice:
            return slice(*args)
        if function is len and sources[0]:
            return sources[0].count
        if function is zip and sources and all(sources):
            return zipped(sources)  # type: ignore[arg-type]
        if function is enumerate and sources[0]:
            return numbered(sources[0], args[1] if args[1:] else 0)
        if function is operator.contains and _are_scalars(args[0], args[1:]):
            return reduce(operator.or_, (x == args[1] for x in args[0]), 0)
        if function in (operator.eq, operator.ne) and _are_scalars(*args):
            are_equal = reduce(operator.and_, map(operator.eq, *args), len(args[0]) == len(args[1]))
            return are_equal ^ (function is operator.ne)
        if isinstance(getattr(result, "dtype", result), types.Float | types.Complex):
            self.refuse("computes with floats")
        name = function if isinstance(function, str) else getattr(function, "__name__", None)
        name = name or getattr(function, "method", None) or function[-1]
        if any(isinstance(x, View) for x in args):
            self.refuse(f"works on a whole array, with `{name.split('.')[-1]}`")
        self.refuse(f"calls `{name}`, which has no form for lanes")

    def tuple_item(self, kind: types.BaseTuple, parts: tuple[Any, ...], index: Any) -> Any:
        if isinstance(index, int) and -len(parts) <= index < len(parts):
            return parts[index]
        if (
            not isinstance(index, int | Word)
            or not isinstance(kind, types.BaseTuple | types.UniTuple)
            or not hasattr(kind, "dtype")
        ):
            self.refuse("slices a tuple")
        error = Error(IndexError, ("tuple index out of range",))
        self.recorder.raise_if(is_out_of_range(index, len(parts)), error)
        place, found = from_start(index, len(parts)), parts[0]
        for n, part in enumerate(parts[1:], 1):
            found = chosen(kind.dtype, place == n, part, found)
        return found

    def element(self, kind: types.Type, view: View, index: Any, *source: Any) -> Any:
        indices = index if isinstance(index, tuple) else (index,)
        if not is_integer(held_as(kind).dtype):
            self.refuse(described(held_as(kind).dtype))
        if not all(
            isinstance(x, int | Word) or (isinstance(x, slice) and x.step is None) for x in indices
        ):
            self.refuse("indexes an array with something other than ints and plain slices")
        if not source:
            return view.get(indices, self.recorder)
        (value,), target = source, view.part(indices, self.recorder)
        if isinstance(value, View) and value.is_same(target):
            return None  # the end of `array[i] += vector`
        if isinstance(value, tuple | Row) and len(target.axes) == 1:
            self.recorder.raise_if(target.shape[0] != len(parts := tuple(value)), None)
            for n, part in enumerate(parts):
                self.element(kind, target, n, part)
            return None
        if target.axes or not isinstance(value, int | Word | Fixed):
            self.refuse("assigns to a slice of an array")
        if view.format and not isinstance(value, Fixed):
            value = loaded("load_int", view.format, value)
        raw = value._raw if isinstance(value, Fixed) else integers.cast(value, held_as(kind).dtype)
        return target.set((), raw, self.recorder)


def _are_scalars(*sequences: Any) -> bool:
    return all(
        isinstance(xs, tuple | list) and all(isinstance(x, int | Word | Fixed) for x in xs)
        for xs in sequences
    )
