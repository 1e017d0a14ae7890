"""A function's syntax tree. It counts only if it compiles to the very code that Python runs, since
the file may have been edited after its import."""

import __future__

import ast
import linecache
import sys
import warnings
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from types import CodeType, FunctionType
from typing import Any

_FUTURE = __future__.annotations.compiler_flag
_MOST_VERSIONS = 8
_versions: dict[str, deque[str]] = {}  # of each file's text


@dataclass(frozen=True)
class Source:
    file: str
    lines: list[str] = field(compare=False)
    tree: ast.FunctionDef | ast.Lambda


def remember(function: FunctionType) -> None:
    """Keeps the text of its file as that is now."""
    linecache.checkcache(file := function.__code__.co_filename)
    text = "".join(linecache.getlines(file, function.__globals__))
    if file == "<string>" and sys.argv[:1] == ["-c"]:
        text = text or sys.orig_argv[-len(sys.argv)]
    if text and text not in (known := _versions.setdefault(file, deque(maxlen=_MOST_VERSIONS))):
        known.append(text)


def source_of(function: FunctionType) -> Source | None:
    remember(function)
    code, pytest = function.__code__, function.__globals__.get("@pytest_ar")
    for text in reversed(_versions.get(code.co_filename, ())):
        with suppress(SyntaxError, ValueError), warnings.catch_warnings(action="ignore"):
            own = _file(text, code.co_filename, code.co_flags & _FUTURE, pytest)
            if tree := own.find(code):
                return Source(code.co_filename, own.lines, tree)
    return None


class _File:
    def __init__(self, text: str, name: str, flags: int, pytest: Any) -> None:
        self.text, self.name, self.flags, self.pytest = text, name, flags, pytest
        self.tree, self.lines = ast.parse(text), text.split("\n")
        self.codes = self.compiled(None)
        self.functions: dict[int, list[Any]] = {}  # by first line
        for node in ast.walk(self.tree):
            if isinstance(node, ast.FunctionDef | ast.Lambda):
                first = (getattr(node, "decorator_list", None) or [node])[0]
                self.functions.setdefault(first.lineno, []).append(node)
        classes = [x for x in ast.walk(self.tree) if isinstance(x, ast.ClassDef)]
        for node in reversed(classes):
            _mangle(node)

    def compiled(self, line: int | None) -> set[CodeType]:
        """All the file, or as a notebook does it: the statement at that line alone."""
        tree = ast.parse(self.text) if line or self.pytest else self.tree
        if line:
            tree.body = [x for x in tree.body if (x.end_lineno or 0) >= line][:1]
        if self.pytest:  # which rewrites each `assert` as it imports a module
            self.pytest.rewrite_asserts(tree, self.text.encode(), self.name)
        flags = self.flags | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
        return set(_codes_in(compile(tree, self.name, "exec", flags, dont_inherit=True)))

    def find(self, code: CodeType) -> Any:
        if code not in self.codes and code not in self.compiled(code.co_firstlineno):
            return None
        on_line = self.functions.get(code.co_firstlineno, ())
        found = [x for x in on_line if getattr(x, "name", "<lambda>") == code.co_name]
        if len(found) > 1:  # the innermost lambda whose body has the code's last position
            spans = [((b, d), (a, c)) for a, b, c, d in code.co_positions() if d]
            found = [x for x in found if spans and _holds(x.body, *max(spans))][-1:]
        return found[0] if found else None


_file = lru_cache(32)(_File)


def _holds(node: Any, stop: Any, start: Any) -> Any:
    return (node.lineno, node.col_offset) <= start and stop <= (
        node.end_lineno,
        node.end_col_offset,
    )


def _codes_in(code: CodeType) -> Iterator[CodeType]:
    yield code
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _codes_in(inner)


def _mangle(kind: ast.ClassDef) -> None:
    """Private names, as Python's compiler does."""
    for node in ast.walk(kind):
        slot = {ast.Attribute: "attr", ast.Name: "id", ast.arg: "arg"}.get(type(node), "")
        name = getattr(node, slot, "")
        if name.startswith("__") and not name.endswith("__") and kind.name.lstrip("_"):
            setattr(node, slot, f"_{kind.name.lstrip('_')}{name}")
