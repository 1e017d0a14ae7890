"""`fxjit.testing.accuracy`: how far a function is from real arithmetic, and on which lines."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from fxjit._analysis.accuracy.memory import FRACTION_BITS, in_steps
from fxjit._analysis.accuracy.report import LineShare, Output, Report, SourceLine
from fxjit._analysis.accuracy.running import Numbers, Runs, Values
from fxjit._analysis.prove.inputs import Inputs
from fxjit._analysis.prove.watching import OUTLINED, watching
from fxjit._frontend import compiling
from fxjit._numba.jit import jit
from fxjit._numba.reading import portable


def accuracy(function: Callable[..., Any], *args: Any) -> Report:
    """Runs portable code on copies of the arguments: as it is, and *ideally*, where no operation on
    values rounds. Constants, arguments and saturation are the same in both.

    The report has the errors of each value that it returns or changes, and each line's share.
    """
    with watching():
        translation = portable(function, args, OUTLINED, "accuracy")
    compiled = function if hasattr(function, "py_func") else jit(function)
    compiled(*Inputs(args).own_copy())  # which raises as the function does
    with compiling():
        runs = Runs(translation, args)
    before, actual, trace = runs.arguments(), runs.run(()), runs.trace()
    try:
        ideal, other_trace = runs.run(runs.program.rounding), runs.trace()
    except Exception as error:
        error.add_note("That is in the run without rounding, which has gone another way.")
        raise
    names = [
        x
        for x in actual
        if _is_comparable(x, actual, ideal) and _has_changed(x, before, actual, ideal)
    ]
    outputs = {x: _output(actual[x], ideal[x]) for x in names}
    del before, actual

    def squared_error(found: Values) -> float:
        errors = (
            (x, _errors(found[x], ideal[x])) for x in names if _is_comparable(x, found, ideal)
        )
        return sum(float(np.vdot(y, y)) * 4.0 ** -ideal[x].format.frac_bits for x, y in errors)

    whole = sum(
        float(np.vdot(x.errors, x.errors)) * 4.0**-x.format.frac_bits for x in outputs.values()
    )

    def shares() -> Iterator[LineShare]:
        for line in runs.program.rounding:
            yield LineShare(*line, 1 - squared_error(runs.run([line])) / whole if whole else 0.0)

    parting = trace != other_trace and runs.parting(max(trace[0], other_trace[0]))
    return Report(outputs, SourceLine(*parting) if parting else None, shares)


def _is_comparable(name: str, found: Values, ideal: Values) -> bool:
    """After another branch, a result may be None or have another length."""
    return name in found and name in ideal and found[name].wholes.shape == ideal[name].wholes.shape


def _has_changed(name: str, before: Values, *runs: Values) -> bool:
    return name not in before or any(
        x[name].fractions.any() or not np.array_equal(x[name].wholes, before[name].wholes)
        for x in runs
    )


def _errors(found: Numbers, ideal: Numbers) -> Any:
    """In steps. In a format that wraps, they are the short way round."""
    spec, (a, b) = ideal.format._spec, (x.wholes.astype(np.int64) for x in (found, ideal))
    gaps = np.subtract(a, b).astype(float)
    if spec.overflow == "modular":
        gaps -= np.round(gaps / 2.0**spec.bits) * 2.0**spec.bits
    elif spec.bits == 64:  # where that difference may have wrapped
        rough = found.wholes.astype(float) - ideal.wholes
        gaps = np.where(abs(rough) < 2.0**62, gaps, rough)
    return gaps + np.ldexp(found.fractions - ideal.fractions, -FRACTION_BITS)


def _output(actual: Numbers, ideal: Numbers) -> Output:
    errors, steps = _errors(actual, ideal), in_steps(ideal.wholes, ideal.fractions)
    signal, noise = (float(np.vdot(x, x)) for x in (steps, errors))
    snr = math.inf if not noise else 10 * math.log10(signal / noise) if signal else -math.inf
    worst, mean = (
        (float(errors.flat[abs(errors).argmax()]), float(errors.mean()))
        if errors.size
        else (0.0, 0.0)
    )
    return Output(ideal.format, worst, mean, snr, np.ldexp(steps, -ideal.format.frac_bits), errors)
