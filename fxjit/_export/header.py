"""The header, and the prototypes that the source shares with it."""

import inspect
from collections.abc import Iterator, Sequence
from enum import Enum
from typing import Any

from fxjit._backends.c.text import Names, comment, paragraph, signed
from fxjit._export.entries import Entry
from fxjit._export.layouts import Layout, Numbers, Struct
from fxjit._export.naming import Naming
from fxjit._values.format import Format
from fxjit._values.rng import Rng

_STATE_PROTOTYPES = {
    "checksum": ("uint64_t {0}_checksum(const {0} *state)", "As sim.checksum."),
    "checksums": (
        "void {0}_checksums(const {0} *state, uint64_t *each)",
        "That of each of its {count} fields, as a replay has them.",
    ),
    "load": (
        "int {0}_load({0} *state, const uint8_t *bytes, size_t size)",
        "Takes the first state of a snapshot or replay. On an error, *state stays as it was.",
    ),
    "save": (
        "size_t {0}_save(const {0} *state, uint8_t *bytes, size_t room)",
        "Returns the size of a snapshot, and writes that if it fits.",
    ),
}

_API = """\
#if !defined({0}) && defined({1}) && defined(_WIN32)
#define {0} __declspec(dllexport)
#elif !defined({0})
#define {0}
#endif"""


def state_prototype(naming: Naming, own: str, type: str) -> str:
    return f"{naming.api} {_STATE_PROTOTYPES[own][0].format(type)}"


def hash_prototype(naming: Naming) -> str:
    parameters = "const uint8_t *bytes, size_t size, uint64_t seed"
    return f"{naming.api} uint64_t {naming.prefix}_hash({parameters})"


def error_prototype(naming: Naming) -> str:
    return f"{naming.api} const char *{naming.prefix}_error(int status)"


def is_by_value(layout: Layout) -> bool:
    return isinstance(layout, Numbers) and layout.shape is None


def type_name(naming: Naming, layout: Layout) -> str:
    if isinstance(layout, Numbers) and layout.meaning in naming.enums:
        return naming.enums[layout.meaning]
    if isinstance(layout, Numbers) and layout.meaning is not Rng:
        return "bool" if layout.dtype == bool else f"{layout.dtype}_t"
    return naming.types[layout if isinstance(layout, Struct) else Rng]


def prototype(naming: Naming, entry: Entry, written: set[str], prefix: str = "") -> str:
    parameters, lengths = [], naming.lengths(entry)
    for name, own in naming.parameters(entry).items():
        layout = entry.parameters[name]
        const, star = ("", "") if is_by_value(layout) else ("const " * (name not in written), "*")
        parameters.append(f"{const}{type_name(naming, layout)} {star}{prefix}{own}")
        parameters += [f"size_t {prefix}{lengths[name]}"] if name in lengths else []
    if entry.result.size:
        parameters.append(f"{type_name(naming, entry.result)} *result")
    parameters.append("void *scratch")
    start = f"{naming.api} int {naming.functions[entry]}("
    is_long = len(start) + len(", ".join(parameters)) > 97
    return start + (f",\n{' ' * len(start)}" if is_long else ", ").join(parameters) + ")"


def header(naming: Naming, written: dict[Entry, set[str]], scratch: int, checks: bool) -> str:
    prefix, hidden = naming.prefix, _inner_names(naming)
    parts = [
        paragraph(
            f"{prefix}: exported by fxjit, with the same bits as its Python source on any machine. "
            "A fixed-point value is its raw integer: in Q16.16, the number times 2^16. Arrays are "
            "in C order, and one that is written to may overlap no other."
            + " Indices are not checked, so one that is out of range is undefined."
            * (not checks)
        ),
        f"#ifndef {naming.guard}\n#define {naming.guard}",
        "#include <stdbool.h>\n#include <stddef.h>\n#include <stdint.h>",
        _API.format(naming.api, naming.building),
        comment("The host's macros, such as `near`, must not change the names below.")
        + "".join(f'\n#pragma push_macro("{x}")\n#undef {x}' for x in hidden),
        '#ifdef __cplusplus\nextern "C" {\n#endif',
        paragraph(
            "Each function takes this many bytes of scratch, aligned to 8, for its new arrays. "
            "It keeps nothing there between calls."
        )
        + f"\n#define {naming.scratch} {scratch}",
        *(_enum(naming, x) for x in naming.enums),
        *(y for x in naming.types for y in _struct(naming, x)),
        paragraph(
            "Each function returns a status: 0 if all went well; -1 if it ran to its end, but a "
            'format with overflow="flag" overflowed; and above 0 for an error. This describes one.'
        )
        + f"\n{error_prototype(naming)};",
        *(y for x, own in written.items() for y in _function(naming, x, own)),
        *_state_functions(naming),
        "#ifdef __cplusplus\n}\n#endif",
        f"#ifndef {naming.building}\n"
        + "".join(f'#pragma pop_macro("{x}")\n' for x in hidden)
        + "#endif",
        "#endif",
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def _inner_names(naming: Naming) -> list[str]:
    """Of users' members and parameters."""
    members = (naming.members(x) for x in naming.types if isinstance(x, Struct))
    parameters = (naming.parameters(x).values() for x in naming.functions)
    return sorted({x for names in (*members, *parameters) for x in names})


def documentation(thing: Any) -> str:
    """Unless it is the one that a NamedTuple makes up."""
    text = inspect.cleandoc(thing.__doc__ or "")
    return "" if text.startswith(f"{thing.__name__}(") and isinstance(thing, type) else text


def described(layout: Layout) -> str:
    """What its C type does not tell."""
    meaning = getattr(layout, "meaning", None)
    if isinstance(meaning, Format):
        return str(meaning)
    return meaning.__name__ if meaning and meaning is not Rng else ""


def _enum(naming: Naming, kind: type[Enum]) -> str:
    members = (
        f"#define {naming.macro(kind.__name__, name)} ({signed(int(x.value))})"
        for name, x in kind.__members__.items()
    )
    return "\n".join([f"typedef int64_t {naming.enums[kind]};", *members])


def _axes(layout: Layout) -> tuple[int, ...]:
    """Of its declaration."""
    shape = getattr(layout, "shape", None) or ()
    return shape[:-1] if getattr(layout, "meaning", None) is Rng else shape


def _shape_macros(naming: Naming, shape: Sequence[int], *parts: str) -> dict[str, int]:
    endings = ["LEN"] if len(shape) == 1 else [f"DIM{n}" for n in range(len(shape))]
    return {naming.macro(*parts, x): n for x, n in zip(endings, shape, strict=True)}


def _defined(macros: dict[str, int]) -> str:
    return "\n".join(f"#define {name} {value}" for name, value in macros.items())


def _struct(naming: Naming, struct: Any) -> Iterator[str]:
    name, macros = naming.types[struct], dict[str, int]()
    if struct is Rng:
        text, rows = "A PCG32 generator.", [("uint64_t state;", ""), ("uint64_t increment;", "odd")]
    else:
        is_users = not struct.kind.__module__.startswith(("builtins", "fxjit"))
        text, rows = documentation(struct.kind) * is_users, list(_members(naming, struct, macros))
    yield _defined(macros)
    yield "\n".join(
        [*[comment(text)] * bool(text), f"typedef struct {name} {{", *_aligned(rows), f"}} {name};"]
    )


def _members(naming: Naming, struct: Struct, macros: dict[str, int]) -> Iterator[tuple[str, str]]:
    """Each declaration and its note. It adds to the macros."""
    short, group, names = naming.short(struct), struct.group, naming.members(struct)
    if group and group.capacity is not None:
        macros[naming.macro(short, "CAPACITY")] = group.capacity
    for n, (wish, own, member) in enumerate(zip(struct.names, names, struct.members, strict=True)):
        if member.size:
            part: Any = group and group.parts[n]
            shape = _axes(member)
            named = (
                shape
                if not group
                else part.shape * part.is_array
                if isinstance(member, Numbers)
                else ()
            )
            macros |= (lengths := _shape_macros(naming, named, short, own))
            axes = "".join(f"[{x}]" for x in (*shape[: len(shape) - len(named)], *lengths))
            notes = [wish] * (wish != own) + [described(member), "empty" * (0 in shape)]
            is_no_rng = 0 in shape and getattr(member, "meaning", None) is Rng
            kind = "uint64_t" if is_no_rng else type_name(naming, member)
            yield f"{kind} {own}{'[1]' if 0 in shape else axes};", ", ".join(filter(None, notes))
        if group and (gap := struct.offsets[n + 1] - struct.offsets[n] - member.size):
            yield f"uint8_t {Names(names).new(f'padding_{n}')}[{gap}];", ""


def _aligned(rows: Sequence[tuple[str, str]]) -> Iterator[str]:
    width = max((len(code) for code, note in rows if note), default=0)
    return (
        f"    {code:{width}}  {comment(note)}" if note else f"    {code}" for code, note in rows
    )


def _function(naming: Naming, entry: Entry, written: set[str]) -> Iterator[str]:
    macros, notes = dict[str, int](), []
    layouts = {own: entry.parameters[name] for name, own in naming.parameters(entry).items()}
    sized = {naming.parameters(entry)[x] for x in entry.sized}
    for own, layout in (layouts | {"result": entry.result}).items():
        macros |= (lengths := _shape_macros(naming, _axes(layout), entry.name, own))
        shape = "up to " * (own in sized) + " x ".join(lengths)
        if note := ", ".join(filter(None, [described(layout), shape])):
            notes.append(f"{own}: {note}")
    text = "\n\n".join(filter(None, [documentation(entry.original), "\n".join(notes)]))
    yield _defined(macros)
    yield "\n".join([*[comment(text)] * bool(text), f"{prototype(naming, entry, written)};"])


def _state_functions(naming: Naming) -> Iterator[str]:
    for layout, fields in naming.states.items():
        macro = naming.macro(naming.short(layout), "FIELDS")
        yield f"#define {macro} {len(fields)}"
        for own, (_, text) in _STATE_PROTOTYPES.items():
            declaration = state_prototype(naming, own, naming.types[layout])
            yield f"{comment(text.format(count=macro))}\n{declaration};"
    if naming.states:
        yield comment("XXH3-64, which seals a replay's frames.") + f"\n{hash_prototype(naming)};"
