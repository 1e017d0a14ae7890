"""Exact integers for compiled code.

A kernel is plain Python on unbounded ints. Called with `Word`s instead, it records its arithmetic
and the range of every intermediate, and `emit` turns the record into LLVM instructions that are
just wide enough, on scalars or on vectors. So compiled kernels cannot overflow by accident.
"""

from fxjit._words.divide import divide_magnitudes
from fxjit._words.primitives import assume, bounds, clip, maximum, minimum, select, wrap
from fxjit._words.word import Int, Word

__all__ = [
    "Int",
    "Word",
    "assume",
    "bounds",
    "clip",
    "divide_magnitudes",
    "maximum",
    "minimum",
    "select",
    "wrap",
]
