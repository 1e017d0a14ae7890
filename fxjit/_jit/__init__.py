"""Teaches Numba fxjit's formats, values and arrays. Importing this package is all it takes."""

from fxjit._jit import arrays, boxing, formats, parallel, refusals, tuples, values  # noqa: F401
