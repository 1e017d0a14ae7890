"""The instructions for plain steps, which are the same on scalars and on lanes."""

from collections.abc import Callable

from llvmlite import ir

from fxjit._backends.llvm.basics import BIT, constant, extended, intrinsic, width_of
from fxjit._ir.node import Int, Node, Op, bounds, signed_bits
from fxjit._passes.demands import Demands

_MODULAR = {
    Op.ADD: "add",
    Op.SUB: "sub",
    Op.MUL: "mul",
    Op.AND: "and_",
    Op.OR: "or_",
    Op.XOR: "xor",
}


def plain_step(
    build: ir.IRBuilder, node: Node, demands: Demands, fetch: Callable[[Int], ir.Value]
) -> ir.Value:
    """`fetch` gives an operand in the width of the step. A comparison gives bits."""
    needed, span = demands.needed(node), demands.span(node)
    is_signed = any(bounds(x)[0] < 0 for x in node.operands)
    if node.op == Op.SHL and needed <= bounds(node.operands[1])[0]:
        return fetch(0)
    a, *rest = map(fetch, node.operands)
    # Vector units have more for signed numbers, so those are used wherever they will do.
    fits_signed = max(map(signed_bits, node.operands)) <= span
    match node.op:
        case Op.ASSUME:
            return a
        case Op.WRAP:
            return a if needed <= node.detail else extended(build, a, node.detail, True)
        case Op.SHL:
            return build.shl(a, *rest)
        case Op.SHR:
            count = node.operands[1]
            # AVX2 has no arithmetic shift of 64-bit lanes, so ask for one only if it would show.
            is_unseen = isinstance(count, int) and needed + count <= span
            return (build.ashr if is_signed and not is_unseen else build.lshr)(a, *rest)
        case Op.LT:
            return (build.icmp_signed if fits_signed else build.icmp_unsigned)("<", a, *rest)
        case Op.EQ:
            return build.icmp_signed("==", a, *rest)
        case Op.MIN | Op.MAX:
            return intrinsic(build, ("s" if fits_signed else "u") + node.op, a, *rest)
        case Op.ABS:
            return intrinsic(build, "abs", a, BIT(0))
        case Op.DIVIDE | Op.REMAINDER if not is_signed:
            return (build.udiv if node.op == Op.DIVIDE else build.urem)(a, *rest)
        case Op.DIVIDE | Op.REMAINDER:
            (b,), left, zero = rest, build.srem(a, *rest), constant(a.type, 0)
            signs = left if bounds(node.operands[1])[0] >= 0 else build.xor(left, b)
            is_rounded_up = build.and_(
                build.icmp_signed("!=", left, zero), build.icmp_signed("<", signs, zero)
            )
            if node.op == Op.REMAINDER:
                return build.add(left, build.select(is_rounded_up, b, zero))
            return build.sub(build.sdiv(a, b), build.zext(is_rounded_up, a.type))
        case Op.BIT_COUNT:
            return intrinsic(build, "ctpop", a)
        case Op.BIT_LENGTH:
            return build.sub(constant(a.type, width_of(a)), intrinsic(build, "ctlz", a, BIT(0)))
    return getattr(build, _MODULAR[node.op])(a, *rest)
