"""How LLVM optimises a library whose code all comes from the IR.

Numba optimises each function, then the module lightly so as to prune reference counts, and then
the module in full. The IR leaves few counts to prune, so the last of the three is enough.
"""

from functools import cache
from typing import Any

from fxjit._backends.llvm import folds


def optimize_once(library: Any) -> None:
    numbas: Any = type(library)
    library.__class__ = _once(numbas)


@cache
def _once(numbas: type) -> type:
    return type(numbas.__name__, (_Once, numbas), {})


class _Once:
    _codegen: Any
    _final_module: Any

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        _optimize(self._codegen, self._final_module)
        self._final_module = folds.fenced(self._final_module)


def _optimize(codegen: Any, module: Any) -> None:
    made = codegen._module_pass_manager()
    manager, *builder = made if isinstance(made, tuple) else [made]  # alone before Numba 0.62
    manager.run(module, *builder)
