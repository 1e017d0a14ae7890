"""`python -m tests.cli.test_selftest` pins the digests anew, from the oracle."""

import json

import numpy as np
import pytest

import fxjit as fx
import fxref
from fuzz.programs import oracle
from fxjit import _selftest
from fxjit._cli import main
from fxjit._selftest import cases
from fxjit._selftest.loops import swarm


def scalar_outcome(name, layout, raws):
    Q = fxref.Format(*layout)
    operands = [Q.value(raw) for raw in raws[: cases.SCALAR_OPERATIONS[name]]]
    if "shift" in name:
        operands[1] = raws[1] % 70
    into = fxref.Format(*cases.FAMILIES[layout]) if "mixed" in name else Q
    try:
        raw, overflowed = fxref.evaluate(name.removeprefix("mixed "), into, *operands)
    except ArithmeticError as error:
        return type(error).__name__
    return f"{raw}!" if overflowed and into.overflow == "flag" else raw


def spring_ends(method):
    Q, spring = fxref.Format(*cases.Q16_16), cases.Spring()

    def apply(name, *raws):
        return fxref.evaluate(name, Q, *map(Q.value, raws)).raw

    def accel(p, v):
        return apply("sub", apply("neg", apply("mul", spring.k, p)), apply("mul", spring.c, v))

    ends = [
        fxref.integrate(accel, Q, p, v, spring.dt, spring.steps, method=method)
        for p, v in spring.starts
    ]
    return [p for p, _ in ends] + [v for _, v in ends]


def loop_results(layout):
    Q, (*columns, picks) = oracle.Format(fxref.Format(*layout), []), cases.loop_operands(layout)
    p, v, sums = (list(map(Q.from_raw, x)) for x in (*columns, [0] * 7))
    results = swarm(oracle.functions.sqrt, oracle.functions.sin)(p, v, picks, sums, Q.from_raw(1))
    return [*results, *(x.raw for x in p + v + sums)]


def algebra_results():
    Q = fxref.Format(*cases.ALGEBRA)
    a = [list(map(Q.value, row)) for row in cases.algebra_operands()]

    def whole(name, *operands):
        return [Q.value(x.raw) for x in fxref.evaluate_vector(name, Q, *operands)]

    def one(name, *operands):
        return Q.value(fxref.evaluate(name, Q, *operands).raw)

    turned = [whole("rotate", whole("normalized", a[0][:4]), row[:3]) for row in a]
    each = [
        one("add", one("mul", one("power", x, 3), y), z) for x, y, z in zip(*a[:3], strict=True)
    ]
    parts = (
        whole("matmul", a, a),
        whole("convolve", a[0], a[1]),
        each,
        *turned,
        whole("inverse", turned[:3]),
    )
    return [Q.load(x) for part in parts for x in part]


def signal_results():
    Q = fxref.Format(*cases.Q16_16)
    a, ramp = ([list(map(Q.value, z)) for z in x] for x in cases.signal_operands())

    def whole(name, *operands):
        return [Q.value(x.raw) for x in fxref.evaluate_vector(name, Q, *operands)]

    turned = (whole("complex_product", z, whole("cis", z[:1])) for z in a)
    outcomes = [
        *(x for signal in (a, ramp) for x in fxref.evaluate_vector("fft", Q, signal, "forward")),
        *fxref.evaluate_vector("irfft", fxref.Format(16, 48), a[:33]),
        *(x for z in turned for x in fxref.evaluate_vector("complex_quotient", Q, z, a[0])),
        *fxref.evaluate_vector("solve", Q, [a[n] + a[n + 1] for n in (0, 2, 4, 6)], a[8:12]),
    ]
    return [x.raw for x in outcomes]


def oracle_digests():
    outcomes = {}
    for layout in cases.FAMILIES:
        operands = cases.scalar_operands(layout)
        outcomes["scalars", layout] = [
            scalar_outcome(name, layout, raws)
            for name in cases.SCALAR_OPERATIONS
            for raws in operands
        ]
        raws = [a for a, _, _ in operands]
        outcomes["text", layout] = [*map(fxref.Format(*layout).text, raws), *raws]
    for layout in cases.Q16_16, cases.Q32_32:
        Q = fxref.Format(*layout)
        for name in cases.ARRAY_OPERATIONS:
            rows = [list(map(Q.value, raws)) for raws in cases.array_operands(name, layout)]
            calls = [zip(*rows, strict=True)] if name in ("sum", "dot") else rows
            outcomes[name, layout] = [fxref.evaluate(name, Q, *call).raw for call in calls]
    outcomes |= {("loops", x): loop_results(x) for x in cases.LOOP_LAYOUTS}
    outcomes |= {(name, cases.Q16_16): spring_ends(x) for name, x in cases.METHODS.items()}
    outcomes["algebra", cases.ALGEBRA] = algebra_results()
    outcomes["signals", cases.Q16_16] = signal_results()
    return {cases.title(*key): cases.digest(found) for key, found in outcomes.items()}


def test_the_pinned_digests_are_the_oracles():
    assert json.loads(_selftest.DIGESTS.read_text()) == oracle_digests()


def test_its_loops_have_lanes():
    a, program = fx.Q16_16.zeros(9), fx.jit(checks=False)(swarm(fx.sqrt, fx.sin))
    loops = program.explain(a, a, np.zeros(9, int), a, a[0]).loops
    assert [loop.lanes > 1 for loop in loops] == [True, False, True, True]


@pytest.mark.slow
def test_this_machine_passes_and_a_wrong_bit_would_not(capsys, monkeypatch):
    assert main(["selftest"]) == 0
    monkeypatch.setattr("fxjit._values.text.shortest", lambda raw, frac_bits: "0")
    assert main(["selftest"]) == 1
    assert "DIFFERENT BITS: text Q16.16 (Python)" in capsys.readouterr().out


if __name__ == "__main__":
    _selftest.DIGESTS.write_text(json.dumps(oracle_digests(), indent=2) + "\n")
