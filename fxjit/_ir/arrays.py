"""An array as a flat list of nodes: its address, its shape, its strides and its owner."""

from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

import numpy as np

from fxjit._ir.function import Extent, new_owner
from fxjit._ir.node import Int, Node, Op, leaf
from fxjit._ir.primitives import assume
from fxjit._ir.program import INT64, Array, Item

Layout: TypeAlias = Literal["C", "F", "A"]  # contiguous in C's order, in Fortran's, or any


def item_of(dtype: np.dtype[Any]) -> Item:
    return Item(8 * dtype.itemsize, dtype.kind == "i")


def array_leaves(name: str, ndim: int) -> list[Node]:
    shape = [leaf(Extent(f"{name}.shape[{n}]"), 0, 2**63 - 1) for n in range(ndim)]
    strides = [leaf(Extent(f"{name}.strides[{n}]"), *INT64) for n in range(ndim)]
    return [leaf(name, *INT64), *shape, *strides, new_owner()]


def array_on(nodes: Sequence[Int], dtype: np.dtype[Any], layout: Layout) -> Array:
    """A contiguous array's strides follow from its shape."""
    (address, *sizes, owner), item = nodes, item_of(dtype)
    shape, strides = sizes[: len(sizes) // 2], sizes[len(sizes) // 2 :]
    if layout != "A":
        stride: Int = item.size
        for axis in range(len(shape))[:: 1 if layout == "F" else -1]:
            strides[axis], stride = stride, assume(stride * shape[axis], 0, 2**63 - 1)
    name = address.detail if isinstance(address, Node) and address.op == Op.LEAF else "an array"
    holds_bools = dtype.kind == "b"
    return Array(name, item, address, (*shape,), (*strides,), layout != "A", holds_bools, owner)


def nodes_of(array: Array) -> list[Int]:
    return [array.address, *array.shape, *array.strides, array.owner]
