"""The names of `fxjit` itself, with Numba taught all of them."""

from typing import TYPE_CHECKING

from fxjit._integrate import integrate as integrate
from fxjit._numba.jit import jit as jit
from fxjit._values.array import FixedArray as FixedArray
from fxjit._values.complex_numbers import Complex as Complex
from fxjit._values.fixed import Fixed as Fixed
from fxjit._values.format import Q1_15 as Q1_15
from fxjit._values.format import Q16_16 as Q16_16
from fxjit._values.format import Q32_32 as Q32_32
from fxjit._values.format import Format as Format
from fxjit._values.functions import FUNCTIONS as _FUNCTIONS
from fxjit._values.rng import Rng as Rng
from fxjit._values.rotations import Mat3 as Mat3
from fxjit._values.rotations import Quat as Quat
from fxjit._values.sizing import bits_needed as bits_needed
from fxjit._values.sizing import fit_format as fit_format
from fxjit._values.structs.classes import struct as struct
from fxjit._values.structs.lists import List as List
from fxjit._values.vectors import Vec2 as Vec2
from fxjit._values.vectors import Vec3 as Vec3
from fxjit._values.watch import watch_overflow as watch_overflow

if TYPE_CHECKING:  # which cannot run the table of operations
    from fxjit._values.functions import OfOne, OfThree, OfTwo

    floor: OfOne
    ceil: OfOne
    round: OfOne
    sqrt: OfOne
    sin: OfOne
    cos: OfOne
    tan: OfOne
    asin: OfOne
    acos: OfOne
    atan: OfOne
    exp: OfOne
    exp2: OfOne
    log: OfOne
    log2: OfOne
    log10: OfOne
    atan2: OfTwo
    hypot: OfTwo
    pow: OfTwo
    lerp: OfThree
    clamp: OfThree

globals().update(_FUNCTIONS)
