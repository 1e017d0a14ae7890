"""Machine code for each function on its own, so that an edit compiles only what it affects.

The code names its callees and its data by placeholders of one length. Loading replaces those, in
the object file's bytes, with the names that they have in this process.
"""

import ctypes
import io
import pickle
import re
import secrets
from collections.abc import Callable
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


def optimized(module: ir.Module, *symbols: str) -> binding.ModuleRef:
    """Only those symbols are left. The JIT would resolve others' references to internal ones."""
    for x in module.global_values:
        is_defined = x.blocks if isinstance(x, ir.Function) else x.initializer is not None
        if is_defined and x.name != folds.MARK:
            x.linkage = "" if x.name in symbols else "private"
    parsed = binding.parse_assembly(str(module))
    engine().optimize(parsed)
    return folds.fenced(parsed)


def shared_address(name: str, write: Callable[[Module], object]) -> int:
    """Of a function of fxjit's own, whose name tells all that it does. It is kept on disk."""
    if name not in _shared:
        if (code := (entry := Entry(own_folder(), name, "")).read()) is None:
            write(module := new_module())
            entry.write(code := engine().object_code(optimized(module, name)))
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

    def address(self, function: Function) -> int:
        if function not in self.loaded:
            fingerprint = Fingerprint(function)
            entry = Entry(self.folder, f"{function.name} {function.origin}", fingerprint.digest)
            data = (on_disk := entry.read()) or _compiled.get(fingerprint.digest)
            if data is None:
                data, self.has_compiled = _compile(function, fingerprint), True
            if not on_disk:
                entry.write(_compiled.setdefault(fingerprint.digest, data))
            self.loaded[function] = self._load(data, fingerprint.references)
        return self.loaded[function][1]

    def named(self, name: str, make: Callable[[], Function]) -> int:
        """For a function of fxjit's own, which is not even made if it is on disk."""
        entry = Entry(self.folder, name, "")
        if (data := entry.read()) is None:
            unit = Unit()
            unit.write(make(), _placeholder(_OWN))
            unit.finish(self.located_errors)
            entry.write(data := engine().object_code(optimized(unit.module, _placeholder(_OWN))))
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
                self.address(target)
                symbols[number] = self.loaded[target][0]
            else:
                symbols[number] = _symbol_for(target, target.ctypes.data)
        linked = _PLACEHOLDER.sub(lambda x: symbols[int(x[1])].encode(), code.object_code)
        return symbols[_OWN], engine().load(linked, symbols[_OWN])


def _symbol_for(owner: object, address: int) -> str:
    _kept.append(owner)
    binding.add_symbol(symbol := _new_symbol(), address)
    return symbol


def _compile(function: Function, fingerprint: Fingerprint) -> bytes:
    unit = _Separate(fingerprint)
    unit.write(function, _placeholder(_OWN))
    for name, write in (helpers := unit.module.shared or {}).items():
        shared_address(name, write)
    object_code = engine().object_code(optimized(unit.module, _placeholder(_OWN)))
    code = _Code(object_code, unit.sites, {name: _shared[name][0] for name in helpers})
    _Writer(file := io.BytesIO(), fingerprint).dump(code)
    return file.getvalue()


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
