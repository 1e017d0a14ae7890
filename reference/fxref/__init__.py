"""The oracle: fxjit's numeric contract on Python's unbounded integers.

Slow, short and plainly right. It shares no code with fxjit, so it can judge any implementation.
"""

from fxref._format import Format, Outcome
from fxref._integrate import integrate
from fxref._operations import evaluate, exact

__all__ = ["Format", "Outcome", "evaluate", "exact", "integrate"]
