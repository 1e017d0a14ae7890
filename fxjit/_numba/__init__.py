"""Teaches Numba fxjit's types: how they are typed, boxed and computed with.

Importing `fxjit._numba.registration` is all that it takes for `@njit`.
"""
