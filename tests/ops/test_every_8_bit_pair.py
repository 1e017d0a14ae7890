"""Every pair of 8-bit operands, for every operator, rounding mode and overflow policy."""

import itertools

import numpy as np
import pytest

import fxjit as fx
import fxref
from fxjit._numba.rules import on_nodes
from fxjit._ops import faults
from fxjit._ops.operation import NO_VALUE, Call
from fxjit._ops.table import OPERATIONS
from tests.support import COMPARISONS, OVERFLOWS, ROUNDINGS

RAWS = range(-128, 128)
FAULT_OF = {ZeroDivisionError: faults.ZERO_DIVISION, ValueError: faults.NEGATIVE_SHIFT}
OVERFLOW_FAULT = {
    "flag": faults.FLAGGED,
    "raise": faults.OVERFLOW,
    "checked": faults.CHECKED_OVERFLOW,
}


def run_compiled(kernel, operands):
    """With each element's own fault, which the public operators would fold into one."""

    def run(operands, outcomes):
        for i in range(len(operands)):
            outcomes[i, 0], outcomes[i, 1] = kernel(operands[i, 0], operands[i, 1])

    outcomes = np.empty((len(operands), 2), np.int64)
    fx.jit(run)(operands, outcomes)
    return outcomes


def exact_results(name, frac_bits, cases):
    value = {raw: fxref.Format(8 - frac_bits, frac_bits).value(raw) for raw in RAWS}
    for a, *b in cases:
        try:
            yield fxref.exact(name, value[a], *(b if "shift" in name else map(value.get, b)))
        except (ZeroDivisionError, ValueError) as error:
            yield type(error)


def verdicts(exact, frac_bits, rounding):
    """For each case: its wrapped result, its clamped one, whether it overflowed, and its error."""
    wrapping, clamping = (
        fxref.Format(8 - frac_bits, frac_bits, rounding, policy)
        for policy in ("modular", "saturate")
    )
    for x in exact:
        if isinstance(x, type):
            yield 0, 0, False, FAULT_OF[x]
        else:
            yield wrapping.quantize(x).raw, *clamping.quantize(x), 0


@pytest.mark.parametrize(
    ("name", "frac_bits"),
    [
        *itertools.product(
            ["add", "sub", "mul", "div", "floordiv", "mod", "lshift", "rshift"], [4]
        ),
        *itertools.product(["mul", "div"], [7]),
        *itertools.product(["neg", "abs", "floor", "ceil", "round"], [4]),
    ],
)
@pytest.mark.slow
def test_operator(name, frac_bits):
    operation = OPERATIONS[name]
    cases = list(itertools.product(RAWS, repeat=len(operation.operands)))
    fracs = tuple(None if kind is NO_VALUE else frac_bits for kind in operation.operands)
    operands = np.array(cases, np.int8)
    exact = list(exact_results(name, frac_bits, cases))
    distinct = {x: n for n, x in enumerate(dict.fromkeys(exact))}
    positions = [distinct[x] for x in exact]
    for rounding, in_python in zip(ROUNDINGS, itertools.cycle(OVERFLOWS)):
        applied = "floor" if name == "rshift" else rounding
        wrapped, clamped, overflowed, errors = np.array(
            list(verdicts(distinct, frac_bits, applied))
        )[positions].T
        for overflow in OVERFLOWS:
            Q = fx.Format(8 - frac_bits, frac_bits, rounding=rounding, overflow=overflow)
            call = Call(operation, Q._spec, fracs)
            runs = []
            if len(fracs) == 1 or (overflow == in_python and frac_bits == 4):  # Python is slow
                runs.append(np.array(list(itertools.starmap(call, cases))))
            if len(fracs) == 2:
                runs.append(run_compiled(on_nodes(lambda a, b, call=call: call(a, b)), operands))
            for raws, found_faults in (run.T for run in runs):
                wanted = np.where(errors, errors, overflowed * OVERFLOW_FAULT.get(overflow, 0))
                assert np.array_equal(found_faults, wanted), Q
                wanted = wrapped if overflow in ("checked", "raise", "modular") else clamped
                assert np.array_equal(raws[errors == 0], wanted[errors == 0]), Q


@pytest.mark.parametrize("test", COMPARISONS)
def test_comparison(test):
    Q = fx.Format(4, 4)
    raws = np.array(RAWS, np.int8)
    a = Q.from_raw(raws)
    wanted = test(raws[:, None], raws)
    assert np.array_equal(test(a[:, None], a), wanted)
    assert [[test(x, y) for y in a] for x in a] == wanted.tolist()
    assert np.array_equal(test(a[:, None], raws), test(raws[:, None] / 16, raws))
