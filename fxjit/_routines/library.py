"""Which routine each of fxjit's and NumPy's names means in compiled code.

`fx.jit` reads these tables, and so does the extension of Numba. Their functions take and give the
values of `types.py`.
"""

import inspect
import operator
from collections.abc import Callable
from dataclasses import replace
from functools import partial, wraps
from typing import Any, get_args

import numpy as np

from fxjit._fft.signals import Kind
from fxjit._ir.node import Int, Node
from fxjit._ir.program import Error
from fxjit._ir.recording import active
from fxjit._ops.table import OPERATIONS
from fxjit._routines import (
    generators,
    indexing,
    making,
    reductions,
    solving,
    sorting,
    sums,
    transforms,
)
from fxjit._routines.elementwise import views_in
from fxjit._routines.explaining import explained
from fxjit._routines.integers import BOOL, INT64, UINT64, Integer, integer, truth
from fxjit._routines.lists import Buffer
from fxjit._routines.operations import Expression, forced, operate, places_in
from fxjit._routines.types import bare
from fxjit._routines.views import View, new_array
from fxjit._values.complex_numbers import Complex
from fxjit._values.fixed import Fixed
from fxjit._values.format import Format
from fxjit._values.loading import loaded
from fxjit._values.operands import NotAnOperand, apply, common_format
from fxjit._values.records import Record
from fxjit._values.rng import Rng

Routine = Callable[..., Any]


def typed(routine: Routine, gives: Callable[[Any], np.dtype[Any]] | None = None) -> Routine:
    """For one on bare nodes. An int that it gives is Python's, or else NumPy's, whose dtype
    `gives` finds from the first argument."""

    def with_type(x: Any, first: Any) -> Any:
        if type(x) is tuple:
            return tuple(with_type(y, first) for y in x)
        if not isinstance(x, int | Node):
            return x
        return Integer(x + 0, gives(first), "numpy") if gives else integer(x + 0)

    @wraps(routine)
    def run(*args: Any, **named: Any) -> Any:
        args, named = bare(args), {name: bare(x) for name, x in named.items()}
        try:
            first = next(
                iter(inspect.signature(routine).bind(*args, **named).arguments.values()), None
            )
        except TypeError as error:
            raise NotAnOperand(str(error)) from None
        return with_type(routine(*args, **named), first)

    return run


attribute = typed(lambda x, name: getattr(x, name))


def item(view: View, index: Any) -> Any:
    found = indexing.get_item(view, _index(index))
    return Integer(found, view.dtype, "numpy") if isinstance(found, int | Node) else found


def is_part(view: View, index: Any) -> bool:
    """Whether what it picks is a view."""
    indices = bare(index if isinstance(index, tuple) else (index,))
    return not views_in(indices) and not view.is_element(indices)


def known_item(view: View, i: Int) -> Any:
    """As a loop over the array gets it."""
    if view.ndim > 1:
        return view.get(i)
    return view.value(view.load(i)) if view.format else Integer(view.load(i), view.dtype, "numpy")


def set_item(view: View, index: Any, source: Any) -> None:
    index, source = _index(index), source if isinstance(source, Expression) else bare(source)
    if isinstance(source, Expression):
        if (
            source.is_on_arrays
            and is_part(view, index)
            and bool(view.format) == bool(source.format)
        ):
            source.into(view if index is ... else indexing.get_item(view, index))
            return
        source = forced(source)
    if isinstance(source, Buffer):
        source = making.of_items(source, view)
    if isinstance(source, Record) and isinstance(index, int | Node) and view.format:
        common_format([view.format, source._format])
        view.require_writable()
        if view.ndim == 1 + len(source._shape) or len(source._shape) > 1:
            for place, part in zip(
                places_in(type(source), view.shape[1:]), source._parts, strict=True
            ):
                view.set((index, *place), part)
            return
    indexing.set_item(view, index, source)


def _index(index: Any) -> Any:
    for x in index if isinstance(index, tuple) else (index,):
        if getattr(bare(x), "format", None):
            raise TypeError("a fixed-point value is no index: write int(x)")
        if (own := integer(x)) and own.dtype == BOOL:
            raise NotAnOperand("NumPy takes a bool for a mask: write int(x)")
    return bare(index)


def record_at(record: type[Record], array: Any, i: Any) -> Record:
    is_fit = isinstance(array, View) and array.format and array.ndim == 1 + len(record._shape)
    if not (is_fit and isinstance(i, int | Node)):
        dimensions = 1 + len(record._shape)
        raise TypeError(f"{record.__name__}.at takes a {dimensions}-D fixed-point array and an int")
    places = places_in(record, array.shape[1:], Error(ValueError, (record._wants_array(),)))
    return record._of([array.get(i, *place) for place in places])


def raw_of(x: Fixed) -> Integer:
    return Integer(x._raw, UINT64 if x._format._spec.max >= 2**63 else INT64)


def contains(a: View, item: Any) -> Integer:
    if not isinstance(item := bare(item), int | Node | Fixed):
        raise NotAnOperand
    return truth(reductions.has(a, lambda raw: a.value(raw) == item))


def _sum(a: View, axis: Any = None) -> Any:
    return (sums.exact_sum if a.format else reductions.int_sum)(a, axis)


def _cumsum(a: View) -> View:
    return (sums.exact_cumsum if a.format else reductions.int_cumsum)(a)


def _diff(a: View) -> Any:
    return forced(operate(np.subtract, a.part(..., slice(1, None)), a.part(..., slice(-1))))


def _outer(a: View, b: Any) -> Any:
    if not isinstance(b, View):
        raise NotAnOperand
    return forced(operate(np.multiply, making.ravel(a).part(..., None), making.ravel(b)))


def _norm(x: Any, ord: Any = None, axis: Any = None) -> Any:
    if isinstance(x, View) and x.format:
        return sums.norm(x, ord, axis)
    if not hasattr(x, "length") or ord is not None or axis is not None:
        raise NotAnOperand
    return x.length()


def _full(shape: Any, fill_value: Any, dtype: Any = None) -> View:
    if (own := integer(fill_value)) is None:
        raise NotAnOperand
    return making.full(bare(shape), own.node, own.dtype if dtype is None else dtype)


def _array(object: Any, dtype: Any = None) -> View:
    def dtypes(x: Any) -> list[np.dtype[Any]]:
        if isinstance(x, tuple):
            return [y for part in x for y in dtypes(part)]
        if isinstance(x, Buffer):
            return dtypes(x.example)
        if getattr(bare(x), "format", None) or isinstance(x, Record):
            raise TypeError("NumPy would take raw values for numbers: write Q.array(...)")
        if (own := x if isinstance(x, View) else integer(x)) is None:
            raise NotAnOperand
        return [own.dtype]

    found = dtypes(object)
    dtype = np.result_type(*found or [np.dtype(float)]) if dtype is None else np.dtype(dtype)
    return making.of_items(bare(object), dtype)


def _of_an_array(routine: Routine, is_fit: Callable[[View], object], gives: Any = None) -> Routine:
    @wraps(routine)
    def run(*args: Any, **named: Any) -> Any:
        if not (args and isinstance(args[0], View) and is_fit(args[0])):
            raise NotAnOperand
        return routine(*args, **named)

    return typed(run, gives)


def _in_common(routine: Routine, **more: Any) -> Routine:
    """For a method of a format, which is then that of the arrays."""

    def run(a: Any, b: Any, *args: Any, **named: Any) -> Any:
        if not any(formats := [x.format for x in views_in((a, b))]):
            raise NotAnOperand
        return routine(common_format(formats), a, b, *args, **named, **more)

    return run


def _convolve(a: Any, v: Any, mode: Any = "full") -> Any:
    return _in_common(sums.convolve)(a, v, mode)


def _correlate(a: Any, v: Any, mode: Any = "valid") -> Any:
    return _in_common(sums.convolve, correlates=True)(a, v, mode)


_both = partial(_of_an_array, is_fit=lambda a: True)
_values = partial(_of_an_array, is_fit=lambda a: a.format)
_ints = partial(_of_an_array, is_fit=lambda a: not a.format)
_item = operator.attrgetter("dtype")

# Each is a method of an array, and a function of NumPy's.
METHODS: dict[str, Routine] = {
    "ravel": _both(making.ravel),
    "reshape": _both(making.reshape),
    "transpose": _both(lambda a: a.T),
    "sum": _both(_sum, gives=lambda a: UINT64 if a.dtype.kind == "u" else INT64),
    "cumsum": _both(_cumsum),
    "mean": _values(sums.mean),
    "min": _both(reductions.least, gives=_item),
    "max": _both(reductions.greatest, gives=_item),
    "argmin": _both(reductions.argmin, gives=lambda a: INT64),
    "argmax": _both(reductions.argmax, gives=lambda a: INT64),
    "any": _ints(reductions.any_of, gives=lambda a: BOOL),
    "all": _ints(reductions.all_of, gives=lambda a: BOOL),
    "nonzero": _both(indexing.nonzero),
    "argsort": _both(sorting.argsort),
    "searchsorted": _both(sorting.searchsorted, gives=lambda a: INT64),
}
FUNCTIONS: dict[Any, Routine] = {getattr(np, name): x for name, x in METHODS.items()} | {
    np.amin: METHODS["min"],
    np.amax: METHODS["max"],
    np.copy: _both(making.copy_in_order),
    np.sort: _both(sorting.sorted_copy),
    np.zeros_like: _both(making.zeros_like),
    np.empty_like: _both(making.zeros_like),
    np.ones_like: _both(making.ones_like),
    np.full_like: _both(making.full_like),
    np.count_nonzero: _both(reductions.count_nonzero),
    np.flatnonzero: _ints(indexing.flatnonzero),
    np.shape: _both(lambda a: a.shape),
    np.size: _both(lambda a: a.size),
    np.ndim: _both(lambda a: a.ndim),
    np.diff: _values(_diff),
    np.outer: _values(_outer),
    np.diag: _values(solving.diag),
    np.linalg.inv: _values(solving.inverse),
    np.linalg.norm: typed(_norm),
    np.linalg.solve: typed(_in_common(solving.solve)),
    **dict.fromkeys([operator.matmul, np.matmul, np.dot], typed(_in_common(sums.matmul))),
    np.convolve: typed(_convolve),
    np.correlate: typed(_correlate),
    np.concatenate: typed(making.concatenate),
    np.zeros: typed(making.zeros),
    np.empty: typed(making.zeros),
    np.ones: typed(making.ones),
    np.arange: typed(making.arange),
    np.full: _full,
    np.array: _array,
    Rng: typed(generators.new_generator),
}
METHODS |= {
    "copy": _both(making.copy),
    "fill": _both(making.fill),
    "astype": _both(making.astype),
    "sort": _both(sorting.sort),
}
RNG_METHODS = {
    x.__name__: typed(x)
    for x in (generators.next_u32, generators.below, generators.uniform, generators.copy)
}


def convert(Q: Format, x: Any) -> Any:
    """`Q(x)`. For an array it gives an `Expression`."""
    if (
        isinstance(x := bare(x), Expression | View)
        and x.format
        and getattr(x, "is_on_arrays", True)
    ):
        return Expression.of("convert", [x], Q, Q, Q.dtype)
    if isinstance(x := forced(x), int | Node):
        return loaded("load_int", Q, x)
    if isinstance(x, View):
        raise NotAnOperand("write Q.array(a) for an array of ints")
    return apply(OPERATIONS["convert"], x, into=Q) if isinstance(x, Fixed) else Q(x)


def _across(function: Any, Q: Format, a: Any, b: Any) -> Any:
    if isinstance(a, Complex) or isinstance(b, Complex):
        return (Q.mul if function is operator.mul else Q.div)(*bare((forced(a), forced(b))))
    return operate(function, a, b, into=Q)


def _from_raw(Q: Format, n: Any) -> Any:
    if not isinstance(n, View):
        return loaded("load_raw", Q, n)
    if n.format or n.dtype != Q.dtype:
        raise TypeError(
            f"raw {Q} is {Q.dtype}, not {n.format or n.dtype}: write array.astype(Q.dtype)"
        )
    if Q._has_spare_bits:
        with explained(Q.from_raw, n):
            misfits = reductions.has(n, lambda x: (x < Q.min.raw) | (x > Q.max.raw))
            active().raise_if(misfits, Error(OverflowError, (f"a raw value does not fit {Q}",)))
    return replace(n, format=Q)


def _zeros(Q: Format, shape: Any) -> View:
    return new_array(making.shape_of(shape), Q, is_zeroed=True)


def _values_of(Q: Format, items: Any) -> View:
    def loaded_part(x: Any) -> Any:
        return x if isinstance(x, View) and not x.format else forced(convert(Q, x))

    return making.of_items(items, Q, loaded_part)


def _full_of(Q: Format, shape: Any, item: Any) -> View:
    source = (
        _values_of(Q, item)
        if isinstance(item, tuple | Buffer | View | Record)
        else convert(Q, item)
    )
    return making.filled(new_array(making.shape_of(shape), Q), source)


def _dot(Q: Format, a: Any, b: Any) -> Any:
    return Q.dot(a, b) if isinstance(a, Record) else sums.dot(Q, a, b)


# Each takes the format first.
FORMAT_METHODS: dict[str, Routine] = {
    "mul": partial(_across, operator.mul),
    "div": partial(_across, operator.truediv),
    "from_raw": typed(_from_raw),
    "zeros": typed(_zeros),
    "empty": typed(_zeros),
    "full": typed(_full_of),
    "array": typed(_values_of),
    "dot": typed(_dot),
    "cross": typed(Format.cross),
    "matmul": typed(sums.matmul),
    "convolve": typed(sums.convolve),
    "eye": typed(solving.eye),
    "solve": typed(solving.solve),
    "cis": typed(transforms.cis),
    **{kind: typed(partial(transforms.transform, kind)) for kind in get_args(Kind)},
}
