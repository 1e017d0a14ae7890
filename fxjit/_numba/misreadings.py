"""Python that Numba would give another meaning. Where that is not mended, it is refused."""

import dis
import operator
from collections.abc import Iterator
from types import CodeType
from typing import Any

from numba import types
from numba.core import ir
from numba.core.analysis import compute_cfg_from_blocks
from numba.core.ir_utils import build_definitions, get_definition, guard
from numba.extending import register_jitable

from fxjit._ir.program import Line
from fxjit._numba.errors import wrong_at

_ADVICE = "This function is not portable, so Numba compiles it. "
_OF_TUPLES = {
    **{
        getattr(operator, x): f"__{x}__"
        for x in ("lt", "le", "gt", "ge", "eq", "ne", "add", "contains")
    },
    **{operator.iadd: "__add__", len: "__len__", bool: "__bool__", operator.not_: "__bool__"},
    **dict.fromkeys(("getitem", "static_getitem"), "__getitem__"),
    **dict.fromkeys(("getiter", "exhaust_iter"), "__iter__"),
}


def _refuse(line: Line, what: str, advice: str) -> None:
    raise wrong_at(line, f"Numba is wrong about {what}", _ADVICE + advice)


def _line(statement: Any) -> Line:
    return Line(statement.loc.filename, statement.loc.line)


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    yield from (y for x in code.co_consts if isinstance(x, CodeType) for y in _codes(x))


def check_function(function: Any) -> None:
    code = function.__code__
    if code.co_kwonlyargcount and (function.__defaults__ or function.__kwdefaults__):
        line = Line(code.co_filename, code.co_firstlineno)
        _refuse(
            line, "defaults beside keyword-only parameters", "Take the `*` out of its parameters."
        )
    for inner in _codes(code):
        for step in dis.get_instructions(inner):
            if step.opname == "STORE_DEREF" and step.argval in inner.co_freevars and step.positions:
                line = Line(code.co_filename, step.positions.lineno or inner.co_firstlineno)
                _refuse(line, "`nonlocal`", "Return the new value instead.")


def _expressions(function: ir.FunctionIR) -> Iterator[ir.Expr]:
    return (x for block in function.blocks.values() for x in block.find_exprs())


def check_inner_calls(function: ir.FunctionIR) -> None:
    for call in (x for x in _expressions(function) if x.op == "call" and x.kws):
        if getattr(guard(get_definition, function, call.func), "op", None) == "make_function":
            _refuse(
                _line(call), "keywords for an inner function", "Pass the arguments by position."
            )


def _users(kind: Any, name: str) -> bool:
    owner = getattr(kind, "instance_class", object)
    method = getattr(owner, name, None) if issubclass(owner, tuple) else None
    return hasattr(method, "__code__") and "_tuple_new" not in method.__globals__  # type: ignore[union-attr]


def check_typed(function: ir.FunctionIR, kinds: Any) -> None:
    for x in _expressions(function):
        callee = kinds[x.func.name] if x.op == "call" else None
        key = getattr(callee, "typing_key", None) or x._kws.get("fn", x.op)
        operands = (
            [callee]
            if isinstance(callee, types.NamedTupleClass)
            else [kinds[y.name] for y in x.list_vars()]
        )
        name = (
            "__new__"
            if isinstance(callee, types.NamedTupleClass)
            else _OF_TUPLES.get(key, _OF_TUPLES.get(x.op))
        )
        if name and any(_users(y, name) for y in operands):
            _refuse(
                _line(x), f"a NamedTuple's own `{name}`", "Move this line into a portable helper."
            )
    for block in function.blocks.values():
        for store in block.find_insts((ir.SetItem, ir.StaticSetItem)):
            made = guard(get_definition, function, store.target)
            method: Any = (
                guard(get_definition, function, made.func)
                if getattr(made, "op", None) == "call"
                else None
            )
            if getattr(method, "op", None) == "getattr" and method.attr == "ravel":
                source = kinds[(made.args or [method.value])[0].name]
                if isinstance(source, types.Array) and source.layout == "A":
                    _refuse(_line(store), "whether `ravel` copies", "Index the array itself.")


@register_jitable
def _require_set(is_set: bool) -> None:
    if not is_set:
        raise UnboundLocalError("a local variable is used before it has a value")


def guard_names(function: ir.FunctionIR) -> None:
    """Numba reads zeros from a name that has no value. Each that may have none gets a flag."""
    blocks, graph = function.blocks, compute_cfg_from_blocks(function.blocks)
    stored = {
        n: {
            x.target.name
            for x in block.find_insts(ir.Assign)
            if not x.target.is_temp and getattr(x.value, "op", None) != "undef"
        }
        for n, block in blocks.items()
    }
    unset = {n: set[str]() for n in blocks} | {min(blocks): set().union(*stored.values())}
    pending = [min(blocks)]
    while pending:
        label = pending.pop()
        for target, _ in graph.successors(label):
            if new := unset[label] - stored[label] - unset[target]:
                unset[target] |= new
                pending.append(target)
    doubts: dict[int, set[str]] = {}  # by the id of a statement
    for label, block in blocks.items():
        for x in block.body:
            is_assignment = isinstance(x, ir.Assign)
            used = (
                x.list_vars()
                if not is_assignment
                else x.value.list_vars()
                if isinstance(x.value, ir.Expr)
                else [x.value] * isinstance(x.value, ir.Var)
            )
            doubts[id(x)] = {y.name for y in used} & unset[label]
            unset[label] -= {x.target.name} & stored[label] if is_assignment else set()
    flagged = set().union(*doubts.values())
    for label, block in blocks.items():
        block.body = list(_guarded(block, doubts, flagged, label == min(blocks)))
    function._definitions = build_definitions(blocks)


def _guarded(
    block: ir.Block, doubts: dict[int, set[str]], flagged: set[str], is_first: bool
) -> Iterator[Any]:
    def flag(name: str) -> ir.Var:
        return block.scope.get_or_define(f"{name}$is_set", block.loc)

    def assigned(value: Any, target: Any = None) -> Any:
        return ir.Assign(value, target or block.scope.make_temp(value.loc), value.loc)

    yield from (assigned(ir.Const(False, block.loc), flag(x)) for x in sorted(flagged) if is_first)
    for x in block.body:
        for name in sorted(doubts[id(x)]):
            yield (check := assigned(ir.Global("require_set", _require_set, x.loc)))
            yield assigned(ir.Expr.call(check.target, [flag(name)], (), x.loc))
        yield x
        if isinstance(x, ir.Assign) and x.target.name in flagged:
            yield assigned(
                ir.Const(getattr(x.value, "op", None) != "undef", x.loc), flag(x.target.name)
            )
