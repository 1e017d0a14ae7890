"""Random programs: `fx.jit`, its IR in the interpreter and `@njit`, against the oracle."""

import random
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, get_args

from fuzz.programs import writing
from fuzz.programs.running import Program, Runner
from fuzz.targets.common import Case, Layout
from fxjit._ops.spec import Overflow, Rounding

SECONDS_A_FORMAT = 60.0  # but each program has formats of its own

_INPUTS = 12


def draw(data: bytes, layout: Layout, writer: type[writing.Writer] = writing.Writer) -> Case:
    chance = random.Random(data + str(layout).encode())
    checks_indices = chance.random() < 0.5
    source = writer(chance.getrandbits(64), checks_indices).program()
    usual = (*chance.choice([(16, 16), (16, 16), (32, 32)]), "floor", "checked", True)
    layouts = chance.choice([usual, any_layout(chance), any_layout(chance)]), any_layout(chance)
    checks = checks_indices or chance.random() < 0.6
    program = Program(source, *layouts, chance.getrandbits(32), checks_indices, checks=checks)
    return tuple(program), [chance.getrandbits(32) for _ in range(_INPUTS)]


def any_layout(chance: random.Random) -> Layout:
    """LLVM's folds favour short fractions."""
    bits, signed = chance.choice([8, 16, 32, 32, 64, chance.randint(2, 64)]), chance.random() < 0.85
    bits = bits if signed else min(bits, 63)  # or Numba's ints would not be Python's
    most = bits - signed
    frac_bits = min(
        chance.choice([0, 1, 2, bits // 2, bits // 2, most, chance.randrange(bits)]), most
    )
    policy = chance.choice(["checked", "modular", *get_args(Overflow)])
    return bits - frac_bits, frac_bits, chance.choice(get_args(Rounding)), policy, signed


def check(what: tuple[Any, ...], seeds: list[int]) -> None:
    for seed in seeds:
        runner(what).check(seed)
        if seed % 5 == 0 and Program(*what).layout[3] in ("checked", "raise"):
            runner(what).check_at_the_limit(seed)


@lru_cache(1)
def runner(what: tuple[Any, ...]) -> Runner:
    return Runner(Program(*what))


def simpler(what: tuple[Any, ...]) -> Iterator[tuple[Any, ...]]:
    return ((source, *what[1:]) for source in writing.shorter(what[0]))
