"""Fixed-point arithmetic for Python and Numba: the same bits on every machine.

Every result is the exact mathematical value, rounded once.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fxjit._numba import stale_caches as _stale_caches  # noqa: F401

__version__ = "0.1.0"

_MODULES = ("forces", "q16", "sim", "testing")

if TYPE_CHECKING:
    from fxjit import forces as forces
    from fxjit import q16 as q16
    from fxjit import sim as sim
    from fxjit import testing as testing
    from fxjit._api import *
    from fxjit._export import Export as Export
else:

    def __getattr__(name: str) -> Any:
        """Loads names on first use, so that `fxjit --help` does not wait for Numba."""
        if name in _MODULES:
            return import_module(f"fxjit.{name}")
        if name == "Export":
            return import_module("fxjit._export").Export
        if not name.startswith("_") or name == "__all__":
            api = vars(import_module("fxjit._api"))
            names = {x: api[x] for x in api if not x.startswith("_") and x != "TYPE_CHECKING"}
            globals().update(names, __all__=sorted([*names, "Export", "forces", "q16"]))
        if name not in globals():
            raise AttributeError(f"module 'fxjit' has no attribute {name!r}")
        return globals()[name]

    def __dir__() -> list[str]:
        return [*__getattr__("__all__"), "__version__"]
