"""The guard that no array which a loop writes shares memory with another, or with itself."""

import math
from dataclasses import replace
from itertools import pairwise

from fxjit._ir.division import floor_divide
from fxjit._ir.linear import based
from fxjit._ir.node import Int, leaf, same
from fxjit._ir.primitives import maximum, minimum, picked, select, wrap
from fxjit._ir.program import Array, Carried, Item, Load, Loop, Store
from fxjit._passes.vectorize.iterations import Access, Iterations, element

# That are tested one by one. More take a loop, since code for each is slow to make.
_MOST_PAIRS = 16
_STRUCT = "<struct>"


def are_separate(iterations: Iterations, in_memory: set[Int]) -> tuple[Int, list[Loop]]:
    """Also gives the loops that must have run for the guard to have its value."""
    uses = _with_structs_whole({element(x[0]).array: x for x in iterations.by_array().values()})
    forms: dict[object, list[Array]] = {}
    for x in (x for x in uses if _writes(uses[x])):
        forms.setdefault((x.item, len(x.shape), x.is_contiguous), []).append(x)

    def may_be_one(a: Array, b: Array) -> bool:
        is_held = (
            not in_memory & {a.address, b.address}
            and a.item == b.item
            and a.name != _STRUCT != b.name
        )
        return is_held and _works_in_place(iterations, uses[a], uses[b])

    def is_safe(written: list[Array], others: list[Array], turn: Int) -> Int:
        """For one of the written, against the later ones and the others."""
        a = _chosen(written, turn)
        guard = _is_one_to_one(a)
        for n, b in enumerate([*written, *others]):
            in_place = sum(may_be_one(x, b) << k for k, x in enumerate(written))
            is_one = (in_place >> turn & 1) & _are_one(a, b) if in_place else 0
            guard &= (turn >= n) | _are_apart(a, b) | _interleave(a, b) | is_one
        return guard

    guard: Int = 1
    others, loops = list(uses), []
    for written in forms.values():
        count, others = len(written), [x for x in others if x not in written]
        if count == 1 or count * (count // 2 + len(others)) <= _MOST_PAIRS:
            for n in range(count):
                guard &= is_safe(written, others, n)
            continue
        turn, so_far = leaf("an array", 0, count - 1), leaf("are apart", 0, 1)
        holds = Carried.of(so_far, 1, is_safe(written, others, turn))
        counter = Carried.of(turn, 0, minimum(turn + 1, count - 1))
        loops.append(Loop(1, (counter, holds), (), holds.next & (turn < count - 1), count))
        guard &= holds.last
    return guard, loops


def _with_structs_whole(uses: dict[Array, list[Access]]) -> dict[Array, list[Access]]:
    """Arrays at known places in one block of memory count as one, if they are known to be apart."""
    blocks: dict[Int, list[tuple[int, int, Array]]] = {}
    for x in uses:
        if x.is_contiguous and isinstance(size := math.prod(x.shape) * x.item.size, int):
            base, start = based(x.address)
            blocks.setdefault(base, []).append((start, start + size, x))
    for parts in blocks.values():
        parts.sort(key=lambda x: x[:2])
        if len(parts) > 1 and all(a[1] <= b[0] for a, b in pairwise(parts)):
            (start, _, first), end = parts[0], parts[-1][1]
            whole = replace(
                first, name=_STRUCT, item=Item(8, False), shape=(end - start,), strides=(1,)
            )
            uses[whole] = [x for *_, array in parts for x in uses.pop(array)]
    return uses


def _chosen(arrays: list[Array], turn: Int) -> Array:
    def of(*values: Int) -> Int:
        return picked(values, turn)

    return replace(
        arrays[0],
        address=of(*(x.address for x in arrays)),
        shape=tuple(map(of, *(x.shape for x in arrays))),
        strides=tuple(map(of, *(x.strides for x in arrays))),
    )


def _writes(accesses: list[Access]) -> bool:
    return any(isinstance(x, Store) for x in accesses)


def _reach(length: Int, stride: Int) -> Int:
    """From the first element along an axis to the last, in bytes."""
    return wrap(maximum(length - 1, 0) * stride, 64)


def _ends(array: Array) -> tuple[Int, Int]:
    if array.is_contiguous:
        size: Int = array.item.size
        for length in array.shape:
            size = wrap(size * length, 64)
        return array.address, wrap(array.address + size, 64)
    reaches = list(map(_reach, array.shape, array.strides))
    low = array.address + sum(minimum(x, 0) for x in reaches)
    return wrap(low, 64), wrap(
        array.address + sum(maximum(x, 0) for x in reaches) + array.item.size, 64
    )


def _are_apart(a: Array, b: Array) -> Int:
    (a_low, a_high), (b_low, b_high) = _ends(a), _ends(b)
    return (a_high <= b_low) | (b_high <= a_low)


def _interleave(a: Array, b: Array) -> Int:
    """As two columns of one table do."""
    if len(a.shape) != 1 or len(b.shape) != 1 or a.is_contiguous:
        return 0
    stride, gap = wrap(a.strides[0], 32), wrap(b.address - a.address, 48)
    ahead = floor_divide(gap, maximum(abs(stride), 1))[1]
    are_alike = (stride == a.strides[0]) & (stride == b.strides[0]) & (gap == b.address - a.address)
    return are_alike & (ahead >= a.item.size) & (ahead + b.item.size <= abs(stride))


def _are_one(a: Array, b: Array) -> Int:
    is_same: Int = 1
    for p, q in zip(
        (a.address, *a.shape, *a.strides), (b.address, *b.shape, *b.strides), strict=True
    ):
        is_same &= p == q
    return is_same


def _works_in_place(iterations: Iterations, first: list[Access], second: list[Access]) -> bool:
    """Whether each iteration only reads an element of one array before it writes that of the other,
    as in `out[i] = f(a[i])`."""
    indices = element(first[0]).indices
    if (_writes(first) and _writes(second)) or not iterations.changes().touches(indices):
        return False
    both = [x for x in iterations.body if not isinstance(x, Loop) and x in first + second]
    read = second if _writes(first) else first
    last_read = max((n for n, x in enumerate(both) if x in read), default=0)
    return (
        len(both) == len(first + second)
        and all(isinstance(x, Load) for x in both[:last_read])
        and all(len(element(x).indices) == len(indices) for x in both)
        and all(same(p, q) for x in both for p, q in zip(element(x).indices, indices, strict=True))
    )


def _is_one_to_one(array: Array) -> Int:
    """Each axis must stride over all that the finer ones reach."""
    if array.is_contiguous:
        return 1
    guard: Int = 1
    axes = [
        (length, abs(stride)) for length, stride in zip(array.shape, array.strides, strict=True)
    ]
    for n, (length, stride) in enumerate(axes):
        finer = (select(x <= stride, _reach(size, x), 0) for size, x in axes[:n] + axes[n + 1 :])
        guard &= (length <= 1) | (stride >= sum(finer, array.item.size))
    return guard
