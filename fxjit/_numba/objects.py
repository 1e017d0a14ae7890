"""fxjit's Python objects, as compiled code takes them apart and makes them.

No Python code runs here. It could meet Ctrl-C, and Numba would go on with the null result.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import NativeValue

from fxjit._backends.llvm.basics import call


def constant_object(c: Any, value: object) -> ir.Value:
    """A new reference. `c` is Numba's context for boxing."""
    found = c.env_manager.read_const(c.env_manager.add_const(value))
    c.pyapi.incref(found)
    return found


@contextmanager
def without_unpickling(c: Any) -> Iterator[None]:
    """Numba's own boxing then takes the classes that it needs from among the constants."""
    before = vars(c.pyapi).copy()
    c.pyapi.serialize_object, c.pyapi.unserialize = (lambda x: x), partial(constant_object, c)
    try:
        yield
    finally:
        for name in {"serialize_object", "unserialize"} - before.keys():
            delattr(c.pyapi, name)


def named(c: Any, kind: type, items: ir.Value) -> ir.Value:
    """A NamedTuple, which takes over a tuple. Only a `__new__` of the user's own is called."""
    api, owner = c.pyapi, constant_object(c, kind)
    if "_make" in vars(next(x for x in kind.__mro__ if "__new__" in vars(x))):
        base = api.get_c_object("PyTuple_Type")
        new = api.object_getattr(base, _interned(c, "__new__"))
        made = api.call_function_objargs(new, [owner, items])
        api.decref(new)
    else:
        made = api.call(owner, items)
    api.decref(owner)
    api.decref(items)
    return made


def unboxed(c: Any, kind: types.Type, owner: ir.Value, slot: str) -> NativeValue:
    inner = c.pyapi.object_getattr(owner, _interned(c, slot))
    native = c.unbox(kind, inner)
    c.pyapi.decref(inner)
    return native


def new_object(c: Any, kind: type, slots: Mapping[str, ir.Value]) -> ir.Value:
    """It takes over the references in `slots`. It is null if any of them is."""
    build, api = c.builder, c.pyapi
    result = cgutils.alloca_once_value(build, api.get_null_object())
    are_made = cgutils.true_bit
    for value in slots.values():
        are_made = build.and_(are_made, cgutils.is_not_null(build, value))
    with cgutils.if_likely(build, are_made):
        owner = constant_object(c, kind)
        made = call(build, "PyType_GenericAlloc", api.pyobj, owner, api.py_ssize_t(0))
        api.decref(owner)
        with cgutils.if_likely(build, cgutils.is_not_null(build, made)):
            for slot, value in slots.items():
                api.object_setattr(made, _interned(c, slot), value)
        build.store(made, result)
    for value in slots.values():
        api.decref(value)
    return build.load(result)


def _interned(c: Any, name: str) -> ir.Value:
    """A str made on first use: looking an attribute up by a new one each time is slow."""
    build, module = c.builder, c.builder.module
    if (symbol := f"fxjit_name{name}") not in module.globals:
        variable = cgutils.add_global_variable(module, c.pyapi.pyobj, symbol)
        variable.initializer, variable.linkage = c.pyapi.get_null_object(), "internal"
    with cgutils.if_unlikely(build, cgutils.is_null(build, build.load(module.globals[symbol]))):
        text = c.context.insert_const_string(module, name)
        interned = call(build, "PyUnicode_InternFromString", c.pyapi.pyobj, text)
        build.store(interned, module.globals[symbol])
    return build.load(module.globals[symbol])
