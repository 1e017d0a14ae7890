"""The modules that pickles and users' disk caches of release 4aeac8e name.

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
}


def _moved(module: str, name: str) -> Any:
    if name not in _MOVED[module]:
        raise AttributeError(name)
    import_module("fxjit._api")
    return resolve_name(f"fxjit.{_MOVED[module][name]}")


def no_type(state: object) -> Any:
    """That release gave users' NamedTuple classes this as a property."""
    raise AttributeError("_numba_type_")


for _name in _MOVED:
    sys.modules[_name] = _stand_in = ModuleType(_name)
    _stand_in.__getattr__ = partial(_moved, _name)  # type: ignore[method-assign]
