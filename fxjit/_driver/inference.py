"""Numba's type inference, with the types of portable NumPy calls taken from fxjit's rules.

To type such a call, Numba would compile its own version of it, which is then never used.
"""

from functools import cache
from typing import Any

from numba import types
from numba.core.errors import TypingError

from fxjit._frontend.expressions import method_name
from fxjit._numba.define import as_method, called
from fxjit._numba.kinds import is_or_holds_ours
from fxjit._numba.numpy_names import FUNCTIONS, METHODS, method_of
from fxjit._numba.rules import holds_floats


class TypingContext:
    def __init__(self, numbas: Any) -> None:
        self._numbas = numbas
        # Inference asks each question in every round, and most of them on many lines.
        self._signature = cache(self._signature)  # type: ignore[method-assign]
        self.resolve_getattr = cache(self.resolve_getattr)  # type: ignore[method-assign]
        self.resolve_setitem = cache(numbas.resolve_setitem)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._numbas, name)

    def resolve_getattr(self, kind: types.Type, name: str) -> Any:
        found = self._numbas.resolve_getattr(kind, name)
        if found is None and isinstance(kind, types.Array) and not holds_floats(kind):
            return (method_of(kind, name) or [None])[0]
        return found

    def resolve_function_type(self, callee: Any, args: Any, kws: Any) -> Any:
        if isinstance(callee, types.Dispatcher):  # whose type may not be settled, if it recurs
            return self._numbas.resolve_function_type(callee, args, kws)
        return self._signature(callee, tuple(args), tuple(dict(kws).items()))

    def _signature(self, callee: Any, args: Any, named: Any) -> Any:
        kws = dict(named)
        owner = (callee.this,) if isinstance(callee, types.BoundFunction) else ()
        rule = (
            METHODS.get(method_name(callee))
            if owner
            else FUNCTIONS.get(getattr(callee, "typing_key", None))
        )
        if rule and not any(map(is_or_holds_ours, (*owner, *args, *kws.values()))):
            try:
                if signature := called(rule.run, rule.typer, (*owner, *args), kws):
                    return as_method(signature) if owner else signature
            except TypingError:
                pass
        return self._numbas.resolve_function_type(callee, args, kws)
