"""A lowered function of the IR as one of C's.

It takes its inputs, a pointer for each output that is no constant, and as far as it needs them the
scratch and the overflow flag. It returns 0, or the status of an error.
"""

import linecache
import os
import re
from collections.abc import Iterator, Sequence, Set
from typing import Any, NamedTuple, Protocol

from fxjit._backends.c.memory import BLOCK_HEAD, Memory, statements
from fxjit._backends.c.text import Names, comment, indented, spelled
from fxjit._backends.c.values import Constants, Values, Variable, c_type, exact_width, zero
from fxjit._ir.function import Block, Call, Edge, Function, New, Release, leaves_of, line_of_node
from fxjit._ir.node import Int, Node, bounds, same, signed_bits
from fxjit._ir.program import Error, Flag, Item, Line, Load, Raise, Store
from fxjit._passes import demands
from fxjit._passes.code_motion import placed
from fxjit._passes.lifetimes import owners_in
from fxjit._passes.scheduling import Skip, Step, scheduled_block

NO_SCRATCH = Error(MemoryError, ("the scratch is too small for a new array",))


class Callee(NamedTuple):
    name: str
    context: list[str]  # of `scratch` and `overflowed`, those that it takes

    def call(self, arguments: Sequence[str]) -> str:
        return f"{self.name}({', '.join([*arguments, *self.context])})"


class File(Constants, Protocol):
    memory: Memory
    callees: dict[Function, Callee]

    def status(self, error: Error, line: Line | None) -> int: ...


def item_type(item: Item) -> str:
    return f"{'' if item.signed else 'u'}int{item.bits}_t"


def varies(output: Int) -> bool:
    return bounds(output)[0] < bounds(output)[1]


def definition(file: File, function: Function, name: str) -> tuple[Callee, str]:
    writer = _Writer(file, function)
    body = writer.body()
    context = {"scratch": "uint64_t scratch", "overflowed": "int *overflowed"}
    callee = Callee(name, [x for x in context if x in writer.read])
    parameters = [*writer.parameters, *map(context.__getitem__, callee.context)]
    head = f"static int {name}({', '.join(parameters) or 'void'})"
    if len(head) > 100:
        head = f"static int {name}(\n    " + ",\n    ".join(parameters) + ")"
    return callee, "\n".join([head, "{", *body, "}"])


class _Writer(Values):
    def __init__(self, file: File, function: Function) -> None:
        super().__init__(demands.of_function(function), file)
        self.file, self.function, self.names = file, function, Names()
        self.parameters = list(map(self.declared, function.inputs))
        self.outputs = {f"out{n}": x for n, x in enumerate(function.outputs) if varies(x)}
        self.parameters += (f"{c_type(exact_width(x))} *{n}" for n, x in self.outputs.items())
        owners = (x for y in function.blocks for x in leaves_of(y) if x in file.memory.holders)
        self.slots = {x: f"held{n}" for n, x in enumerate(owners)}
        self.line: Line | None = None
        self.targets: set[int] = set()
        self.settled: set[str] = set()  # variables that no edge assigns, so a copy can be left out

    def declared(self, node: Node, width: int | None = None) -> str:
        """A number in each name keeps it from every other."""
        stem = spelled(node.detail).strip("_").lower() if isinstance(node.detail, str) else ""
        stem = re.sub(r"^(?=[\d]|fx_|user_)", "v", stem)[-40:].lstrip("_0123456789")
        name = f"{stem}_{len(self.variables)}" if stem else f"v{len(self.variables)}"
        self.variables[node] = Variable(name, width or self.demands.width(node))
        return f"{c_type(self.variables[node].width)} {name}"

    def body(self) -> list[str]:
        function = self.function
        top = [f"uint64_t {x} = 0;" for x in self.slots.values()]
        top += ["int status;"] * bool(statements(function, Call))
        for block in function.blocks:
            top += (
                f"{self.declared(x)} = {zero(self.demands.width(x))};" for x in block.parameters
            )
            if block.header and block.header.index is not None:
                width = 32 if signed_bits(block.header.count) <= 32 else 64
                top.append(f"{self.declared(block.header.index, width)} = 0;")
        blocks = [
            [
                *self.kept(block),
                *self.steps(scheduled_block(block.body, *place)),
                *self.ending(n, block),
            ]
            for n, (block, place) in enumerate(
                zip(function.blocks, placed(function, self.demands.bits), strict=True)
            )
        ]
        unread = {x.name for x in self.variables.values()} - self.read
        unread |= {x for x in self.outputs if not any(y.returns for y in function.blocks)}
        lines = indented(top)
        for n, own in enumerate(blocks):
            lines += [f"block{n}:;"] * (n in self.targets) + indented(own)
        return list(_using(unread, lines, self.parameters))

    def noted(self, line: Line | None) -> list[str]:
        if line is None or line == self.line:
            return []
        self.line, source = line, linecache.getline(*line).strip()
        return [
            comment(
                f"{os.path.basename(line.file)}:{line.number}: {source}".replace("\n", " ").rstrip(
                    ": "
                )
            )
        ]

    def steps(self, steps: Sequence[Step], outer: Set[Node] = frozenset()) -> Iterator[str]:
        """Those in `outer` are declared already."""
        for step in steps:
            if isinstance(step, Node):
                yield from self.noted(line_of_node(self.function, step))
                yield from self.computed(step, step in outer)
            elif isinstance(step, Skip):
                for node in (x for x in step.kept if x not in outer):
                    yield f"{self.declared(node)} = {zero(self.demands.width(node))};"
                test, holds = step.condition
                yield f"if ({'' if holds else '!'}{self.exact(test)}) {{"
                yield from indented(self.steps(step.steps, {*outer, *step.kept}))
                yield "}"
            else:
                yield from self.noted(getattr(step, "line", None))
                yield from self.statement(step)

    def computed(self, node: Node, is_declared: bool) -> Iterator[str]:
        value, width = self.step(node)
        if not is_declared and value in self.settled:
            self.variables[node] = Variable(value, width)
        elif not is_declared:
            yield f"{self.declared(node, width)} = {value};"
            self.settled.add(self.variables[node].name)
        elif (own := self.variables[node]).width == width:
            yield f"{own.name} = {value};"
        else:
            self.variables[node] = Variable("whole", width)
            resized, self.variables[node] = self.fetch(node, own.width), own
            yield f"{{ {c_type(width)} whole = {value}; {own.name} = {resized}; }}"

    def masked(self, mask: Int, statement: str, is_rare: bool = False) -> str:
        test = f"FX_RARELY({self.exact(mask)})" if is_rare else self.exact(mask)
        return statement if same(mask, 1) else f"if ({test}) {statement}"

    def place(self, access: Any) -> str:
        base, offset = access.place.base, access.place.offset
        address = " + ".join(self.fetch(x, 64) for x in (base, offset)[: 2 - same(offset, 0)])
        return f"FX_AT({item_type(access.place.item)}, {address})"

    def statement(self, x: Any) -> Iterator[str]:
        match x:
            case Load():
                value = f"({c_type(self.demands.width(x.node))}){self.place(x)}"
                value = value if same(x.mask, 1) else f"{self.exact(x.mask)} ? {value} : 0"
                yield f"{self.declared(x.node)} = {value};"
            case Store():
                item = x.place.item
                value = f"({item_type(item)}){self.fetch(x.values[0], max(item.bits, 32))}"
                yield self.masked(x.mask, f"{self.place(x)} = {value};")
            case Flag():
                self.read.add("overflowed")
                yield self.masked(x.mask, "*overflowed = 1;", is_rare=True)
            case Raise():
                assert x.error
                yield self.masked(x.mask, f"return {self.file.status(x.error, x.line)};", True)
            case New():
                yield from self.new(x)
            case Release():
                yield from self.replaced(x.owner, "0")
            case _:
                yield from self.call(x)

    def new(self, new: New) -> Iterator[str]:
        memory = self.file.memory
        self.read.add("scratch")
        if arena := memory.arenas.get(new):
            size = self.fetch(new.size if arena.block is None else arena.block, 64)
            yield from self.replaced(new.owner, "0")
            block = f"fx_new(scratch + {arena.start}u, {arena.size}u, {size})"
            yield f"{self.declared(new.owner)} = {self.slots[new.owner]} = {block};"
            yield f"if (!{self.exact(new.owner)}) return {self.file.status(NO_SCRATCH, new.line)};"
            yield f"{self.declared(new.address)} = {self.exact(new.owner)} + {BLOCK_HEAD};"
        else:
            yield f"{self.declared(new.owner)} = 0;"
            yield f"{self.declared(new.address)} = scratch + {memory.places[new]}u;"
        yield "FX_RETYPED();"
        if new.is_zeroed:
            yield f"fx_zero({self.exact(new.address)}, {self.fetch(new.size, 64)});"

    def call(self, call: Call) -> Iterator[str]:
        callee, results = self.file.callees[call.function], list(filter(varies, call.results))
        self.read.update(callee.context)
        pairs = zip(call.arguments, call.function.inputs, strict=True)
        arguments = [self.fetch(x, exact_width(node)) for x, node in pairs]
        yield from (f"{self.declared(x)} = 0;" for x in results)
        arguments += (f"&{self.exact(x)}" for x in results)
        yield f"if (FX_RARELY(status = {callee.call(arguments)})) return status;"
        for node in results:
            yield from self.replaced(node, self.exact(node))

    def replaced(self, owner: Node, block: str) -> list[str]:
        return [f"fx_replace(&{self.slots[owner]}, {block});"] if owner in self.slots else []

    def kept(self, block: Block) -> Iterator[str]:
        owners = [x for x in block.parameters if x in self.slots]
        yield from (f"fx_hold({self.exact(x)});" for x in owners)
        yield from (y for x in owners for y in self.replaced(x, self.exact(x)))

    def ending(self, position: int, block: Block) -> Iterator[str]:
        header = block.header
        if block.returns:
            for name, x in self.outputs.items():
                yield f"*{name} = {self.exact(x)};"
                if any(True for _ in owners_in([x])):
                    yield f"fx_hold(*{name});"
            yield from (y for x in self.slots for y in self.replaced(x, "0"))
            yield "return 0;"
        elif len(block.edges) == 1:
            yield from self.followed(position, block.edges[0], may_fall=True)
        elif block.edges:
            yield from self.noted(block.edges[0].line)
            test, (first, second) = self.exact(block.condition), block.edges
            if header and header.index is not None:
                width = self.variables[header.index].width
                test = f"({self.signed(header.index, width)} < {self.signed(header.count, width)})"
            if first.target == position + 1:
                test, first, second = f"!{test}", second, first
            test = f"FX_RARELY({test})" if self.function.blocks[first.target].is_rare else test
            jump = list(self.followed(position, first, may_fall=False))
            yield from (
                [f"if ({test}) {jump[0]}"]
                if len(jump) == 1
                else [f"if ({test}) {{", *indented(jump), "}"]
            )
            yield from self.followed(position, second, may_fall=True)

    def followed(self, position: int, edge: Edge, may_fall: bool) -> Iterator[str]:
        target = self.function.blocks[edge.target]
        moves = [
            (self.variables[node], x)
            for node, x in zip(target.parameters, edge.arguments, strict=True)
            if x is not node
        ]
        if any(x is y for _, x in moves for y in target.parameters):  # all are read first
            yield "{"
            for n, (variable, x) in enumerate(moves):
                yield f"    {c_type(variable.width)} next{n} = {self.fetch(x, variable.width)};"
            yield from (f"    {variable.name} = next{n};" for n, (variable, _) in enumerate(moves))
            yield "}"
        else:
            yield from (
                f"{variable.name} = {self.fetch(x, variable.width)};" for variable, x in moves
            )
        if target.header and target.header.index is not None:
            yield self.variables[target.header.index].name + (
                "++;" if edge.target <= position else " = 0;"
            )
        if not (may_fall and edge.target == position + 1):
            self.targets.add(edge.target)
            yield f"goto block{edge.target};"


def _using(unread: set[str], lines: Sequence[str], parameters: Sequence[str]) -> Iterator[str]:
    """With a use of each variable that has none, so that no compiler warns of it."""
    names = (x.rpartition(" ")[2].lstrip("*") for x in parameters)
    yield from (f"    (void){x};" for x in names if x in unread)
    for line in lines:
        declared = re.match(r" +\w+ (\w+) = ", line)
        yield line + f" (void){declared[1]};" if declared and declared[1] in unread else line
