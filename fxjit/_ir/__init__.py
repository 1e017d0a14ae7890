"""fxjit's intermediate representation: plain data, which prints and has an interpreter.

A kernel is plain Python on unbounded ints. Called with `Node`s instead, it records its arithmetic
and the range of every step, so compiled code cannot overflow by accident. Nodes are pure, and
defined for every operand in range. What has an effect is a statement of `program`, under a mask.

The names here are all that a kernel needs.
"""

from fxjit._ir.control import iterate, rarely
from fxjit._ir.division import (
    divide_magnitudes,
    floor_divide,
    nonzero,
    scaled_quotient,
    scaled_root,
)
from fxjit._ir.node import Int, Node, bounds, signed_bits
from fxjit._ir.primitives import (
    assume,
    bit_length,
    clip,
    maximum,
    minimum,
    negate_if,
    select,
    square,
    wrap,
)
from fxjit._ir.tables import Table

__all__ = [
    "Int",
    "Node",
    "Table",
    "assume",
    "bit_length",
    "bounds",
    "clip",
    "divide_magnitudes",
    "floor_divide",
    "iterate",
    "maximum",
    "minimum",
    "negate_if",
    "nonzero",
    "rarely",
    "scaled_quotient",
    "scaled_root",
    "select",
    "signed_bits",
    "square",
    "wrap",
]
