"""The C file: the user's functions, a public one around each entry, and those of the states."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from fxjit._backends.c.expressions import Value, cast
from fxjit._backends.c.library import library, needed_by
from fxjit._backends.c.pointers import Member, Pointee
from fxjit._backends.c.text import indented, paragraph, string
from fxjit._backends.c.unit import Unit
from fxjit._backends.c.values import Values, varies
from fxjit._export import states
from fxjit._export.entries import Entry
from fxjit._export.header import error_prototype, header, is_by_value, prototype
from fxjit._export.layouts import Cell, Layout, Numbers, Struct, member_types
from fxjit._export.naming import Naming
from fxjit._frontend import compiling
from fxjit._ir.node import Node, bounds
from fxjit._ir.program import Error, Line
from fxjit._passes.demands import Demands
from fxjit._passes.lowering import lowered_with_callees
from fxjit._routines.references import StructType
from fxjit._routines.types import OptionalType, Type
from fxjit._values.format import Format
from fxjit._values.rng import Rng

_ASSUMPTIONS = """\
/* C leaves these to the compiler. Every known one agrees, and any other stops here. */
typedef char fxjit_assumptions[
    (INT32_C(-4) >> 1 == -2 && INT64_C(-4) >> 1 == -2 && (int32_t)UINT32_MAX == -1 &&
     (int64_t)UINT64_MAX == -1 && sizeof(bool) == 1 && sizeof(int) <= 4) * 2 - 1];

/* The Python may compare a thing with itself, as for a shape that is now known. */
#if defined(__clang__) || (defined(__GNUC__) && __GNUC__ >= 6)
#pragma GCC diagnostic ignored "-Wtautological-compare"
#endif"""


@dataclass(frozen=True)
class Program:
    """An export as text, and what it takes to call that."""

    naming: Naming
    written: dict[Entry, set[str]]  # the parameters that each may write to
    errors: list[tuple[Error, Line | None]]  # from status 1 on
    scratch: int
    header: str
    source: str


@compiling()
def program(prefix: str, entries: Sequence[Entry], scratch: int | None, checks: bool) -> Program:
    naming = Naming(prefix, entries)
    pointees = {
        nodes[0]: _pointee(naming, cell.numbers)
        for x in entries
        for _, cell, nodes in x.inputs()
        if not is_by_value(cell.numbers)
    }
    unit = Unit([lowered_with_callees(x.code) for x in entries], pointees, naming.names, scratch)
    written = {
        x: {
            name
            for name, cell, nodes in x.inputs()
            if nodes[0] in unit.memory.written and not is_by_value(cell.numbers)
        }
        for x in entries
    }
    parts = [_public(naming, unit, x, written[x]) for x in entries]
    parts += [*states.definitions(naming, unit), _errors(naming, unit)]
    body = "\n\n".join([*unit.definitions(), *parts])
    helpers = needed_by(
        body, [library("fxjit._backends.c", "helpers.c"), library("fxjit._export", "states.c")]
    )
    if clash := next((x for x in helpers if x in naming.names), None):
        raise ValueError(
            f"{clash} is the name of a helper in the C file: give the export another name"
        )
    top = [
        paragraph(f"Exported by fxjit. {prefix}.h describes it."),
        f'#define {naming.building}\n#include "{prefix}.h"',
        _ASSUMPTIONS,
        *_sizes(naming),
    ]
    source = "\n\n".join([*top, *helpers.values(), body]) + "\n"
    return Program(
        naming,
        written,
        unit.errors,
        unit.memory.size,
        header(naming, written, unit.memory.size, checks),
        source,
    )


def _sizes(naming: Naming) -> Iterator[str]:
    """The code finds the fields of a struct by their offsets."""
    for layout, name in naming.types.items():
        if isinstance(layout, Struct) and layout.group:
            test = f"sizeof({name}) == {layout.size}u"
            yield f"typedef char {naming.names.new('size_of_' + name)}[{test} ? 1 : -1];"


def _pointee(naming: Naming, layout: Layout) -> Pointee:
    if isinstance(layout, Numbers):
        return Pointee("uint8_t" if layout.dtype == bool else f"{layout.dtype}_t")
    assert isinstance(layout, Struct)
    members = []
    for name, own, offset in zip(
        naming.members(layout), layout.members, layout.offsets, strict=False
    ):
        if own.size:
            pointee = _pointee(naming, own)
            is_as_held = isinstance(own, Numbers) and own.dtype != bool and own.meaning is not Rng
            shape = own.shape if is_as_held and own.count else None  # type: ignore[union-attr]
            members.append(Member(name, offset, own.size, pointee, shape))
            members += (
                x._replace(path=f"{name}.{x.path}", offset=offset + x.offset)
                for x in pointee.members
            )
    return Pointee(naming.types.get(layout, "void"), tuple(members))


def _public(naming: Naming, unit: Unit, entry: Entry, written: set[str]) -> str:
    code, lengths = lowered_with_callees(entry.code), naming.lengths(entry)
    own, callee = {x: f"arg_{y}" for x, y in naming.parameters(entry).items()}, unit.callees[code]
    types = dict(zip(code.inputs, callee.inputs, strict=True))
    given, used, lines = dict[Node, str](), set[str](), list[str]()
    for name, cell, (first, *rest) in entry.inputs():
        given |= {x: str(x.low) for x in rest}
        if first in types:
            given[first] = _argument(
                naming, cell, own[name], is_by_value(entry.parameters[name]), types[first]
            )
            used.add(name)
        if name in lengths:
            length, most = f"arg_{lengths[name]}", cell.numbers.shape[0]
            error = Error(
                ValueError, (f"the length of {name} is at most {most}, as it was exported",)
            )
            lines.append(f"if ({length} > {most}u) return {unit.status(error, None)};")
            given[rest[0]] = cast(types.get(rest[0], "uint64_t"), length)
    values = Values(Demands([]), unit)
    outputs = [Value(f"out{n}", x) for n, x in enumerate(callee.outputs)]
    values.values |= zip(filter(varies, code.outputs), outputs, strict=True)  # type: ignore[arg-type]
    context = {"scratch": "(char *)scratch", "overflowed": "&overflowed"}
    arguments = [
        *map(given.get, code.inputs),
        *(f"&{x.text}" for x in outputs),
        *map(context.get, callee.context),
    ]
    lines += [f"{x.declared()} = 0;" for x in outputs]
    lines += ["int overflowed = 0;"] * ("overflowed" in callee.context)
    lines += (f"(void){x};" for name, x in own.items() if name not in used)
    lines += ["(void)scratch;"] * ("scratch" not in callee.context)
    lines += (f"fx_free_block(scratch, {x.start}u, {x.size}u);" for x in unit.arenas(code))
    if len(text := ", ".join(map(str, arguments))) > 70:
        text = "\n        " + ",\n        ".join(map(str, arguments))
    lines += [f"int status = {callee.name}({text});", "if (status) return status;"]
    pointers = {x: y.text for x, y in values.values.items() if y.is_pointer}
    nodes = (
        pointers.get(x) or values.fetch(x if varies(x) else bounds(x)[0], 64)  # type: ignore[arg-type]
        for x in code.outputs
    )
    lines += _result(naming, Cell(entry.result, 0, ()), entry.result_type, list(nodes))
    lines += ["(void)result;"] * (
        entry.result.size > 0 and not any("result" in x for x in lines[-1:])
    )
    lines.append("return -overflowed;" if "overflowed" in callee.context else "return 0;")
    return "\n".join([prototype(naming, entry, written, "arg_"), "{", *indented(lines), "}"])


def _address(naming: Naming, cell: Cell, pointer: str) -> str:
    return f"&{pointer}->{naming.path(cell)}" if cell.path else pointer


def _argument(naming: Naming, cell: Cell, name: str, is_whole: bool, type: str) -> str:
    """A scalar is brought into the range that the code relies on."""
    numbers, address = cell.numbers, _address(naming, cell, name)
    if not is_by_value(numbers):
        return f"({type}){address}" if type.endswith("*") else f"({type})FX_ADDRESS({address})"
    if numbers.dtype == bool and not is_whole:
        return f"*(const uint8_t *){address} != 0"
    value = address.lstrip("&")
    if not (isinstance(format := numbers.meaning, Format) and format._has_spare_bits):
        return value
    width = Value("", type).width
    spare, moved = (
        width - format._spec.bits,
        f"(uint{width}_t){value} << {width - format._spec.bits}",
    )
    return f"{cast(type, moved) if format.signed else moved} >> {spare}"


def _result(naming: Naming, cell: Cell, kind: Type, nodes: Sequence[str]) -> Iterator[str]:
    layout = cell.numbers
    if isinstance(layout, Numbers):
        yield from _numbers(naming, cell, *nodes)
    elif isinstance(kind, StructType):
        source = f"FX_OFFSET(const void *, {nodes[0]}, 0)"
        yield f"fx_copy({_address(naming, cell, 'result')}, {source}, {layout.size}u);"
    elif isinstance(layout, Struct):
        rest, lines = iter(nodes), []
        for n, (member, own) in enumerate(zip(layout.members, member_types(kind), strict=True)):
            part = Cell(member, 0, (*cell.path, (layout, n)))
            lines.append(list(_result(naming, part, own, [next(rest) for _ in own.leaves("")])))
        if isinstance(kind, OptionalType):
            lines[1] = [f"if ({nodes[0]}) {{", *indented(lines[1]), "}"]
        yield from (x for own in lines for x in own)


def _numbers(naming: Naming, cell: Cell, first: str, *rest: str) -> Iterator[str]:
    numbers: Numbers = cell.numbers
    is_bool = numbers.dtype == bool
    kind = "uint8_t" if is_bool else f"{numbers.dtype}_t"
    if numbers.shape is None:
        place = f"result->{naming.path(cell)}" if cell.path else "*result"
        yield f"{place} = {first} != 0;" if is_bool else f"{place} = {cast(kind, first)};"
    elif numbers.count:
        source, target, stride = [], [], numbers.count
        for n, length in enumerate(numbers.shape):
            stride //= length
            source.append(f"i{n} * {rest[len(numbers.shape) + n]}")
            target.append(f"i{n} * {stride}u")
            yield "    " * n + f"for (uint64_t i{n} = 0; i{n} < {length}u; i{n}++)"
        item = f"*FX_OFFSET(const {kind} *, {first}, {' + '.join(source) or 0}){' != 0' * is_bool}"
        place = f"(({kind} *){_address(naming, cell, 'result')})[{' + '.join(target) or 0}]"
        yield "    " * len(numbers.shape) + f"{place} = {item};"


def _errors(naming: Naming, unit: Unit) -> str:
    texts = {-1: "the overflow flag was set", 0: "no error"}
    texts |= {n: _message(*x) for n, x in enumerate(unit.errors, 1)}
    cases = (f"case {n}: return {string(text)};" for n, text in texts.items())
    lines = ["switch (status) {", *cases, 'default: return "no such status";', "}"]
    return "\n".join([error_prototype(naming), "{", *indented(lines), "}"])


def _message(error: Any, line: Line | None) -> str:
    text = ": ".join([error.kind.__name__, *[", ".join(map(str, error.args))] * bool(error.args)])
    return f"{text} ({os.path.basename(line.file)}, line {line.number})" if line else text
