"""How many low bits of each node its users need.

A back end computes just those, in the narrowest register that holds them. The bits above may be
garbage, which is what makes a wrapping Q16.16 product one multiply and one shift.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from fxjit._ir.function import Function, Pick, ending, leaves_of, uses
from fxjit._ir.node import Int, Node, Op, backward_slice, bounds, held_bits
from fxjit._ir.program import Lanes, Load, Loop, Program, Statement, Store, nested, nodes_in

EXACT = 1 << 20  # a demand for more bits than any node has


def width_for(bits: int) -> int:
    return 32 if bits <= 32 else -(-bits // 64) * 64


class Demands:
    def __init__(self, wanted: Iterable[tuple[Int, int]]) -> None:
        """`wanted` has nodes, and how many bits of each."""
        self.bits: dict[Node, int] = {}
        self._want(wanted)
        for node in reversed(backward_slice(self.bits)):
            if node in self.bits:
                self._want(zip(node.operands, self._of_operands(node), strict=True))

    def width(self, node: Node) -> int:
        """Of the node's register. To fill a wider one it is extended, as its range says."""
        return width_for(min(self.bits[node], held_bits(node)))

    def needed(self, node: Node) -> int:
        """How many low bits of that register are right."""
        return min(self.bits[node], self.width(node))

    def span(self, node: Node) -> int:
        """The width in which its step is done."""
        match node.op, node.operands:
            case Op.LT | Op.EQ | Op.MIN | Op.MAX | Op.ABS | Op.BIT_LENGTH, operands:
                return width_for(held_bits(*operands))
            case Op.OUTSIDE, (x, half, *terms):
                return bounds(half)[1].bit_length() if terms else width_for(held_bits(x, half))
            case Op.DIVIDE | Op.REMAINDER, (a, b):  # in which the quotient cannot overflow
                return min(width_for(held_bits(a, b) + (min(bounds(a)[0], bounds(b)[0]) < 0)), 64)
            case Op.SHR, (x, int(count)):
                return width_for(max(min(self.needed(node) + count, held_bits(x)), count + 1))
            case Op.SHR, (x, count):
                return width_for(max(held_bits(x), bounds(count)[1] + 1))
            case Op.SHL, (_, Node() as count):
                return max(self.width(node), width_for(count.high + 1))
            case Op.TABLE, _ if node.detail[0].is_short:
                return 32
            case Op.BIT_COUNT, _:
                return 64
            case Op.QUOTIENT | Op.ROOT | Op.TABLE | Op.RARELY, _:
                return max(self.width(node), 64)
        return self.width(node)

    def _want(self, wanted: Iterable[tuple[Int, int]]) -> None:
        for x, bits in wanted:
            if isinstance(x, Node) and bits > self.bits.get(x, 0):
                self.bits[x] = bits

    def _of_operands(self, node: Node) -> Sequence[int]:
        needed = self.needed(node)
        match node.op, node.operands:
            case Op.AND, (_, int(mask)) if mask >= 0:
                return [min(needed, mask.bit_length()), EXACT]
            case Op.ADD | Op.SUB | Op.MUL | Op.AND | Op.OR | Op.XOR | Op.ASSUME | Op.PARK, operands:
                return [needed] * len(operands)
            case Op.SHL, (_, count):
                return [needed - bounds(count)[0], EXACT]
            case Op.SHR, (_, int(count)):
                return [needed + count, EXACT]
            case Op.OUTSIDE, (_, _, _, _):
                return [0, 0, EXACT, EXACT]
            case Op.SELECT, _:
                return [EXACT, needed, needed]
            case Op.WRAP, _:
                return [min(needed, node.detail)]
            case Op.LANE_OF, _:
                return [needed, EXACT]
        return [EXACT] * len(node.operands)


def of_program(program: Program, output_bits: Sequence[int]) -> Demands:
    return Demands([*zip(program.outputs, output_bits, strict=True), *of_statements(program.body)])


def of_statements(body: Iterable[Statement]) -> Iterator[tuple[Int, int]]:
    return (x for statement in nested(body) for x in _of_statement(statement))


def of_function(function: Function) -> Demands:
    wanted: list[tuple[Int, int]] = [(x, EXACT) for x in function.inputs]
    for block in function.blocks:
        start = block.header.start if block.header else 0
        wanted += [(x, EXACT) for x in (*leaves_of(block), *ending(function, block), start)]
        wanted += [x for statement in block.body for x in _of_statement(statement)]
    return Demands(wanted)


def _of_statement(statement: Any) -> Iterator[tuple[Int, int]]:
    yield getattr(statement, "mask", 1), EXACT
    if isinstance(statement, Load | Store):
        yield from ((x, 64) for x in nodes_in(statement.place))
    if isinstance(statement, Load):
        yield statement.node, EXACT
    elif isinstance(statement, Store):
        yield from ((x, statement.place.item.bits) for x in statement.values)
    elif isinstance(statement, Lanes | Pick):
        yield from ((x, 64) for x in (*uses(statement), *statement.results))
    elif isinstance(statement, Loop):
        yield statement.again, EXACT
        for x in statement.carried:
            yield from ((node, EXACT) for node in (x.node, x.last))
            yield from ((value, width_for(held_bits(x.node))) for value in (x.first, x.next))
    else:
        yield from ((x, 64) for x in uses(statement))
