"""Runs a refined program on copies of the arguments, and reads the values that it leaves."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from fxjit._analysis.accuracy.memory import SPREAD, spread_copy, views
from fxjit._analysis.accuracy.refining import BUCKETS, Refined
from fxjit._analysis.check.space import leaves
from fxjit._analysis.prove.copying import copied_together, raw_array, whole_of
from fxjit._frontend import Translation
from fxjit._ir.function import is_owner
from fxjit._ir.program import Line
from fxjit._numba.versions import MemInfo, callable_on_ints
from fxjit._routines.references import Reference, StructType
from fxjit._routines.types import (
    ArrayType,
    OptionalType,
    RecordType,
    TupleType,
    Type,
    ValueType,
    type_of,
)
from fxjit._routines.views import View
from fxjit._values.format import Format
from fxjit._values.structs.layouts import Group
from fxjit._values.structs.places import Memory


class Numbers(NamedTuple):
    format: Format
    wholes: Any  # raw
    fractions: Any


Values = dict[str, Numbers]


class Runs:
    def __init__(self, translation: Translation, args: Sequence[Any]) -> None:
        self.translation, self.program = translation, Refined(translation.function)
        self.leaves = copied_together(leaves(tuple(args)))
        self.call = callable_on_ints(self.program.function)
        self.fresh: tuple[list[Any], Any] | None = None  # inputs that no run has used

    def arguments(self) -> Values:
        """As they are before a run."""
        self.fresh = self._inputs()
        return self._read(self.fresh[0])

    def run(self, exact: Collection[Line], first: int = 0, shift: int = 62) -> Values:
        """With those lines exact."""
        controls, result = self.program.controls, self.translation.result
        (inputs, _memory), self.fresh = self.fresh or self._inputs(), None
        controls.is_exact[:], controls.buckets[:], controls.trace[:] = 0, -1, (0, 0, first, shift)
        controls.is_exact[[self.program.lines[x] for x in exact]] = 1
        outputs = self.call(*inputs)
        wholes, fractions = outputs[: len(outputs) // 2], outputs[len(outputs) // 2 :]
        owners = zip(result.leaves(""), wholes, strict=True)
        _held = [MemInfo(y) for x, y in owners if is_owner(x) and y]
        found = dict(_values(result, "result", iter(zip(wholes, fractions, strict=True))))
        return found | self._read(inputs)

    def _inputs(self) -> tuple[list[Any], Any]:
        """And the new memory that they point to."""
        copies, inputs = dict[int, Any](), list[Any]()
        for x in self.leaves:
            own: list[Any] = type_of(x).flatten(x)
            if (array := raw_array(x)) is not None:
                whole = whole_of(array)
                if id(whole) not in copies:
                    is_struct = type(whole) is Memory
                    copies[id(whole)] = spread_copy(
                        np.ndarray((), whole.block.dtype, whole) if is_struct else whole
                    )
                own[0] += copies[id(whole)].ctypes.data // SPREAD - whole.ctypes.data
            inputs += own
        return inputs, copies

    def _read(self, inputs: Sequence[int]) -> Values:
        rest, parameters = iter((x, 0) for x in inputs), self.translation.parameters.items()
        return dict(x for name, kind in parameters for x in _values(kind, name, rest))

    def trace(self) -> Any:
        return self.program.controls.trace[:2].tolist()

    def parting(self, most: int) -> Line | None:
        """Of the first branch that goes another way if all is exact, among so many."""
        first, shift = 0, max((most // BUCKETS).bit_length(), 0)
        while True:
            tables = []
            for exact in (), self.program.rounding:
                self.run(exact, first, shift)
                tables.append(self.program.controls.buckets[:BUCKETS].copy())
            bucket = int(np.argmax((tables[0] != tables[1]).any(1)))
            if not shift:
                return list(self.program.lines)[max(int(x[bucket, 1]) for x in tables)]
            first, shift = first + (bucket << shift), max(shift - BUCKETS.bit_length() + 1, 0)


def _values(
    kind: Type, name: str, rest: Iterator[tuple[int, int]]
) -> Iterator[tuple[str, Numbers]]:
    if isinstance(kind, TupleType):
        fields = getattr(kind.kind, "_fields", None)
        for n, part in enumerate(kind.parts):
            yield from _values(part, f"{name}.{fields[n]}" if fields else f"{name}[{n}]", rest)
        return
    own = [next(rest) for _ in kind.leaves("")]
    if isinstance(kind, OptionalType) and own[0][0]:
        yield from _values(kind.inner, name, iter(own[1:]))
    elif isinstance(kind, ValueType | RecordType):
        shape = kind.kind._shape if isinstance(kind, RecordType) else ()
        wholes, fractions = np.array(own, np.int64).T.reshape(2, *shape)
        yield (
            name,
            Numbers(kind.format, np.array(wholes).astype(kind.format.dtype), np.array(fractions)),
        )
    elif isinstance(kind, ArrayType | StructType):
        yield from _in_memory(kind.build(x for x, _ in own), name)


def _in_memory(x: Reference | View, name: str) -> Iterator[tuple[str, Numbers]]:
    if isinstance(x, Reference) and isinstance(x.layout, Group):
        is_list = x.layout.capacity is not None
        for field in x.layout.names:
            yield from _in_memory(x.part(field), name if is_list else f"{name}.{field}")
        return
    view, indices = (x.column(), x.indices) if isinstance(x, Reference) else (x, ())
    if view.format:
        array: Any = view.array
        pair = views(array.address, view.dtype, array.shape, array.strides)
        yield name, Numbers(view.format, *(np.array(y[indices]) for y in pair))
