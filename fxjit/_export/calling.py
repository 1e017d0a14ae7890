"""Calls the exported C from Python, as the original would be called."""

import ctypes
from collections.abc import Callable
from dataclasses import replace
from functools import partial, wraps
from types import SimpleNamespace
from typing import Any

import numpy as np

from fxjit._backends.llvm import flag
from fxjit._export.building import shared_library
from fxjit._export.entries import Entry, arguments_of, require_apart
from fxjit._export.header import is_by_value
from fxjit._export.layouts import Numbers, built, cells, raws_of, view
from fxjit._export.source import Program
from fxjit._ir.locations import Location

Run = Callable[[list[Any]], int]  # from each argument's memory, or a scalar in no dimensions


def loaded(program: Program) -> SimpleNamespace:
    library = shared_library(program)
    runs = {x: partial(_run, library[own]) for x, own in program.naming.functions.items()}
    return SimpleNamespace(**{x.name: caller(program, x, run) for x, run in runs.items()})


def _run(function: Any, memories: list[Any]) -> int:
    arguments = (
        ctypes.c_void_p(x.ctypes.data) if x.ndim else np.ctypeslib.as_ctypes_type(x.dtype)(x.item())
        for x in memories
    )
    return function(*arguments)  # type: ignore[no-any-return]


def caller(program: Program, entry: Entry, run: Run) -> Callable[..., Any]:
    own_cells = {name: list(cells(x)) for name, x in entry.parameters.items()}

    @wraps(entry.original)
    def call(*args: Any, **named: Any) -> Any:
        given = arguments_of(entry.original, args, named)
        require_apart(given, program.written[entry])
        arguments, copies = list[Any](), []
        for name, layout in entry.parameters.items():
            own, lengths = own_cells[name], getattr(given[name], "shape", ())[: name in entry.sized]
            if lengths and isinstance(layout, Numbers) and layout.shape:
                layout = replace(layout, shape=lengths + layout.shape[1:])
                own = list(cells(layout))
            raws, memory = list(raws_of(layout, given[name], name)), _memory(layout.size)
            for cell, raw in zip(own, raws, strict=True):
                view(cell, memory)[...] = raw
                if name in program.written[entry] and raw.flags.writeable:
                    copies.append((raw, view(cell, memory)))
            arguments += [raws[0] if is_by_value(layout) else memory] * bool(layout.size)
            arguments += (np.array(x, np.uintp) for x in lengths)
        result = _memory(entry.result.size)
        status = run([*arguments, *[result] * bool(entry.result.size), _memory(program.scratch)])
        for raw, copy in copies:
            raw[...] = copy
        if status > 0:
            (kind, details, _), line = program.errors[status - 1]
            raise kind(*Location(line).added_to(kind, details))
        if status:
            flag.byte.value = 1
        return built(entry.result, (view(x, result) for x in cells(entry.result)))

    return call


def _memory(size: int) -> Any:
    return np.empty(-(-size // 8), np.uint64)
