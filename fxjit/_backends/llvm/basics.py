"""Types, constants and small idioms, for scalars and vectors alike."""

import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

from llvmlite import ir

BIT, BYTE, I32, I64 = (ir.IntType(bits) for bits in (1, 8, 32, 64))
DOUBLE, POINTER, VOID = ir.DoubleType(), BYTE.as_pointer(), ir.VoidType()
_VECTORIZED = ["llvm.loop.isvectorized", I32(1)]


def element_of(kind: ir.Type) -> ir.Type:
    return kind.element if isinstance(kind, ir.VectorType) else kind


def width_of(value: ir.Value) -> int:
    return int(element_of(value.type).width)


def like(value: ir.Value, element: ir.Type) -> ir.Type:
    """`element`, or a vector of it if `value` is one."""
    is_vector = isinstance(value.type, ir.VectorType)
    return ir.VectorType(element, value.type.count) if is_vector else element


@lru_cache(4096)
def constant(kind: ir.Type, number: int) -> ir.Constant:
    """In every lane, and modulo the width."""
    element = element_of(kind)
    if element == DOUBLE:
        return kind(float(number))
    half = 1 << (element.width - 1)
    return kind((number + half) % (2 * half) - half)


def resized(build: ir.IRBuilder, value: ir.Value, bits: int, is_signed: bool) -> ir.Value:
    change = build.trunc if bits < width_of(value) else build.sext if is_signed else build.zext
    return change(value, like(value, ir.IntType(bits)))


def extended(build: ir.IRBuilder, value: ir.Value, bits: int, is_signed: bool) -> ir.Value:
    """The low `bits` bits, extended to fill the register."""
    if not is_signed:
        return build.and_(value, constant(value.type, (1 << bits) - 1))
    spare = constant(value.type, width_of(value) - bits)
    return build.ashr(build.shl(value, spare), spare)


def shuffled(build: ir.IRBuilder, picks: Sequence[int], *vectors: ir.Value) -> ir.Value:
    """The picked lanes of one vector, or of two."""
    return build.shuffle_vector(vectors[0], vectors[-1], numbers(I32, tuple(picks)))


@lru_cache(1024)
def numbers(element: ir.Type, values: tuple[int, ...]) -> ir.Constant:
    return ir.VectorType(element, len(values))(list(values))


def splat(build: ir.IRBuilder, value: ir.Value, lanes: int) -> ir.Value:
    one = build.insert_element(constant(ir.VectorType(value.type, 1), 0), value, I32(0))
    return shuffled(build, [0] * lanes, one)


def mangled(kind: ir.Type) -> str:
    name: str = element_of(kind).intrinsic_name
    return f"v{kind.count}{name}" if isinstance(kind, ir.VectorType) else name


def call(build: ir.IRBuilder, name: str, result: ir.Type, *args: ir.Value) -> ir.Value:
    signature = ir.FunctionType(result, [arg.type for arg in args])
    return build.call(declared(build.module, name, signature), args)


def intrinsic(build: ir.IRBuilder, name: str, *args: ir.Value) -> ir.Value:
    """One that gives the type of its first argument."""
    return call(build, f"llvm.{name}.{mangled(args[0].type)}", args[0].type, *args)


def opaque(build: ir.IRBuilder, value: ir.Value) -> ir.Value:
    """An int through empty assembly. LLVM can drop that if nothing uses it, but cannot see through
    it, vectorise it, or move it out of a branch."""
    nothing = ir.InlineAsm(ir.FunctionType(value.type, [value.type]), "", "=r,0")
    result = build.call(nothing, [value], attrs=("readnone", "nounwind"))
    set.add(result.attributes, "willreturn")  # which llvmlite does not know
    return result


def pointer(build: ir.IRBuilder, address: ir.Value, kind: ir.Type = BYTE) -> ir.Value:
    return build.inttoptr(address, kind.as_pointer())


def on_stack(build: ir.IRBuilder, vector: ir.Value) -> ir.Value:
    """A pointer to the lanes in memory, from where scalars come quicker than by shuffles."""
    address = build.ptrtoint(local_with(build, vector), I64)
    return pointer(build, opaque(build, address), vector.type.element)


def stack_room(build: ir.IRBuilder, size: int) -> ir.Value:
    """The address of so many bytes, from the start of a cache line. Every block can use it."""
    with build.goto_entry_block():
        start = build.alloca(BYTE, size)
        start.align = 64
        return opaque(build, build.ptrtoint(start, I64))


def joined(build: ir.IRBuilder, pieces: Sequence[ir.Value]) -> ir.Value:
    """One vector from several, as many as a power of 2."""
    while len(pieces) > 1:
        both = range(2 * pieces[0].type.count)
        pieces = [shuffled(build, both, *pieces[n : n + 2]) for n in range(0, len(pieces), 2)]
    return pieces[0]


def interleaved(build: ir.IRBuilder, columns: Sequence[ir.Value]) -> ir.Value:
    """Up to four, as rows."""
    lanes, pieces = columns[0].type.count, [*columns, *columns[: len(columns) == 3]]
    picks = [column * lanes + lane for lane in range(lanes) for column in range(len(columns))]
    return shuffled(build, picks, joined(build, pieces))


def item(build: ir.IRBuilder, items: ir.Value, index: ir.Value | int) -> ir.Value:
    return build.gep(items, [I64(index) if isinstance(index, int) else index])


def either(
    build: ir.IRBuilder,
    condition: ir.Value,
    usual: Callable[[], ir.Value],
    otherwise: Callable[[], ir.Value],
    likely: bool | None = True,
) -> ir.Value:
    """What `usual()` builds if the condition holds, else what `otherwise()` does."""
    arrivals = []
    with build.if_else(condition, likely=likely) as sides:
        for side, make in zip(sides, (usual, otherwise), strict=True):
            with side:
                arrivals.append((make(), build.block))
    return None if arrivals[0][0] is None else merged(build, arrivals)


def merged(build: ir.IRBuilder, arrivals: Sequence[tuple[ir.Value, ir.Block]]) -> ir.Value:
    phi = build.phi(arrivals[0][0].type)
    for arrival in arrivals:
        phi.add_incoming(*arrival)
    return phi


def static(module: ir.Module, count: int) -> ir.Value:
    """A pointer to so many int64s, which begin as 0 and last as long as the code."""
    variable = ir.GlobalVariable(module, ir.ArrayType(I64, count), unique("static"))
    variable.initializer, variable.linkage = variable.value_type(None), "internal"
    return variable.gep([I64(0), I64(0)])


def unique(name: str) -> str:
    """A symbol that no code from a disk cache has."""
    return f"fxjit_{name}_{uuid.uuid4().hex}"


_VECTORIZED = ["llvm.loop.isvectorized", I32(1)]


class Module(ir.Module):
    """If it has `shared`, its shared helpers are only declared, and their writers noted there."""

    shared: dict[str, Callable[[ir.Module], ir.Function]] | None = None


def shared_helper(
    module: ir.Module,
    name: str,
    result: ir.Type,
    args: Sequence[ir.Type],
    write: Callable[..., ir.Value | None],
    *attributes: str,
) -> ir.Function:
    """As `helper`, for one that is worth compiling only once. Its name tells all that it does."""
    if (shared := getattr(module, "shared", None)) is None:
        return helper(module, name, result, args, write, *attributes)
    shared[name] = lambda own: helper(own, name, result, args, write, *attributes)
    function = declared(module, name, ir.FunctionType(result, args))
    for attribute in "nounwind", *attributes:
        function.attributes.add(attribute)
    return function


def helper(
    module: ir.Module,
    name: str,
    result: ir.Type,
    args: Sequence[ir.Type],
    write: Callable[..., ir.Value | None],
    *attributes: str,
) -> ir.Function:
    """A function out of line, which `write(builder, *args)` writes when first asked for."""
    if name not in module.globals:
        function = ir.Function(module, ir.FunctionType(result, args), name)
        function.linkage = "linkonce_odr"  # so that the linker keeps one copy
        for attribute in "noinline", "nounwind", *attributes:
            function.attributes.add(attribute)
        build = ir.IRBuilder(function.append_basic_block())
        value = write(build, *function.args)
        build.ret_void() if value is None else build.ret(value)
    return module.globals[name]


@contextmanager
def each_set_bit(build: ir.IRBuilder, bits: ir.Value) -> Iterator[ir.Value]:
    """A loop over the positions of the 1s in an int64, lowest first."""
    with build.if_then(is_set(build, bits)):
        before, body = build.block, build.append_basic_block()
        build.branch(body)
        build.position_at_end(body)
        left = merged(build, [(bits, before)])
        yield intrinsic(build, "cttz", left, BIT(1))
        rest, after = build.and_(left, build.sub(left, I64(1))), build.append_basic_block()
        left.add_incoming(rest, build.block)
        keep_rolled(build.cbranch(is_set(build, rest), body, after))
        build.position_at_end(after)


def keep_rolled(back_edge: ir.Instruction) -> None:
    """Asks LLVM to leave a loop as it is, which saves much of the time to compile it."""
    _hint(back_edge, ["llvm.loop.unroll.disable"], _VECTORIZED)


def keep_scalar(back_edge: ir.Instruction) -> None:
    _hint(back_edge, _VECTORIZED)


def _hint(back_edge: ir.Instruction, *hints: list[Any]) -> None:
    module = back_edge.module
    operands = [module.add_metadata(hint) for hint in hints]
    node = ir.MDValue(module, operands, name=str(len(module.metadata)))
    node.operands = (node, *operands)  # a loop is identified by a node that names itself
    back_edge.set_metadata("llvm.loop", node)


def is_set(build: ir.IRBuilder, value: ir.Value) -> ir.Value:
    """Whether an int or a pointer is not 0."""
    return build.icmp_unsigned("!=", value, value.type(None))


def is_zero(build: ir.IRBuilder, value: ir.Value) -> ir.Value:
    return build.icmp_unsigned("==", value, value.type(None))


def local(build: ir.IRBuilder, kind: ir.Type, count: int = 1) -> ir.Value:
    """Room on the stack, which every block can use."""
    with build.goto_entry_block():
        return build.alloca(kind, max(count, 1))


def local_with(build: ir.IRBuilder, value: ir.Value) -> ir.Value:
    build.store(value, slot := local(build, value.type))
    return slot


def packed(build: ir.IRBuilder, values: Sequence[ir.Value]) -> ir.Value:
    """A pointer to these int64s, on the stack."""
    slots = local(build, I64, len(values))
    for n, value in enumerate(values):
        build.store(value, item(build, slots, n))
    return slots


def unpacked(build: ir.IRBuilder, slots: ir.Value, count: int) -> list[ir.Value]:
    return [build.load(item(build, slots, n)) for n in range(count)]


def clear(build: ir.IRBuilder, start: ir.Value, size: ir.Value) -> None:
    memset = build.module.declare_intrinsic("llvm.memset", [POINTER, I64])
    build.call(memset, [build.bitcast(start, POINTER), BYTE(0), size, BIT(0)])


def declared(module: ir.Module, name: str, kind: ir.Type) -> ir.GlobalValue:
    """A function or a variable that another module defines."""
    make = ir.Function if isinstance(kind, ir.FunctionType) else ir.GlobalVariable
    return module.globals.get(name) or make(module, kind, name)


@contextmanager
def breakable(build: ir.IRBuilder) -> Iterator[ir.Block]:
    """Gives the block that follows."""
    yield (after := build.append_basic_block())
    build.branch(after)
    build.position_at_end(after)


@contextmanager
def counting(
    build: ir.IRBuilder, stop: ir.Value, start: int = 0, step: int = 1
) -> Iterator[ir.Value]:
    """A loop over a range of int64s."""
    before, (test, body, after) = build.block, (build.append_basic_block() for _ in range(3))
    build.branch(test)
    build.position_at_end(test)
    index = merged(build, [(I64(start), before)])
    build.cbranch(build.icmp_signed("<", index, stop), body, after)
    build.position_at_end(body)
    yield index
    index.add_incoming(build.add(index, I64(step), flags=("nsw",)), build.block)
    build.branch(test)
    build.position_at_end(after)
