"""The pure functions that kernels call, as C's. An `@` stands for the name."""

from collections.abc import Sequence

from fxjit._backends.c.exact import Exact
from fxjit._backends.c.expressions import Value, bare, integer_type
from fxjit._backends.c.text import indented
from fxjit._backends.c.values import Constants, Values, exact_type, varies
from fxjit._ir.control import Routine
from fxjit._ir.node import Int, Node, Op, backward_slice, signed_bits
from fxjit._passes.demands import Demands, width_for


def is_loop(routine: Routine) -> bool:
    return len(routine.results) > 1


def source(routine: Routine, width: int, constants: Constants, attribute: str = "") -> str:
    """A loop takes its state in an array. Any other gives its one result."""
    results, type = list(map(Exact(), routine.results)), integer_type(width)
    values = Values(Demands((x, width) for x in results), constants)
    values.is_hot = is_loop(routine) and routine.parameters[0].high > 1
    parameters = [x for x in routine.parameters if varies(x)]
    types = (
        ["uint32_t", *[type] * len(results)] if is_loop(routine) else map(exact_type, parameters)
    )
    given = [Value(f"p{n}", x) for n, x in enumerate(types)]
    values.values |= zip(parameters, given, strict=True)
    body = [
        f"(void){x.text};"
        for y, x in zip(parameters, given, strict=True)
        if y not in values.demands.bits
    ]
    body += _straight(values, results)
    ends = [bare(values.fetch(x, width)) for x in results]
    if is_loop(routine):
        head = f"static void @({type} *state)"
        start = [f"{x.declared()} = state[{n}];" for n, x in enumerate(given[1:])]
        body = indented([*start, *body, *(f"state[{n}] = {x};" for n, x in enumerate(ends))])
        body = [f"for (uint32_t p0 = 0; p0 <= {parameters[0].high}; p0++) {{", *body, "}"]
    else:
        head = f"static {attribute}{type} @({', '.join(x.declared() for x in given) or 'void'})"
        body.append(f"return {ends[0]};")
    return "\n".join([head, "{", *indented(body), "}"])


def _straight(values: Values, results: Sequence[Int]) -> list[str]:
    lines, states = list[str](), dict[object, str]()

    def iterated(node: Node) -> Value:
        routine, n = node.detail
        width = width_for(signed_bits(routine.parameters[1]))
        if (key := (routine, *map(id, node.operands))) not in states:
            name = states[key] = f"state{len(states)}"
            lines.append(f"{integer_type(width)} {name}[{len(node.operands)}];")
            lines.extend(
                f"{name}[{k}] = {values.fetch(x, width)};" for k, x in enumerate(node.operands)
            )
            lines.append(f"{values.constants.routine(routine, width)}({name});")
        return Value(f"{states[key]}[{n}]", integer_type(width))

    for node in backward_slice(results, values.values):
        if node in values.demands.bits:
            values.values[node] = value = (
                iterated(node) if node.op == Op.ITERATE else values.step(node)
            )
            if not value.text.isidentifier():
                own = Value(
                    f"v{len(values.values)}",
                    value.type if value.width > 64 else values.type_of(node),
                )
                lines.append(f"{own.declared()} = {bare(values.converted(node, own.type))};")
                values.values[node] = own
    return lines
