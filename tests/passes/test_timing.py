"""The choice among a loop's plans, against a clock that the test keeps."""

from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fxjit._backends.llvm.timing import Record, Terms, picked

ALONE = 0x1_0001_0001  # a thread for each plan


def run(paces, count, runs, record=Record(), threads=ALONE):  # noqa: B008
    """Gives the record, and the nanoseconds that each plan took."""
    now, spent = 1, Counter()
    for _ in range(runs):
        at, is_timed = 0, False
        while at < count:
            record, (plan, stop, is_timed) = picked(
                record, Terms(at, count, len(paces), 32, threads), now
            )
            assert at < stop <= count
            spent[plan] += (time := round((stop - at) * paces[plan]))
            at, now = stop, now + time
        if is_timed:
            record, _ = picked(record, Terms(count, count, len(paces), 32, threads), now)
    return record, spent


@pytest.mark.parametrize("paces", [(1, 3), (3, 1), (2, 0.5, 4), (40, 35, 30)])
@pytest.mark.parametrize(("count", "runs"), [(2_000_000, 20), (5000, 8000)])
def test_the_quickest_plan_does_nearly_all(paces, count, runs):
    _, spent = run(paces, count, runs)
    assert spent.total() < 1.05 * min(paces) * count * runs


def test_it_follows_the_data():
    record, _ = run((1, 3), 10**6, 20)
    _, spent = run((3, 1), 10**6, 200, record)
    assert spent.total() < 1.15 * 10**6 * 200


def test_threads_count_only_for_a_long_loop():
    threads = 0x1_0004
    assert run((3, 2), 10**7, 4, threads=threads)[0].best == 0
    assert run((3, 2), 5000, 400, threads=threads)[0].best == 1


@given(st.lists(st.integers(0, 2**62), min_size=12, max_size=12), st.integers(0, 99))
def test_any_record_gives_a_plan_and_some_iterations(fields, at):
    """Threads share it without a lock."""
    _, (plan, stop, _) = picked(Record(*fields), Terms(at, 100, 3, 8, ALONE), 12345)
    assert 0 <= plan < 3 and at < stop <= 100
