"""What a loop carries from one iteration to the next, where the order of iterations cannot matter.

Each lane then carries a share of its own, and the shares are combined after the loop. That holds
for a wrapping sum, `min`, `max`, `and`, `or` and `xor`; for the last value that was set; and for
what is set along with a new minimum or maximum, such as its index.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from fxjit._ir.flow import dependents
from fxjit._ir.lanes import LANE, Combiner, across, lane_of
from fxjit._ir.primitives import select, wrap_to
from fxjit._ir.program import Carried, Loop, mapped, nested, words_in
from fxjit._ir.steps import PLAIN_STEPS, Substitution
from fxjit._ir.word import Int, Word, cone, leaf, same
from fxjit._loops.iterations import MOST_ITERATIONS, Iterations

_COMBINERS: tuple[Combiner, ...] = "add", "min", "max", "and", "or", "xor"


class Total(NamedTuple):
    shares: list[Carried]  # which vary
    result: Int  # from their `last`s
    combiner: Combiner | None = None


def without_counters(iterations: Iterations, done: Int) -> tuple[Iterations, dict[Word, Int]]:
    """Works out from the index whatever gains the same in each iteration, or is set to the same.

    Also gives the value of each such word's `last`, after `done` iterations.
    """
    changes, formulas, results = iterations.changes(), {}, {}
    for x in iterations.carried:
        gain = _gain(x)
        if gain is not None and not changes(gain):
            formulas[x.word], results[x.last] = (
                wrap_to(x.first + gain * n, x.word.low, x.word.high)
                for n in (iterations.index, done)
            )
        elif not changes(x.next):
            formulas[x.word], results[x.last] = (
                select(n > 0, x.next, x.first) for n in (iterations.index, done)
            )
    rest = tuple(x for x in iterations.carried if x.word not in formulas)
    return mapped(replace(iterations, carried=rest), Substitution(formulas)), results


def _gain(x: Carried) -> Int | None:
    total = x.next.operands[0] if _wraps(x.next, x.word) else x.next  # type: ignore[union-attr]
    if total is x.word:
        return 0
    if isinstance(total, Word) and total.op in ("add", "sub") and total.operands[0] is x.word:
        return total.operands[1] if total.op == "add" else -total.operands[1]
    return None


def _wraps(x: Int, like: Word) -> bool:
    """Whether `x` is something, modulo the size of `like`'s type."""
    return (
        isinstance(x, Word)
        and bool(x.operands)
        and x is wrap_to(x.operands[0], like.low, like.high)
    )


def totals(iterations: Iterations, candidates: Sequence[Carried]) -> dict[Carried, Total]:
    """Those of the candidates that can be shared, if no other carried word is."""
    reach = {x: dependents([x.word], iterations.body, x.next) for x in candidates}
    found: dict[Carried, Total] = {}
    for x in candidates:
        if combiner := _combiner(x, reach[x], iterations):
            found[x] = _combined(x, combiner)
    keys = {x: total for x, total in found.items() if total.combiner in ("min", "max")}
    followers: dict[Carried, Carried] = {}
    for x in (x for x in candidates if x not in found):
        is_set = _is_set(x.next, reach[x], lambda word: 0 if word is x.word else None)
        if is_set is not None:
            order = next(_orders(is_set, keys), None)
            found[x] = _latest(x, is_set, iterations.index, order and order[1:])
            followers |= {x: order[0]} if order else {}
    # Nothing else may see a share: no statement, and no other carried word but a key's follower.
    seen = set(cone(_effects(iterations)))
    reads = {x: set(cone(_sources(x.next, iterations))) for x in iterations.carried}
    private = {
        x: total
        for x, total in found.items()
        if x.word not in seen
        and all(y is x or x.word not in reads[y] or followers.get(y) is x for y in reads)
        and not (x in followers and _peeks(x, followers[x]))
    }
    # A key and its followers stand or fall together.
    fallen = {x for pair in followers.items() if not set(pair) <= private.keys() for x in pair}
    return {
        x: total
        for x, total in private.items()
        if x not in fallen and followers.get(x) not in fallen
    }


def _effects(iterations: Iterations) -> list[Int]:
    """What statements use, and what that is made from in inner loops."""
    roots: list[Word] = []
    for x in nested(iterations.body):
        roots += words_in(x.mask, x.again) if isinstance(x, Loop) else words_in(x)
    return _sources(roots, iterations)


def _sources(roots: object, iterations: Iterations) -> list[Int]:
    loops = [x for x in nested(iterations.body) if isinstance(x, Loop)]
    inner = {word: x for loop in loops for x in loop.carried for word in (x.word, x.last)}
    found: set[Word] = set()
    pending = words_in(roots)
    while fresh := cone(pending, found):
        found.update(fresh)
        pending = words_in([(inner[x].first, inner[x].next) for x in fresh if x in inner])
    return list(found)


def _combiner(x: Carried, reach: set[Word], iterations: Iterations) -> Combiner | None:
    loops = [y for y in nested(iterations.body) if isinstance(y, Loop)]
    inner = {word: y for loop in loops for y in loop.carried for word in (y.word, y.last)}
    used = set()
    for word in reach.intersection(_sources(x.next, iterations)) - {x.word}:
        parts = (inner[word].first, inner[word].next) if word in inner else word.operands
        match word.op, [part in reach for part in parts]:
            case ("leaf", [True, True]) | ("select", [False, True, True]):
                pass
            case "wrap" | "and", [True, *_] if _wraps(word, x.word):
                pass
            case "sub", [True, False]:
                used.add("add")
            case op, [True, False] | [False, True] if op in _COMBINERS:
                used.add(op)
            case _:
                return None
    (combiner, *others) = used or ["add"]
    return None if others or x.next not in reach else combiner  # type: ignore[return-value]


def _combined(x: Carried, combiner: Combiner) -> Total:
    is_counted_once = combiner in ("add", "xor")
    share = Carried.of(x.word, 0 if is_counted_once else x.first, x.next)
    result = across(combiner, share.last)
    if is_counted_once:
        result = wrap_to(PLAIN_STEPS[combiner](x.first, result), x.word.low, x.word.high)
    return Total([share], result, combiner)


def _is_set(x: Int, reach: set[Word], at_end: Callable[[Word], Int | None]) -> Int | None:
    """Whether a tree of selects gives a new value; None if it is not such a tree."""
    if not isinstance(x, Word) or x not in reach:
        return 1
    if x.op != "select" or x.operands[0] in reach:
        return at_end(x)
    a, b = (_is_set(side, reach, at_end) for side in x.operands[1:])
    return None if a is None or b is None else select(x.operands[0], a, b)


def _orders(is_set: Int, keys: dict[Carried, Total]) -> Iterator[tuple[Carried, Total, bool]]:
    """The keys that improve just when `is_set`, and whether a tie counts as that."""
    for key, total in keys.items():
        for takes_ties in False, True:

            def improves(word: Word, key: Word = key.word, ties: bool = takes_ties) -> Int | None:
                others = [x for x in word.operands if x is not key]
                if word is key or word.op not in ("min", "max") or len(others) != 1:
                    return 0 if word is key else None
                low, high = (others[0], key) if word.op == "min" else (key, others[0])
                return low <= high if ties else low < high

            improved = _is_set(key.next, dependents([key.word], (), key.next), improves)
            if improved is not None and same(improved, is_set):
                yield key, total, takes_ties


def _peeks(follower: Carried, key: Carried) -> bool:
    """Whether a value that the follower is set to, or a choice between two, depends on the key."""
    reach = dependents([follower.word], (), follower.next)
    values = [y for x in reach for y in x.operands[1:] if y not in reach]
    return key.word in set(cone(values))


def _latest(x: Carried, is_set: Int, index: Word, order: tuple[Total, bool] | None) -> Total:
    """Each lane notes when it set its share. Of the lanes with the best key, one is picked by that."""
    share, when = Carried.of(x.word, x.first, x.next), leaf("when", -1, MOST_ITERATIONS)
    stamp = Carried.of(when, -1, select(is_set, index, when))
    competes, takes_ties = stamp.last >= 0, True
    if order:
        key, takes_ties = order
        competes &= key.shares[0].last == key.result
    if takes_ties:
        winner = across("max", select(competes, stamp.last, -1))
    else:
        winner = across("min", select(competes, stamp.last, MOST_ITERATIONS))
    lane = across("max", select(competes & (stamp.last == winner), LANE, 0))
    return Total([share, stamp], select(across("or", competes), lane_of(share.last, lane), x.first))
