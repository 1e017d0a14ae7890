"""The JavaScript module around the WebAssembly, and its TypeScript types."""

import json
import math
from collections.abc import Callable, Iterator
from enum import Flag
from functools import partial
from importlib.resources import files
from typing import Any

from fxjit._backends.c.text import comment
from fxjit._export.entries import Entry
from fxjit._export.header import described, documentation
from fxjit._export.layouts import Layout, Numbers, Struct
from fxjit._export.naming import STATE_FUNCTIONS, Naming
from fxjit._export.source import Program
from fxjit._export.states import snapshot_size
from fxjit._routines.types import Maybe
from fxjit._values.rng import Rng
from fxjit._values.structs.lists import List

_OWN_NAMES = "overflowed", "hash", "then"  # with the last, `await` would take it for a promise


def exported(naming: Naming) -> list[str]:
    """The functions of the WebAssembly."""
    of_states = [f"{naming.types[x]}_{own}" for x in naming.states for own in STATE_FUNCTIONS]
    shared = [f"{naming.prefix}_{x}" for x in ("error", "hash")[: 1 + bool(naming.states)]]
    return [*naming.functions.values(), *of_states, *shared]


def module(program: Program) -> str:
    naming = program.naming
    names = [*(x.name for x in naming.functions), *(_class_name(naming, x) for x in naming.states)]
    for name in [*names, *_enums(naming)]:
        if name in _OWN_NAMES:
            raise ValueError(f"`{name}` has a meaning of its own in JavaScript: use another name")
    description = {
        "name": naming.prefix,
        "scratch": program.scratch,
        "classes": [
            {
                "name": _class_name(naming, x),
                "symbol": naming.types[x],
                "layout": _layout(x),
                "fields": len(fields),
                "snapshot": snapshot_size(fields, x),
            }
            for x, fields in naming.states.items()
        ],
        "enums": [
            [name, [[own, str(int(x.value))] for own, x in kind.__members__.items()]]
            for name, kind in _enums(naming).items()
        ],
        "functions": [_function(program, x) for x in naming.functions],
    }
    runtime = files("fxjit._export").joinpath("runtime.mjs").read_text("utf-8")
    runtime = runtime.replace("./EXPORT.wasm", f"./{naming.prefix}.wasm")
    return f"{runtime}\nconst EXPORT = {json.dumps(description)};\n"


def _enums(naming: Naming) -> dict[str, Any]:
    """By the user's names, unless those are taken."""
    names = [x.__name__ for x in naming.enums] + [x.name for x in naming.functions]
    return {
        x.__name__ if names.count(x.__name__) == 1 else own.removeprefix(f"{naming.prefix}_"): x
        for x, own in naming.enums.items()
    }


def _class_name(naming: Naming, layout: Any) -> str:
    """The user's own, unless it is that of two layouts."""
    alike = (x for x in naming.types if getattr(x, "kind", None) is layout.kind and not x.axes)  # type: ignore[union-attr]
    is_first = layout.kind is not List and next(alike) == layout
    return str(layout.kind.__name__) if is_first else naming.short(layout)


def _function(program: Program, entry: Entry) -> dict[str, Any]:
    naming = program.naming
    parameters = [
        {
            "name": name,
            "layout": _layout(x, naming) | (_rows(x) if name in entry.sized else {}),
            "isWritten": name in program.written[entry],
        }
        for name, x in entry.parameters.items()
        if x.size
    ]
    result = _layout(entry.result) if entry.result.size else None
    return {
        "name": entry.name,
        "symbol": naming.functions[entry],
        "parameters": parameters,
        "result": result,
    }


def _rows(layout: Any) -> dict[str, int]:
    return {"row": math.prod(layout.shape[1:])}


def _layout(
    layout: Layout, naming: Naming | None = None, offset: int = 0, is_in_struct: bool = False
) -> dict[str, Any]:
    found: dict[str, Any] = {"offset": offset, "size": layout.size}
    if isinstance(layout, Numbers):
        count = None if layout.shape is None else layout.count
        found |= {"isNumber": True} if is_in_struct and layout.shape == () else {}
        return found | {"array": _array(layout), "count": count, "isBool": layout.dtype == bool}
    if isinstance(layout, Struct):
        triples = zip(layout.names, layout.members, layout.offsets, strict=False)
        members = [
            {"name": name, **_layout(x, naming, at, bool(layout.group))} for name, x, at in triples
        ]
        found |= {"members": members, "isTuple": layout.kind is tuple}
        found |= (
            {"isStruct": True}
            if layout.group
            else {"isOptional": True}
            if layout.kind is Maybe
            else {}
        )
    return found | (
        {"class": _class_name(naming, layout)} if naming and layout in naming.states else {}
    )


def _array(numbers: Numbers) -> str:
    is_signed, bits = (
        numbers.dtype.kind == "i" and numbers.meaning is not Rng,
        8 * numbers.dtype.itemsize,
    )
    return f"{'Big' * (bits == 64)}{'Int' if is_signed else 'Uint'}{bits}Array"


def types(program: Program) -> str:
    naming = program.naming
    members = [y for x in naming.functions for y in _method(naming, x)]
    for layout in naming.states:
        own = f"State<{naming.types[layout]}>"
        members.append(
            f"readonly {json.dumps(_class_name(naming, layout))}: {{ load(bytes: Bytes): {own} }};"
        )
    members += ["/** XXH3-64. */", "hash(bytes: Bytes, seed?: Integer): bigint;"] * bool(
        naming.states
    )
    for name, kind in _enums(naming).items():
        values = (
            f"readonly {json.dumps(own)}: {int(x.value)}n" for own, x in kind.__members__.items()
        )
        members.append(f"readonly {json.dumps(name)}: {{ {'; '.join(values)} }};")
    interfaces = [f"export type {own} = {_values_of(x)};" for x, own in naming.enums.items()]
    interfaces += (
        f"export type {own} = {_fields(naming, x)};"
        for x, own in naming.types.items()
        if x in naming.states or getattr(x, "group", None)
    )
    template = files("fxjit._export").joinpath("runtime.d.mts").read_text("utf-8")
    return (
        "\n\n".join(
            [
                template.replace("  // FUNCTIONS\n", "".join(f"  {x}\n" for x in members)).strip(),
                *interfaces,
            ]
        )
        + "\n"
    )


def _method(naming: Naming, entry: Entry) -> Iterator[str]:
    layouts = {own: entry.parameters[name] for name, own in naming.parameters(entry).items()}
    notes = [f"@param {own}_ {text}" for own, x in layouts.items() if (text := described(x))]
    if text := "\n".join(filter(None, [documentation(entry.original), *notes])):
        yield comment(text, "  ").lstrip().replace("/*", "/**", 1)
    parameters = ", ".join(f"{own}_: {_type(naming, True, x, '  ')}" for own, x in layouts.items())
    result = _type(naming, False, entry.result, "  ") if entry.result.size else "void"
    yield f"{json.dumps(entry.name)}({parameters}): {result};"


def _values_of(kind: Any) -> str:
    return "bigint" if issubclass(kind, Flag) else " | ".join(f"{int(x.value)}n" for x in kind)


def _fields(naming: Naming, layout: Any) -> str:
    """As a state has them."""

    def member(x: Any, indent: str) -> str:
        if isinstance(x, Numbers):
            return _array(x)
        return naming.types[x] if x.group else _members(x, member, indent)

    return _members(layout, member, "")


def _type(
    naming: Naming, is_argument: bool, layout: Layout, indent: str, is_in_struct: bool = False
) -> str:
    if isinstance(layout, Numbers):
        if layout.shape is not None and not (is_in_struct and layout.shape == ()):
            return "ArrayLike<Integer>" if is_argument else _array(layout)
        if layout.meaning in naming.enums:
            return naming.enums[layout.meaning] + " | number" * is_argument
        number = "bigint" if layout.dtype.itemsize == 8 else "number"
        return "Integer" if is_argument else "boolean" if layout.dtype == bool else number
    if not isinstance(layout, Struct):
        return "null"
    if layout.kind is Maybe:
        return f"{_type(naming, is_argument, layout.members[1], indent)} | null"
    member = partial(_type, naming, is_argument, is_in_struct=bool(layout.group))
    states = [f"State<{naming.types[layout]}>"] if is_argument and layout in naming.states else []
    return " | ".join(
        states + [_members(layout, member, indent)] * bool(layout.group or not states)
    )


def _members(layout: Struct, type_of: Callable[[Any, str], str], indent: str) -> str:
    parts = [type_of(x, f"{indent}  ") for x in layout.members]
    if layout.kind is tuple:
        return f"[{', '.join(parts)}]"
    notes = (f" {comment(text)}" * bool(text) for text in map(described, layout.members))
    lines = (
        f"{indent}  {json.dumps(x)}: {y};{z}\n"
        for x, y, z in zip(layout.names, parts, notes, strict=True)
    )
    return f"{{\n{''.join(lines)}{indent}}}"
