"""Joins the operators of a whole-array expression into one call, and so into one loop.

An operator is put off until the next one only past statements that neither write nor raise.
"""

import operator
from collections import Counter
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

from numba import types
from numba.core import ir
from numba.core.ir_utils import build_definitions
from numba.core.typing import signature
from numba.extending import models, register_model

from fxjit._numba.arrays import is_view
from fxjit._numba.define import CallableConstant, Typed, delegate
from fxjit._numba.elementwise import WHOLES
from fxjit._numba.kinds import FixedArrayType, is_array
from fxjit._numba.rules import RULES, Rule, rule_of
from fxjit._ops.multiply import EXPONENTS
from fxjit._routines.indexing import get_item
from fxjit._routines.views import View
from fxjit._routines.whole import Formula, Whole

_NEVER_RAISE = {operator.add, operator.sub, operator.mul, operator.neg, slice, len}  # on ints


class Fused(CallableConstant):
    """An assignment's first two arguments are an array and an index, which make its target."""

    def __init__(self, whole: Whole) -> None:
        self.whole = whole
        super().__init__(f"fused {whole}")

    @property
    def rule(self) -> Rule:
        return _assigning(self.whole) if self.whole.use == "assign" else rule_of(self.whole)

    def typer(self, *kinds: types.Type) -> Typed:
        return self.rule.typer(*kinds)


@cache
def _assigning(whole: Whole) -> Rule:
    def assign(array: View, index: Any, *operands: Any) -> None:
        whole.record(get_item(array, index), *operands)

    return Rule(assign, lambda *kinds: True)


register_model(Fused)(models.OpaqueModel)


class _Call(NamedTuple):
    whole: Whole
    args: list[ir.Var]
    kinds: list[types.Type]  # which may be literal where the variable's is not


def fuse(state: Any) -> None:
    if any(isinstance(x, FixedArrayType) for x in state.typemap.values()):
        fuser = _Fuser(state)
        for block in state.func_ir.blocks.values():
            fuser.run(block)
        state.func_ir._definitions = build_definitions(state.func_ir.blocks)


class _Fuser:
    def __init__(self, state: Any) -> None:
        self.types, self.signatures = state.typemap, state.calltypes
        self.checks = state.pipeline.checks
        statements = (x for block in state.func_ir.blocks.values() for x in block.body)
        self.mentions = Counter(
            y.name for x in statements if not isinstance(x, ir.Del) for y in x.list_vars()
        )

    def run(self, block: ir.Block) -> None:
        calls: dict[int, _Call | None] = {}  # by position; None if a later one took it in
        waiting: dict[str, int] = {}
        for n, statement in enumerate(block.body):
            call = self.operation(statement) or self.assignment(statement, waiting)
            if call is None:
                if not self.is_harmless(statement) or any(
                    x.name in waiting for x in statement.list_vars()
                ):
                    waiting.clear()
                continue
            operands = call.args[call.whole.use != "new" :]  # a target must be there
            earlier = {x.name: waiting.pop(x.name) for x in operands if x.name in waiting}
            calls[n] = _joined(call, {name: calls[m] for name, m in earlier.items()})
            calls |= dict.fromkeys(earlier.values())
            name = statement.target.name
            if call.whole.use == "new" and statement.target.is_temp and self.mentions[name] == 2:
                waiting[name] = n
            else:
                waiting.clear()
        block.body = [
            y
            for n, x in enumerate(block.body)
            for y in (self.rewritten(x, calls[n], block.scope) if n in calls else [x])
        ]

    def called(self, statement: ir.Stmt) -> tuple[Any, list[ir.Var]] | None:
        node: Any = statement.value if isinstance(statement, ir.Assign) else None
        match getattr(node, "op", None):
            case "binop" | "inplace_binop":
                return node.fn, [node.lhs, node.rhs]
            case "unary":
                return node.fn, [node.value]
            case "call" if not (node.kws or node.vararg):
                callee = self.types[node.func.name]
                return getattr(callee, "typing_key", callee), list(node.args)
        return None

    def operation(self, statement: ir.Stmt) -> _Call | None:
        if (found := self.called(statement)) is None:
            return None
        (function, args), kinds = found, self.signatures[statement.value].args
        make = (
            getattr(function, "whole", None)
            if isinstance(function, CallableConstant)
            else WHOLES.get(function)
        )
        whole = make and make(*kinds)
        return (
            _Call(whole, args, list(kinds)) if whole and _has_fit_exponent(whole, kinds) else None
        )

    def assignment(self, statement: ir.Stmt, waiting: dict[str, int]) -> _Call | None:
        if not isinstance(statement, ir.SetItem | ir.StaticSetItem):
            return None
        index = statement.index if isinstance(statement, ir.SetItem) else statement.index_var
        args = [statement.target, index, statement.value]
        array, place, source = (self.types[x.name] for x in args)
        if not (isinstance(array, FixedArrayType) and isinstance(source, FixedArrayType)):
            return None
        place = types.unliteral(place)
        if not is_view(place) or not is_array(delegate(operator.getitem, array, place)[0]):
            return None
        if statement.target.name in waiting or statement.value.name not in waiting:
            return None
        return _Call(Whole(1, "assign"), args, [array, place, source])

    def is_harmless(self, statement: ir.Stmt) -> bool:
        if not isinstance(statement, ir.Assign) or not statement.target.is_temp:
            return False
        node = statement.value
        if not isinstance(node, ir.Expr) or node.op == "build_tuple":
            return not isinstance(node, ir.Yield)
        if node.op == "getattr":  # a jitclass may have properties
            return not isinstance(self.types[node.value.name], types.ClassInstanceType)
        if node.op in ("getitem", "static_getitem"):
            owner = self.types[node.value.name]
            return (
                (is_array(owner) and not self.checks.indices)
                or self.signatures.get(node) is None
                or _only_slices(self.signatures[node].args[1])
            )
        if (found := self.called(statement)) is None:
            return False
        function, kinds = found[0], self.signatures[node].as_function().args
        if any(map(is_array, kinds)) and function is not len:
            return False
        rules = [function.rule] if getattr(function, "rule", None) else RULES.get(function, ())
        for rule in (x for x in rules if x.accepts(*kinds)):
            return not rule.can_raise(self.checks, *kinds)
        return function in _NEVER_RAISE and all(x.is_internal or is_array(x) for x in kinds)

    def rewritten(self, statement: Any, call: _Call | None, scope: ir.Scope) -> list[ir.Stmt]:
        if call is None:
            return []
        kind, loc = Fused(call.whole), statement.loc
        callee, result = scope.make_temp(loc), statement.target
        if call.whole.use == "assign":
            result = scope.make_temp(loc)
            self.types[result.name] = types.none
        node = ir.Expr.call(callee, call.args, (), loc)
        self.types[callee.name] = kind
        self.signatures[node] = signature(kind.typer(*call.kinds)[0], *call.kinds)  # type: ignore[index]
        return [ir.Assign(ir.Const(None, loc), callee, loc), ir.Assign(node, result, loc)]


def _has_fit_exponent(whole: Whole, kinds: tuple[types.Type, ...]) -> bool:
    return whole.tree.name != "power" or getattr(kinds[1], "literal_value", 0) in EXPONENTS  # type: ignore[union-attr]


def _only_slices(index: types.Type) -> bool:
    return all(
        isinstance(x, types.SliceType)
        for x in (index if isinstance(index, types.BaseTuple) else [index])
    )


def _joined(call: _Call, earlier: dict[str, Any]) -> _Call:
    """With the calls that made some of its arguments."""
    is_assignment = call.whole.use == "assign"
    args, kinds = call.args[: 2 * is_assignment], call.kinds[: 2 * is_assignment]

    def tree_of(part: _Call, tree: Formula | int, skipped: int = 0) -> Formula | int:
        if isinstance(tree, Formula):
            return tree._replace(operands=tuple(tree_of(part, x, skipped) for x in tree.operands))
        variable, kind = part.args[tree + skipped], part.kinds[tree + skipped]
        if part is call and (maker := earlier.get(variable.name)):
            return tree_of(maker, maker.whole.tree)
        args.append(variable)
        kinds.append(kind)
        return len(args) - 1 - is_assignment

    return _Call(
        replace(call.whole, tree=tree_of(call, call.whole.tree, is_assignment)), args, kinds
    )
