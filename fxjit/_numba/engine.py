"""Numba's JIT, as the LLVM back end uses it. Importing this installs it."""

import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import numba
from llvmlite import binding
from numba.core import caching, serialize
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys

from fxjit._backends.llvm.engine import install
from fxjit._numba.keeping import keep_on_disk

_SETTINGS = "BOUNDSCHECK", "DEBUGINFO_DEFAULT", "LOOP_VECTORIZE", "OPT", "SLP_VECTORIZE"


class _Engine:
    lock: Any = global_compiler_lock

    @property
    def is_disabled(self) -> bool:
        return bool(numba.config.DISABLE_JIT)

    @cached_property
    def _codegen(self) -> Any:
        return cpu_target.target_context.codegen()

    @cached_property
    def machine(self) -> tuple[str, str, str]:
        return self._codegen.magic_tuple()  # type: ignore[no-any-return]

    @cached_property
    def data_layout(self) -> str:
        return self._codegen._data_layout  # type: ignore[no-any-return]

    @cached_property
    def version(self) -> str:
        settings = [getattr(numba.config, name) for name in _SETTINGS]
        return repr((self.machine, sys.version, numba.__version__, settings))

    def optimize(self, module: binding.ModuleRef, lightly: bool) -> None:
        made = self._codegen._module_pass_manager(**{"opt": 0} if lightly else {})
        manager, *builder = made if isinstance(made, tuple) else [made]  # alone before Numba 0.62
        if lightly:
            manager.add_sroa_pass()
        manager.run(module, *builder)

    def object_code(self, module: binding.ModuleRef) -> bytes:
        return self._codegen._tm.emit_object(module)  # type: ignore[no-any-return]

    def assembly(self, module: binding.ModuleRef) -> str:
        return self._codegen._tm.emit_assembly(module)  # type: ignore[no-any-return]

    def load(self, object_code: bytes, symbol: str) -> int:
        if b"NRT_" in object_code:
            rtsys.initialize(cpu_target.target_context)
        jit = self._codegen._engine._ee
        jit.add_object_file(binding.ObjectFileRef.from_data(object_code))
        jit.finalize_object()
        return self.address(symbol)

    def address(self, symbol: str) -> int:
        return self._codegen._engine.get_function_address(symbol)  # type: ignore[no-any-return]

    def cache_folder(self, function: Callable[..., Any]) -> Path | None:
        with suppress(RuntimeError):  # no folder is writable
            return Path(caching.FunctionCache(function).cache_path)
        return None

    def compiled(self, function: Callable[..., Any]) -> Callable[..., Any]:
        dispatcher: Any = numba.njit(nogil=True)(function)
        keep_on_disk(dispatcher, lambda args: (f"{function.__qualname__}{args}", ""))
        return dispatcher  # type: ignore[no-any-return]

    def pickled(self, thing: object) -> bytes:
        return serialize.dumps(thing)  # type: ignore[no-any-return]


install(_Engine())  # type: ignore[arg-type]
