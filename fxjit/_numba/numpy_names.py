"""An array's methods in compiled code, and NumPy's functions.

One rule serves arrays of values and plain ones. Numba is taught it for the first kind only, and
`fx.jit` takes it for both.
"""

import operator
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
from numba import types
from numba.extending import overload_method, register_jitable

from fxjit._ir.node import Int, Node
from fxjit._numba.define import Typed, define, delegate, method
from fxjit._numba.kinds import FixedArrayType, format_of, is_array, is_or_holds_ours
from fxjit._numba.rules import RULES, Rule, holds_floats, on_nodes, takes
from fxjit._routines import indexing, making, reductions, solving, sorting, sums
from fxjit._routines.elementwise import views_in
from fxjit._routines.views import View
from fxjit._routines.whole import Formula, Whole
from fxjit._values.fixed import Fixed
from fxjit._values.operands import NotAnOperand, common_format

Routine = Callable[..., Any]


def _sum(a: View, axis: Any = None) -> Any:
    return (sums.exact_sum if a.format else reductions.int_sum)(a, axis)


def _cumsum(a: View) -> View:
    return (sums.exact_cumsum if a.format else reductions.int_cumsum)(a)


def _contains(a: View, item: Any) -> Int:
    if not isinstance(item, int | Node | Fixed):
        raise NotAnOperand
    return reductions.has(a, lambda raw: a.value(raw) == item)


def _of_a_row(extreme: Routine, a: View) -> Any:
    if a.ndim != 1:
        raise NotAnOperand
    return extreme(a)


def _where(condition: Any, *choices: Any, dtypes: making.Dtypes) -> Any:
    if not choices and isinstance(condition, View):
        return indexing.nonzero(condition)
    return making.where(condition, *choices, dtypes=dtypes)


def _elementwise(name: str, a: Any, b: Any) -> View:
    return Whole(Formula(name, (0, 1))).record(a, b)


def _diff(a: View) -> View:
    return _elementwise("sub", a.part(..., slice(1, None)), a.part(..., slice(-1)))


def _outer(a: Any, b: Any) -> View:
    if not isinstance(b, View):
        raise NotAnOperand
    return _elementwise("mul", making.ravel(a).part(..., None), making.ravel(b))


def _divmod(a: Any, b: Any) -> tuple[View, View]:
    return _elementwise("floordiv", a, b), _elementwise("mod", a, b)


def _format_in(*arrays: Any) -> Any:
    return common_format([x.format for x in views_in(arrays)])


def _matmul(a: Any, b: Any) -> Any:
    return sums.matmul(_format_in(a, b), a, b)


def _convolve(a: Any, v: Any, mode: Any = "full") -> View:
    return sums.convolve(_format_in(a, v), a, v, mode)


def _correlate(a: Any, v: Any, mode: Any = "valid") -> View:
    return sums.convolve(_format_in(a, v), a, v, mode, correlates=True)


def _solve(a: Any, b: Any) -> View:
    return solving.solve(_format_in(a, b), a, b)


# A routine, the method that it is, and the functions. Its first argument is an array.
_Rows = list[tuple[Routine, str | None, tuple[Any, ...]]]
_OF_BOTH: _Rows = [
    (making.copy, "copy", ()),
    (making.copy_in_order, None, (np.copy,)),
    (making.ravel, "ravel", (np.ravel,)),
    (making.reshape, "reshape", (np.reshape,)),
    (lambda a: a.T, "transpose", (np.transpose,)),
    (making.fill, "fill", ()),
    (making.astype, "astype", ()),
    (making.zeros_like, None, (np.zeros_like, np.empty_like)),
    (making.ones_like, None, (np.ones_like,)),
    (making.full_like, None, (np.full_like,)),
    (_sum, "sum", (np.sum,)),
    (_cumsum, "cumsum", (np.cumsum,)),
    (reductions.least, "min", (np.min, np.amin)),
    (reductions.greatest, "max", (np.max, np.amax)),
    (partial(_of_a_row, reductions.least), None, (min,)),
    (partial(_of_a_row, reductions.greatest), None, (max,)),
    (reductions.argmin, "argmin", (np.argmin,)),
    (reductions.argmax, "argmax", (np.argmax,)),
    (reductions.count_nonzero, None, (np.count_nonzero,)),
    (indexing.nonzero, None, (np.nonzero,)),
    (_contains, None, (operator.contains,)),
    (sorting.sort, "sort", ()),
    (sorting.sorted_copy, None, (np.sort,)),
    (sorting.argsort, "argsort", (np.argsort,)),
    (sorting.searchsorted, "searchsorted", (np.searchsorted,)),
    (lambda a: a.shape, None, (np.shape,)),
    (lambda a: a.size, None, (np.size,)),
    (lambda a: int(a.ndim), None, (np.ndim,)),
]
_OF_VALUES: _Rows = [
    (sums.mean, "mean", (np.mean,)),
    (sums.norm, None, (np.linalg.norm,)),
    (_diff, None, (np.diff,)),
    (_outer, None, (np.outer,)),
    (solving.diag, None, (np.diag,)),
    (solving.inverse, None, (np.linalg.inv,)),
]
_OF_INTS: _Rows = [
    (reductions.any_of, "any", (np.any,)),
    (reductions.all_of, "all", (np.all,)),
    (indexing.flatnonzero, None, (np.flatnonzero,)),
]

METHODS: dict[str, Rule] = {}
FUNCTIONS: dict[Any, Rule] = {}


def _rule(routine: Routine, takes_kinds: Callable[..., bool]) -> Rule:
    def applies(*kinds: types.Type) -> bool:
        return (
            takes(routine, len(kinds)) and takes_kinds(*kinds) and not any(map(holds_floats, kinds))
        )

    return Rule(routine, applies, None, routine in (making.full, making.arange, _where))


def _add(rule: Rule, *functions: Any) -> None:
    def typer(*kinds: types.Type) -> Typed:
        return rule.typer(*kinds) if any(map(is_or_holds_ours, kinds)) else None

    for function in functions:
        FUNCTIONS[function] = rule
        RULES.setdefault(function, []).append(rule)
        define(function, rule.run)(typer)


def _are_plain(*kinds: types.Type) -> bool:
    return not any(map(is_or_holds_ours, kinds))


def _has_array_of_ours(*kinds: types.Type) -> bool:
    return any(map(format_of, kinds)) and any(map(is_array, kinds))


for _rows, _classes in (
    (_OF_BOTH, (FixedArrayType, types.Array)),
    (_OF_VALUES, FixedArrayType),
    (_OF_INTS, types.Array),
):
    for _routine, _name, _functions in _rows:
        _own = _rule(_routine, partial(lambda classes, a, *_: isinstance(a, classes), _classes))
        METHODS |= {_name: _own} if _name else {}
        _add(_own, *_functions)
_MAKERS: dict[Routine, tuple[Any, ...]] = {
    making.zeros: (np.zeros, np.empty),
    making.ones: (np.ones,),
    making.full: (np.full,),
    making.arange: (np.arange,),
    _where: (np.where,),
}
for _routine, _functions in _MAKERS.items():
    for _function in _functions:
        FUNCTIONS[_function] = _own = _rule(_routine, _are_plain)
        RULES.setdefault(_function, []).append(_own)
_add(_rule(making.concatenate, lambda *kinds: True), np.concatenate)
_add(_rule(_matmul, _has_array_of_ours), operator.matmul, np.matmul, np.dot)
_add(_rule(_convolve, _has_array_of_ours), np.convolve)
_add(_rule(_correlate, _has_array_of_ours), np.correlate)
_add(_rule(_solve, _has_array_of_ours), np.linalg.solve)
_add(_rule(_divmod, _has_array_of_ours), divmod)


def method_of(kind: types.Type, name: str) -> Typed:
    is_there = name in METHODS and not (format_of(kind) and name in ("any", "all"))
    return _method(name)(kind) if is_there else None


@cache
def _method(name: str) -> Callable[[types.Type], Typed]:
    rule = METHODS[name]

    def typer(a: types.Type, *kinds: types.Type) -> Typed:
        if name == "reshape" and isinstance(a, FixedArrayType) and a.raw.layout != "C":
            result, call = delegate(_reshaped, a, shape := types.Tuple(map(types.unliteral, kinds)))
            return result, lambda c, b, args: call(
                c, b, [args[0], c.make_tuple(b, shape, args[1:])]
            )
        return rule.typer(a, *kinds)

    RULES.setdefault(rule.run, []).append(rule)
    return method(rule.run, typer)


@on_nodes
def _on(format: Any, raw: View) -> View:
    return View(raw.array, format, raw.is_writable)


@register_jitable
def _reshaped(a: Any, shape: Any) -> Any:
    """Numba can do that to some arrays that are not in C order."""
    return _on(a.format, a.raw.reshape(*shape))


@overload_method(FixedArrayType, "to_float", strict=False)
def _to_float(a: FixedArrayType) -> Callable[..., Any]:
    return lambda a: a.raw * 0.5**a.format.frac_bits
