"""A format in compiled code: calling it, and its attributes and methods."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, get_args

import numba
from numba import types
from numba.extending import models, register_model

from fxjit._fft.signals import Kind
from fxjit._numba.define import CallableConstant, Refusal, Typed, constant, define_attributes
from fxjit._numba.kinds import fixed_type, tag
from fxjit._numba.native_values import reinterpreted
from fxjit._numba.rules import Rule, always, of_float_bits
from fxjit._routines import library
from fxjit._routines.views import View
from fxjit._routines.whole import Formula, Whole
from fxjit._values.format import Format
from fxjit._values.loading import loaded
from fxjit._values.operands import FLOAT_ADVICE


class FormatType(CallableConstant):
    def __init__(self, format: Format) -> None:
        self.format = format
        super().__init__(f"Format({tag(format)})")

    @property
    def constant(self) -> Format:
        return self.format

    def typer(self, *kinds: types.Type) -> Typed:
        match kinds:
            case (types.StringLiteral() as text,):
                return _constant_value(self.format, lambda: self.format(text.literal_value))
            case (types.UnicodeType(),):
                raise Refusal("compiled code loads only literal text: load it in Python")
            case (types.Float(),):
                raise Refusal('a float is already rounded: write Q("0.5"), or Q.from_float(x)')
        return _rule(self.format, "").typer(*kinds) if len(kinds) == 1 else None


class FormatMethodType(CallableConstant):
    """`overload_method` does not serve a callable type such as a format's."""

    def __init__(self, format: Format, method: str) -> None:
        self.format = format
        self.method = method
        super().__init__(f"Format({tag(format)}).{method}")

    @property
    def constant(self) -> Any:
        return getattr(self.format, self.method)

    @property
    def like(self) -> Any:
        return _KEYWORDS.get(self.method)

    def typer(self, *kinds: types.Type) -> Typed:
        if self.method != "from_float":
            if any(isinstance(getattr(x, "dtype", x), types.Float | types.Complex) for x in kinds):
                raise Refusal(FLOAT_ADVICE)
            return _rule(self.format, self.method).typer(*kinds)
        return _type_from_float(self.format, *kinds) if len(kinds) in (1, 2) else None


_KEYWORDS = {
    "from_float": lambda x, clamp=False: None,
    "convolve": lambda a, b, mode="full": None,
    "zeros": lambda shape: None,
    "empty": lambda shape: None,
    "full": lambda shape, item: None,
    "eye": lambda n: None,
    "solve": lambda a, b: None,
    "cis": lambda turns: None,
    **dict.fromkeys(get_args(Kind), lambda a, norm="backward": None),
}


@cache
def _rule(format: Format, method: str) -> Rule:
    return Rule(partial(library.FORMAT_METHODS.get(method, library.convert), format), always)


@cache
def loading(format: Format, operation: str) -> Rule:
    def load(x: Any) -> Any:
        is_array = isinstance(x, View)
        return (
            Whole(Formula(operation, (0,), format)).record(x)
            if is_array
            else loaded(operation, format, x)
        )

    return Rule(library.typed(load), always)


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
    return constant(FormatMethodType(format, name), None) if is_method(name) else None


def is_method(name: str) -> bool:
    return name == "from_float" or name in library.FORMAT_METHODS


def _type_from_float(format: Format, x: types.Type, clamp: Any = None) -> Typed:
    if clamp is not None and not isinstance(clamp, types.BooleanLiteral):
        raise Refusal("in compiled code, clamp is a literal: write True or False")
    name = "load_float_clamping" if clamp is not None and clamp.literal_value else "load_float"
    if isinstance(getattr(x, "dtype", x), types.Complex):
        raise Refusal("compiled code loads the parts: write Q.from_float(z.real), and z.imag alike")
    if not isinstance(x, types.Array):
        if not isinstance(x, types.Float):
            raise Refusal(f"from_float takes floats, not {x}: write Q(x)")
        result, load = of_float_bits(loading(format, name))(x)  # type: ignore[misc]
        return result, lambda c, b, args: load(c, b, args[:1])
    if x.dtype != types.float64:
        raise Refusal("in compiled code, from_float takes float64: write x.astype(np.float64)")
    bits = x.copy(dtype=types.int64)
    result, load = loading(format, name).typer(bits)  # type: ignore[misc]
    return result, lambda c, b, args: load(c, b, [reinterpreted(c, b, args[0], bits)])


def _constant_value(format: Format, make: Callable[[], object]) -> Typed:
    try:
        return constant(fixed_type(format), make())
    except (ValueError, OverflowError) as error:
        raise Refusal(str(error)) from None
