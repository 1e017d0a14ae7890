"""Each method for untidy loops gives Python's bits and errors, and `explain` names it.

CI runs this file on AVX2 and on generic code too.
"""

import copy

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fxjit as fx
from fuzz.programs.running import eager_plans, eager_threads
from fuzz.targets import untidy
from tests.passes.loops import Maker
from tests.passes.test_jit import outcome
from tests.passes.test_jit_errors import at

Q, WIDE = (fx.Format(n, n, overflow="modular") for n in (16, 32))


def agree(compiled, arguments):
    assert outcome(compiled, arguments) == outcome(compiled.py_func, arguments)


def told(compiled, arguments):
    return repr(compiled.explain(*arguments))


@fx.jit(checks=False)
def compact(x, life, ids, counter):
    for i in range(len(x)):
        life[i] -= 1
        if life[i] > 0:
            k = counter[0]
            counter[0] += 1
            x[k], life[k], ids[k] = x[i] * 3, life[i], i


@pytest.mark.parametrize(("F", "dtype"), [(Q, np.int16), (WIDE, np.int8)])
def test_compacting_in_place(F, dtype):
    for n, most, first in (200, 4, 0), (131, 99, 0), (67, 2, 0), (150, 3, 2):
        make = Maker(n, F)
        life = make.ints(0, most, dtype=dtype)
        life[-3:] = 0  # so that a late start has room
        arguments = make.values(), life, make.ints(0, 9), np.array([first], np.int32)
        with eager_plans():  # since not every CPU gains
            agree(compact, arguments)
    assert "append to `life`, `x`, `ids`" in told(compact, arguments)


def gather_up(sheet, out, room):
    count = 0
    for row in range(len(sheet)):
        for j in range(sheet.shape[1]):
            if sheet[row, j] > 0 and count < room:
                out[count] = sheet[row, j]
                count += 1
    return count


def test_appends_from_an_inner_loop_stop_where_they_are_told():
    compiled, make = fx.jit(checks=False)(gather_up), Maker(0)
    for room in 0, 1, 37, 100, 101, 500:
        agree(compiled, arguments := (make.values(3, 150), make.values(450), room))
    assert "append to `out`" in told(compiled, arguments)


def test_an_append_past_the_end_is_an_index_error():
    compiled, memory = fx.jit(boundscheck=True)(gather_up), Q.zeros(200)
    arguments = Q.full((1, 200), 1), memory[:70], 999
    assert "append to `out`" in told(compiled, arguments)
    with pytest.raises(IndexError, match=at(gather_up, "out[count] =")):
        compiled(*arguments)
    assert not memory.raw[70:].any()


@fx.jit(checks=False)
def seldom_costly(x, y, limit):
    for i in range(len(x)):
        x[i] += y[i]
        if y[i] > limit:
            x[i] = fx.sqrt(y[i]) / fx.hypot(x[i], y[i])


@pytest.mark.parametrize("F", [Q, WIDE, fx.Format(16, 16, overflow="flag")])
def test_a_costly_branch_at_every_density(F):
    for limit in "0", "2", "3.9", "5":
        make = Maker(333, F)
        agree(seldom_costly, arguments := (make.values(), make.values(), F(limit)))
    assert "timed against the plain loop" in told(seldom_costly, arguments)
    with pytest.raises(ValueError, match=at(seldom_costly, "sqrt")):
        seldom_costly(*arguments[:2], F("-0.1"))


@fx.jit(checks=False)
def impacts(v, pairs, weight):
    total = v[0, 0]
    for k in range(len(pairs)):
        a, b = pairs[k, 0], pairs[k, 1]
        dx, dy = v[a, 0] - v[b, 0], v[a, 1] - v[b, 1]
        push = fx.hypot(dx, dy) / weight[k]
        if dx > 0:
            v[a, 0] -= push
            v[b, 1] += push
            total += push
    return total


@pytest.mark.parametrize("F", [Q, WIDE])
def test_contacts_however_often_they_meet(F):
    with eager_plans():  # since not every CPU gains
        typical = F.zeros((1, 2)), np.zeros((1, 2), np.int32), F.zeros(1)
        assert "until two of them meet in `v`" in told(impacts, typical)
    for bodies in 1, 5, 60, 400, 5000:
        make = Maker(300, F)
        pairs = make.ints(-bodies, bodies, 300, 2, dtype=np.int32)
        agree(impacts, arguments := (make.values(bodies, 2), pairs, make.values(low=2, high=9)))
    arguments[2][203] = 0
    with pytest.raises(ZeroDivisionError, match=at(impacts, "hypot")):
        impacts(*arguments)


@fx.jit(checks=False)
def follow(links, x, out):
    at = 0
    for i in range(len(out)):
        at = links[at]
        if at >= len(x):
            raise ValueError("a broken link")
        out[i] = x[at] + fx.sin(x[i]) / fx.exp(x[i])


def test_a_users_own_test_of_an_index_comes_before_the_lanes():
    links, x = np.arange(1, 101), Maker(100).values()
    with eager_plans():
        assert follow.explain(links, x, x).loops[0].lanes > 1
    with pytest.raises(ValueError, match="a broken link"):
        follow(links, x, Q.zeros(100))


def springs(firsts, others, x, pull):
    energy = x[0]
    for i in range(len(pull)):
        total, last = x[i], -1
        for k in range(firsts[i], firsts[i + 1]):
            gap = x[others[k]] - x[i]
            if others[k] != i:
                total, last = total * x[i] / 8 + 1 / gap, k
                energy += fx.sqrt(abs(gap))
        pull[i] = total + fx.sqrt(x[i] + 5) * (last & 1)
    return energy


def mesh(n, longest, F=Q):
    make = Maker(n, F)
    firsts = np.concatenate([[0], make.ints(0, longest).cumsum()])
    x = F.from_float(make.chance.permutation(n) / n * 8 - 4)
    return firsts, make.ints(0, n, firsts[-1] + 1), x, F.zeros(n)


@pytest.mark.parametrize("F", [Q, WIDE])
def test_uneven_inner_loops_share_a_queue(F):
    compiled = fx.jit(checks=False)(springs)
    for n, longest in (1, 5), (9, 1), (300, 14), (600, 2), (6, 1500):
        agree(compiled, arguments := mesh(n, longest, F))
    assert "wait in a queue" in told(compiled, arguments)


def test_a_queue_raises_the_first_error_and_writes_nothing_after_it():
    with eager_plans():
        compiled = fx.jit(checks=False, threads=1)(springs)
        compiled.explain(*mesh(1, 1))
    for early, late, error, where in (
        (41, 42, ValueError, "+ 5"),
        (43, 42, ZeroDivisionError, "1 /"),
    ):
        firsts, others, x, pull = mesh(60, 30)
        others[np.isin(others, (7, late))] = 0
        x[early], x[7], others[firsts[late]] = -6, x[late], 7
        assert firsts[late] < firsts[late + 1]
        with pytest.raises(error, match=at(springs, where)):
            compiled(firsts, others, x, pull)
        assert not pull.raw[min(early, late) :].any()


@fx.jit(checks=False)
def settle(x, rounds, table):
    for i in range(len(x)):
        value, n = x[i], 0
        while n < rounds[i]:
            value, n = value * table[n & 3] / 5 + fx.sqrt(x[i] + 9 - (n >> 5)), n + 1
        x[i] = value + n


@pytest.mark.parametrize("F", [Q, WIDE])
def test_an_inner_loop_in_which_a_few_lanes_stay_long(F):
    make = Maker(150, F)
    for share in 0, 0.04, 0.3, 1:
        rounds = np.where(make.chance.random(150) < share, make.ints(20, 60), make.ints(0, 3))
        agree(settle, arguments := (make.values(), rounds, make.values(4)))
    assert "timed against the plain loop" in told(settle, arguments)
    rounds[:], rounds[77] = 1, 10**12
    with pytest.raises(ValueError, match=at(settle, "sqrt")):
        settle(*arguments)


def near_ones(x, out):
    total = x[0]
    for i in range(len(out)):
        own = x[0]
        for j in range(len(x)):
            gap = abs(x[i] - x[j])
            if gap < 1:
                own += 1 / fx.sqrt(gap + 1)
        out[i], total = own, total + own
    return total


def test_timing_chooses_the_plan_and_no_bit():
    with eager_threads(), eager_plans(changes_often=True):
        compiled = fx.jit(checks=False, threads=3)(near_ones)
        for n, spread in (90, 40), (90, 0.7), (20, 40):
            make = Maker(n)
            agree(compiled, arguments := (make.values(low=0, high=spread), Q.zeros(n)))
    assert "may wait in a queue instead" in told(compiled, arguments)


@fx.jit(checks=False)
def filtered(x, taps, out, lead):
    for i in range(len(out)):
        out[i] = x.format.dot(x[i + lead : i + lead + len(taps)], taps) + x[i : i + 20].sum()


@pytest.mark.parametrize("F", [Q, WIDE])
def test_windows_up_to_the_ends_of_their_array(F):
    make = Maker(150, F)
    x, taps = make.values(), make.values(9)
    for length, lead in (142, 0), (70, 5), (70, -100):
        agree(filtered, (x, taps, F.zeros(length), lead))
    loop = filtered.explain(x, taps, x, 0).loops[0]
    assert loop.lanes > 1 or "gains more from the lanes" in loop.reason  # the CPU decides
    with pytest.raises(ValueError) as wanted:  # noqa: PT011
        filtered.py_func(x, taps, F.zeros(150), 0)
    with pytest.raises(ValueError, match=at(filtered, "dot")) as found:
        filtered(x, taps, copy.copy(x), 0)
    assert str(found.value).startswith(str(wanted.value))


@settings(max_examples=10)
@given(st.integers(0, 2**32))
@pytest.mark.slow
def test_random_programs(seed):
    untidy.check(*untidy.draw(str(seed).encode(), None))


def only_if_awake(x, awake, out, reach):
    level, steps, j = Q(0), 0, 0
    for i in range(len(awake)):
        for j in range(i, i + reach):
            gap = x[j * 3] - x[i]
            steps += 2
            if awake[i]:
                level = level / 2 + fx.atan(gap)
        out[i] = level
    return steps, j


def test_a_loop_that_a_fixed_test_empties_still_counts_and_checks_its_indices():
    make, compiled = Maker(0), fx.jit(checks=False)(only_if_awake)
    for awake in np.zeros(9, bool), np.arange(9) % 3 == 1:
        agree(compiled, arguments := (make.values(300), awake, Q.zeros(9), 70))
    assert "carry `level` in turn" in told(compiled, arguments)
    with pytest.raises(IndexError, match=at(only_if_awake, "gap =")):
        fx.jit(boundscheck=True)(only_if_awake)(Q.zeros(200), np.zeros(9, bool), Q.zeros(9), 70)


def test_a_loop_that_appends_nothing_still_finds_no_room():
    @fx.jit(checks=False)
    def keep(x, out, is_on, count):
        lost = 0
        for i in range(len(x)):
            if count >= len(out):
                lost += 1
            elif is_on:
                out[count] = x[i]
                count += 1
        return lost

    assert [keep(Q.zeros(200), Q.zeros(5), False, count) for count in (0, 5)] == [0, 200]
