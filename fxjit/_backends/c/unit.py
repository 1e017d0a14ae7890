"""Functions of the IR, and all that they need, as the inner part of one C file."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fxjit._backends.c import functions, routines, text
from fxjit._backends.c.expressions import Value, integer_type
from fxjit._backends.c.memory import Arena, Memory, callees_first, statements
from fxjit._backends.c.pointers import Pointee, Pointers
from fxjit._ir.control import Routine
from fxjit._ir.function import Function, New
from fxjit._ir.graph import Graph, needs
from fxjit._ir.node import Node, Op, backward_slice, signed_bits
from fxjit._ir.program import Error, Line
from fxjit._ir.tables import Table

_QUICK, _COMPACT = "!FX_SMALL_TABLES", "FX_SMALL_TABLES"


def _typed(array: Any) -> tuple[str, list[int]]:
    items = array.astype(f"{array.dtype.kind.replace('b', 'u')}{array.itemsize}")
    return f"{items.dtype}_t", items.ravel().tolist()


def _initializer(items: Sequence[int]) -> str:
    return text.numbers(f"{x}u" if x >= 2**63 else text.signed(x) for x in items or [0])


class Unit:
    """The entries are lowered. `names` has those of the file's level that are taken, and
    `pointees` what the entries' inputs point to."""

    def __init__(
        self,
        entries: Sequence[Function],
        pointees: Mapping[Node, Pointee],
        names: text.Names,
        scratch: int | None,
    ) -> None:
        self.names, self.memory = names, Memory(order := callees_first(entries), scratch)
        self.pointers = Pointers(order, self.memory, pointees)
        self.errors: list[tuple[Error, Line | None]] = []  # from status 1 on
        self.callees: dict[Function, functions.Callee] = {}
        self._statuses: dict[object, int] = {}
        self._defined: dict[tuple[str, str], tuple[str, set[str]]] = {}  # by stem and source
        self._condition = ""  # under which the code at hand is compiled
        self._named: dict[object, Any] = {}
        self._locals: set[str] = set()
        written = {x: self.pointers.with_subscripts(x) for x in order}
        used = (y for x in written.values() for own in needs(x, Graph(x.blocks)) for y in own)
        self._pointed_to = {id(x.detail) for x in backward_slice(used) if x.op == Op.DATA}
        nodes = ((x, name) for y in order for x, name in y.names.items() if isinstance(x, Node))
        self._data_names = {id(x.detail): name for x, name in nodes if x.op == Op.DATA}
        for function, own in written.items():
            callee, source = functions.definition(self, own, "@")
            self.callees[function] = callee._replace(
                name=self._define(f"user_{function.name}", source)
            )

    def definitions(self) -> list[str]:
        found = []
        for (_, source), (name, conditions) in self._defined.items():
            source = source.replace("@", name, 1) if source[0] != "#" else source.replace("@", name)
            is_always = len(conditions) > 1 or "" in conditions
            found.append(source if is_always else f"#if {min(conditions)}\n{source}\n#endif")
        return found

    def arenas(self, entry: Function) -> list[Arena]:
        """Those that must be cleared before it is called."""
        news = (x for function in callees_first([entry]) for x in statements(function, New))
        return sorted(
            {x for x in map(self.memory.arenas.get, news) if x and x.size}, key=lambda x: x.start
        )

    def status(self, error: Error, line: Line | None) -> int:
        if (key := (error.kind, repr(error.args), line)) not in self._statuses:
            self.errors.append((error, line))
            self._statuses[key] = len(self.errors)
        return self._statuses[key]

    def local_name(self, scope: text.Names, wish: str) -> str:
        """It hides nothing at the file's level, whether that is named before it or after."""
        name = scope.new(
            self.names.for_user(wish) if wish else f"t{len(scope.taken) - 2}", self.names.taken
        )
        self._locals.add(name)
        return name

    def array(self, stem: str, type: str, items: Sequence[int], in_flash: bool = False) -> str:
        space = "FX_IN_FLASH " * in_flash
        return self._define(stem, f"static const {space}{type} @[] = {_initializer(items)};")

    def table(self, table: Table) -> str:
        if (key := (table, self._condition)) not in self._named:
            bits = next(x for x in (8, 16, 32, 64) if max(map(signed_bits, table.packed)) <= x)
            self._named[key] = self.array("table", f"int{bits}_t", table.packed, in_flash=True)
        return self._named[key]  # type: ignore[no-any-return]

    def constant(self, name: str, number: int) -> str:
        type = integer_type(32 if signed_bits(number) <= 32 else 64, True)
        return self._define(
            self._stem(name, "value"), f"static const {type} @ = {text.signed(number)};"
        )

    def _stem(self, name: str, kind: str) -> str:
        """A name without a capital might be one of the C library's."""
        return self.names.for_user(name if name != name.lower() else f"{name}_{kind}")

    def data(self, array: Any) -> Value:
        """An ndarray, or a record of them."""
        if id(array) not in self._named:
            name = self._data_names.get(id(array))
            self._named[id(array)] = self._data(
                array, self._stem(name, "table") if name else "table"
            )
        return self._named[id(array)]  # type: ignore[no-any-return]

    def _data(self, array: Any, stem: str) -> Value:
        if not array.dtype.fields:
            type, items = _typed(array)
            return Value(
                self.array(stem, type, items, id(array) not in self._pointed_to), f"const {type} *"
            )
        members, values, end = list[str](), list[str](), 0
        for name, (_, offset) in array.dtype.fields.items():
            columns = [np.zeros(offset - end, np.uint8)] * (offset > end) + [array[name]]
            for kind, items in map(_typed, columns):
                members.append(f"{kind} m{len(members)}[{len(items) or 1}];")
                values.append(_initializer(items))
            end = offset + max(array[name].nbytes, array[name].itemsize)
        members.append(f"uint8_t padding[{array.nbytes - end + 1}];")
        head = "\n".join(["static const struct {", *text.indented(members), "}"])
        name = self._define(stem, f"{head} @[] = {{{{{', '.join(values)}, {{0}}}}}};")
        return Value(f"(const void *){name}", "const void *")

    def routine(self, routine: Routine, width: int) -> str:
        if (key := (routine, width, self._condition)) not in self._named:
            if routine.compact:
                quick = self._source_if(_QUICK, routine, width)
                compact = self._source_if(_COMPACT, routine.compact, width)
                source = f"#if {_QUICK}\n{quick}\n#else\n{compact}\n#endif"
            else:
                source = routines.source(routine, width, self, "FX_OUT_OF_LINE ")
            stem = "series" if routines.is_loop(routine) else routine.title
            self._named[key] = self._define(stem, source)
        return self._named[key]  # type: ignore[no-any-return]

    def _source_if(self, condition: str, routine: Routine, width: int) -> str:
        self._condition = condition
        try:
            return routines.source(routine, width, self)
        finally:
            self._condition = ""

    def _define(self, stem: str, source: str) -> str:
        """`@` stands for its name. Two that are alike are one."""
        if (stem, source) not in self._defined:
            self._defined[stem, source] = self.names.new(stem, self._locals), set()
        name, conditions = self._defined[stem, source]
        conditions.add(self._condition)
        return name
