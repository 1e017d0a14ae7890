"""The JavaScript module around the WebAssembly, and its TypeScript types."""

import json
from collections.abc import Iterator
from importlib.resources import files
from typing import Any

from fxjit._backends.c.text import comment
from fxjit._export.entries import Entry
from fxjit._export.header import described, documentation
from fxjit._export.layouts import Layout, Numbers, Struct
from fxjit._export.naming import STATE_FUNCTIONS, Naming
from fxjit._export.source import Program
from fxjit._export.states import snapshot_size
from fxjit._values.rng import Rng

_OWN_NAMES = "overflowed", "hash", "then"  # with the last, `await` would take it for a promise


def exported(naming: Naming) -> list[str]:
    """The functions of the WebAssembly."""
    of_states = [f"{naming.types[x]}_{own}" for x in naming.states for own in STATE_FUNCTIONS]
    shared = [f"{naming.prefix}_{x}" for x in ("error", "hash")[: 1 + bool(naming.states)]]
    return [*naming.functions.values(), *of_states, *shared]


def module(program: Program) -> str:
    naming = program.naming
    for name in (x.name for x in naming.functions), (_class_name(naming, x) for x in naming.states):
        if clash := next((x for x in name if x in _OWN_NAMES), None):
            raise ValueError(f"`{clash}` has a meaning of its own in JavaScript: use another name")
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
        "functions": [_function(program, x) for x in naming.functions],
    }
    runtime = files("fxjit._export").joinpath("runtime.mjs").read_text("utf-8")
    return f"{runtime}\nconst EXPORT = {json.dumps(description)};\n"


def _class_name(naming: Naming, layout: Any) -> str:
    """The user's own, unless it is that of two layouts."""
    is_first = next(x for x in naming.types if getattr(x, "kind", None) is layout.kind) == layout
    return str(layout.kind.__name__) if is_first else naming.short(layout)


def _function(program: Program, entry: Entry) -> dict[str, Any]:
    naming = program.naming
    parameters = [
        {"name": name, "layout": _layout(x, naming), "isWritten": name in program.written[entry]}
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


def _layout(layout: Layout, naming: Naming | None = None, offset: int = 0) -> dict[str, Any]:
    found: dict[str, Any] = {"offset": offset, "size": layout.size}
    if isinstance(layout, Numbers):
        count = None if layout.shape is None else layout.count
        return found | {"array": _array(layout), "count": count, "isBool": layout.dtype == bool}
    if isinstance(layout, Struct):
        triples = zip(layout.names, layout.members, layout.offsets, strict=False)
        members = [{"name": name, **_layout(x, naming, at)} for name, x, at in triples]
        found |= {"members": members, "isTuple": layout.kind is tuple}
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
    interfaces = [
        f"export type {naming.types[x]} = {_type(naming, x, False, '')};" for x in naming.states
    ]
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
    parameters = ", ".join(f"{own}_: {_type(naming, x, True, '  ')}" for own, x in layouts.items())
    result = _type(naming, entry.result, False, "  ") if entry.result.size else "void"
    yield f"{json.dumps(entry.name)}({parameters}): {result};"


def _type(naming: Naming, layout: Layout, is_argument: bool, indent: str) -> str:
    if isinstance(layout, Numbers):
        if layout.shape is not None:
            return "ArrayLike<Integer>" if is_argument else _array(layout)
        number = (
            "boolean"
            if layout.dtype == bool
            else "bigint"
            if layout.dtype.itemsize == 8
            else "number"
        )
        return "Integer" if is_argument else number
    if not isinstance(layout, Struct):
        return "null"
    if is_argument and layout in naming.states:
        return f"State<{naming.types[layout]}>"
    parts = [_type(naming, x, is_argument, f"{indent}  ") for x in layout.members]
    if layout.kind is tuple:
        return f"[{', '.join(parts)}]"
    notes = (f" {comment(text)}" * bool(text) for text in map(described, layout.members))
    lines = (
        f"{indent}  {json.dumps(x)}: {y};{z}\n"
        for x, y, z in zip(layout.names, parts, notes, strict=True)
    )
    return f"{{\n{''.join(lines)}{indent}}}"
