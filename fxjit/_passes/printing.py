"""A function or a program as text, in the order in which it runs."""

from collections.abc import Iterator, Sequence
from dataclasses import is_dataclass

from fxjit._ir.division import Ratio
from fxjit._ir.flow import Varying
from fxjit._ir.function import Block, Call, Function, New, Pick, defines, uses
from fxjit._ir.lanes import LANE
from fxjit._ir.node import Node, Op, held_bits, same
from fxjit._ir.program import Array, Item, Lanes, Load, Program, Raise, Store
from fxjit._passes.code_motion import placed
from fxjit._passes.demands import of_function
from fxjit._passes.lowering import lowered
from fxjit._passes.scheduling import Rounds, Skip, Step, scheduled, scheduled_block


def text(code: Function | Program) -> str:
    """A uniform node is named like %3 and a varying one like @3. Its type has its fewest bits."""
    if isinstance(code, Function):
        return "\n".join(_Printer(Varying(())).function(lowered(code)))
    printer = _Printer(Varying(code.body))
    lines = [f"program({printer.named(code.inputs)}) on {code.lanes} lanes"]
    lines += printer.lines(scheduled(code), "  ")
    return "\n".join([*lines, f"  return {printer.show(code.outputs)}".rstrip()])


class _Printer:
    def __init__(self, is_varying: Varying) -> None:
        self.is_varying = is_varying
        self.names = {LANE: "@lane"}

    def show(self, x: object) -> str:
        if isinstance(x, Node):
            sigil = "@" if self.is_varying(x) else "%"
            return self.names.setdefault(x, f"{sigil}{len(self.names)}")
        if isinstance(x, Item):
            return f"{'i' if x.signed else 'u'}{x.bits}"
        if isinstance(x, Array):
            return x.name
        if isinstance(x, tuple) and not isinstance(x, Ratio):
            return ", ".join(map(self.show, x))
        if is_dataclass(x) and hasattr(x, "item"):
            return f"{type(x).__name__}({self.show(tuple(vars(x).values()))})"
        return str(x)

    def declared(self, node: Node) -> str:
        return f"{self.show(node)}: {self.show(Item(held_bits(node), node.low < 0))}"

    def named(self, nodes: Sequence[Node]) -> str:
        return ", ".join(f"{self.declared(x)} '{x.detail}'" for x in nodes)

    def function(self, function: Function) -> Iterator[str]:
        yield f"function {function.name}({self.named(function.inputs)})"
        places = placed(function, of_function(function).bits)
        for n, (block, place) in enumerate(zip(function.blocks, places, strict=True)):
            yield f"block {n}({self.named(block.parameters)}):"
            yield from self.lines(scheduled_block(block.body, *place), "  ")
            ending = f"return {self.show(function.outputs)}" if block.returns else self.edges(block)
            yield f"  {ending}".rstrip()

    def edges(self, block: Block) -> str:
        ways = [f"block {x.target}({self.show(x.arguments)})" for x in block.edges]
        if len(ways) < 2:
            return f"go to {ways[0]}" if ways else "unreachable"
        test, header = f"if {self.show(block.condition)}", block.header
        if header and header.index is not None:
            test = f"for {self.declared(header.index)} in {self.show((header.start, header.count))}"
        return f"{test} go to {ways[0]}, else to {ways[1]}"

    def lines(self, steps: Sequence[Step], indent: str) -> Iterator[str]:
        for step in steps:
            if isinstance(step, Node):
                detail = (
                    ""
                    if step.detail is None or step.op == Op.DATA
                    else f"[{self.show(step.detail)}]"
                )
                operands = self.show(step.operands)
                yield f"{indent}{self.declared(step)} = {step.op}{detail} {operands}"
            elif isinstance(step, Skip):
                node, holds = step.condition
                yield f"{indent}if any {'' if holds else 'not '}{self.show(node)}:"
                yield from self.lines(step.steps, indent + "  ")
            elif isinstance(step, Rounds):
                yield from self.loop(step, indent)
            else:
                line = type(step).__name__.lower()
                if isinstance(step, Load):
                    line = f"{self.declared(step.node)} = load {self.show(step.place)}"
                elif isinstance(step, Store):
                    line += f" {self.show(step.place)} = {self.show(step.values)}"
                elif isinstance(step, Raise) and step.error:
                    line += f" {step.error.kind.__name__}"
                elif isinstance(step, New | Call | Lanes | Pick):
                    results = ", ".join(map(self.declared, defines(step)))
                    name = f" {step.function.name}" if isinstance(step, Call) else ""
                    given = self.show(getattr(step, "arguments", tuple(uses(step))))
                    line = f"{results} = {line}{name} {given}".removeprefix(" = ")
                yield indent + line + self.masked(getattr(step, "mask", 1))

    def loop(self, rounds: Rounds, indent: str) -> Iterator[str]:
        loop = rounds.loop
        yield f"{indent}loop{self.masked(loop.mask)}:"
        for x in loop.carried:
            yield f"{indent}  {self.declared(x.node)} '{x.node.detail}' from {self.show(x.first)}"
        yield from self.lines(rounds.steps, indent + "  ")
        for x in loop.carried:
            yield f"{indent}  next {self.show((x.node, x.last))} = {self.show(x.next)}"
        yield f"{indent}  again if {self.show(loop.again)}"

    def masked(self, mask: int | Node) -> str:
        return "" if same(mask, 1) else f" if {self.show(mask)}"
