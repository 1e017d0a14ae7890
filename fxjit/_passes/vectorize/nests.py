"""Takes apart a nest whose innermost loop is too short to fill the lanes, or seldom does its work.

Its rounds then go through a *queue*. The *walk* runs the loops and a cheap test, and appends an
*entry* for each round that passes. The *work* is one long loop over the entries. Last comes the
*ending* of each outer iteration: all that follows its loops.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from fxjit._ir.flow import Taint, defined_in, dependents
from fxjit._ir.node import Int, Node, Op, backward_slice, leaf, negated, same, twin
from fxjit._ir.operations import Substitution
from fxjit._ir.primitives import all_of, assume, clip, conjuncts, maximum, select
from fxjit._ir.program import (
    Carried,
    Flag,
    Leave,
    Load,
    Loop,
    Raise,
    Statement,
    Store,
    mapped,
    nested,
    nodes_in,
)
from fxjit._passes.pruning import pruned
from fxjit._passes.vectorize.clashes import without_repeated_loads
from fxjit._passes.vectorize.counters import masks_of_effects
from fxjit._passes.vectorize.iterations import Iterations, element, slope
from fxjit._passes.vectorize.limits import Limits

_COSTLY = Op.DIVIDE, Op.REMAINDER, Op.QUOTIENT, Op.ROOT, Op.TABLE, Op.RARELY
STRIP = 256  # iterations


class Level(NamedTuple):
    """A counted loop, and what comes before it in the loop around."""

    before: Sequence[Statement]
    loop: Loop

    @property
    def counter(self) -> Carried:
        return self.loop.carried[-1]

    @property
    def variables(self) -> Sequence[Carried]:
        return self.loop.carried[:-1]


class Variable(NamedTuple):
    """One that passes unchanged through the loops around the innermost, which carries `inner`."""

    inner: Carried
    outer: Carried  # of the first loop inside the outer one


@dataclass(frozen=True)
class Nest:
    outer: Iterations
    levels: Sequence[Level]  # with just what the walk needs before each
    per_iteration: Sequence[Variable]  # which begin anew in each outer iteration
    throughout: dict[Carried, Variable]  # by what the outer loop carries
    test: Sequence[Statement]  # the walk's share of the innermost body
    passes: Int
    work: Sequence[Statement]
    is_late: Taint  # tells the nodes that only the work can give
    ending: Sequence[Statement]
    count: Int  # of the outer iterations that it can take

    def is_uneven(self) -> bool:
        """Whether the innermost loop's length comes from memory."""
        changes, loads = self.outer.changes(), [x for y in self.levels for x in y.before]
        nodes = (x.node for x in loads if isinstance(x, Load) and changes.touches(x.place))
        return Taint(nodes).touches(self.levels[-1].loop.most)

    def is_repeatable(self) -> bool:
        """Whether it does no harm to do the work again."""
        return not _arrays(self.work, Store) & self.outer.arrays(Load)

    def may_gain(self) -> bool:
        """Whether the work is costly, and either comes in short runs or is seldom done."""
        ends = [x.next for x in self.levels[-1].variables]
        steps = backward_slice(nodes_in(tuple(self.work), ends))
        is_costly = any(x.op in _COSTLY and self.is_late(x) for x in steps)
        is_data = Taint(defined_in(self.test))
        # To differ from something, or to come later, is no threshold.
        tests = [x for x in conjuncts(self.passes) if is_data(x)]
        has_a_threshold = any(getattr(negated(x), "op", None) != Op.EQ for x in tests)
        is_dense = all(element(x).array.is_contiguous for x in self.test if isinstance(x, Load))
        return is_costly and is_dense and (has_a_threshold or self.is_uneven())


def taken_apart(outer: Iterations) -> Nest | None:
    outer = without_repeated_loads(outer)
    limits = Limits(outer, outer.changes())
    body = [x for x in outer.body if not (isinstance(x, Raise) and limits.rule_out(x))]
    outer = replace(outer, body=tuple(body))
    levels = _levels(outer.body)
    if not levels:
        return None
    innermost = levels[-1].loop
    variables = [_threaded(x, levels) for x in levels[0].variables]
    if any(x is None for x in variables) or any(len(x.variables) != len(variables) for x in levels):
        return None
    per_iteration = [x for x in variables if x]
    throughout = {}
    for x in outer.carried:
        for variable in [y for y in per_iteration if _passes_through(x, y.outer, levels[0].loop)]:
            per_iteration.remove(variable)
            throughout[x] = variable
    first_loop = outer.body.index(levels[0].loop)
    ending = [*(x for x in levels[0].before if isinstance(x, Load)), *outer.body[first_loop + 1 :]]
    is_late = _late(outer, levels[-1])
    test = [x for x in innermost.body if not isinstance(x, Store) and not is_late.touches(x)]
    work = [x for x in innermost.body if x not in test]
    masks = masks_of_effects(work, levels[-1].variables)
    if not masks:
        return None
    needed = [x for x in conjuncts(masks[0]) if all(x in {*conjuncts(y)} for y in masks)]
    passes = all_of(x for x in needed if not is_late(x))
    own = [x.outer.first for x in per_iteration], [x.next for x in levels[-1].variables]
    rest = [(x.before, x.loop.mask, x.loop.most) for x in levels[1:]]
    gate = {*conjuncts(passes)}
    checks = [x for x in test if isinstance(x, Raise) and gate and gate <= {*conjuncts(x.mask)}]
    test = [x for x in test if x not in checks]
    work = [x for x in innermost.body if x not in test]
    wanted = nodes_in(levels[0].loop.mask, levels[0].loop.most, rest, innermost.body, own)
    levels[0] = Level(pruned(levels[0].before, wanted), levels[0].loop)
    ending = list(pruned(ending, [x.next for x in outer.carried if x not in throughout]))
    nest = Nest(
        outer,
        levels,
        per_iteration,
        throughout,
        test,
        passes,
        work,
        is_late,
        ending,
        limits.count(),
    )
    return nest if _keeps_its_values(nest, wanted) and _keeps_its_effects(nest) else None


def _levels(body: Sequence[Statement]) -> list[Level]:
    """None, unless each body has one loop at most, and each but the outer one ends with that."""
    levels: list[Level] = []
    while loops := [x for x in body if isinstance(x, Loop)]:
        loop, *others = loops
        if others or loop.most is None or (levels and loop is not body[-1]):
            return []
        levels.append(level := Level(body[: body.index(loop)], loop))
        if not same(loop.again, level.counter.next < loop.most):
            return []
        body = loop.body
    return levels


def _threaded(outer: Carried, levels: Sequence[Level]) -> Variable | None:
    x = outer
    for level in levels[1:]:
        found = [y for y in level.variables if _passes_through(x, y, level.loop)]
        if not found:
            return None
        x = found[0]
    return Variable(x, outer)


def _passes_through(outer: Carried, inner: Carried, loop: Loop) -> bool:
    """Whether nothing but the inner loop changes it."""
    if inner.first is not outer.node:
        return False
    if_run = Substitution(dict.fromkeys(nodes_in(conjuncts(loop.mask)), 1))(outer.next)
    return if_run is inner.last and Substitution({inner.last: outer.node})(outer.next) is outer.node


def _late(outer: Iterations, innermost: Level) -> Taint:
    """What is costly, is read at a computed index, or depends on what the nest changes."""
    body, index = innermost.loop.body, innermost.counter.node
    moves, written = Taint(defined_in([innermost.loop])), _arrays(body, Store)
    seeds = [x.node for x in innermost.variables]
    for load in (x for x in body if isinstance(x, Load)):
        is_gathered = any(slope(x, index, moves) is None for x in element(load).indices)
        if is_gathered or element(load).array.address in written:
            seeds.append(load.node)
    nodes = backward_slice(nodes_in(body, [x.next for x in innermost.variables]))
    return Taint(dependents([*seeds, *(x for x in nodes if x.op in _COSTLY and moves(x))], body))


def _own_rows(outer: Iterations) -> set[Int]:
    """The arrays in which each outer iteration keeps to the row of its number."""
    rows = {x: [element(y).indices for y in some] for x, some in outer.by_array().items()}
    return {x for x, some in rows.items() if all(y and y[0] is outer.index for y in some)}


def _arrays(body: Iterable[Statement], kind: type[Load | Store]) -> set[Int]:
    return {element(x).array.address for x in nested(body) if isinstance(x, kind)}


def _keeps_its_values(nest: Nest, wanted: list[Node]) -> bool:
    """No part may need a variable as it is between two others."""
    around = [x for level in nest.levels[:-1] for x in level.variables]
    between = [y for x in (*nest.outer.carried, *around) for y in (x.node, x.last)]
    own = [x.next for x in nest.outer.carried if x not in nest.throughout]
    passing = [y for x, variable in nest.throughout.items() for y in (x.node, variable.outer.last)]
    return not Taint(between).touches(wanted) and not Taint(passing).touches(nest.ending, own)


def _keeps_its_effects(nest: Nest) -> bool:
    """The parts run out of order. So none may see another's stores, or store and then be undone."""
    walk = [*(x for level in nest.levels for x in level.before), *nest.test]
    everything, stored = list(nested(nest.outer.body)), _arrays(nest.work, Store)
    errors = [x for x in everything if isinstance(x, Raise)]
    if any(isinstance(x, Leave) or (errors and isinstance(x, Flag)) for x in everything):
        return False
    final = [x for x in errors if x in nest.ending or (x in nest.work and not nest.is_repeatable())]
    if any(x.error is None for x in final) or len({x in nest.work for x in final}) > 1:
        return False
    at_end = _arrays(nest.ending, Store)
    shared = at_end - _own_rows(nest.outer)
    return not (
        _arrays(walk, Store)
        or _arrays(walk, Load) & (stored | shared)
        or _arrays(nest.work, Load) & shared
        or stored & (_arrays(nest.ending, Load) | at_end)
    )


def in_strips(flat: Iterations) -> Iterations:
    """The same loop as a nest. Its outer iterations, from 0, are strips of `STRIP` of these."""
    strip, n = leaf("strip", 0, flat.index.high // STRIP), leaf("round", 0, STRIP - 1)
    start = flat.origin + strip * STRIP
    most = clip(flat.count - start, 0, STRIP)
    outer = [Carried(twin(x.node), x.first, twin(x.last), x.last) for x in flat.carried]
    inner = (
        Carried(x.node, y.node, x.next, y.last) for x, y in zip(flat.carried, outer, strict=True)
    )
    counter = Carried.of(n, 0, n + 1)
    loop = Loop(1, (*inner, counter), flat.body, counter.next < most, most)
    high = min(flat.index.high, 2**31 - 1)  # so that the queue holds an index in 32 bits
    loop = mapped(loop, Substitution({flat.index: assume(start + n, 0, high)}))
    left = select(flat.count <= high + 1, maximum(flat.count - flat.origin, 0), 0)
    count = left + STRIP - 1 >> STRIP.bit_length() - 1
    return Iterations(strip, count, (loop,), tuple(outer), flat.lines)
