"""One statement of Numba's, other than a jump."""

import operator
from collections.abc import Sequence
from enum import Enum
from typing import Any, NoReturn

import numpy as np
from numba import types
from numba.core import ir
from numba.core.typing import fold_arguments

from fxjit._backends.llvm.inputs import item_of, leaves
from fxjit._backends.llvm.numba_values import can_be_assembled, held_as, is_integer
from fxjit._frontend import int_arrays, integers
from fxjit._frontend.frames import Frame, line_of, users_name
from fxjit._frontend.portability import (
    NotPortable,
    described,
    foreign_part,
    is_attribute_redefined,
    is_redefined,
)
from fxjit._frontend.python_names import builtin
from fxjit._frontend.sequences import items_of, tuple_item
from fxjit._ir.function import Call
from fxjit._ir.node import Int, Node, Op, bounds, leaf, next_serial
from fxjit._ir.program import INT64, Array, Error
from fxjit._ir.recording import Recorder
from fxjit._numba.elementwise import WHOLES
from fxjit._numba.kinds import FixedArrayType, FixedType, RngType
from fxjit._numba.numpy_names import METHODS
from fxjit._numba.rules import RULES, Rule, holds_floats, rule_of
from fxjit._numba.symbols import (
    HasNoNodes,
    Opaque,
    Range,
    arrays_in,
    constant,
    is_plain,
    nodes_of,
    tuple_kind,
    value_of,
)
from fxjit._routines.indexing import get_item, set_item
from fxjit._routines.views import UNNAMED, View, contiguous
from fxjit._values.fixed import Fixed
from fxjit._values.operands import NotAnOperand
from fxjit._values.records import Record

Variables = dict[str, Any]


def cast(value: Any, kind: types.Type) -> Any:
    if isinstance(value, tuple) and isinstance(kind, types.BaseTuple):
        return tuple(map(cast, value, kind))
    if isinstance(value, int | Node):
        if isinstance(kind, types.IntegerLiteral | types.BooleanLiteral | types.Omitted):
            return constant(kind)
        return integers.cast(value, kind) if is_integer(held_as(kind)) else Opaque(kind)
    if isinstance(value, Fixed) and kind == types.boolean:
        return value._raw != 0
    return Opaque(kind) if isinstance(kind, types.Optional) else value


def method_name(callee: Any) -> Any:
    """If it is the type of one of Numba's own methods of a plain array."""
    if not (isinstance(callee, types.BoundFunction) and isinstance(callee.this, types.Array)):
        return None
    key = callee.typing_key
    return (
        key[1] if isinstance(key, tuple) else key.split(".")[-1] if isinstance(key, str) else None
    )


def rule_for(callee: Any, kinds: Sequence[types.Type]) -> Rule | None:
    """For a function, or the type of one. The kinds of a method's call begin with its owner's."""
    key = getattr(callee, "typing_key", callee)
    if (name := method_name(callee)) in METHODS:
        rules = [METHODS[name]]
    else:
        rules = [callee.rule] if getattr(callee, "rule", None) else RULES.get(key, [])
    return next((x for x in rules if x.accepts(*kinds)), None)


class Evaluator:
    def __init__(self, frame: Frame, recorder: Recorder, args: Sequence[Any] = ()) -> None:
        self.frame, self.recorder, self.args = frame, recorder, args
        self.variables: Variables = {}
        self.arrays: dict[int, View] = {}  # the global ones
        recorder.checks, recorder.watcher = frame.checks, frame.watcher
        recorder.stands_alone = frame.stands_alone

    def refuse(self, what: str) -> NoReturn:
        raise NotPortable(what, self.recorder.line)

    def kind(self, variable: ir.Var) -> types.Type:
        return self.frame.types[variable.name]

    def value(self, variable: ir.Var) -> Any:
        if variable.name in self.variables:
            return self.variables[variable.name]
        return constant(self.kind(variable))

    def known(self, value: Any) -> Any:
        for part in value if isinstance(value, tuple) else ():
            self.known(part)
        if isinstance(value, Opaque):
            self.refuse(described(value.kind))
        return value

    def run(self, statement: ir.Stmt) -> None:
        self.recorder.line = line_of(statement)
        if self.frame.stands_alone:
            self.recorder.marks.append((next_serial(), self.recorder.line))
        try:
            self._run(statement)
        except HasNoNodes as error:
            raise NotPortable(described(error.kind), self.recorder.line) from None

    def _run(self, statement: ir.Stmt) -> None:
        if isinstance(statement, ir.Assign):
            name, kind = statement.target.name, self.kind(statement.target)
            self.variables[name] = value = cast(self.evaluate(statement.value, kind), kind)
            if (
                isinstance(value, View)
                and value.array.name == UNNAMED
                and not statement.target.is_temp
            ):
                value.array.name = users_name(name)
        elif isinstance(statement, ir.SetItem | ir.StaticSetItem):
            is_static = isinstance(statement, ir.StaticSetItem)
            index = statement.index if is_static else self.value(statement.index)
            args = [self.value(statement.target), index, self.value(statement.value)]
            self.apply(operator.setitem, self.frame.signatures[statement], args)
        elif isinstance(statement, ir.Print):
            self.refuse("prints")
        elif isinstance(statement, ir.SetAttr | ir.DelItem | ir.StoreMap):
            self.refuse(described(self.kind(statement.list_vars()[0])))
        elif not isinstance(statement, ir.Del | ir.PopBlock):
            self.refuse("is in a `try` block")

    def evaluate(self, node: Any, kind: types.Type) -> Any:
        if isinstance(node, ir.Const | ir.Global | ir.FreeVar):
            return self.constant(node.value, kind, getattr(node, "name", "a constant"))
        if isinstance(node, ir.Var):
            return self.value(node)
        if isinstance(node, ir.Arg):
            given = self.frame.types[f"arg.{node.name}"]
            is_omitted = isinstance(given, types.Omitted)
            return (
                self.constant(given.value, kind, node.name) if is_omitted else self.args[node.index]
            )
        if isinstance(node, ir.Yield):
            self.refuse("yields")
        try:
            return self.expression(node, kind)
        except NotAnOperand:
            kinds = [kind, *map(self.kind, node.list_vars())]
            odd = next((x for x in kinds if foreign_part(x) is not None), None)
            self.refuse("computes in a way that is not portable" if odd is None else described(odd))

    def constant(self, value: Any, kind: types.Type, name: str) -> Any:
        if isinstance(kind, types.Omitted):
            return kind.value
        if isinstance(kind, types.BaseTuple):
            return tuple(self.constant(*pair, name) for pair in zip(value, kind, strict=True))
        if isinstance(kind, FixedArrayType | types.Array):
            if id(value) not in self.arrays:
                own = value.copy() if self.frame.stands_alone else value  # in C order
                self.arrays[id(value)] = _global_array(own, held_as(kind), name)
            return self.arrays[id(value)]
        if isinstance(value, Fixed | Record | slice):
            return value
        if is_integer(held_as(kind)) and not isinstance(kind, FixedType):
            return int(value.value if isinstance(value, Enum) else value)
        return Opaque(kind) if isinstance(kind, RngType) else constant(kind)

    def expression(self, node: ir.Expr, kind: types.Type) -> Any:
        signature = self.frame.signatures.get(node)
        match node.op:
            case "binop" | "inplace_binop":
                return self.apply(node.fn, signature, [self.value(node.lhs), self.value(node.rhs)])
            case "unary":
                return self.apply(node.fn, signature, [self.value(node.value)])
            case "arrayexpr":
                own = {x.name: (self.known(self.value(x)), self.kind(x)) for x in node.list_vars()}
                return int_arrays.expression(node, own)
            case "call":
                return self.call(node, signature)
            case "getattr":
                return self.attribute(
                    self.value(node.value), self.kind(node.value), node.attr, kind
                )
            case "static_getitem" if isinstance(owner := self.kind(node.value), types.EnumClass):
                return self.constant(owner.instance_class[node.index], kind, "")
            case "static_getitem" if isinstance(parts := self.value(node.value), tuple):
                if signature is None or not is_redefined(operator.getitem, signature.args):
                    return tuple_item(self.kind(node.value), parts, node.index)
            case "static_getitem" | "getitem" | "typed_getitem" if signature is not None:
                index = node.index if node.op == "static_getitem" else self.value(node.index)
                return self.apply(operator.getitem, signature, [self.value(node.value), index])
            case "build_tuple":
                return tuple(map(self.value, node.items))
            case "cast":
                return self.value(node.value)
            case "null" | "undef":
                return value_of(kind, iter(int, 1))
            case "getiter" | "exhaust_iter":
                return self.iterated(node)
            case "pair_first" | "pair_second":
                return self.value(node.value)[node.op == "pair_second"]
        raise NotAnOperand

    def iterated(self, node: ir.Expr) -> Any:
        source, kind = self.value(node.value), self.kind(node.value)
        if node.op == "exhaust_iter" and isinstance(source, tuple):
            return source
        if isinstance(source, View) and holds_floats(kind):
            raise NotAnOperand
        items = items_of(source, kind)
        if node.op == "getiter":
            return items
        if not items.taken():
            self.refuse("goes on with an iterator that was begun elsewhere")
        self.recorder.raise_if(items.count != node.count, Error(ValueError, ()))
        return tuple(map(items.item, range(node.count)))

    def attribute(self, owner: Any, owner_kind: types.Type, name: str, kind: types.Type) -> Any:
        if isinstance(owner_kind, types.Module):
            return self.constant(getattr(owner_kind.pymod, name), kind, name)
        if is_attribute_redefined(owner_kind, name):
            self.refuse(f"uses `{name}`, which an `@overload` defines")
        if isinstance(kind, types.BoundFunction):
            return owner
        if isinstance(kind, types.Callable) and isinstance(owner_kind, types.Callable):
            return constant(kind)
        if isinstance(owner_kind, types.EnumClass):
            return self.constant(getattr(owner_kind.instance_class, name), kind, name)
        if isinstance(owner, Opaque):
            raise NotAnOperand
        if isinstance(owner_kind, types.BaseNamedTuple) and name in owner_kind.fields:
            return owner[owner_kind.fields.index(name)]
        if isinstance(owner_kind, types.EnumMember) and name == "value":
            return owner
        if (
            isinstance(owner, View)
            and name in ("dtype", "itemsize")
            and not holds_floats(owner_kind)
        ):
            return owner.dtype if name == "dtype" else owner.array.item.size
        if isinstance(owner, Fixed | Record | Range) or (
            isinstance(owner, View) and name in _OF_VIEWS
        ):
            return getattr(owner, name)
        if hasattr(owner_kind, "constant"):
            return self.constant(getattr(owner, name), kind, name)
        self.refuse(f"uses `{name}`, which is not portable")

    def call(self, node: ir.Expr, signature: Any) -> Any:
        callee, args = self.kind(node.func), list(map(self.value, node.args))
        if isinstance(callee, types.ExceptionClass):
            return Opaque(signature.return_type)
        if isinstance(callee, types.RecursiveCall):
            self.refuse("calls a function that calls itself")
        if node.vararg:
            rest = self.value(node.vararg)
            args += (
                rest if isinstance(rest, tuple) else self.refuse(described(self.kind(node.vararg)))
            )
        if signature.pysig is not None:
            handlers = (
                (lambda n, _, x: x),
                (lambda n, _, x: self.constant(x, signature.args[n], "a default")),
                (lambda n, _, xs: tuple(xs)),
            )
            named = {name: self.value(x) for name, x in node.kws}
            args = list(fold_arguments(signature.pysig, args, named, *handlers))
        if isinstance(callee, types.Dispatcher):
            return self.call_helper(callee.dispatcher, signature, args)
        if signature.args and isinstance(
            signature.args[-1], types.StarArgTuple | types.StarArgUniTuple
        ):
            *kinds, rest = signature.args
            args, signature = (
                [*args[:-1], *args[-1]],
                signature.replace(args=(*kinds, *rest), pysig=None),
            )
        if isinstance(callee, types.BoundFunction):
            args = [self.value(node.func), *args]
            signature = signature.replace(args=(callee.this, *signature.args), pysig=None)
        if isinstance(callee, types.NamedTupleClass):
            return tuple(args)
        if isinstance(callee, types.NumberClass) and isinstance(args[0], int | Node):
            return cast(args[0], signature.return_type)
        return self.apply(callee, signature, args)

    def call_helper(self, dispatcher: Any, signature: Any, args: Sequence[Any]) -> Any:
        helper, name = self.frame.helper(dispatcher, signature.args), dispatcher.__name__
        if helper is None:
            self.refuse(f"calls `{name}`, which is compiled in a way of its own")
        kinds, function = tuple_kind(signature.args), helper.whole
        if function is None or (function.external and not can_be_assembled(kinds)):
            assert helper.obstacle
            raise NotPortable(helper.obstacle.what, helper.obstacle.line)
        given, results = cast(tuple(args), kinds), leaves(helper.result, f"{name}(...)")
        values: list[Int] = list(results)
        if is_plain(helper.result):
            results = [
                leaf(x.detail, *bounds(y)) for x, y in zip(results, function.outputs, strict=True)
            ]
            values = [x.low if x.low == x.high else x for x in results]
        result = value_of(helper.result, iter(values))
        arguments, arrays = tuple(nodes_of(kinds, given)), tuple(arrays_in((given, result)))
        self.recorder.add(Call(function, arguments, tuple(results), arrays, self.recorder.line))
        return result

    def apply(self, callee: Any, signature: Any, args: list[Any]) -> Any:
        function, kinds = getattr(callee, "typing_key", callee), signature.args
        name = _name_of(function)
        if name in ("mark_try_block", "end_try_block", "exception_check", "exception_match"):
            self.refuse("is in a `try` block")
        if is_redefined(function, kinds):
            self.refuse(f"uses `{name}` as an `@overload` or `@intrinsic` defines it")
        if args and all(isinstance(x, int | Node) for x in args):
            if (
                found := integers.apply(function, signature, args, self.frame.raises_on_zero)
            ) is not None:
                return found
        own = list(map(cast, args, kinds))
        if function is operator.setitem and isinstance(args[2], Node | int):
            own[2] = args[2]  # whose range the store tests
        whole = function in WHOLES and WHOLES[function](*kinds)
        if rule := rule_of(whole) if whole else rule_for(callee, kinds):
            return rule(kinds, list(map(self.known, own)))
        try:
            if function in (operator.getitem, operator.setitem) and isinstance(args[0], View):
                if holds_floats(kinds[0]) or holds_floats(kinds[-1]) or _has_a_bool(kinds[1]):
                    raise NotAnOperand
                return (get_item if len(own) == 2 else set_item)(*map(self.known, own))
            return builtin(function, signature, args)
        except NotAnOperand:
            for kind in (*kinds, signature.return_type):
                if foreign_part(kind) is not None:
                    self.refuse(described(kind))
            self.refuse(_ADVICE.get(name) or f"calls `{name}`, which is not portable")


_OF_VIEWS = "shape", "ndim", "size", "T", "raw", "format"
_ADVICE = {
    "argsort": 'calls `argsort` on ints without kind="stable", so Numba decides the order of ties',
    "getitem": "indexes in a way that is not portable",
    "setitem": "assigns to an element or a slice in a way that is not portable",
}


def _has_a_bool(index: types.Type) -> bool:
    return any(
        isinstance(x, types.Boolean)
        for x in (index if isinstance(index, types.BaseTuple) else [index])
    )


def _name_of(function: Any) -> str:
    name = function[-1] if isinstance(function, tuple) else function
    name = getattr(name, "__name__", None) or getattr(name, "method", None) or str(name)
    is_random = (
        "random" in str(function) or "random" in str(getattr(function, "__self__", "")).lower()
    )
    return "np.random." * is_random + name.split(".")[-1]


def _global_array(value: Any, kind: types.Array, name: str) -> View:
    raw: np.ndarray[Any, Any] = getattr(value, "_raw", value)
    address, item = Node(Op.DATA, *INT64, detail=raw), item_of(kind.dtype)
    is_contiguous = raw.flags.forc and is_integer(kind.dtype)
    array = Array(name, item, address, raw.shape, raw.strides, False, kind.dtype == types.boolean)
    array = contiguous(array, raw.shape, not raw.flags.c_contiguous) if is_contiguous else array
    return View(array, getattr(value, "_format", None), is_writable=False)
