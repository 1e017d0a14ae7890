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
from fxjit._kernels.table import OPERATIONS
from fxjit._llvm.numba_values import held_as, reinterpreted
from fxjit._numba import sums
from fxjit._numba.define import (
    CallableConstant,
    Codegen,
    Typed,
    constant,
    define,
    define_attributes,
    delegate,
)
from fxjit._numba.kinds import FixedArrayType, RecordType, fixed_type, tag
from fxjit._numba.recorded import Rule, of_float_bits
from fxjit._numba.whole import Step, Whole, is_array
from fxjit._values.format import Format
from fxjit._values.loading import loaded
from fxjit._values.operands import apply
from fxjit._values.products import MODES, NOT_A_MODE
from fxjit._values.records import Record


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

    def whole(self, *kinds: types.Type) -> Whole | None:
        is_ours = len(kinds) == 1 and isinstance(kinds[0], FixedArrayType)
        return Whole(Step("convert", (0,), self.format)) if is_ours else None

    def typer(self, *kinds: types.Type) -> Typed:
        if whole := self.whole(*kinds):
            return whole.typer(*kinds)
        match kinds:
            case (types.StringLiteral() as text,):
                return _constant_value(self.format, lambda: self.format(text.literal_value))
            case (types.UnicodeType(),):
                raise TypingError("compiled code loads only literal text: load it in Python")
            case (types.Float(),):
                raise TypingError('a float is already rounded: write Q("0.5"), or Q.from_float(x)')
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

    @property
    def like(self) -> Any:
        return _KEYWORDS.get(self.method)

    def whole(self, *kinds: types.Type) -> Whole | None:
        applies = self.method in ("mul", "div") and len(kinds) == 2 and any(map(is_array, kinds))
        return Whole(Step(self.method, (0, 1), self.format)) if applies else None

    def typer(self, *kinds: types.Type) -> Typed:
        if whole := self.whole(*kinds):
            return whole.typer(*kinds)
        own = format_type(self.format)
        match self.method, kinds:
            case "from_raw", (types.Array() as raw,):
                return _type_from_raw(self.format, raw)
            case "from_float", (x, *clamp) if len(clamp) < 2:
                return _type_from_float(self.format, x, *clamp)
            case "zeros", (shape,):
                return _with_format(delegate(_zeros, own, types.unliteral(shape)))
            case "full", (shape, item):
                return _type_full(own, types.unliteral(shape), item)
            case "dot", (a, b) if not isinstance(a, RecordType):
                sums.require_factors("dot", (1,), a, b)
                return _with_format(sums.checked(sums.dot, Format.dot, own, a, b))
            case "matmul", (a, b):
                sums.require_factors("matmul", (1, 2), a, b)
                function = sums.MATMULS[held_as(a).ndim, held_as(b).ndim]
                return _with_format(sums.checked(function, Format.matmul, own, a, b))
            case "convolve", (a, b, *mode) if len(mode) < 2:
                return _type_convolve(own, a, b, *mode)
        return self.rule.typer(*kinds) if self.rule else None


_KEYWORDS = {
    "from_float": lambda x, clamp=False: None,
    "convolve": lambda a, b, mode="full": None,
    "zeros": lambda shape: None,
    "full": lambda shape, item: None,
}


def _with_format(typed: Any) -> tuple[types.Type, Codegen]:
    result, call = typed
    return result, lambda c, b, args: call(c, b, [c.get_dummy_value(), *args])


def _call(format: Format, x: Any) -> Any:
    if isinstance(x, str | Record):
        return format(x)
    if isinstance(x, int | Word):
        return loaded("load_int", format, x)
    return apply(OPERATIONS["convert"], x, into=format)


_ON_WORDS: dict[str, tuple[Callable[..., Any], int]] = {
    "__call__": (_call, 1),
    "from_raw": (partial(loaded, "load_raw"), 1),
    "mul": (Format.mul, 2),
    "div": (Format.div, 2),
    "dot": (Format.dot, 2),
    "load_float": (partial(loaded, "load_float"), 1),
    "load_float_clamping": (partial(loaded, "load_float_clamping"), 1),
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
        case "int_bits" | "frac_bits" | "rounding" | "overflow" | "signed" | "dtype":
            return constant(numba.typeof(getattr(format, name)), getattr(format, name))
        case (
            "from_raw"
            | "from_float"
            | "zeros"
            | "full"
            | "mul"
            | "div"
            | "dot"
            | "matmul"
            | "convolve"
        ):
            return constant(FormatMethodType(format, name), None)
    return None


@register_jitable
def _zeros(Q: Format, shape: Any) -> Any:
    return on_raw(Q, np.zeros(shape, Q.dtype))


@register_jitable
def _full(Q: Format, shape: Any, item: Any) -> Any:
    return on_raw(Q, np.full(shape, item.raw, Q.dtype))


def _type_full(own: FormatType, shape: types.Type, item: types.Type) -> Typed:
    if (load := own.typer(item)) is None or load[0] != fixed_type(own.format):
        raise TypingError("compiled code fills an array with one value, int or literal text")
    result, full = _with_format(delegate(_full, own, shape, load[0]))
    return result, lambda c, b, args: full(c, b, [args[0], load[1](c, b, args[1:])])


def _type_convolve(own: FormatType, a: types.Type, b: types.Type, mode: Any = None) -> Typed:
    sums.require_factors("convolve", (1,), a, b)
    name = "full" if mode is None else getattr(mode, "literal_value", None)
    if name not in MODES:
        raise TypingError(f"{NOT_A_MODE}, and in compiled code a literal")
    number = types.literal(MODES.index(name))
    result, call = _with_format(sums.checked(sums.convolve, _convolve, own, a, b, number))
    return result, lambda c, b, args: call(
        c, b, [*args[:2], c.get_constant(types.int64, MODES.index(name))]
    )


def _convolve(Q: Format, a: Any, b: Any, mode: int) -> Any:
    return Q.convolve(a, b, MODES[mode])


def _type_from_float(format: Format, x: types.Type, clamp: Any = None) -> Typed:
    if clamp is not None and not isinstance(clamp, types.BooleanLiteral):
        raise TypingError("in compiled code, clamp is a literal: write True or False")
    name = "load_float_clamping" if clamp is not None and clamp.literal_value else "load_float"
    if not isinstance(x, types.Array):
        if not isinstance(x, types.Float):
            raise TypingError(f"from_float takes floats, not {x}: write Q(x)")
        result, load = of_float_bits(_rule(format, name))(x)  # type: ignore[misc]
        return result, lambda c, b, args: load(c, b, args[:1])
    if x.dtype != types.float64:
        raise TypingError("in compiled code, from_float takes float64: write x.astype(np.float64)")
    bits = x.copy(dtype=types.int64)
    result, load = Whole(Step(name, (0,), format)).typer(bits)  # type: ignore[misc]
    return result, lambda c, b, args: load(c, b, [reinterpreted(c, b, args[0], bits)])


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
    if format._has_spare_bits:
        return _with_format(sums.checked(_in_range, Format.from_raw, format_type(format), kind))
    return _with_format(_type_on_raw(format_type(format), kind))


@register_jitable
def _in_range(Q: Format, raw: Any) -> Any:
    return on_raw(Q, raw), raw.size == 0 or Q.min.raw <= raw.min() <= raw.max() <= Q.max.raw


def on_raw(Q: Format, raw: Any) -> Any:
    return Q._array(raw)


@define(on_raw)
def _type_on_raw(own: FormatType, raw: types.Array) -> Typed:
    return FixedArrayType(own.format, raw), lambda c, b, args: impl_ret_borrowed(c, b, raw, args[1])
