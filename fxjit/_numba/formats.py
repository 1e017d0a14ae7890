"""A format in compiled code: calling it, and its attributes and methods."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any, get_args

import numba
from numba import types
from numba.extending import models, register_model

from fxjit._backends.llvm.numba_values import reinterpreted
from fxjit._fft.signals import Kind
from fxjit._ir import Node
from fxjit._ir.program import Error
from fxjit._ir.recording import active
from fxjit._numba.define import (
    CallableConstant,
    Refusal,
    Typed,
    constant,
    define_attributes,
)
from fxjit._numba.kinds import FixedArrayType, fixed_type, is_array, tag
from fxjit._numba.rules import Rule, holds_floats, of_float_bits, rule_of, takes
from fxjit._ops.table import OPERATIONS
from fxjit._routines import solving, sums, transforms
from fxjit._routines.elementwise import views_in
from fxjit._routines.explaining import explained
from fxjit._routines.making import filled, shape_of
from fxjit._routines.reductions import has
from fxjit._routines.views import View, new_array
from fxjit._routines.whole import Formula, Whole
from fxjit._values.fixed import Fixed
from fxjit._values.format import Format
from fxjit._values.loading import loaded
from fxjit._values.operands import FLOAT_ADVICE, NotAnOperand, apply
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
        return Whole(Formula("convert", (0,), self.format)) if is_ours else None

    def typer(self, *kinds: types.Type) -> Typed:
        match kinds:
            case (types.StringLiteral() as text,):
                return _constant_value(self.format, lambda: self.format(text.literal_value))
            case (types.UnicodeType(),):
                raise Refusal("compiled code loads only literal text: load it in Python")
            case (types.Float(),):
                raise Refusal('a float is already rounded: write Q("0.5"), or Q.from_float(x)')
        return self.rule.typer(*kinds)


class FormatMethodType(CallableConstant):
    """`overload_method` does not serve a callable type such as a format's."""

    def __init__(self, format: Format, method: str) -> None:
        self.format = format
        self.method = method
        super().__init__(f"Format({tag(format)}).{method}")

    @property
    def rule(self) -> Rule | None:
        return _rule(self.format, self.method) if self.method in _METHODS else None

    @property
    def like(self) -> Any:
        return _KEYWORDS.get(self.method)

    def whole(self, *kinds: types.Type) -> Whole | None:
        applies = self.method in ("mul", "div") and len(kinds) == 2 and any(map(is_array, kinds))
        return Whole(Formula(self.method, (0, 1), self.format)) if applies else None

    def typer(self, *kinds: types.Type) -> Typed:
        if self.rule:
            return self.rule.typer(*kinds)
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


def _call(Q: Format, x: Any) -> Any:
    if isinstance(x, View):
        if not x.format:
            raise NotAnOperand
        return Whole(Formula("convert", (0,), Q)).record(x)
    if isinstance(x, str | Record):
        return Q(x)
    if isinstance(x, int | Node):
        return loaded("load_int", Q, x)
    return apply(OPERATIONS["convert"], x, into=Q)


def _across(name: str, Q: Format, a: Any, b: Any) -> Any:
    if views_in((a, b)):
        return Whole(Formula(name, (0, 1), Q)).record(a, b)
    return getattr(Q, name)(a, b)


def _from_raw(Q: Format, raw: Any) -> Any:
    if not isinstance(raw, View):
        return loaded("load_raw", Q, raw)
    if raw.format:
        raise NotAnOperand
    if Q._has_spare_bits:
        with explained(Q.from_raw, raw):
            misfits = has(raw, lambda x: (x < Q.min.raw) | (x > Q.max.raw))
            active().raise_if(misfits, Error(OverflowError, (f"a raw value does not fit {Q}",)))
    return replace(raw, format=Q)


def _zeros(Q: Format, shape: Any) -> View:
    return new_array(shape_of(shape), Q, is_zeroed=True)


def _full(Q: Format, shape: Any, item: Any) -> View:
    if not isinstance(item, str | int | Node | Fixed | float):
        raise TypeError("compiled code fills an array with one value, int or literal text")
    value = _call(Q, item)
    return filled(new_array(shape_of(shape), Q), value)


_METHODS: dict[str, Callable[..., Any]] = {
    "__call__": _call,
    "from_raw": _from_raw,
    "zeros": _zeros,
    "empty": _zeros,
    "full": _full,
    "mul": partial(_across, "mul"),
    "div": partial(_across, "div"),
    "dot": lambda Q, a, b: Q.dot(a, b) if isinstance(a, Record) else sums.dot(Q, a, b),
    "cross": lambda Q, a, b: Q.cross(a, b),
    "matmul": sums.matmul,
    "convolve": sums.convolve,
    "eye": solving.eye,
    "solve": solving.solve,
    "cis": transforms.cis,
    **{kind: partial(transforms.transform, kind) for kind in get_args(Kind)},
}


@cache
def _rule(format: Format, method: str) -> Rule:
    def applies(*kinds: types.Type) -> bool:
        match method, kinds:
            case "from_raw", (types.Array() as raw,) if raw.dtype != fixed_type(format).raw:
                advice = "write array.astype(Q.dtype)"
                raise Refusal(f"raw {format} is {format.dtype}, not {raw.dtype}: {advice}")
        if any(map(holds_floats, kinds)):
            raise Refusal(FLOAT_ADVICE)
        return takes(run, len(kinds))

    return Rule(run := partial(_METHODS[method], format), applies)


@cache
def _loading(format: Format, operation: str) -> Rule:
    return Rule(partial(loaded, operation, format), lambda bits: True)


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
    return name == "from_float" or (name in _METHODS and name != "__call__")


def _type_from_float(format: Format, x: types.Type, clamp: Any = None) -> Typed:
    if clamp is not None and not isinstance(clamp, types.BooleanLiteral):
        raise Refusal("in compiled code, clamp is a literal: write True or False")
    name = "load_float_clamping" if clamp is not None and clamp.literal_value else "load_float"
    if isinstance(getattr(x, "dtype", x), types.Complex):
        raise Refusal("compiled code loads the parts: write Q.from_float(z.real), and z.imag alike")
    if not isinstance(x, types.Array):
        if not isinstance(x, types.Float):
            raise Refusal(f"from_float takes floats, not {x}: write Q(x)")
        result, load = of_float_bits(_loading(format, name))(x)  # type: ignore[misc]
        return result, lambda c, b, args: load(c, b, args[:1])
    if x.dtype != types.float64:
        raise Refusal("in compiled code, from_float takes float64: write x.astype(np.float64)")
    bits = x.copy(dtype=types.int64)
    result, load = rule_of(Whole(Formula(name, (0,), format))).typer(bits)  # type: ignore[misc]
    return result, lambda c, b, args: load(c, b, [reinterpreted(c, b, args[0], bits)])


def _constant_value(format: Format, make: Callable[[], object]) -> Typed:
    try:
        return constant(fixed_type(format), make())
    except (ValueError, OverflowError) as error:
        raise Refusal(str(error)) from None
