"""Turns recorded words into LLVM instructions.

A backward pass finds how many low bits of each word its users need; a forward pass computes just
those, in the narrowest register that holds them. The bits above may be garbage, which is what
makes a wrapping Q16.16 product one multiply and one shift on 64-bit vector lanes.
"""

from collections.abc import Sequence

from llvmlite import ir
from numba.core import cgutils
from numba.core.errors import UnsupportedError

from fxjit._words.word import Int, Word, bounds, signed_bits

EXACT = 1 << 20  # a demand for more bits than any word has

_MODULAR = {"add": "add", "sub": "sub", "and": "and_", "or": "or_", "xor": "xor"}


def register(value: ir.Value, low: int, high: int) -> Word:
    """The word for an LLVM integer, or vector of integers, that holds a number in `low..high`."""
    return Word("register", low, high, detail=value)


def emit(
    builder: ir.IRBuilder, results: Sequence[tuple[Int, int]], lanes: int | None = None
) -> list[ir.Value]:
    """For each `(word, bits)`, a register whose low `bits` bits are the word's.

    With `lanes`, each is a vector of that many 64-bit integers; else a `bits`-wide integer.
    """
    emitter = Emitter(builder, lanes)
    for word in emitter.plan(results):
        emitter.compute(word)
    return [emitter.fetch(word, emitter.width_for(bits)) for word, bits in results]


def suits_lanes(results: Sequence[tuple[Int, int]]) -> bool:
    """Whether the work multiplies in 64 bits, and needs nothing that lanes cannot hold."""
    try:
        Emitter(None, lanes=2).plan(results)
    except UnsupportedError:
        return False
    scalar = Emitter(None, None)
    return any(word.op == "mul" and scalar.size(word)[0] >= 64 for word in scalar.plan(results))


def splat(builder: ir.IRBuilder, value: ir.Value, lanes: int) -> ir.Value:
    """A vector with `value` in every lane."""
    undefined = ir.Constant(ir.VectorType(value.type, lanes), ir.Undefined)
    first = builder.insert_element(undefined, value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, undefined, ir.VectorType(ir.IntType(32), lanes)(None))


def width_of(value: ir.Value) -> int:
    return int(getattr(value.type, "element", value.type).width)


class Emitter:
    def __init__(self, builder: ir.IRBuilder, lanes: int | None) -> None:
        self.builder = builder
        self.lanes = lanes
        self.demands: dict[int, int] = {}
        self.registers: dict[int, ir.Value] = {}

    def width_for(self, bits: int) -> int:
        if self.lanes is None:
            return next((width for width in (8, 16, 32) if bits <= width), -(-bits // 64) * 64)
        if bits > 64:
            raise UnsupportedError("this operation is too wide for vector lanes")
        return 64

    def size(self, word: Word) -> tuple[int, int]:
        """The width of the word's register, and how many of its low bits are right."""
        demand = self.demands[word.serial]
        width = self.width_for(min(demand, signed_bits(word)))
        return width, min(demand, width)

    def plan(self, results: Sequence[tuple[Int, int]]) -> list[Word]:
        """The words to compute, operands first."""
        pending: dict[int, Word] = {}

        def demand(word: Int, bits: int | None) -> None:
            if isinstance(word, Word) and bits is not None:
                pending[word.serial] = word
                self.demands[word.serial] = max(bits, self.demands.get(word.serial, 1))

        for result, bits in results:
            demand(result, bits)
        order = []
        while pending:
            word = pending.pop(max(pending))
            order.append(word)
            for operand, wanted in zip(word.operands, self.operand_demands(word), strict=True):
                demand(operand, wanted)
        return order[::-1]

    def operand_demands(self, word: Word) -> Sequence[int | None]:
        _, needed = self.size(word)
        match word.op, word.operands:
            case "and", (_, int(mask)) if mask >= 0:
                return [min(needed, mask.bit_length()), EXACT]
            case "mul", factors if self.has_half_width_factors(word):
                return [min(needed, 32)] * len(factors)
            case "add" | "sub" | "mul" | "and" | "or" | "xor" | "assume", operands:
                return [needed] * len(operands)
            case "shl", (_, count):
                return [needed - bounds(count)[0], EXACT]
            case "shr", (_, int(count)):
                return [needed + count, EXACT]
            case "select", _:
                return [EXACT, needed, needed]
            case "wrap", _:
                return [min(needed, word.detail)]
            case "either", _:
                return [None, needed] if self.lanes else [needed, None]
        return [EXACT] * len(word.operands)

    def has_half_width_factors(self, product: Word) -> bool:
        """Whether 32 × 32 → 64 will do: the only full-speed multiply that vector units have."""
        width, needed = self.size(product)
        return width == 64 and (needed <= 32 or max(map(signed_bits, product.operands)) <= 32)

    def compute(self, word: Word) -> None:
        self.registers[word.serial] = self.resize(self.instruction(word), self.size(word)[0])

    def instruction(self, word: Word) -> ir.Value:
        build, (width, needed) = self.builder, self.size(word)
        match word.op, word.operands:
            case "register", _:
                if self.lanes and not isinstance(word.detail.type, ir.VectorType):
                    return splat(build, word.detail, self.lanes)
                return word.detail
            case "assume", (x,):
                return self.fetch(x, width)
            case "either", (as_scalar, as_lanes):
                return self.fetch(as_lanes if self.lanes else as_scalar, width)
            case "custom", _:
                return word.detail(self, word)
            case "wrap", (x,):
                value = self.fetch(x, width)
                return value if needed <= word.detail else self.sign_extend(value, word.detail)
            case "mul", (a, b) if self.has_half_width_factors(word):
                return build.mul(*(self.sign_extend(self.fetch(x, 64), 32) for x in (a, b)))
            case "mul", (a, b):
                return build.mul(self.fetch(a, width), self.fetch(b, width))
            case "add" | "sub" as op, (a, b) if self.lanes and needed <= 32:
                # As 32-bit halves, which LLVM does not merge with the shifts around them into
                # something longer.
                halves = ir.VectorType(ir.IntType(32), 2 * self.lanes)
                terms = [build.bitcast(self.fetch(x, 64), halves) for x in (a, b)]
                return build.bitcast(getattr(build, op)(*terms), self.type(ir.IntType(64)))
            case op, (a, b) if op in _MODULAR:
                return getattr(build, _MODULAR[op])(self.fetch(a, width), self.fetch(b, width))
            case "shl", (x, count):
                width = max(width, self.width_for(bounds(count)[1] + 1))
                return build.shl(self.fetch(x, width), self.fetch(count, width))
            case "shr", (x, count):
                return self.shift_right(x, count, needed)
            case "<" | "==" as op, (a, b):
                common = self.width_for(max(signed_bits(a), signed_bits(b)))
                holds = build.icmp_signed(op, self.fetch(a, common), self.fetch(b, common))
                return build.zext(holds, self.type(ir.IntType(width)))
            case "select", (condition, a, b):
                test = self.exact(condition)
                holds = build.icmp_signed("!=", test, self.fetch(0, width_of(test)))
                return build.select(holds, self.fetch(a, width), self.fetch(b, width))
        raise AssertionError(word.op)

    def shift_right(self, x: Int, count: Int, needed: int) -> ir.Value:
        held = self.size(x)[0] if isinstance(x, Word) else self.width_for(signed_bits(x))
        width = max(held, self.width_for(bounds(count)[1] + 1))
        # AVX2 has no arithmetic shift of 64-bit lanes, so ask for one only if it would show.
        unseen = isinstance(count, int) and needed + count <= held
        shift = self.builder.lshr if unseen else self.builder.ashr
        return shift(self.fetch(x, width), self.fetch(count, width))

    def intrinsic(self, name: str, result: ir.Type, *args: ir.Value) -> ir.Value:
        """A call of the LLVM intrinsic that is overloaded on the type of its result."""
        element = getattr(result, "element", result).intrinsic_name
        suffix = f"v{self.lanes}{element}" if self.lanes else element
        signature = ir.FunctionType(result, [arg.type for arg in args])
        callee = cgutils.get_or_insert_function(
            self.builder.module, signature, f"llvm.{name}.{suffix}"
        )
        return self.builder.call(callee, args)

    def sign_extend(self, value: ir.Value, bits: int) -> ir.Value:
        spare = self.fetch(width_of(value) - bits, width_of(value))
        return self.builder.ashr(self.builder.shl(value, spare), spare)

    def exact(self, x: Int) -> ir.Value:
        return self.fetch(x, self.width_for(signed_bits(x)))

    def fetch(self, x: Int, width: int) -> ir.Value:
        if isinstance(x, Word):
            return self.resize(self.registers[x.serial], width)
        half = 1 << (width - 1)
        return self.type(ir.IntType(width))((x + half) % (2 * half) - half)

    def resize(self, value: ir.Value, width: int) -> ir.Value:
        if width_of(value) <= 64 < width:
            # No CPU has vectors of wider integers. LLVM's stand-in for them is slow and, with
            # AVX-512, wrong: it selects one lane of a <4 x i128> by a mask that it never set.
            value = self.opaque(self.resize(value, 64))
        resize = self.builder.sext if width_of(value) < width else self.builder.trunc
        return resize(value, self.type(ir.IntType(width)))

    def opaque(self, value: ir.Value) -> ir.Value:
        """`value` through empty assembly, which LLVM can neither see through nor vectorise."""
        nothing = ir.InlineAsm(ir.FunctionType(value.type, [value.type]), "", "=r,0")
        return self.builder.call(nothing, [value], attrs=("readnone", "nounwind"))

    def type(self, element: ir.Type) -> ir.Type:
        return ir.VectorType(element, self.lanes) if self.lanes else element
