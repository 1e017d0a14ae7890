"""Functions of the IR, and all that they need, as the inner part of one C file."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fxjit._backends.c import functions, text
from fxjit._backends.c.exact import Exact
from fxjit._backends.c.memory import Arena, Memory, callees_first, statements
from fxjit._backends.c.values import Values, Variable, c_type
from fxjit._ir.control import Routine
from fxjit._ir.function import Function, New
from fxjit._ir.node import Op, backward_slice, signed_bits
from fxjit._ir.program import Error, Line
from fxjit._passes.demands import Demands, width_for


def _typed(array: Any) -> tuple[str, list[int]]:
    items = array.astype(f"{array.dtype.kind.replace('b', 'u')}{array.itemsize}")
    return f"{items.dtype}_t", items.ravel().tolist()


def _initializer(items: Sequence[int]) -> str:
    return text.numbers(f"{x}u" if x >= 2**63 else text.signed(x) for x in items or [0])


class Unit:
    """The entries are lowered. `names` has those of the file's level that are taken."""

    def __init__(self, entries: Sequence[Function], names: text.Names, scratch: int | None) -> None:
        self.names, self.memory = names, Memory(order := callees_first(entries), scratch)
        self.definitions: list[str] = []
        self.errors: list[tuple[Error, Line | None]] = []  # from status 1 on
        self.callees: dict[Function, functions.Callee] = {}
        self._statuses: dict[object, int] = {}
        self._named: dict[str, str] = {}  # by definition
        self._routines: dict[tuple[Routine, int], str] = {}
        for function in order:
            self.callees[function], source = functions.definition(self, function, "@")
            name = self._defined(f"user_{function.name}", source)
            self.callees[function] = self.callees[function]._replace(name=name)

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

    def array(self, stem: str, type: str, items: Sequence[int]) -> str:
        return self._defined(stem, f"static const {type} @[] = {_initializer(items)};")

    def data(self, array: Any) -> str:
        """An ndarray, or a record of them."""
        if not array.dtype.fields:
            return self.array("data", *_typed(array))
        members, values, end = list[str](), list[str](), 0
        for name, (_, offset) in array.dtype.fields.items():
            columns = [np.zeros(offset - end, np.uint8)] * (offset > end) + [array[name]]
            for kind, items in map(_typed, columns):
                members.append(f"{kind} m{len(members)}[{len(items) or 1}];")
                values.append(_initializer(items))
            end = offset + max(array[name].nbytes, array[name].itemsize)
        members.append(f"uint8_t padding[{array.nbytes - end + 1}];")
        head = "\n".join(["static const struct {", *text.indented(members), "}"])
        return self._defined("data", f"{head} @[] = {{{{{', '.join(values)}, {{0}}}}}};")

    def routine(self, routine: Routine, width: int, iterates: bool) -> str:
        """One that `iterates` takes its state in an array. Any other gives its one result."""
        if (routine, width) in self._routines:
            return self._routines[routine, width]
        results = list(map(Exact(), routine.results))
        values, kind = Values(Demands((x, width) for x in results), self), c_type(width)
        names = [f"p{n}" for n in range(len(routine.parameters))]
        widths = [32, *[width] * len(results)] if iterates else [64] * len(names)
        values.variables |= zip(routine.parameters, map(Variable, names, widths), strict=True)
        body = self._straight(values, results)
        ends = [values.fetch(x, width) for x in results]
        body[:0] = (f"(void){x};" for x in names if x not in values.read)
        if iterates:
            head = f"static void @({kind} *state)"
            start = [f"{kind} {x} = state[{n}];" for n, x in enumerate(names[1:])]
            body = text.indented(
                [*start, *body, *(f"state[{n}] = {x};" for n, x in enumerate(ends))]
            )
            body = [
                f"for (uint32_t p0 = 0; p0 <= {routine.parameters[0].high}; p0++) {{",
                *body,
                "}",
            ]
        else:
            head = f"static FX_OUT_OF_LINE {kind} @({', '.join(f'uint64_t {x}' for x in names)})"
            body.append(f"return {ends[0]};")
        source = "\n".join([head, "{", *text.indented(body), "}"])
        self._routines[routine, width] = self._defined("rounds" if iterates else "detour", source)
        return self._routines[routine, width]

    def _straight(self, values: Values, results: Sequence[object]) -> list[str]:
        lines, states = [], dict[object, str]()
        for node in backward_slice(results, values.variables):  # type: ignore[arg-type]
            if node not in values.demands.bits:
                continue
            if node.op == Op.ITERATE:
                routine, n = node.detail
                width = width_for(signed_bits(routine.parameters[1]))
                if (key := (routine, *map(id, node.operands))) not in states:
                    states[key], given = f"state{len(states)}", node.operands
                    lines.append(f"{c_type(width)} {states[key]}[{len(given)}];")
                    lines += (
                        f"{states[key]}[{k}] = {values.fetch(x, width)};"
                        for k, x in enumerate(given)
                    )
                    lines.append(f"{self.routine(routine, width, True)}({states[key]});")
                value = f"{states[key]}[{n}]"
            else:
                value, width = values.step(node)
            values.variables[node] = Variable(f"v{len(values.variables)}", width)
            lines.append(f"{c_type(width)} {values.variables[node].name} = {value};")
        return lines

    def _defined(self, stem: str, source: str) -> str:
        """The first `@` stands for its name. Two that are alike are one."""
        if (key := stem + source) not in self._named:
            self._named[key] = self.names.new(stem)
            self.definitions.append(source.replace("@", self._named[key], 1))
        return self._named[key]
