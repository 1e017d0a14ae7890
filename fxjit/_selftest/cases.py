"""The self-test's inputs, as plain ints, from which the oracle makes `digests.json`."""

import hashlib
from collections.abc import Iterable, Iterator
from itertools import islice, product
from typing import Any, NamedTuple

Layout = tuple[Any, ...]  # the arguments of `fxref.Format`

Q16_16: Layout = 16, 16, "floor", "wrap"
Q32_32: Layout = 32, 32, "floor", "wrap"

# A format of each width, with another for its mixed operations: all the policies among them.
FAMILIES: dict[Layout, Layout] = {
    (4, 4, "ceil", "saturate"): Q32_32,
    (1, 15, "half_away", "flag"): (2, 6, "half_up", "wrap"),
    Q16_16: (32, 32, "trunc", "flag"),
    (32, 32, "half_even", "raise"): Q16_16,
    (2, 22, "half_up", "modular", False): (5, 13, "floor", "saturate"),
    (20, -4, "half_even", "wrap"): (-4, 60, "trunc", "saturate"),
}

LOOP_LAYOUTS: list[Layout] = [(7, 1, "trunc", "saturate"), Q16_16, Q32_32]

ALGEBRA: Layout = 9, 15, "half_even", "saturate"

# Each operation with its number of operands. A shift's count is its second operand modulo 70.
SCALAR_OPERATIONS = {
    **dict.fromkeys(["add", "sub", "mul", "div", "floordiv", "mod", "lshift", "rshift"], 2),
    **dict.fromkeys(["neg", "abs", "floor", "ceil", "round"], 1),
    **{"min": 2, "max": 2, "clamp": 3, "lerp": 3},
    **{"mixed mul": 2, "mixed div": 2, "mixed convert": 1},
}

# The range of each operand, in whole numbers.
_WIDE, _POSITIVE, _UNIT = (-30_000, 30_000), (0, 30_000), (-1, 1)
ARRAY_OPERATIONS = {
    **{name: [_WIDE, _WIDE] for name in ["mul", "div", "atan2", "hypot", "dot"]},
    **{name: [_WIDE] for name in ["sin", "cos", "tan", "atan", "sum"]},
    **{name: [_POSITIVE] for name in ["sqrt", "log", "log2", "log10"]},
    **{name: [_UNIT] for name in ["asin", "acos"]},
    **{name: [(-24, 24)] for name in ["exp", "exp2"]},
    "pow": [(0, 9), (-9, 9)],
}

# Q16.16 inputs that only the accurate path can settle.
_NEAR_TIES: dict[str, list[tuple[int, ...]]] = {
    "sin": [(487425461,)],
    "log": [(1122770941,)],
    "pow": [(32768, 1114112)],
}


METHODS = {"integrate": "euler", "leapfrog": "leapfrog"}


class Spring(NamedTuple):
    """The damped spring, in raw Q16.16. Each start is repeated to fill an ensemble."""

    starts: tuple[tuple[int, int], ...] = ((0, 65536), (-12345, 6789), (2**30, -(2**30)))
    dt: int = 1024
    k: int = 655360
    c: int = 6554
    steps: int = 500


def scalar_operands(layout: Layout) -> list[tuple[int, int, int]]:
    high, one = (1 << (layout[0] + layout[1] - 1)) - 1, 1 << max(layout[1], 0)
    edges = [-high - 1, high, -1, 0, 3, one // 2, -one]
    noise = _numbers(str(layout), -high, high)
    pairs = [*product(edges, edges), *((next(noise), next(noise)) for _ in range(60))]
    triples = [(a, b, next(noise)) for a, b in pairs]
    return [tuple(x % (2 * high + 2) for x in xs) for xs in triples] if layout[4:] else triples


def algebra_operands() -> list[list[int]]:
    """A square of raw values."""
    raws = _numbers("algebra", -(2**17), 2**17)
    return [list(islice(raws, 20)) for _ in range(20)]


def signal_operands() -> list[list[list[int]]]:
    """Two complex signals of raw Q16.16: noise, and a ramp whose real parts are all ties."""
    raws = _numbers("signals", -(2**31), 2**31 - 1)
    return [[[next(raws), next(raws)] for _ in range(64)], [[3 * n, 0] for n in range(64)]]


def array_operands(name: str, layout: Layout) -> list[tuple[int, ...]]:
    columns = [
        _numbers(f"{name}{n}", low << layout[1], high << layout[1])
        for n, (low, high) in enumerate(ARRAY_OPERATIONS[name])
    ]
    near_ties: list[tuple[int, ...]] = _NEAR_TIES.get(name, []) if layout == Q16_16 else []
    return [*near_ties, *(tuple(next(column) or 1 for column in columns) for _ in range(150))]


def loop_operands(layout: Layout) -> tuple[list[int], list[int], list[int]]:
    """Two columns of raw values, and one of ints from 0 to 6."""
    high = (1 << (layout[0] + layout[1] - 1)) - 1
    raws, picks = _numbers(f"loops{layout}", -high, high), _numbers("picks", 0, 6)
    return list(islice(raws, 150)), list(islice(raws, 150)), list(islice(picks, 150))


def digest(outcomes: Iterable[object]) -> str:
    return hashlib.sha256(" ".join(map(str, outcomes)).encode()).hexdigest()[:16]


def title(name: str, layout: Layout) -> str:
    return f"{name} {'U' * (len(layout) > 4)}Q{layout[0]}.{layout[1]}"


def _numbers(seed: str, low: int, high: int) -> Iterator[int]:
    """Of all sizes, from low to high."""
    state = seed.encode()
    while True:
        state = hashlib.sha256(state).digest()
        number = low + int.from_bytes(state[:16], "little") % (high - low + 1)
        yield number >> (state[16] % high.bit_length() if state[17] & 1 else 0)
