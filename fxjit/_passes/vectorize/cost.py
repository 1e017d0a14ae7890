"""Rough costs in cycles, from which the number of lanes and the loop that gets them are chosen.

No bit depends on them.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from fxjit._ir.flow import Taint, Varying, defined_in
from fxjit._ir.node import Int, Node, Op, backward_slice, bounds, held_bits, same
from fxjit._ir.operations import Substitution
from fxjit._ir.primitives import all_of, clip, minimum
from fxjit._ir.program import (
    Carried,
    Load,
    Loop,
    Packed,
    Program,
    Run,
    Statement,
    Store,
    nested,
    nodes_in,
)
from fxjit._passes import demands
from fxjit._passes.scheduling import Rounds, Skip, Step, implied, scheduled
from fxjit._passes.vectorize.branches import Branches
from fxjit._passes.vectorize.iterations import Iterations

# For a scalar, or for one vector register.
_STEPS = {
    Op.DIVIDE: 7,
    Op.REMAINDER: 7,
    Op.WRAP: 0,
    Op.ASSUME: 0,
    Op.MUL: 0.8,
    Op.QUOTIENT: 7,
    Op.ROOT: 10,
    Op.TABLE: 1,
    Op.ACROSS: 1,
}
_OTHER_STEP = 0.35
_ACCESS = 0.8
_SELDOM = 0.03
MISPREDICTIONS = 4  # of the branches in an iteration
SHORT, LONG = 3, 64  # guesses at the rounds of an inner loop

SPARSE = 3  # one lane in so many is taken to want what not all do

LIGHT = 24  # cycles an iteration
_KNOWN_ROUNDS = 1000
_UNKNOWN_ROUNDS = 16  # where a guess that is too high would make a small loop pay for threads
_HUGE = 1000  # steps, among which the CPU finds enough to do at once
_FEW_AROUND_A_BRANCH = 100  # steps
_CALL = 30  # of a lane loop


class Cost(NamedTuple):
    once: float
    each: float  # round of the outermost loop


def of_step(node: Node) -> float:
    """For one register of lanes, before it is known how many of its bits are needed."""
    limbs = math.ceil(held_bits(node, *node.operands) / 64)
    return _STEPS.get(node.op, _OTHER_STEP) * (limbs**2 + limbs - 1 if node.op == Op.MUL else limbs)


def of_program(
    program: Program,
    register_lanes: int,
    rounds: int,
    branches: Branches | None = None,
    are_strided: bool = False,
) -> Cost:
    """An inner loop is taken to make `rounds` rounds, unless it is known to make fewer. Scalars
    skip most of what is under `branches`. If arrays `are_strided`, all that may be are."""
    needs = demands.of_program(program, [64] * len(program.outputs))
    is_varying, registers = Varying(program.body), program.lanes / register_lanes
    chances = dict.fromkeys(branches.tests if branches else (), 1.0)
    for x in (x for x in needs.bits if x.op == Op.SELECT and x.detail is not None):
        chances |= dict.fromkeys(implied(x.operands[0], x.detail), 1.0)
        chances |= dict.fromkeys(implied(x.operands[0], not x.detail), _SELDOM)

    def of_node(node: Node) -> float:
        if node.op == Op.SPARSELY:
            work = sum(of_step(x) for x in backward_slice(node.detail.results) if x.operands)
            columns = sum(map(is_varying, node.operands)) + len(node.detail.results)
            return (work / SPARSE + columns) * registers
        each, nodes = _STEPS.get(node.op, _OTHER_STEP), needs.span(node) / 64
        if is_varying(node):
            return each * nodes * registers + program.lanes * (node.op == Op.TABLE and nodes > 0.5)
        return float(each * math.ceil(nodes) ** (2 if node.op == Op.MUL else 1))

    def of_one(step: Step) -> float:
        if isinstance(step, Node):
            return of_node(step) / (SPARSE if branches and branches.are_over(step) else 1)
        if isinstance(step, Skip):
            usual = 0.7 if is_varying(step.condition[0]) else 0.1
            return of_steps(step.steps) * chances.get(step.condition, usual)
        if isinstance(step, Rounds):
            most = math.inf if step.loop.most is None else bounds(step.loop.most)[1]
            return of_steps(step.steps) * (most if most <= _KNOWN_ROUNDS else rounds)
        if isinstance(step, Load | Store) and is_varying.touches(step.place):
            if isinstance(step.place, Packed):
                return 2 * _ACCESS * registers
            if isinstance(step.place, Run) and _is_likely_dense(step.place):
                if are_strided and _has_given_stride(step.place):
                    return _ACCESS * 3 * program.lanes
                return _ACCESS * registers * step.place.width / 2
            return _ACCESS * 2 * program.lanes
        return _ACCESS

    def of_steps(steps: Sequence[Step]) -> float:
        return sum(map(of_one, steps))

    steps = scheduled(program, needs.bits)
    main = [x for x in steps if isinstance(x, Rounds)][-1:]
    once = of_steps([x for x in steps if not any(x is y for y in main)])
    return Cost(_CALL + once, sum(of_steps(x.steps) for x in main))


def scatters_in_inner_loops(program: Program) -> bool:
    """Whether one of them reaches memory a lane at a time."""
    is_varying, outer = Varying(program.body), [x for x in program.body if isinstance(x, Loop)]
    loops = [x for loop in outer for x in nested(loop.body) if isinstance(x, Loop)]
    places = [x.place for loop in loops for x in loop.body if isinstance(x, Load | Store)]
    return any(
        is_varying.touches(x) and not (isinstance(x, Run) and _is_likely_dense(x)) for x in places
    )


def density_guard(program: Program) -> Int:
    """That the strides which it is given, and takes for those of neighbours, are."""
    places = [x.place for x in nested(program.body) if isinstance(x, Load | Store)]
    runs = [
        x for x in places if isinstance(x, Run) and _is_likely_dense(x) and _has_given_stride(x)
    ]
    return all_of(x.stride * x.step == x.width * x.item.size for x in runs)


def _has_given_stride(run: Run) -> bool:
    return isinstance(run.stride, Node) and not run.stride.operands


def _is_likely_dense(run: Run) -> bool:
    """Rows of a known width are; and so is a stride that is given, but not one that is a row's."""
    is_given = not isinstance(run.stride, Node) or _has_given_stride(run)
    return (
        not same(run.is_dense, 0) and (run.width > 1 or is_given) and not isinstance(run.step, Node)
    )


def as_written(iterations: Iterations, rounds: int, branches: Branches | None = None) -> float:
    """One iteration on scalars."""
    index = Carried.of(iterations.index, 0, iterations.index)
    loop = Loop(1, (index, *iterations.carried), iterations.body, 0)
    inside = set(defined_in([loop]))
    inputs = tuple(x for x in backward_slice(nodes_in(loop)) if not x.operands and x not in inside)
    return of_program(Program(inputs, (loop,), ()), 1, rounds, branches).each + _ACCESS


def of_call(iterations: Iterations, each: float) -> tuple[Int, bool]:
    """The cycles of all the iterations, of which one costs `each` if its inner loops are `LONG`;
    and whether the rounds of those can be told before they begin."""
    is_unknown = Taint([*(x.node for x in iterations.carried), *defined_in(iterations.body)])
    count = minimum(iterations.count, 1 << 30)
    midway, are_known = Substitution({iterations.index: count >> 1}), []

    def rounds(body: Sequence[Statement]) -> tuple[Int, int]:
        """As they will be, and as `each` took them."""
        real: Int = 1
        taken = 1
        for loop in (x for x in body if isinstance(x, Loop)):
            are_known.append(loop.most is not None and not is_unknown(loop.most))
            most = _UNKNOWN_ROUNDS if loop.most is None else loop.most
            bound = bounds(most)[1] if loop.most is not None else math.inf
            most = (
                clip(midway(most), 0, 1 << 30)
                if are_known[-1]
                else int(min(_UNKNOWN_ROUNDS, bound))
            )
            inner = rounds(loop.body)
            real = minimum(real + most * inner[0], 1 << 30)
            taken += (int(bound) if bound <= _KNOWN_ROUNDS else LONG) * inner[1]
        return real, taken

    real, taken = rounds(iterations.body)
    sixteenths = min(math.ceil(16 * each / taken), 1 << 20)
    return minimum(count * real, 1 << 42) * sixteenths >> 4, all(are_known)


def lanes_for(
    iterations: Iterations, register_lanes: int, few_steps: int = 24, is_queue: bool = False
) -> int:
    """Enough registers in flight to hide latency, and few enough to compile quickly."""
    is_varying = iterations.varying()
    steps = [
        x
        for x in backward_slice(nodes_in(iterations.body, iterations.carried, iterations.appends))
        if is_varying(x)
    ]
    size = sum(x.op not in (Op.WRAP, Op.ASSUME) for x in steps)
    has_loops = any(isinstance(x, Loop) for x in iterations.body)
    if any(x.op == Op.SPARSELY for x in steps) and not is_queue:  # more lanes fill its registers
        few_steps = _FEW_AROUND_A_BRANCH
    registers = 8 if size <= few_steps else 4 if size <= (300 if has_loops else 120) else 2
    if register_lanes < 8 and sum(x.op == Op.MUL and held_bits(x) > 30 for x in steps) >= 4:
        registers = min(registers, 4)  # of only 16, and each such product takes two
    return (registers if size <= _HUGE else 1) * register_lanes


def uneven_loops(iterations: Iterations) -> list[Loop]:
    """The inner loops that lanes leave at different times."""
    is_varying = iterations.varying()
    return [x for x in nested(iterations.body) if isinstance(x, Loop) and is_varying(x.again)]


def most_stragglers(loops: Sequence[Loop], lanes: int, register_lanes: int) -> int:
    """How many rounds on scalars take as long as one on all the lanes."""
    nodes = backward_slice(nodes_in(tuple(loops)))
    is_wide = any(x.op == Op.MUL and held_bits(x) > 64 for x in nodes)
    return min(round(lanes / register_lanes * (3 if is_wide else 1.5)), lanes // 2)
