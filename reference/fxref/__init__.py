"""The oracle: fxjit's numeric contract on Python's unbounded integers.

Slow, short and plainly right. It shares no code with fxjit, so it can judge any implementation.
"""

from fxref._format import Format, Outcome
from fxref._integrate import integrate
from fxref._operations import evaluate, exact
from fxref._rng import Rng
from fxref._vectors import evaluate_vector

__all__ = ["Format", "Outcome", "Rng", "evaluate", "evaluate_vector", "exact", "integrate"]
