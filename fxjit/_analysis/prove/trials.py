"""Looks for a counterexample, by real runs of the compiled kernel."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from fxjit._analysis.check.edges import edges
from fxjit._analysis.check.space import leaves
from fxjit._analysis.prove import watching
from fxjit._analysis.prove.analysing import Subject
from fxjit._analysis.prove.inputs import Draw, state_bytes
from fxjit._ir.program import Line
from fxjit._numba.dispatcher import JitFunction
from fxjit._numba.helpers import twin_of
from fxjit._numba.reading import python_function
from fxjit._ops.spec import Spec

MOST_CALLS = 1_000_000

_FUEL, _FUEL_A_RUN = 1_000_000_000, 250_000_000  # in operations, and rounds of loops
_A_CALL = 200  # of fuel
_SHORT_RUN = 2000  # calls
_RANDOM_RUNS = 400


class Failure(NamedTuple):
    what: str
    kind: type[Exception]
    line: Line | None
    spec: Spec | None
    counterexample: Any


class Trials:
    def __init__(self, subject: Subject) -> None:
        self.subject, self.inputs, self.fuel = subject, subject.inputs, _FUEL
        options = watching.guarded(subject.allowed)
        examples = self.inputs.built(
            subject.arguments, Draw(tuple(x[0] for x in self.inputs.ranges))
        )
        self.call = twin_of(subject.kernel, options) or JitFunction(
            python_function(subject.kernel), options
        )
        if isinstance(subject.kernel, JitFunction):
            self.call = JitFunction(subject.kernel.py_func, options)
            self.call.share_constants(subject.kernel)
        with watching.watching():
            self.call.compile_for(examples)

    def first_failure(self, runs: Iterable[Sequence[Draw]], calls: int = 0) -> Failure | None:
        """A run that is shorter than `calls` is repeated."""
        for run in runs:
            if self.fuel <= 0:
                break
            with watching.lock:
                watching.fuel[0] = given = min(self.fuel, _FUEL_A_RUN)
                failure = self._tried(run, max(calls, len(run)))
                self.fuel -= given - max(int(watching.fuel[0]), 0)
            if failure:
                return failure
        return None

    def _tried(self, run: Sequence[Draw], calls: int) -> Failure | None:
        inputs, call, own, done = self.inputs, self.call, self.inputs.own_copy(), 0
        built = {id(x): inputs.built(own, x) for x in {id(x): x for x in run}.values()}
        arrays = {key: _drawn_arrays(own, x) for key, x in built.items()}
        sequence, before = itertools.cycle([(built[id(x)], arrays[id(x)]) for x in run]), None
        self.fuel -= sum(x.size for x in inputs.draws) * len(built)
        try:
            while done < calls and (now := state_bytes(own)) != before:  # or it has come to rest
                before, more = now, min(max(done // len(run), 1) * len(run), calls - done)
                for arguments, originals in itertools.islice(sequence, more):
                    done += 1
                    for array, original in originals:
                        array[...] = original
                    call(*arguments)
        except (watching.OutOfFuel, MemoryError):
            pass
        except Exception as error:
            return _failure(error, self._counterexample(run, done))
        self.fuel -= _A_CALL * done
        return None

    def _counterexample(self, run: Sequence[Draw], calls: int) -> Any:
        inputs, own = self.inputs, self.inputs.own_copy()
        if not self.subject.forever:
            return inputs.built(own, run[0])
        has_arrays = any(x.shape is not None for x in inputs.draws)

        def drawn(draw: Draw) -> tuple[Any, ...]:
            return tuple(itertools.compress(inputs.built(own, draw), inputs.is_drawn))

        if has_arrays and calls <= _SHORT_RUN:  # a kernel may write to them
            return list(map(drawn, itertools.islice(itertools.cycle(run), calls)))
        made = {key: drawn(x) for key, x in {id(x): x for x in run}.items()}
        return [made[id(x)] for x in itertools.islice(itertools.cycle(run), calls)]

    def corners(self) -> Iterator[Draw]:
        picks = itertools.product(*(x[::-1] for x in self.inputs.ranges))
        lowest = [tuple(x[0] for x in self.inputs.ranges)]
        return map(
            Draw,
            dict.fromkeys([*itertools.islice(picks, 1), *lowest, *itertools.islice(picks, 62)]),
        )

    def at_random(self) -> Iterator[Draw]:
        """Ends, edges, and anything."""
        chance = np.random.default_rng(0)
        for n in range(_RANDOM_RUNS):
            usual = []
            for x in self.inputs.draws:
                size, way = chance.choice([1, x.size, x.size]), (n + chance.integers(2)) % 3
                pool = [x.lowest, x.highest] if way == 0 else edges(x.format, x.lowest, x.highest)
                anything = chance.integers(x.lowest, x.highest, size, x.format.dtype, endpoint=True)
                usual.append(
                    anything if way == 2 else chance.choice(np.array(pool, x.format.dtype), size)
                )
            yield Draw(tuple(usual))

    def blind_search(self) -> Failure | None:
        if not self.subject.forever:
            return self.first_failure(
                [x] for x in itertools.chain(self.corners(), self.at_random())
            )
        corners, noise = list(self.corners()), list(itertools.islice(self.at_random(), 64))
        swings = [[corners[0]] * n + corners[1:2] * n for n in (1, 2, 3, 5, 8, 16, 50, 200)]
        steady = [[x] for x in corners]
        return self.first_failure(
            [*steady, *swings, noise, *([x] for x in noise)], _SHORT_RUN
        ) or self.first_failure([*steady[:8], swings[0], noise], MOST_CALLS)


def _drawn_arrays(own: Any, arguments: Any) -> list[tuple[Any, Any]]:
    """Each with a copy, from which to mend what a call writes to it."""
    pairs = zip(leaves(own), leaves(arguments), strict=True)
    raws = (getattr(y, "_raw", y) for x, y in pairs if x is not y)
    return [(x, x.copy()) for x in raws if isinstance(x, np.ndarray)]


def _failure(error: Exception, counterexample: Any) -> Failure:
    if isinstance(error, watching.Overflowed):
        line, spec = error.args
        return Failure(f"overflows {spec}", OverflowError, line, spec, counterexample)
    message, line = str(error), None
    if found := re.fullmatch(r"(.*) \((.+), line (\d+)\)", message, re.DOTALL):
        message, line = found[1], Line(found[2], int(found[3]))
    what = f"raises {type(error).__name__}" + f": {message}" * bool(message)
    return Failure(what, type(error), line, None, counterexample)
