"""Machine code on disk, which can cost time but never a result.

An entry is one file, named by everything that its code depends on and replaced whole. So there is
no index for processes to race on. A file that is damaged, or cannot be written, is a miss.
"""

import os
import pickle
import sys
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.serialize import dumps
from numba.core.sigutils import normalize_signature
from xxhash import xxh3_128_digest

from fxjit._settings import BUILD, digest

_SUM_BYTES = 16
_SETTINGS = "BOUNDSCHECK", "DEBUGINFO_DEFAULT", "LOOP_VECTORIZE", "OPT", "SLP_VECTORIZE"

Describe = Callable[[tuple[Any, ...]], tuple[str, str] | None]
Metadata = Callable[[Any], dict[str, Any] | None]


def keep_on_disk(dispatcher: Any, describe: Describe, kept: Metadata = lambda _: None) -> None:
    """`describe(argument types)` gives what tells one entry from another, and what may change in
    it; or None if it must not be kept. An entry that has changed is replaced. `kept(result)` is the
    metadata that it loads with."""
    with suppress(RuntimeError):  # no folder is writable
        dispatcher._cache = _Cache(dispatcher.py_func, describe, kept)


class _Cache(FunctionCache):
    # Its own, so that they go on working where Numba's stale caches are turned off.
    load_overload, save_overload = FunctionCache.load_overload, FunctionCache.save_overload

    def __init__(self, function: Callable[..., Any], describe: Describe, kept: Metadata) -> None:
        super().__init__(function)
        self._describe, self._kept = describe, kept
        self._paths: dict[tuple[Any, ...], Path] = {}

    def _load_overload(self, signature: Any, context: Any) -> Any:
        # Named now, since compiling may take long enough for a global to be rebound.
        args = tuple(normalize_signature(signature)[0])
        if (described := self._describe(args)) is None:
            return None
        path = self._paths[args] = self._path(*described, context.codegen())
        try:
            data = path.read_bytes()
        except OSError:
            return None
        if data[:_SUM_BYTES] != xxh3_128_digest(data[_SUM_BYTES:]):
            return None
        code, metadata = pickle.loads(data[_SUM_BYTES:])
        result = self._impl.rebuild(context, code)
        return result._replace(signature=result.signature.replace(args=args), metadata=metadata)

    def _save_overload(self, signature: Any, result: Any) -> None:
        path = self._paths.pop(args := tuple(normalize_signature(signature)[0]), None)
        # Compiling may have shown what it depends on.
        if path is None or not self._describe(args) or not self._impl.check_cachable(result):
            return
        payload = dumps((self._impl.reduce(result), self._kept(result)))
        draft = path.with_suffix(f".{uuid.uuid4().hex}")
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                draft.write_bytes(xxh3_128_digest(payload) + payload)
                os.replace(draft, path)
            finally:
                draft.unlink(missing_ok=True)
            for older in set(path.parent.glob(f"{path.name.split('.')[0]}.*.fxc")) - {path}:
                older.unlink()

    def flush(self) -> None:
        """No entry can be stale."""

    def _path(self, entry: str, contents: str, codegen: Any) -> Path:
        settings = [getattr(numba.config, name) for name in _SETTINGS]
        machine = repr((codegen.magic_tuple(), sys.version, numba.__version__, settings))
        names = digest(entry.encode(), machine.encode()), digest(contents.encode(), BUILD.encode())
        return Path(self._cache_path, f"{'.'.join(names)}.fxc")
