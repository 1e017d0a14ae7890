"""Finds the quickest of a loop's plans by timing them as the program runs. No bit depends on it.

Now and then there is a *trial*, in which each plan does a sample of the iterations. One that wins
two in a row takes over. Between trials the best plan has *credit* for so many iterations that the
trials cost a small share of the time. Threads share a loop's record without a lock, so anything may
be in it, and the most that this can spoil is a choice.
"""

import sys
from typing import NamedTuple

from llvmlite import ir

from fxjit._backends.llvm.basics import (
    I32,
    I64,
    VOID,
    call,
    either,
    item,
    local,
    packed,
    shared_helper,
    unpacked,
)
from fxjit._backends.llvm.programs import computed
from fxjit._ir.division import machine_divide
from fxjit._ir.node import Int
from fxjit._ir.primitives import clip, maximum, minimum, select
from fxjit._settings import BUILD

SAMPLE_NANOSECONDS = 20_000
PATIENCE = 64  # the time between two trials, over that of one
PACE_BITS = 8  # a pace is the nanoseconds of an iteration, with so many fraction bits
_WORTH_THREADS = 1_000_000  # nanoseconds
_MOST = 2**40  # of any count or time


class Record(NamedTuple):
    credit: Int = 0
    best: Int = 0
    rival: Int = 0  # 1 more than a plan that has won the last trial, if that is not the best
    size: Int = 0  # of a sample
    turn: Int = 0  # the plan that is being sampled
    sampled: Int = 0  # iterations so far
    spent: Int = 0  # on those
    began: Int = 0  # the time at which the stretch that is being timed did; else 0
    first: Int = 0  # of its iterations
    winner: Int = 0  # of this trial so far
    least: Int = 0  # its pace
    total: Int = 0  # of the paces


class Terms(NamedTuple):
    at: Int
    stop: Int
    plans: Int
    fewest: Int
    threads: Int  # 16 bits for each plan
    sample: Int = SAMPLE_NANOSECONDS
    patience: Int = PATIENCE


def picked(record: Record, terms: Terms, now: Int) -> tuple[Record, tuple[Int, Int, Int]]:
    """Also gives the results of a `Pick`."""
    own = _after_a_stretch(record, terms, now)
    left, is_trial = maximum(terms.stop - terms.at, 0), own.credit == 0
    wanted = select(is_trial, maximum(own.size, terms.fewest) - own.sampled, own.credit)
    taken = minimum(maximum(wanted, terms.fewest), left)
    is_timed = is_trial & (left > 0)
    own = own._replace(
        credit=maximum(own.credit - taken, 0), began=select(is_timed, now, 0), first=terms.at
    )
    plan = minimum(select(is_trial, own.turn, own.best), terms.plans - 1)
    return own, (plan, terms.at + taken, is_timed)


def _after_a_stretch(old: Record, terms: Terms, now: Int) -> Record:
    was_timed = (old.began != 0) & (terms.at > old.first)
    sampled = clip(old.sampled + select(was_timed, terms.at - old.first, 0), 0, _MOST)
    spent = clip(old.spent + select(was_timed, now - old.began, 0), 0, _MOST)
    pace = _over(spent << PACE_BITS, sampled) + 1
    is_long = pace * minimum(terms.stop, _MOST) > _WORTH_THREADS << PACE_BITS
    threads = select(is_long, terms.threads >> 16 * minimum(old.turn, 3) & 0xFFFF, 1)
    score = _over(pace, threads) + 1
    score -= select(old.turn == old.best, score >> 5, 0)  # so that a tie changes nothing
    is_first = old.turn == 0
    wins = is_first | (score < old.least)
    own = old._replace(
        turn=old.turn + 1, sampled=0, spent=0, winner=select(wins, old.turn, old.winner),
        least=select(wins, score, old.least), total=select(is_first, 0, old.total) + pace,
    )  # fmt: skip
    own = _chosen(own.turn >= terms.plans, _after_a_trial(own, terms), own)
    is_full = was_timed & (sampled >= maximum(old.size, terms.fewest))
    return _chosen(is_full, own, old._replace(sampled=sampled, spent=spent))


def _after_a_trial(old: Record, terms: Terms) -> Record:
    is_settled = (old.winner == old.best) | (old.winner + 1 == old.rival)
    size = _over(minimum(terms.sample, _MOST) << PACE_BITS, old.least)
    time = minimum(old.total * maximum(old.size, terms.fewest), _MOST << PACE_BITS)
    is_firm = is_settled & (old.size > 0)  # the first samples are too short to go by
    return old._replace(
        credit=select(is_firm, _over(time * minimum(terms.patience, 1024), old.least), 0),
        best=select(is_settled, old.winner, old.best),
        rival=select(is_settled, 0, old.winner + 1),
        size=size + 1,
        turn=0,
    )


def _over(a: Int, b: Int) -> Int:
    return minimum(machine_divide(a, clip(b, 1, 2**62))[0], _MOST)


def _chosen(condition: Int, a: Record, b: Record) -> Record:
    return Record(*(clip(select(condition, *x), 0, 2**62) for x in zip(a, b, strict=True)))


def clock(build: ir.IRBuilder) -> ir.Value:
    """In nanoseconds. It needs no GIL."""
    if sys.version_info < (3, 13):
        return call(build, "_PyTime_GetPerfCounter", I64)
    call(build, "PyTime_PerfCounterRaw", I32, slot := local(build, I64))
    return build.load(slot)


def pick(build: ir.IRBuilder, record: ir.Value, shortest: int, *given: ir.Value) -> ir.Value:
    """For the first of the `Terms`. Gives a pointer to the results.

    The credit is tested before the length, since the CPU can foresee that branch."""
    (at, count, plans, *_), results = given, local(build, I64, 3)
    credit, best = unpacked(build, record, 2)
    credit = build.sub(credit, build.sub(count, at))

    def untimed(plan: ir.Value) -> None:
        for n, value in enumerate([plan, count, I64(0)]):
            build.store(value, item(build, results, n))

    def on_credit() -> None:
        build.store(credit, record)
        untimed(best)

    def by_the_clock() -> None:
        callee = shared_helper(build.module, f"fxjit_pick_{BUILD}", VOID, [record.type] * 3, _pick)
        terms = packed(build, [*given, I64(SAMPLE_NANOSECONDS), I64(PATIENCE)])
        build.call(callee, [record, terms, chosen := local(build, I64, 3)])
        for n, value in enumerate(unpacked(build, chosen, 3)):  # so that the others need no memory
            build.store(value, item(build, results, n))

    def on_trial() -> None:
        is_short = build.icmp_signed("<", count, I64(shortest))
        either(build, is_short, lambda: untimed(build.sub(plans, I64(1))), by_the_clock, None)

    either(build, build.icmp_signed(">", credit, I64(0)), on_credit, on_trial)
    return results


def _pick(build: ir.IRBuilder, record: ir.Value, terms: ir.Value, results: ir.Value) -> None:
    size = len(Record._fields)

    def formula(now: Int, *values: Int) -> list[Int]:
        after, choice = picked(Record(*values[:size]), Terms(*values[size:]), now)
        return [*after, *choice]

    given = *unpacked(build, record, size), *unpacked(build, terms, len(Terms._fields))
    for n, value in enumerate(computed(build, formula, clock(build), *given)):
        build.store(value, item(build, record, n) if n < size else item(build, results, n - size))
