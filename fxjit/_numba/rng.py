"""`Rng` in compiled code."""

from typing import Any

from numba import types

from fxjit._numba.define import Typed, define, define_attributes, method
from fxjit._numba.kinds import RngType
from fxjit._numba.rules import RULES, Rule, takes
from fxjit._routines import generators
from fxjit._routines.generators import below, next_u32, uniform
from fxjit._values.rng import Rng


def _rule(key: object, routine: Any) -> Rule:
    RULES[key] = [Rule(routine, lambda *kinds: takes(routine, len(kinds)))]
    return RULES[key][0]


define(Rng, generators.new_generator)(_rule(Rng, generators.new_generator).typer)
_METHODS = {x.__name__: method(x, _rule(x, x).typer) for x in (next_u32, below, uniform)}


@define_attributes(RngType)
def _type_attribute(kind: types.Type, name: str) -> Typed:
    return _METHODS[name](kind) if name in _METHODS else None
