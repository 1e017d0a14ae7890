"""Exact integers for compiled code.

A kernel is plain Python on unbounded ints. Called with `Word`s instead, it records its arithmetic
and the range of every intermediate, and `emit` turns the record into LLVM instructions that are
just wide enough, on scalars or on vectors. So compiled kernels cannot overflow by accident.
"""

from fxjit._words.control import iterate, rarely
from fxjit._words.guessed import divide_magnitudes, scaled_quotient, scaled_root
from fxjit._words.primitives import (
    assume,
    bit_length,
    clip,
    maximum,
    minimum,
    negate_if,
    product,
    select,
    square,
    wrap,
)
from fxjit._words.tables import Table
from fxjit._words.word import Int, Word, bounds, signed_bits

__all__ = [
    "Int",
    "Table",
    "Word",
    "assume",
    "bit_length",
    "bounds",
    "clip",
    "divide_magnitudes",
    "iterate",
    "maximum",
    "minimum",
    "negate_if",
    "product",
    "rarely",
    "scaled_quotient",
    "scaled_root",
    "select",
    "signed_bits",
    "square",
    "wrap",
]
