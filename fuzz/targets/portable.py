"""As `programs`, for whole functions that draw on all of portable code."""

import random

from fuzz.programs.portable import PortableWriter
from fuzz.programs.running import Program
from fuzz.targets.common import Case, Layout
from fuzz.targets.programs import SECONDS_A_FORMAT, any_layout, check, simpler

__all__ = ["SECONDS_A_FORMAT", "check", "draw", "simpler"]

_INPUTS = 12


def draw(data: bytes, layout: Layout) -> Case:
    chance = random.Random(data + str(layout).encode())
    has_edges, is_portable = chance.random() < 0.85, chance.random() < 0.9
    source = PortableWriter(chance.getrandbits(64), has_edges, is_portable).program()
    layouts = any_layout(chance), any_layout(chance)
    checks_indices = chance.random() < 0.3
    program = Program(
        source, *layouts, chance.getrandbits(32), checks_indices, not has_edges, is_portable
    )
    program = program._replace(checks=checks_indices or chance.random() < 0.6)
    return tuple(program), [chance.getrandbits(32) for _ in range(_INPUTS)]
