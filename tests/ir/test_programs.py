"""Statements: what they mean, the order in which they run, and how they print."""

import textwrap

import numpy as np

from fxjit._ir import floor_divide, scaled_root, select
from fxjit._ir.interpreter import interpret
from fxjit._ir.node import leaf
from fxjit._ir.program import Carried, Element, Error, Flag, Loop, Program, Raise
from fxjit._ir.recording import Recorder
from fxjit._passes.printing import text
from fxjit._passes.pruning import pruned
from tests.support import ir_array


def test_a_loop_carries_its_words_and_a_mask_holds_back_a_store():
    numbers, recorder = np.arange(6, dtype=np.int32), Recorder()
    array, i, total = ir_array(numbers), leaf("i", 0, 6), leaf("total", 0, 255)
    item = recorder.item(array, (-1 - i,))
    recorder.mask = item & 1
    recorder.store(Element(array, (-1 - i,)), -item)
    carried = Carried.of(i, 0, i + 1), Carried.of(total, 100, total + item & 255)
    program = Program((), (Loop(1, carried, tuple(recorder.body), i < 5),), (carried[1].last,))
    assert interpret(program, []).outputs == [115]
    assert numbers.tolist() == [0, -1, 2, -3, 4, -5]


def test_an_error_ends_the_program():
    x = leaf("x", 0, 9)
    error = Raise(x > 5, Error(ValueError, ()))
    program = Program((x,), (Flag(x == 7), error, Flag(x == 8)), (x,))
    outcomes = [interpret(program, [n]) for n in (1, 7, 8)]
    outcomes = [(*x[:2], x.raised and x.raised.error) for x in outcomes]
    assert outcomes == [([1], False, None), ([], True, error.error), ([], False, error.error)]


def test_what_nothing_needs_is_dropped():
    array, recorder = ir_array(np.zeros(2, np.int8)), Recorder()
    _, used = recorder.item(array, (0,)), recorder.item(array, (1,))
    assert pruned(recorder.body, [used]) == (recorder.body[1],)


def test_it_prints_with_invariants_hoisted_and_costly_sides_skipped():
    x, i = leaf("x", 1, 255), leaf("i", 0, 3)
    roots = scaled_root(scaled_root(floor_divide(i << 9, x * 3)[0], 9), 9)
    counter = Carried.of(i, 0, select(i == 1, roots & 3, 3))
    program = Program((x,), (Loop(1, (counter,), (), i < 3),), (counter.last,))
    assert text(program) == textwrap.dedent("""\
        program(%1: u8 'x') on 1 lanes
          %2: u10 = mul %1, 3
          loop:
            %3: u2 'i' from 0
            %4: u1 = eq %3, 1
            %5: u1 = lt %3, 3
            if any %4:
              %6: u10 = quotient[Ratio(above=(9,), below=(0,))] %3, %2
              %7: u10 = root[Ratio(above=(9,), below=())] %6
              %8: u10 = root[Ratio(above=(9,), below=())] %7
              %9: u2 = and %8, 3
            %10: u2 = select %4, %9, 3
            next %3, %11 = %10
            again if %5
          return %11""")
