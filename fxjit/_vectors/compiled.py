"""Teaches Numba Vec2 and Vec3, of values or of lanes."""

import inspect
import operator
from collections.abc import Callable
from functools import cache
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.errors import TypingError
from numba.core.imputils import lower_constant
from numba.core.typing.templates import infer_global
from numba.extending import (
    NativeValue,
    box,
    lower_builtin,
    lower_cast,
    models,
    overload,
    overload_method,
    register_jitable,
    register_model,
    unbox,
)

from fxjit._jit.boxing import box_around
from fxjit._jit.calls import format_of, type_call
from fxjit._jit.kinds import FixedArrayType, LanesType, VectorType, fixed_type
from fxjit._ops import table
from fxjit._ops.define import (
    CallableConstant,
    Context,
    Typed,
    constant,
    define,
    define_attributes,
    delegate,
)
from fxjit._values.operands import NO_VALUE
from fxjit._vectors.classes import Vec2, Vec3, Vector

__all__ = ["CLASSES", "Vec2", "Vec3"]

CLASSES: dict[int, Any] = {2: Vec2, 3: Vec3}

_vector_type = cache(VectorType)
Vector._numba_type_ = property(lambda v: _vector_type(fixed_type(v.x.format), v._size))  # type: ignore[attr-defined]


class _ClassType(CallableConstant):
    """The type of `Vec2` or `Vec3` itself, or of its `at`."""

    def __init__(self, size: int, is_at: bool = False) -> None:
        self.size, self.is_at = size, is_at
        super().__init__(f"Vec{size}{'.at' * is_at}")

    def typer(self, *kinds: types.Type) -> Typed:
        return _type_at(self.size, *kinds) if self.is_at else _type_new(self.size, *kinds)


register_model(_ClassType)(models.OpaqueModel)
for _size, _class in CLASSES.items():
    infer_global(_class, _ClassType(_size))


@define_attributes(_ClassType)
def _type_class_attribute(kind: _ClassType, name: str) -> Typed:
    return constant(_ClassType(kind.size, is_at=True), None) if name == "at" else None


def _type_new(size: int, *kinds: types.Type) -> Typed:
    values = sorted(filter(format_of, kinds), key=lambda kind: not isinstance(kind, LanesType))
    if not values:
        raise TypingError(NO_VALUE)
    model, loads = kinds.index(values[0]), [type_call(table.BESIDE, [values[0], x]) for x in kinds]
    if len(kinds) != size or None in loads:
        return None

    def codegen(context: Context, builder: ir.IRBuilder, args: list[ir.Value]) -> ir.Value:
        pairs = zip(filter(None, loads), args, strict=True)
        return cgutils.pack_array(
            builder, [load[1](context, builder, [args[model], x]) for load, x in pairs]
        )

    return VectorType(next(filter(None, loads))[0], size), codegen


def _type_at(size: int, *kinds: types.Type) -> Typed:
    match kinds:
        case FixedArrayType(raw=types.Array(ndim=2)) as array, types.Integer() as index:
            return delegate(_row2 if size == 2 else _row3, array, types.unliteral(index))
    raise TypingError(f"Vec{size}.at takes a 2-D fixed-point array and an int")


@register_jitable(forceinline=True)
def _row2(array: Any, i: int) -> Vec2:
    if array.shape[1] != 2:
        raise ValueError("Vec2.at takes an array of shape (n, 2)")
    return Vec2(array[i, 0], array[i, 1])


@register_jitable(forceinline=True)
def _row3(array: Any, i: int) -> Vec3:
    if array.shape[1] != 3:
        raise ValueError("Vec3.at takes an array of shape (n, 3)")
    return Vec3(array[i, 0], array[i, 1], array[i, 2])


@define_attributes(VectorType)
def _type_attribute(kind: VectorType, name: str) -> Typed:
    if name not in ("x", "y", "z")[: kind.size]:
        return None
    return kind.element, lambda c, builder, args: builder.extract_value(args[0], "xyz".index(name))


def _source(name: str, *kinds: types.Type) -> Callable[..., Any] | None:
    """The Python method, if it takes these arguments."""
    if not isinstance(kinds[0], VectorType):
        return None
    method = getattr(CLASSES[kinds[0].size], name, None)
    sizes = [kind.size if isinstance(kind, VectorType) else None for kind in kinds[1:]]
    # A method is wrapped just if its argument must be a vector too.
    if sizes and sizes != [kinds[0].size if hasattr(method, "__wrapped__") else None]:
        return None
    return method and inspect.unwrap(method)


def _teach(register: Callable[..., Any], name: str, arity: int) -> None:
    # Numba wants an overload's parameters named as its implementation's are.
    if arity == 1:
        register(lambda self: _source(name, self))
    elif name == "rotated":
        register(lambda self, a: _source(name, self, a))
    else:
        register(lambda self, other: _source(name, self, other))


_OPTIONS = {"strict": False, "prefer_literal": True, "jit_options": {"forceinline": True}}

for _name in "add", "sub", "mul", "truediv":
    for _prefix in "", "i":
        _teach(overload(getattr(operator, _prefix + _name), **_OPTIONS), f"__{_name}__", 2)
_teach(overload(operator.neg, **_OPTIONS), "__neg__", 1)
for _name, _arity in {"dot": 2, "cross": 2, "rotated": 2, "length": 1, "normalized": 1}.items():
    _teach(overload_method(VectorType, _name, strict=False, prefer_literal=True), _name, _arity)


@overload(operator.mul, **_OPTIONS)
@overload(operator.imul, **_OPTIONS)
def _scaled_from_the_left(factor: types.Type, vector: types.Type) -> Callable[..., Any] | None:
    takes = isinstance(vector, VectorType) and not isinstance(factor, VectorType)
    return (lambda factor, vector: vector * factor) if takes else None


def _parts(vector: Vector) -> Any:
    """Compiled only: the components, as a tuple."""


@define(_parts)
def _type_parts(vector: VectorType) -> Typed:
    return vector.parts, lambda context, builder, args: args[0]


@register_jitable(forceinline=True)
def _set_row(array: Any, i: int, vector: Any) -> None:
    if array.shape[1] != len(_parts(vector)):
        raise ValueError("the array's rows and the vector differ in length")
    for n, part in enumerate(_parts(vector)):
        array[i, n] = part


@define(operator.setitem)
def _type_set_row(array: types.Type, index: types.Type, vector: types.Type) -> Typed:
    match array, index, vector:
        case FixedArrayType(raw=types.Array(ndim=2)), types.Integer(), VectorType():
            return delegate(_set_row, array, types.unliteral(index), vector)
    return None


def _are_alike(a: types.Type, b: types.Type) -> bool:
    return isinstance(a, VectorType) and isinstance(b, VectorType) and a.size == b.size


@overload(operator.eq, strict=False)
def _equal(a: types.Type, b: types.Type) -> Callable[..., bool] | None:
    return (lambda a, b: _parts(a) == _parts(b)) if _are_alike(a, b) else None


@overload(operator.ne, strict=False)
def _unequal(a: types.Type, b: types.Type) -> Callable[..., bool] | None:
    return (lambda a, b: _parts(a) != _parts(b)) if _are_alike(a, b) else None


@lower_builtin("getiter", VectorType)
def _getiter(context: Context, builder: ir.IRBuilder, call: Any, args: Any) -> ir.Value:
    return context.get_function("getiter", call.replace(args=(call.args[0].parts,)))(builder, args)


@lower_cast(VectorType, VectorType)
def _cast(context: Context, builder: ir.IRBuilder, old: Any, new: Any, value: ir.Value) -> ir.Value:
    return context.cast(builder, value, old.parts, new.parts)


@lower_constant(VectorType)
def _constant(context: Context, builder: ir.IRBuilder, kind: Any, vector: Vector) -> ir.Value:
    return context.get_constant_generic(builder, kind.parts, vector._parts)


@unbox(VectorType)
def _unbox(kind: VectorType, vector: ir.Value, c: Any) -> NativeValue:
    parts = c.pyapi.object_getattr_string(vector, "_parts")
    native = c.unbox(kind.parts, parts)
    c.pyapi.decref(parts)
    return native


@box(VectorType)
def _box(kind: VectorType, value: ir.Value, c: Any) -> ir.Value:
    return box_around(c, c.box(kind.parts, value), CLASSES[kind.size], "_around")
