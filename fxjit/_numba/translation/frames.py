"""One function as Numba has typed it, and what its control flow implies."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from numba import types
from numba.core import ir
from numba.core.analysis import compute_cfg_from_blocks, compute_live_map, compute_use_defs

from fxjit._ir.program import Error, Line
from fxjit._numba.watching import Watcher

METADATA = "fxjit"  # the key of a function's frame in Numba's result of compiling it

_RAISES = ir.StaticRaise, ir.DynamicRaise, ir.Raise


def line_of(node: Any) -> Line:
    return Line(node.loc.filename, node.loc.line)


def users_name(variable: str) -> str:
    """Without the number that tells one assignment from another."""
    return variable.split(".")[0].strip("$") if not variable.startswith("$") else "a value"


@dataclass(eq=False)
class Frame:
    blocks: dict[int, ir.Block]
    types: dict[str, types.Type]
    signatures: dict[Any, Any]
    result: Any  # its type
    checks_indices: bool
    raises_on_zero: bool  # when an int is divided
    threads: int | None  # the most that a loop may have
    watcher: Watcher | None
    gain: float = 0  # the cycles that its own lanes may save a call
    reports: list[Any] = field(default_factory=list)
    helpers: list["Frame"] = field(default_factory=list)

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
        found: list[int] = []

        def visit(label: int, seen: set[int]) -> None:
            seen.add(label)
            for following, _ in sorted(self.graph.successors(label), reverse=True):
                if following not in seen:
                    visit(following, seen)
            found.append(label)

        visit(min(self.blocks), set())
        return found[::-1]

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

    def error_of(self, label: int) -> Error | None:
        """Of a doomed block that does nothing but raise a constant."""
        block = self.blocks[label]
        if not isinstance(end := block.terminator, ir.StaticRaise) or end.exc_class is None:
            return None
        for statement in block.body[:-1]:
            value = getattr(statement, "value", None)
            makes_error = isinstance(statement, ir.Assign) and isinstance(
                self.types[statement.target.name], types.ExceptionInstance
            )
            is_plain = isinstance(statement, ir.Assign) and isinstance(
                value, ir.Const | ir.Global | ir.FreeVar | ir.Var
            )
            if not (isinstance(statement, ir.Del) or makes_error or is_plain):
                return None
        return Error(end.exc_class, tuple(end.exc_args or ()))
