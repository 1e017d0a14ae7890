"""What names a function's entry in the disk cache, and when it may have none."""

from collections.abc import Iterator
from typing import Any

from numba import types
from numba.core.typing.templates import builtin_registry

from fxjit._driver.helpers import is_jitable
from fxjit._numba.frozen import Reading, as_text, fingerprint, is_library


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
