"""A format in compiled code: calling it, and its attributes and methods."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numba
import numpy as np
from numba import types
from numba.core.errors import TypingError
from numba.core.imputils import impl_ret_borrowed
from numba.extending import models, register_jitable, register_model

from fxjit._ir import Word
from fxjit._kernels.operation import Call
from fxjit._kernels.table import OPERATIONS
from fxjit._numba import sums
from fxjit._numba.define import CallableConstant, Typed, constant, define_attributes, delegate
from fxjit._numba.kinds import FixedArrayType, fixed_type, tag
from fxjit._numba.recorded import Rule
from fxjit._values.format import Format
from fxjit._values.operands import NotAnOperand, apply, result_of


class FormatType(CallableConstant):
    def __init__(self, format: Format) -> None:
        self.format = format
        super().__init__(f"Format({tag(format)})")

    @property
    def constant(self) -> Format:
        return self.format

    @property
    def rule(self) -> Rule:
        return _rule(self.format, "__call__")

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
        return self.rule.typer(*kinds)


class FormatMethodType(CallableConstant):
    """`overload_method` does not serve a callable type such as a format's."""

    def __init__(self, format: Format, method: str) -> None:
        self.format = format
        self.method = method
        super().__init__(f"Format({tag(format)}).{method}")

    @property
    def rule(self) -> Rule | None:
        return _rule(self.format, self.method) if self.method in _ON_WORDS else None

    def typer(self, *kinds: types.Type) -> Typed:
        match self.method, kinds:
            case "from_raw", (types.Array() as raw,):
                return _type_from_raw(self.format, raw)
            case "zeros", (shape,):
                return self._with_format(_zeros, types.unliteral(shape))
            case "dot", (a, b):
                if not all(isinstance(x, FixedArrayType) and x.raw.ndim == 1 for x in kinds):
                    raise TypingError("dot takes two 1-D fixed-point arrays")
                return self._with_format(sums.dot, a, b)
        return self.rule.typer(*kinds) if self.rule else None

    def _with_format(self, function: Callable[..., Any], *kinds: types.Type) -> Typed:
        result, call = delegate(function, format_type(self.format), *kinds)
        return result, lambda c, b, args: call(c, b, [c.get_dummy_value(), *args])


def loaded(name: str, format: Format, n: Any) -> Any:
    """An int by one of the operations that load."""
    if not isinstance(n, int | Word):
        raise NotAnOperand
    return result_of(Call(OPERATIONS[name], format._spec, (None,)), format, n)


def _call(format: Format, x: Any) -> Any:
    if isinstance(x, str):
        return format(x)
    if isinstance(x, int | Word):
        return loaded("load_int", format, x)
    return apply(OPERATIONS["convert"], x, into=format)


_ON_WORDS: dict[str, tuple[Callable[..., Any], int]] = {
    "__call__": (_call, 1),
    "from_raw": (partial(loaded, "load_raw"), 1),
    "mul": (Format.mul, 2),
    "div": (Format.div, 2),
}


@cache
def _rule(format: Format, method: str) -> Rule:
    function, count = _ON_WORDS[method]

    def applies(*kinds: types.Type) -> bool:
        return len(kinds) == count and not any(
            isinstance(x, FixedArrayType | types.Array) for x in kinds
        )

    return Rule(partial(function, format), applies)


format_type = cache(FormatType)
register_model(FormatType)(models.OpaqueModel)
register_model(FormatMethodType)(models.OpaqueModel)


@define_attributes(FormatType)
def _type_attribute(kind: FormatType, name: str) -> Typed:
    format = kind.format
    match name:
        case "min" | "max" | "ulp" | "pi":
            return _constant_value(format, lambda: getattr(format, name))
        case "int_bits" | "frac_bits" | "rounding" | "overflow" | "dtype":
            return constant(numba.typeof(getattr(format, name)), getattr(format, name))
        case "from_raw" | "zeros" | "mul" | "div" | "dot":
            return constant(FormatMethodType(format, name), None)
    return None


@register_jitable
def _zeros(Q: Format, shape: Any) -> Any:
    return Q.from_raw(np.zeros(shape, Q.dtype))


def _constant_value(format: Format, make: Callable[[], object]) -> Typed:
    try:
        return constant(fixed_type(format), make())
    except (ValueError, OverflowError) as error:
        raise TypingError(str(error)) from None


def _type_from_raw(format: Format, kind: types.Array) -> Typed:
    if kind.dtype != fixed_type(format).raw:
        raise TypingError(
            f"raw {format} is {format.dtype}, not {kind.dtype}: write array.astype(Q.dtype)"
        )
    return FixedArrayType(format, kind), lambda c, b, args: impl_ret_borrowed(c, b, kind, args[0])
