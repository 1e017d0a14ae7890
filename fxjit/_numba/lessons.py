"""Importing this teaches Numba all of fxjit's types."""

from fxjit._numba import (  # noqa: F401
    arrays,
    boxing,
    elementwise,
    formats,
    patches,
    records,
    refusals,
    rng,
    values,
)
