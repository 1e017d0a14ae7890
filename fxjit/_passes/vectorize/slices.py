"""A lane loop in slices, for threads, and how the slices' results are joined in order."""

import ctypes
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from fxjit._ir.division import floor_divide
from fxjit._ir.node import Int, Node, Op, leaf, same
from fxjit._ir.operations import OPERATIONS
from fxjit._ir.primitives import minimum, select, wrap, wrap_to
from fxjit._ir.program import (
    INT64,
    MOST_OPERANDS,
    SLICES,
    Leave,
    Loop,
    Program,
    Raise,
    Store,
    Threads,
    nested,
)
from fxjit._passes.vectorize import cost, threads
from fxjit._passes.vectorize.independence import OnError, Sharing
from fxjit._passes.vectorize.iterations import MOST_ITERATIONS, Iterations
from fxjit._passes.vectorize.lanes import lane_loop

WORTH_THREADS = 1 << 20  # cycles
WORTH_A_HELPER = 1 << 19
BRIEF = 1 << 26
_CYCLES_A_SECOND = 4e9
_PROGRAM = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p, ctypes.c_void_p)  # drops the GIL


class _Join(NamedTuple):
    """How one output of a slice joins that of the slices before it. Outputs go by position."""

    combiner: Op | None  # None: the later one stands, if it was set
    low: int
    high: int
    is_set: int | None = None  # None: always
    key: int | None = None  # the minimum or maximum that it follows
    takes_ties: bool = False


class _Stopped(Exception):
    """A slice has come to an iteration that may fail."""


@dataclass(frozen=True)
class Crew:
    """Runs the slices. It is plain data, which compiled code keeps and calls."""

    inputs: int  # how many; the last two are a slice's ends
    joins: tuple[_Join, ...]
    lanes: int
    threads: int | None
    is_cost_known: bool

    def __call__(self, address: int) -> None:
        """Of seven int64s: the program, its inputs and outputs, the iterations, their cycles, and
        the size of a slice and the table of a burst that has failed, or 0. The first is replaced
        by what the program would return."""
        call = (ctypes.c_int64 * 7).from_address(address)
        program, (count, cycles, size, table) = _PROGRAM(call[0]), call[3:]
        given, taken = (
            ctypes.c_int64 * self.inputs,
            ctypes.c_int64 * max(len(self.joins), MOST_OPERANDS),
        )
        common = given.from_address(call[1])
        slices: dict[int, tuple[int, Sequence[int]]] = {}

        def run(start: int, stop: int) -> tuple[int, Sequence[int]]:
            inputs, outputs = given.from_buffer_copy(common), taken()
            inputs[-2:] = [start, stop]
            return program(inputs, outputs), outputs[:]

        def advance(start: int, stop: int, *steps: int) -> None:
            code, outputs = run(start, stop)
            if code or outputs[0] > start:
                slices[start] = code, outputs
            if code or outputs[0] < stop:
                raise _Stopped

        if table:
            rows = ((ctypes.c_int64 * (1 + len(taken()))) * SLICES).from_address(table)
            begun = zip(range(0, count, size), rows, strict=False)
            slices |= {start: (x[0], x[1:]) for start, x in begun if x[0] or x[1] > start}
        else:
            pace = cycles / count / _CYCLES_A_SECOND if self.is_cost_known else 0
            job = threads.Job(advance, 1, self.lanes, self.lanes, pace)
            for _, error in threads.run(job, range(count), self.threads).failures:
                if not isinstance(error, _Stopped):
                    raise error
        has_totals = len(self.joins) > 1  # besides how far it has come
        total: Any = run(0, 0)[1] if has_totals else [0]
        firsts = total
        code = alone_until = 0
        # The loop as written goes on from where this ends, and must not repeat a later slice. So
        # a gap is closed here, unless one iteration on its own shows that an error lies in it.
        while slices and not code:
            at = total[0]
            is_alone = at < alone_until
            code, outputs = (
                slices.pop(at) if at in slices else run(at, at + 1 if is_alone else min(slices))
            )
            if code:
                total = outputs
            elif outputs[0] > at:
                total = _joined(self.joins, firsts, total, outputs) if has_totals else outputs
            elif is_alone:
                break
            else:
                alone_until = at + self.lanes
        taken.from_address(call[2])[: len(total)], call[0] = list(total), code


def _joined(joins: Sequence[_Join], *outputs: Sequence[Int]) -> tuple[Int, ...]:
    """As `Threads.join`, on ints or on nodes."""
    firsts, before, new = (
        [wrap_to(x, y.low, y.high) for x, y in zip(row, joins, strict=False)] for row in outputs
    )

    def of(n: int, join: _Join) -> Int:
        if join.combiner == Op.ADD:
            return before[n] + new[n] - firsts[n]
        if join.combiner == Op.XOR:
            return before[n] ^ new[n] ^ firsts[n]
        if join.combiner:
            return OPERATIONS[join.combiner].plain(before[n], new[n])
        wins = 1 if join.is_set is None else new[join.is_set]
        if (key := join.key) is not None:
            best = of(key, joins[key])
            wins &= best == new[key] if join.takes_ties else best != before[key]
        return select(wins, new[n], before[n])

    return tuple(wrap(wrap_to(of(n, x), x.low, x.high), 64) for n, x in enumerate(joins))


class Sliced(NamedTuple):
    """The last two inputs of `program` are the ends of a slice, and it has outputs to spare."""

    program: Program
    sharing: Sharing
    joins: tuple[_Join, ...]
    lanes: int


def can_be_sliced(sharing: Sharing) -> bool:
    iterations = sharing.iterations
    statements, changes = list(nested(iterations.body)), iterations.changes()
    stores = [x for x in statements if isinstance(x, Store)]
    # A later slice may be in a loop that never ends, and only a loop that hands over can give up.
    may_hang = sharing.on_error is OnError.RETIRE and any(
        isinstance(x, Loop) and x.most is None for x in statements
    )
    return not (
        same(sharing.for_threads, 0)
        or sharing.in_turn
        or sharing.serial
        or iterations.appends
        or sharing.after
        or may_hang
        or any(isinstance(x, Leave) for x in statements)
        or not all(changes.touches(x.place) for x in stores)
    )


def sliced(
    sharing: Sharing, lanes: int, lasts: Sequence[Node], fewest: int = 1, moves_back: bool = False
) -> Sliced:
    """As `lane_loop`."""
    outputs, joins = joined_outputs(sharing, lasts)
    may_raise = any(isinstance(x, Raise) for x in nested(sharing.iterations.body))
    program = lane_loop(sharing, lanes, outputs, fewest, moves_back, new_ends(), may_raise)
    return Sliced(program, sharing, joins, lanes)


def new_ends() -> tuple[Node, Node]:
    return leaf("start", 0, MOST_ITERATIONS), leaf("stop", 0, MOST_ITERATIONS)


def joined_outputs(sharing: Sharing, lasts: Sequence[Node]) -> tuple[list[Int], tuple[_Join, ...]]:
    """What a slice must give besides how far it has come, and how all of that is joined."""
    totals = {x.last: total for x, total in sharing.totals.items()}
    outputs: list[Int] = [sharing.done, *lasts]
    positions = {node: n for n, node in enumerate(outputs)}
    joins = [_Join(None, 0, 2**63 - 1)]
    for last in lasts:
        total = totals.get(last)
        join = _Join(total and total.combiner, last.low, last.high)
        if total and not total.combiner:
            key = total.leader and positions[total.leader.key.last]
            takes_ties = bool(total.leader and total.leader.takes_ties)
            join = join._replace(is_set=len(outputs), key=key, takes_ties=takes_ties)
            outputs.append(total.is_set)
        joins.append(join)
    joins += [_Join(Op.OR, 0, 1)] * (len(outputs) - len(joins))
    return outputs[1:], tuple(joins)


def on_threads(loop: Sliced, as_written: Iterations, each: float, most: int | None) -> Threads:
    """For a loop of which an iteration costs `each` on lanes."""
    count, (cycles, is_known) = loop.sharing.count, cost.of_call(as_written, each)
    may_hang = any(isinstance(x, Loop) and x.most is None for x in nested(as_written.body))
    groups = floor_divide(count + (SLICES * loop.lanes - 1), SLICES * loop.lanes)[0]
    outputs = [[leaf("a total", *INT64) for _ in loop.joins] for _ in range(3)]
    return Threads(
        is_worth_it=(cycles > WORTH_THREADS) & (count > loop.lanes) & loop.sharing.for_threads,
        is_brief=0 if may_hang else cycles < BRIEF,
        count=count,
        cycles=cycles,
        size=groups * loop.lanes,
        helpers=minimum(floor_divide(cycles, WORTH_A_HELPER)[0], SLICES - 1),
        most=most,
        join=Program(tuple(x for row in outputs for x in row), (), _joined(loop.joins, *outputs)),
        crew=Crew(len(loop.program.inputs), loop.joins, loop.lanes, most, is_known),
    )
