"""The nodes that stand for a value of one of Numba's types, in the order of `flattened`."""

from typing import Any

from numba import types

from fxjit._backends.llvm.numba_values import held_as, is_integer
from fxjit._ir.function import Extent, new_owner
from fxjit._ir.node import Int, Node, Op, leaf
from fxjit._ir.primitives import assume
from fxjit._ir.program import INT64, Array, Item


def range_of(kind: types.Type) -> tuple[int, int]:
    return (0, 1) if isinstance(kind, types.Boolean) else (kind.minval, kind.maxval)


def item_of(kind: types.Type) -> Item:
    return Item(getattr(kind, "bitwidth", 8), getattr(kind, "signed", False))


def leaves(kind: types.Type, name: str) -> list[Node]:
    raw = held_as(kind)
    if is_integer(raw) and not isinstance(raw, types.Literal):
        return [leaf(name, *getattr(kind, "range", None) or range_of(raw))]
    if isinstance(raw, types.BaseTuple):
        return [
            x
            for part, label in zip(raw, part_names(kind, name), strict=True)
            for x in leaves(part, label)
        ]
    if isinstance(raw, types.Array):
        shape = [leaf(Extent(f"{name}.shape[{n}]"), 0, 2**63 - 1) for n in range(raw.ndim)]
        return [
            leaf(name, *INT64),
            *shape,
            *(leaf(Extent(f"{name}.strides[{n}]"), *INT64) for n in range(raw.ndim)),
            new_owner(),
        ]
    if isinstance(raw, types.SliceType):
        return [leaf(name, *INT64) for _ in range(raw.members)]
    if isinstance(raw, types.RangeType):
        return [x for _ in range(3) for x in leaves(raw.dtype, name)]
    return []


def part_names(kind: types.Type, name: str) -> list[str]:
    if isinstance(kind, types.BaseNamedTuple):
        return [f"{name}.{field}" for field in kind.fields[: len(kind)]]  # Numba drops defaults
    return [
        f"{name}[{n}]" if isinstance(kind, types.BaseTuple) else name
        for n in range(len(held_as(kind)))
    ]


def array_of(kind: types.Array, nodes: list[Any]) -> Array:
    """A contiguous array's strides follow from its shape."""
    item, address, shape = item_of(kind.dtype), nodes[0], nodes[1 : kind.ndim + 1]
    strides: list[Int] = nodes[kind.ndim + 1 : -1]
    is_contiguous = kind.is_contig and is_integer(kind.dtype)  # of others, only the shape is used
    if is_contiguous:
        stride: Int = item.size
        for axis in range(kind.ndim)[:: 1 if kind.layout == "F" else -1]:
            strides[axis], stride = stride, assume(stride * shape[axis], 0, 2**63 - 1)
    return Array(
        address.detail if getattr(address, "op", None) == Op.LEAF else "an array",
        item,
        address,
        tuple(shape),
        tuple(strides),
        is_contiguous,
        kind.dtype == types.boolean,
        nodes[-1],
    )


def described(kind: types.Type, name: str) -> tuple[Array | Node, list[Node]]:
    """An array or an int, and its nodes."""
    nodes = leaves(kind, name)
    return array_of(kind, nodes) if isinstance(kind, types.Array) else nodes[0], nodes
