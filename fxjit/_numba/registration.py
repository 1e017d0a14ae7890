"""Importing this teaches Numba all of fxjit's types."""

from fxjit._numba import (  # noqa: F401
    arrays,
    boxing,
    engine,
    formats,
    numpy_names,
    patches,
    records,
    refusals,
    rng,
    values,
)
