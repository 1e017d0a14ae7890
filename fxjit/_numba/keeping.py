"""A disk cache for what Numba compiles, which is never stale."""

import pickle
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from numba import types
from numba.core.caching import FunctionCache
from numba.core.serialize import dumps
from numba.core.sigutils import normalize_signature
from numba.core.typing.templates import builtin_registry

from fxjit._backends.llvm.cache import Entry
from fxjit._numba.frozen import Reading, as_text, fingerprint, is_library

Describe = Callable[[tuple[Any, ...]], tuple[str, str] | None]


def keep_on_disk(dispatcher: Any, describe: Describe) -> None:
    """`describe(argument types)` gives the name and the version of an `Entry`, or None if the code
    must not be kept."""
    with suppress(RuntimeError):  # no folder is writable
        dispatcher._cache = _Cache(dispatcher.py_func, describe)


class _Cache(FunctionCache):
    # Its own, so that they go on working where Numba's stale caches are turned off.
    load_overload, save_overload = FunctionCache.load_overload, FunctionCache.save_overload

    def __init__(self, function: Callable[..., Any], describe: Describe) -> None:
        super().__init__(function)
        self._describe = describe
        self._entries: dict[tuple[Any, ...], Entry] = {}

    def _load_overload(self, signature: Any, context: Any) -> Any:
        # Named now, since compiling may take long enough for a global to be rebound.
        args = tuple(normalize_signature(signature)[0])
        if (described := self._describe(args)) is None:
            return None
        entry = self._entries[args] = Entry(Path(self._cache_path), *described)
        if (data := entry.read()) is None:
            return None
        result = self._impl.rebuild(context, pickle.loads(data))
        return result._replace(signature=result.signature.replace(args=args))

    def _save_overload(self, signature: Any, result: Any) -> None:
        entry = self._entries.pop(args := tuple(normalize_signature(signature)[0]), None)
        # Compiling may have shown what it depends on.
        if entry and self._describe(args) and self._impl.check_cachable(result):
            entry.write(dumps(self._impl.reduce(result)))

    def flush(self) -> None:
        """No entry can be stale."""


def is_jitable(template: Any) -> bool:
    function = getattr(template, "_overload_func", None)
    return function is not None and function.__qualname__.startswith("register_jitable.")


def described(dispatcher: Any, args: tuple[types.Type, ...]) -> tuple[str, str] | None:
    """As `keep_on_disk` wants it."""
    function, reading = dispatcher.py_func, Reading((dispatcher, *map(_objects_in, args)))
    if not reading.is_whole:
        return None
    templates = list(_users_templates(reading))
    if not all(map(is_jitable, templates)):  # the others run any Python while they are compiled
        return None
    options = tuple(repr((x._jit_options, x._inline._inline)) for x in templates)
    cells = as_text(fingerprint([x.cell_contents for x in function.__closure__ or ()]))
    entry = function.__module__, function.__code__.co_filename, function.__qualname__, args, cells
    return repr(entry), as_text((reading.fingerprint, options))


def _objects_in(kind: types.Type) -> Any:
    """What a type's name leaves out: a NamedTuple's fields, or the code of a function."""
    if isinstance(kind, types.Dispatcher):
        return kind.dispatcher
    parts = tuple(map(_objects_in, kind)) if isinstance(kind, types.BaseTuple) else ()
    return getattr(kind, "instance_class", None), parts


def _users_templates(reading: Reading) -> Iterator[Any]:
    """The extensions of Numba that the code may use."""
    for key, kind in builtin_registry.globals:
        is_named = id(key) in reading.reached
        for template in getattr(kind, "templates", ()):
            if is_named and not is_library(key):
                yield template
            elif _is_users(template):
                # An operator or a builtin has no name among the globals.
                is_used = any(x for x, _ in template._impl_cache.values())
                if is_used and (_is_implicit(key) or is_named or key.__name__ in reading.names):
                    yield template
    for template in builtin_registry.attributes:
        if _is_users(template) and template._attr in reading.names:
            yield template


def _is_users(template: Any) -> bool:
    function = getattr(template, "_overload_func", None)
    return function is not None and not is_library(function)


def _is_implicit(key: Any) -> bool:
    return getattr(key, "__module__", None) in ("_operator", "builtins")
