"""Rough costs in cycles, from which the number of lanes and the loop that gets them are chosen.

No bit depends on them. Where they leave a doubt, the plans are timed as the program runs.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from fxjit._ir.flow import Taint, defined_in
from fxjit._ir.node import Op, backward_slice, bounds, held_bits, same
from fxjit._ir.program import (
    Element,
    Leave,
    Load,
    Loop,
    Raise,
    Statement,
    Store,
    nested,
    nodes_in,
)
from fxjit._passes import demands
from fxjit._passes.scheduling import guards_of, implied, roots_of
from fxjit._passes.vectorize.addresses import WIDEST_ROW
from fxjit._passes.vectorize.independence import Sharing
from fxjit._passes.vectorize.iterations import Iterations, element, slope

# For a scalar, or for one vector register.
_STEPS = {Op.WRAP: 0, Op.ASSUME: 0, Op.MUL: 0.8, Op.TABLE: 1, Op.ROOT: 10}
_STEPS |= dict.fromkeys([Op.DIVIDE, Op.REMAINDER, Op.QUOTIENT], 7)
_OTHER_STEP, _ACCESS = 0.35, 0.8
LONG = 64  # a guess at the rounds of a loop


class Cost(NamedTuple):
    """Of one iteration."""

    plain: float  # as it was written, if every branch is taken
    least: float  # if none is
    on_lanes: float
    is_scattered: bool  # whether an inner loop reaches memory a lane at a time
    is_steady: bool  # whether the lanes take the same time on any data

    @property
    def is_sure_to_gain(self) -> bool:
        return self.is_steady and 2 * self.on_lanes <= self.least


def estimate(shared: Sharing, register_lanes: int) -> Cost:
    iterations, is_varying = shared.iterations, shared.iterations.varying()
    appended = [Store(x.mask, x.count, sum(x.rows, ())) for x in iterations.appends]  # type: ignore[arg-type]
    whole = Loop(1, iterations.carried, (*iterations.body, *appended), 0)
    roots = roots_of([whole], ())
    nodes = backward_slice(roots)
    needs = demands.Demands(
        [
            *demands.of_statements([replace(whole, body=iterations.body)]),
            *((y, 64) for x in appended for y in (x.mask, *x.values)),
        ]
    )
    guards, rounds = guards_of(nodes, roots), _rounds(iterations.body, 1)
    rounds |= dict.fromkeys([iterations.index, *(x.node for x in iterations.carried)], 1)
    hinted = (x for x in nodes if x.op == Op.SELECT and x.detail is not None)
    rare = {y for x in hinted for y in implied(x.operands[0], not x.detail)}
    scanned = set(backward_slice(x.next for x in shared.serial))
    # Of each step: as written, on lanes, and whether it is under a branch.
    costs: list[tuple[float, float, object]] = []
    for node in (x for x in nodes if x.operands):
        rounds[node] = max(rounds.get(x, 0) for x in node.operands)
        if node in needs.bits and rare.isdisjoint(guards[node]):
            words = needs.span(node) / 64
            each = rounds[node] * _STEPS.get(node.op, _OTHER_STEP)
            share = is_varying(node) * words * (3 if words > 1 else 1) / register_lanes
            own = math.ceil(words)
            is_in_turn = shared.is_serial(node) and (shared.after_scan is None or node in scanned)
            costs.append((each * own, each * (own if is_in_turn else share), guards[node]))
    scattered, is_unknown = [], False
    for x in iterations.accesses():
        is_dense = _is_dense(element(x), iterations, is_varying)
        share = is_varying.touches(x.place) / register_lanes if is_dense is not False else 2
        share = 2 if x in shared.in_turn else share
        each = rounds[x] * _ACCESS
        costs.append((each, each * share, implied(x.mask, True)))
        scattered += [x] * (is_dense is False and x not in iterations.body)
        is_unknown |= is_dense is None
    costs += [(_ACCESS, 4 * _ACCESS / register_lanes, True) for x in appended for _ in x.values]
    turns = 2 * _ACCESS * bool(shared.in_turn or shared.serial)
    statements = list(nested(iterations.body))
    is_uneven = any(isinstance(x, Loop) and is_varying(x.again) for x in statements)
    may_leave = any(isinstance(x, Leave) for x in statements)
    return Cost(
        plain=_ACCESS + sum(x for x, _, _ in costs),
        least=_ACCESS + sum(x for x, _, is_under in costs if not is_under),
        on_lanes=_OTHER_STEP / register_lanes + turns + sum(x for _, x, _ in costs),
        is_scattered=bool(scattered),
        is_steady=not (is_unknown or is_uneven or may_leave or shared.clashes),
    )


def _rounds(body: Sequence[Statement], times: int) -> dict[object, int]:
    """How often each statement runs, and each leaf that it defines changes."""
    found: dict[object, int] = dict.fromkeys([*body, *defined_in(body)], times)
    for loop in (x for x in body if isinstance(x, Loop)):
        most = math.inf if loop.most is None else bounds(loop.most)[1]
        inner = times * (int(most) if most <= LONG**2 else LONG)
        found |= _rounds(loop.body, inner) | {x.node: inner for x in loop.carried}
    return found


def _is_dense(place: Element, iterations: Iterations, is_varying: Taint) -> bool | None:
    """Whether neighbouring lanes have neighbouring rows. None if a stride that is given decides."""
    steps = [slope(x, iterations.index, is_varying) for x in place.indices]
    moving = [n for n, x in enumerate(steps) if x is None or not same(x, 0)]
    if not moving:
        return True
    axis, step = moving[0], steps[moving[0]]
    if len(moving) > 1 or not isinstance(step, int) or not 0 < step <= WIDEST_ROW:
        return False
    if isinstance(stride := place.array.strides[axis], int):
        return 0 < stride * step <= WIDEST_ROW * place.item.size
    return None if all(isinstance(x, int) for x in place.indices[axis + 1 :]) else False


def lanes_for(iterations: Iterations, register_lanes: int, few_steps: int = 24) -> int:
    """Enough registers in flight to hide latency, and few enough to compile quickly."""
    is_varying, statements = iterations.varying(), list(nested(iterations.body))
    loops = [x for x in statements if isinstance(x, Loop)]
    work = [x for x in statements if isinstance(x, Load | Store)], [x.carried for x in loops]
    steps = backward_slice(nodes_in(work, iterations.carried, iterations.appends))
    steps = [x for x in steps if is_varying(x) and x.op not in (Op.WRAP, Op.ASSUME)]
    sizes = few_steps, 300 if loops else 120, 1000
    registers = 8 >> sum(len(steps) > x for x in sizes)
    products = sum(x.op == Op.MUL and held_bits(x) > 30 for x in steps)
    # A checked group holds all that it has loaded until its tests are done.
    held = sum(isinstance(x, Load) and is_varying(x.node) for x in statements)
    is_crowded = products >= 4 or (held >= 4 and any(isinstance(x, Raise) for x in statements))
    if (register_lanes < 8 and is_crowded) or any(is_varying(x.again) for x in loops):
        registers = min(registers, 4)  # AVX2 has only 16, and lanes that wait for others are idle
    return registers * register_lanes
