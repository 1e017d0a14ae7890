"""All that imports Numba: its types for fxjit's objects, its engine, and `fx.jit`'s dispatcher.

Importing `fxjit._numba.registration` is all that it takes for `@njit`.
"""
