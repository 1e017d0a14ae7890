"""Bits and errors never depend on the number of threads."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fxjit as fx
from fuzz.programs.running import eager_threads
from fxjit._backends.llvm.threads import next_stretch
from fxjit._backends.llvm.timing import PACE_BITS
from tests.passes.test_jit_errors import at
from tests.support import plain, random_array

Q = fx.Format(16, 16, overflow="modular")  # since most products of random bits overflow


def survey(a, b):
    total, best, where, last, mixed = Q(0), Q.max, -1, Q(0), 0
    for i in range(len(a)):
        x = fx.sqrt(a[i]) / b[i]
        total, mixed = total + x, mixed ^ x.raw
        if x >> 16 < best:
            best, where = x >> 16, i
        if a[i] < 2:
            last = x
        a[i] = x
    return total, best, where, last, mixed


def operands(n):
    return abs(random_array(Q, n, bits=20)), abs(random_array(Q, n, 1, bits=20)) + 1


@pytest.mark.parametrize("count", [2, 5])
def test_totals_and_errors(count):
    with eager_threads():
        compiled = fx.jit(threads=count)(survey)
        for n in 64, 65, 1000, 1027:
            ours, pythons = operands(n), operands(n)
            assert plain([compiled(*ours), ours]) == plain([survey(*pythons), pythons])
        for negative, zero, error in (400, 401, ValueError), (990, 3, ZeroDivisionError):
            a, b = operands(1000)
            a[negative], b[zero], b[-1] = -1, 0, 0
            with pytest.raises(error, match=at(survey, "sqrt")):
                compiled(a, b)


def test_a_checked_sum_raises_only_if_the_loop_as_written_does():
    def total(a):
        found = fx.Q16_16(0)
        for x in a:
            found += x
        return found

    a = fx.Q16_16.zeros(4000)
    with eager_threads():
        compiled = fx.jit(threads=3)(total)
        a[[5, 2000, 2001, 3990]] = fx.Q16_16.array([-30000, 30000, 30000, -30000])
        assert compiled(a) == 0  # though one slice's own sum is 60,000
    a[[5, 2001, 3000]] = fx.Q16_16.array([30000, 0, -30000])
    with pytest.raises(OverflowError, match=at(total, "found +=")):
        compiled(a)  # though the whole sum, and each slice's, fits


def test_a_large_loop_serves_several_callers():
    compiled, alone = fx.jit(threads=2, nogil=True)(survey), fx.jit(threads=1)(survey)
    assert [x.explain(*operands(1)).loops[0].threaded for x in (compiled, alone)] == [True, False]
    for n in 2_000_000, 40_000_000:  # one burst, and several
        a, b = (Q.from_raw(np.resize(x.raw, n)) for x in operands(9999))
        wanted = plain(alone(a.copy(), b))
        with ThreadPoolExecutor(2) as pool:
            assert list(map(plain, pool.map(compiled, [a.copy(), a], [b, b]))) == [wanted] * 2


def test_only_a_large_loop_asks_for_threads_and_it_can_do_without(python):
    program = """
        import ctypes
        from llvmlite import binding
        import fxjit as fx

        asked = []
        kind = ctypes.CFUNCTYPE(ctypes.c_long, ctypes.c_void_p, ctypes.c_void_p)
        refuse = kind(lambda *_: asked.append(1) or -1)
        binding.add_symbol("PyThread_start_new_thread", ctypes.cast(refuse, ctypes.c_void_p).value)

        @fx.jit(threads=2)
        def roots(a):
            for i in range(len(a)):
                a[i] = fx.sqrt(a[i])

        for n in 2000, 10**7:
            roots(a := fx.Q16_16.full(n, 9))
            print(bool(asked), (a == 3).all())
    """
    assert python(program).split() == ["False", "True", "True", "True"]


@given(
    st.integers(0, 10**9), st.integers(1, 10**9), st.integers(0, 2**50), st.sampled_from([8, 32])
)
def test_a_stretch_is_brief_and_has_work_for_each_thread(start, left, pace, lanes):
    worth = 100_000
    end, helpers, size = next_stretch(start, start + left, pace, lanes, 4, worth)
    nanoseconds = (end - start) * pace >> PACE_BITS
    assert start < end <= start + left
    assert 0 <= helpers < 4
    assert size % lanes == 0
    assert not helpers or nanoseconds >= worth * (helpers + 1)
    assert end - start <= 64 * lanes + 4 * max(2 ** (25 + PACE_BITS) // max(pace, 1), lanes)


def test_a_whole_array_expression():
    a, b = operands(3000)
    with eager_threads():
        compiled = fx.jit(threads=2)(lambda a, b: fx.sqrt(a) / b)
        assert np.array_equal(compiled(a, b), fx.sqrt(a) / b)
        b[[1500, 2900]] = 0
        with pytest.raises(ZeroDivisionError, match="index 1500"):
            compiled(a, b)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_fork_and_ctrl_c(python):
    program = """
        import os, signal, threading, time
        import fxjit as fx

        @fx.jit(threads=2)
        def spin(a, rounds):
            for i in range(len(a)):
                x = a[i]
                for _ in range(rounds):
                    x = fx.sqrt(x + 2)
                a[i] = x
            return a[-1]

        a = fx.Q16_16.zeros(100_000)
        spin(a, 100)
        if not (child := os.fork()):
            os._exit(int(spin(a * 0, 100)))
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
        threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            spin(fx.Q16_16.zeros(10**7), 100_000)  # which would take many minutes
        except KeyboardInterrupt:
            print("stopped", spin(a * 0, 100))
    """
    assert python(program).split() == ["2", "stopped", "2.0"]


def test_a_loop_of_a_few_is_not_said_to_be_on_threads():
    @fx.jit
    def few(a):
        for i in range(6):
            a[i] = fx.sin(a[i])

    assert not few.explain(fx.Q16_16.zeros(6)).loops[0].threaded


INTERRUPTED = """
    import os, signal, threading, time
    import numba
    import fxjit as fx

    @fx.jit(threads=2)
    def spin(a, rounds):
        for i in range(len(a)):
            x = a[i]
            for _ in range(rounds):
                x = fx.sqrt(x + 2)
            a[i] = x

    @numba.njit
    def catching(a, rounds):
        for _ in range(3):
            try:
                spin(a, rounds)
            except Exception:
                pass

    @numba.njit(parallel=True)
    def parallel(a, rounds):
        for _ in numba.prange(3):
            spin(a, rounds)

    @numba.njit(nogil=True)
    def without_the_gil(a, rounds):
        spin(a, rounds)

    def press(*times):
        for seconds in times:
            threading.Timer(seconds, os.kill, (os.getpid(), signal.SIGINT)).start()

    signal.signal(signal.SIGINT, signal.default_int_handler)
    numba.set_num_threads(1)
    a = fx.Q16_16.zeros(10**7)
"""


def test_ctrl_c_passes_compiled_callers(python):
    program = """
    for caller in catching, parallel, without_the_gil:
        caller(a[:9], 1)
        for error, handler in (
            (KeyboardInterrupt, signal.default_int_handler), (SystemExit, lambda *_: exit(7))
        ):
            signal.signal(signal.SIGINT, handler)
            press(0.1)
            try:
                caller(a, 100_000)  # which would take many minutes
            except error as caught:
                print(caught.args)
    """
    assert python(INTERRUPTED + program).split() == ["()", "(7,)"] * 3


def test_no_thread_writes_after_a_second_ctrl_c(python):
    program = """
    from fxjit._integrate.threads import Job, run
    writes = []

    def advance(start, *_):
        time.sleep(0.01 if threading.current_thread() is threading.main_thread() else 0.6)
        writes.append(start)

    press(0.1, 0.2, 0.3)
    try:
        run(Job(advance, 1, 1, 1, 0.01), range(1000), 2)
    except KeyboardInterrupt:
        before = len(writes)
    time.sleep(0.6)
    print(before > 1, len(writes) - before)
    """
    assert python(INTERRUPTED + program) == "True 0"
