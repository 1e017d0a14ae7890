"""Machine code for each function on its own, so that an edit compiles only what it affects.

The code names its callees and its data by placeholders of one length. Loading replaces those, in
the object file's bytes, with the names that they have in this process.
"""

import ctypes
import io
import pickle
import re
import secrets
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from llvmlite import binding, ir

from fxjit._backends.llvm import folds
from fxjit._backends.llvm.basics import BYTE, Module, declared
from fxjit._backends.llvm.cache import Entry, own_folder
from fxjit._backends.llvm.engine import engine
from fxjit._backends.llvm.fingerprints import Fingerprint
from fxjit._backends.llvm.functions import Unit, new_module
from fxjit._backends.llvm.host_calls import Sites, table_of
from fxjit._ir.function import Function

_PLACEHOLDER = re.compile(rb"fxjit_placeholder_(\d{14})")
_OWN, _SITES, _REFERENCES = range(3)  # the numbers of placeholders

_SWITCH_SECONDS = 1e-4
_MOST_OPTIMIZED = 600  # blocks of a function. Some of LLVM's passes take time by their square

_compiled: dict[str, bytes] = {}  # in this process, by digest
_shared: dict[str, tuple[bytes, int]] = {}  # the code and the address of each that is loaded
_kept: list[object] = []  # what machine code points to, which is never unloaded


class _Code(NamedTuple):
    object_code: bytes
    sites: list[Any]
    shared: dict[str, bytes]


def _placeholder(number: int) -> str:
    return f"fxjit_placeholder_{number:014}"


def _new_symbol() -> str:
    return f"fxjit_{secrets.token_hex(13)}"


def printed(module: ir.Module, *symbols: str) -> str:
    """Only those symbols are left. The JIT would resolve others' references to internal ones."""
    for x in module.global_values:
        is_defined = x.blocks if isinstance(x, ir.Function) else x.initializer is not None
        if is_defined and x.name != folds.MARK:
            x.linkage = "" if x.name in symbols else "private"
    return str(module)


def optimized(text: str, lightly: bool = False) -> binding.ModuleRef:
    engine().optimize(module := binding.parse_assembly(text), lightly)
    return folds.fenced(module)


def object_code(text: str, lightly: bool = False) -> bytes:
    return engine().object_code(optimized(text, lightly))


@contextmanager
def _llvm_thread() -> Iterator[ThreadPoolExecutor]:
    """LLVM works on one function while Python writes the next. It needs the GIL between calls."""
    interval, pool = sys.getswitchinterval(), ThreadPoolExecutor(1, "fxjit compiler")
    sys.setswitchinterval(min(interval, _SWITCH_SECONDS))
    try:
        yield pool
    finally:
        sys.setswitchinterval(interval)
        pool.shutdown(cancel_futures=True)


def shared_address(name: str, write: Callable[[Module], object]) -> int:
    """Of a function of fxjit's own, whose name tells all that it does. It is kept on disk."""
    if name not in _shared:
        if (code := (entry := Entry(own_folder(), name, "")).read()) is None:
            write(module := new_module())
            entry.write(code := object_code(printed(module, name)))
        _load_shared(name, code)
    return _shared[name][1]


def _load_shared(name: str, code: bytes) -> None:
    if name not in _shared:
        _shared[name] = code, engine().load(code, name)


class _Separate(Unit):
    def __init__(self, fingerprint: Fingerprint) -> None:
        super().__init__()
        self.fingerprint, self.module.shared = fingerprint, {}

    def table_name(self) -> str:
        return _placeholder(_SITES)

    def symbol(self, function: object) -> str:
        position = self.fingerprint.position(function)
        assert position is not None
        return _placeholder(_REFERENCES + position)

    def data(self, array: np.ndarray[Any, Any]) -> ir.Value:
        variable = declared(self.module, self.symbol(array), BYTE)
        variable.global_constant = True
        return variable


class Linker:
    """Loads functions. With a `folder`, their code is kept on disk."""

    def __init__(
        self, folder: Path | None = None, located_errors: type[BaseException] = BaseException
    ) -> None:
        self.folder, self.located_errors = folder, located_errors
        self.loaded: dict[Function, tuple[str, int]] = {}
        self.has_compiled = False

    def address(self, root: Function, compiling: Callable[[], Any] = nullcontext) -> int:
        """Unless all is on disk, it works in the context that `compiling` gives."""
        fingerprints: dict[Function, Fingerprint] = {}
        self._gather(root, fingerprints)
        entries = {
            x: Entry(self.folder, f"{x.name} {x.origin}", y.digest) for x, y in fingerprints.items()
        }
        on_disk = {x: entry.read() for x, entry in entries.items()}
        missing = {
            y.digest: x
            for x, y in fingerprints.items()
            if not (on_disk[x] or y.digest in _compiled)
        }
        if not all(on_disk.values()):
            self.has_compiled = True
            with compiling():
                _compile([(x, fingerprints[x]) for x in missing.values()])
        for function, fingerprint in fingerprints.items():
            if (data := on_disk[function]) is None:
                entries[function].write(data := _compiled[fingerprint.digest])
            self.loaded[function] = self._load(data, fingerprint.references)
        return self.loaded[root][1]

    def _gather(self, function: Function, found: dict[Function, Fingerprint]) -> None:
        """Callees first."""
        if function not in found and function not in self.loaded:
            fingerprint = Fingerprint(function)
            for callee in fingerprint.references:
                if isinstance(callee, Function):
                    self._gather(callee, found)
            found[function] = fingerprint

    def named(self, name: str, make: Callable[[], Function]) -> int:
        """For a function of fxjit's own, which is not even made if it is on disk."""
        entry = Entry(self.folder, name, "")
        if (data := entry.read()) is None:
            unit = Unit()
            unit.write(make(), _placeholder(_OWN))
            unit.finish(self.located_errors)
            entry.write(data := object_code(printed(unit.module, _placeholder(_OWN))))
        symbol = _new_symbol()
        return engine().load(_PLACEHOLDER.sub(symbol.encode(), data), symbol)

    def _load(self, data: bytes, references: list[Any]) -> tuple[str, int]:
        code: _Code = _Reader(data, references).load()
        for name, own in code.shared.items():
            _load_shared(name, own)
        symbols = {_OWN: _new_symbol()}
        for number in set(map(int, _PLACEHOLDER.findall(code.object_code))) - {_OWN}:
            if number == _SITES:
                table = table_of(Sites(code.sites, self.located_errors))
                symbols[number] = _symbol_for(table, ctypes.addressof(table))
            elif isinstance(target := references[number - _REFERENCES], Function):
                symbols[number] = self.loaded[target][0]
            else:
                symbols[number] = _symbol_for(target, target.ctypes.data)
        linked = _PLACEHOLDER.sub(lambda x: symbols[int(x[1])].encode(), code.object_code)
        return symbols[_OWN], engine().load(linked, symbols[_OWN])


def _symbol_for(owner: object, address: int) -> str:
    _kept.append(owner)
    binding.add_symbol(symbol := _new_symbol(), address)
    return symbol


def _compile(functions: list[tuple[Function, Fingerprint]]) -> None:
    with _llvm_thread() as thread:
        run = thread.submit if len(functions) > 1 else None
        jobs = []
        for function, fingerprint in functions:
            (unit := _Separate(fingerprint)).write(function, _placeholder(_OWN))
            text = printed(unit.module, _placeholder(_OWN))
            job = partial(object_code, text, lightly=len(function.blocks) > _MOST_OPTIMIZED)
            finish = run(job).result if run else job
            jobs.append((fingerprint, unit.sites, unit.module.shared or {}, finish))
        for fingerprint, sites, helpers, finish in jobs:
            own = finish()
            for name, write in helpers.items():
                shared_address(name, write)
            code = _Code(own, sites, {name: _shared[name][0] for name in helpers})
            _Writer(file := io.BytesIO(), fingerprint).dump(code)
            _compiled[fingerprint.digest] = file.getvalue()


class _Writer(pickle.Pickler):
    def __init__(self, file: io.BytesIO, fingerprint: Fingerprint) -> None:
        super().__init__(file)
        self.fingerprint = fingerprint

    def persistent_id(self, x: object) -> int | None:
        return self.fingerprint.position(x)


class _Reader(pickle.Unpickler):
    def __init__(self, data: bytes, references: list[Any]) -> None:
        super().__init__(io.BytesIO(data))
        self.references = references

    def persistent_load(self, position: int) -> Any:
        return self.references[position]
