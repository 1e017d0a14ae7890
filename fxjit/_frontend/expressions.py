"""Expressions, each by the method that is named after its class in `ast`."""

import ast
import builtins
import inspect
import operator
from collections import ChainMap
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from fxjit._frontend.calls import Calls, takes_expressions
from fxjit._frontend.context import Frame, Path
from fxjit._frontend.flow import UNSET, Unsure
from fxjit._frontend.helpers import Evaluated, signature_of
from fxjit._frontend.objects import Definition, Mapping, parts_in
from fxjit._frontend.refusals import OWN_FAULTS, REPORT_IT, Refusal, nearest, own_fault
from fxjit._frontend.scopes import ITERABLE
from fxjit._frontend.text import Deferred, concatenated, formatted, is_constant, outline
from fxjit._ir.function import Part, is_owner
from fxjit._ir.program import Error, Load
from fxjit._routines.integers import truth
from fxjit._routines.lists import Known
from fxjit._routines.operations import Expression, forced
from fxjit._routines.types import HasNoType, Mismatch, type_of
from fxjit._routines.views import UNNAMED, View

_NAMES = [
    "Add",
    "add",
    "Sub",
    "sub",
    "Mult",
    "mul",
    "Div",
    "truediv",
    "FloorDiv",
    "floordiv",
    "Mod",
    "mod",
    "Pow",
    "pow",
    "LShift",
    "lshift",
    "RShift",
    "rshift",
    "BitAnd",
    "and_",
    "BitOr",
    "or_",
    "BitXor",
    "xor",
    "MatMult",
    "matmul",
    "USub",
    "neg",
    "UAdd",
    "pos",
    "Invert",
    "invert",
    "Eq",
    "eq",
    "NotEq",
    "ne",
    "Lt",
    "lt",
    "LtE",
    "le",
    "Gt",
    "gt",
    "GtE",
    "ge",
]
OPERATORS = {
    getattr(ast, x): getattr(operator, y) for x, y in zip(_NAMES[::2], _NAMES[1::2], strict=True)
}
ROUTINE_ERRORS = TypeError, ValueError, ArithmeticError, Mismatch, HasNoType

_MOST_LITERAL_BITS = 1024
_OTHERS = {
    ast.Set: ("uses a set", "Use a tuple, or an array of bools."),
    ast.SetComp: ("uses a set", "Use a list, or an array of bools."),
    ast.DictComp: ("uses a dict that is made at run time", "Use an array, or a global dict."),
    ast.Try: ("is in a `try` block", "Test for the error with `if` before it can happen."),
    ast.With: ("uses `with`", "Put it around the call, in Python."),
    ast.Import: ("imports", "Import at the top of the file."),
    ast.ImportFrom: ("imports", "Import at the top of the file."),
    ast.ClassDef: ("defines a class", "Define it outside the function."),
}


def _literal(node: Any) -> Any:
    """The exact value of arithmetic on literal ints, such as 2**64 - 1; or else None."""
    if isinstance(node, ast.Constant):
        return node.value if type(node.value) is int else None
    if isinstance(node, ast.UnaryOp | ast.BinOp) and type(node.op) in OPERATORS:
        parts = [node.operand] if isinstance(node, ast.UnaryOp) else [node.right, node.left]
        values: list[int] = []
        for part in parts:
            if (value := _literal(part)) is None:
                return None
            values.insert(0, value)
        if not (
            isinstance(node.op, ast.Pow | ast.LShift)
            and max(map(abs, values[1:])) > _MOST_LITERAL_BITS
        ):
            with suppress(ArithmeticError, ValueError, TypeError):
                result = OPERATORS[type(node.op)](*values)
                return (
                    result
                    if type(result) is int and result.bit_length() <= _MOST_LITERAL_BITS
                    else None
                )
    return None


class Expressions(Calls):
    def evaluate(self, node: Any) -> Any:
        return forced(self.visit(node))

    def visit(self, node: Any) -> Any:
        """Runs a statement, or gives the value of an expression, which may be an `Expression`."""
        outer = self.frame.node
        self.at(node)
        try:
            result = getattr(self, f"_{type(node).__name__}", self._unknown)(node)
            if type(result) is Expression and not (self.is_holding or result.is_on_arrays):
                result = forced(result)
        except ROUTINE_ERRORS as error:
            self.refuse_for(error)
        except OWN_FAULTS as error:
            raise Refusal(own_fault(error), REPORT_IT, self.places(), is_final=True) from error
        self.at(outer)
        return result

    def _unknown(self, node: Any) -> None:
        self.refuse(*_OTHERS.get(type(node), ("uses syntax that is not portable",)))

    def in_turn(self, steps: Sequence[Callable[[], Any]]) -> list[Any]:
        """An operation on arrays is put off, so that the next can join it in one loop, only past
        steps that neither write nor raise."""
        values: list[Any] = []
        for step in steps:
            if Expression not in map(type, values):
                values.append(step())
                continue
            recorder, roll_back, was_holding = self.recorder, self.checkpoint(), self.is_holding
            blocks, body = len(recorder.blocks), len(recorder.body)
            try:
                self.is_holding, value = True, UNSET
                [value] = self.within(self.leave(), lambda: [step()]) or [UNSET]  # noqa: B023
            finally:
                self.is_holding = was_holding
            is_harmless = len(recorder.blocks) == blocks and all(
                isinstance(x, Load | Part) for x in recorder.body[body:]
            )
            if value is UNSET or not is_harmless:
                roll_back()
                values, value = list(map(forced, values)), step()
            values.append(value)
        return values

    def operands(self, *nodes: Any) -> list[Any]:
        return self.in_turn([partial(self.visit, x) for x in nodes])

    def test(self, node: Any) -> tuple[list[Path], list[Path]]:
        """The paths on which it is true, and those on which it is false."""
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            return self.test(node.operand)[::-1]
        if not isinstance(node, ast.BoolOp):
            value, outer = self.evaluate(node), self.frame.node
            self.at(node)
            ways = self.fork(self.truth(value))
            self.at(outer)
            return ways
        is_or, undecided, decided = isinstance(node.op, ast.Or), self.leave(), list[Path]()
        for value in node.values:
            ways = self.tested(undecided, value)
            undecided, decided = ways[is_or], decided + ways[not is_or]
        return (decided, undecided) if is_or else (undecided, decided)

    def tested(
        self, paths: Sequence[Path], node: Any, live: int | None = None
    ) -> tuple[list[Path], list[Path]]:
        return self.within(paths, partial(self.test, node), live) or ([], [])

    def _holder(self, name: str) -> Frame | None:
        frame: Frame | None = self.frame
        while frame and name not in frame.scope.bits:
            frame = None if name in frame.scope.globals else frame.definition.parent
        return frame

    def _Name(self, node: ast.Name) -> Any:
        name, function = node.id, self.frame.definition.function
        if holder := self._holder(name):
            value = self.state.get((holder, name), UNSET)
            kind = UnboundLocalError if holder is self.frame else NameError
            unset = Error(kind, (f"`{name}` is used before it has a value",))
            if value is UNSET and holder is not self.frame:
                self.refuse(f"uses `{name}` where it may have no value", "Pass it as an argument.")
            if value is UNSET:
                self.fail(kind, *unset.args)
            if type(value) is Unsure:
                value = self.required(value, unset)
            return self.narrowed(self.readable(value, f"`{name}`"))
        cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
        scopes = function.__globals__, vars(builtins)
        if name in cells and name not in self.frame.scope.globals:
            with suppress(ValueError):  # if it is empty
                return self.frozen_value(cells[name], name, lambda: cells[name].cell_contents)
        else:
            with suppress(KeyError):
                return self.frozen_value(scopes[0], name, lambda: ChainMap(*scopes)[name])
        known = [
            x for names in (self.frame.scope.bits, *scopes) for x in names if isinstance(x, str)
        ]
        self.reject(f"name '{name}' is not defined", nearest(name, known))

    def bind(self, name: str, value: Any) -> None:
        if (holder := self._holder(name)) is None:
            self.refuse(
                f"assigns to `{name}`, which is outside compiled code and so is frozen",
                "Return the new value, or keep it in an array that is an argument.",
            )
        self.require_portable(
            *parts_in(value) if type(value) is tuple and len(value) < 9 else [value]
        )
        if isinstance(value, Deferred) and any(map(is_owner, type_of(value).leaves(""))):
            self.refuse("keeps text that shows an array", "Print it or raise it at once.")
        if isinstance(value, View) and value.array.name == UNNAMED:
            value.array.name = name
        self.name(value, name)
        self.state[holder, name] = value

    def _Constant(self, node: ast.Constant) -> Any:
        return node.value

    def _NamedExpr(self, node: ast.NamedExpr) -> Any:
        self.bind(node.target.id, value := self.evaluate(node.value))
        return value

    def _items(self, nodes: Sequence[Any]) -> list[Any]:
        each = (
            self.unpacked(self.evaluate(x.value))
            if isinstance(x, ast.Starred)
            else [self.evaluate(x)]
            for x in nodes
        )
        return [x for items in each for x in items]

    def _Tuple(self, node: ast.Tuple) -> Any:
        return tuple(self._items(node.elts))

    def _List(self, node: ast.List) -> Any:
        self.require_portable(*(items := self._items(node.elts)))
        return self.new_list(Known(items))

    def _Dict(self, node: ast.Dict) -> Any:
        items = {}
        for key, value in zip(node.keys, node.values, strict=True):
            if key is None or not is_constant(own := self.evaluate(key)):
                self.refuse(*_OTHERS[ast.DictComp])
            items[outline(own)] = self.evaluate(value)
        return Mapping(items) if items else self.refuse("uses a dict that changes", "Use an array.")

    def _Slice(self, node: ast.Slice) -> Any:
        return self.call(
            slice, [x and self.evaluate(x) for x in (node.lower, node.upper, node.step)]
        )

    def _Attribute(self, node: ast.Attribute) -> Any:
        return self.attribute(self.evaluate(node.value), node.attr)

    def _Subscript(self, node: ast.Subscript) -> Any:
        return self.item(self.evaluate(node.value), self.evaluate(node.slice))

    def _UnaryOp(self, node: ast.UnaryOp) -> Any:
        if isinstance(node.op, ast.Not):
            return truth(self.truth(self.evaluate(node.operand)) ^ 1)
        exact = _literal(node)
        return (
            self.unary(OPERATORS[type(node.op)], self.visit(node.operand))
            if exact is None
            else exact
        )

    def _BinOp(self, node: ast.BinOp) -> Any:
        exact = _literal(node)
        return (
            self.binary(OPERATORS[type(node.op)], *self.operands(node.left, node.right))
            if exact is None
            else exact
        )

    def _BoolOp(self, node: ast.BoolOp, start: int = 0) -> Any:
        value = self.evaluate(node.values[start])
        if start == len(node.values) - 1:
            return value
        sides = partial(self._BoolOp, node, start + 1), lambda: self.narrowed(value)
        return self.choose(self.truth(value), *sides[:: 1 if isinstance(node.op, ast.And) else -1])

    def _IfExp(self, node: ast.IfExp) -> Any:
        return self.either(
            self.test(node.test), [partial(self.evaluate, x) for x in (node.body, node.orelse)]
        )

    def _Compare(self, node: ast.Compare) -> Any:
        def rest(left: Any, n: int) -> Any:
            right = self.evaluate(node.comparators[n])
            result = forced(self._comparison(node.ops[n], left, right))
            if n == len(node.ops) - 1:
                return result
            return self.choose(self.truth(result), partial(rest, right, n + 1), lambda: result)

        if len(node.ops) == 1 and type(node.ops[0]) in OPERATORS:
            return self._comparison(node.ops[0], *self.operands(node.left, *node.comparators))
        return rest(self.evaluate(node.left), 0)

    def _comparison(self, op: ast.cmpop, a: Any, b: Any) -> Any:
        if type(op) in OPERATORS:
            return self.binary(OPERATORS[type(op)], a, b)
        holds = self.is_same(a, b) if isinstance(op, ast.Is | ast.IsNot) else self.contains(b, a)
        return truth(holds ^ isinstance(op, ast.IsNot | ast.NotIn))

    def _Call(self, node: ast.Call) -> Any:
        callee, keywords = self.evaluate(node.func), {}
        if (
            takes_expressions(callee)
            and not node.keywords
            and ast.Starred not in map(type, node.args)
        ):
            return self.call(callee, self.operands(*node.args))
        args = self._items(node.args)
        for keyword in node.keywords:
            value = self.evaluate(keyword.value)
            if keyword.arg is None and not isinstance(value, Mapping):
                self.refuse_to("takes keywords from", value)
            for name, x in [(keyword.arg, value)] if keyword.arg else value.items.items():
                if name in keywords:
                    self.reject(f"the keyword `{name}` is given twice")
                keywords[name] = x
        return self.call(callee, args, keywords)

    def closure(self, node: Any) -> Definition:
        signature, outer = inspect.Signature(), self.frame.definition
        if isinstance(node, ast.FunctionDef | ast.Lambda):
            defaults = [Evaluated(self.evaluate(x)) for x in node.args.defaults]
            pairs = zip(node.args.kwonlyargs, node.args.kw_defaults, strict=True)
            signature = signature_of(
                node.args, defaults, {x.arg: Evaluated(self.evaluate(y)) for x, y in pairs if y}
            )
        return Definition(
            outer.scope.inner[node], outer.function, signature, self.frame, outer.raises_on_zero
        )

    _Lambda = closure

    def _GeneratorExp(self, node: Any) -> Any:
        items = self.begun(self.iterator(self.evaluate(node.generators[0].iter)))
        return self.expanded(self.closure(node), {ITERABLE: items})

    def _ListComp(self, node: ast.ListComp) -> Any:
        return self.call(list, [self._GeneratorExp(node)])

    def _Yield(self, node: ast.Yield) -> None:
        frame = self.frame
        if frame.consumer is None:
            self.refuse("yields", "Return a list, or write a generator expression.")
        frame.consumer(self.evaluate(node.value))

    _YieldFrom = _Yield

    def _JoinedStr(self, node: ast.JoinedStr) -> Any:
        text = self.deferred(concatenated, list(map(self.evaluate, node.values)), {})
        return text.result() if is_constant(text) else text

    def _FormattedValue(self, node: ast.FormattedValue) -> Any:
        value = self.evaluate(node.value)
        return self.deferred(
            formatted,
            [value, node.conversion, self.evaluate(node.format_spec) if node.format_spec else ""],
            {},
        )
