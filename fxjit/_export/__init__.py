"""`fxjit.Export`."""

import operator
import os
import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from fxjit._backends.c.specializing import Specializer
from fxjit._export import javascript
from fxjit._export.building import web_assembly
from fxjit._export.calling import loaded
from fxjit._export.entries import Entry, new_entry
from fxjit._export.naming import Naming
from fxjit._export.source import Program, program
from fxjit._numba.reading import python_function
from fxjit._settings import Checks


class Export:
    """Portable functions as C99 and WebAssembly, which give the same bits on any machine.

    `name` is that of the files, and the prefix of all in them. `scratch` is how many bytes new
    arrays get: by default all that they can need, and 1 MiB for those whose size has no bound.
    `checks=False` lets an overflow wrap and takes indices on trust; `boundscheck=False` does only
    the second. The environment has no say. `snapshots=False` leaves out the states' checksums,
    `load` and `save`.
    """

    __module__ = "fxjit"

    def __init__(
        self,
        name: str,
        scratch: int | None = None,
        boundscheck: bool = True,
        *,
        checks: bool = True,
        snapshots: bool = True,
    ) -> None:
        if not isinstance(name, str):
            raise TypeError(f"an export's name is text, not a {type(name).__name__}")
        if not re.fullmatch(r"[A-Za-z]\w{0,62}", name, re.ASCII):
            raise ValueError(
                f"{name!r} cannot begin names in C: use up to 63 ASCII letters, digits and "
                "underscores, and a letter first"
            )
        if scratch is not None and not 0 <= (scratch := operator.index(scratch)) < 2**31:
            raise ValueError(f"scratch is from 0 to 2^31 - 1 bytes, not {scratch}")
        self._name, self._scratch, self._checks = name, scratch, Checks.of(checks, boundscheck)
        self._entries: list[Entry] = []
        self._specializer, self._snapshots = Specializer(), snapshots

    def add(
        self,
        function: Callable[..., Any],
        *examples: Any,
        name: str | None = None,
        sized: str | Iterable[str] = (),
    ) -> None:
        """The example arguments fix the types and the shapes. They are neither run nor changed.

        `sized` names the array parameters whose length the caller chooses, up to the example's.
        """
        name = python_function(function).__name__ if name is None else name
        if not isinstance(name, str) or not name.isidentifier():
            raise ValueError(f"{name!r} is no name for a function: pass another as name=")
        own = frozenset([sized] if isinstance(sized, str) else sized)
        entry = new_entry(function, examples, name, own, self._checks, self._specializer)
        entry = entry if self._snapshots else replace(entry, states={})
        Naming(self._name, [*self._entries, entry])  # which refuses a clash
        self._entries.append(entry)

    def write(self, folder: str | os.PathLike[str], *, wasm: bool = False) -> None:
        """NAME.h and NAME.c. With `wasm`, also NAME.wasm, NAME.mjs and NAME.d.mts."""
        own = self._program()
        files = {"h": own.header.encode(), "c": own.source.encode()}
        if wasm:
            files |= {
                "mjs": javascript.module(own).encode(),
                "d.mts": javascript.types(own).encode(),
            }
            files["wasm"] = web_assembly(own, javascript.exported(own.naming))
        Path(folder).mkdir(parents=True, exist_ok=True)
        for suffix, data in files.items():
            Path(folder, f"{self._name}.{suffix}").write_bytes(data)

    def load(self) -> Any:
        """Builds the C with $CC. The result has each function, to be called as the original is."""
        return loaded(self._program())

    def _program(self) -> Program:
        if not self._entries:
            raise ValueError(f"the export {self._name} has no function: call add() first")
        return program(self._name, self._entries, self._scratch, self._checks.indices)
