"""Which nodes are pointers, and to what; and accesses as `p[i]` or `p->member`.

All this is for the reader. Any node can be turned into a pointer of any type, and back.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from fxjit._backends.c.expressions import item_type
from fxjit._backends.c.memory import Memory, statements
from fxjit._ir.function import Function, New, is_owner
from fxjit._ir.linear import based
from fxjit._ir.node import Int, Node, Op, same
from fxjit._ir.primitives import wrap
from fxjit._ir.program import Address, Load, Store


class Member(NamedTuple):
    """Of a struct, however deep in it. An inner struct comes before its own members."""

    path: str
    offset: int
    size: int
    pointee: "Pointee"
    shape: tuple[int, ...] | None  # None unless it is declared as so many of its pointee


class Pointee(NamedTuple):
    type: str
    members: tuple[Member, ...] = ()


@dataclass(frozen=True, eq=False)
class Subscript(Address):
    """Its `offset` counts items; or rows, if it has a `column`."""

    member: Member | None = None  # of the struct at `base`
    column: int | None = None
    data: Any = None  # the ndarray of a constant, in place of a base


class Pointers:
    """`given` has what the inputs of the entries point to."""

    def __init__(
        self, functions: Sequence[Function], memory: Memory, given: Mapping[Node, Pointee]
    ) -> None:
        self.memory, self.given = memory, given
        bases: dict[str, list[Int]] = defaultdict(list)
        for access in (x for y in functions for x in statements(y, Load | Store)):
            bases[item_type(access.place.item)].append(access.place.base)
        self.items = {type: memory.origins(x) for type, x in bases.items()}
        made = {x.address for y in functions for x in statements(y, New)}
        nodes = memory.origins(y for x in functions for y in x.outputs).union(*self.items.values())
        users: dict[Node, list[Node]] = defaultdict(list)
        for node in nodes:
            for x in self._sources(node):
                users[x].append(node)
        self.found = {*given, *made, *(x for x in nodes if x.op == Op.DATA)}
        pending = list(self.found)
        while pending:
            more = set(users[pending.pop()]) - self.found
            self.found |= more
            pending += more
        self._structs: dict[Node, Pointee | None] = {}

    def _sources(self, node: Node) -> list[Node]:
        passes_on = node.op in (Op.ADD, Op.WRAP, Op.ASSUME, Op.SELECT)
        own = self.memory.sources.get(node) or node.operands[node.op == Op.SELECT :] * passes_on
        return [x for x in own if isinstance(x, Node)]

    def type_of(self, node: Int) -> str | None:
        if is_owner(node):
            return "fx_block *"
        if not isinstance(node, Node) or node not in self.found:
            return None
        items = [type for type, x in self.items.items() if node in x]
        own = (
            self.struct_at(node)
            or self.given.get(node)
            or Pointee(items[0] if len(items) == 1 else "void")
        )
        return f"{'const ' * (node not in self.memory.written)}{own.type} *"

    def member_at(self, address: Int, is_struct: bool) -> tuple[Node, Member, int] | None:
        """The struct that it points into, the member, and how many bytes into that."""
        root, offset = based(address)
        struct = self.struct_at(root) if isinstance(root, Node) else None
        for x in struct.members if struct else ():
            if bool(x.pointee.members) == is_struct and 0 <= offset - x.offset < (
                1 if is_struct else x.size
            ):
                return root, x, offset - x.offset  # type: ignore[return-value]
        return None

    def struct_at(self, node: Node) -> Pointee | None:
        if node not in self._structs:
            self._structs[node] = None
            found: set[Pointee | None] = {self.given.get(node)}
            if based(node)[1]:
                found = {inner[1].pointee if (inner := self.member_at(node, True)) else None}
            elif sources := self.memory.sources.get(node):
                found = {self.struct_at(x) if isinstance(x, Node) else None for x in sources}
            if len(found) == 1 and (own := found.pop()) and own.members:
                self._structs[node] = own
        return self._structs[node]

    def with_subscripts(self, function: Function) -> Function:
        def changed(x: Any) -> Any:
            return replace(x, place=self._subscript(x)) if isinstance(x, Load | Store) else x

        blocks = (replace(x, body=list(map(changed, x.body))) for x in function.blocks)
        return replace(function, blocks=tuple(blocks))

    def _subscript(self, access: Any) -> Address:
        item, (root, start) = access.place.item, based(access.place.base)
        member = None
        if found := self.member_at(access.place.base, False):
            root, member, start = found
        elif start % item.size or self.type_of(root) is None:
            root, start = access.place.base, 0
        if (index := _divided(access.place.offset + start, item.size)) is None:
            return access.place  # type: ignore[no-any-return]
        if isinstance(root, Node) and root.op == Op.DATA and isinstance(access, Load):
            if root.detail.dtype.kind in "iu" and f"{root.detail.dtype}_t" == item_type(item):
                return Subscript(item, 0, wrap(index, 64), data=root.detail)
        if (
            member
            and member.shape
            and len(member.shape) == 2
            and member.pointee.type == item_type(item)
        ):
            rest, constant = _without_constant(index)
            if (row := _divided(rest, width := member.shape[1])) is not None:
                return Subscript(
                    item, root, wrap(row + constant // width, 64), member, constant % width
                )
        return Subscript(item, root, wrap(index, 64), member)


def _without_constant(x: Int) -> tuple[Int, int]:
    match x:
        case Node(op=Op.ADD, operands=operands):
            (a, first), (b, second) = map(_without_constant, operands)
            return a + b, first + second
    return (x, 0) if isinstance(x, Node) else (0, x)


def _divided(x: Int, divisor: int) -> Int | None:
    """Modulo 2^64, if its terms are each a multiple."""
    match x:
        case Node(op=Op.WRAP, detail=64):
            return _divided(x.operands[0], divisor)
        case Node(op=Op.ADD | Op.SUB):
            a, b = (_divided(y, divisor) for y in x.operands)
            return None if a is None or b is None else a + b if x.op == Op.ADD else a - b
        case _ if divisor == 1 or same(x, 0):
            return x
        case Node(op=Op.MUL | Op.SHL, operands=(a, int(b))):
            factor = b if x.op == Op.MUL else 1 << b
            return None if factor % divisor else a * (factor // divisor)
    return x // divisor if isinstance(x, int) and divisor and x % divisor == 0 else None
