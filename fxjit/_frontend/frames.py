"""One function as Numba has typed it, and what its control flow implies."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from numba import types
from numba.core import ir
from numba.core.analysis import compute_cfg_from_blocks, compute_live_map, compute_use_defs

from fxjit._frontend.portability import NotPortable
from fxjit._ir.function import Function
from fxjit._ir.program import Line
from fxjit._ir.recording import Watcher
from fxjit._settings import Checks

METADATA = "fxjit"  # the key of a function's frame in Numba's result of compiling it

_RAISES = ir.StaticRaise, ir.DynamicRaise, ir.Raise


def line_of(node: Any) -> Line:
    return Line(node.loc.filename, node.loc.line)


def users_name(variable: str) -> str:
    """Without the number that tells one assignment from another."""
    return variable.split(".")[0].strip("$") if not variable.startswith("$") else "a value"


def _is_join(assignment: ir.Assign) -> bool:
    source, target = assignment.value, assignment.target
    return isinstance(source, ir.Var) and users_name(source.name) == users_name(target.name)


@dataclass(eq=False)
class Frame:
    name: str
    parameters: dict[str, types.Type]
    blocks: dict[int, ir.Block]
    types: dict[str, types.Type]
    signatures: dict[Any, Any]
    result: Any  # its type
    checks: Checks
    raises_on_zero: bool  # when an int is divided
    threads: int | None  # the most that a loop may have
    watcher: Watcher | None
    stands_alone: bool
    helper: Callable[[Any, Any], "Frame | None"]  # for a dispatcher and the types that it gets
    whole: Function | None = None  # for its callers
    parts: list[Function] = field(default_factory=list)  # that its own machine code is made of
    obstacle: NotPortable | None = None  # the first
    loop_obstacles: dict[int, NotPortable] = field(default_factory=dict)

    def callees(self) -> Iterator["Frame"]:
        for node, signature in self.signatures.items():
            callee = self.types[node.func.name] if getattr(node, "op", None) == "call" else None
            if isinstance(callee, types.Dispatcher):
                if found := self.helper(callee.dispatcher, signature.args):
                    yield found

    @cached_property
    def graph(self) -> Any:
        return compute_cfg_from_blocks(self.blocks)

    @cached_property
    def loops(self) -> dict[int, set[int]]:
        """The blocks of each, by its header."""
        return {header: set(loop.body) for header, loop in self.graph.loops().items()}

    @cached_property
    def order(self) -> list[int]:
        """Of the blocks: each before those that it leads to, and a header before its exits."""
        found, seen = [], {first := min(self.blocks)}
        pending = [(first, self._successors(first))]
        while pending:
            if not pending[-1][1]:
                found.append(pending.pop()[0])
            elif (label := pending[-1][1].pop()) not in seen:
                seen.add(label)
                pending.append((label, self._successors(label)))
        return found[::-1]

    def _successors(self, label: int) -> list[int]:
        return sorted(self.blocks[label].terminator.get_targets())

    @cached_property
    def mentions(self) -> Counter[str]:
        statements = (x for block in self.blocks.values() for x in block.body)
        return Counter(y.name for x in statements for y in x.list_vars())

    @cached_property
    def _uses(self) -> Any:
        return compute_use_defs(self.blocks)

    @cached_property
    def live(self) -> dict[int, set[str]]:
        """The variables whose values matter as each block begins."""
        return compute_live_map(self.graph, self.blocks, self._uses.usemap, self._uses.defmap)  # type: ignore[no-any-return]

    def assigned_in(self, header: int) -> set[str]:
        return {name for label in self.loops[header] for name in self._uses.defmap[label]}

    def used_in(self, header: int) -> set[str]:
        return {name for label in self.loops[header] for name in self._uses.usemap[label]}

    @cached_property
    def definitions(self) -> dict[str, list[ir.Assign]]:
        found: dict[str, list[ir.Assign]] = {}
        for block in self.blocks.values():
            for assignment in block.find_insts(ir.Assign):
                found.setdefault(assignment.target.name, []).append(assignment)
        return found

    def definition(self, name: str) -> Any:
        """Its only one, through copies; else None."""
        assignments = self.definitions.get(name, [])
        value = assignments[0].value if len(assignments) == 1 else None
        return self.definition(value.name) if isinstance(value, ir.Var) else value

    def head(self, header: int) -> list[int]:
        """A loop's blocks up to the one in which a `for` takes its next item; none for a `while`.

        In a long loop, the header may be no more than a jump to that.
        """
        *statements, end = self.blocks[header].body
        if any(self.blocks[header].find_exprs("iternext")):
            return [header]
        only_copies = all(
            isinstance(x, ir.Del) or isinstance(getattr(x, "value", 0), ir.Var) for x in statements
        )
        is_plain_jump = only_copies and isinstance(end, ir.Jump) and end.target not in self.loops
        return [header, *rest] if is_plain_jump and (rest := self.head(end.target)) else []

    def _next_item(self, header: int) -> ir.Expr | None:
        return next(
            (x for label in self.head(header) for x in self.blocks[label].find_exprs("iternext")),
            None,
        )

    def iterator_of(self, header: int) -> str | None:
        """The variable, if this is a `for` loop."""
        fetch = self._next_item(header)
        return None if fetch is None else str(fetch.value.name)

    def lines_that_set(self, header: int) -> dict[str, Line]:
        """For each of the user's names: their first assignment in a loop, and not a copy that joins
        two of them."""
        own = [x for n in sorted(self.loops[header]) for x in self.blocks[n].find_insts(ir.Assign)]
        return {users_name(x.target.name): line_of(x) for x in sorted(own, key=_is_join)[::-1]}

    def line(self, header: int) -> Line:
        """Of a loop's `for` or `while`."""
        if (fetch := self._next_item(header)) is not None:
            return line_of(fetch)
        return min(line_of(self.blocks[label].terminator) for label in self.loops[header])

    @cached_property
    def doomed(self) -> set[int]:
        """The blocks from which every way ends in a `raise`."""
        found: set[int] = set()
        for label in reversed(self.order):
            end = self.blocks[label].terminator
            if isinstance(end, _RAISES) or (
                end.get_targets() and found.issuperset(end.get_targets())
            ):
                found.add(label)
        return found

    def only_raises(self, label: int) -> bool:
        """Whether a block does nothing but raise a constant error."""
        *statements, end = self.blocks[label].body
        return isinstance(end, ir.StaticRaise) and all(
            isinstance(x, ir.Assign)
            and (
                isinstance(x.value, ir.Const | ir.Global | ir.FreeVar)
                or isinstance(self.types[x.target.name], types.ExceptionInstance)
            )
            for x in statements
        )
