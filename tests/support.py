"""Formats, edge-seeking strategies and the bridge to the oracle."""

import linecache
import math
import operator

import numpy as np
from hypothesis import strategies as st

import fxjit as fx
import fxref
from fxjit._backends.llvm.target import target
from fxjit._frontend.source import remember
from fxjit._ir.program import Array, Item
from fxjit._passes.vectorize.planning import planned
from fxjit._values.records import Record

ROUNDINGS = ["floor", "ceil", "trunc", "half_up", "half_away", "half_even"]
OVERFLOWS = ["checked", "saturate", "flag", "raise", "modular"]

# Each width, each policy and both ends of the binary point, since compiling all would take hours.
SAMPLE_FORMATS = [
    fx.Q16_16,
    fx.Q32_32,
    fx.Q1_15,
    fx.Format(16, 16, rounding="half_even", overflow="saturate"),
    fx.Format(1, 31, rounding="half_away", overflow="flag"),
    fx.Format(32, 32, rounding="half_up", overflow="raise"),
    fx.Format(1, 63, rounding="trunc", overflow="saturate"),
    fx.Format(64, 0, rounding="ceil", overflow="flag"),
    fx.Format(4, 20, rounding="half_up", overflow="modular"),
    fx.Format(0, 64, rounding="half_even", overflow="saturate", signed=False),
]

BINARY = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": operator.truediv,
    "floordiv": operator.floordiv,
    "mod": operator.mod,
}
UNARY = {"neg": operator.neg, "abs": abs, "floor": fx.floor, "ceil": fx.ceil, "round": fx.round}
COMPARISONS = [operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge]


@st.composite
def formats(draw):
    bits = draw(st.sampled_from([8, 16, 32, 64]) | st.integers(2, 64))
    signed = draw(st.sampled_from([True, True, False]))
    frac_bits = draw(st.sampled_from([0, bits // 2, bits - signed]) | st.integers(0, bits - 1))
    rounding, overflow = (
        draw(st.sampled_from(ROUNDINGS)),
        draw(st.sampled_from(OVERFLOWS)),
    )
    return fx.Format(
        bits - frac_bits, frac_bits, rounding=rounding, overflow=overflow, signed=signed
    )


def edge_raws(Q):
    """MIN, MAX, 0, ±1 raw, halves that make ties, and factors whose products just overflow."""
    low, high, one = Q.min.raw, Q.max.raw, 1 << Q.frac_bits
    centres = [0, high, one, one // 2, 3 * one // 2, 2 * one, math.isqrt(high * one)]
    near = {sign * (centre + step) for centre in centres for step in (-1, 0, 1) for sign in (1, -1)}
    return sorted(raw for raw in near if low <= raw <= high)


def values(Q):
    bits = Q.int_bits + Q.frac_bits
    any_size = st.integers(1, bits).flatmap(
        lambda n: st.integers(-(2 ** (n - 1)), 2 ** (n - 1) - 1)
    )
    powers = st.builds(
        lambda n, sign: sign << n, st.integers(0, bits - 2), st.sampled_from([1, -1])
    )
    raws = st.one_of(st.sampled_from(edge_raws(Q)), any_size, powers)
    return raws.map(lambda raw: Q.from_raw(raw if Q.signed else raw % 2**bits))


@st.composite
def tied_factors(draw, Q):
    """Two values whose product lies exactly between two others."""
    zeros = draw(st.integers(0, Q.frac_bits - 1))
    return tuple(
        Q.from_raw((draw(values(Q)).raw >> n | 1) << n) for n in (zeros, Q.frac_bits - 1 - zeros)
    )


@st.composite
def pairs(draw, Q):
    """Often with a product that ties, or a product or quotient next to the end of the range."""
    if Q.frac_bits and draw(st.integers(0, 3)) == 3:
        return draw(tied_factors(Q))
    a, b = draw(values(Q)), draw(values(Q))
    end = draw(st.sampled_from([None, None, Q.min.raw or 1, Q.max.raw]))
    if end is not None and a.raw:
        raw = draw(st.sampled_from([(end << Q.frac_bits) // a.raw, (a.raw << Q.frac_bits) // end]))
        b = Q.from_raw(min(max(raw + draw(st.integers(-1, 1)), Q.min.raw), Q.max.raw))
    return a, b


INTS = st.one_of(
    st.integers(-5, 5),
    st.sampled_from([-(2**63), 2**63 - 1, 2**48, -(2**31), 2**31, 32768, -32768]),
    st.integers(-(2**63), 2**63 - 1),
)


def twin(Q):
    return fxref.Format(Q.int_bits, Q.frac_bits, Q.rounding, Q.overflow, Q.signed)


def number(x):
    """The exact number, or list of them, that an operand stands for."""
    if isinstance(x, fx.FixedArray):
        return [number(item) for item in x]
    return twin(x.format).value(x.raw) if isinstance(x, fx.Fixed) else int(x)


def expected(name, Q, *operands):
    """The oracle's verdict, in the terms of `observed`."""
    try:
        raw, overflowed = fxref.evaluate(name, twin(Q), *map(number, operands))
    except (OverflowError, ZeroDivisionError, ValueError) as error:
        return type(error)
    return raw, overflowed and Q.overflow == "flag"


def observed(function, *operands):
    """The exception's type, or the raw result and whether the overflow flag was set."""
    try:
        with fx.watch_overflow() as watch:
            result = function(*operands)
    except (OverflowError, ZeroDivisionError, ValueError) as error:
        return type(error)
    if isinstance(result, fx.FixedArray):
        return *set(result.raw.tolist()), watch.overflowed
    return result.raw, watch.overflowed


def filled(x):
    """Enough copies for both the vector body and the scalar tail of a loop."""
    if isinstance(x, fx.Fixed):
        return x.format.from_raw(np.full(131, x.raw, x.format.dtype))
    return np.full(131, x, np.int64)


def random_array(Q, shape, seed=0, bits=None):
    limit = 2 ** ((bits or Q.int_bits + Q.frac_bits) - 1)
    ends = (-limit, limit) if Q.signed else (0, 2 * limit)
    return Q.from_raw(np.random.default_rng(seed).integers(*ends, shape, Q.dtype))


def plain(x):
    """Something that is equal just when two results are."""
    if isinstance(x, fx.Fixed | fx.FixedArray):
        return type(x), x.format, np.asarray(x.raw).tolist()
    if isinstance(x, Record):
        return type(x), plain(x._parts)
    if isinstance(x, tuple | list):
        return [plain(item) for item in x]
    return x.tolist() if isinstance(x, np.ndarray) else x


def ir_array(array, address=None):
    item, address = (
        Item(8 * array.itemsize, array.dtype.kind == "i"),
        array.ctypes.data if address is None else address,
    )
    return Array("a", item, address, array.shape, array.strides, array.flags.c_contiguous)


def has_lanes(function):
    """The first loop of the latest version of a compiled function."""
    *_, version = function._versions.values()
    return planned(version.translation.function, target().register_lanes).choices[0].lanes > 1


def defined(source, parameters="a", scope=()):
    """A function of game.py, whose first statement is on line 2."""
    lines = [f"def function({parameters}):\n", *(f"    {x}\n" for x in source.splitlines())]
    linecache.cache["game.py"] = 0, None, lines, "game.py"
    exec(compile("".join(lines), "game.py", "exec"), names := {"fx": fx, "np": np, **dict(scope)})
    remember(names["function"])
    return names["function"]
