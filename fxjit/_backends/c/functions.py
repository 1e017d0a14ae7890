"""A lowered function of the IR as one of C's.

It takes its inputs, a pointer for each output that is no constant, and as far as it needs them the
scratch and the overflow flag. It returns 0, or the status of an error.
"""

import linecache
import os
import re
from collections.abc import Iterator, Sequence, Set
from typing import Any, NamedTuple, Protocol

from fxjit._backends.c.control import Braces, Code, Structure, lines_of
from fxjit._backends.c.expressions import DECLARATION, WORD, Value, bare, item_type, zero
from fxjit._backends.c.memory import Memory, statements
from fxjit._backends.c.pointers import Pointers, Subscript
from fxjit._backends.c.text import Names, comment
from fxjit._backends.c.values import Constants, Values, exact_type, is_copy, varies
from fxjit._backends.c.variables import Variables
from fxjit._ir.function import Call, Edge, Function, New, Release, is_owner, leaves_of, line_of_node
from fxjit._ir.node import Int, Node, Op, same, signed_bits
from fxjit._ir.program import Error, Flag, Line, Load, Raise, Store
from fxjit._passes import demands
from fxjit._passes.code_motion import placed
from fxjit._passes.lifetimes import owners_in
from fxjit._passes.scheduling import Skip, Step, scheduled_block

NO_SCRATCH = Error(MemoryError, ("the scratch is too small for a new array",))

_CONTEXT = {"scratch": "char *scratch", "overflowed": "int *overflowed"}
_MOST_COPIED = 8  # steps and outputs of the block that returns


class Callee(NamedTuple):
    name: str
    inputs: list[str]  # their types
    outputs: list[str]
    context: list[str]  # of `scratch` and `overflowed`, those that it takes


class File(Constants, Protocol):
    memory: Memory
    pointers: Pointers
    callees: dict[Function, Callee]

    def status(self, error: Error, line: Line | None) -> int: ...

    def data(self, array: Any) -> Value: ...

    def constant(self, name: str, number: int) -> str: ...

    def local_name(self, scope: Names, wish: str) -> str: ...


def definition(file: File, function: Function, name: str) -> tuple[Callee, str]:
    """Its accesses have subscripts, where they can."""
    writer = _Writer(file, function)
    lines = list(lines_of(writer.body()))
    context = [x for x in _CONTEXT if x in writer.context]
    inputs = [writer.values[x] for x in function.inputs]
    outputs = [x for x, _ in writer.outputs]
    parameters = [
        Value(f"FX_RESTRICT {x.text}", x.type)
        if x.is_pointer and node in file.pointers.given
        else x
        for node, x in zip(function.inputs, inputs, strict=True)
    ]
    parameters += (Value(f"*{x.text}", x.type) for x in outputs)
    declared = [*(x.declared() for x in parameters), *map(_CONTEXT.__getitem__, context)]
    head = f"static int {name}({', '.join(declared) or 'void'})"
    if len(head) > 80:
        head = f"static int {name}(\n    " + ",\n    ".join(declared) + ")"
    body = _using(lines, [x.text for x in (*inputs, *outputs)])
    callee = Callee(name, [x.type for x in inputs], [x.type for x in outputs], context)
    return callee, "\n".join([head, "{", *body, "}"])


class _Writer(Values):
    def __init__(self, file: File, function: Function) -> None:
        super().__init__(demands.of_function(function), file)
        self.file, self.function, self.scope = file, function, Names([*_CONTEXT, "status"])
        self.context: set[str] = set()
        self.line: Line | None = None  # of the step at hand
        self.noted: Line | None = None  # of the last comment
        places = zip(function.blocks, placed(function, self.demands.bits), strict=True)
        self.steps = [scheduled_block(block.body, *place) for block, place in places]
        self.names = {x: y for x, y in function.names.items() if isinstance(x, Node)}
        self.names |= {x: x.detail for x in function.inputs}
        self.variables = Variables(function, self.steps, self.demands, self.type_of, self.names)
        self.copied = self._small_return()
        apart = function.blocks[self.copied].parameters if self.copied else ()
        groups, inputs = self.variables.shared(set(apart)), set(function.inputs)
        self.homes = {x: self.variable(x) for x in function.inputs}  # of those that are declared
        self.top: Code = []
        for group in groups:
            if not (own := next((self.homes[x] for x in group if x in inputs), None)):
                own = self.variable(group[0])
                self.top.append(f"{own.declared()} = {zero(own.type)};")
            self.homes |= dict.fromkeys(group, own)
        self.values |= self.homes
        self.outputs = [
            (Value(self.new_name("result"), file.pointers.type_of(x) or exact_type(x)), x)
            for x in function.outputs
            if varies(x)
        ]
        owners = (x for y in function.blocks for x in leaves_of(y) if x in file.memory.holders)
        self.slots = {x: self.new_name("held") for x in owners}

    def _small_return(self) -> int | None:
        for n, block in enumerate(self.function.blocks):
            if n and block.returns and not block.body and not any(map(is_owner, block.parameters)):
                return (
                    n if len(self.steps[n]) + len(self.function.outputs) <= _MOST_COPIED else None
                )
        return None

    def type_of(self, node: Node) -> str:
        is_address = self.demands.width(node) == 64
        return (is_address and self.file.pointers.type_of(node)) or super().type_of(node)

    def name_of(self, number: int) -> str | None:
        for sign, own in ("", number), ("-", -number):
            if 1 < abs(own) < 2**63 and (name := self.function.names.get((self.line, own))):
                return sign + self.file.constant(name, own)
        return None

    def new_name(self, wish: str) -> str:
        return self.file.local_name(self.scope, wish)

    def variable(self, node: Node, type: str = "") -> Value:
        wish = (
            "owner" if is_owner(node) else self.names.get(node, node.op == Op.LEAF and node.detail)
        )
        is_named = isinstance(wish, str) and not wish.startswith(("a ", "an ", "the ", "<"))
        return Value(self.new_name(wish if is_named else ""), type or self.type_of(node))  # type: ignore[arg-type]

    def body(self) -> Code:
        code = Structure(self.function, self, self.copied).region(0)
        held = [f"fx_block *{x} = NULL;" for x in self.slots.values()]
        return [*held, *["int status;"] * bool(statements(self.function, Call)), *self.top, *code]

    def note(self, line: Line | None) -> Code:
        if line is None or line == self.noted:
            return []
        self.noted, source = line, linecache.getline(*line).strip()
        text = f"{os.path.basename(line.file)}:{line.number}: {source}"
        return [comment(text.replace("\n", " ").rstrip(": "))]

    def statements(self, position: int) -> Code:
        block = self.function.blocks[position]
        owners = [x for x in block.parameters if x in self.slots]
        code: Code = [f"fx_hold({self.values[x].text});" for x in owners]
        code += (y for x in owners for y in self.replaced(x, self.values[x].text))
        code += self.written(self.steps[position])
        if len(block.edges) == 2 and not block.header:
            code += self.note(block.edges[0].line)
        elif block.edges and (header := self.function.blocks[block.edges[0].target].header):
            code += self.note(header.line) if block.edges[0].target > position else []
        return code

    def written(self, steps: Sequence[Step], outer: Set[Node] = frozenset()) -> Code:
        """Those in `outer` are declared already."""
        code: Code = []
        for step in steps:
            if isinstance(step, Skip):
                for node in (x for x in step.kept if x not in outer):
                    self.homes[node] = self.values[node] = own = self.variable(node)
                    code.append(f"{own.declared()} = {zero(own.type)};")
                head = f"if ({bare(self.test(*step.condition))})"
                code.append(Braces(head, self.written(step.steps, {*outer, *step.kept})))
                continue
            is_node = isinstance(step, Node)
            line = line_of_node(self.function, step) if is_node else getattr(step, "line", None)  # type: ignore[arg-type]
            self.line = line or self.line
            own_code = list(self.set(step, self.step(step)) if is_node else self.statement(step))  # type: ignore[arg-type]
            code += own_code and [*self.note(line), *own_code]
        return code

    def set(self, node: Node, value: Value) -> Iterator[str]:
        self.values[node] = value
        if node in self.variables.inlined:
            return
        if value.width > 64 and value.type != self.type_of(node):  # to take its limbs apart
            self.values[node] = whole = self.variable(node, value.type)
            yield f"{whole.declared()} = {value.text};"
            if node not in self.homes:
                return
        own = self.homes.get(node) or self.variable(node)
        text, self.values[node] = bare(self.converted(node, own.type)), own
        if text != own.text:
            yield f"{own.text if node in self.homes else own.declared()} = {text};"

    def _step(self, node: Node) -> tuple[str, str]:
        if node.op == Op.DATA:
            return self.file.data(node.detail)
        if not (type := self.type_of(node)).endswith("*"):
            return super()._step(node)
        pointers = [x for x in node.operands if isinstance(x, Node) and x in self.values]
        pointers = [x for x in pointers if self.values[x].is_pointer]
        if is_copy(node, self.demands):
            return self.converted(node.operands[0], type), type
        if node.op == Op.SELECT:
            test, *sides = node.operands
            return f"{self.test(test)} ? {' : '.join(self.cast_to(x, type) for x in sides)}", type
        if node.op != Op.ADD or len(pointers) != 1:
            return super()._step(node)
        found = self.file.pointers.member_at(node, True) or self.file.pointers.member_at(
            node, False
        )
        if found and found[0] is pointers[0] and not found[2] and self.is_typed(found[0]):
            own = f"&{self.values[found[0]].text}->{found[1].path}"
            return f"({type})" * (not found[1].pointee.members) + own, type
        offset = node.operands[node.operands[0] is pointers[0]]
        return self.moved(pointers[0], offset, type), type

    def cast_to(self, x: Int, type: str) -> str:
        own = self.converted(x, type)
        return own if isinstance(x, Node) and self.values[x].type == type else f"({type}){own}"

    def is_typed(self, base: Int) -> bool:
        return isinstance(base, Node) and self.values[base].type == self.file.pointers.type_of(base)

    def moved(self, base: Int, offset: Int, type: str) -> str:
        is_pointer = isinstance(base, Node) and self.values[base].is_pointer
        start = self.values[base].text if is_pointer else self.fetch(base, 64)  # type: ignore[index]
        return f"FX_OFFSET({type}, {bare(start)}, {bare(self.signed(offset, 64))})"

    def place(self, access: Any) -> str:
        place, item = access.place, item_type(access.place.item)
        type = f"{'const ' * isinstance(access, Load)}{item} *"
        if not isinstance(place, Subscript):
            return "*" + self.moved(place.base, place.offset, type)
        index = (
            str(place.offset) if isinstance(place.offset, int) else bare(self.exact(place.offset))
        )
        if place.data is not None:
            return f"{self.file.data(place.data).text}[{index}]"
        if not (member := place.member):
            start = self.converted(place.base, type)
            return f"({start})[{index}]" if start.startswith("(") else f"{start}[{index}]"
        struct = self.converted(place.base, self.file.pointers.type_of(place.base) or "")
        path = f"{f'({struct})' if struct.startswith(('(', '&')) else struct}->{member.path}"
        if place.column is not None:
            return f"{path}[{index}][{place.column}]"
        if member.pointee.type == item and member.shape is not None:
            if len(member.shape) == 1 or (member.shape, index) == ((), "0"):
                return path + f"[{index}]" * len(member.shape)
        return f"(({type})&{path})[{index}]"

    def masked(self, mask: Int, statement: str, is_rare: bool = False) -> str:
        test = f"FX_RARELY({bare(self.test(mask))})" if is_rare else bare(self.test(mask))
        return statement if same(mask, 1) else f"if ({test}) {statement}"

    def failure(self, error: Error, line: Line | None) -> str:
        return f"return {self.file.status(error, line)}; {comment(error.kind.__name__)}"

    def statement(self, x: Any) -> Iterator[str]:
        match x:
            case Load():
                item, type = x.place.item, self.type_of(x.node)
                value = Value(self.place(x), item_type(item))
                if not (item.signed and x.node.low < 0) and value.type != type:
                    value = Value(f"({type}){value.text}", type)
                if not same(x.mask, 1):
                    value = Value(f"({self.test(x.mask)} ? {value.text} : 0)", value.type)
                yield from self.set(x.node, value)
            case Store():
                value_text = bare(self.converted(x.values[0], item_type(x.place.item)))
                yield self.masked(x.mask, f"{self.place(x)} = {value_text};")
            case Flag():
                self.context.add("overflowed")
                yield self.masked(x.mask, "*overflowed = 1;", is_rare=True)
            case Raise():
                assert x.error
                yield self.masked(x.mask, self.failure(x.error, x.line), is_rare=True)
            case New():
                yield from self.new(x)
            case Release():
                yield from self.replaced(x.owner, "NULL")
            case _:
                yield from self.call(x)

    def new(self, new: New) -> Iterator[str]:
        memory = self.file.memory
        self.context.add("scratch")
        if arena := memory.arenas.get(new):
            size = self.fetch(new.size if arena.block is None else arena.block, 64)
            self.values[new.owner] = owner = self.variable(new.owner)
            yield from self.replaced(new.owner, "NULL")
            block = f"fx_new(scratch + {arena.start}, {arena.size}u, {size})"
            yield f"{owner.declared()} = {self.slots[new.owner]} = {block};"
            yield f"if (!{owner.text}) {self.failure(NO_SCRATCH, new.line)}"
            start = f"(void *)({owner.text} + 1)"
        else:
            self.values[new.owner] = Value("(fx_block *)NULL", "fx_block *")
            start = f"(void *)(scratch + {memory.places[new]})"
        yield from self.set(new.address, Value(start, self.type_of(new.address)))
        yield "FX_RETYPED();"
        if new.is_zeroed:
            yield f"fx_zero({self.converted(new.address, 'void *')}, {self.fetch(new.size, 64)});"

    def call(self, call: Call) -> Iterator[str]:
        callee, results = self.file.callees[call.function], list(filter(varies, call.results))
        self.context.update(callee.context)
        arguments = list(map(bare, map(self.converted, call.arguments, callee.inputs)))
        places = []
        for node, type in zip(results, callee.outputs, strict=True):
            own = self.homes.get(node)
            places.append(own if own and own.type == type else self.variable(node, type))
            if places[-1] is not own:
                yield f"{places[-1].declared()} = {zero(type)};"
        arguments += [*(f"&{x.text}" for x in places), *callee.context]
        yield f"if (FX_RARELY(status = {callee.name}({', '.join(arguments)}))) return status;"
        for node, place in zip(results, places, strict=True):
            self.values[node] = place
            yield from self.set(node, place) if node in self.homes else ()
            yield from self.replaced(node, place.text)

    def replaced(self, owner: Node, block: str) -> list[str]:
        return [f"fx_replace(&{self.slots[owner]}, {block});"] if owner in self.slots else []

    def counter(self, position: int) -> tuple[str, str] | None:
        header = self.function.blocks[position].header
        if not header or header.index is None:
            return None
        self.names.setdefault(header.index, "n")
        type = "uint32_t" if signed_bits(header.count) <= 32 else "uint64_t"
        self.values[header.index] = index = self.variable(header.index, type)
        return f"{index.declared()} = 0", f"{index.text}++"

    def condition(self, position: int, holds: bool) -> str:
        block = self.function.blocks[position]
        self.line = block.edges[0].line
        if block.header and (index := block.header.index) is not None:
            count, width = block.header.count, self.values[index].width
            is_signed = isinstance(count, Node) and count.low < 0
            show = self.signed if is_signed else self.fetch
            return f"{show(index, width)} {'<' if holds else '>='} {show(count, width)}"
        is_rare = self.function.blocks[block.edges[not holds].target].is_rare
        text = bare(self.test(block.condition, holds))
        return f"FX_RARELY({text})" if is_rare else text

    def moves(self, edge: Edge) -> Code:
        pairs = zip(self.function.blocks[edge.target].parameters, edge.arguments, strict=True)
        moves = [(self.homes[x], bare(self.converted(y, self.homes[x].type))) for x, y in pairs]
        moves = [(own, text) for own, text in moves if text != own.text]
        early: Code = []
        for n, (own, text) in enumerate(moves):
            if {x.text for x, _ in moves[:n]} & set(WORD.findall(text)):  # so it is read first
                spare = Value(self.new_name(f"next_{own.text}"), own.type)
                early.append(f"{spare.declared()} = {text};")
                moves[n] = own, spare.text
        return early + [f"{own.text} = {text};" for own, text in moves]

    def returned(self, edge: Edge | None) -> Code:
        code: Code = []
        if edge:
            parameters = self.function.blocks[edge.target].parameters
            for node, x in zip(parameters, edge.arguments, strict=True):
                type = self.type_of(node)
                own = self.values.get(x) if isinstance(x, Node) else None
                is_fit = own and own.type == type
                self.values[node] = own if own and is_fit else self.given(x, type)
            code = self.written(self.steps[edge.target])
        for own, x in self.outputs:
            code.append(f"*{own.text} = {bare(self.converted(x, own.type))};")
            if own.type == "fx_block *" or any(True for _ in owners_in([x])):
                code.append(f"fx_hold({self.converted(x, 'fx_block *')});")
        return [*code, *(y for x in self.slots for y in self.replaced(x, "NULL")), "return 0;"]

    def given(self, x: Int, type: str) -> Value:
        text = self.converted(x, type)
        is_exact = type.startswith("fx_u") or text.startswith(f"({type})")
        return Value(text if is_exact else f"({type}){text}", type)


def _using(lines: Sequence[str], parameters: Sequence[str]) -> Iterator[str]:
    """With a use of each variable that has none, so that no compiler warns of it."""
    code = (re.sub(r"^ *(?:(?:const )?\w+ \**)?\w+ = |/\*.*", "", x) for x in lines)
    read = {y for x in code for y in WORD.findall(x)}
    yield from (f"    (void){x};" for x in parameters if x not in read)
    for line in lines:
        declared = DECLARATION.match(line)
        yield f"{line} (void){declared[1]};" if declared and declared[1] not in read else line
