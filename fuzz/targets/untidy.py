"""Random appends, contacts, costly branches, windows and nests, checked as `programs` are."""

from fuzz.programs.untidy import UntidyWriter
from fuzz.targets import programs
from fuzz.targets.common import Case, Layout
from fuzz.targets.programs import SECONDS_A_FORMAT, check, simpler

__all__ = ["SECONDS_A_FORMAT", "check", "draw", "simpler"]


def draw(data: bytes, layout: Layout) -> Case:
    return programs.draw(data, layout, UntidyWriter)
