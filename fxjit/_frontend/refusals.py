"""Why code cannot be compiled, in the user's words."""

import ast
import difflib
import os
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from fxjit._ir.locations import naming_lines
from fxjit._ir.program import Line

FLOATS = "computes with floats"
FLOAT_ADVICE = 'Write Q("0.5") for a constant, fx.sqrt and its like for functions, and // for ints.'
OWN_FAULTS = AssertionError, AttributeError, LookupError, RecursionError, ZeroDivisionError
REPORT_IT = "Please report this. Meanwhile, try to write it in a simpler way."
_MOST_CALLERS = 4


class Place(NamedTuple):
    function: str
    line: Line
    text: str  # of that line
    node: Any = None

    def shown(self) -> list[str]:
        """With a caret under the node."""
        text, node = self.text.rstrip(), self.node
        if not text:
            return []
        indent = len(text) - len(text.lstrip())
        if node is None or isinstance(node, ast.FunctionDef):
            return [f"    {text[indent:]}"]
        stop = node.end_col_offset if node.end_lineno == node.lineno else None
        start, stop = (len(text.encode()[:x].decode()) for x in (node.col_offset, stop))
        return [f"    {text[indent:]}", f"    {' ' * (start - indent)}{'^' * (stop - start)}"]


class Refusal(Exception):
    """Code that is not portable has a `cause` that follows the words "this line". One that
    `is_final` is wrong for any compiler, and its cause is a sentence of its own."""

    def __init__(
        self, cause: str, advice: str, places: Sequence[Place], is_final: bool = False
    ) -> None:
        super().__init__(cause)
        self.cause, self.advice, self.places, self.is_final = cause, advice, places, is_final

    @property
    def line(self) -> Line:
        return self.places[0].line

    def reason(self, near: Line | None) -> str:
        return f"{seen_from(near, self.line)} {self.cause}"

    def __str__(self) -> str:
        here, *callers = self.places
        lines = ["this line " * (not self.is_final) + self.cause + naming_lines(here.line)]
        calls = [f"called from `{x.function}`{naming_lines(x.line)}" for x in callers]
        if len(calls) > _MOST_CALLERS:
            calls[2:-1] = [f"called through {len(calls) - 3} more functions"]
        return "\n".join([*lines, *here.shown(), *calls, self.advice]).strip()


def seen_from(near: Line | None, line: Line) -> str:
    elsewhere = "" if near and line.file == near.file else f" of {os.path.basename(line.file)}"
    return f"line {line.number}{elsewhere}"


def own_fault(error: Exception) -> str:
    return f"fxjit's compiler has failed here, with {error!r}"


def nearest(name: str, names: Iterable[str]) -> str:
    """Advice for a name that may be misspelt."""
    found = difflib.get_close_matches(name, [x for x in names if not x.startswith("__")], 1)
    return f"Did you mean `{found[0]}`?" if found else ""
