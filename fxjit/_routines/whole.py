"""An expression on whole arrays, as one loop.

The loop only finds out whether some element fails. If one does, nothing has been written, and
Python runs the operators in turn to name it.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from fxjit._ir.node import Int, Node
from fxjit._ir.program import Error, Flag, Raise
from fxjit._ir.recording import active, recording
from fxjit._ops.table import OPERATIONS
from fxjit._routines import ufuncs
from fxjit._routines.elementwise import computed, overwrite, views_in
from fxjit._routines.explaining import explained
from fxjit._routines.integers import BOOL, cast
from fxjit._routines.views import View
from fxjit._values.fixed import Fixed
from fxjit._values.format import Format
from fxjit._values.loading import loaded
from fxjit._values.numpy_calls import store
from fxjit._values.operands import apply, mixed_formats

_MORE_AXES = Error(ValueError, ("the result has more axes than its target",))


class Formula(NamedTuple):
    """One operation: of the table, by name, or one of NumPy's on ints. An int among its operands is
    the position of an argument."""

    operation: Any
    operands: tuple[Formula | int, ...]
    into: Format | ufuncs.Dtypes | None = None


def evaluated(tree: Formula | int, args: Sequence[Any] | dict[int, Any]) -> Any:
    if isinstance(tree, int):
        return args[tree]
    operands = [evaluated(x, args) for x in tree.operands]
    if isinstance(tree.into, tuple):
        return ufuncs.applied(tree.operation, tree.into, *operands)
    if tree.operation.startswith("load_"):
        return loaded(tree.operation, tree.into, *operands)  # type: ignore[arg-type]
    return apply(OPERATIONS[tree.operation], *operands, into=tree.into)


@dataclass(frozen=True)
class Whole:
    """It makes a new array; or its first argument is a target, as for `+=` or `[...] =`."""

    tree: Formula | int
    use: Literal["new", "update", "assign"] = "new"

    def __call__(self, *args: Any) -> None:
        """In Python, and for no more than its error."""
        result = evaluated(self.tree, args)
        if self.use == "update":
            store(args[0].copy(), result)
        elif self.use == "assign":
            args[0].copy()[...] = result

    def record(self, *args: Any) -> View:
        read = {n: args[n] for n in _positions(self.tree)}
        if any(not x.ndim for x in views_in(args)):
            raise TypeError("an array without dimensions is no operand here: write a[()]")
        checks = active().checks
        with recording() as trial:
            trial.checks = checks
            items = {n: x.value(x.load()) if isinstance(x, View) else x for n, x in read.items()}
            format = getattr(evaluated(self.tree, items), "format", None)

        own = getattr(self.tree, "into", None)
        dtype = args[0].dtype if self.use != "new" else own[-1] if isinstance(own, tuple) else BOOL

        def element(*items: Any) -> Int:
            value: Fixed | Node = evaluated(self.tree, dict(zip(read, items, strict=True)))
            return value._raw if isinstance(value, Fixed) else cast(value, dtype)

        operands, faults = list(read.values()), {type(x) for x in trial.body}
        if active().stands_alone and faults & {Raise, Flag} and (last := self._last_step(args)):
            return last
        with explained(self, *args) as ask:
            if self.use == "new":
                result = computed(element, operands, format or dtype, _is_in_f_order(operands))
            else:
                _require_target(result := args[0], format)
                has_more_axes = any(x.ndim > result.ndim for x in views_in(operands))
                active().raise_if(self.use == "update" and has_more_axes, _MORE_AXES)
                overwrite(result, element, operands, Raise in faults)
            if faults & {Raise, Flag} and any(x is not result for x in views_in(args)[1:]):
                ask(result.size == 0)  # a part of the expression may have elements even so
        return result

    def _last_step(self, args: Sequence[Any]) -> View | None:
        """With no Python to name the error, the operators must really run in turn."""
        if isinstance(self.tree, int) or all(isinstance(x, int) for x in self.tree.operands):
            return None
        given, places = list(args), []
        for x in self.tree.operands:
            if isinstance(x, Formula):
                has_arrays = views_in([args[n] for n in _positions(x)])
                given.append(Whole(x).record(*args) if has_arrays else evaluated(x, args))
            places.append(x if isinstance(x, int) else len(given) - 1)
        return Whole(self.tree._replace(operands=tuple(places)), self.use).record(*given)


def _is_in_f_order(operands: Sequence[Any]) -> bool:
    """As NumPy's result would be. fxjit's own are always in C order."""
    return all(x.is_in_f_order and not x.format for x in views_in(operands))


def _positions(tree: Formula | int) -> list[int]:
    return [tree] if isinstance(tree, int) else [n for x in tree.operands for n in _positions(x)]


def _require_target(target: View, format: Format | None) -> None:
    if (target.format is None) != (format is None):
        raise TypeError("plain and fixed-point arrays cannot hold each other's results")
    if target.format and format and target.format is not format:
        raise TypeError(mixed_formats(target.format, format))
    target.require_writable()
