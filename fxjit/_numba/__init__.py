"""Teaches Numba fxjit's types, and gives users' loops to the lane loop.

Importing `fxjit._numba.lessons` is all that it takes for `@njit`; `jit` has the decorator.
"""
