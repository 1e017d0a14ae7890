"""`checksum`, `load` and `save` for each state class. `states.c` has what they share."""

from collections.abc import Iterator

import msgpack

from fxjit._backends.c.text import indented
from fxjit._backends.c.unit import Unit
from fxjit._export.header import hash_prototype, state_prototype, type_name
from fxjit._export.layouts import Layout, cells
from fxjit._export.naming import Naming
from fxjit._ir.program import Error
from fxjit._values.structs.lists import List
from fxjit.sim._frames import ReplayError, binary_head, frame_before_hash
from fxjit.sim._records import check_fields
from fxjit.sim._state import RNG, Field, seed_of
from fxjit.sim._writing import oldest_version

_REFUSALS = (  # in the order of `fx_load`'s numbers
    "not a fxjit snapshot or replay, or of a later version",
    "cut short before its first state, or damaged, or a List in it is too long",
    "its fields are not those of this state",
)


def definitions(naming: Naming, unit: Unit) -> Iterator[str]:
    if naming.states:
        yield _function(hash_prototype(naming), "return fx_hash_bytes(bytes, size, seed);")
        first, *_ = (unit.status(Error(ReplayError, (x,)), None) for x in _REFUSALS)
        for layout, fields in naming.states.items():
            yield from _of_state(naming, unit, layout, fields, first)


def snapshot_size(fields: list[Field], layout: Layout) -> int:
    sizes = [x.numbers.count * x.numbers.dtype.itemsize for x in cells(layout)]
    records = ("fields", fields), ("state", 0, [b""] * len(sizes)), ("end", 0)
    frames = sum(len(frame_before_hash(msgpack.packb(x))) + 8 for x in records)
    return 15 + frames + sum(len(binary_head(x)) - 2 + x for x in sizes)


def _of_state(
    naming: Naming, unit: Unit, layout: Layout, fields: list[Field], refusal: int
) -> Iterator[str]:
    check_fields(fields)
    kind, count, rows = type_name(naming, layout), len(fields), []
    paths = [x.path for x in cells(layout)]
    for n, (cell, field) in enumerate(zip(cells(layout), fields, strict=True)):
        size, is_rng = cell.numbers.dtype.itemsize, (field.type, field.shape) == (RNG, (2,))
        item = "FX_BOOL" if field.type == "bool" else "FX_RNG" if is_rng else 0
        offset = f"offsetof({kind}, {naming.path(cell)})"
        seed, whole = f"{seed_of(field):#018x}u", cell.numbers.count * size
        lengths = [(*cell.path[:k], (x, 0)) for k, (x, _) in enumerate(cell.path) if x.kind is List]
        capacity = lengths.pop()[-1][0].group.capacity if cell.path in lengths else 0  # type: ignore[union-attr]
        item = "FX_LENGTH" if cell.path[-1][0].kind is List and field.name.endswith("len") else item
        back = n - paths.index(lengths[-1]) if lengths else 0
        rows.append(f"{{{seed}, {offset}, {whole}u, {capacity}u, {back}, {size}, {item}}},")
    table = unit.names.new(f"fields_of_{naming.short(layout)}")
    yield "\n".join([f"static const fx_field {table}[] = {{", *indented(rows), "};"])
    record = unit.array("record", "uint8_t", packed := msgpack.packb(("fields", fields)))
    described = f"(fx_class){{{table}, {count}, {record}, {len(packed)}u}}"
    yield _function(
        state_prototype(naming, "checksums", kind),
        f"for (size_t n = 0; n < {count}; n++) each[n] = fx_checksum(state, &{table}[n]);",
    )
    yield _function(
        state_prototype(naming, "checksum", kind),
        f"uint64_t each[{count}];",
        f"{kind}_checksums(state, each);",
        "return fx_checksum(each, &(fx_field){0, 0, sizeof each, 0, 0, 8, 0});",
    )
    yield _function(
        state_prototype(naming, "load", kind),
        f"int refusal = fx_load({described}, state, bytes, size);",
        f"return refusal ? {refusal - 1} + refusal : 0;",
    )
    size = snapshot_size(fields, layout)
    yield _function(
        state_prototype(naming, "save", kind),
        f"if (room >= {size}u) fx_save({described}, {oldest_version(fields)}, state, bytes);",
        f"return {size}u;",
    )


def _function(prototype: str, *lines: str) -> str:
    return "\n".join([prototype, "{", *indented(lines), "}"])
