"""A few of the fuzzer's programs, against CPython and against the oracle."""

import pytest

from fuzz.targets import language, portable, structs

SEEDS = [1, 2, 3, *(pytest.param(n, marks=pytest.mark.slow) for n in range(4, 20))]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("target", [language, portable, structs])
def test_random_functions(target, seed):
    target.check(*target.draw(str(seed).encode(), None))
