"""A digest of all in a function that its machine code depends on."""

from collections.abc import Iterator
from dataclasses import is_dataclass
from typing import Any

import numpy as np
from xxhash import xxh3_128

from fxjit._ir.control import Routine
from fxjit._ir.function import Call, Function, Header, HostCall
from fxjit._ir.node import Node
from fxjit._ir.program import Error, Line
from fxjit._ir.tables import Table


class Fingerprint:
    """Machine code knows the `references` only by their positions: its errors, lines, constant
    arrays and callees. A callee counts in full only where a vectorized loop could take it in."""

    def __init__(self, function: Function) -> None:
        self.references: list[Any] = []
        self._positions: dict[object, int] = {}
        self._nodes: dict[Node, int] = {}
        self._read: set[Function] = set()
        self._text: list[str] = []
        self._function(function, is_in_loop=False)
        self.digest = xxh3_128(" ".join(self._text).encode()).hexdigest()

    def position(self, x: object) -> int | None:
        return self._positions.get(x if type(x) is Line else id(x))

    def _refer(self, x: object) -> None:
        if (position := self.position(x)) is None:
            position = self._positions[x if type(x) is Line else id(x)] = len(self.references)
            self.references.append(x)
        self._text.append(f"@{position}")

    def _function(self, function: Function, is_in_loop: bool) -> None:
        self._read.add(function)
        self._add((function.inputs, function.outputs, function.arrays))
        self._add((function.threads, function.keeps_order))
        for block in function.blocks:
            self._add(block)
            calls = (x for x in block.body if isinstance(x, Call))
            for call in calls if is_in_loop or block.loop is not None else ():
                if call.function not in self._read and not call.function.external:
                    self._function(call.function, is_in_loop=True)

    def _add(self, x: Any) -> None:
        kind, text = type(x), self._text
        if kind is Node:
            for node in self._unnumbered(x):
                self._nodes[node] = len(self._nodes)
                text.append(f"{node.op} {node.low} {node.high}")
                self._add((node.detail, node.operands))
            text.append(f"%{self._nodes[x]}")
        elif kind in (tuple, list):
            text.append("(")
            for part in x:
                self._add(part)
            text.append(")")
        elif kind is Function and x.external:
            text.append(x.external.__name__)
        elif kind in (Line, Error, Function, np.ndarray):
            self._refer(x)
        elif kind is HostCall:
            self._refer(x.function)
            self._add((x.mask, x.operands, x.line))
        elif kind in (Routine, Table):
            text.append(x.name if kind is Routine else x.digest)
        elif is_dataclass(x):
            text.append(kind.__name__)
            self._add(
                [
                    y
                    for name, y in vars(x).items()
                    if kind is not Header or name not in ("lines", "statement")
                ]
            )
        else:
            text.append(repr(x))

    def _unnumbered(self, root: Node) -> Iterator[Node]:
        """Operands first, in an order that depends on nothing but the graph."""
        pending = [root]
        while pending:
            node = pending[-1]
            new = [x for x in node.operands if type(x) is Node and x not in self._nodes]
            if new:
                pending += new
            elif pending.pop() not in self._nodes:
                yield node
