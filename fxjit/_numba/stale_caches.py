"""Makes users' `@njit(cache=True)` code stale when fxjit or FXJIT_CHECK changes.

Numba may load such code before anything of fxjit's but this has been imported. So it waits for
Numba's own import, which `fxjit --help` need not pay for.
"""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any

_CACHING = "numba.core.caching"


def _patch(caching: Any) -> None:
    numbas_key, numbas_index = caching.Cache._index_key, caching.IndexDataCacheFile._load_index

    def index_key(cache: Any, *args: Any) -> Any:
        """The names of fxjit's types have the build too, but a function may take none of those."""
        key = numbas_key(cache, *args)
        uses_fxjit = import_module("fxjit._numba.frozen").Reading(cache._py_func).uses_fxjit
        return (*key, import_module("fxjit._settings").BUILD) if uses_fxjit else key

    def load_index(file: Any) -> Any:
        """It holds pickled types, whose classes another release may have had elsewhere."""
        try:
            return numbas_index(file)
        except (ImportError, AttributeError) as error:
            if "fxjit" not in str(error):
                raise
            return {}

    caching.Cache._index_key, caching.IndexDataCacheFile._load_index = index_key, load_index


class _Waiting:
    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if name != _CACHING or not (spec := PathFinder.find_spec(name, path)):
            return None
        loader: Any = spec.loader
        load = loader.exec_module

        def load_and_patch(module: Any) -> None:
            load(module)
            _patch(module)

        loader.exec_module = load_and_patch
        return spec


if _CACHING in sys.modules:
    _patch(sys.modules[_CACHING])
else:
    sys.meta_path.insert(0, _Waiting())
