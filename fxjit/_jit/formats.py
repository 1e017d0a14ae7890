"""A format in compiled code: calling it, and its attributes and methods."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core.errors import TypingError
from numba.core.imputils import impl_ret_borrowed
from numba.extending import box, models, register_jitable, register_model

from fxjit._jit import reductions
from fxjit._jit.calls import INTEGERS, element, format_of, type_call
from fxjit._jit.kinds import FixedArrayType, fixed_type, tag
from fxjit._ops import table
from fxjit._ops.define import CallableConstant, Typed, constant, define_attributes, delegate
from fxjit._values.format import Format
from fxjit._values.operands import NO_VALUE


class FormatType(CallableConstant):
    """Pickled in users' caches like the types in `kinds`, so it too keeps its name and module."""

    def __init__(self, format: Format) -> None:
        self.format = format
        super().__init__(f"Format({tag(format)})")

    def typer(self, *kinds: types.Type) -> Typed:
        match kinds:
            case (types.StringLiteral() as text,):
                return _constant_value(self.format, lambda: self.format(text.literal_value))
            case (types.UnicodeType(),):
                raise TypingError("compiled code loads only literal text: load it in Python")
            case (types.Float(),):
                raise TypingError(
                    'a float is already rounded: write Q("0.5"), or Q.from_float in Python'
                )
            case (kind,) if isinstance(element(kind), INTEGERS):
                return type_call(table.LOAD_INT, kinds, self.format)
        return type_call(table.CONVERT, kinds, self.format)


class _MethodType(CallableConstant):
    """`overload_method` does not serve a callable type such as a format's."""

    def __init__(self, format: Format, method: str) -> None:
        self.format = format
        self.method = method
        super().__init__(f"Format({tag(format)}).{method}")

    def typer(self, *kinds: types.Type) -> Typed:
        match self.method, kinds:
            case "from_raw", (raw,):
                return _type_from_raw(self.format, raw)
            case "zeros", (shape,):
                return self._with_format(_zeros, types.unliteral(shape))
            case "dot", (a, b):
                if not all(isinstance(x, FixedArrayType) and x.raw.ndim == 1 for x in kinds):
                    raise TypingError("dot takes two 1-D fixed-point arrays")
                return self._with_format(reductions.dot, a, b)
            case "mul" | "div", _:
                if not any(map(format_of, kinds)):
                    raise TypingError(NO_VALUE)
                return type_call(
                    table.MUL if self.method == "mul" else table.DIV, kinds, self.format
                )
        return None

    def _with_format(self, function: Callable[..., Any], *kinds: types.Type) -> Typed:
        result, call = delegate(function, format_type(self.format), *kinds)
        return result, lambda c, b, args: call(c, b, [c.get_dummy_value(), *args])


format_type = cache(FormatType)
Format._numba_type_ = property(format_type)  # type: ignore[attr-defined]
register_model(FormatType)(models.OpaqueModel)
register_model(_MethodType)(models.OpaqueModel)


@box(FormatType)
def _box(kind: FormatType, value: ir.Value, c: Any) -> ir.Value:
    return c.pyapi.unserialize(c.pyapi.serialize_object(kind.format))


@define_attributes(FormatType)
def _type_attribute(kind: FormatType, name: str) -> Typed:
    format = kind.format
    match name:
        case "min" | "max" | "ulp" | "pi":
            return _constant_value(format, lambda: getattr(format, name))
        case "int_bits" | "frac_bits" | "rounding" | "overflow" | "dtype":
            return constant(numba.typeof(getattr(format, name)), getattr(format, name))
        case "from_raw" | "zeros" | "mul" | "div" | "dot":
            return constant(_MethodType(format, name), None)
    return None


@register_jitable
def _zeros(Q: Format, shape: Any) -> Any:
    return Q.from_raw(np.zeros(shape, Q.dtype))


def _constant_value(format: Format, make: Callable[[], object]) -> Typed:
    try:
        return constant(fixed_type(format), make())
    except (ValueError, OverflowError) as error:
        raise TypingError(str(error)) from None


def _type_from_raw(format: Format, kind: types.Type) -> Typed:
    if not isinstance(kind, types.Array):
        return type_call(table.LOAD_RAW, [kind], format)
    if kind.dtype != fixed_type(format).raw:
        raise TypingError(
            f"raw {format} is {format.dtype}, not {kind.dtype}: write array.astype(Q.dtype)"
        )
    return FixedArrayType(format, kind), lambda c, b, args: impl_ret_borrowed(c, b, kind, args[0])
