"""Entering and leaving compiled code."""

import gc
import os
import weakref
from collections import namedtuple

import numpy as np
import pytest
from numba import TypingError, njit, prange, typed

import fxjit as fx
from tests.support import edge_raws

Q = fx.Q16_16
State = namedtuple("State", "x n")


def test_an_argument_is_typed_as_it_is_now():
    shape, clear = njit(lambda s: (s.x.shape, s.n.shape)), njit(lambda s: s.n.fill(0))
    state, members = State(Q.zeros(6), np.ones(6, int)), dict(vars(State))
    assert shape(state) == ((6,), (6,))
    clear(state)
    state.n.resize((2, 3))
    state.x.raw.resize((3, 2))
    assert shape(state) == ((3, 2), (2, 3))
    state.n.flags.writeable = False
    with pytest.raises(TypingError):
        clear(state)
    assert vars(State) == members


def test_one_class_may_hold_anything_and_nothing_is_kept():
    first = njit(lambda state: state.x)
    for x in [Q.zeros(1), fx.Q1_15.zeros(1), Q(1), fx.Q32_32(1), np.ones(1), 2**63, 1] * 2:
        assert repr(first(State(x, Q(0)))) == repr(x)
    reference = weakref.ref(first(State(array := Q.zeros(1), 1)).raw)
    del array
    assert reference() is None
    assert not any("fxjit" in getattr(x, "__module__", "") for x in gc.callbacks)


@pytest.mark.skipif(os.name != "posix", reason="uses a timer's signal")
def test_every_ctrl_c_arrives(python):
    program = """
        import signal
        from collections import namedtuple
        import numpy as np
        from numba import njit
        import fxjit as fx

        Q, State = fx.Q16_16, namedtuple("State", "x n")
        same = njit(lambda x, Q: x)
        state = State(Q.zeros(2), np.zeros(2))
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        for x in Q(1), fx.Vec2(Q(1), 2), Q.zeros(1), fx.Rng(1), state, (Q(1), state):
            same(x, Q)
            caught = 0
            for n in range(200):
                try:
                    signal.setitimer(signal.ITIMER_REAL, 0.0002 + n * 1e-6)
                    for _ in range(200_000):
                        same(x, Q)
                except KeyboardInterrupt:
                    caught += 1
            print(caught)
    """
    assert python(program).split() == ["200"] * 6


@pytest.mark.skipif(not hasattr(os, "fork"), reason="forks")
def test_a_fork_while_another_thread_compiles(python):
    program = """
        import os, signal, threading, time
        import fxjit as fx
        from numba.core.compiler_lock import global_compiler_lock

        def compile_slowly():
            with global_compiler_lock:
                has_begun.set()
                time.sleep(0.5)

        has_begun = threading.Event()
        fx.Q16_16
        threading.Thread(target=compile_slowly).start()
        has_begun.wait()
        if os.fork() == 0:
            signal.alarm(60)
            os._exit(int(fx.jit(lambda x: x + x)(fx.Q16_16(3))))
        print(os.waitstatus_to_exitcode(os.wait()[1]))
    """
    assert python(program) == "6"


@pytest.mark.parametrize("F", [Q, fx.Format(1, 63), fx.Format(64, 0)], ids=str)
def test_hashes_are_pythons(F):
    hashes = njit(lambda x: (hash(x), hash(fx.Vec2(x, x))))
    for x in map(F.from_raw, [*edge_raws(F), *[2**61 - 1, 2**61] * (F != Q)]):
        assert hashes(x) == (hash(x), hash(fx.Vec2(x, x)))


def test_lists_and_keys():
    @njit
    def gathered(a):
        counts, cells, values = {}, {}, typed.List()
        for x in a:
            counts[x] = (counts[x] if x in counts else 0) + 1  # noqa: SIM401
            cells[fx.Vec2(fx.floor(x), 0)] = x
            values.append(fx.Vec2(x, 1))
        return counts, cells, values

    counts, cells, values = gathered(Q.array([1, "1.5", 1]))
    assert (dict(counts), dict(cells)) == ({1: 2, Q("1.5"): 1}, {fx.Vec2(Q(1), 0): 1})
    assert values[1] == fx.Vec2(Q("1.5"), 1)


def set_to_a_value(a):
    v = fx.Vec2(a[0], 0)
    v.x = a[0]


def set_to_an_int(a):
    v = fx.Vec2(a[0], 0)
    v.x = 0


def sum_in_prange(a):
    total = fx.Vec2(a[0], 0)
    for i in prange(len(a)):
        total += fx.Vec2(a[i], 0)
    return total


@pytest.mark.parametrize(
    ("program", "advice"),
    [
        (set_to_a_value, "a new one"),
        (set_to_an_int, "a new one"),
        (sum_in_prange, "store the terms"),
    ],
)
def test_refusals_say_what_to_write(program, advice):
    with pytest.raises(TypingError, match=advice):
        njit(parallel=program is sum_in_prange)(program)(Q.zeros(1))


def test_a_maximum_in_prange():
    @njit(parallel=True)
    def highest(a):
        best = a[0]
        for i in prange(len(a)):
            best = max(best, a[i])
        return best

    for place in 0, 40, 99:
        a = Q.zeros(100) - 5
        a[place] = -2
        assert highest(a) == -2
