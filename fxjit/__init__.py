"""Fixed-point arithmetic for Python and Numba: the same bits on every machine.

Every result is the exact mathematical value, rounded once.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

__all__ = [
    "Q1_15",
    "Q16_16",
    "Q32_32",
    "Fixed",
    "FixedArray",
    "Format",
    "Rng",
    "Vec2",
    "Vec3",
    "acos",
    "asin",
    "atan",
    "atan2",
    "bits_needed",
    "ceil",
    "clamp",
    "cos",
    "exp",
    "exp2",
    "fit_format",
    "floor",
    "forces",
    "hypot",
    "integrate",
    "lerp",
    "log",
    "log2",
    "pow",
    "q16",
    "round",
    "sin",
    "sqrt",
    "tan",
    "watch_overflow",
]

_MODULES = ("forces", "q16", "sim", "testing")

if TYPE_CHECKING:
    from fxjit import forces, q16
    from fxjit import sim as sim
    from fxjit import testing as testing
    from fxjit._api import *
else:

    def __getattr__(name: str) -> Any:
        """Loads names on first use, so that `fxjit --help` does not wait for Numba."""
        if name not in __all__ and name not in _MODULES:
            raise AttributeError(f"module 'fxjit' has no attribute {name!r}")
        if name in _MODULES:
            return import_module(f"fxjit.{name}")
        value = globals()[name] = getattr(import_module("fxjit._api"), name)
        return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
