"""An operation on values that have more fraction bits than their format. It may round, or not."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from fxjit._analysis.accuracy.memory import FRACTION_BITS, in_steps, views
from fxjit._backends.llvm.doubles import PIECE, in_doubles
from fxjit._fft.memory import natively
from fxjit._fft.signals import Transform
from fxjit._ir import Int, clip, select, wrap
from fxjit._ir.structure import either
from fxjit._ops.operation import NO_VALUE, Call
from fxjit._ops.rounding import shift_rounded
from fxjit._ops.spec import Spec

ONE = 1 << FRACTION_BITS

_NEVER_ROUND = (
    *("add", "sub", "neg", "abs", "sign", "lshift", "mod", "floordiv"),
    *("floor", "ceil", "round", "power0", "power1"),
)


def rounds(call: Call) -> bool:
    name, fracs = call.operation.name, [x or 0 for x in call.fracs]
    if name in ("convert", "mul"):
        return sum(fracs) > call.spec.frac_bits
    return name not in _NEVER_ROUND


def result(call: Call, operands: Sequence[Int], is_exact: Int) -> Int:
    """It and the operands have `FRACTION_BITS` more. It saturates or wraps as its format does."""
    spec, wholes = call.spec, [x >> FRACTION_BITS for x in operands]

    def finely() -> Sequence[Int]:
        found = (_in_floats if call.operation.is_function else _in_ints)(call, operands)
        if rounds(call):
            mode = "floor" if call.operation.name == "rshift" else spec.rounding
            whole = shift_rounded(
                found, FRACTION_BITS, "half_up" if call.operation.is_function else mode
            )
            found = select(is_exact, found, whole << FRACTION_BITS)
        return [_fitted(spec, found, may_wrap=not call.operation.is_function)]

    if not rounds(call):
        return finely()[0]
    fractions: Int = is_exact
    for x in operands:
        fractions |= x & ONE - 1
    return either(fractions == 0, lambda: [call.unobserved(*wholes)[0] << FRACTION_BITS], finely)[0]


def _fitted(spec: Spec, x: Int, may_wrap: bool) -> Int:
    if spec.overflow == "modular" and may_wrap:
        bits = spec.bits + FRACTION_BITS
        return wrap(x, bits) if spec.signed else x & (1 << bits) - 1
    return clip(x, spec.min << FRACTION_BITS, spec.max << FRACTION_BITS)


def _in_ints(call: Call, operands: Sequence[Int]) -> Int:
    spec, kinds = call.spec, zip(call.fracs, call.operation.operands, strict=True)
    fine = Spec(
        spec.bits + FRACTION_BITS,
        spec.frac_bits + FRACTION_BITS,
        "floor",
        "modular",
        spec.signed,
        True,
    )
    fracs = tuple(None if x is None or kind is NO_VALUE else x + FRACTION_BITS for x, kind in kinds)
    given = (y >> FRACTION_BITS if x is None else y for x, y in zip(fracs, operands, strict=True))
    return replace(call, spec=fine, fracs=fracs).unobserved(*given)[0]


def _in_floats(call: Call, operands: Sequence[Int]) -> Int:
    name, spec = call.operation.name, call.spec
    if name == "nearest":
        return shift_rounded(operands[0], (call.fracs[0] or 0) - spec.frac_bits, "floor")
    # As sums of int64s, from the lowest up. The last has the sign.
    count = 1 + (FRACTION_BITS + 128 if name == "root" else FRACTION_BITS + 64) // PIECE
    pieces = [
        x >> PIECE * n & 2**PIECE - 1 if n < count - 1 else wrap(x >> PIECE * n, 64)
        for x in operands
        for n in range(count)
    ]

    fracs = tuple(FRACTION_BITS + (x or 0) for x in call.fracs)
    emit = in_doubles(name, fracs, spec.frac_bits, FRACTION_BITS)
    upper, lower, fraction = natively(name, emit, 3, *pieces)
    whole = (wrap(upper, 40) << PIECE) + (lower & 2**33 - 1)
    fine: Int = (whole << FRACTION_BITS) + (fraction & 2 * ONE - 1)
    return fine


def transform(own: Transform, ending: Call) -> Callable[..., None]:
    """It takes two addresses, the length, and whether to be exact."""
    return partial(_transformed, own, ending.spec)


def _transformed(
    own: Transform, spec: Spec, source: int, out: int, length: int, is_exact: int
) -> None:
    given, made = (
        views(address, x.dtype, shape, (shape[1] * x.dtype.itemsize, x.dtype.itemsize))
        for address, x, shape in zip(
            (source, out), (own.source, spec), own.shapes(length), strict=True
        )
    )
    signal = in_steps(*given) @ np.array([1, 1j][: 2 - (own.kind == "rfft")])
    norm = "forward" if own.kind.startswith("i") else "backward"  # neither divides
    sums = getattr(np.fft, own.kind)(signal, norm=norm) * 2.0 ** own.shift(length.bit_length() - 1)
    steps = np.stack([sums.real, sums.imag], 1)[:, : made[0].shape[1]]
    steps = np.clip(
        steps if is_exact else np.floor(steps + 0.5), spec.min, np.nextafter(spec.max + 1, 0)
    )
    made[0][...] = wholes = np.floor(steps)
    made[1][...] = np.ldexp(steps - wholes, FRACTION_BITS)
