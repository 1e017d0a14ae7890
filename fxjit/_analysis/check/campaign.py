"""`fxjit fuzz` under atheris. It takes over the process: `atheris.Fuzz` never returns."""

import random
import sys
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cache, lru_cache
from pathlib import Path
from time import monotonic
from typing import Any, NoReturn

import atheris

from fxjit._analysis.check.checker import Checker, Problem
from fxjit._analysis.check.climbing import Climber, Found, scores
from fxjit._analysis.check.feedback import instrumented_copy, per_call_site
from fxjit._analysis.check.space import Space
from fxjit._ops.decimals import nearest_raw
from fxjit._settings import mode
from fxjit._values.fixed import Fixed

_SLOT = 9  # bytes
_LEVELS = 63


def fuzz(
    checker: Checker,
    space: Space,
    worst: Iterable[Sequence[Any]],
    seconds: int,
    corpus: Path,
    found: Callable[[list[Any], Problem | None], NoReturn],
) -> None:
    climber = Climber(checker, space, random.Random())
    checker.prepare = cache(instrumented_copy)
    _show_comparisons()

    def raws_of(data: bytes) -> list[int]:
        pieces = (data[n : n + _SLOT] for n in range(0, _SLOT * len(space.slots), _SLOT))
        return [
            x.inside(int.from_bytes(y, signed=True))
            for x, y in zip(space.slots, pieces, strict=True)
        ]

    def packed(raws: Sequence[int]) -> bytes:
        return b"".join(x.to_bytes(_SLOT, signed=True) for x in raws)

    def watched(search: Callable[..., Any], *args: Any) -> Any:
        try:
            return search(*args)
        except Found as finding:
            raws, problem = climber.shrunk(finding)
            found(space.built(raws), problem)

    def test_one(data: bytes) -> None:
        for goal, (share, _) in scores(watched(climber.attempt, raws_of(data))).items():
            _meter(goal)((1 << int(_LEVELS * max(share, 0) ** 2)) - 1)

    @lru_cache(1024)
    def gaps_of(data: bytes) -> list[int]:
        test_one(data)
        return list(set(checker.gaps))

    def mutate(data: bytes, most_bytes: int, seed: int) -> bytes:
        return packed(space.mutated(raws_of(data), gaps_of(data), random.Random(seed)))

    test_one(b"")  # compiles, off the clock
    began = monotonic()
    for args in worst:
        watched(climber.attempt, space.raws_of(args))
    watched(climber.climb, lambda: monotonic() > began + seconds / 2)
    for n, (_, raws) in enumerate(climber.best.values()):
        (corpus / str(n)).write_bytes(packed(raws))
    left = max(round(seconds - (monotonic() - began)), 1)
    flags = [
        f"-max_len={_SLOT * len(space.slots)}",
        "-len_control=0",
        "-use_value_profile=1",
        "-timeout=0",
    ]
    flags += [f"-max_total_time={left}", f"-artifact_prefix={corpus}/", str(corpus)]
    atheris.Setup([sys.argv[0], *flags], test_one, custom_mutator=mutate)
    atheris.Fuzz()


def _is_zero(level: int) -> bool:
    return level == 0


@cache
def _meter(goal: Hashable) -> Callable[[int], bool]:
    """To libFuzzer, each number of bits in which a comparison's sides differ is a new feature."""
    return instrumented_copy(_is_zero)


def _show_comparisons() -> None:
    """Shows atheris each comparison of values as one of ints, which it can learn from."""

    def compare_raws(a: int, b: int) -> bool:
        return a == b

    def showing(method: Callable[[Fixed, Any], bool]) -> Callable[[Fixed, Any], bool]:
        show = per_call_site(compare_raws, skipped=__name__)

        def compare(a: Fixed, b: Any) -> bool:
            if isinstance(b, Fixed | int) and mode.interpreting:
                show(
                    a.raw, b.raw if isinstance(b, Fixed) else nearest_raw(b, 1, a.format.frac_bits)
                )
            return method(a, b)

        return compare

    for name in "__eq__", "__ne__", "__lt__", "__le__", "__gt__", "__ge__":
        setattr(Fixed, name, showing(getattr(Fixed, name)))
