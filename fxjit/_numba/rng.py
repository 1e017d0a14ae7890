"""`Rng` in Numba's code."""

from numba import types

from fxjit._numba.define import Typed, define, define_attributes, method
from fxjit._numba.kinds import RngType
from fxjit._numba.rules import Rule, always
from fxjit._routines.library import FUNCTIONS, RNG_METHODS
from fxjit._values.rng import Rng

define(Rng, FUNCTIONS[Rng])(Rule(FUNCTIONS[Rng], always).typer)
_METHODS = {name: method(x, Rule(x).typer) for name, x in RNG_METHODS.items()}


@define_attributes(RngType)
def _type_attribute(kind: types.Type, name: str) -> Typed:
    return _METHODS[name](kind) if name in _METHODS else None
