"""The modules that pickles and users' disk caches of earlier releases name.

An index of Numba's cache holds pickled types. It must load, if only to be found stale. A cached
function with no fxjit argument is not stale, so the slots and methods that its machine code looks
up stay too: `_raw`, `_parts`, `_value`, `_array`, `_around` and the overflow flag's symbol.
"""

import sys
from functools import partial
from importlib import import_module
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

_MOVED = {
    "fxjit._jit": {},
    "fxjit._jit.kinds": {
        "FixedType": "_numba.kinds:FixedType",
        "FixedArrayType": "_numba.kinds:FixedArrayType",
        "FixedArrayIterator": "_numba.kinds:FixedArrayIterator",
        "VectorType": "_numba.kinds:RecordType",
    },
    "fxjit._jit.formats": {"FormatType": "_numba.formats:FormatType"},
    "fxjit._jit.tuples": {"_remembered_type": "_legacy:no_type"},
    "fxjit._rng": {"RngType": "_numba.kinds:RngType"},
    "fxjit._vectors": {},
    "fxjit._vectors.compiled": {"_ClassType": "_numba.records:RecordClassType"},
    # Release 8e47594. The code in a cache also names the module of each function in it.
    "fxjit._numba.explanation": {
        "Explanation": "_driver.explanation:Explanation",
        "LoopReport": "_driver.explanation:LoopReport",
    },
    "fxjit._numba.jit": {"JitFunction": "_driver.jit:JitFunction"},
    "fxjit._numba.locating": {"_Wrapped": "_driver.lowering:_Wrapped"},
    "fxjit._numba.methods": {
        "_sum": "_values.reductions:total",
        "_mean": "_values.reductions:mean",
        "_cumsum": "_values.reductions:running",
    },
    "fxjit._numba.replaying": {"_Replay": "_numba.stored:Replay"},
    "fxjit._numba.sums": {},
    "fxjit._numba.whole": {"Step": "_routines.whole:Formula", "Whole": "_routines.whole:Whole"},
}
_MOVED_OUT = {"fxjit._numba.formats": {"_convolve": "_numba.stored:convolve"}}  # of what remains


def moved(module: str, name: str) -> Any:
    if name not in (names := (_MOVED | _MOVED_OUT)[module]):
        raise AttributeError(name)
    import_module("fxjit._api")
    return resolve_name(f"fxjit.{names[name]}")


def no_type(state: object) -> Any:
    """That release gave users' NamedTuple classes this as a property."""
    raise AttributeError("_numba_type_")


for _name in _MOVED:
    sys.modules[_name] = _stand_in = ModuleType(_name)
    _stand_in.__getattr__ = partial(moved, _name)  # type: ignore[method-assign]
